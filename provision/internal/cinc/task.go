package cinc

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/clusterctl/clusterctl/pkg/fault"
	"github.com/clusterctl/clusterctl/pkg/transport"
)

// A Task is a change whose command depends on each node's configuration file. A Task is a
// [transport.Runner], so that package fanout can take it to many nodes.
type Task struct {
	// Text describes the change for a preview.
	Text string
	// Wait is how long the change is waited for. Zero is no limit.
	Wait time.Duration

	client     Client
	commandFor func(configFile) (transport.Command, error)
}

// Run finds the configuration file of a node. It then runs the task's command for that file, in
// place of the program and the stdin that it was given.
func (t Task) Run(ctx context.Context, target transport.Target, given transport.Command) (int, error) {
	const notRun = -1
	file, err := t.client.find(ctx, target)
	if err != nil {
		return notRun, fault.Mark(withoutUnknownOutcome(err), fault.ErrNotSent)
	}
	command, err := t.commandFor(file)
	if err != nil {
		return notRun, fault.Mark(err, fault.ErrNotSent)
	}
	given.Argv = command.Argv
	given.Stdin = command.Stdin
	return t.client.Runner.Run(ctx, target, given)
}

// withoutUnknownOutcome drops that mark from the error of a read, since a read changes nothing.
func withoutUnknownOutcome(err error) error {
	if errors.Is(err, fault.ErrOutcomeUnknown) {
		return fault.Wrap(fault.Of(err), errors.New(err.Error()))
	}
	return err
}

// WriteTask returns the task that replaces a node's configuration.
func (c Client) WriteTask(config Config) Task {
	return Task{
		Text:   c.describeWrite(config),
		Wait:   c.Timeout,
		client: c,
		commandFor: func(file configFile) (transport.Command, error) {
			return c.writeCommand(file, config), nil
		},
	}
}

func (c Client) describeWrite(config Config) string {
	text := fmt.Sprintf("write %s with the archive %s", c.ConfigPath, hideURL(config.URL))
	if len(config.RunList) == 0 {
		return text
	}
	runList := strings.Join(config.RunList, ",")
	if c.expectedFormat() == variablesFormat {
		return fmt.Sprintf("%s and the run list %s", text, runList)
	}
	return fmt.Sprintf("%s, and %s with the run list %s", text, c.attributesPath(), runList)
}

// writeScript writes the configuration to $1 with the mode $3, and the attributes to $2. On stdin
// come the attributes as one line, which may be empty, and then the $4 bytes of the configuration.
// Neither file is replaced unless both have arrived whole.
const writeScript = `set -e
umask 022; mkdir -p "${1%/*}/"
config=$(mktemp "$1.XXXXXX"); list=
trap 'rm -f "$config" "$list"' EXIT
IFS= read -r line; cat >"$config"
[ $(($(wc -c <"$config"))) = "$4" ] || { echo "the configuration arrived in part" >&2; exit 1; }
if [ -n "$line" ]; then
	list=$(mktemp "$2.XXXXXX"); printf '%s\n' "$line" >"$list"; chmod 644 "$list"; mv -fT "$list" "$2"
fi
chmod "$3" "$config"; mv -fT "$config" "$1"`

func (c Client) writeCommand(file configFile, config Config) transport.Command {
	var text string
	var attributes []byte
	if file.format == variablesFormat {
		text = file.withVariables(config)
	} else {
		text, attributes = c.rubyFiles(config)
	}
	mode := cmp.Or(file.mode, "644")
	if hasSecret := hideURL(config.URL) != config.URL; hasSecret {
		mode = "600"
	}
	command := transport.Script(writeScript, file.path, c.attributesPath(), mode, strconv.Itoa(len(text)))
	command.Stdin = bytes.NewReader(fmt.Appendf(attributes, "\n%s", text))
	return command
}

// RunTask returns the task that runs the client. A run list replaces the node's own for this run.
func (c Client) RunTask(runList []string) Task {
	return Task{
		Text:   c.describeRun(runList),
		client: c,
		commandFor: func(file configFile) (transport.Command, error) {
			return c.runCommand(file, runList)
		},
	}
}

func (c Client) describeRun(runList []string) string {
	if c.expectedFormat() == variablesFormat {
		argv := c.argv(runList)
		return fmt.Sprintf("%s, with the settings of %s", transport.Quote(argv...), c.ConfigPath)
	}
	return transport.Quote(c.argv(runList, "--config", c.ConfigPath)...)
}

// runWithConfigScript starts the client, whose configuration is $3. The script fails if that file
// cannot be read, because the client would only warn.
const runWithConfigScript = `[ -r "$3" ] || {
	echo "$3 cannot be read; write it with clusterctl cinc config, or work as root, through sudo" >&2; exit 1
}
exec "$@"`

// runWithURLScript starts the client with the URL on stdin, which keeps the URL's password out of
// the ssh command.
const runWithURLScript = `IFS= read -r url || exit
client=$1; shift; exec "$client" --recipe-url "$url" "$@"`

func (c Client) runCommand(file configFile, runList []string) (transport.Command, error) {
	if file.format == rubyFormat {
		argv := c.argv(runList, "--config", c.ConfigPath)
		return transport.Script(runWithConfigScript, argv...), nil
	}
	config, err := file.variables()
	if err != nil {
		return transport.Command{}, err
	}
	if config.URL == "" {
		return transport.Command{}, fmt.Errorf("%s has no %s; write it with clusterctl cinc config", file.path, urlVariable)
	}
	if len(runList) == 0 {
		runList = config.RunList
	}
	command := transport.Script(runWithURLScript, c.argv(runList)...)
	command.Stdin = strings.NewReader(config.URL + "\n")
	return command, nil
}

// argv returns the client's command line, with the options and then the run list if there is one.
func (c Client) argv(runList []string, options ...string) []string {
	argv := append([]string{c.Binary}, options...)
	if len(runList) > 0 {
		argv = append(argv, "--override-runlist", strings.Join(runList, ","))
	}
	return argv
}

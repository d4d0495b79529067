package provision

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"path"
	"regexp"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/clusterctl/clusterctl/fanout"
	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/change"
	"github.com/clusterctl/clusterctl/pkg/fault"
	"github.com/clusterctl/clusterctl/pkg/textfile"
	"github.com/clusterctl/clusterctl/pkg/transport"
)

// Cinc is the configuration client of the nodes, run without a server. Nothing that it
// changes on a node is ever killed: the Timeout of its Shell only ends the wait.
type Cinc struct {
	Shell
	// Binary is cinc-solo if empty, and ConfigPath /etc/cinc/solo.rb. A node that lacks NAME.rb
	// may have CHEF_RECIPE_URL and CHEF_RUN_LIST in NAME instead, and ConfigPath may name such a file.
	Binary, ConfigPath string
}

// A Solo configuration says where a node gets its cookbooks, and which it runs.
type Solo struct {
	// URL is that of the archive. What [Cinc.Show] returns has no password or query.
	URL     string
	RunList []string
}

func (c *Cinc) binary() string     { return cmp.Or(c.Binary, "cinc-solo") }
func (c *Cinc) configPath() string { return cmp.Or(c.ConfigPath, "/etc/cinc/solo.rb") }

// hideURL leaves out the parts that may be secret.
func hideURL(text string) string {
	u, err := url.Parse(text)
	if err != nil || u.Host == "" && strings.Contains(text, "@") && !path.IsAbs(text) {
		return "[hidden]"
	}
	if u.User == nil && u.RawQuery == "" {
		return text
	}
	if u.User != nil {
		u.User = url.User("xxxxx")
	}
	if u.RawQuery != "" {
		u.RawQuery = "xxxxx"
	}
	return u.String()
}

var runListItem = regexp.MustCompile(`^(?:(?:recipe|role)\[[\w.:@-]+\]|\w[\w.:@-]*)$`)

func (s Solo) check() error {
	u, err := url.Parse(s.URL)
	located := err == nil && (u.Scheme != "" && u.Host != "" || u.Scheme == "" && path.IsAbs(s.URL))
	if !located || strings.ContainsFunc(s.URL, unicode.IsSpace) {
		return fault.Errorf(fault.Usage, "%q is neither a URL, such as https://host/cookbooks.tgz, nor an absolute path on the nodes", hideURL(s.URL))
	}
	return checkRunList(s.RunList)
}

func checkRunList(items []string) error {
	for _, item := range items {
		if !runListItem.MatchString(item) {
			return fault.Errorf(fault.Usage, "%q cannot be in a run list; write role[NAME], recipe[NAME] or a recipe's name", item)
		}
	}
	return nil
}

// configScript reads the run list as one line and then the configuration, whose length
// in bytes is $4. Neither replaces its file unless both have arrived whole.
const configScript = `set -e
umask 022; mkdir -p "${1%/*}/"
config=$(mktemp "$1.XXXXXX"); list=
trap 'rm -f "$config" "$list"' EXIT
IFS= read -r line; cat >"$config"
[ $(($(wc -c <"$config"))) = "$4" ] || { echo "the configuration arrived in part" >&2; exit 1; }
if [ -n "$line" ]; then
	list=$(mktemp "$2.XXXXXX"); printf '%s\n' "$line" >"$list"; chmod 644 "$list"; mv -fT "$list" "$2"
fi
chmod "$3" "$config"; mv -fT "$config" "$1"`

// PlanConfig plans to replace the solo configuration, and the attributes file with
// the run list if there is one. A file of variables keeps its format and its other lines. A URL
// with a password or a query travels on stdin, and only the file's owner can read it.
func (c *Cinc) PlanConfig(
	ctx context.Context,
	g change.Gate,
	nodes nodeset.Set,
	s Solo,
) (*change.Plan[fanout.Results[fanout.Execution]], error) {
	if err := s.check(); err != nil {
		return nil, err
	}
	text := fmt.Sprintf("write %s with the archive %s", c.configPath(), hideURL(s.URL))
	if len(s.RunList) > 0 && c.expectedFormat() == rubyFormat {
		text += fmt.Sprintf(", and %s with the run list %s", c.attributesPath(), strings.Join(s.RunList, ","))
	} else if len(s.RunList) > 0 {
		text += " and the run list " + strings.Join(s.RunList, ",")
	}
	shell := c.adapted(func(file soloFile) (transport.Command, error) { return c.configCommand(file, s), nil })
	return c.plan(ctx, g, change.Request{Verb: "configure cinc on", Nodes: nodes}, text, shell, c.Timeout)
}

func (c *Cinc) configCommand(file soloFile, s Solo) transport.Command {
	config, list := c.ruby(s)
	if file.format == variablesFormat {
		config = file.withVariables(s)
		list = nil
	}
	mode := cmp.Or(file.mode, "644")
	if hideURL(s.URL) != s.URL {
		mode = "600"
	}
	command := transport.Script(configScript, file.path, c.attributesPath(), mode, strconv.Itoa(len(config)))
	command.Stdin = bytes.NewReader(fmt.Appendf(list, "\n%s", config))
	return command
}

// The scripts that start the client, which is $1. The first insists on the configuration, since
// the client only warns without it. The second takes the URL on stdin, which keeps its password
// out of the ssh command.
const (
	runWithConfig = `[ -r "$3" ] || { echo "$3 cannot be read; write it with clusterctl cinc config, or use --sudo" >&2; exit 1; }
exec "$@"`
	runWithURL = `IFS= read -r url || exit
client=$1; shift; exec "$client" --recipe-url "$url" "$@"`
)

// runCommand starts the client. A run list replaces that of the node for this run.
func (c *Cinc) runCommand(file soloFile, runList []string) (transport.Command, error) {
	if file.format == rubyFormat {
		return transport.Script(runWithConfig, c.runArgv(runList)...), nil
	}
	s, err := file.variables()
	if err != nil {
		return transport.Command{}, err
	}
	if s.URL == "" {
		return transport.Command{}, fmt.Errorf("%s has no %s; write it with clusterctl cinc config", file.path, urlVariable)
	}
	if len(runList) == 0 {
		runList = s.RunList
	}
	command := transport.Script(runWithURL, append([]string{c.binary()}, overriding(runList)...)...)
	command.Stdin = strings.NewReader(s.URL + "\n")
	return command, nil
}

func (c *Cinc) runArgv(runList []string) []string {
	return append([]string{c.binary(), "--config", c.configPath()}, overriding(runList)...)
}

// overriding returns the client's arguments for a run list, which may be empty.
func overriding(runList []string) []string {
	if len(runList) == 0 {
		return nil
	}
	return []string{"--override-runlist", strings.Join(runList, ",")}
}

// runText describes a run for a preview.
func (c *Cinc) runText(runList []string) string {
	if c.expectedFormat() == variablesFormat {
		argv := append([]string{c.binary()}, overriding(runList)...)
		return fmt.Sprintf("%s, with the settings of %s", transport.Quote(argv...), c.configPath())
	}
	return transport.Quote(c.runArgv(runList)...)
}

// running returns the Shell that runs the client.
func (c *Cinc) running(runList []string) Shell {
	return c.adapted(func(file soloFile) (transport.Command, error) { return c.runCommand(file, runList) })
}

// PlanRun plans to run the client, for as long as it takes. A run list replaces that of each node
// for this run only.
func (c *Cinc) PlanRun(
	ctx context.Context,
	g change.Gate,
	nodes nodeset.Set,
	runList ...string,
) (*change.Plan[fanout.Results[fanout.Execution]], error) {
	if err := checkRunList(runList); err != nil {
		return nil, err
	}
	const noLimit = 0
	return c.plan(ctx, g, change.Request{Verb: "run cinc on", Nodes: nodes}, c.runText(runList), c.running(runList), noLimit)
}

func (c *Cinc) plan(ctx context.Context, g change.Gate, r change.Request, text string, shell Shell, wait time.Duration,
) (*change.Plan[fanout.Results[fanout.Execution]], error) {
	job := fanout.Job{
		Options:  fanout.Options{Name: strings.TrimSuffix(r.Verb, " on"), Limit: c.Limit, Timeout: wait},
		Argv:     []string{c.binary()}, // which the shell's Runner replaces
		Target:   c.Target,
		RunToEnd: true,
	}
	return change.Prepare(ctx, g, r, func(_ context.Context, nodes nodeset.Set) (w change.Work[fanout.Results[fanout.Execution]], _ error) {
		w.Actions = []change.Action{{Nodes: nodes, Via: c.Via, Text: text}}
		w.Do = func(ctx context.Context) (fanout.Results[fanout.Execution], error) {
			results := fanout.Exec(ctx, shell.Runner, nodes, job)
			return results, results.Err()
		}
		return w, nil
	})
}

// adapted returns the Shell with a Runner that sends each node the command that suits its file.
func (c *Cinc) adapted(commandFor func(soloFile) (transport.Command, error)) Shell {
	shell := c.Shell
	shell.Runner = soloRunner{cinc: c, commandFor: commandFor}
	return shell
}

// A soloRunner finds the solo configuration of a node. It then runs the command for that file in
// place of the program that it was given.
type soloRunner struct {
	cinc       *Cinc
	commandFor func(soloFile) (transport.Command, error)
}

func (r soloRunner) Run(ctx context.Context, target transport.Target, given transport.Command) (int, error) {
	const notRun = -1
	file, err := r.cinc.find(ctx, target)
	if err != nil {
		return notRun, fault.Mark(onlyRead(err), fault.ErrNotSent)
	}
	command, err := r.commandFor(file)
	if err != nil {
		return notRun, fault.Mark(err, fault.ErrNotSent)
	}
	given.Argv = command.Argv
	given.Stdin = command.Stdin
	return r.cinc.Runner.Run(ctx, target, given)
}

// onlyRead drops the mark of an unknown outcome from the error of a read, which changed nothing.
func onlyRead(err error) error {
	if errors.Is(err, fault.ErrOutcomeUnknown) {
		return fault.Wrap(fault.Of(err), errors.New(err.Error()))
	}
	return err
}

// Show reads the solo configuration of each node. A node that has none gets the zero Solo.
func (c *Cinc) Show(ctx context.Context, nodes nodeset.Set) fanout.Results[Solo] {
	options := fanout.Options{Name: "read the cinc configuration", Limit: c.Limit}
	return fanout.Map(ctx, nodes, options, func(ctx context.Context, node string) (Solo, error) {
		file, err := c.find(ctx, c.target(node))
		if err != nil {
			return Solo{}, err
		}
		var s Solo
		if file.text != "" {
			s, err = file.variables()
		} else {
			s, err = c.readRuby(ctx, c.target(node))
		}
		s.URL = hideURL(s.URL)
		return s, err
	})
}

func (c *Cinc) read(ctx context.Context, target transport.Target, cat transport.Command) (string, error) {
	cat.Timeout = c.Timeout
	out, err := transport.Output(ctx, c.Runner, target, "cat", cat)
	return textfile.Clean(string(out)), err
}

// ShellCommand is the client's interactive shell, with the solo configuration: for
// /opt/cinc/bin/cinc-solo, /opt/cinc/bin/cinc-shell.
func (c *Cinc) ShellCommand() []string {
	dir, name := path.Split(c.binary())
	product, _, _ := strings.Cut(name, "-")
	argv := []string{dir + product + "-shell", "--solo"}
	if c.expectedFormat() == variablesFormat { // which the shell would read as Ruby
		return argv
	}
	return append(argv, "--config", c.configPath())
}

package provision

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"net/url"
	"path"
	"regexp"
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

// minCincTimeout is the least time that a run of the client gets.
const minCincTimeout = 30 * time.Minute

// Cinc is the configuration client of the nodes, run without a server.
type Cinc struct {
	Shell
	// Binary is cinc-solo if empty, and ConfigPath /etc/cinc/solo.rb.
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

// attributesPath is the file with the run list, beside the configuration.
func (c *Cinc) attributesPath() string { return strings.TrimSuffix(c.configPath(), ".rb") + ".json" }

type attributes struct {
	RunList []string `json:"run_list"`
}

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

var (
	runListItem = regexp.MustCompile(`^(?:(?:recipe|role)\[[\w.:@-]+\]|\w[\w.:@-]*)$`)
	rubySetting = regexp.MustCompile(`(?m)^\s*(\w+)[ \t(=]+(?:'((?:[^'\\]|\\.)*)'|"([^"]*)")`)
	// Within single quotes Ruby interpolates nothing.
	rubyQuoter   = strings.NewReplacer(`\`, `\\`, `'`, `\'`)
	rubyUnquoter = strings.NewReplacer(`\\`, `\`, `\'`, `'`)
)

func (s Solo) check() error {
	u, err := url.Parse(s.URL)
	located := err == nil && (u.Scheme != "" && u.Host != "" || u.Scheme == "" && path.IsAbs(s.URL))
	if !located || strings.ContainsFunc(s.URL, unicode.IsSpace) {
		return fault.Errorf(fault.Usage, "%q is neither a URL, such as https://host/cookbooks.tgz, nor an absolute path on the nodes", hideURL(s.URL))
	}
	for _, item := range s.RunList {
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
// the run list if there is one. A URL with a password or a query travels on stdin, and
// only the file's owner can read it.
func (c *Cinc) PlanConfig(ctx context.Context, g change.Gate, nodes nodeset.Set, s Solo) (*change.Plan[fanout.Results[fanout.Execution]], error) {
	if err := s.check(); err != nil {
		return nil, err
	}
	config := fmt.Sprintf("# Written by clusterctl cinc config.\nrecipe_url '%s'\n", rubyQuoter.Replace(s.URL))
	text, mode := fmt.Sprintf("write %s with the archive %s", c.configPath(), hideURL(s.URL)), "644"
	if hideURL(s.URL) != s.URL {
		mode = "600"
	}
	var list []byte
	if len(s.RunList) > 0 {
		list, _ = json.Marshal(attributes{s.RunList}) // strings cannot fail
		config += fmt.Sprintf("json_attribs '%s'\n", rubyQuoter.Replace(c.attributesPath()))
		text += fmt.Sprintf(", and %s with the run list %s", c.attributesPath(), strings.Join(s.RunList, ","))
	}
	command := transport.Script(configScript, c.configPath(), c.attributesPath(), mode, fmt.Sprint(len(config)))
	return c.plan(ctx, g, change.Request{Verb: "configure cinc on", Nodes: nodes}, text, command, fmt.Appendf(list, "\n%s", config))
}

// runCommand insists on the configuration: without it the client only warns.
func (c *Cinc) runCommand() transport.Command {
	const script = `[ -r "$2" ] || { echo "$2 cannot be read; write it with clusterctl cinc config, or use --sudo" >&2; exit 1; }
exec "$1" --config "$2"`
	command := transport.Script(script, c.binary(), c.configPath())
	if c.Timeout > 0 {
		command.Timeout = max(minCincTimeout, c.Timeout)
	}
	return command
}

func (c *Cinc) runText() string { return transport.Quote(c.binary(), "--config", c.configPath()) }

// PlanRun plans to run the client, for 30 minutes or the Timeout if that is longer or none.
func (c *Cinc) PlanRun(ctx context.Context, g change.Gate, nodes nodeset.Set) (*change.Plan[fanout.Results[fanout.Execution]], error) {
	return c.plan(ctx, g, change.Request{Verb: "run cinc on", Nodes: nodes}, c.runText(), c.runCommand(), nil)
}

func (c *Cinc) plan(ctx context.Context, g change.Gate, r change.Request, text string, command transport.Command, stdin []byte) (*change.Plan[fanout.Results[fanout.Execution]], error) {
	return change.Prepare(ctx, g, r, func(_ context.Context, nodes nodeset.Set) (w change.Work[fanout.Results[fanout.Execution]], _ error) {
		w.Actions = []change.Action{{Nodes: nodes, Via: c.Via, Text: text}}
		w.Do = func(ctx context.Context) (fanout.Results[fanout.Execution], error) {
			results := c.exec(ctx, nodes, strings.TrimSuffix(r.Verb, " on"), command, stdin)
			return results, results.Err()
		}
		return w, nil
	})
}

// Show reads the solo configuration of each node, and the run list in the file that it
// names. A node that has none gets the zero Solo.
func (c *Cinc) Show(ctx context.Context, nodes nodeset.Set) fanout.Results[Solo] {
	// A file in a directory that cannot be entered is not known to be missing.
	const ifThere = `if [ -e "$1" ] || { [ -e "${1%/*}/" ] && [ ! -x "${1%/*}/" ]; }; then cat "$1"; fi`
	return fanout.Map(ctx, nodes, fanout.Options{Name: "read the cinc configuration", Limit: c.Limit}, func(ctx context.Context, node string) (Solo, error) {
		config, err := c.read(ctx, node, transport.Script(ifThere, c.configPath()))
		if err != nil {
			return Solo{}, err
		}
		settings := map[string]string{}
		for _, found := range rubySetting.FindAllStringSubmatch(config, -1) {
			settings[found[1]] = rubyUnquoter.Replace(found[2]) + found[3]
		}
		s := Solo{URL: hideURL(settings["recipe_url"])}
		if file := settings["json_attribs"]; path.IsAbs(file) {
			s.RunList, err = c.runList(ctx, node, file)
		}
		return s, err
	})
}

func (c *Cinc) runList(ctx context.Context, node, file string) ([]string, error) {
	text, err := c.read(ctx, node, transport.Command{Argv: []string{"cat", file}})
	if err != nil {
		return nil, err
	}
	var a attributes
	if err := json.Unmarshal([]byte(text), &a); err != nil {
		return nil, fmt.Errorf("%s: %w", file, err)
	}
	return a.RunList, nil
}

func (c *Cinc) read(ctx context.Context, node string, cat transport.Command) (string, error) {
	cat.Timeout = c.Timeout
	out, err := transport.Output(ctx, c.Runner, c.target(node), "cat", cat)
	return textfile.Clean(string(out)), err
}

// ShellCommand is the client's interactive shell, with the solo configuration: for
// /opt/cinc/bin/cinc-solo, /opt/cinc/bin/cinc-shell.
func (c *Cinc) ShellCommand() []string {
	dir, name := path.Split(c.binary())
	product, _, _ := strings.Cut(name, "-")
	return []string{dir + product + "-shell", "--solo", "--config", c.configPath()}
}

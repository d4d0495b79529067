package cluster

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/clusterctl/clusterctl/fanout"
	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/change"
	"github.com/clusterctl/clusterctl/pkg/shellcmd"
	"github.com/clusterctl/clusterctl/pkg/transport"
)

// nodeCommands are the commands that one job gives its nodes, and what those visibly do.
type nodeCommands struct {
	given   fanout.Job
	nodes   nodeset.Set
	isLocal bool
	// byNode has the filled template of each node. It is nil if all nodes get the given command.
	byNode map[string][]string

	// takenDown are the nodes whose command takes them down, and power is the greatest such effect.
	takenDown nodeset.Set
	power     shellcmd.Power
	// mayChange says that some command does more than observe.
	mayChange bool
	// hasLongScript says that a script file does not fit into some node's command line.
	hasLongScript bool
}

// commandsOf fills in the job's template if it is one, and checks each command.
func (c *Cluster) commandsOf(nodes nodeset.Set, a Access, job fanout.Job) (*nodeCommands, error) {
	n := &nodeCommands{given: job, nodes: nodes, isLocal: a.Local}
	if !a.Template && !a.Local {
		return n, n.inspect(nodes, job.Argv)
	}
	template, err := shellcmd.NewTemplate(job.Argv, job.Stdin)
	if err != nil {
		return nil, usagef("nothing was sent: %w", err)
	}
	keys := template.Keys()
	if len(keys) == 0 {
		return n, n.inspect(nodes, job.Argv)
	}
	values, err := c.templateValues(nodes, keys)
	if err != nil {
		return nil, err
	}
	if err := n.fill(template, values); err != nil {
		return nil, err
	}
	return n, n.inspectFilled(keys, values)
}

// patternCharacters are those that give a path a meaning beyond its text.
const patternCharacters = "*?[]~"

// fill makes each node's command. It refuses all nodes that share the first problem.
func (n *nodeCommands) fill(template *shellcmd.Template, all []nodeValues) error {
	// Only a pattern that the operator has written is expanded.
	n.given.Glob = n.given.Glob && slices.ContainsFunc(n.given.Argv[1:], func(word string) bool {
		return strings.ContainsAny(word, "*?[") || strings.HasPrefix(word, "~/")
	})

	n.byNode = map[string][]string{}
	var firstErr error
	var refused []string
	for _, values := range all {
		argv, err := template.Fill(values.of)
		if err == nil && n.given.Glob {
			err = checkNoPatternValue(n.given.Argv, argv, values)
		}
		if firstErr == nil {
			firstErr = err
		}
		if err != nil && err.Error() == firstErr.Error() {
			refused = append(refused, values.node)
		}
		n.byNode[values.node] = argv
	}
	if firstErr != nil {
		return usagef("nothing was sent: for %v, %w", nodeset.OfValid(refused...), firstErr)
	}
	return nil
}

// checkNoPatternValue refuses a value that would be expanded with the patterns of its command.
func checkNoPatternValue(template, filled []string, values nodeValues) error {
	for i, word := range template {
		for _, key := range shellcmd.Placeholders(word) {
			if transport.HasGlob(filled[i]) && strings.ContainsAny(values.of(key), patternCharacters) {
				return fmt.Errorf("the value of {%s} would be expanded as a pattern; use a script, where it is quoted", key)
			}
		}
	}
	return nil
}

// longNumber matches a number whose value decides no effect of a command, unlike the 6 of init 6.
var longNumber = regexp.MustCompile(`0*[1-9][0-9]+`)

// inspectFilled inspects one command for all the nodes whose values differ only in long numbers.
// A long script is thus not parsed once for each of thousands of nodes.
func (n *nodeCommands) inspectFilled(keys []string, all []nodeValues) error {
	shapes := map[string]string{}
	for _, values := range all {
		for _, key := range keys {
			shapes[values.node] += longNumber.ReplaceAllString(values.of(key), "10") + "\x00"
		}
	}
	for _, group := range nodeset.GroupBy(n.nodes, func(node string) string { return shapes[node] }) {
		argv := n.byNode[slices.MaxFunc(slices.Collect(group.Nodes.All()), n.compareSizes)]
		if err := checkCommand(n.given, argv); err != nil {
			return err
		}
		if err := n.inspect(group.Nodes, argv); err != nil {
			return err
		}
	}
	return nil
}

// compareSizes orders two nodes by the length of their commands.
func (n *nodeCommands) compareSizes(a, b string) int {
	difference := 0
	for i, word := range n.byNode[a] {
		difference += len(word) - len(n.byNode[b][i])
	}
	return difference
}

// inspect notes what the command of these nodes does.
func (n *nodeCommands) inspect(nodes nodeset.Set, argv []string) error {
	power := shellcmd.PowerEffect(argv, n.given.Stdin)
	if n.isLocal && power != shellcmd.NoEffect {
		return usagef("refused: the command would take this machine down; run it on the nodes instead")
	}
	// With a template, the other host is most likely the node itself, as in ipmitool -H {bmc}.
	if n.isLocal || n.byNode != nil {
		power = max(power, shellcmd.RemotePowerEffect(argv, n.given.Stdin))
	}
	if power != shellcmd.NoEffect {
		n.takenDown = n.takenDown.Union(nodes)
		n.power = max(n.power, power)
	}
	n.mayChange = n.mayChange || !shellcmd.OnlyObserves(argv)
	// The command has passed checkCommand, so only a script file can be too long.
	n.hasLongScript = n.hasLongScript || checkSendable(n.given, argv) != nil
	return nil
}

// guard returns the guard of the nodes that are taken down, or nil if there are none.
func (n *nodeCommands) guard(ctx context.Context, checks change.Checks) (*change.Guard, error) {
	switch n.power {
	case shellcmd.Restart:
		return change.NewGuard(ctx, checks, change.Restarts, n.takenDown)
	case shellcmd.Stop:
		return change.NewGuard(ctx, checks, change.Stops, n.takenDown)
	default:
		return nil, nil
	}
}

// job returns the job as it is sent.
func (n *nodeCommands) job() fanout.Job {
	job := n.given
	// A command ends when it writes to a closed connection. That suits tail -f, but would
	// cut a change short. On this machine, an interrupt is to end the command.
	if job.Timeout == 0 && n.mayChange && !n.isLocal {
		job.RunToEnd = true
	}
	asSent := func(argv []string) []string { return argv }
	if n.hasLongScript {
		file, _ := shellcmd.FileOf(job.Argv)
		job.Stdin = append([]byte(file.Text), job.Stdin...)
		asSent = func(argv []string) []string {
			file, _ := shellcmd.FileOf(argv)
			return file.ArgvForStdin()
		}
	}
	job.Argv = asSent(job.Argv)
	if n.byNode != nil {
		job.ArgvOf = func(node string) []string { return asSent(n.byNode[node]) }
	}
	return job
}

// actions returns the commands for a preview.
func (n *nodeCommands) actions(via string) []change.Action {
	if n.byNode == nil {
		return []change.Action{{Nodes: n.nodes, Via: via, Text: n.describe(n.given.Argv)}}
	}
	textOf := func(node string) string { return n.describe(n.byNode[node]) }
	return templateActions(n.nodes, via, n.describe(n.given.Argv), textOf)
}

func (n *nodeCommands) describe(argv []string) string {
	text := shellcmd.Describe(argv, transport.Quote)
	if n.byNode != nil && len(argv) > 2 && slices.Equal(argv, transport.Script(argv[2]).Argv) {
		text = "script: " + argv[2] // a second level of quotes would hide how the values are quoted
	}
	if n.given.Stdin != nil {
		text += fmt.Sprintf(" (%d bytes on stdin)", len(n.given.Stdin))
	}
	return text
}

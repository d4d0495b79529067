package provision

import (
	"context"
	"errors"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/change"
	"github.com/clusterctl/clusterctl/pkg/fault"
	"github.com/clusterctl/clusterctl/pkg/transport"
)

// A Template is a command of the site: a program and its arguments, with placeholders. No shell
// reads it.
//
//   - $NODES is a whole argument, and becomes the nodes' names, written out and joined by commas.
//     There is one call for all nodes, unless their names do not fit on one command line.
//   - $NODE becomes the name of one node. There is one call for each node.
//   - $IMAGE becomes the boot path. Nodes with different images get different calls.
type Template []string

const (
	nodesPlaceholder = "$NODES"
	nodePlaceholder  = "$NODE"
	imagePlaceholder = "$IMAGE"
)

var (
	// variable matches a placeholder, or a variable of a script that is given as an argument.
	variable = regexp.MustCompile(`\$\w+`)
	// loneVariable matches an argument, or the value of an option, that is nothing but a variable.
	loneVariable = regexp.MustCompile(`^(?:[\w.-]+=)?(\$\{?[A-Za-z_]\w*\}?)$`)
	// bracedPlaceholder matches a placeholder that is spelt as a shell would allow.
	bracedPlaceholder = regexp.MustCompile(`\$\{(?:NODES|NODE|IMAGE)\}`)
)

// A TemplateUse says what a [Template] is for, which decides the placeholders that it needs.
type TemplateUse int

// The uses.
const (
	ToArm    TemplateUse = iota // names the nodes, and may have $IMAGE
	ToChange                    // names the nodes
	ToList                      // may name the nodes
)

// Check returns a usage error if the template is unfit for the use.
func (t Template) Check(use TemplateUse) error {
	if len(t) == 0 || strings.TrimSpace(t[0]) == "" {
		return fault.Errorf(fault.Usage, "the program is missing; write a list such as [PROGRAM, $NODES]")
	}
	// An absolute path may have spaces. Anything else with spaces is a whole command line.
	isCommandLine := !strings.HasPrefix(t[0], "/") && strings.ContainsFunc(t[0], unicode.IsSpace)
	if strings.Contains(t[0], "$") || isCommandLine {
		return fault.Errorf(fault.Usage, "%q is no program; no shell is involved, so make each argument an item of the list", t[0])
	}
	for _, argument := range t[1:] {
		if err := checkTemplateArgument(argument); err != nil {
			return err
		}
	}
	hasNodes := t.has(nodesPlaceholder)
	hasNode := t.has(nodePlaceholder)
	switch {
	case hasNodes && hasNode:
		return fault.Errorf(fault.Usage, "it has both $NODES, for one call, and $NODE, for a call for each node; choose one")
	case !hasNodes && !hasNode && use != ToList:
		return fault.Errorf(fault.Usage, "it names no node; add the argument $NODES, or $NODE for a call for each node")
	case t.has(imagePlaceholder) && use != ToArm:
		return fault.Errorf(fault.Usage, "only the command that arms nodes can have $IMAGE")
	}
	return transport.Command{Argv: t}.Check()
}

func checkTemplateArgument(argument string) error {
	if braced := bracedPlaceholder.FindString(argument); braced != "" {
		return fault.Errorf(fault.Usage, "write %s without the braces", braced)
	}
	if argument != nodesPlaceholder && (Template{argument}).has(nodesPlaceholder) {
		return fault.Errorf(fault.Usage, "$NODES must be a whole argument, and not a part of %q", argument)
	}
	if slices.Contains([]string{"|", "&&", "||", ">", ">>"}, argument) {
		return fault.Errorf(fault.Usage, "no shell is involved, so %q would be a plain argument; call a script, or sh -c", argument)
	}
	lone := loneVariable.FindStringSubmatch(argument)
	if lone != nil && !slices.Contains([]string{nodesPlaceholder, nodePlaceholder, imagePlaceholder}, lone[1]) {
		return fault.Errorf(fault.Usage, "%s is none of $NODES, $NODE and $IMAGE, and no shell is involved that could fill it in", lone[1])
	}
	return nil
}

func (t Template) has(placeholder string) bool {
	return slices.ContainsFunc(t, func(argument string) bool {
		return slices.Contains(variable.FindAllString(argument, -1), placeholder)
	})
}

// fill returns the command in which names stands for $NODES or $NODE. What is filled in is not
// searched for placeholders again.
func (t Template) fill(names, image string) []string {
	argv := make([]string, len(t))
	for i, argument := range t {
		argv[i] = variable.ReplaceAllStringFunc(argument, func(found string) string {
			switch found {
			case nodesPlaceholder, nodePlaceholder:
				return names
			case imagePlaceholder:
				return image
			}
			return found
		})
	}
	return argv
}

// A call is one run of a program, for some nodes.
type call struct {
	nodes nodeset.Set
	argv  []string
}

// calls returns the runs of the template that cover the nodes.
func (t Template) calls(nodes nodeset.Set, image string) []call {
	if !t.has(nodePlaceholder) {
		return fittingCalls(nodes, func(names []string) []string { return t.fill(strings.Join(names, ","), image) })
	}
	var calls []call
	for node := range nodes.All() {
		calls = append(calls, call{nodes: nodeset.OfValid(node), argv: t.fill(node, image)})
	}
	return calls
}

// fittingCalls returns one call for all the nodes. If a host would refuse so long a command, it
// halves the nodes until each command fits.
func fittingCalls(nodes nodeset.Set, argvFor func(names []string) []string) []call {
	names := slices.Collect(nodes.All())
	if len(names) == 0 {
		return nil
	}
	argv := argvFor(names)
	if len(names) == 1 || (transport.Command{Argv: argv}).Check() == nil {
		return []call{{nodes: nodes, argv: argv}}
	}
	half := nodeset.OfValid(names[:len(names)/2]...)
	return append(fittingCalls(half, argvFor), fittingCalls(nodes.Difference(half), argvFor)...)
}

// action returns the preview of the template's calls. A long list of names is left as its
// placeholder, since the action has the nodes.
func (t Template) action(nodes nodeset.Set, image, via string) change.Action {
	const maxNamesShown = 8
	names := nodesPlaceholder
	switch {
	case t.has(nodePlaceholder) && nodes.Len() > 1:
		names = nodePlaceholder
		via += ", once for each node"
	case nodes.Len() <= maxNamesShown:
		names = strings.Join(slices.Collect(nodes.All()), ",")
	}
	return change.Action{Nodes: nodes, Via: via, Text: transport.Quote(t.fill(names, image)...)}
}

// checkNamesAsArguments refuses a name that a site's program would take for an option, for an
// exclusion or for a pattern, and so perhaps for other nodes.
func checkNamesAsArguments(nodes nodeset.Set) error {
	for node := range nodes.All() {
		if !isPlainName(node) {
			return fault.Errorf(fault.Usage, "%q is no plain host name, so the site's command might take it for other nodes", node)
		}
	}
	return nil
}

var plainName = regexp.MustCompile(`^\w[\w.-]*$`)

func isPlainName(name string) bool { return plainName.MatchString(name) }

// findProgram refuses a program that the host lacks, so that this shows before a node is touched.
// The setting is for the error.
func findProgram(ctx context.Context, host BootHost, program, setting string) error {
	_, err := host.remote().Output(ctx, "sh", transport.Script(`command -v -- "$1"`, program))
	if _, exited := errors.AsType[*transport.ExitError](err); exited {
		return fault.Errorf(fault.Usage, "%s, the program of %s, is not found %s; give its whole path", program, setting, host.via())
	}
	return err
}

package provision

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/clusterctl/clusterctl/fanout"
	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/fault"
	"github.com/clusterctl/clusterctl/pkg/transport"
)

// ErrNoBootStatus is why a [Provisioner] without a status command cannot tell which nodes are armed.
var ErrNoBootStatus = errors.New("services.boot has no status command")

// UnnamedImage is the [BootState.Once] of a node that a [Provisioner] has armed. A status command
// names no image.
const UnnamedImage = "the provisioner's image"

const (
	// statusCallsAtOnce limits the calls of a status command that takes one node.
	statusCallsAtOnce = 4
	// maxStatusOutput is the most bytes that one call of a status command may print.
	maxStatusOutput = 16 << 20
)

// hasStatus reports whether the provisioner can tell which nodes are armed.
func (p *Provisioner) hasStatus() bool { return len(p.Commands.Status) > 0 }

// State calls the status command. Without one its error is [ErrNoBootStatus].
func (p *Provisioner) State(ctx context.Context, nodes nodeset.Set) (fanout.Results[BootState], error) {
	armed, err := p.armed(ctx, nodes)
	if err != nil {
		return nil, err
	}
	states := make(fanout.Results[BootState], 0, nodes.Len())
	for node := range nodes.All() {
		r := fanout.Result[BootState]{Node: node}
		if armed.Contains(node) {
			r.Value = BootState{Once: UnnamedImage, Ageless: true}
		}
		states = append(states, r)
	}
	return states, nil
}

// armed returns those of the nodes that the status command names.
func (p *Provisioner) armed(ctx context.Context, nodes nodeset.Set) (nodeset.Set, error) {
	if !p.hasStatus() {
		return nodeset.Set{}, fault.Wrap(fault.Usage, ErrNoBootStatus)
	}
	if err := p.Commands.Status.Check(ToList); err != nil {
		return nodeset.Set{}, fmt.Errorf("%s: %w", statusSetting, err)
	}
	if err := checkNamesAsArguments(nodes); err != nil {
		return nodeset.Set{}, err
	}

	// In the fan-out, the first node of each call stands for the call.
	calls := map[string]call{}
	var firsts []string
	for _, c := range p.Commands.Status.calls(nodes, "") {
		for first := range c.nodes.All() {
			calls[first] = c
			firsts = append(firsts, first)
			break
		}
	}
	options := fanout.Options{Name: "ask the provisioner", Limit: statusCallsAtOnce, StopAfter: 1}
	answers := fanout.Map(ctx, nodeset.OfValid(firsts...), options, func(ctx context.Context, first string) (nodeset.Set, error) {
		return p.callStatus(ctx, calls[first])
	})
	var armed []nodeset.Set
	for _, answer := range answers {
		if answer.Err != nil {
			return nodeset.Set{}, fmt.Errorf("%s: %w", statusSetting, answer.Err)
		}
		armed = append(armed, answer.Value)
	}
	return nodeset.Set{}.Union(armed...), nil
}

// callStatus returns those nodes of a call that its output names.
func (p *Provisioner) callStatus(ctx context.Context, c call) (nodeset.Set, error) {
	output, err := p.host().remote().Output(ctx, c.argv[0], transport.Command{Argv: c.argv})
	if err != nil {
		return nodeset.Set{}, err
	}
	printed, err := parseArmedNodes(output)
	if err != nil {
		return nodeset.Set{}, err
	}
	// One side may write a name with its domain, and the other without.
	whole := map[string]bool{}
	short := map[string]bool{}
	for name := range printed.All() {
		name = strings.ToLower(name)
		whole[name] = true
		short[withoutDomain(name)] = true
	}
	return c.nodes.Filter(func(node string) bool {
		node = strings.ToLower(node)
		return whole[node] || short[node] || whole[withoutDomain(node)]
	}), nil
}

func withoutDomain(name string) string {
	short, _, _ := strings.Cut(name, ".")
	return short
}

// parseArmedNodes reads names and ranges, separated by commas or white space. It refuses anything
// else, such as a tool's own report "n1: boot", which would be misread as a list of other nodes.
func parseArmedNodes(output string) (nodeset.Set, error) {
	if len(output) > maxStatusOutput {
		return nodeset.Set{}, fault.Errorf(fault.Failed, "it printed over %d MiB", maxStatusOutput>>20)
	}
	words := strings.Fields(output)
	for i, word := range words {
		words[i] = strings.Trim(word, ",")
		if words[i] != "" && !isPlainName(rangeSigns.Replace(words[i])) {
			const maxQuoted = 60
			return nodeset.Set{}, fault.Errorf(fault.Failed,
				"it printed %q, which is no node; it must print nothing but the armed nodes", fault.Excerpt(word, maxQuoted))
		}
	}
	list := strings.Join(strings.Fields(strings.Join(words, " ")), ",")
	if list == "" {
		return nodeset.Set{}, nil
	}
	nodes, err := nodeset.Parse(list)
	if err != nil {
		return nodeset.Set{}, fault.Errorf(fault.Failed, "what it printed is no list of nodes: %w", quoteError(err))
	}
	return nodes, nil
}

// rangeSigns removes what a list with ranges has beside the characters of names.
var rangeSigns = strings.NewReplacer("[", "", "]", "", ",", "")

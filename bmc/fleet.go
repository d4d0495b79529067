package bmc

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/clusterctl/clusterctl/bmc/internal/ipmi"
	"github.com/clusterctl/clusterctl/fanout"
	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/change"
	"github.com/clusterctl/clusterctl/pkg/fault"
)

// A fleet is the BMCs of a set of nodes, or why a node has none.
type fleet struct {
	client *Client
	nodes  nodeset.Set
	bmcs   fanout.Results[*BMC]
}

// fleet locates the nodes' BMCs. An order replaces their own.
func (c *Client) fleet(nodes nodeset.Set, order ...Protocol) *fleet {
	f := &fleet{client: c, nodes: nodes}
	for node := range nodes.All() {
		b, err := c.locate(node)
		if err == nil && len(order) > 0 {
			b.endpoint.Order = order
		}
		f.bmcs = append(f.bmcs, fanout.Result[*BMC]{Node: node, Value: b, Err: err})
	}
	return f
}

func (f *fleet) logIn(ctx context.Context) *fleet {
	failures := map[string]error{}
	for i, r := range f.bmcs {
		if r.Err == nil {
			f.bmcs[i].Err = r.Value.logIn(ctx, failures)
		}
	}
	return f
}

// complete refuses a change of which some node cannot be part.
func (f *fleet) complete() error {
	const shown = 5
	failed := slices.DeleteFunc(slices.Clone(f.bmcs), func(r fanout.Result[*BMC]) bool { return r.Err == nil })
	if len(failed) == 0 {
		return nil
	}
	// Nodes that fail alike go together, though each error names its own.
	cause := func(r fanout.Result[*BMC]) string { return strings.ReplaceAll(r.Err.Error(), r.Node, "") }
	var reasons []string
	groups := fanout.GroupBy(failed, cause)
	for _, g := range groups[:min(shown, len(groups))] {
		reason := g.First.Err.Error()
		if g.Nodes.Len() > 1 || !strings.Contains(reason, g.First.Node) {
			reason = fmt.Sprintf("%v: %s", g.Nodes, reason)
		}
		reasons = append(reasons, reason)
	}
	if len(groups) > shown {
		reasons = append(reasons, fmt.Sprintf("in all, %v", failed.Failed()))
	}
	return notSent(fault.Errorf(fault.Of(failed.Err()), "nothing was sent: %s", strings.Join(reasons, "; ")))
}

// distinct refuses two names for what a BMC would take as one machine.
func (f *fleet) distinct(wholeBMC bool) error {
	seen := map[string]string{}
	for _, r := range f.bmcs {
		b, system := r.Value, ""
		if b.endpoint.Order[0] == Redfish && !wholeBMC {
			system = strings.ToLower(b.namedSystem())
		}
		if other, twice := seen[b.key()+system]; twice {
			return fault.Errorf(fault.Usage, "nothing was sent: %s and %s share the BMC %s, which would get the same change twice; "+
				"name only one, or tell them apart by bmcAddress or, over Redfish, redfishSystem", other, r.Node, b.key())
		}
		seen[b.key()+system] = r.Node
	}
	return nil
}

// BMCs is [Client.BMC] for a change to many nodes. As a plan does, it refuses them
// all if one has no address or credential, or if two are one machine to their BMC.
func (c *Client) BMCs(ctx context.Context, nodes nodeset.Set) (map[string]*BMC, error) {
	f := c.fleet(nodes)
	if err := f.complete(); err != nil {
		return nil, err
	}
	if err := f.distinct(false); err != nil {
		return nil, err
	}
	if err := f.logIn(ctx).complete(); err != nil {
		return nil, err
	}
	bmcs := make(map[string]*BMC, len(f.bmcs))
	for _, r := range f.bmcs {
		bmcs[r.Node] = r.Value
	}
	return bmcs, nil
}

// run does an operation on every BMC. If o has no Limit, it is that of the protocols.
func run[T any](ctx context.Context, f *fleet, o fanout.Options, op operation[T]) fanout.Results[T] {
	c := f.client
	defer c.settle(ctx)
	var crew *ipmi.Crew
	limit, byNode := 1, make(map[string]fanout.Result[*BMC], len(f.bmcs))
	for _, r := range f.bmcs {
		if byNode[r.Node] = r; r.Err != nil {
			continue
		}
		order := r.Value.endpoint.Order
		limit = max(limit, cap(c.slots[order[0]]))
		if crew == nil && c.tools != nil && slices.Contains(order, IPMI) {
			crew, o.Limit = ipmi.NewCrew(ctx, c.tools, o.BatchSizes(len(f.bmcs))), len(f.bmcs)
		}
	}
	if o.Limit == 0 {
		o.Limit = limit
	}
	return fanout.Map(ctx, f.nodes, o, func(ctx context.Context, node string) (none T, _ error) {
		seat := crew.Join()
		defer seat.StepAside()
		if err := byNode[node].Err; err != nil {
			return none, err
		}
		return op(ctx, &call{BMC: byNode[node].Value, seat: seat})
	})
}

func readAll[T any](ctx context.Context, f *fleet, name string, op operation[T]) fanout.Results[T] {
	return run(ctx, f.logIn(ctx), fanout.Options{Name: name}, op)
}

// runOne does an operation on one BMC.
func runOne[T any](ctx context.Context, b *BMC, op operation[T]) (T, error) {
	defer b.client.settle(ctx)
	k := &call{BMC: b}
	if b.client.tools != nil {
		k.seat = ipmi.NewCrew(ctx, b.client.tools, []int{1}).Join()
	}
	return op(ctx, k)
}

// An order is a change to many BMCs.
type order[T any] struct {
	verb, text string
	asks       string     // what only the BMC can tell, and so no dry run
	protocols  []Protocol // nil for each node's own
	wholeBMC   bool       // it is not addressed to a node's own system
	// effect is zero for a change that neither stops nor starts a node. Otherwise op must
	// call admit just before it sends.
	effect change.Effect
	checks change.Checks
	// reach, if set, returns the other nodes that the change may stop or start, by named node.
	reach func(context.Context, *fleet) (map[string]nodeset.Set, error)
	// pace may shape the fan-out, and add to the text.
	pace func(nodes int, o *fanout.Options) string
	op   operation[T]
}

func plan[T any](ctx context.Context, c *Client, g change.Gate, nodes nodeset.Set, o order[T]) (*change.Plan[fanout.Results[T]], error) {
	request := change.Request{Verb: o.verb, Nodes: nodes}
	return change.Prepare(ctx, g, request, func(ctx context.Context, nodes nodeset.Set) (w change.Work[fanout.Results[T]], err error) {
		f := c.fleet(nodes, o.protocols...)
		if err := f.complete(); err != nil {
			return w, err
		}
		if err := f.distinct(o.wholeBMC); err != nil {
			return w, err
		}
		var reached map[string]nodeset.Set
		if o.reach != nil {
			if reached, err = o.reach(ctx, f); err != nil {
				return w, err
			}
		}
		others := unionOf(reached)
		guard, err := change.NewGuard(ctx, o.checks, o.effect, nodes.Union(others))
		if err != nil {
			return w, err
		}
		w.Notes, w.Unchecked = guard.Report()
		if !others.IsEmpty() {
			w.Notes = append(w.Notes, fmt.Sprintf("this may also reach %v, on the same BMC", others))
		}
		if g.DryRun {
			w.Unchecked = append(w.Unchecked, o.asks+", since a dry run asks no BMC")
		}
		// Last, so that nobody types a password for a change that is refused.
		if err := f.logIn(ctx).complete(); err != nil {
			return w, err
		}
		pace := fanout.Options{Name: strings.TrimSuffix(strings.TrimSuffix(o.verb, " of"), " to")}
		if o.pace != nil {
			o.text += o.pace(nodes.Len(), &pace)
		}
		for _, group := range fanout.GroupBy(f.bmcs, func(r fanout.Result[*BMC]) string { return r.Value.Via() }) {
			w.Actions = append(w.Actions, change.Action{Nodes: group.Nodes, Via: group.First.Value.Via(), Text: o.text})
		}
		w.Do = func(ctx context.Context) (fanout.Results[T], error) {
			results := run(ctx, f, pace, func(ctx context.Context, k *call) (T, error) {
				k.guard = guard
				k.neighbours = reached[k.node]
				return o.op(ctx, k)
			})
			return results, results.Err()
		}
		return w, nil
	})
}

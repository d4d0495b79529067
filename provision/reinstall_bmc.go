package provision

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/clusterctl/clusterctl/fanout"
	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/change"
	"github.com/clusterctl/clusterctl/pkg/fault"
)

// A Machine is a node as its service processor sees it.
type Machine interface {
	// Via says, for a preview, how requests travel.
	Via() string
	// BootFromNetwork sets the boot override for the next start.
	BootFromNetwork(ctx context.Context) error
	// ClearBoot removes the boot override.
	ClearBoot(ctx context.Context) error
	// Restart resets the node, or powers it on if it is off. It sends at most one request
	// that acts, and only if the guard admits the node just before. It marks its error as
	// package fault describes.
	Restart(ctx context.Context, guard *change.Guard) (wasOff bool, err error)
}

// findMachines looks up the service processor of each node, and keeps it for the later stages.
func (r *reinstallation) findMachines(ctx context.Context, nodes nodeset.Set) error {
	machines, err := r.Machines(ctx, nodes)
	if err != nil {
		return err
	}
	for node := range nodes.All() {
		if machines[node] == nil {
			return fault.Errorf(fault.Usage, "%s has no service processor", node)
		}
		r.machines.set(node, machines[node])
	}
	return nil
}

// byRoute returns an action with the text for each group of nodes whose service processors are
// reached in the same way.
func (r *reinstallation) byRoute(nodes nodeset.Set, text string) []change.Action {
	routes := nodeset.GroupBy(nodes, func(node string) string { return r.machines.get(node).Via() })
	var actions []change.Action
	for _, route := range routes {
		actions = append(actions, change.Action{Nodes: route.Nodes, Via: route.Key, Text: text})
	}
	return actions
}

// networkBoot prepares [StageNetworkBoot].
func (r *reinstallation) networkBoot(ctx context.Context, nodes nodeset.Set) (Step, error) {
	if err := r.findMachines(ctx, nodes); err != nil {
		return Step{}, err
	}
	step := Step{
		Actions: r.byRoute(nodes, "boot from the network once"),
		Pace:    fanout.Options{Limit: r.Pace.Limit, StopAfter: 1},
		Each: func(ctx context.Context, n *Node) error {
			ctx, cancel := finishing(ctx)
			defer cancel()
			return r.machines.get(n.Name).BootFromNetwork(ctx)
		},
		Undo:   r.clearBoot,
		Remedy: remedy("bmc boot unset"),
	}
	if r.NoReset {
		const note = "--no-reset: the next start of %v, whatever causes it, reinstalls it; to call that off, run: %s"
		step.Notes = []string{fmt.Sprintf(note, nodes, DisarmCommands(nodes, r.Booter))}
	}
	return step, nil
}

// clearBoot removes the boot override of the nodes.
func (r *reinstallation) clearBoot(ctx context.Context, nodes []*Node) error {
	options := fanout.Options{Name: "remove the boot override", Limit: r.Pace.Limit}
	clearOne := func(ctx context.Context, node string) (struct{}, error) {
		return struct{}{}, r.machines.get(node).ClearBoot(ctx)
	}
	errs := map[string]error{}
	for result := range fanout.Stream(ctx, Names(nodes), options, clearOne) {
		errs[result.Node] = result.Err
	}
	for _, n := range nodes {
		n.Fail(errs[n.Name])
	}
	return nil
}

// reset prepares [StageReset].
func (r *reinstallation) reset(ctx context.Context, nodes nodeset.Set) (Step, error) {
	text := "force a restart; power on if it is off"
	if sizes := r.Pace.BatchSizes(nodes.Len()); len(sizes) > 1 {
		text += fmt.Sprintf("; in %d batches of at most %d, %v apart", len(sizes), sizes[0], r.Pace.Pause)
	}
	plannedGuard, err := r.resetGuard(ctx, nodes)
	if err != nil {
		return Step{}, err
	}
	return Step{
		Actions:  r.byRoute(nodes, text),
		Pace:     r.Pace,
		Remember: func(n *Node) { n.Facts[factResetAt] = time.Now().Format(time.RFC3339Nano) },
		Arrived:  r.resetArrived,
		Each: func(ctx context.Context, n *Node) error {
			guard := cmp.Or(n.guard, plannedGuard) // a rolling run gives each node a guard of its own
			wasOff, err := r.machines.get(n.Name).Restart(ctx, guard)
			if err == nil && wasOff {
				n.Report("powered on")
			}
			return err
		},
	}, nil
}

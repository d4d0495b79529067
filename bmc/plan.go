package bmc

import (
	"context"
	"fmt"
	"strings"

	"github.com/clusterctl/clusterctl/fanout"
	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/change"
)

// A changeSpec describes a change to many BMCs, for planChange.
type changeSpec[T any] struct {
	// verb is the [change.Request.Verb].
	verb string
	// text is the [change.Action.Text].
	text string
	// unchecked names what only the BMC can tell, and so no dry run. It is empty if survey asks the BMCs.
	unchecked string
	// redfishOnly ignores the nodes' own protocols.
	redfishOnly bool
	recipient   recipient
	// mayShare admits nodes with the same recipient, since op sends the change to each recipient once.
	mayShare bool

	// effect is zero for a change that neither stops nor starts a node. Otherwise op must
	// call admit just before it sends.
	effect change.Effect
	checks change.Checks
	// neighbours, if set, returns for each node the other nodes that the change may reach.
	neighbours func(context.Context, *fleet) (map[string]nodeset.Set, error)
	// pace, if set, returns the limit and the batches for a number of nodes, and words for
	// them that continue the text.
	pace func(nodeCount int) (fanout.Options, string)
	// survey, if set, reads the BMCs for the preview. Its actions take the place of text.
	survey func(context.Context, *fleet) (findings, error)

	op operation[T]
}

// findings are what a survey of the BMCs adds to a preview.
type findings struct {
	actions   []change.Action
	notes     []string
	unchecked []string
}

// planChange passes a change through the gate.
func planChange[T any](
	ctx context.Context,
	c *Client,
	gate change.Gate,
	nodes nodeset.Set,
	spec changeSpec[T],
) (*change.Plan[fanout.Results[T]], error) {
	prepare := func(ctx context.Context, nodes nodeset.Set) (change.Work[fanout.Results[T]], error) {
		work, err := spec.prepare(ctx, c.locateAll(nodes))
		if gate.DryRun && spec.unchecked != "" {
			work.Unchecked = append(work.Unchecked, spec.unchecked+", since a dry run asks no BMC")
		}
		return work, err
	}
	return change.Prepare(ctx, gate, change.Request{Verb: spec.verb, Nodes: nodes}, prepare)
}

// prepare makes the checks that need no BMC, and returns the work.
func (spec changeSpec[T]) prepare(ctx context.Context, f *fleet) (change.Work[fanout.Results[T]], error) {
	var work change.Work[fanout.Results[T]]
	if spec.redfishOnly {
		f.redfishOnly()
	}
	if err := f.checkUsable(); err != nil {
		return work, err
	}
	if err := f.checkDistinct(spec.recipient); err != nil && !spec.mayShare {
		return work, err
	}
	neighbours, err := spec.neighboursOf(ctx, f)
	if err != nil {
		return work, err
	}
	allNeighbours := unionOf(neighbours)
	guard, err := change.NewGuard(ctx, spec.checks, spec.effect, f.nodes.Union(allNeighbours))
	if err != nil {
		return work, err
	}
	// The credentials come last, so that nobody types a password for a change that is refused.
	f.fetchCredentials(ctx)
	if err := f.checkUsable(); err != nil {
		return work, err
	}

	work.Notes, work.Unchecked = guard.Report()
	if !allNeighbours.IsEmpty() {
		work.Notes = append(work.Notes, fmt.Sprintf("this may also reach %v, on the same BMC", allNeighbours))
	}
	options, batchText := spec.fanoutOptions(f.nodes.Len())
	work.Actions = f.actions(spec.text + batchText)
	if spec.survey != nil {
		found, err := spec.survey(ctx, f)
		if err != nil {
			return work, err
		}
		work.Actions = found.actions
		work.Notes = append(work.Notes, found.notes...)
		work.Unchecked = append(work.Unchecked, found.unchecked...)
	}
	work.Do = func(ctx context.Context) (fanout.Results[T], error) {
		results := runAll(ctx, f, options, func(ctx context.Context, c *call) (T, error) {
			c.guard = guard
			c.neighbours = neighbours[c.node]
			return spec.op(ctx, c)
		})
		return results, results.Err()
	}
	return work, nil
}

func (spec changeSpec[T]) neighboursOf(ctx context.Context, f *fleet) (map[string]nodeset.Set, error) {
	if spec.neighbours == nil {
		return nil, nil
	}
	return spec.neighbours(ctx, f)
}

// fanoutOptions returns the options for the fan-out, and words for its batches if it has any.
func (spec changeSpec[T]) fanoutOptions(nodeCount int) (options fanout.Options, batchText string) {
	if spec.pace != nil {
		options, batchText = spec.pace(nodeCount)
	}
	// In the progress display no nodes follow the verb, so it loses its preposition.
	options.Name = strings.TrimSuffix(spec.verb, " of")
	options.Name = strings.TrimSuffix(options.Name, " to")
	return options, batchText
}

// actions returns the lines of a preview, one for each way that the change travels.
func (f *fleet) actions(text string) []change.Action {
	var actions []change.Action
	for _, group := range fanout.GroupBy(f.bmcs, func(r fanout.Result[*BMC]) string { return r.Value.Via() }) {
		actions = append(actions, change.Action{Nodes: group.Nodes, Via: group.First.Value.Via(), Text: text})
	}
	return actions
}

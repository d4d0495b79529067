package mcp

import (
	"context"
	"strings"
	"time"

	"github.com/clusterctl/clusterctl/cli/internal/view"
	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/change"
	"github.com/clusterctl/clusterctl/pkg/cluster"
	"github.com/clusterctl/clusterctl/pkg/fault"
)

type planInput struct {
	Action string `json:"action"`
	nodesInput
	Reason string `json:"reason,omitempty" jsonschema:"Why, for the user and the audit log. A drain needs one, of up to 200 characters, which Slurm keeps"`
}

// A preparedChange is a requested change that has passed the gate's checks.
type preparedChange struct {
	Change
	action action
	site   *cluster.Cluster
}

// prepare checks and previews the change that the agent asks for. Even with an error,
// the result has the site if the site could be opened.
func (c *call) prepare(ctx context.Context, in planInput, policy cachePolicy) (preparedChange, error) {
	site, err := c.site(ctx, policy)
	if err != nil {
		return preparedChange{}, err
	}
	chosen, err := allowedAction(site, in.Action)
	if err != nil {
		return preparedChange{site: site}, err
	}
	request := Request{Site: site, Args: chosen.args(in.Nodes, in.Reason), Note: c.note}
	planned, err := c.Commands.Plan(ctx, request)
	if fault.Of(err) == fault.Usage {
		err = advise(err, "no flag overrides a check for an agent; "+
			"correct the request, for which select_nodes and describe_nodes help, or tell the user")
	}
	return preparedChange{Change: planned, action: chosen, site: site}, err
}

type planOutput struct {
	quotation
	ID       string      `json:"id"`
	Summary  string      `json:"summary"`
	Cluster  string      `json:"cluster"`
	Nodes    nodeset.Set `json:"nodes"`
	Count    int         `json:"count"`
	Current  []nodeState `json:"current" jsonschema:"The state of the nodes now"`
	Warnings []string    `json:"warnings"`
	Commands []view.Step `json:"commands" jsonschema:"What would be sent"`
	Expires  time.Time   `json:"expires"`
	remarks
}

// planChange is the tool plan_change. If the nodes' current state cannot be read, the
// plan is still made, and is returned together with that error.
func planChange(ctx context.Context, c *call, in planInput) (*planOutput, error) {
	p := &plan{id: newID(), request: in, verb: fault.Excerpt(in.Action, maxName), traceparent: c.traceparent}
	ready, err := c.prepare(ctx, in, reuseIfUnchanged)
	if err != nil {
		p.nodes = namedNodes(ctx, ready.site, in.Nodes)
		return nil, c.refuse(ctx, p, err)
	}
	preview := ready.Preview
	current, stateErr := ready.action.current(ctx, ready.site, preview.Nodes)
	p.verb = preview.Verb
	p.nodes = preview.Nodes
	p.digest = preview.Digest()
	p.expires = time.Now().Add(c.PlanTTL)
	if ctx.Err() != nil {
		return nil, c.refuse(ctx, p, ctx.Err())
	}
	if err := c.record(ctx, p, change.Planned, in.Reason); err != nil {
		err = fault.Errorf(fault.Usage, "nothing is planned, since the audit log cannot be written: %w", err)
		return nil, advise(err, "tell the user")
	}
	c.plans.add(p)
	out := &planOutput{
		ID:       p.id,
		Summary:  "Would " + preview.String(),
		Cluster:  preview.Cluster,
		Nodes:    preview.Nodes,
		Count:    preview.Nodes.Len(),
		Current:  current,
		Warnings: shortLines(view.Warnings(preview)),
		Expires:  p.expires.Truncate(time.Second),
	}
	out.quotation = foreign
	for _, a := range preview.Actions {
		out.Commands = append(out.Commands, view.Step(a))
	}
	return out, stateErr
}

// namedNodes returns the nodes of a refused request, so that each node's history shows
// the refusal. A request with a group gives no nodes, because a group may need a host.
func namedNodes(ctx context.Context, site *cluster.Cluster, expr string) nodeset.Set {
	if site == nil || strings.Contains(expr, "@") {
		return nodeset.Set{}
	}
	nodes, _ := site.Select(ctx, expr) // empty if it cannot be read
	return nodes
}

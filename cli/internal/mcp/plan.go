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

// prepared is a request that has passed the gate.
type prepared struct {
	Change
	action action
	site   *cluster.Cluster
}

func (c *call) prepare(ctx context.Context, in planInput, afresh bool) (p prepared, err error) {
	p.site, err = c.site(ctx, afresh)
	if err != nil {
		return p, err
	}
	p.action, err = allowedAction(p.site, in.Action)
	if err != nil {
		return p, err
	}
	p.Change, err = c.Commands.Plan(ctx, Request{Site: p.site, Args: p.action.args(in.Nodes, in.Reason), Note: c.note})
	if fault.Of(err) == fault.Usage {
		err = advise(err, "no flag overrides a check for an agent; correct the request, for which select_nodes and describe_nodes help, or tell the user")
	}
	return p, err
}

type planOutput struct {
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

func planChange(ctx context.Context, c *call, in planInput) (*planOutput, error) {
	p := &plan{id: newID(), request: in, verb: fault.Excerpt(in.Action, 100), traceparent: c.traceparent}
	ready, err := c.prepare(ctx, in, false)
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
		return nil, advise(fault.Errorf(fault.Usage, "nothing is planned, since the audit log cannot be written: %w", err), "tell the user")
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
	for _, a := range preview.Actions {
		out.Commands = append(out.Commands, view.Step(a))
	}
	return out, stateErr
}

// namedNodes are those of a refused request, as far as they can be told without
// asking a host, so that a node's history has the refusal.
func namedNodes(ctx context.Context, site *cluster.Cluster, expr string) nodeset.Set {
	if site == nil || strings.Contains(expr, "@") {
		return nodeset.Set{}
	}
	nodes, _ := site.Select(ctx, expr) // empty if it cannot be read
	return nodes
}

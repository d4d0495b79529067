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
	"github.com/clusterctl/clusterctl/provision"
)

type planInput struct {
	Action string `json:"action"`
	nodesInput
	Reason string `json:"reason,omitempty" jsonschema:"Why, for the user and the audit log. A drain needs one, of up to 200 characters, which Slurm keeps"`
	Sudo   bool   `json:"sudo,omitempty" jsonschema:"For reboot and repair: reach the nodes through sudo, and not as root"`
}

// A proposal is a change that the agent has asked for. It is prepared anew for the plan, for the
// question and for the answer.
type proposal struct {
	// verb and nodes are as the agent gave them. They name a proposal that cannot be prepared.
	verb, nodes string
	reason      string
	// runID is the id of a rolling run. It is chosen once, since the preview shows it.
	runID   string
	prepare func(context.Context, *call, *cluster.Cluster) (preparedChange, error)
}

// A preparedChange is a proposal that has passed the gate's checks.
type preparedChange struct {
	Change
	site *cachedCluster
	// current and args are nil for a program's own tool.
	current func(context.Context, *cluster.Cluster, nodeset.Set) ([]nodeState, error)
	// args is the command line for the same change to the same nodes.
	args []string
}

// prepare checks and previews a proposal. Even with an error, the result has the site if the
// site could be opened.
func (c *call) prepare(ctx context.Context, asked proposal, policy cachePolicy) (preparedChange, error) {
	site, err := c.cachedSite(ctx, policy)
	if err != nil {
		return preparedChange{}, err
	}
	ready, err := asked.prepare(ctx, c, site.Cluster)
	ready.site = site
	if fault.Of(err) == fault.Usage {
		err = advise(err, "no flag overrides a check for an agent; "+
			"correct the request, for which select_nodes and describe_nodes help, or tell the user")
	}
	return ready, err
}

// planChange is the tool plan_change.
func planChange(ctx context.Context, c *call, in planInput) (*planOutput, error) {
	runID := provision.NewRunID()
	prepare := func(ctx context.Context, c *call, site *cluster.Cluster) (preparedChange, error) {
		chosen, err := allowedAction(site, in.Action)
		if err != nil {
			return preparedChange{}, err
		}
		planned, err := c.Commands.Plan(ctx, Request{Site: site, Args: chosen.args(in), Note: c.note, RunID: runID})
		resolved := in
		resolved.Nodes = planned.Preview.Nodes.String()
		return preparedChange{Change: planned, current: chosen.current, args: chosen.args(resolved)}, err
	}
	verb := fault.Excerpt(in.Action, maxName)
	return c.offer(ctx, proposal{verb: verb, nodes: in.Nodes, reason: in.Reason, runID: runID, prepare: prepare})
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

// offer makes a plan of a proposal. If the nodes' current state cannot be read, the
// plan is still made, and is returned together with that error.
func (c *call) offer(ctx context.Context, asked proposal) (*planOutput, error) {
	p := &plan{id: newID(), proposal: asked, verb: asked.verb, traceparent: c.traceparent}
	ready, err := c.prepare(ctx, asked, reuseIfUnchanged)
	if err != nil {
		p.nodes = namedNodes(ctx, ready.site, asked.nodes)
		return nil, c.refuse(ctx, p, err)
	}
	preview := ready.Preview
	var current []nodeState
	var stateErr error
	if ready.current != nil {
		current, stateErr = ready.current(ctx, ready.site.Cluster, preview.Nodes)
	}
	p.verb = preview.Verb
	p.nodes = preview.Nodes
	p.digest = preview.Digest()
	p.expires = time.Now().Add(c.PlanTTL)
	if ctx.Err() != nil {
		return nil, c.refuse(ctx, p, ctx.Err())
	}
	if err := c.record(ctx, p, change.Planned, asked.reason); err != nil {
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
		Warnings: shortLines(view.Warnings(preview), maxOutput),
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
func namedNodes(ctx context.Context, site *cachedCluster, expr string) nodeset.Set {
	if site == nil || strings.Contains(expr, "@") {
		return nodeset.Set{}
	}
	nodes, _ := site.Select(ctx, expr) // empty if it cannot be read
	return nodes
}

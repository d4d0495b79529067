package mcp

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/clusterctl/clusterctl/cli/internal/render"
	"github.com/clusterctl/clusterctl/cli/internal/view"
	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/change"
	"github.com/clusterctl/clusterctl/pkg/fault"
)

// planAgain is the advice that goes with a refused plan.
const planAgain = "nothing was sent; call plan_change for a new plan"

type applyInput struct {
	ID string `json:"id" jsonschema:"From plan_change"`
	// A client that asks for approval shows the arguments to its user. Nodes and Count
	// tell that user what the id stands for.
	Nodes *string `json:"nodes,omitempty" jsonschema:"The plan's nodes, as plan_change returned them"`
	Count *int    `json:"count,omitempty" jsonschema:"The plan's count"`
}

func (in applyInput) traceparent(s *server) string {
	if p := s.plans.find(in.ID); p != nil {
		return p.traceparent
	}
	return ""
}

type applyOutput struct {
	quotation
	Summary      string        `json:"summary"`
	Run          string        `json:"run,omitempty" jsonschema:"The id of a reboot or repair that has begun and goes on. Its outcomes are not known yet"`
	Changed      nodeset.Set   `json:"changed,omitzero" jsonschema:"The nodes that are known to have been in another state before"`
	Outcomes     []nodeOutcome `json:"outcomes,omitempty"`
	StillDrained nodeset.Set   `json:"stillDrained,omitzero" jsonschema:"The nodes that a resume left drained, for an earlier reason of someone else. Do not resume them again unless the user asks"`
	remarks
}

type nodeOutcome struct {
	Nodes   nodeset.Set    `json:"nodes"`
	Outcome change.Outcome `json:"outcome" jsonschema:"ok, failed, not sent, not tried, or outcome unknown: it may have arrived"`
	Error   string         `json:"error,omitempty" jsonschema:"That of the first node"`
}

// applyPlan is the tool apply_plan. Any refusal uses the plan up.
//
// If the server asks the user, applyPlan runs twice: first to set the question, and
// then with the answer. In between, the call holds neither a turn nor the cluster.
func applyPlan(ctx context.Context, c *call, in applyInput) (*applyOutput, error) {
	p := c.plans.find(in.ID)
	if p == nil {
		err := refusal("there is no plan %q", fault.Excerpt(in.ID, maxName))
		return nil, c.refuse(ctx, &plan{id: newID(), verb: "apply a plan"}, advise(err, planAgain))
	}
	if err := c.checkStatedNodes(ctx, p, in); err != nil {
		return nil, c.refusePlan(ctx, p, err)
	}

	params := c.request.Params
	answered := params.RequestState != "" || len(params.InputResponses) > 0
	if !answered && !c.ClientAsks {
		if err := c.ask(ctx, p); err != nil {
			return nil, c.refusePlan(ctx, p, err)
		}
		c.onUnanswered = func(err error) {
			// The SDK gives err to the client, so the refusal is only recorded.
			_ = c.refusePlan(ctx, p, fmt.Errorf("the question got no answer: %w", err))
		}
		return nil, nil
	}

	ready, err := c.redeem(ctx, p)
	if err != nil {
		return nil, c.refusePlan(ctx, p, err)
	}
	if ready.Began != nil {
		return c.startRun(ctx, p, ready)
	}
	result, err := ready.Apply(ctx, func(_ context.Context, preview change.Preview) error {
		return c.confirm(p, preview)
	})
	nothingSent := result.Outcomes == nil
	if nothingSent {
		return nil, c.refusePlan(ctx, p, err)
	}
	out := newApplyOutput(ready.Preview, result, err)
	return out, advise(err, "look at the nodes' state before planning this again: a change is never repeated blindly")
}

// refusePlan uses p up and records why it was refused.
func (c *call) refusePlan(ctx context.Context, p *plan, reason error) error {
	_, _ = c.plans.spend(p) // the plan may have been spent already
	return c.refuse(ctx, p, advise(reason, planAgain))
}

// checkStatedNodes refuses a call whose nodes or count are not those of the plan, since
// the person may have approved the call for what it states.
func (c *call) checkStatedNodes(ctx context.Context, p *plan, in applyInput) error {
	if in.Count != nil && *in.Count != p.nodes.Len() {
		return refusal("the call has the count %d, but the plan has %d", *in.Count, p.nodes.Len())
	}
	if in.Nodes == nil {
		return nil
	}
	site, err := c.site(ctx)
	if err != nil {
		return err
	}
	stated, err := site.Select(ctx, *in.Nodes)
	if err != nil {
		return fmt.Errorf("refused: the nodes of the call: %w", err)
	}
	if !stated.Equal(p.nodes) {
		return refusal("the call has the nodes %q, but the plan is for %v", stated, p.nodes)
	}
	return nil
}

// replan prepares the plan's change again, and refuses it unless it comes out the same.
func (c *call) replan(ctx context.Context, p *plan, policy cachePolicy) (preparedChange, error) {
	ready, err := c.prepare(ctx, p.proposal, policy)
	if err != nil {
		return preparedChange{}, err
	}
	if ready.Preview.Digest() != p.digest {
		err := refusal("the cluster, the hosts, the commands or the warnings are no longer those that were shown")
		return preparedChange{}, err
	}
	return ready, nil
}

// redeem uses p up and returns its change, as prepared from the files as they are now.
func (c *call) redeem(ctx context.Context, p *plan) (preparedChange, error) {
	ticket, err := c.plans.spend(p)
	if err != nil {
		return preparedChange{}, err
	}
	// The SDK hands on whatever answer a client sends, whether or not a question was asked.
	params := c.request.Params
	wrongTicket := params.RequestState != ticket
	unasked := ticket == "" && len(params.InputResponses) > 0
	if wrongTicket || unasked {
		return preparedChange{}, refusal("an answer came to a question that was not asked")
	}
	return c.replan(ctx, p, alwaysReopen)
}

// confirm answers the gate's question. It returns nil if the plan has not expired and
// the user has agreed, either in the server's form or in the client's own approval.
func (c *call) confirm(p *plan, preview change.Preview) error {
	if err := p.checkExpiry(); err != nil {
		return err
	}
	if c.ClientAsks {
		return nil
	}
	reply := replyIn(c.request.Params.InputResponses)
	err := preview.Answer(reply)
	return advise(err, "the user did not confirm; do not plan this again unless they ask")
}

// newApplyOutput describes a change that was sent, and that ended with err.
func newApplyOutput(p change.Preview, result render.Result, err error) *applyOutput {
	out := &applyOutput{
		Summary:      "Done: " + p.String(),
		Changed:      result.Changed,
		Outcomes:     groupOutcomes(maps.Collect(result.Outcomes)),
		StillDrained: view.StillDrained(result),
	}
	if err != nil {
		out.Summary = "Not all went well: " + p.String()
		out.failed = true
		out.quotation = foreign // the errors may quote nodes
	}
	return out
}

// groupOutcomes groups nodes by their outcome. Each group shows the error of its first node.
func groupOutcomes(errorOf map[string]error) []nodeOutcome {
	nodes := nodeset.OfValid(slices.Collect(maps.Keys(errorOf))...)
	firstError := map[change.Outcome]error{}
	groups := nodeset.GroupBy(nodes, func(node string) change.Outcome {
		outcome := change.OutcomeOf(errorOf[node])
		if firstError[outcome] == nil {
			firstError[outcome] = errorOf[node]
		}
		return outcome
	})
	var outcomes []nodeOutcome
	for _, g := range groups {
		text := view.ErrorText(firstError[g.Key])
		outcomes = append(outcomes, nodeOutcome{Nodes: g.Nodes, Outcome: g.Key, Error: fault.Excerpt(text, maxLine)})
	}
	return outcomes
}

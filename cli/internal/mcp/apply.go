package mcp

import (
	"context"
	"fmt"

	"github.com/clusterctl/clusterctl/cli/internal/render"
	"github.com/clusterctl/clusterctl/cli/internal/view"
	"github.com/clusterctl/clusterctl/fanout"
	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/change"
	"github.com/clusterctl/clusterctl/pkg/fault"
)

const planAgain = "nothing was sent; call plan_change for a new plan"

type applyInput struct {
	ID string `json:"id" jsonschema:"From plan_change"`
	// A client that asks for approval shows the arguments, so these tell its user what the id stands for.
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
	Summary      string        `json:"summary"`
	Changed      nodeset.Set   `json:"changed,omitzero" jsonschema:"The nodes that are known to have been in another state before"`
	Outcomes     []nodeOutcome `json:"outcomes"`
	StillDrained nodeset.Set   `json:"stillDrained,omitzero" jsonschema:"The nodes that a resume left drained, for an earlier reason of someone else. Do not resume them again unless the user asks"`
	remarks
}

type nodeOutcome struct {
	Nodes   nodeset.Set    `json:"nodes"`
	Outcome change.Outcome `json:"outcome" jsonschema:"ok, failed, not sent, not tried, or outcome unknown: it may have arrived"`
	Error   string         `json:"error,omitempty" jsonschema:"That of the first node"`
}

// applyPlan runs twice if the person is asked: for the question, and with the
// answer. In between the call holds nothing. Any refusal uses the plan up.
func applyPlan(ctx context.Context, c *call, in applyInput) (*applyOutput, error) {
	p := c.plans.find(in.ID)
	if p == nil {
		err := advise(fault.Errorf(fault.Usage, "refused: there is no plan %q", fault.Excerpt(in.ID, 100)), planAgain)
		return nil, c.refuse(ctx, &plan{id: newID(), verb: "apply a plan"}, err)
	}
	refuse := func(reason error) error {
		_, _ = c.plans.spend(p) // it may have been spent already
		return c.refuse(ctx, p, advise(reason, planAgain))
	}
	if err := c.checkStatedNodes(ctx, p, in); err != nil {
		return nil, refuse(err)
	}
	params := c.request.Params
	if answered := params.RequestState != "" || len(params.InputResponses) > 0; !answered && !c.ClientAsks {
		if err := c.ask(ctx, p); err != nil {
			return nil, refuse(err)
		}
		c.unanswered = func(err error) {
			_ = refuse(fmt.Errorf("the question got no answer: %w", err))
		} // the client gets err
		return nil, nil
	}
	result, preview, err := c.carryOut(ctx, p)
	if result.Outcomes == nil {
		return nil, refuse(err)
	}
	return outcomeOf(preview, result, err), advise(err, "look at the nodes' state before planning this again: a change is never repeated blindly")
}

// checkStatedNodes refuses a call whose nodes or count are not those of the plan, since
// the person may have approved the call for what it states.
func (c *call) checkStatedNodes(ctx context.Context, p *plan, in applyInput) error {
	if in.Count != nil && *in.Count != p.nodes.Len() {
		return fault.Errorf(fault.Usage, "refused: the call has the count %d, but the plan has %d", *in.Count, p.nodes.Len())
	}
	if in.Nodes == nil {
		return nil
	}
	site, err := c.site(ctx, false)
	if err != nil {
		return err
	}
	stated, err := site.Select(ctx, *in.Nodes)
	if err != nil {
		return fmt.Errorf("refused: the nodes of the call: %w", err)
	}
	if !stated.Equal(p.nodes) {
		return fault.Errorf(fault.Usage, "refused: the call has the nodes %q, but the plan is for %v", stated, p.nodes)
	}
	return nil
}

// replan makes the plan again, and refuses unless it comes out the same.
func (c *call) replan(ctx context.Context, p *plan, afresh bool) (prepared, error) {
	ready, err := c.prepare(ctx, p.request, afresh)
	if err == nil && ready.Preview.Digest() != p.digest {
		err = fault.Errorf(fault.Usage, "refused: the cluster, the hosts, the commands or the warnings are no longer those that were shown")
	}
	return ready, err
}

// carryOut returns a result with outcomes if anything was sent.
func (c *call) carryOut(ctx context.Context, p *plan) (render.Result, change.Preview, error) {
	ticket, err := c.plans.spend(p)
	if err != nil {
		return render.Result{}, change.Preview{}, err
	}
	// The SDK hands on whatever a client sends, asked for or not.
	params := c.request.Params
	if params.RequestState != ticket || ticket == "" && len(params.InputResponses) > 0 {
		return render.Result{}, change.Preview{}, fault.Errorf(fault.Usage, "refused: an answer came to a question that was not asked")
	}
	ready, err := c.replan(ctx, p, true)
	if err != nil {
		return render.Result{}, change.Preview{}, err
	}
	result, err := ready.Apply(ctx, func(_ context.Context, preview change.Preview) error {
		if err := p.inTime(); err != nil || c.ClientAsks {
			return err
		}
		return advise(preview.Answer(replyIn(params.InputResponses)), "the user did not confirm; do not plan this again unless they ask")
	})
	return result, ready.Preview, err
}

func outcomeOf(p change.Preview, result render.Result, err error) *applyOutput {
	var results fanout.Results[struct{}]
	for node, err := range result.Outcomes {
		results = append(results, fanout.Result[struct{}]{Node: node, Err: err})
	}
	out := &applyOutput{Summary: "Done: " + p.String(), Changed: result.Changed}
	out.StillDrained = view.StillDrained(result)
	out.failed = err != nil
	if out.failed {
		out.Summary = "Not all went well: " + p.String()
	}
	for _, g := range fanout.GroupBy(results, func(r fanout.Result[struct{}]) change.Outcome {
		return change.OutcomeOf(r.Err)
	}) {
		out.Outcomes = append(out.Outcomes, nodeOutcome{
			Nodes:   g.Nodes,
			Outcome: change.OutcomeOf(g.First.Err),
			Error:   fault.Excerpt(view.ErrorText(g.First.Err), maxLine),
		})
	}
	return out
}

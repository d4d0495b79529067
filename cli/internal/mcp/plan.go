package mcp

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/clusterctl/clusterctl/cli/internal/view"
	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/change"
	"github.com/clusterctl/clusterctl/pkg/cluster"
	"github.com/clusterctl/clusterctl/pkg/fault"
	"github.com/clusterctl/clusterctl/pkg/progress"
)

// maxPlans are kept, used and expired ones among them. The oldest makes room.
const maxPlans = 128

type planInput struct {
	Action string `json:"action"`
	nodesInput
	Reason string `json:"reason,omitempty" jsonschema:"Why, for the user and the audit log. A drain needs one, of up to 200 characters, which Slurm keeps"`
}

// A plan is what the agent asked for and was shown. It holds no work: that is
// planned again when it is applied.
type plan struct {
	id      string
	request planInput
	// verb and nodes are for the audit log.
	verb        string
	nodes       nodeset.Set
	digest      [sha256.Size]byte
	expires     time.Time
	traceparent string

	// Guarded by planStore.mu.
	used bool
	// ticket goes out with the question, and has to come back with the answer.
	ticket string
}

type planStore struct {
	mu    sync.Mutex
	plans []*plan
}

func (s *planStore) add(p *plan) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.plans = append(slices.Delete(s.plans, 0, max(0, len(s.plans)+1-maxPlans)), p)
}

func (s *planStore) find(id string) *plan {
	s.mu.Lock()
	defer s.mu.Unlock()
	if i := slices.IndexFunc(s.plans, func(p *plan) bool { return p.id == id }); i >= 0 {
		return s.plans[i]
	}
	return nil
}

// spend uses a plan up, and returns the ticket of its open question.
func (s *planStore) spend(p *plan) (ticket string, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	ticket = p.ticket
	err = p.usable()
	p.used = true
	p.ticket = ""
	return ticket, err
}

// ask opens a question, in place of any earlier one.
func (s *planStore) ask(p *plan) (ticket string, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	p.ticket = rand.Text()
	return p.ticket, p.usable()
}

func (p *plan) usable() error {
	if p.used {
		return advise(fault.Errorf(fault.Usage, "refused: this plan has been used or refused before"),
			"look at the nodes' state, and call plan_change if the change is still needed")
	}
	return p.inTime()
}

func (p *plan) inTime() error {
	// By the wall clock too, since the other stands still while a laptop sleeps.
	if now := time.Now(); now.After(p.expires) || now.Round(0).After(p.expires) {
		return fault.Errorf(fault.Usage, "refused: this plan has expired")
	}
	return nil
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

// record writes to the audit log what the gate does not see.
func (c *call) record(ctx context.Context, p *plan, phase change.Phase, reason string) error {
	gate := c.sites.gate()
	return gate.Audit(context.WithoutCancel(ctx), change.Record{
		Time:    time.Now().UTC(),
		ID:      p.id,
		Phase:   phase,
		Cluster: gate.Cluster,
		Action:  p.verb,
		Nodes:   p.nodes,
		Trace:   progress.TraceOf(ctx).String(),
		Reason:  fault.Excerpt(reason, maxLine),
	})
}

// refuse records a refusal, unless the gate has.
func (c *call) refuse(ctx context.Context, p *plan, reason error) error {
	if errors.Is(reason, change.ErrRefused) {
		return reason
	}
	if err := c.record(ctx, p, change.Refused, reason.Error()); err != nil {
		return errors.Join(reason, fmt.Errorf("the refusal is not in the audit log: %w", err))
	}
	return reason
}

func newID() string { return rand.Text()[:16] }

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

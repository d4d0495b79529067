package change_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"iter"
	"maps"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/change"
	"github.com/clusterctl/clusterctl/pkg/fault"
	"github.com/clusterctl/clusterctl/pkg/progress"
)

type byNode map[string]error

func (b byNode) Errors() iter.Seq2[string, error] { return maps.All(b) }

// A site knows exe[1-9] and the protected wlm1, and notes all that happens.
type site struct {
	change.Gate
	do func() (byNode, error)

	mu      sync.Mutex
	steps   []string
	records []change.Record
}

func newSite() *site {
	s := &site{do: func() (byNode, error) { return nil, nil }}
	s.Gate = change.Gate{
		Known:      nodeset.MustParse("exe[1-9],wlm1"),
		CountAbove: 2,
		Protected:  func(context.Context, nodeset.Set) (nodeset.Set, error) { return nodeset.Parse("wlm1") },
		Audit: func(ctx context.Context, r change.Record) error {
			s.mu.Lock()
			defer s.mu.Unlock()
			s.steps = append(s.steps, string(r.Phase))
			s.records = append(s.records, r)
			return ctx.Err()
		},
	}
	return s
}

func (s *site) note(step string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.steps = append(s.steps, step)
}

func (s *site) prepare(ctx context.Context, set string) (*change.Plan[byNode], error) {
	return change.Prepare(ctx, s.Gate, change.Request{Verb: "wipe", Nodes: nodeset.MustParse(set)},
		func(_ context.Context, nodes nodeset.Set) (change.Work[byNode], error) {
			s.note("check " + nodes.String())
			return change.Work[byNode]{Do: func(context.Context) (byNode, error) {
				s.note("SEND")
				return s.do()
			}}, nil
		})
}

func (s *site) plan(t *testing.T, set string) *change.Plan[byNode] {
	t.Helper()
	plan, err := s.prepare(t.Context(), set)
	require.NoError(t, err)
	return plan
}

func TestOrderOfAChange(t *testing.T) {
	s := newSite()
	s.Identify = func(nodeset.Set) (nodeset.Set, error) { return nodeset.Parse("exe1") }
	ctx := progress.WithTrace(t.Context(), progress.TraceID{1})
	_, err := s.plan(t, "EXE01").Apply(ctx, func(_ context.Context, p change.Preview) error {
		s.note("ask to " + p.String())
		return nil
	})
	require.NoError(t, err)
	assert.Equal(t, []string{"check exe1", "ask to wipe 1 host: exe1", "started", "SEND", "finished"}, s.steps)
	assert.Equal(t, s.records[0].ID, s.records[1].ID)
	assert.Equal(t, progress.TraceID{1}.String(), s.records[0].Trace)
}

func TestProtectedAndUnknownHostsNeedForce(t *testing.T) {
	s := newSite()
	_, err := s.prepare(t.Context(), "exe[1,10-11],wlm1")
	assert.ErrorContains(t, err, "wlm1 is protected (safety.protectedHosts), and exe[10-11] are not in the inventory")
	assert.Equal(t, fault.Usage, fault.Of(err))
	require.Equal(t, []string{"refused"}, s.steps)
	assert.Equal(t, err.Error(), s.records[0].Reason)

	s.Force = true
	plan := s.plan(t, "exe[1,10],wlm1")
	assert.Equal(t, "wlm1 exe10", fmt.Sprint(plan.Preview().Protected, plan.Preview().Unknown))
	_, err = plan.Apply(t.Context(), change.Yes)
	require.NoError(t, err)
	assert.Equal(t, "exe10,wlm1", s.records[1].Forced.String())

	s.Force = false
	s.Known = nodeset.Set{}
	assert.True(t, s.plan(t, "anything").Preview().Unknown.IsEmpty(), "an empty inventory is none")
}

func TestUnresolvedProtectionRefusesEveryChange(t *testing.T) {
	for cause, class := range map[error]fault.Class{fault.Wrap(fault.Unreachable, io.EOF): fault.Usage, context.Canceled: fault.Interrupted} {
		s := newSite()
		s.Force = true
		s.Protected = func(context.Context, nodeset.Set) (nodeset.Set, error) { return nodeset.Set{}, cause }
		_, err := s.prepare(t.Context(), "")
		assert.Equal(t, class, fault.Of(err))
		assert.Equal(t, []string{"refused"}, s.steps)
	}
}

func TestAnswers(t *testing.T) {
	s := newSite()
	few := s.plan(t, "exe[1-2]").Preview()
	many := s.plan(t, "exe[1-3]").Preview()
	for reply, want := range map[string][2]bool{
		"y": {true, false}, " YES\r": {true, false}, "3": {false, true}, " 3 ": {false, true},
		"": {}, "n": {}, "yes please": {}, "2": {}, "33": {},
	} {
		assert.Equal(t, want, [2]bool{few.Answer(reply) == nil, many.Answer(reply) == nil}, "%q", reply)
	}
	assert.Equal(t, 130, fault.Of(many.Answer("y")).ExitCode())
}

func TestNothingIsSentWithoutAYes(t *testing.T) {
	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	for _, c := range []struct {
		confirm change.Confirm
		class   fault.Class
	}{
		{nil, fault.Usage},
		{func(_ context.Context, p change.Preview) error { return p.Answer("n") }, fault.Interrupted},
		{func(context.Context, change.Preview) error {
			interrupt()
			return nil
		}, fault.Interrupted},
	} {
		s := newSite()
		plan := s.plan(t, "exe1")
		_, err := plan.Apply(ctx, c.confirm)
		assert.Equal(t, c.class, fault.Of(err))
		assert.False(t, plan.Sent())
		assert.Equal(t, []string{"check exe1", "refused"}, s.steps)
	}
}

func TestDryRunChecksButNeitherSendsNorRecords(t *testing.T) {
	s := newSite()
	s.DryRun = true
	_, err := s.prepare(t.Context(), "wlm1")
	assert.ErrorContains(t, err, "protected")
	_, err = s.plan(t, "exe1").Apply(t.Context(), change.Yes)
	assert.ErrorContains(t, err, "dry run")
	assert.Equal(t, []string{"check exe1"}, s.steps)
}

func TestPlanIsSentOnce(t *testing.T) {
	s := newSite()
	s.Audit = nil
	s.do = func() (byNode, error) { return nil, io.EOF }
	plan := s.plan(t, "exe1")
	var callers sync.WaitGroup
	for range 8 {
		callers.Go(func() { _, _ = plan.Apply(t.Context(), change.Yes) })
	}
	callers.Wait()
	assert.Equal(t, []string{"check exe1", "SEND"}, s.steps)
}

func TestAuditLogThatFails(t *testing.T) {
	for phase, message := range map[change.Phase]string{change.Started: "nothing was sent", change.Finished: "the change was sent"} {
		s := newSite()
		s.Audit = func(_ context.Context, r change.Record) error {
			if r.Phase == phase {
				return io.ErrShortWrite
			}
			return nil
		}
		plan := s.plan(t, "exe1")
		_, err := plan.Apply(t.Context(), change.Yes)
		assert.ErrorContains(t, err, message)
		assert.Equal(t, phase == change.Finished, len(s.steps) == 2)
	}
}

func TestEveryNodesOutcomeIsRecordedAfterAnInterruptToo(t *testing.T) {
	ctx, interrupt := context.WithCancel(t.Context())
	s := newSite()
	s.do = func() (byNode, error) {
		interrupt()
		return byNode{
			"exe1": nil, "exe2": errors.New("exit 1"), "exe3": fault.Wrap(fault.Unreachable, io.EOF),
			"exe4": fault.Mark(context.Canceled, fault.ErrNotSent), "exe5": fault.Mark(io.EOF, fault.ErrNotTried),
		}, context.Canceled
	}
	_, err := s.plan(t, "exe[1-6]").Apply(ctx, change.Yes)
	assert.Equal(t, context.Canceled, err)
	assert.Equal(t, "map[failed:exe2 not sent:exe4 not tried:exe5 ok:exe1 outcome unknown:exe[3,6]]", fmt.Sprint(s.records[1].Outcomes))
}

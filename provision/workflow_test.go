package provision_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/clusterctl/clusterctl/fanout"
	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/change"
	"github.com/clusterctl/clusterctl/pkg/fault"
	"github.com/clusterctl/clusterctl/pkg/progress"
	"github.com/clusterctl/clusterctl/provision"
)

// A rehearsal is a workflow that only writes down what it is asked to do.
type rehearsal struct {
	mu  sync.Mutex
	log map[string][]string
	// on has what happens at "node stage" or "node undo stage".
	on map[string]func() error
}

func (r *rehearsal) do(node, what string) error {
	r.mu.Lock()
	if r.log == nil {
		r.log = map[string][]string{}
	}
	r.log[node] = append(r.log[node], what)
	r.mu.Unlock()
	if f := r.on[node+" "+what]; f != nil {
		return f()
	}
	return nil
}

func (r *rehearsal) workflow() provision.Workflow {
	w := provision.Workflow{Verb: "rehearse"}
	for _, name := range []string{"link", "arm", "reset", "wait", "check"} {
		all := func(what string) func(context.Context, []*provision.Node) error {
			return func(_ context.Context, nodes []*provision.Node) error {
				for _, n := range nodes {
					n.Facts[what] = "seen"
					n.Fail(r.do(n.Name, what))
				}
				return nil
			}
		}
		w.Stages = append(w.Stages, provision.Stage{
			Name:         name,
			Irreversible: name == "reset",
			Prepare: func(_ context.Context, nodes nodeset.Set) (provision.Step, error) {
				step := provision.Step{
					Actions: []change.Action{{Nodes: nodes, Text: name}},
					Undo:    all("undo " + name),
					Remedy:  func(nodes nodeset.Set) string { return fmt.Sprintf("un%s %v", name, nodes) },
				}
				step.All = all(name)
				if name != "link" {
					step.All = nil
					step.Each = func(_ context.Context, n *provision.Node) error { return r.do(n.Name, name) }
				}
				return step, nil
			},
		})
	}
	return w
}

func (r *rehearsal) apply(ctx context.Context, t *testing.T) (fanout.Results[provision.Outcome], error) {
	plan, err := r.workflow().Plan(ctx, change.Gate{}, nodeset.MustParse("n[1-2]"))
	require.NoError(t, err)
	require.Empty(t, r.log, "planning does nothing")
	return plan.Apply(ctx, change.Yes)
}

func statuses(o provision.Outcome) string {
	var all []string
	for _, s := range o.Stages {
		all = append(all, string(s.Status))
	}
	return strings.Join(all, ", ")
}

func doing(f func()) func() error {
	return func() error {
		f()
		return nil
	}
}

func failing(err error) func() error { return func() error { return err } }

func TestWorkflowFailures(t *testing.T) {
	no := errors.New("no")
	const whole = "ok, ok, ok, ok, ok"
	for name, c := range map[string]struct {
		at     string
		err    error
		n1, n2 string
	}{
		"none":            {"", nil, whole, whole},
		"early stops all": {"n2 arm", no, "undone, undone, not run, not run, not run", "undone, undone, not run, not run, not run"},
		"not sent, not undone": {
			"n2 arm", fault.Mark(no, fault.ErrNotSent),
			"undone, undone, not run, not run, not run", "undone, failed, not run, not run, not run",
		},
		"at the reset":          {"n2 reset", no, whole, "undone, undone, failed, not run, not run"},
		"a reset with no reply": {"n2 reset", fault.Wrap(fault.Unreachable, no), whole, "undone, undone, outcome unknown, not run, not run"},
		"late stays":            {"n2 wait", no, whole, "ok, ok, ok, failed, not run"},
	} {
		t.Run(name, func(t *testing.T) {
			r := &rehearsal{on: map[string]func() error{c.at: failing(c.err)}}
			results, err := r.apply(t.Context(), t)
			assert.Equal(t, c.n1, statuses(results[0].Value))
			assert.Equal(t, c.n2, statuses(results[1].Value))
			assert.Equal(t, fault.Of(c.err), fault.Of(err))
			assert.Equal(t, c.n1 == whole, slices.Contains(r.log["n1"], "reset"))
		})
	}
}

func TestWorkflowNamesWhatItCouldNotUndo(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	r := &rehearsal{on: map[string]func() error{
		"n2 link":      doing(cancel),
		"n2 undo link": func() error { panic("broken") },
	}}
	results, err := r.apply(ctx, t)
	assert.Equal(t, fault.Interrupted, fault.Of(err))
	assert.ErrorContains(t, err, `"link" could not be undone for n[1-2] (internal error: broken); run: unlink n[1-2]`)
	assert.Equal(t, "unlink n2", results[1].Value.Stages[0].Remedy)
	assert.NoError(t, fault.Delivery(results[1].Err), "it does not read as untouched")
	assert.Equal(t, []string{"link", "undo link"}, r.log["n1"])
}

func TestWorkflowDoesNotCallAResetNodeUntouched(t *testing.T) {
	r := &rehearsal{on: map[string]func() error{"n1 check": failing(fault.Mark(fault.Errorf(fault.Unreachable, "no"), fault.ErrNotSent))}}
	results, _ := r.apply(t.Context(), t)
	assert.NotErrorIs(t, results[0].Err, fault.ErrNotSent)
	assert.Equal(t, fault.Unreachable, fault.Of(results[0].Err))
}

func TestWorkflowCarriesNodesOnApart(t *testing.T) {
	checked := make(chan struct{})
	r := &rehearsal{on: map[string]func() error{
		"n1 wait":  doing(func() { <-checked }),
		"n2 check": doing(func() { close(checked) }),
	}}
	spans := map[string]bool{}
	_, err := r.apply(progress.With(t.Context(), func(e progress.Event) { spans[e.Name] = true }), t)
	require.NoError(t, err)
	for _, stage := range r.workflow().Stages {
		assert.True(t, spans[stage.Name], stage.Name)
	}
}

func TestWorkflowRefusesBadStages(t *testing.T) {
	w := new(rehearsal).workflow()
	nodes := nodeset.MustParse("n1")
	_, err := w.After("typo")
	assert.ErrorContains(t, err, `no stage "typo"`)
	twice, err := w.Before("link", w.Stages[1])
	require.NoError(t, err)
	_, err = twice.Prepare(t.Context(), nodes)
	assert.ErrorContains(t, err, "needs a name of its own")
	idle, _ := w.After("link", provision.Stage{
		Name:    "idle",
		Prepare: func(context.Context, nodeset.Set) (s provision.Step, _ error) { return s, nil },
	})
	_, err = idle.Prepare(t.Context(), nodes)
	assert.ErrorContains(t, err, "one of Each and All")
}

func TestPreparedRunsOneNode(t *testing.T) {
	start := func() (*rehearsal, *provision.Prepared) {
		r := &rehearsal{}
		p, err := r.workflow().Prepare(t.Context(), nodeset.MustParse("n[1-2]"))
		require.NoError(t, err)
		return r, p
	}
	t.Run("from a stage, with hooks", func(t *testing.T) {
		r, p := start()
		o, err := p.Run(t.Context(), provision.NodeRunOptions{
			Node:  "n2",
			From:  "wait",
			Facts: map[string]string{"key": "old"},
			Before: func(_ context.Context, n *provision.Node, _ provision.Stage) error {
				return r.do(n.Name, n.Facts["key"])
			},
			After: func(_ context.Context, n *provision.Node, _ provision.Stage, _ error) error {
				return r.do(n.Name, "after")
			},
		})
		require.NoError(t, err)
		assert.True(t, o.Committed)
		assert.Equal(t, map[string][]string{"n2": {"old", "wait", "after", "old", "check", "after"}}, r.log)
	})
	t.Run("a journal that fails keeps the reset from being sent", func(t *testing.T) {
		r, p := start()
		o, err := p.Run(t.Context(), provision.NodeRunOptions{
			Node: "n1",
			From: "arm",
			Before: func(_ context.Context, _ *provision.Node, s provision.Stage) error {
				if s.Irreversible {
					return errors.New("disk full")
				}
				return nil
			},
		})
		assert.EqualError(t, err, "reset: disk full")
		assert.Equal(t, "reset", o.StoppedAt)
		assert.Equal(t, []string{"arm", "undo arm", "undo link"}, r.log["n1"])
	})
	t.Run("undo", func(t *testing.T) {
		r, p := start()
		_, err := p.Undo(t.Context(), provision.NodeRunOptions{Node: "n1", From: "arm"})
		require.NoError(t, err)
		_, err = p.Undo(t.Context(), provision.NodeRunOptions{Node: "n2", From: "wait"})
		assert.ErrorContains(t, err, "cannot be undone")
		_, err = p.Run(t.Context(), provision.NodeRunOptions{Node: "n3"})
		assert.ErrorContains(t, err, "not for n3")
		assert.Equal(t, map[string][]string{"n1": {"undo arm", "undo link"}}, r.log)
	})
}

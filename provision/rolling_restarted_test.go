package provision_test

import (
	"context"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/clusterctl/clusterctl/pkg/change"
	"github.com/clusterctl/clusterctl/provision"
)

// restartsGate returns a gate, and what its records say was restarted.
func restartsGate() (change.Gate, *[]string) {
	var restarted []string
	audit := func(_ context.Context, r change.Record) error {
		if r.Restarted != nil {
			restarted = append(restarted, r.Restarted.String())
		}
		return nil
	}
	return change.Gate{Audit: audit}, &restarted
}

func TestTheAuditLogNamesEachRestartOfARunOnce(t *testing.T) {
	inWorld(t, 3, func(t *testing.T, w *world) {
		gate, restarted := restartsGate()
		w.machines["n1"].bad = true
		w.machines["n3"].bad = true
		r := w.rolling(limits(1, 0))
		r.SkipIf = "healthy"
		plan, err := r.Plan(t.Context(), gate, w.nodes)
		require.NoError(t, err)
		run, _ := plan.Apply(t.Context(), change.Yes)

		plan, err = w.rolling(limits(2, 2)).PlanResume(t.Context(), gate, run.ID)
		require.NoError(t, err)
		run, _ = plan.Apply(t.Context(), change.Yes)
		assert.Equal(t, "n2", run.In(provision.NodeSkipped).String())
		assert.Equal(t, []string{"n1", "n3"}, *restarted)
	})
}

func TestAReinstallWithoutAResetRecordsNoRestart(t *testing.T) {
	t.Parallel()
	s := newSite(t, 1)
	gate, restarted := restartsGate()
	plan, err := s.workflow(provision.ReinstallOptions{NoReset: true}).Plan(t.Context(), gate, s.nodes)
	require.NoError(t, err)
	_, err = plan.Apply(t.Context(), change.Yes)
	require.NoError(t, err)
	assert.Equal(t, []string{""}, *restarted)
}

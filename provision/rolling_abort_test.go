package provision_test

import (
	"context"
	"errors"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/change"
	"github.com/clusterctl/clusterctl/pkg/transport"
	"github.com/clusterctl/clusterctl/provision"
	"github.com/clusterctl/clusterctl/slurm"
)

// dieArmed starts a rolling reinstall whose process dies once its node is armed and has lost its
// host key. It returns the run's id.
func (s *site) dieArmed(t *testing.T, options provision.RollingOptions) string {
	ctx := t.Context()
	r, err := s.Rolling(ctx, options)
	require.NoError(t, err)
	// A process that dies undoes nothing.
	r.Extend = func(w provision.Workflow) (provision.Workflow, error) {
		for i, stage := range w.Stages {
			w.Stages[i].Prepare = withoutUndo(stage.Prepare)
		}
		return w, nil
	}
	r = dieIn(r, provision.StageForgetKeys)
	plan, err := r.Plan(ctx, s.Gate(), s.nodes)
	require.NoError(t, err)
	run, err := plan.Apply(ctx, change.Yes)
	require.ErrorContains(t, err, "the journal cannot be written")
	return run.ID
}

type prepareFunc = func(context.Context, nodeset.Set) (provision.Step, error)

func withoutUndo(prepare prepareFunc) prepareFunc {
	return func(ctx context.Context, nodes nodeset.Set) (provision.Step, error) {
		step, err := prepare(ctx, nodes)
		step.Undo = nil
		return step, err
	}
}

func TestAnAbortDisarmsAlthoughTheBootFileIsGone(t *testing.T) {
	t.Parallel()
	s := newSite(t, 1)
	oldKey := s.recordedKey("exe0001")
	options := provision.RollingOptions{Task: provision.TaskReinstall, User: "root", TrustNewKey: true}
	id := s.dieArmed(t, options)
	require.True(t, s.overridden("exe0001"))
	require.Empty(t, s.recordedKey("exe0001"))
	bootFile := s.links("exe0001").Once
	require.NotEmpty(t, bootFile)

	pxe, err := s.PXE()
	require.NoError(t, err)
	_, err = transport.Output(t.Context(), pxe.Runner, pxe.Target, "rm", transport.Command{Argv: []string{"rm", bootFile}})
	require.NoError(t, err)

	s = s.reopened()
	r, err := s.Rolling(t.Context(), options)
	require.NoError(t, err)
	_, err = r.PlanResume(t.Context(), s.Gate(), id)
	require.ErrorContains(t, err, bootFile, "a resume needs the file")
	plan, err := r.PlanAbort(t.Context(), s.Gate(), id)
	require.NoError(t, err)
	assert.Empty(t, plan.Preview().Notes)
	run, err := plan.Apply(t.Context(), change.Yes)
	require.NoError(t, err)

	assert.Equal(t, "aborted: pending", states(run))
	assert.False(t, s.armed("exe0001"))
	assert.Equal(t, oldKey, s.recordedKey("exe0001"))
	assert.Empty(t, s.resets("exe0001"))
	client, err := s.Slurm()
	require.NoError(t, err)
	listed, err := client.Nodes(t.Context(), slurm.NodeFilter{Nodes: &s.nodes})
	require.NoError(t, err)
	assert.Empty(t, listed.Reasons())
}

func TestAnAbortUndoesTheStagesThatItStillCan(t *testing.T) {
	broken := func(context.Context, nodeset.Set) (provision.Step, error) {
		return provision.Step{}, errors.New("the inventory is away")
	}
	for brokenStage, want := range map[string]string{
		provision.StageAwaitBoot: "pending 0", // the node has not begun this stage
		provision.StageBootID:    "failed 0 rolling run ID failed at read boot id: reboot",
	} {
		inWorld(t, 1, func(t *testing.T, w *world) {
			var armed atomic.Bool
			id := w.crashArmed(&armed)
			r := w.arming(&armed)
			addArming := r.Extend
			r.Extend = func(workflow provision.Workflow) (provision.Workflow, error) {
				for i, stage := range workflow.Stages {
					if stage.Name == brokenStage {
						workflow.Stages[i].Prepare = broken
					}
				}
				return addArming(workflow)
			}
			plan, err := r.PlanAbort(t.Context(), change.Gate{}, id)
			require.NoError(t, err)
			run, err := plan.Apply(t.Context(), change.Yes)
			assert.Equal(t, want != "pending 0", err != nil, err)
			assert.Equal(t, []string{want}, w.endState(run))
			assert.False(t, armed.Load(), brokenStage)
		})
	}
}

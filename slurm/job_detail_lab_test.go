package slurm_test

import (
	"context"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/clusterctl/clusterctl/pkg/transport"
	"github.com/clusterctl/clusterctl/slurm"
	"github.com/clusterctl/clusterctl/testdata/lab"
)

// show returns the entries of a job, once the first is as wanted.
func (s site) show(t *testing.T, id string, ready func(slurm.JobDetail) bool) []slurm.JobDetail {
	t.Helper()
	var found slurm.JobReport
	await(t, "job "+id+" is as wanted", func() bool {
		var err error
		found, err = s.ShowJob(t.Context(), id)
		require.NoError(t, err)
		require.Empty(t, found.Gaps)
		return ready(found.Jobs[0])
	})
	return found.Jobs
}

func TestLabShowJob(t *testing.T) {
	t.Parallel()
	if !lab.EnterEachSuite(t, "ssh-lab 7", "slurm-lab --production") {
		return
	}
	s := labSite(t)
	anyhow := func(slurm.JobDetail) bool { return true }
	s.sh(t, "scontrol", "update", "NodeName=exe0004", "State=DRAIN", "Reason=bad DIMM")
	s.sh(t, "scontrol", "create", "reservation", "ReservationName=work", "Nodes=exe0001", "StartTime=now+1hour", "Duration=60",
		"Users=root", "Flags=MAINT")
	onGPU := s.submit(t, "exec sleep 600", "--partition=gpu", "--gres=gpu:1", "--time=5")
	failed := s.submit(t, "exit 3", "--time=5", "--nodelist=exe0001")
	victim := s.start(t, "--nodelist=exe[0002-0003]", "--nodes=2", "--requeue")
	drained := s.submit(t, "true", "--nodelist=exe0004")
	reserved := s.submit(t, "true", "--nodelist=exe0001", "--time=120")
	array := s.submit(t, "true", "--hold", "--array=1-5", "--partition=gpu", "--gpus=2")
	het := s.sh(t, "sbatch", "--parsable", "--output=/dev/null", "--hold", "--ntasks=1", ":", "--ntasks=2", "--wrap=true")

	t.Run("GPUs", func(t *testing.T) {
		d := s.show(t, onGPU, func(d slurm.JobDetail) bool { return d.State == slurm.JobRunning })[0]
		assert.Equal(t, 1, d.GPUs)
		assert.Equal(t, []string{"gpu:1 per node"}, d.Request.GRES)
		nodes, err := s.Nodes(t.Context(), slurm.NodeFilter{Nodes: &d.Nodes})
		require.NoError(t, err)
		assert.Equal(t, slurm.GPUUsage{Allocated: 1, Total: 2}, nodes[0].GPUs)
	})
	t.Run("a drained node and a reservation", func(t *testing.T) {
		wait := s.show(t, drained, anyhow)[0].Wait
		assert.Equal(t, "exe0004", wait.Unusable.Set().String())
		assert.Empty(t, wait.Reservations)
		wait = s.show(t, reserved, anyhow)[0].Wait
		assert.Empty(t, wait.Unusable)
		require.Len(t, wait.Reservations, 1)
		assert.Equal(t, "work", wait.Reservations[0].Name)
	})
	t.Run("arrays and parts", func(t *testing.T) {
		d := s.show(t, array, anyhow)[0]
		assert.Equal(t, []int{5, 2}, []int{d.Count, d.GPUs})
		assert.Contains(t, d.Wait.Explanation, "held")
		assert.Equal(t, array+"_2", s.show(t, array+"_2", anyhow)[0].ID)
		assert.Len(t, s.show(t, het, anyhow), 2)
		part := s.show(t, het+"+1", anyhow)
		require.Len(t, part, 1)
		assert.Equal(t, 2, part[0].CPUs)
		for _, id := range []string{"99999", array + "_9", het + "+7"} {
			_, err := s.ShowJob(t.Context(), id)
			requireRefusal(t, err, "Slurm has no job "+id)
		}
	})
	t.Run("a failed node of a job that is requeued", func(t *testing.T) {
		s.sh(t, "scontrol", "update", "NodeName=exe0003", "State=DOWN", "Reason=no power")
		runs := s.show(t, victim, func(d slurm.JobDetail) bool { return len(d.Failures) > 0 && d.Failures[0].Reason != "" })
		assert.Equal(t, []slurm.NodeFailure{{Node: "exe0003", Reason: "no power"}}, runs[0].Failures)
		require.Len(t, runs, 2)
		assert.False(t, runs[1].Ended())
	})
	t.Run("an exit code, from either source", func(t *testing.T) {
		s.show(t, failed, slurm.JobDetail.Ended)
		for _, lost := range []string{"squeue", "sacct"} {
			await(t, "the exit code is known without "+lost, func() bool {
				found, err := clientOf(without(lost)).ShowJob(t.Context(), failed)
				return err == nil && len(found.Gaps) == 1 && found.Jobs[0].ExitCode == 3
			})
		}
	})
}

// without runs every program here but one.
type without string

func (w without) Run(ctx context.Context, target transport.Target, c transport.Command) (int, error) {
	if slices.Contains(c.Argv, string(w)) {
		return 1, nil
	}
	return transport.Local{}.Run(ctx, target, c)
}

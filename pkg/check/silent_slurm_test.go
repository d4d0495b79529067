package check_test

import (
	"context"
	"errors"
	"sync/atomic"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/clusterctl/clusterctl/fanout"
	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/check"
)

// withSilentSlurm returns a client whose Slurm never answers, and the count of the questions that have ended.
func withSilentSlurm(t *testing.T, runner cannedRunner) (*check.Client, *atomic.Int32) {
	var ended atomic.Int32
	silent := func(ctx context.Context, _ nodeset.Set) (map[string]check.Expected, error) {
		<-ctx.Done()
		ended.Add(1)
		return nil, ctx.Err()
	}
	client, err := check.New(check.Options{Runner: runner, Slurm: silent})
	require.NoError(t, err)
	return client, &ended
}

func TestNodesToVerifyWaitOutASilentSlurmTogether(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		client, ended := withSilentSlurm(t, cannedRunner{stdout: "0 : /proc/meminfo:MemTotal: 1024 kB\n0 = 0\n"})
		nodes := nodeset.MustParse("n[1-20]")
		verifier, err := client.Verifier(t.Context(), nodes, check.Request{Only: []string{"memory"}})
		require.NoError(t, err)
		verify := func(ctx context.Context, node string) (check.Report, error) { return verifier.Verify(ctx, node, 0) }
		for try := 1; try <= 2; try++ { // a later try asks again
			for _, r := range fanout.Map(t.Context(), nodes, fanout.Options{}, verify) {
				assert.ErrorContains(t, r.Err, "Slurm's RealMemory is not known")
			}
			assert.EqualValues(t, try, ended.Load())
		}
	})
}

func TestAQuestionToSlurmEndsWithItsRun(t *testing.T) {
	client, ended := withSilentSlurm(t, cannedRunner{err: errors.New("down")})
	_, err := client.Run(t.Context(), oneNode, check.Request{})
	require.Error(t, err)
	assert.EqualValues(t, 1, ended.Load())
}

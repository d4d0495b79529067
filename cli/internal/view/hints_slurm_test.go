package view_test

import (
	"context"
	"errors"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/clusterctl/clusterctl/cli/internal/view"
	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/fault"
	"github.com/clusterctl/clusterctl/pkg/transport"
	"github.com/clusterctl/clusterctl/slurm"
)

func TestEachRefusalOfTheJobCheckHasItsFlag(t *testing.T) {
	for mark, flag := range map[error]string{
		slurm.ErrMayHaveJobs: "--lose-jobs",
		slurm.ErrJobsHidden:  "--lose-jobs",
		slurm.ErrHeldByRun:   "--lose-jobs",
		slurm.ErrJobsUnknown: "--lose-jobs",
		slurm.ErrNotListed:   "--not-in-slurm",
	} {
		assert.Contains(t, view.Explain(fault.Mark(errors.New("refused"), mark)), "give "+flag, mark)
	}
}

// failingRunner fails every command with its error.
type failingRunner struct{ err error }

func (r failingRunner) Run(context.Context, transport.Target, transport.Command) (int, error) {
	return 0, r.err
}

func TestARefusalOfSeveralLinesKeepsItsHint(t *testing.T) {
	client, err := slurm.New(slurm.Options{Runner: failingRunner{errors.New("a banner\nof two lines")}})
	require.NoError(t, err)
	_, err = slurm.JobCheck{Client: client}.Check(t.Context(), nodeset.MustParse("exe1"))

	messages := view.Messages(err)
	require.Len(t, messages, 1)
	assert.Regexp(t, `a banner\nof two lines\); give --lose-jobs to go on without knowing$`, messages[0])
}

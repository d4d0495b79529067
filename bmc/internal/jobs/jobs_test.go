package jobs_test

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/clusterctl/clusterctl/bmc/internal/jobs"
	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/fault"
)

// A queue has a job on one node, and remembers what it was asked about.
type queue struct {
	busy  string
	asked []string
}

func (q *queue) Check(_ context.Context, nodes nodeset.Set) ([]string, error) {
	if q.asked = append(q.asked, nodes.String()); nodes.Contains(q.busy) {
		return nil, errors.New("jobs run")
	}
	return nil, nil
}

func TestEachBatchIsAskedAboutOnceUnlessTheAnswerIsFresh(t *testing.T) {
	for question, want := range map[time.Duration][]string{0: {"n[1-4]", "n[3-4]"}, time.Minute: {"n[1-4]", "n[1-2]", "n[3-4]"}} {
		synctest.Test(t, func(t *testing.T) {
			q := &queue{}
			guard, err := jobs.Ask(t.Context(), q, nodeset.MustParse("n[1-4]"))
			require.NoError(t, err)
			time.Sleep(question)
			q.busy = "n4"
			admit := guard.Admit([][]string{{"n1", "n2"}, {"n3", "n4"}})
			assert.NoError(t, errors.Join(admit(t.Context(), "n1"), admit(t.Context(), "n2")))
			assert.ErrorIs(t, admit(t.Context(), "n3"), fault.ErrNotSent)
			assert.ErrorIs(t, admit(t.Context(), "n4"), fault.ErrNotSent)
			assert.Equal(t, want, q.asked)
		})
	}
}

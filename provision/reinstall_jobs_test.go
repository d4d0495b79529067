package provision

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/clusterctl/clusterctl/fanout"
	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/fault"
)

type countedCheck struct {
	busy  string
	asked []string
}

func (c *countedCheck) Check(_ context.Context, nodes nodeset.Set) ([]string, error) {
	if c.asked = append(c.asked, nodes.String()); nodes.Contains(c.busy) {
		return nil, errors.New("has jobs")
	}
	return nil, nil
}

func TestResetsThatGoTogetherShareAJobCheck(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		check := &countedCheck{busy: "n6"}
		watch := newJobWatch(check, nodeset.MustParse("n[1-8]"), fanout.Options{Batch: 4})
		for _, node := range []string{"n1", "n2"} {
			assert.NoError(t, watch.stillFree(t.Context(), node))
		}
		time.Sleep(time.Minute) // behind slow BMCs
		for _, node := range []string{"n3", "n4", "n5"} {
			assert.NoError(t, watch.stillFree(t.Context(), node))
		}
		assert.ErrorIs(t, watch.stillFree(t.Context(), "n6"), fault.ErrNotSent)
		assert.Equal(t, []string{"n[1-4]", "n[3-4]", "n[5-8]", "n5", "n6"}, check.asked)
	})
}

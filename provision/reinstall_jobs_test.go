package provision

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/change"
	"github.com/clusterctl/clusterctl/pkg/fault"
)

// countedCheck counts the questions, and refuses one node once that is set.
type countedCheck struct {
	busy  string
	asked int
}

func (c *countedCheck) Check(_ context.Context, nodes nodeset.Set) ([]string, error) {
	c.asked++
	return nil, busyNode(c.busy).For(nodes)
}

// busyNode is a [change.Refusal].
type busyNode string

func (b busyNode) Error() string { return string(b) + " has jobs" }

func (b busyNode) For(nodes nodeset.Set) error {
	if nodes.Contains(string(b)) {
		return b
	}
	return nil
}

// guardedMachine does nothing but ask the guard.
type guardedMachine struct {
	Machine
	name string
}

func (guardedMachine) Via() string { return "" }

func (m guardedMachine) Restart(ctx context.Context, guard *change.Guard) (bool, error) {
	return false, guard.Admit(ctx, nodeset.MustParse(m.name))
}

func TestResetsThatGoTogetherShareAJobCheck(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		check := &countedCheck{}
		nodes := nodeset.MustParse("n[1-8]")
		r := &reinstallation{Reinstall: Reinstall{Jobs: check}}
		for name := range nodes.All() {
			r.machines.set(name, guardedMachine{name: name})
		}
		_, err := r.checkJobs(t.Context(), nodes)
		require.NoError(t, err)
		step, err := r.reset(t.Context(), nodes)
		require.NoError(t, err)
		reset := func(name string) error { return step.Each(t.Context(), &Node{Name: name}) }

		assert.NoError(t, errors.Join(reset("n1"), reset("n2")))
		assert.Equal(t, 1, check.asked)
		check.busy = "n6"
		time.Sleep(time.Minute) // behind slow BMCs
		assert.NoError(t, errors.Join(reset("n3"), reset("n4"), reset("n5")))
		assert.ErrorIs(t, reset("n6"), fault.ErrNotSent)
		assert.Equal(t, 2, check.asked)
	})
}

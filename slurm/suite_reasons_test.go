package slurm_test

import (
	"context"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/clusterctl/clusterctl/pkg/change"
	"github.com/clusterctl/clusterctl/pkg/fault"
	"github.com/clusterctl/clusterctl/pkg/transport"
	"github.com/clusterctl/clusterctl/slurm"
)

// beforeUpdate has something happen right before each scontrol update.
type beforeUpdate struct {
	transport.Runner
	happen func()
}

func (b beforeUpdate) Run(ctx context.Context, t transport.Target, c transport.Command) (int, error) {
	if slices.Contains(c.Argv, "update") {
		b.happen()
	}
	return b.Runner.Run(ctx, t, c)
}

// setReason takes exe0001 out of service as someone without clusterctl would.
func (s site) setReason(t *testing.T, state, reason string) {
	t.Helper()
	s.sh(t, "scontrol", "update", "NodeName=exe0001", "State="+state, `Reason="`+reason+`"`)
}

func testEarlierReasons(t *testing.T, s site) {
	const node = "exe0001"
	nodes := set(node)
	gate := change.Gate{}
	drain := func(reason string) slurm.NodeChange {
		return apply[effects](t)(s.PlanDrain(t.Context(), gate, nodes, reason))[0].Value
	}
	replace := func(reason string) slurm.NodeChange {
		return apply[effects](t)(s.PlanDrainReplacing(t.Context(), gate, nodes, reason))[0].Value
	}
	resume := func() slurm.NodeChange { return apply[effects](t)(s.PlanResume(t.Context(), gate, nodes))[0].Value }
	stillDrained := func(reason string) slurm.NodeChange {
		return slurm.NodeChange{Effect: slurm.StillDrained, Reason: reason}
	}
	freed := slurm.NodeChange{Effect: slurm.Changed}

	for _, earlier := range []string{
		"DIMM dead", "1) fan", "fan (left", "(a) : b (c)", "a) : b", "swap it before Friday", "x (before: y)", `says "no"`,
		"NHC: a | b\nc", "L\xfcfter", "fan : Not responding", strings.Repeat("long ", 400) + "end",
	} {
		s.setReason(t, "DRAIN", earlier)
		drain("power work (A)")
		assert.Equal(t, "power work (A) (before: "+earlier+")", s.node(t, node, "Reason"))
		assert.Equal(t, stillDrained(earlier), resume())
		assert.Equal(t, earlier, s.node(t, node, "Reason"))
	}

	// Several layers come off one at a time, and no reason is there twice.
	replace("DIMM dead")
	drain("fan")
	drain("power work")
	sent := len(s.calls.changes())
	for _, same := range []string{"power work", "DIMM dead", "power work (before: fan (before: DIMM dead))"} {
		assert.Equal(t, slurm.Unchanged, drain(same).Effect, same)
	}
	assert.Len(t, s.calls.changes(), sent)
	assert.Equal(t, stillDrained("fan (before: DIMM dead)"), resume())
	assert.Equal(t, stillDrained("DIMM dead"), resume())
	assert.Equal(t, node, s.inState(t, "drain"))
	assert.Equal(t, freed, resume())
	assert.Empty(t, s.inState(t, "drain"))

	// A new reason never passes for an earlier one.
	assert.Equal(t, "swap it (before Friday)", drain("swap it (before: Friday)").Reason)
	assert.Equal(t, slurm.Unchanged, drain("swap it (before: Friday)").Effect)
	assert.Equal(t, freed, resume())

	for _, appended := range []string{" : Not responding", " : Low RealMemory (reported:1)", ", until noon"} {
		s.setReason(t, "DRAIN", "power work (before: DIMM (B2))"+appended)
		assert.Equal(t, stillDrained("DIMM (B2)"), resume(), appended)
	}

	const run = "rolling run k7qm2xfa: reboot"
	s.setReason(t, "DRAIN", run)
	assert.Equal(t, "fan (before: "+run+")", drain("fan").Reason)
	assert.Equal(t, "PSU (before: "+run+")", replace("PSU").Reason)
	assert.Equal(t, stillDrained(run), resume())
	assert.Equal(t, freed, resume())

	s.setReason(t, "DOWN", "no power")
	drain("power work")
	assert.Equal(t, stillDrained("no power"), resume())
	assert.Equal(t, freed, resume())
	s.setReason(t, "DOWN", "Not responding")
	assert.Equal(t, "power work", drain("power work").Reason)
	assert.Equal(t, freed, resume())
}

func testReasonChangesAfterPreview(t *testing.T, s site) {
	nodes := set("exe[0001-0002]")
	plan, err := s.PlanDrain(t.Context(), change.Gate{}, nodes, "power work")
	s.setReason(t, "DRAIN", "DIMM dead")
	apply[effects](t)(plan, err)
	assert.Equal(t, "power work (before: DIMM dead)\npower work", s.node(t, nodes.String(), "Reason"))

	replace, err := s.PlanDrainReplacing(t.Context(), change.Gate{}, nodes, "power work")
	require.NoError(t, err)
	resume, err := s.PlanResume(t.Context(), change.Gate{}, nodes)
	require.NoError(t, err)
	s.setReason(t, "DRAIN", "on fire")
	for _, plan := range []*slurm.NodePlan{replace, resume} {
		results, err := plan.Apply(t.Context(), change.Yes)
		require.ErrorContains(t, err, "another reason since the preview")
		assert.Equal(t, "exe0001", results.Failed().String())
		assert.ErrorIs(t, results[0].Err, fault.ErrNotSent)
		assert.NotErrorIs(t, err, fault.ErrNotSent, "that does not hold for exe0002")
	}
	assert.Equal(t, "on fire\nnone", s.node(t, nodes.String(), "Reason"))
}

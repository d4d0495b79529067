package mcp_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestAgentKeepsAnEarlierReason(t *testing.T) {
	t.Parallel()
	a := start(t, setup{})
	drain := func(nodes, reason string) {
		plan := a.ok("plan_change", object{"action": "drain", "nodes": nodes, "reason": reason})
		a.ok("apply_plan", object{"id": plan["id"]})
	}
	drain("exe1", "DIMM dead")
	drain("exe[1-2]", "--replace")
	assert.Equal(t, "exe0001", a.ok("apply_plan", a.plan("resume", "exe[1-2]"))["stillDrained"])

	plan := a.ok("plan_change", object{"action": "resume", "nodes": "exe1"})
	assert.Contains(t, plan["warnings"], "this clears the reason of exe0001: DIMM dead")
	assert.NotContains(t, a.ok("apply_plan", object{"id": plan["id"]}), "stillDrained")
}

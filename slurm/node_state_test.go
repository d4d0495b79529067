package slurm_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/clusterctl/clusterctl/slurm"
)

func TestParseState(t *testing.T) {
	for _, c := range []struct {
		text, want     string
		jobs, unusable bool
	}{
		{"MIXED+DRAIN", "mixed+drain", true, true},
		{"IDLE+DYNAMIC_NORM+PLANNED", "idle+dynamic_norm+planned", false, false},
		{"IDLE+NEWFLAG", "idle+newflag", false, false},
		{"idle*", "idle+not_responding", false, true},
		{"IDLE*+DRAIN", "idle+not_responding+drain", false, true},
		{"mixed-", "mixed+planned", true, false},
		{"down~", "down+powered_down", false, true},
		{"idle~", "idle+powered_down", false, false},
		{"drng@", "allocated+drain+reboot_requested", true, true},
		{"drain", "idle+drain", false, true},
		{"drained*", "idle+drain+not_responding", false, true},
		{"failg", "allocated+fail", true, true},
		{"comp", "idle+completing", true, false},
		{"down+completing", "down+completing", true, true},
		{"maint", "idle+maintenance", false, true},
		{"newbase", "newbase", false, true},
		{"", "", false, true},
	} {
		s := slurm.ParseState(c.text)
		assert.Equal(t, []any{c.want, c.jobs, c.unusable}, []any{s.String(), s.RunsJobs(), s.Unusable()}, c.text)
		assert.Equal(t, s, slurm.ParseState(s.String()))
	}
}

func TestStateFilter(t *testing.T) {
	states := []string{"idle", "idle+drain", "mixed+drain", "allocated", "down+not_responding", "idle+not_responding", "idle+powered_down"}
	for text, want := range map[string][]string{
		"alloc":          {"mixed+drain", "allocated"},
		"allocated":      {"allocated"},
		"Idle":           {"idle", "idle+not_responding", "idle+powered_down"},
		"idle*":          {"idle+not_responding"},
		"defect":         {"idle+drain", "mixed+drain", "down+not_responding", "idle+not_responding"},
		"no_respond":     {"down+not_responding", "idle+not_responding"},
		"drained, down":  {"idle+drain", "down+not_responding"},
		"MIXED&DRAIN":    {"mixed+drain"},
		"reboot,unknown": nil,
	} {
		filter, err := slurm.ParseStateFilter(text)
		require.NoError(t, err)
		var got []string
		for _, state := range states {
			if filter.Matches(slurm.ParseState(state)) {
				got = append(got, state)
			}
		}
		assert.Equal(t, want, got, text)
	}
	for _, text := range []string{"", "idel", "idle,", "*", "idle+", "x*"} {
		_, err := slurm.ParseStateFilter(text)
		requireRefusal(t, err, "is no node state")
	}
}

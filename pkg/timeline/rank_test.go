package timeline_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/change"
	"github.com/clusterctl/clusterctl/pkg/record"
	"github.com/clusterctl/clusterctl/pkg/timeline"
	"github.com/clusterctl/clusterctl/slurm"
)

var (
	start = time.Date(2026, 3, 1, 0, 0, 0, 0, time.UTC)
	node  = nodeset.MustParse("n1")
)

// open stands for the end of a state that still lasts.
const open = -1

func hour(n int) time.Time { return start.Add(time.Duration(n) * time.Hour) }

func state(from, to int, name, reason string) timeline.Event {
	e := slurm.NodeEvent{Start: hour(from), State: name, Reason: reason}
	if to != open {
		e.End = hour(to)
	}
	return timeline.Event{Time: e.Start, Source: timeline.Slurm, Nodes: node, State: &e}
}

func changed(at int, action string, outcome change.Outcome) timeline.Event {
	c := record.Change{Ended: hour(at)}
	c.Time = hour(at)
	c.Action = action
	c.Nodes = node
	c.Outcomes = map[change.Outcome]nodeset.Set{outcome: node}
	return timeline.Event{Time: c.Time, Source: timeline.Changes, Nodes: node, Change: &c}
}

// restarting returns a change that says which nodes it has restarted.
func restarting(at int, action string, outcome change.Outcome, restarted nodeset.Set) timeline.Event {
	e := changed(at, action, outcome)
	e.Change.Restarted = &restarted
	return e
}

func TestNothingIsCountedTwice(t *testing.T) {
	const rebooted = "Node unexpectedly rebooted"
	for want, events := range map[string][]timeline.Event{
		"1 drains, 0 downs, 0 restarts, 5h0m0s": {
			changed(1, "drain", change.OK), state(1, 2, "drng", "a"), changed(2, "drain", change.OK),
			state(2, 6, "drain", "b"), state(3, 4, "down*", "c"),
		},
		"1 drains, 1 downs, 0 restarts, 4h0m0s": {state(-50, 2, "drain", "a"), state(98, open, "down", "b")},
		"2 drains, 0 downs, 0 restarts, 2h0m0s": {
			changed(1, "drain", change.OK), state(1, 2, "drain", "a"),
			changed(2, "resume", change.OK), changed(2, "drain", change.OK), state(2, 3, "drain", "a"),
		},
		"0 drains, 2 downs, 2 restarts, 2h0m0s": {
			changed(1, "reset", change.OK), state(1, 2, "down", rebooted), state(5, 6, "down", rebooted),
		},
		"0 drains, 0 downs, 3 restarts, 0s": {
			changed(1, "roll a reboot through", change.OK), changed(2, "roll a power cycle through", change.OK),
			changed(3, "resume run k7qm2xfa, and roll a reinstall through", change.OK), changed(4, "roll true through", change.OK),
		},
		"0 drains, 0 downs, 2 restarts, 0s": {
			restarting(1, "repair", change.OK, node), restarting(2, "repair", change.Failed, node), changed(2, "repaired", change.OK),
		},
		"0 drains, 0 downs, 0 restarts, 0s": {
			restarting(1, "repair", change.OK, nodeset.Set{}), restarting(2, "roll a reboot through", change.OK, nodeset.MustParse("n2")),
		},
		"0 drains, 0 downs, 1 restarts, 0s": {
			changed(1, "power on", change.OK), changed(2, "power off", change.OK), changed(3, "power on", change.OK),
			changed(4, "reset", change.NotSent), changed(5, "restart the BMC of", change.OK), state(6, 9, "idle~", "Powered down"),
		},
	} {
		got := timeline.Timeline{Nodes: node, Since: start, Until: hour(100), Events: events}.Rank()[0]
		assert.Equal(t, want, fmt.Sprintf("%d drains, %d downs, %d restarts, %v", got.Drains, got.Downs, got.Restarts, got.OutOfService))
	}
}

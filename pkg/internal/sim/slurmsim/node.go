package slurmsim

import (
	"cmp"
	"time"

	"github.com/clusterctl/clusterctl/pkg/internal/sim"
)

type node struct {
	*sim.Host
	partitions         []string
	drain, down, away  bool
	booted             time.Time
	slurmdStarted      time.Time
	allocated          int // CPUs
	reason, reasonUser string
	reasonTime         time.Time
	comment            string
	maintenance        bool
}

// register notes the start of a slurmd. No real machine boots twice in a second, so
// clients may tell one start from the next by its time.
func (n *node) register(booted time.Time) {
	if next := n.slurmdStarted.Add(time.Second); booted.Before(next) {
		booted = next
	}
	n.slurmdStarted = booted
}

func (n *node) usable() bool { return !n.drain && !n.down && !n.away && !n.maintenance }

func (n *node) baseState() string {
	switch {
	case n.down:
		return "down"
	case n.allocated == 0:
		return "idle"
	case n.allocated < nodeCPUs && !n.drain:
		return "mixed"
	}
	return "allocated"
}

func (n *node) completeState() string {
	return n.baseState() + when(n.drain, "+drain") + when(n.maintenance, "+maintenance+reserved") + when(n.away, "+not_responding")
}

func (n *node) longState() string {
	return cmp.Or(when(n.drain && n.allocated > 0, "draining"), when(n.drain, "drained"),
		when(n.maintenance && n.baseState() == "idle", "maint"), n.baseState()) + when(n.away, "*")
}

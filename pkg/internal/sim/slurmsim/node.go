package slurmsim

import (
	"time"

	"github.com/clusterctl/clusterctl/pkg/internal/sim"
)

// A node is a host as Slurm's controller sees it.
type node struct {
	*sim.Host
	partitions    []string
	features      string
	drain         bool
	down          bool
	unresponsive  bool // the host is off
	maintenance   bool // a reservation has begun
	booted        time.Time
	slurmdStarted time.Time
	allocated     int // CPUs
	reason        string
	reasonUser    string
	reasonTime    time.Time
	comment       string
}

// register notes the start of the node's slurmd. Two starts are at least a second apart, as on a real
// machine, because clients tell them apart by their times.
func (n *node) register(booted time.Time) {
	if next := n.slurmdStarted.Add(time.Second); booted.Before(next) {
		booted = next
	}
	n.slurmdStarted = booted
}

func (n *node) usable() bool { return !n.drain && !n.down && !n.unresponsive && !n.maintenance }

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

// completeState returns the state with all its flags, as sinfo's StateComplete does.
func (n *node) completeState() string {
	state := n.baseState()
	if n.drain {
		state += "+drain"
	}
	if n.maintenance {
		state += "+maintenance+reserved"
	}
	if n.unresponsive {
		state += "+not_responding"
	}
	return state
}

// longState returns the state as one word, as sinfo's StateLong does.
func (n *node) longState() string {
	state := n.baseState()
	switch {
	case n.drain && n.allocated > 0:
		state = "draining"
	case n.drain:
		state = "drained"
	case n.maintenance && state == "idle":
		state = "maint"
	}
	if n.unresponsive {
		state += "*"
	}
	return state
}

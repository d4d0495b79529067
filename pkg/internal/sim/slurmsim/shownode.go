package slurmsim

import (
	"fmt"
	"strings"
	"time"
)

// register notes the start of a slurmd. No real machine boots twice in a second, so
// clients may tell one start from the next by its time.
func (n *node) register(booted time.Time) {
	if next := n.slurmdStarted.Add(time.Second); booted.Before(next) {
		booted = next
	}
	n.slurmdStarted = booted
}

func (c *Cluster) showNodes(r *request, list string) error {
	nodes, allKnown := c.findNodes(list)
	if !allKnown {
		return fmt.Errorf("node %s not found", list)
	}
	for _, n := range nodes {
		r.printf("NodeName=%s CPUAlloc=%d CPUTot=%d State=%s BootTime=%s SlurmdStartTime=%s%s\n", n.Name, n.allocated, nodeCPUs,
			strings.ToUpper(n.completeState()), r.time(n.booted, "None"), r.time(n.slurmdStarted, "None"), when(n.reason != "", " Reason="+n.reason))
	}
	return nil
}

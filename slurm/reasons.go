package slurm

import (
	"slices"
	"time"

	"github.com/clusterctl/clusterctl/nodeset"
)

// A Reason says why a node is out of service. It is zero for one that is not.
type Reason struct {
	Text string
	User string    // who set it
	Time time.Time // when
}

// A ReasonGroup is the nodes that are out of service for one reason.
type ReasonGroup struct {
	Nodes  nodeset.Set
	Reason string
	Users  []string  // who set it, sorted
	Since  time.Time // the earliest time at which it was set
}

// Reasons groups the nodes that are out of service by reason, the oldest first.
func (nodes Nodes) Reasons() []ReasonGroup {
	var groups []ReasonGroup
	for _, members := range nodes.group(func(n Node) (string, bool) { return n.Reason.Text, n.State.OutOfService() }) {
		g := ReasonGroup{Nodes: members.Set(), Reason: members[0].Reason.Text}
		for _, n := range members {
			if n.Reason.User != "" && !slices.Contains(g.Users, n.Reason.User) {
				g.Users = append(g.Users, n.Reason.User)
			}
			if at := n.Reason.Time; g.Since.IsZero() || !at.IsZero() && at.Before(g.Since) {
				g.Since = at
			}
		}
		slices.Sort(g.Users)
		groups = append(groups, g)
	}
	slices.SortStableFunc(groups, func(a, b ReasonGroup) int { return a.Since.Compare(b.Since) })
	return groups
}

package slurm

import (
	"slices"
	"time"

	"github.com/clusterctl/clusterctl/nodeset"
)

// A Reason says why a node is out of service. It is zero for a node in service.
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
	byReason := nodes.group(func(n Node) (string, bool) { return n.Reason.Text, n.State.OutOfService() })
	var groups []ReasonGroup
	for _, members := range byReason {
		groups = append(groups, newReasonGroup(members))
	}
	slices.SortStableFunc(groups, func(a, b ReasonGroup) int { return a.Since.Compare(b.Since) })
	return groups
}

// newReasonGroup sums up nodes that share a reason.
func newReasonGroup(members Nodes) ReasonGroup {
	group := ReasonGroup{Nodes: members.Set(), Reason: members[0].Reason.Text}
	for _, n := range members {
		if n.Reason.User != "" && !slices.Contains(group.Users, n.Reason.User) {
			group.Users = append(group.Users, n.Reason.User)
		}
		setAt := n.Reason.Time
		if setAt.IsZero() {
			continue
		}
		if group.Since.IsZero() || setAt.Before(group.Since) {
			group.Since = setAt
		}
	}
	slices.Sort(group.Users)
	return group
}

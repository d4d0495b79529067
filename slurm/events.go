package slurm

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/fault"
	"github.com/clusterctl/clusterctl/slurm/internal/report"
)

// A NodeEvent is a time for which the accounting database has a node in one state, with one
// reason. A new reason ends the event and starts another.
type NodeEvent struct {
	Node  string
	Start time.Time
	// End is zero while the event lasts.
	End time.Time
	// State is Slurm's short form in lower case, such as drain, down* or boot^.
	State  string
	User   string
	Reason string
}

// IsDrain reports whether the node was drained or draining.
func (e NodeEvent) IsDrain() bool {
	return strings.HasPrefix(e.State, "drain") || strings.HasPrefix(e.State, "drng") || strings.HasPrefix(e.State, "fail")
}

// IsDown reports whether the node was down, and not drained as well.
func (e NodeEvent) IsDown() bool { return strings.HasPrefix(e.State, "down") }

// IsRestart reports whether Slurm has restarted the node, or has found that it had restarted.
func (e NodeEvent) IsRestart() bool {
	return strings.HasSuffix(e.State, "^") || strings.Contains(e.Reason, "Node unexpectedly rebooted")
}

// IsOutage reports whether the node was out of service. Slurm also has events for nodes that only
// save power, or that are yet to be installed.
func (e NodeEvent) IsOutage() bool {
	isResting := strings.ContainsAny(e.State, "~%") || strings.HasPrefix(e.State, "fut")
	return e.IsDrain() || e.IsDown() || !isResting
}

func readNodeEvent(r *report.Row) NodeEvent {
	e := NodeEvent{Node: r.Text(), Start: r.Time(), End: r.Time(), State: strings.ToLower(r.Text())}
	e.User, _, _ = strings.Cut(r.Text(), "(") // root(0)
	e.Reason = r.Text()
	return e
}

// NodeEvents returns the events of the nodes that reach into a period, the oldest first. The
// period ends now, on the cluster's clock. It needs no controller, but the database learns of an
// event some seconds late.
func (c *Client) NodeEvents(ctx context.Context, nodes nodeset.Set, lookBack time.Duration) ([]NodeEvent, error) {
	if lookBack <= 0 {
		return nil, fault.Errorf(fault.Usage, "cannot look back %v; give a positive duration, such as 12h", lookBack)
	}
	if nodes.IsEmpty() {
		return nil, nil
	}
	// A start that counts from now, and times in seconds, are the same in every time zone.
	seconds := (min(lookBack, maxLookBack) + time.Second - 1) / time.Second
	argv := []string{
		"sacctmgr", "--noheader", "--parsable2", "show", "event", "Event=Node", fmt.Sprintf("Start=now-%d", seconds),
		"Format=NodeName,TimeStart,TimeEnd,State,User,Reason",
	}
	// The database compares the names one by one, so for many it is quicker to ask for all.
	const mostNames = 1000
	if nodes.Len() <= mostNames {
		argv = append(argv, "Nodes="+nodes.Hostlist())
	}
	// sacctmgr cuts a time at 19 characters, of which the seconds take 10.
	const longestMarker = 9
	marker := report.NewMarker()[:longestMarker]
	output, err := c.runCall(ctx, call{argv: argv, timeSuffix: marker})
	if err != nil {
		return nil, explainDenial(err)
	}
	events, err := report.Events(output, marker, readNodeEvent)
	events = slices.DeleteFunc(events, func(e NodeEvent) bool { return !nodes.Contains(e.Node) })
	slices.SortStableFunc(events, func(a, b NodeEvent) int { return a.Start.Compare(b.Start) })
	return events, c.unreadable("sacctmgr", err)
}

// Package timeline tells what has happened to nodes.
//
// [Read] merges four sources by time: the audit log, Slurm's node events, failed jobs and the
// BMCs' logs. [Timeline.Rank] finds the nodes that keep failing. A source that fails costs only
// its own events, and becomes a [Gap]. Nothing is changed.
package timeline

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/clusterctl/clusterctl/bmc"
	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/cluster"
	"github.com/clusterctl/clusterctl/pkg/fault"
	"github.com/clusterctl/clusterctl/pkg/record"
	"github.com/clusterctl/clusterctl/pkg/statefile"
	"github.com/clusterctl/clusterctl/slurm"
)

// DefaultPeriod is how far back [Read] looks, unless it is told otherwise.
const DefaultPeriod = 30 * 24 * time.Hour

// A Source is where events come from.
type Source string

// The sources.
const (
	Changes Source = "change" // the audit log, which with team.dir is the team's
	Slurm   Source = "slurm"  // the node events of Slurm's accounting database
	Jobs    Source = "job"    // the failed jobs of that database
	BMC     Source = "bmc"    // the BMCs' logs, and what was saved of them when they were cleared
)

// An Event is one thing that happened. Its Source says which one of the pointers is set.
type Event struct {
	// Time is when a change or a state began, or when a job ended. It is zero for an entry of a
	// BMC whose clock was not set.
	Time   time.Time
	Source Source
	// Nodes are those of the timeline's nodes that the event is about.
	Nodes nodeset.Set

	Change *record.Change
	// State is that of all the Nodes, although it names only the first.
	State *slurm.NodeEvent
	Job   *slurm.Job
	Entry *bmc.LogEntry
}

// A Gap says that a source has not told, or not told all, about some nodes.
type Gap struct {
	Source Source
	Nodes  nodeset.Set
	Err    error
}

// A Timeline is what happened to some nodes within a period.
type Timeline struct {
	Nodes nodeset.Set
	Since time.Time
	Until time.Time
	// Events are sorted, the oldest first. A state of Slurm that reaches into the period may have
	// begun before it.
	Events []Event
	Gaps   []Gap
}

// Options shape a [Read]. The zero value serves.
type Options struct {
	// Since is the start of the period. Zero is [DefaultPeriod] ago.
	Since time.Time
	// NoBMC leaves out the BMCs' logs, which [Timeline.Rank] does not use.
	NoBMC bool
}

// Read asks all sources that the site has, at once. It fails only if it is interrupted, or if the
// team's directory is refused with [statefile.ErrUnsafe]. Any other failure is among the Gaps.
func Read(ctx context.Context, site *cluster.Cluster, nodes nodeset.Set, o Options) (Timeline, error) {
	t := Timeline{Nodes: nodes, Since: o.Since, Until: time.Now()}
	if t.Since.IsZero() {
		t.Since = t.Until.Add(-DefaultPeriod)
	}
	if !t.Since.Before(t.Until) {
		return t, fault.Errorf(fault.Usage, "%s is in the future; give an earlier time", t.Since.Format(time.RFC3339))
	}

	r := &reader{site: site, timeline: t}
	var all sync.WaitGroup
	all.Go(func() { r.readChanges(ctx) })
	all.Go(func() { r.readSlurm(ctx) })
	if !o.NoBMC {
		all.Go(func() { r.readBMCs(ctx) })
	}
	all.Wait()

	t.Events = r.events
	t.Gaps = r.gaps
	slices.SortStableFunc(t.Events, compareEvents)
	slices.SortStableFunc(t.Gaps, func(a, b Gap) int { return a.Source.rank() - b.Source.rank() })
	for _, gap := range t.Gaps {
		if errors.Is(gap.Err, statefile.ErrUnsafe) {
			return t, gap.Err
		}
	}
	return t, ctx.Err()
}

// compareEvents compares whole seconds, which is all that Slurm and the BMCs know. Within a
// second, a change comes before what it may have brought about.
func compareEvents(a, b Event) int {
	return cmp.Or(cmp.Compare(a.Time.Unix(), b.Time.Unix()), a.Source.rank()-b.Source.rank())
}

func (s Source) rank() int { return slices.Index([]Source{Changes, Slurm, Jobs, BMC}, s) }

// Lacks reports whether a source has left a gap.
func (t Timeline) Lacks(source Source) bool {
	return slices.ContainsFunc(t.Gaps, func(gap Gap) bool { return gap.Source == source })
}

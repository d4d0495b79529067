package status

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/clusterctl/clusterctl/fanout"
	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/cluster"
	"github.com/clusterctl/clusterctl/pkg/fault"
	"github.com/clusterctl/clusterctl/pkg/progress"
)

// A Round is one reading of a [Watch].
type Round struct {
	// Time is when the last source had answered.
	Time time.Time
	// Results are as those of [Read].
	Results fanout.Results[*Node]
	// Changes are the verdicts that differ from those of the round before.
	Changes []Change
}

// A Change is the nodes that went from one verdict to another, and now have the same summary.
type Change struct {
	Nodes    nodeset.Set
	From, To Verdict
	Summary  string
}

// Watch reads the nodes again and again, with a pause between two rounds, and gives each round to show.
// It returns the error of the context or of show, or why the nodes cannot be read at all.
//
// Open the site with [cluster.Options.KeepConnections], so that each node is logged in to only once.
// A BMC that refuses its credential is not asked again, since that could lock the account.
func Watch(ctx context.Context, site *cluster.Cluster, nodes nodeset.Set, o Options, pause time.Duration, show func(Round) error) error {
	if pause <= 0 {
		return fault.Errorf(fault.Usage, "the pause between two rounds must be more than 0")
	}
	reader := newReader(site, o)
	var before fanout.Results[*Node]
	for {
		results, err := reader.read(ctx, nodes)
		if results == nil || ctx.Err() != nil {
			return err
		}
		if err := show(Round{Time: time.Now(), Results: results, Changes: changesBetween(before, results)}); err != nil {
			return err
		}
		before = results
		if err := progress.Sleep(ctx, pause); err != nil {
			return err
		}
	}
}

// changesBetween compares two readings of the same nodes. Before the first round there is no reading.
func changesBetween(before, after fanout.Results[*Node]) []Change {
	type step struct {
		from, to Verdict
		summary  string
	}
	steps := map[string]step{}
	for i, old := range before {
		if now := after[i].Value; now.Verdict != old.Value.Verdict {
			steps[old.Node] = step{from: old.Value.Verdict, to: now.Verdict, summary: now.Summary}
		}
	}
	changed := nodeset.OfValid(slices.Collect(maps.Keys(steps))...)
	var changes []Change
	for _, g := range nodeset.GroupBy(changed, func(name string) step { return steps[name] }) {
		changes = append(changes, Change{Nodes: g.Nodes, From: g.Key.from, To: g.Key.to, Summary: g.Key.summary})
	}
	return changes
}

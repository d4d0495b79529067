package repair

import (
	"context"
	"fmt"
	"time"

	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/change"
	"github.com/clusterctl/clusterctl/pkg/cluster"
	"github.com/clusterctl/clusterctl/pkg/record"
)

const (
	// A node that was repaired maxRecentRepairs times within repeatWindow is a repeat offender.
	maxRecentRepairs = 2
	repeatWindow     = 3 * 24 * time.Hour

	// actionRepaired is the action of the audit log's record that a node has been cured.
	actionRepaired = "repaired"
)

// recordRepair puts a node's cure into the audit log. The run's own record would not do, since that has
// no outcomes until all nodes are done, and never gets them if the process is killed.
//
// The record's id is the same if a resume writes it again, so that the cure counts once.
func recordRepair(ctx context.Context, gate change.Gate, node string, c chart) error {
	one := nodeset.OfValid(node)
	return gate.Audit(ctx, change.Record{
		Time:     time.Now().UTC(),
		ID:       change.RunOf(ctx) + "-" + node,
		Phase:    change.Finished,
		Cluster:  gate.Cluster,
		Action:   actionRepaired,
		Nodes:    one,
		Notes:    []string{fmt.Sprintf("cured at the rung %s, in run %s", c.highestRung(), change.RunOf(ctx))},
		Note:     gate.Note,
		Reason:   c.Reason,
		Outcomes: map[change.Outcome]nodeset.Set{change.OK: one},
	})
}

// recentRepairs counts how often each node was cured within repeatWindow, by anyone in the team.
func recentRepairs(ctx context.Context, site *cluster.Cluster, nodes nodeset.Set) (map[string]int, error) {
	filter := record.Filter{Nodes: &nodes, Actions: []string{actionRepaired}, Since: time.Now().Add(-repeatWindow)}
	changes, err := site.History(ctx, filter)
	if err != nil {
		return nil, fmt.Errorf("earlier repairs cannot be counted: %w", err)
	}
	counts := map[string]int{}
	seen := map[string]bool{}
	for _, c := range changes {
		if c.Action != actionRepaired || seen[c.ID] {
			continue
		}
		seen[c.ID] = true
		for node := range c.Outcomes[change.OK].All() {
			counts[node]++
		}
	}
	return counts, nil
}

package repair

import (
	"context"
	"time"

	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/provision"
)

// longestEpilog is how long a job that ends during the repair may take to complete, before it counts
// as stuck too.
const longestEpilog = 5 * time.Minute

// slurmScheduler is what [cluster.Cluster.Rolling] gives a run as its scheduler.
type slurmScheduler interface {
	provision.Scheduler
	provision.PowerSaver
}

// repairScheduler is Slurm as a repair sees it. A stuck job is no job, and a node that a reservation
// covers or that power saving holds is not to be touched.
type repairScheduler struct {
	slurmScheduler
	// began is when this process was set up for the repair.
	began time.Time
}

func (s repairScheduler) Poll(ctx context.Context, nodes, starting nodeset.Set) (map[string]provision.SchedulerNode, error) {
	polled, err := s.slurmScheduler.Poll(ctx, nodes, starting)
	for name, n := range polled {
		n.HandsOff = handsOff(n)
		if hasLayer(n.Reason, killTaskFailed) && s.hasOnlyStuckJobs(n) {
			n.Free = true
		}
		polled[name] = n
	}
	return polled, err
}

// hasOnlyStuckJobs is false of a node with a job that has just ended, so that its epilog can finish.
func (s repairScheduler) hasOnlyStuckJobs(n provision.SchedulerNode) bool {
	if n.JobsEnded.IsZero() {
		return false
	}
	return n.JobsEnded.Before(s.began) || time.Since(n.JobsEnded) > longestEpilog
}

// handsOff says why Slurm's state of a node forbids a repair, or is empty.
func handsOff(n provision.SchedulerNode) string {
	switch {
	case n.Reserved:
		return "a reservation covers it"
	case n.Asleep || n.PowerDownPending:
		return "Slurm's power saving holds it"
	case n.RebootPending:
		return "Slurm has been asked to reboot it"
	}
	return ""
}

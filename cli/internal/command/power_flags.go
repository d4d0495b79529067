package command

import (
	"errors"
	"slices"
	"time"

	"github.com/clusterctl/clusterctl/fanout"
	"github.com/clusterctl/clusterctl/pkg/cluster"
	"github.com/clusterctl/clusterctl/pkg/fault"
	"github.com/clusterctl/clusterctl/slurm"
)

// jobFlags are embedded by commands that can take a node down.
type jobFlags struct {
	LoseJobs   bool `help:"Go ahead although jobs run, or Slurm cannot say"`
	NotInSlurm bool `help:"Go ahead on nodes that Slurm does not list"`
}

func (f jobFlags) jobCheck(site *cluster.Cluster) slurm.JobCheck {
	check := site.JobCheck()
	check.LoseJobs, check.NotInSlurm = f.LoseJobs, f.NotInSlurm
	return check
}

// batchFlags are embedded by commands that switch power.
type batchFlags struct {
	Batch       count          `placeholder:"N" help:"At most N nodes together (default when powering on: safety.powerOnBatch)"`
	Stagger     *time.Duration `placeholder:"D" help:"The pause between batches (default: safety.powerOnStagger)"`
	MaxFailures int            `placeholder:"N" help:"Go on to further batches until more than N nodes have failed"`
}

// batchHints say why nodes were left out, if any were.
func batchHints[T any](results fanout.Results[T]) []string {
	if !slices.ContainsFunc(results, func(r fanout.Result[T]) bool { return errors.Is(r.Err, fault.ErrNotTried) }) {
		return nil
	}
	return []string{"a batch with a failure stops the rest, since it may be the breaker; --max-failures N allows N"}
}

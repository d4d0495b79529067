package command

import (
	"context"
	"errors"
	"slices"
	"sync/atomic"
	"time"

	"github.com/clusterctl/clusterctl/fanout"
	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/change"
	"github.com/clusterctl/clusterctl/pkg/cluster"
	"github.com/clusterctl/clusterctl/pkg/fault"
)

// jobFlags are embedded by commands that can take a node down.
type jobFlags struct {
	LoseJobs   bool `help:"Go ahead although jobs run, or Slurm cannot say"`
	NotInSlurm bool `help:"Go ahead on nodes that Slurm does not list"`
}

func (f jobFlags) jobCheck(site *cluster.Cluster) change.JobCheck {
	check := site.JobCheck()
	if check.LoseJobs, check.NotInSlurm = f.LoseJobs, f.NotInSlurm; f.LoseJobs {
		return &askedOnce{check: check}
	}
	return check
}

// askedOnce is for a check that refuses nothing. Its repeats would only keep each batch
// waiting for a Slurm that is down.
type askedOnce struct {
	check change.JobCheck
	asked atomic.Bool
}

func (o *askedOnce) Check(ctx context.Context, nodes nodeset.Set) ([]string, error) {
	if o.asked.Swap(true) {
		return nil, nil
	}
	return o.check.Check(ctx, nodes)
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

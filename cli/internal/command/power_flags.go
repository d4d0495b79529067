package command

import (
	"errors"
	"slices"
	"time"

	"github.com/clusterctl/clusterctl/fanout"
	"github.com/clusterctl/clusterctl/pkg/change"
	"github.com/clusterctl/clusterctl/pkg/cluster"
	"github.com/clusterctl/clusterctl/pkg/fault"
)

// jobFlags are embedded by commands that can take a node down.
type jobFlags struct {
	LoseJobs   bool `help:"Go ahead although jobs run, or Slurm cannot say"`
	NotInSlurm bool `help:"Go ahead on nodes that Slurm does not list"`
}

// jobCheck returns the site's job check, with the operator's choices.
func (f jobFlags) jobCheck(site *cluster.Cluster) change.JobCheck {
	check := site.JobCheck()
	check.LoseJobs = f.LoseJobs
	check.NotInSlurm = f.NotInSlurm
	return check
}

// armedFlags are embedded by commands that can start a node.
type armedFlags struct {
	Reinstall bool `help:"Go ahead although a node was armed for a reinstall over an hour ago"`
}

// armedHelp is a paragraph for the help of commands that have armedFlags.
const armedHelp = `A node that is armed for a reinstall is named before the question. If it was armed over an hour ago,
it is refused unless --reinstall is given.`

// armedHints say how to go ahead with a reinstall that the guard has refused. The hint gets a
// line of its own, unlike those of view.Explain, since the refusal ends in commands to paste.
func armedHints(err error) []string {
	armed, ok := errors.AsType[*change.ArmedError](err)
	if !ok || armed.Rule != change.RefuseStale {
		return nil
	}
	return []string{"if the reinstall is meant, give --reinstall"}
}

// batchFlags are embedded by commands that switch power.
type batchFlags struct {
	Batch       count          `placeholder:"N" help:"At most N nodes together (default when powering on: safety.powerOnBatch)"`
	Stagger     *time.Duration `placeholder:"D" help:"The pause between batches (default: safety.powerOnStagger)"`
	MaxFailures int            `placeholder:"N" help:"Go on to further batches until more than N nodes have failed"`
}

// batchHints say why nodes were left out, if any were.
func batchHints[T any](results fanout.Results[T]) []string {
	wasLeftOut := func(r fanout.Result[T]) bool { return errors.Is(r.Err, fault.ErrNotTried) }
	if !slices.ContainsFunc(results, wasLeftOut) {
		return nil
	}
	return []string{"a batch with a failure stops the rest, since it may be the breaker; --max-failures N allows N"}
}

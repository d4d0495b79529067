package change

import (
	"context"
	"errors"
	"time"

	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/fault"
)

// jobsFreshFor is how long the scheduler's answer is shared. It is half of the 2 s that
// are promised, which leaves time for the answer and the request to travel.
const jobsFreshFor = time.Second

// A JobCheck says whether nodes may be taken down, as slurm.JobCheck does. Its error
// refuses the change, and its notes go into the preview. The error counts for every
// node that was asked about, unless it is a [Refusal].
type JobCheck interface {
	Check(ctx context.Context, nodes nodeset.Set) (notes []string, err error)
}

// A Refusal is an error of a [JobCheck] that tells the nodes apart. With it a [Guard]
// asks once for many nodes, and still fails only those that are busy.
type Refusal interface {
	error
	// For returns what the check would have said of only these nodes, from the same
	// answer. It returns nil if they are all free. It is safe for concurrent use.
	For(nodes nodeset.Set) error
}

// An Advisory is a [JobCheck] that can be told to let every node pass. A [Guard] then
// asks it only for the preview, so that no node waits for a scheduler that is down.
type Advisory interface {
	JobCheck
	RefusesNothing() bool
}

// checkJobs makes the job check for the preview, and prepares admitJobs.
func (g *Guard) checkJobs(ctx context.Context) error {
	check := g.checks.Jobs
	if check == nil {
		g.unchecked = append(g.unchecked, "whether jobs run on these nodes")
		return nil
	}
	asked := time.Now()
	notes, err := check.Check(ctx, g.nodes)
	if err != nil {
		return err
	}
	g.notes = append(g.notes, notes...)
	if advisory, ok := check.(Advisory); ok && advisory.RefusesNothing() {
		return nil
	}

	g.jobs = newSharedAnswer(jobsFreshFor, func(ctx context.Context) error {
		_, err := check.Check(ctx, g.nodes)
		return err
	})
	g.jobs.keep(nil, asked)
	return nil
}

// admitJobs returns what a fresh job check says of some of the guard's nodes.
func (g *Guard) admitJobs(ctx context.Context, nodes nodeset.Set) error {
	if g.jobs == nil {
		return nil
	}
	if outside := nodes.Difference(g.nodes); !outside.IsEmpty() {
		return fault.Errorf(fault.Usage, "refused: %s not part of this change", nodesAre(outside))
	}
	verdict, err := g.jobs.get(ctx)
	if err != nil {
		return err
	}
	if refusal, ok := errors.AsType[Refusal](verdict); ok {
		return refusal.For(nodes)
	}
	return verdict
}

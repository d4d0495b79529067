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

	g.jobs = newJobAnswers(check, g.nodes, asked)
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
	answer, err := g.jobs.about(ctx, nodes)
	if err != nil {
		return err
	}
	if refusal, ok := errors.AsType[Refusal](answer.verdict); ok {
		return refusal.For(nodes)
	}
	return answer.verdict
}

// A jobAnswer is what the job check has said, and of which nodes.
type jobAnswer struct {
	nodes   nodeset.Set
	verdict error
}

// jobAnswers are the latest answers of the job check. A large change asks only about the
// nodes at its front, since asking about all of them each second would take quadratic work.
type jobAnswers struct {
	all *sharedAnswer[jobAnswer]
	// front and atFront are nil for a small change.
	front   *front
	atFront *sharedAnswer[jobAnswer]
}

// newJobAnswers starts from the preview's answer, which was that all nodes are free.
func newJobAnswers(check JobCheck, nodes nodeset.Set, asked time.Time) *jobAnswers {
	share := func(choose func() nodeset.Set) *sharedAnswer[jobAnswer] {
		shared := newSharedAnswer(jobsFreshFor, func(ctx context.Context) jobAnswer {
			chosen := choose()
			if chosen.IsEmpty() { // an interrupted question has used up the guess
				chosen = nodes
			}
			_, verdict := check.Check(ctx, chosen)
			return jobAnswer{nodes: chosen, verdict: verdict}
		})
		shared.keep(jobAnswer{nodes: nodes}, asked)
		return shared
	}
	answers := &jobAnswers{all: share(func() nodeset.Set { return nodes })}
	if nodes.Len() > maxNodesWithoutFront {
		answers.front = newFront(nodes)
		answers.atFront = share(answers.front.guess)
	}
	return answers
}

// about returns a fresh answer that covers the nodes. If the front's guess has missed one of
// them, that is an answer about all nodes. So a wrong guess costs time, and never a check.
func (a *jobAnswers) about(ctx context.Context, nodes nodeset.Set) (jobAnswer, error) {
	if a.front == nil {
		return a.all.get(ctx)
	}
	a.front.note(nodes)
	answer, err := a.atFront.get(ctx)
	if err != nil || nodes.Difference(answer.nodes).IsEmpty() {
		return answer, err
	}
	return a.all.get(ctx)
}

// forget makes the next answer a new one.
func (a *jobAnswers) forget() {
	a.all.forget()
	if a.front != nil {
		a.atFront.forget()
	}
}

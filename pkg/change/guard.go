package change

import (
	"context"
	"errors"
	"slices"

	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/fault"
)

// ErrGuarded marks an error of [Guard.Admit] that is a refusal. A refusal says nothing about
// the health of a node or its power supply, so it is no reason to hold back other nodes.
var ErrGuarded = errors.New("held back by the guard")

// An Effect is what a change does to a node. It decides which checks a [Guard] makes.
// The zero Effect calls for no check.
type Effect int

// The effects.
const (
	Stops    Effect           = 1 << iota // off and soft, which would lose jobs
	Starts                                // on, which would reinstall an armed node
	Restarts = Stops | Starts             // cycle, reset and reboot
)

// Checks are what a [Guard] asks.
type Checks struct {
	// Jobs is asked about nodes that are stopped. If it is nil, the preview lists the
	// check as not made.
	Jobs JobCheck
	// Armed is asked about nodes that are started. Nil is for a site with no boot service.
	Armed ArmedCheck
	// IfArmed says which armed nodes pass.
	IfArmed ArmedRule
	// Disarm returns the commands that disarm nodes, for messages. It may be nil.
	Disarm func(nodeset.Set) string
}

// With returns the checks with the choices of one request. A nil jobs keeps the job
// check. Allowing a reinstall does not lift [RefuseArmed].
func (c Checks) With(jobs JobCheck, allowReinstall bool) Checks {
	if jobs != nil {
		c.Jobs = jobs
	}
	if allowReinstall && c.IfArmed == RefuseStale {
		c.IfArmed = AllowArmed
	}
	return c
}

// A Guard keeps a change from the nodes that would lose something by it: those with
// jobs, those that a rolling run holds, and those that are armed for a reinstall.
//
// [NewGuard] checks all nodes for the preview. [Guard.Admit] checks each node again when
// its request is about to go, since a job may start while the question is open or while
// the node waits for its turn. A Guard is safe for concurrent use. A nil Guard admits
// every node and reports nothing.
type Guard struct {
	checks    Checks
	nodes     nodeset.Set
	notes     []string
	unchecked []string

	// jobs is nil if Admit need not ask the job check.
	jobs *jobAnswers
	// links are the latest one-shot links that the preview does not name. It is nil if Admit need not ask.
	links *sharedAnswer[[]BootLink]
	// announced are the armed nodes that the preview names.
	announced nodeset.Set
}

// NewGuard makes the checks that the effect calls for. Its error refuses the whole change.
// A boot service that cannot be asked refuses nothing, and is reported as unchecked.
func NewGuard(ctx context.Context, checks Checks, effect Effect, nodes nodeset.Set) (*Guard, error) {
	g := &Guard{nodes: nodes, checks: checks}
	if effect&Starts != 0 {
		if err := g.checkArmed(ctx); err != nil {
			return nil, err
		}
	}
	// The jobs come last, so that their answer is fresh for a change that starts at once.
	if effect&Stops != 0 {
		if err := g.checkJobs(ctx); err != nil {
			return nil, err
		}
	}
	return g, nil
}

// Report returns what the preview should say: its notes, and the checks that were not made.
func (g *Guard) Report() (notes, unchecked []string) {
	if g == nil {
		return nil, nil
	}
	return slices.Clone(g.notes), slices.Clone(g.unchecked)
}

// Admit says whether a request may go to the nodes now. Call it after every wait, just
// before sending. It takes a set because one outlet can feed several nodes.
//
// The error is about these nodes alone, and is marked [fault.ErrNotSent]. All calls share
// the answers, so the scheduler is asked once or twice a second however many nodes there are.
// In a large change, most questions are only about the nodes whose turn is near.
func (g *Guard) Admit(ctx context.Context, nodes nodeset.Set) error {
	if g == nil {
		return nil
	}
	err := g.admitArmed(ctx, nodes)
	if err == nil {
		err = g.admitJobs(ctx, nodes)
	}
	if fault.Of(err) == fault.Interrupted {
		return fault.Mark(err, fault.ErrNotSent)
	}
	return fault.Mark(err, fault.ErrNotSent, ErrGuarded)
}

// AskAgain makes the next [Guard.Admit] ask the scheduler, however fresh the last answer is.
func (g *Guard) AskAgain() {
	if g != nil && g.jobs != nil {
		g.jobs.forget()
	}
}

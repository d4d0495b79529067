package change

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/fault"
)

const (
	// freshJobs is how long the scheduler's answer is shared. It is half of the 2 s that
	// are promised, which leaves time for the answer and the request to travel.
	freshJobs = time.Second
	// usualDelay is how long an answer may take without being shared for less.
	usualDelay = 500 * time.Millisecond
	// shortestShare lets those who have waited for a slow answer use it.
	shortestShare = 250 * time.Millisecond
	// freshLinks is how long the boot service's answer is shared.
	freshLinks = 10 * time.Second
	// linkPatience bounds the wait for the boot service, which must not hold up a rescue.
	linkPatience = 10 * time.Second
)

// ErrGuarded marks an error of [Guard.Admit] that is a refusal. It says nothing about the
// health of a node or its power supply, so it is no reason to hold back other nodes.
var ErrGuarded = errors.New("held back by the guard")

// An Effect is what a change does to a node. It decides which checks a [Guard] makes.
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

func (c Checks) disarm(nodes nodeset.Set) string {
	if c.Disarm == nil {
		return ""
	}
	return c.Disarm(nodes)
}

func (c Checks) refuseArmed(links []BootLink) error {
	return fault.Wrap(fault.Usage, &ArmedError{Links: links, Rule: c.IfArmed, Disarm: c.disarm(nodesOf(links))})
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

	// jobs and links are nil if there is nothing to ask again.
	jobs  *sharedAnswer[error]
	links *sharedAnswer[[]BootLink]
	// announced are the armed nodes that the preview names.
	announced nodeset.Set
}

// NewGuard makes the checks that the effect calls for. Its error refuses the whole change.
// A boot service that cannot be asked refuses nothing, and is reported as unchecked.
func NewGuard(ctx context.Context, checks Checks, effect Effect, nodes nodeset.Set) (*Guard, error) {
	g := &Guard{nodes: nodes, checks: checks}
	if effect&Starts != 0 && checks.Armed != nil {
		if err := g.checkArmed(ctx, checks.Armed); err != nil {
			return nil, err
		}
	}
	// The jobs come last, so that their answer is fresh for a change that starts at once.
	if effect&Stops != 0 {
		if err := g.checkJobs(ctx, checks.Jobs); err != nil {
			return nil, err
		}
	}
	return g, nil
}

func (g *Guard) checkJobs(ctx context.Context, check JobCheck) error {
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
	g.jobs = newSharedAnswer(nil, freshJobs, func(ctx context.Context) error {
		_, err := check.Check(ctx, g.nodes)
		return err
	})
	g.jobs.keep(nil, asked)
	return nil
}

func (g *Guard) checkArmed(ctx context.Context, check ArmedCheck) error {
	links, unanswered := g.askLinks(ctx, check)
	if ctx.Err() != nil {
		return ctx.Err()
	}
	armed, persistent := splitLinks(links)
	refused := slices.DeleteFunc(slices.Clone(armed), func(link BootLink) bool { return !g.checks.IfArmed.refuses(link) })
	if len(refused) > 0 {
		return g.checks.refuseArmed(refused)
	}
	if len(armed) > 0 {
		g.announced = nodesOf(armed)
		g.notes = append(g.notes, armedNote(g.announced, g.checks.disarm(g.announced)))
	}
	if len(persistent) > 0 {
		g.notes = append(g.notes, persistentNote(persistent))
	}
	if unanswered != nil {
		g.unchecked = append(g.unchecked, fmt.Sprintf("whether these nodes are armed for a reinstall: %v", unanswered))
	} else if g.checks.IfArmed != AllowArmed {
		g.watchLinks(check, armed)
	}
	return nil
}

// watchLinks has Admit ask the boot service again, until the service first fails to
// answer. One that hangs is thus waited for only once.
func (g *Guard) watchLinks(check ArmedCheck, armed []BootLink) {
	failed := false
	g.links = newSharedAnswer(armed, freshLinks, func(ctx context.Context) []BootLink {
		if failed {
			return nil
		}
		links, err := g.askLinks(ctx, check)
		failed = err != nil && ctx.Err() == nil
		oneShot, _ := splitLinks(links)
		return oneShot
	})
}

func (g *Guard) askLinks(ctx context.Context, check ArmedCheck) ([]BootLink, error) {
	limited, cancel := context.WithTimeout(ctx, linkPatience)
	defer cancel()
	links, err := check(limited, g.nodes)
	if err != nil && limited.Err() != nil {
		err = fmt.Errorf("the boot service did not answer within %v", linkPatience)
	}
	return links, err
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
// the answers, so the scheduler is asked about once a second however many nodes there are.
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

// admitArmed refuses nodes that were armed after the preview, since nobody has agreed to
// their reinstall.
func (g *Guard) admitArmed(ctx context.Context, nodes nodeset.Set) error {
	if g.links == nil {
		return nil
	}
	links, err := g.links.get(ctx)
	if err != nil {
		return err
	}
	var unannounced []BootLink
	for _, link := range links {
		if nodes.Contains(link.Node) && !g.announced.Contains(link.Node) {
			unannounced = append(unannounced, link)
		}
	}
	if len(unannounced) == 0 {
		return nil
	}
	return g.checks.refuseArmed(unannounced)
}

func (g *Guard) admitJobs(ctx context.Context, nodes nodeset.Set) error {
	if g.jobs == nil {
		return nil
	}
	if outside := nodes.Difference(g.nodes); !outside.IsEmpty() {
		return fault.Errorf(fault.Usage, "refused: %s not part of this change", subject(outside))
	}
	verdict, err := g.jobs.get(ctx)
	if err != nil {
		return err
	}
	var refusal Refusal
	if errors.As(verdict, &refusal) {
		return refusal.For(nodes)
	}
	return verdict
}

// A sharedAnswer lets many goroutines use one answer to a question while it is fresh.
type sharedAnswer[T any] struct {
	ask      func(context.Context) T
	freshFor time.Duration

	// turn guards the fields below. It is a channel so that a wait for it can be cancelled.
	turn     chan struct{}
	answer   T
	answered time.Time
}

func newSharedAnswer[T any](first T, freshFor time.Duration, ask func(context.Context) T) *sharedAnswer[T] {
	return &sharedAnswer[T]{ask: ask, freshFor: freshFor, turn: make(chan struct{}, 1), answer: first, answered: time.Now()}
}

// get returns a fresh answer. It fails only if ctx ends.
func (s *sharedAnswer[T]) get(ctx context.Context) (T, error) {
	var none T
	select {
	case s.turn <- struct{}{}:
		defer func() { <-s.turn }()
	case <-ctx.Done():
		return none, ctx.Err()
	}
	// The wall clock counts too, since the monotonic one stands still while a laptop sleeps.
	age := max(time.Since(s.answered), time.Since(s.answered.Round(0)))
	if age < s.freshFor {
		return s.answer, nil
	}
	asked := time.Now()
	answer := s.ask(ctx)
	if ctx.Err() != nil {
		return none, ctx.Err()
	}
	s.keep(answer, asked)
	return answer, nil
}

// keep stores an answer. A slow one may be old on arrival, so it is shared for less.
func (s *sharedAnswer[T]) keep(answer T, asked time.Time) {
	late := max(0, time.Since(asked)-usualDelay)
	s.answer = answer
	s.answered = time.Now().Add(-min(late, s.freshFor-shortestShare))
}

package provision

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/fault"
)

// A Scheduler is the batch system, as a rolling run needs it. Calls come one at a time, and
// the errors of changes are marked as package fault describes.
type Scheduler interface {
	// Look is one poll. It returns those of the nodes that the scheduler lists, and needs
	// to give [Standing.Started] only for the starting ones, which are among them.
	Look(ctx context.Context, nodes, starting nodeset.Set) (map[string]Standing, error)
	// Glance is a Look that may leave out Free, FreeBy, Started and MaySleep. It comes right
	// before each change, which overwrites what others do in between, so it should be quick.
	Glance(ctx context.Context, nodes nodeset.Set) (map[string]Standing, error)
	// Drain keeps new jobs off the nodes, and Resume ends that. Resume must not call off
	// a reboot or a power-down that is pending.
	Drain(ctx context.Context, nodes nodeset.Set, reason string) error
	Resume(ctx context.Context, nodes nodeset.Set) error
	// SetComment replaces [Standing.Comment], and nothing else. If it does nothing, runs of
	// two operators cannot see each other on a node that was drained before.
	SetComment(ctx context.Context, nodes nodeset.Set, comment string) error
}

// A Standing is what a [Scheduler] knows of a node.
type Standing struct {
	// Free says that it is sure to have no job.
	Free bool
	// FreeBy is when its last job must end, or zero if that is not known.
	FreeBy time.Time
	// Drained says that no job starts on it until it is resumed. One that is only Down
	// may return to service by itself.
	Drained, Down bool
	// Reason is why it is either, and Comment is free text beside that.
	Reason, Comment string
	// Responding says that the node is on and its daemon in order, and Started is when
	// that daemon was started.
	Responding bool
	Started    time.Time
	// RebootPending says that the scheduler is going to reboot the node, or is doing so.
	// PowerDownPending says the same of switching it off.
	RebootPending, PowerDownPending bool
	// MaySleep says that the scheduler may suspend the node when it is idle. Only a
	// [PowerSaver] sets it.
	MaySleep bool
	// KnownAs is the scheduler's name for the machine, if that is another. A run cannot
	// drain such a node, and so refuses it.
	KnownAs string
}

// pendingDisruption says what the scheduler is about to do to the node, or is empty.
func (s Standing) pendingDisruption() string {
	switch {
	case s.RebootPending:
		return "Slurm has been asked to reboot it"
	case s.PowerDownPending:
		return "Slurm is about to power it down"
	}
	return ""
}

func (s Standing) inService() bool { return !s.Drained && !s.Down }

// A sighting is a node's part of a poll.
type sighting struct {
	Standing
	listed bool
}

type poll map[string]Standing

func (p poll) of(n *runNode) sighting {
	s, listed := p[n.name]
	return sighting{Standing: s, listed: listed}
}

// An amendment is a kind of change to nodes in the scheduler.
type amendment struct {
	// due says whether a node that looks so is to be changed, and to which reason or comment.
	due  func(n *runNode, s sighting) (text string, _ bool)
	send func(s Scheduler, ctx context.Context, nodes nodeset.Set, text string) error
	// done is the entry for a node that has been changed.
	done func(n *runNode) entry
}

func noting(what event) func(*runNode) entry {
	return func(n *runNode) entry { return entry{Event: what, Node: n.name} }
}

// amend changes those of the nodes for which that is still due. Slurm has no change on
// condition, and the poll may be seconds old, so it looks again before each text that it
// sends, with nothing in between. The next poll deals with a node that is left out.
func (r *roller) amend(ctx context.Context, nodes []*runNode, a amendment) error {
	for len(nodes) > 0 {
		now, err := r.Scheduler.Glance(unwatched{ctx}, namesOf(nodes))
		if err != nil {
			return fault.Mark(err, fault.ErrNotSent)
		}
		var text string
		var alike, later []*runNode
		for _, n := range nodes {
			switch its, due := a.due(n, poll(now).of(n)); {
			case !due:
			case len(alike) == 0 || its == text:
				text = its
				alike = append(alike, n)
			default:
				later = append(later, n)
			}
		}
		if len(alike) == 0 {
			break
		}
		if err := a.send(r.Scheduler, unwatched{ctx}, namesOf(alike), text); err != nil {
			return err
		}
		if err := r.decided(entriesFor(alike, a.done)...); err != nil {
			return err
		}
		nodes = later
	}
	return nil
}

func (r *roller) drain(ctx context.Context, nodes []*runNode) error {
	return r.amend(ctx, nodes, amendment{
		send: Scheduler.Drain,
		done: noting(evDrained),
		due: func(_ *runNode, s sighting) (string, bool) {
			return r.state.drainReason(), s.listed && s.inService()
		},
	})
}

func (r *roller) resume(ctx context.Context, nodes []*runNode) error {
	return r.amend(ctx, nodes, amendment{
		due: func(n *runNode, s sighting) (string, bool) { return "", r.state.lost(n, s) == nil },
		send: func(s Scheduler, ctx context.Context, nodes nodeset.Set, _ string) error {
			return s.Resume(ctx, nodes)
		},
		done: (*runNode).settled,
	})
}

// withdraw takes the run's reason out of the shared reasons of nodes that are to be given back.
// They stay drained for the other reason.
func (r *roller) withdraw(ctx context.Context, nodes []*runNode) error {
	return r.amend(ctx, nodes, amendment{send: Scheduler.Drain, done: (*runNode).settled, due: r.sharedReasonAfter})
}

func (r *roller) sharedReasonAfter(n *runNode, s sighting) (string, bool) {
	return r.state.reasonAfter(n, s.Standing), r.state.sharesReason(s.Standing)
}

// mark gives failed nodes the reason that says where.
func (r *roller) mark(ctx context.Context, nodes []*runNode) error {
	return r.amend(ctx, nodes, amendment{
		send: Scheduler.Drain,
		done: noting(evMarked),
		due: func(n *runNode, s sighting) (string, bool) {
			if reason, shared := r.sharedReasonAfter(n, s); shared {
				return reason, true
			}
			return r.state.failReason(n.stage), r.markable(s)
		},
	})
}

// markable takes in a node that someone has resumed, unless it has since been set down for a
// reason other than silence, after which Slurm would put it back into service by itself.
func (r *roller) markable(s sighting) bool {
	return s.listed && !s.Drained && (!s.Down || s.Reason == "Not responding") || r.state.isNamedIn(s.Standing)
}

// tag gives the run's id to nodes that were drained before.
func (r *roller) tag(ctx context.Context, nodes []*runNode) error {
	due := func(n *runNode, s sighting) bool { return r.state.lost(n, s) == nil && !r.state.hasTagged(s.Standing) }
	needsPin := func(n *runNode) bool { return strings.HasPrefix(r.state.DrainedBefore[n.name], healthCheckPrefix) }
	err := r.amend(ctx, those(nodes, needsPin), amendment{
		due:  func(n *runNode, s sighting) (string, bool) { return r.state.withPin(s.Reason), due(n, s) },
		send: Scheduler.Drain,
		done: noting(evTagged),
	})
	if err != nil {
		return err
	}
	return r.amend(ctx, slices.DeleteFunc(slices.Clone(nodes), needsPin), amendment{
		due:  func(n *runNode, s sighting) (string, bool) { return r.state.withTag(s.Comment), due(n, s) },
		send: Scheduler.SetComment,
		done: noting(evTagged),
	})
}

// untag takes the run's id off nodes that were drained before.
func (r *roller) untag(ctx context.Context, nodes []*runNode, p poll) error {
	pinned := those(nodes, func(n *runNode) bool { return r.state.hasPinned(p.of(n).Standing) })
	err := r.amend(ctx, pinned, amendment{due: r.sharedReasonAfter, send: Scheduler.Drain, done: noting(evUntagged)})
	if err != nil {
		return err
	}
	isTagged := func(n *runNode) bool { return n.tagged }
	err = r.amend(ctx, those(nodes, isTagged), amendment{
		due: func(_ *runNode, s sighting) (string, bool) {
			return r.state.withoutTag(s.Comment), strings.Contains(s.Comment, r.state.tag())
		},
		send: Scheduler.SetComment,
		done: noting(evUntagged),
	})
	if err != nil {
		return err
	}
	// The rest never got the tag, or have lost it.
	return r.decided(entriesFor(those(nodes, isTagged), noting(evUntagged))...)
}

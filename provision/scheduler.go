package provision

import (
	"context"
	"time"

	"github.com/clusterctl/clusterctl/nodeset"
)

// A Scheduler is the batch system, as a rolling run needs it. Calls come one at a time. The errors of
// changes are marked as package fault describes.
type Scheduler interface {
	// Poll returns those of the nodes that the scheduler lists. It needs to set
	// [SchedulerNode.Started] only for the starting nodes, which are a part of nodes.
	Poll(ctx context.Context, nodes, starting nodeset.Set) (map[string]SchedulerNode, error)
	// Recheck is a Poll that may leave out Free, FreeBy, Started and MaySleep. It comes right before
	// each change. It should be quick, since the change overwrites what others do in between.
	Recheck(ctx context.Context, nodes nodeset.Set) (map[string]SchedulerNode, error)
	// Drain keeps new jobs off the nodes.
	Drain(ctx context.Context, nodes nodeset.Set, reason string) error
	// Resume ends a drain. It must not call off a reboot or a power-down that is pending.
	Resume(ctx context.Context, nodes nodeset.Set) error
	// SetComment replaces [SchedulerNode.Comment], and nothing else. If it does nothing, the runs of
	// two operators cannot see each other on a node that was drained before.
	SetComment(ctx context.Context, nodes nodeset.Set, comment string) error
}

// A PowerSaver is a [Scheduler] that suspends idle nodes. A drained node counts as idle, so a run
// exempts each node with [SchedulerNode.MaySleep] for as long as it holds the node.
type PowerSaver interface {
	// CheckExempt returns why the nodes cannot be exempted, or nil. It changes nothing.
	CheckExempt(ctx context.Context, nodes nodeset.Set) error
	// Exempt keeps the nodes from being suspended, and Unexempt ends that. Both are safe to repeat,
	// and leave the exemptions of other nodes alone.
	Exempt(ctx context.Context, nodes nodeset.Set) error
	Unexempt(ctx context.Context, nodes nodeset.Set) error
}

// A SchedulerNode is what a [Scheduler] knows of a node.
type SchedulerNode struct {
	// Free says that the node is sure to have no job.
	Free bool
	// FreeBy is when the node's last job must end, or zero if that is not known.
	FreeBy time.Time
	// JobsEnded is set if the node has jobs and all of them are completing. It is when the last one ended.
	JobsEnded time.Time

	// Drained says that no job starts on the node until it is resumed.
	Drained bool
	// Down says that the node is out of service. Unless it is also drained, it may return by itself.
	Down bool
	// Reason is why the node is drained or down.
	Reason string
	// Comment is free text beside the reason.
	Comment string

	// Responding says that the node is on, and that its daemon is in order.
	Responding bool
	// Started is when that daemon was started.
	Started time.Time

	// RebootPending says that the scheduler is going to reboot the node, or is doing so.
	RebootPending bool
	// PowerDownPending says that the scheduler is going to switch the node off, or is doing so.
	PowerDownPending bool
	// Reserved says that a reservation covers the node now.
	Reserved bool
	// Asleep says that power saving has switched the node off, or is waking it.
	Asleep bool
	// HandsOff, if not empty, says why a run must not start work on the node now.
	HandsOff string
	// MaySleep says that the scheduler may suspend the node when it is idle. Only a [PowerSaver] sets it.
	MaySleep bool
	// KnownAs is the scheduler's name for the machine, if that is another name. A run cannot drain
	// such a node, and so refuses it.
	KnownAs string
}

// pendingDisruption says what the scheduler is about to do to the node, or is empty.
func (s SchedulerNode) pendingDisruption() string {
	switch {
	case s.RebootPending:
		return "Slurm has been asked to reboot it"
	case s.PowerDownPending:
		return "Slurm is about to power it down"
	}
	return s.HandsOff
}

// A poll is one answer of the scheduler.
type poll map[string]SchedulerNode

// A polledNode is one node's part of a poll.
type polledNode struct {
	SchedulerNode
	// listed says that the scheduler knows the node. Without it the other fields are zero.
	listed bool
}

func (p poll) node(name string) polledNode {
	s, listed := p[name]
	return polledNode{SchedulerNode: s, listed: listed}
}

// inService reports whether the scheduler lists the node, and may give it jobs.
func (s polledNode) inService() bool {
	return s.listed && !s.Drained && !s.Down
}

// mayHaveJobs reports whether the scheduler lists the node, and has not ruled out jobs on it.
func (s polledNode) mayHaveJobs() bool {
	return s.listed && !s.Free
}

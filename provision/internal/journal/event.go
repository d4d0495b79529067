package journal

// An Event is what an entry records. An event that announces something is on the disk before that
// thing is sent.
type Event string

// The events of a node in a rolling run, in their usual order.
const (
	// EventDrain announces the node's drain, and EventDrained confirms the drain.
	EventDrain   Event = "drain"
	EventDrained Event = "drained"
	// EventTakeAsIs says that the run takes the node without a drain of its own. Either the
	// scheduler does not list the node, or the node was drained before and is to be tagged.
	EventTakeAsIs Event = "borrow"
	// EventTagged confirms that the node's comment or reason has the run's id.
	EventTagged Event = "tagged"
	// EventOut says that the node has no job, and that its turn has come.
	EventOut Event = "out"

	// EventBegin announces a stage, and EventEnd says that the stage has succeeded.
	EventBegin Event = "begin"
	EventEnd   Event = "end"
	// EventUnsent says that an announced stage never reached the node.
	EventUnsent Event = "unsent"
	// EventHalt says that a stage has failed, and that the earlier stages are to be undone if they can be.
	EventHalt Event = "halt"
	// EventUndone says that the node's stages have been undone.
	EventUndone Event = "undone"

	// EventRelease announces that the node is to be resumed, and will then be in the entry's State.
	EventRelease Event = "release"
	// EventSettle says that the node is in the entry's State.
	EventSettle Event = "settle"
	// EventFail says that the node has failed, and announces a reason that says so.
	EventFail Event = "fail"
	// EventMarked confirms that reason, or says that someone else's reason is to stay.
	EventMarked Event = "marked"
	// EventUntagged says that the node no longer has the run's id.
	EventUntagged Event = "untagged"
)

// The events of a node in any state of a rolling run.
const (
	// EventExempt announces that the node is to be exempted from the scheduler's power saving.
	EventExempt Event = "exempt"
	// EventUnexempt says that the exemption has been taken back.
	EventUnexempt Event = "unexempt"
)

// The events of a whole rolling run.
const (
	EventResume Event = "resume"
	EventStop   Event = "stop"
	EventAbort  Event = "abort"
)

// The events that only a reinstall has. A reinstall also uses EventBegin, EventEnd, EventUnsent,
// EventUndone, EventFail and EventAbort.
const (
	// EventCommit says that the nodes have passed the point of no return.
	EventCommit Event = "commit"
	// EventDone says that the nodes have finished all stages.
	EventDone Event = "done"
	// EventClose says that the process which began the run has nothing more to do.
	EventClose Event = "close"
)

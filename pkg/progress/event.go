// Package progress is the stream of events through which the library says what
// it is doing. Displays, logs and tracers all read this one stream.
//
// A caller listens by putting a function into the context with [With]. Work is
// reported as nested spans: a command has steps, a step has a target for each
// node, and a target makes calls. Without a listener, spans are nil and cost
// next to nothing.
package progress

import (
	"fmt"
	"time"
)

// An ID names a span. Zero is no span.
type ID uint64

// String returns 16 hexadecimal digits.
func (id ID) String() string { return fmt.Sprintf("%016x", uint64(id)) }

// A Type says what happened to a span.
type Type string

// The types of event. Every span has one Started and one Ended.
const (
	Started   Type = "start"
	Dequeued  Type = "run"    // a queued span began to run
	Updated   Type = "update" // it has a new message or byte count
	Printed   Type = "line"   // its command printed a line
	Ended     Type = "end"
	Suspended Type = "suspend" // the terminal is wanted for a question
	Resumed   Type = "resume"
)

// A Kind says what a span stands for.
type Kind string

// The kinds of span, from the outside in.
const (
	Command Kind = "command"
	Step    Kind = "step"
	Batch   Kind = "batch"
	Target  Kind = "target" // the work on one node
	Call    Kind = "call"   // one request or remote command
	Wait    Kind = "wait"   // a pause of Info.Timeout
)

// A State says how far a span has come.
type State string

// The states of a span.
const (
	Queued   State = "queued"
	Running  State = "running"
	Finished State = "ended"
)

// A Status says how a span ended.
type Status string

// The ways in which a span ends.
const (
	OK       Status = "ok"
	Failed   Status = "failed"
	Canceled Status = "canceled"
	Skipped  Status = "skipped"
)

// A Stream is one of a command's two outputs.
type Stream string

// The outputs of a command.
const (
	Stdout Stream = "stdout"
	Stderr Stream = "stderr"
)

// Info describes a span. It may be logged, so it holds no argument, output or secret.
type Info struct {
	Kind Kind
	// Name is for people to read.
	Name string

	// Node, Host and Role say whom the span is about.
	Node string
	Host string
	Role string

	// Total is the number of targets.
	Total int
	// Limit is the number of targets that may run at once.
	Limit int

	// Batch and Batches are 2 and 5 for the second batch of five.
	Batch   int
	Batches int

	// Timeout is the time limit of the work, or the length of a wait.
	Timeout time.Duration

	// Method and Path describe an HTTP request.
	Method string
	Path   string
}

// An Event is one thing that happened to a span. Each repeats the span's Info,
// so that a listener need remember nothing.
type Event struct {
	Type Type
	Time time.Time
	Span ID
	// Parent is the enclosing span, or zero for an outermost span.
	Parent ID
	Info
	State State

	// For Updated.
	Message string
	Bytes   int64 // moved so far
	Size    int64 // to be moved in all, or zero if unknown
	Holdup  Holdup

	// For Printed. Line is the node's own text: escape it before showing it.
	Stream Stream
	Line   string

	// For Ended.
	Status     Status
	Err        error
	Exit       *int // the exit code of a remote command
	HTTPStatus int
}

// A Holdup says that queued targets of a step cannot start yet, as nodes that still have jobs cannot.
// The zero value is no holdup.
type Holdup struct {
	// Targets is the number of those targets.
	Targets int
	// Until is when the last of them can start at the latest, or zero if nothing bounds that.
	Until time.Time
}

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
	Kind             Kind
	Name             string // for people
	Node, Host, Role string // whom it is about
	Total, Limit     int    // targets in all, and at once
	Batch, Batches   int    // this is batch 2 of 5
	Timeout          time.Duration
	Method, Path     string // of an HTTP request
}

// An Event is one thing that happened to a span. Each repeats the span's Info,
// so that a listener need remember nothing.
type Event struct {
	Type         Type
	Time         time.Time
	Span, Parent ID
	Info
	State State

	// For Updated.
	Message     string
	Bytes, Size int64 // moved so far, and in all

	// For Printed. Line is the node's own text: escape it before showing it.
	Stream Stream
	Line   string

	// For Ended.
	Status     Status
	Err        error
	Exit       *int // of a remote command
	HTTPStatus int
}

package progress

import (
	"context"
	"errors"
	"math"
	"math/rand/v2"
	"time"

	"github.com/clusterctl/clusterctl/pkg/fault"
)

// A Span is one piece of work. It is safe for concurrent use. A nil Span does
// nothing, and so does one that has ended.
type Span struct {
	scope  scope
	id     ID
	parent ID
	info   Info

	// Guarded by scope.mu.
	state      State
	exit       *int
	httpStatus int
}

// Start begins a span within that of ctx. The caller must call [Span.End].
func Start(ctx context.Context, info Info) (context.Context, *Span) {
	return begin(ctx, info, Running)
}

// Queue is [Start] for work that waits for its turn until [Span.Run].
func Queue(ctx context.Context, info Info) (context.Context, *Span) {
	return begin(ctx, info, Queued)
}

// begin makes a span in the given state and announces it. Without a listener the span is nil.
func begin(ctx context.Context, info Info, state State) (context.Context, *Span) {
	outer := scopeOf(ctx)
	if outer == nil {
		return ctx, nil
	}
	s := &Span{scope: *outer, id: newID(), info: info, state: state}
	if outer.span != nil {
		s.parent = outer.span.id
	}
	s.scope.span = s
	s.emit(Event{Type: Started})
	return context.WithValue(ctx, scopeKey{}, &s.scope), s
}

// newID returns a random ID that is not zero.
func newID() ID { return ID(rand.Uint64N(math.MaxUint64) + 1) }

// From returns the innermost span of ctx, or nil.
func From(ctx context.Context) *Span {
	if s := scopeOf(ctx); s != nil {
		return s.span
	}
	return nil
}

// Suspend tells displays to leave the terminal alone until resume is called.
func Suspend(ctx context.Context) (resume func()) {
	s := From(ctx)
	s.emit(Event{Type: Suspended})
	return func() { s.emit(Event{Type: Resumed}) }
}

// Run reports that the work of a queued span begins.
func (s *Span) Run() { s.emit(Event{Type: Dequeued}) }

// Update reports what the span is doing now. The message may be logged, so it must
// be the program's own words and not a node's output.
func (s *Span) Update(message string) { s.emit(Event{Type: Updated, Message: message}) }

// UpdateHoldup is Update for a step whose queued targets may wait for more than their turn. Each
// update replaces the holdup, and Update ends it.
func (s *Span) UpdateHoldup(message string, h Holdup) {
	s.emit(Event{Type: Updated, Message: message, Holdup: h})
}

// Count reports how many bytes of a transfer have been moved.
func (s *Span) Count(bytes, size int64) { s.emit(Event{Type: Updated, Bytes: bytes, Size: size}) }

// Print passes on a line of a command's output.
func (s *Span) Print(stream Stream, line string) {
	s.emit(Event{Type: Printed, Stream: stream, Line: line})
}

// SetExit keeps a remote exit code for the span's end.
func (s *Span) SetExit(code int) {
	if s == nil {
		return
	}
	s.scope.mu.Lock()
	defer s.scope.mu.Unlock()
	s.exit = &code
}

// SetHTTPStatus keeps the status of an HTTP answer for the span's end.
func (s *Span) SetHTTPStatus(status int) {
	if s == nil {
		return
	}
	s.scope.mu.Lock()
	defer s.scope.mu.Unlock()
	s.httpStatus = status
}

// End finishes the span, with a status that follows from err. A target whose
// error is marked [fault.ErrNotTried] was skipped.
func (s *Span) End(err error) {
	if s == nil {
		return
	}
	status := Failed
	switch {
	case err == nil:
		status = OK
	case fault.Of(err) == fault.Interrupted:
		status = Canceled
	case s.info.Kind == Target && errors.Is(err, fault.ErrNotTried):
		status = Skipped
	}
	s.emit(Event{Type: Ended, Status: status, Err: err})
}

// emit updates the span's state, completes the event and passes it to every listener.
func (s *Span) emit(e Event) {
	if s == nil {
		return
	}
	s.scope.mu.Lock()
	defer s.scope.mu.Unlock()
	// An ended span is silent, except about a question. A question may outlive the
	// span that asked it, and the displays must come back afterwards.
	aboutQuestion := e.Type == Suspended || e.Type == Resumed
	if s.state == Finished && !aboutQuestion {
		return
	}
	switch e.Type {
	case Dequeued:
		s.state = Running
	case Ended:
		s.state = Finished
		e.Exit = s.exit
		e.HTTPStatus = s.httpStatus
	}
	e.Time = time.Now()
	e.Span = s.id
	e.Parent = s.parent
	e.Info = s.info
	e.State = s.state
	for _, fn := range s.scope.listeners {
		fn(e)
	}
}

// Package otlp exports a command's progress as a trace, over OTLP/HTTP.
package otlp

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"

	"go.opentelemetry.io/otel/exporters/otlp/otlptrace"
	"go.opentelemetry.io/otel/sdk/resource"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/trace"

	"github.com/clusterctl/clusterctl/pkg/progress"
	"github.com/clusterctl/clusterctl/pkg/progress/eventlog"
	"github.com/clusterctl/clusterctl/pkg/progress/oteltrace"
)

// The number of spans that may wait to be sent, and the number in one request.
const (
	maxQueued = 1 << 17
	batchSize = 2048
)

// A Finish function sends the spans that are left, until its context ends. Its error
// says why spans were lost.
type Finish func(context.Context) error

// Export returns a context whose work goes to the collector that the OTEL variables
// name. If they name no collector, or with an error, it returns ctx and a Finish
// that does nothing. The function version is called only if there is a collector.
func Export(
	ctx context.Context,
	getenv func(string) string,
	t eventlog.Trace,
	version func() string,
) (context.Context, Finish, error) {
	doNothing := func(context.Context) error { return nil }
	v := variables(getenv)
	if v.endpoint() == "" {
		return ctx, doNothing, nil
	}
	c, err := v.client()
	if err != nil {
		return ctx, doNothing, err
	}
	about, err := v.resource(version())
	if err != nil {
		return ctx, doNothing, err
	}

	ids := &eventIDs{trace: trace.TraceID(t.ID)}
	provider := sdktrace.NewTracerProvider(
		sdktrace.WithIDGenerator(ids),
		sdktrace.WithResource(resource.NewSchemaless(about...)),
		sdktrace.WithBatcher(otlptrace.NewUnstarted(c),
			sdktrace.WithMaxQueueSize(maxQueued),
			sdktrace.WithMaxExportBatchSize(batchSize),
		),
	)
	if t.Parent != 0 {
		ctx = trace.ContextWithRemoteSpanContext(ctx, remoteParent(t))
	}
	ctx = progress.With(ctx, ids.listen) // must listen ahead of the tracer
	ctx = oteltrace.With(ctx, provider)
	finish := func(ctx context.Context) error { return shutDown(ctx, provider, c) }
	return ctx, finish, nil
}

// remoteParent describes the span, in another program, below which the trace continues.
func remoteParent(t eventlog.Trace) trace.SpanContext {
	state, _ := trace.ParseTraceState(t.State) // a malformed state is dropped
	return trace.NewSpanContext(trace.SpanContextConfig{
		TraceID:    trace.TraceID(t.ID),
		SpanID:     spanID(t.Parent),
		TraceFlags: trace.TraceFlags(t.Flags),
		TraceState: state,
	})
}

// shutDown sends the spans that are left, and returns an error if any were lost.
func shutDown(ctx context.Context, provider *sdktrace.TracerProvider, c *client) error {
	defer c.http.CloseIdleConnections()
	var cause error
	if err := provider.Shutdown(ctx); err != nil {
		cause = errors.New("it did not answer in time")
	}
	if first := c.failure.Load(); first != nil {
		cause = *first
	}
	if cause == nil {
		return nil
	}
	return fmt.Errorf("the collector at %s did not get the whole trace: %w", c.endpoint.Host, cause)
}

// eventIDs is an ID generator that gives spans the IDs that they have in the event
// log. It gets each event just before the tracer does, and remembers the event's span.
type eventIDs struct {
	trace trace.TraceID
	span  progress.ID
}

func (s *eventIDs) listen(e progress.Event) { s.span = e.Span }

func (s *eventIDs) NewIDs(context.Context) (trace.TraceID, trace.SpanID) {
	return s.trace, spanID(s.span)
}

func (s *eventIDs) NewSpanID(context.Context, trace.TraceID) trace.SpanID { return spanID(s.span) }

func spanID(id progress.ID) trace.SpanID {
	var out trace.SpanID
	binary.BigEndian.PutUint64(out[:], uint64(id))
	return out
}

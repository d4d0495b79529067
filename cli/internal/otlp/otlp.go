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

const (
	maxQueued = 1 << 17
	batchSize = 2048
)

// Export returns a context whose work goes to the collector that the OTEL
// variables name. If they name none, or with an error, it is ctx. Calling finish
// sends what is left, until its context ends; its error says why spans were lost.
func Export(ctx context.Context, getenv func(string) string, t eventlog.Trace, version func() string,
) (_ context.Context, finish func(context.Context) error, _ error) {
	v := variables(getenv)
	nothing := func(context.Context) error { return nil }
	if v.endpoint() == "" {
		return ctx, nothing, nil
	}
	c, err := v.client()
	if err != nil {
		return ctx, nothing, err
	}
	about, err := v.resource(version())
	if err != nil {
		return ctx, nothing, err
	}
	ids := &sameIDs{trace: trace.TraceID(t.ID)}
	provider := sdktrace.NewTracerProvider(
		sdktrace.WithIDGenerator(ids),
		sdktrace.WithResource(resource.NewSchemaless(about...)),
		sdktrace.WithBatcher(otlptrace.NewUnstarted(c), sdktrace.WithMaxQueueSize(maxQueued), sdktrace.WithMaxExportBatchSize(batchSize)),
	)
	if t.Parent != 0 {
		state, _ := trace.ParseTraceState(t.State) // a malformed one is dropped
		ctx = trace.ContextWithRemoteSpanContext(ctx, trace.NewSpanContext(trace.SpanContextConfig{
			TraceID:    ids.trace,
			SpanID:     spanID(t.Parent),
			TraceFlags: trace.TraceFlags(t.Flags),
			TraceState: state,
		}))
	}
	return oteltrace.With(progress.With(ctx, ids.listen), provider), func(ctx context.Context) error {
		defer c.http.CloseIdleConnections()
		var err error
		if provider.Shutdown(ctx) != nil {
			err = errors.New("it did not answer in time")
		}
		if first := c.failure.Load(); first != nil {
			err = *first
		}
		if err != nil {
			return fmt.Errorf("the collector at %s did not get the whole trace: %w", c.endpoint.Host, err)
		}
		return nil
	}, nil
}

// sameIDs gives spans the ids that they have in the event log. It hears each
// event just before the tracer does.
type sameIDs struct {
	trace trace.TraceID
	span  progress.ID
}

func (s *sameIDs) listen(e progress.Event) { s.span = e.Span }

func (s *sameIDs) NewIDs(context.Context) (trace.TraceID, trace.SpanID) {
	return s.trace, spanID(s.span)
}

func (s *sameIDs) NewSpanID(context.Context, trace.TraceID) trace.SpanID { return spanID(s.span) }

func spanID(id progress.ID) (out trace.SpanID) {
	binary.BigEndian.PutUint64(out[:], uint64(id))
	return out
}

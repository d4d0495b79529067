// Package oteltrace turns progress events into OpenTelemetry spans.
//
// Spans hold what the event log holds: no arguments, output or secrets. Their
// attributes are named clusterctl.*, or as OpenTelemetry's conventions have it.
package oteltrace

import (
	"context"
	"fmt"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/trace"

	"github.com/clusterctl/clusterctl/pkg/progress"
)

const scopeName = "github.com/clusterctl/clusterctl"

// With returns a context whose work is traced by provider, below the
// OpenTelemetry span of ctx if it has one. The work waits for the provider, so
// the provider should export in batches.
func With(ctx context.Context, provider trace.TracerProvider) context.Context {
	t := &tracer{root: ctx, tracer: provider.Tracer(scopeName), spans: map[progress.ID]trace.Span{}}
	id := trace.SpanContextFromContext(ctx).TraceID()
	if id.IsValid() && progress.TraceOf(ctx) == (progress.TraceID{}) {
		ctx = progress.WithTrace(ctx, progress.TraceID(id))
	}
	return progress.With(ctx, t.listen)
}

// A tracer keeps an OpenTelemetry span for each progress span that is running.
type tracer struct {
	root   context.Context // the context of spans that have no parent among spans
	tracer trace.Tracer
	spans  map[progress.ID]trace.Span
}

// listen starts, updates or ends the OpenTelemetry span that belongs to an event.
func (t *tracer) listen(e progress.Event) {
	switch e.Type {
	case progress.Printed, progress.Suspended, progress.Resumed:
		return
	}
	// Time in the queue is not the node's doing, so a span starts when its turn comes.
	if e.State == progress.Queued {
		return
	}
	span := t.spans[e.Span]
	if span == nil {
		span = t.start(e)
		t.spans[e.Span] = span
	}
	switch {
	case e.Type == progress.Ended:
		delete(t.spans, e.Span)
		end(span, e)
	case e.Message != "":
		span.AddEvent(e.Message, trace.WithTimestamp(e.Time))
	case e.Bytes > 0:
		span.SetAttributes(attribute.Int64("clusterctl.bytes", e.Bytes))
	}
}

func (t *tracer) start(e progress.Event) trace.Span {
	ctx := t.root
	if parent := t.spans[e.Parent]; parent != nil {
		ctx = trace.ContextWithSpan(ctx, parent)
	}
	kind := trace.SpanKindInternal
	if e.Kind == progress.Call {
		kind = trace.SpanKindClient
	}
	_, span := t.tracer.Start(ctx, e.Name,
		trace.WithTimestamp(e.Time),
		trace.WithSpanKind(kind),
		trace.WithAttributes(startAttributes(e)...),
	)
	return span
}

// startAttributes returns what is known of a span at its start.
func startAttributes(e progress.Event) attributes {
	var a attributes
	a.addText("clusterctl.kind", string(e.Kind))
	a.addText("clusterctl.node", e.Node)
	a.addText("clusterctl.role", e.Role)
	a.addText("server.address", e.Host)
	a.addText("http.request.method", e.Method)
	a.addText("url.path", e.Path)
	a.addCount("clusterctl.total", e.Total)
	a.addCount("clusterctl.limit", e.Limit)
	if e.Batches > 0 {
		a.addText("clusterctl.batch", fmt.Sprintf("%d/%d", e.Batch, e.Batches))
	}
	if e.Timeout > 0 {
		a = append(a, attribute.Float64("clusterctl.timeout", e.Timeout.Seconds()))
	}
	return a
}

// end ends span with the outcome that e reports.
func end(span trace.Span, e progress.Event) {
	var a attributes
	a.addText("clusterctl.status", string(e.Status))
	a.addText("error.type", string(e.Cause()))
	a.addCount("http.response.status_code", e.HTTPStatus)
	if e.Exit != nil {
		a = append(a, attribute.Int("process.exit.code", *e.Exit))
	}
	span.SetAttributes(a...)
	if e.Status == progress.Failed {
		span.SetStatus(codes.Error, e.Reason())
	}
	span.End(trace.WithTimestamp(e.Time))
}

// attributes is a list whose methods add an attribute unless its value is empty or zero.
type attributes []attribute.KeyValue

func (a *attributes) addText(key, value string) {
	if value != "" {
		*a = append(*a, attribute.String(key, value))
	}
}

func (a *attributes) addCount(key string, value int) {
	if value != 0 {
		*a = append(*a, attribute.Int(key, value))
	}
}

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
// that should export in batches.
func With(ctx context.Context, provider trace.TracerProvider) context.Context {
	t := &tracer{root: ctx, tracer: provider.Tracer(scopeName), spans: map[progress.ID]trace.Span{}}
	id := trace.SpanContextFromContext(ctx).TraceID()
	if id.IsValid() && progress.TraceOf(ctx) == (progress.TraceID{}) {
		ctx = progress.WithTrace(ctx, progress.TraceID(id))
	}
	return progress.With(ctx, t.listen)
}

type tracer struct {
	root   context.Context
	tracer trace.Tracer

	spans map[progress.ID]trace.Span
}

func (t *tracer) listen(e progress.Event) {
	// Time in the queue is not the node's: its span starts when its turn comes.
	if e.State == progress.Queued || e.Type == progress.Printed || e.Type == progress.Suspended || e.Type == progress.Resumed {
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
	var a attributes
	a.text("clusterctl.kind", string(e.Kind))
	a.text("clusterctl.node", e.Node)
	a.text("clusterctl.role", e.Role)
	a.text("server.address", e.Host)
	a.text("http.request.method", e.Method)
	a.text("url.path", e.Path)
	a.count("clusterctl.total", e.Total)
	a.count("clusterctl.limit", e.Limit)
	if e.Batches > 0 {
		a.text("clusterctl.batch", fmt.Sprintf("%d/%d", e.Batch, e.Batches))
	}
	if e.Timeout > 0 {
		a = append(a, attribute.Float64("clusterctl.timeout", e.Timeout.Seconds()))
	}
	_, span := t.tracer.Start(ctx, e.Name, trace.WithTimestamp(e.Time), trace.WithSpanKind(kind), trace.WithAttributes(a...))
	return span
}

func end(span trace.Span, e progress.Event) {
	var a attributes
	a.text("clusterctl.status", string(e.Status))
	a.text("error.type", string(e.Cause()))
	a.count("http.response.status_code", e.HTTPStatus)
	if e.Exit != nil {
		a = append(a, attribute.Int("process.exit.code", *e.Exit))
	}
	span.SetAttributes(a...)
	if e.Status == progress.Failed {
		span.SetStatus(codes.Error, e.Reason())
	}
	span.End(trace.WithTimestamp(e.Time))
}

// attributes leaves out what is empty.
type attributes []attribute.KeyValue

func (a *attributes) text(key, value string) {
	if value != "" {
		*a = append(*a, attribute.String(key, value))
	}
}

func (a *attributes) count(key string, value int) {
	if value != 0 {
		*a = append(*a, attribute.Int(key, value))
	}
}

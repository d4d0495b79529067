package oteltrace_test

import (
	"context"
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/sdk/trace/tracetest"

	"github.com/clusterctl/clusterctl/fanout"
	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/progress"
	"github.com/clusterctl/clusterctl/pkg/progress/oteltrace"
	"github.com/clusterctl/clusterctl/pkg/transport"
)

func ExampleWith() {
	recorder := tracetest.NewSpanRecorder()
	provider := sdktrace.NewTracerProvider(sdktrace.WithSpanProcessor(recorder))

	ctx := oteltrace.With(context.Background(), provider)
	fanout.Map(ctx, nodeset.MustParse("exe[1-2]"), fanout.Options{Name: "ping", Limit: 1}, func(context.Context, string) (bool, error) {
		return true, nil
	})

	for _, span := range recorder.Ended() {
		fmt.Println(span.Name())
	}
	// Output:
	// exe1
	// exe2
	// ping
}

func TestSpansNestBelowTheEmbeddersOwn(t *testing.T) {
	recorder := tracetest.NewSpanRecorder()
	provider := sdktrace.NewTracerProvider(sdktrace.WithSpanProcessor(recorder))
	ctx, own := provider.Tracer("embedder").Start(t.Context(), "request")
	ctx = oteltrace.With(ctx, provider)
	assert.Equal(t, own.SpanContext().TraceID().String(), progress.TraceOf(ctx).String(), "audit records name the same trace")

	o := fanout.Options{Name: "check", Limit: 1, StopAfter: 1}
	fanout.Map(ctx, nodeset.MustParse("exe[1-2]"), o, func(ctx context.Context, _ string) (bool, error) {
		_, call := progress.Start(ctx, progress.Info{Kind: progress.Call, Name: "sinfo", Host: "ctl"})
		call.Print(progress.Stdout, "hunter2")
		call.Update("retrying")
		call.SetExit(1)
		err := &transport.ExitError{Program: "sinfo", Host: "ctl", Exit: 1, Said: "hunter2"}
		call.End(err)
		return false, err
	})

	spans := tracetest.SpanStubsFromReadOnlySpans(recorder.Ended())
	require.Len(t, spans, 4)
	call := spans[0]
	failed := spans[1]
	skipped := spans[2]
	step := spans[3]
	assert.Equal(t, failed.SpanContext, call.Parent)
	assert.Equal(t, step.SpanContext, failed.Parent)
	assert.Equal(t, step.SpanContext, skipped.Parent)
	assert.Equal(t, own.SpanContext(), step.Parent)
	assert.Equal(t, sdktrace.Status{Code: codes.Error, Description: "sinfo on ctl exited 1"}, failed.Status)
	assert.Subset(t, call.Attributes, []attribute.KeyValue{
		attribute.String("server.address", "ctl"), attribute.Int("process.exit.code", 1), attribute.String("error.type", "target"),
	})
	require.Len(t, call.Events, 1)
	assert.Equal(t, "retrying", call.Events[0].Name)
	assert.Contains(t, skipped.Attributes, attribute.String("clusterctl.status", "skipped"))
	assert.Equal(t, codes.Unset, skipped.Status.Code)
	assert.NotContains(t, fmt.Sprint(spans), "hunter2")
}

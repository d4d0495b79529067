package progress_test

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/clusterctl/clusterctl/pkg/fault"
	"github.com/clusterctl/clusterctl/pkg/progress"
)

func ExampleWith() {
	ctx := progress.With(context.Background(), func(e progress.Event) {
		if e.Type == progress.Ended {
			fmt.Println(e.Kind, e.Name, e.Status)
		}
	})
	ctx, step := progress.Start(ctx, progress.Info{Kind: progress.Step, Name: "reboot", Total: 1})
	_, node := progress.Start(ctx, progress.Info{Kind: progress.Target, Name: "exe1"})
	node.End(errors.New("no answer"))
	step.End(nil)
	// Output:
	// target exe1 failed
	// step reboot ok
}

func listening(ctx context.Context) (context.Context, *[]progress.Event) {
	events := new([]progress.Event)
	return progress.With(ctx, func(e progress.Event) { *events = append(*events, e) }), events
}

func TestLifeOfASpan(t *testing.T) {
	ctx, events := listening(t.Context())
	ctx, span := progress.Queue(ctx, progress.Info{Node: "exe1"})
	span.Run()
	span.Count(1, 2)
	span.Print(progress.Stderr, "hello")
	span.SetExit(3)
	span.SetHTTPStatus(503)
	resume := progress.Suspend(ctx)
	span.End(nil)
	span.Update("too late")
	span.End(errors.New("too late"))
	resume()

	var life []string
	for _, e := range *events {
		assert.Equal(t, "exe1", e.Node)
		life = append(life, fmt.Sprint(e.Type, "/", e.State))
	}
	require.Equal(t, []string{
		"start/queued", "run/running", "update/running", "line/running", "suspend/running", "end/ended", "resume/ended",
	}, life)
	end := (*events)[5]
	assert.Equal(t, []any{progress.OK, 3, 503}, []any{end.Status, *end.Exit, end.HTTPStatus})
}

func TestStatusFollowsFromTheError(t *testing.T) {
	heldBack := fault.Mark(errors.New("held back"), fault.ErrNotTried)
	for _, c := range []struct {
		kind progress.Kind
		err  error
		want progress.Status
	}{
		{progress.Target, context.Canceled, progress.Canceled},
		{progress.Target, heldBack, progress.Skipped},
		{progress.Step, heldBack, progress.Failed},
	} {
		ctx, events := listening(t.Context())
		_, span := progress.Start(ctx, progress.Info{Kind: c.kind})
		span.End(c.err)
		assert.Equal(t, c.want, (*events)[1].Status)
	}
}

func TestWithoutAListenerNothingIsAllocated(t *testing.T) {
	ctx := t.Context()
	assert.Zero(t, testing.AllocsPerRun(10, func() {
		_, span := progress.Start(ctx, progress.Info{})
		span.Update("x")
		span.SetHTTPStatus(200)
		span.End(nil)
	}))
}

func TestListenersSeeConcurrentSpansInOneOrder(t *testing.T) {
	ctx, outer := listening(t.Context())
	ctx, step := progress.Start(ctx, progress.Info{Kind: progress.Step})
	ctx, inner := listening(ctx)
	var workers sync.WaitGroup
	for range 50 {
		workers.Go(func() {
			_, span := progress.Start(ctx, progress.Info{Kind: progress.Target})
			span.End(nil)
		})
	}
	workers.Wait()
	assert.Same(t, step, progress.From(ctx))
	require.Len(t, *inner, 100)
	assert.Equal(t, (*outer)[1:], *inner)
	for _, e := range *inner {
		assert.Equal(t, (*outer)[0].Span, e.Parent)
	}
}

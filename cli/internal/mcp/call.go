package mcp

import (
	"context"
	"fmt"
	"runtime/debug"
	"slices"
	"sync"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/clusterctl/clusterctl/cli/internal/render"
	"github.com/clusterctl/clusterctl/fanout"
	"github.com/clusterctl/clusterctl/pkg/cluster"
	"github.com/clusterctl/clusterctl/pkg/progress"
)

// A call is one request for a tool. On a protocol before 2026-07-28 the SDK puts
// a question to the client itself, and then runs the tool again within the same call.
type call struct {
	*server
	request  *sdk.CallToolRequest
	notifier *notifier
	// traceparent names the call's span, for a later call to continue its trace.
	traceparent string
	// question, if a tool sets it, is the result.
	question *sdk.CallToolResult
	// unanswered is told if the SDK gets no answer to that question.
	unanswered func(error)

	releases []func()
	mu       sync.Mutex
	notes    []string
}

type callKey struct{}

// maxArguments bounds a call's JSON, which a plan keeps.
const maxArguments = 256 << 10

// followCalls sees a call whole, where a tool sees only its own run.
func (s *server) followCalls(next sdk.MethodHandler) sdk.MethodHandler {
	return func(ctx context.Context, method string, request sdk.Request) (sdk.Result, error) {
		toolCall, ok := request.(*sdk.CallToolRequest)
		if !ok || toolCall.Params == nil {
			return next(ctx, method, request)
		}
		if len(toolCall.Params.Arguments) > maxArguments {
			return textResult(fmt.Sprintf("error: the arguments are over %d KiB\nnext: write nodes as ranges or groups", maxArguments>>10), true), nil
		}
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		defer context.AfterFunc(s.life, cancel)()
		c := &call{server: s, notifier: startNotifier(ctx, toolCall)}
		defer c.notifier.stop()
		result, err := next(context.WithValue(ctx, callKey{}, c), method, request)
		if err != nil && c.unanswered != nil {
			c.unanswered(err)
		}
		return result, err
	}
}

// perform does work in a trace of its own, when it is the call's turn.
func (c *call) perform(ctx context.Context, parent string, work func(context.Context) error) (err error) {
	var root progress.ID
	ctx = progress.With(ctx, func(e progress.Event) {
		if e.Parent == 0 && e.Type == progress.Started {
			root = e.Span
		}
		c.notifier.listen(e)
	})
	ctx, finish, err := c.Commands.Trace(ctx, parent)
	if err != nil {
		return err
	}
	c.traceparent = fmt.Sprintf("00-%v-%v-01", progress.TraceOf(ctx), root)
	ctx, span := progress.Queue(ctx, progress.Info{Kind: progress.Step, Name: c.request.Params.Name})
	defer func() {
		if value := recover(); value != nil {
			err = &fanout.PanicError{Value: value, Stack: debug.Stack()}
		}
		for _, release := range slices.Backward(c.releases) {
			release()
		}
		c.releases = nil
		span.End(redacted(err))
		finish(err)
	}()
	if err := c.awaitTurn(ctx); err != nil {
		return err
	}
	span.Run()
	return work(ctx)
}

func (c *call) awaitTurn(ctx context.Context) error {
	select {
	case c.turns <- struct{}{}:
	default:
		c.notifier.say("waiting for another tool call")
		select {
		case c.turns <- struct{}{}:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	c.releases = append(c.releases, func() { <-c.turns })
	c.notifier.say("running " + c.request.Params.Name)
	return nil
}

// site returns the cluster, which stays open until the tool returns.
func (c *call) site(ctx context.Context, afresh bool) (*cluster.Cluster, error) {
	site, release, err := c.sites.lease(ctx, afresh, c.note)
	if err != nil {
		return nil, advise(err, "the configuration cannot be used; ask the user to run: "+c.Commands.Line("", "config", "validate"))
	}
	c.releases = append(c.releases, release)
	return site, nil
}

// read runs a read command.
func (c *call) read(ctx context.Context, args ...string) (render.Result, render.Format, error) {
	site, err := c.site(ctx, false)
	if err != nil {
		return render.Result{}, render.Format{}, err
	}
	return c.Commands.Read(ctx, Request{Site: site, Args: args, Note: c.note})
}

func (c *call) note(line string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if len(c.notes) <= maxLines && !slices.Contains(c.notes, line) {
		c.notes = append(c.notes, line)
	}
}

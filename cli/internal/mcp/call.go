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

// A call is one request for a tool.
//
// On a protocol before 2026-07-28, a tool can run twice within one call: the SDK puts
// the tool's question to the client itself, and runs the tool again with the answer.
type call struct {
	*server
	request  *sdk.CallToolRequest
	notifier *notifier
	// traceparent names the call's span, so that a later call can continue its trace.
	traceparent string
	// question is set by a tool that needs the user's answer. It is sent as the result.
	question *sdk.CallToolResult
	// onUnanswered is called if the SDK gets no answer to that question.
	onUnanswered func(error)
	// releases are run, the last first, when the tool returns.
	releases []func()

	mu    sync.Mutex // guards notes
	notes []string
}

type callKey struct{}

// maxArguments bounds a call's JSON, which a plan keeps.
const maxArguments = 256 << 10

// trackCalls is middleware that puts a call into the context of each request for a
// tool. It sees the call from start to end, whereas a tool sees only its own run.
func (s *server) trackCalls(next sdk.MethodHandler) sdk.MethodHandler {
	return func(ctx context.Context, method string, request sdk.Request) (sdk.Result, error) {
		toolCall, ok := request.(*sdk.CallToolRequest)
		if !ok || toolCall.Params == nil {
			return next(ctx, method, request)
		}
		if len(toolCall.Params.Arguments) > maxArguments {
			err := fmt.Errorf("the arguments are over %d KiB", maxArguments>>10)
			return errorResult(advise(err, "write nodes as ranges or groups")), nil
		}
		if hasStrayCursor(toolCall.Params) {
			err := fmt.Errorf("%s takes no cursor", toolCall.Params.Name)
			return errorResult(advise(err, "call next_page with the cursor alone")), nil
		}
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		detach := context.AfterFunc(s.lifetime, cancel)
		defer detach()
		c := &call{server: s, notifier: startNotifier(ctx, toolCall)}
		defer c.notifier.stop()
		ctx = context.WithValue(ctx, callKey{}, c)
		result, err := next(ctx, method, request)
		if err != nil && c.onUnanswered != nil {
			c.onUnanswered(err)
		}
		cutError(result)
		return result, err
	}
}

// perform waits for the call's turn and then runs work. The work is traced below the
// traceparent parent, if there is one. A panic in work becomes an error.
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

// awaitTurn waits until fewer than callsAtOnce other calls are at work.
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
func (c *call) site(ctx context.Context) (*cluster.Cluster, error) {
	site, err := c.cachedSite(ctx, reuseIfUnchanged)
	if err != nil {
		return nil, err
	}
	return site.Cluster, nil
}

// cachedSite is site for a caller that may hold the cluster for longer.
func (c *call) cachedSite(ctx context.Context, policy cachePolicy) (*cachedCluster, error) {
	site, release, err := c.clusters.acquire(ctx, policy, c.note)
	if err != nil {
		validate := c.Commands.Line("", "config", "validate")
		return nil, advise(err, "the configuration cannot be used; ask the user to run: "+validate)
	}
	c.releases = append(c.releases, release)
	return site, nil
}

// read runs a read command.
func (c *call) read(ctx context.Context, args ...string) (render.Result, render.Format, error) {
	site, err := c.site(ctx)
	if err != nil {
		return render.Result{}, render.Format{}, err
	}
	return c.Commands.Read(ctx, Request{Site: site, Args: args, Note: c.note})
}

// note adds a line to the notes of the call's result, unless the line is there already.
// One line more than maxLines is kept, so that the result can say that there are more.
func (c *call) note(line string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if len(c.notes) <= maxLines && !slices.Contains(c.notes, line) {
		c.notes = append(c.notes, line)
	}
}

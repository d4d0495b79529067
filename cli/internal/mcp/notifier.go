package mcp

import (
	"context"
	"fmt"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/clusterctl/clusterctl/pkg/progress"
)

const (
	notifyAtMostEvery = 200 * time.Millisecond
	// notifyAtLeastEvery keeps a client that times out on silence from cancelling a slow change.
	notifyAtLeastEvery = 10 * time.Second
	catchUpTime        = time.Second
	// pingsEndAt is the first protocol in which a server may not send one.
	pingsEndAt = "2026-07-28"
)

// A notifier sends a call's progress, without ever making the work wait for the
// client. It is nil if the client wants none.
type notifier struct {
	latest        chan string
	stopped, done chan struct{}

	// Events come one at a time.
	step           string
	total, targets int
}

func startNotifier(ctx context.Context, request *sdk.CallToolRequest) *notifier {
	params := sdk.ProgressNotificationParams{ProgressToken: request.Params.GetProgressToken()}
	if params.ProgressToken == nil {
		return nil
	}
	n := &notifier{latest: make(chan string, 1), stopped: make(chan struct{}), done: make(chan struct{})}
	go func() {
		defer close(n.done)
		defer func() {
			if params.Progress > 0 {
				letCatchUp(ctx, request)
			}
		}()
		for {
			// The pause comes first, so that a quick call sends nothing.
			select {
			case <-time.After(notifyAtMostEvery):
			case <-n.stopped:
				return
			}
			select {
			case params.Message = <-n.latest:
			case <-time.After(notifyAtLeastEvery):
			case <-n.stopped:
				return
			}
			// It must rise, and no total is known for all the steps of a call.
			params.Progress++
			_ = request.Session.NotifyProgress(ctx, new(params)) // the result will meet the same error
		}
	}()
	return n
}

// letCatchUp waits until the client has handled what was sent. The TypeScript client
// takes a result ahead of a notification that it reads with it, and then reports that
// notification as an error.
func letCatchUp(ctx context.Context, request *sdk.CallToolRequest) {
	if request.ProtocolVersion() < pingsEndAt && ctx.Err() == nil {
		ctx, cancel := context.WithTimeout(ctx, catchUpTime)
		defer cancel()
		_ = request.Session.Ping(ctx, nil) // the result goes out in any case
	}
}

// say replaces a message that has not been sent.
func (n *notifier) say(message string) {
	for n != nil {
		select {
		case n.latest <- message:
			return
		case <-n.latest:
		}
	}
}

func (n *notifier) listen(e progress.Event) {
	switch {
	case n == nil:
		return
	case e.Kind == progress.Step && e.Type == progress.Started && e.Total > 0:
		n.step = e.Name
		n.total = e.Total
		n.targets = 0
	case e.Kind == progress.Target && e.Type == progress.Ended && n.targets < n.total:
		n.targets++
	default:
		return
	}
	n.say(fmt.Sprintf("%s: %d of %d", n.step, n.targets, n.total))
}

// stop returns when nothing more will be sent.
func (n *notifier) stop() {
	if n != nil {
		close(n.stopped)
		<-n.done
	}
}

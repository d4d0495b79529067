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
	// catchUpTime is how long letCatchUp waits for the client.
	catchUpTime = time.Second
	// pingsEndAt is the first protocol in which a server may not send a ping.
	pingsEndAt = "2026-07-28"
)

// A notifier sends a call's progress, without ever making the work wait for the
// client. A nil notifier does nothing, and serves a client that wants no progress.
type notifier struct {
	latest  chan string   // holds the message that has not been sent yet
	stopped chan struct{} // closed by stop
	done    chan struct{} // closed when nothing more will be sent

	// The current step. These need no lock, because events come one at a time.
	step  string
	total int // its targets
	ended int // those of its targets that have ended
}

// startNotifier returns nil if the request asks for no progress.
func startNotifier(ctx context.Context, request *sdk.CallToolRequest) *notifier {
	token := request.Params.GetProgressToken()
	if token == nil {
		return nil
	}
	n := &notifier{
		latest:  make(chan string, 1),
		stopped: make(chan struct{}),
		done:    make(chan struct{}),
	}
	go func() {
		defer close(n.done)
		sent := n.sendUntilStopped(ctx, request.Session, token)
		if sent > 0 {
			letCatchUp(ctx, request)
		}
	}()
	return n
}

// sendUntilStopped sends each new message, and repeats the last message after a long
// silence. It returns the number of notifications.
func (n *notifier) sendUntilStopped(ctx context.Context, session *sdk.ServerSession, token any) int {
	sent := 0
	message := ""
	for {
		// The pause comes first, so that a quick call sends nothing.
		select {
		case <-time.After(notifyAtMostEvery):
		case <-n.stopped:
			return sent
		}
		select {
		case message = <-n.latest:
		case <-time.After(notifyAtLeastEvery):
		case <-n.stopped:
			return sent
		}
		// The protocol wants a number that rises, and no total is known for all the steps
		// of a call. So the number only counts the notifications.
		sent++
		params := &sdk.ProgressNotificationParams{ProgressToken: token, Message: message, Progress: float64(sent)}
		_ = session.NotifyProgress(ctx, params) // sending the result will meet the same error
	}
}

// letCatchUp waits until the client has handled the notifications. If the TypeScript
// client reads a notification and the result together, it handles the result first,
// and then reports the notification as an error.
func letCatchUp(ctx context.Context, request *sdk.CallToolRequest) {
	if request.ProtocolVersion() >= pingsEndAt || ctx.Err() != nil {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, catchUpTime)
	defer cancel()
	_ = request.Session.Ping(ctx, nil) // the result goes out in any case
}

// say sets the next message to send, in place of a message that has not been sent yet.
func (n *notifier) say(message string) {
	if n == nil {
		return
	}
	for {
		select {
		case n.latest <- message:
			return
		case <-n.latest:
		}
	}
}

// listen counts the targets of the current step.
func (n *notifier) listen(e progress.Event) {
	switch {
	case n == nil:
		return
	case e.Kind == progress.Step && e.Type == progress.Started && e.Total > 0:
		n.step = e.Name
		n.total = e.Total
		n.ended = 0
	case e.Kind == progress.Target && e.Type == progress.Ended && n.ended < n.total:
		n.ended++
	default:
		return
	}
	n.say(fmt.Sprintf("%s: %d of %d", n.step, n.ended, n.total))
}

// stop returns when nothing more will be sent.
func (n *notifier) stop() {
	if n != nil {
		close(n.stopped)
		<-n.done
	}
}

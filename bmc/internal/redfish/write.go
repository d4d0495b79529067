package redfish

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/stmcginnis/gofish/common"
	schema "github.com/stmcginnis/gofish/redfish"

	"github.com/clusterctl/clusterctl/pkg/fault"
	"github.com/clusterctl/clusterctl/pkg/progress"
)

// How a task is followed. The pause between two polls doubles from the first to the longest.
const (
	taskTimeout      = 2 * time.Minute
	firstTaskPause   = 100 * time.Millisecond
	longestTaskPause = 2 * time.Second
)

// Post sends body once, and follows the task that it may start.
func (c *Conn) Post(ctx context.Context, link string, body []byte) (Reply, error) {
	return c.write(ctx, request{method: http.MethodPost, link: link, body: body})
}

// write sends a request once, and follows the task that it may start.
func (c *Conn) write(ctx context.Context, r request) (Reply, error) {
	reply, err := c.do(ctx, r)
	if err != nil {
		return reply, err
	}
	t, err := readTask(r.link, reply)
	if err != nil {
		return reply, outcomeUnknown(err)
	}
	monitor := reply.Header.Get("Location")
	if t.TaskState != "" {
		monitor = cmp.Or(t.Path, monitor, t.TaskMonitor) // the task outlives its monitor
	}
	if monitor == "" || !t.isRunning(reply.Status) {
		return reply, t.failure()
	}
	return c.followTask(ctx, monitor)
}

// handOver sends a request once, and leaves the task that it may start. It is for work that
// ends only after a restart.
func (c *Conn) handOver(ctx context.Context, r request) (Reply, error) {
	reply, err := c.do(ctx, r)
	if err != nil {
		return reply, err
	}
	t, err := readTask(r.link, reply)
	if err != nil {
		return reply, outcomeUnknown(err)
	}
	return reply, t.failure()
}

// followTask polls a task until it has ended, and returns the last answer.
func (c *Conn) followTask(ctx context.Context, monitor string) (Reply, error) {
	lostTrack := func(err error) error {
		return outcomeUnknown(fmt.Errorf("accepted, but its task could not be followed: %w", err))
	}
	deadline := time.Now().Add(taskTimeout)
	for pause := firstTaskPause; time.Now().Before(deadline); pause = min(2*pause, longestTaskPause) {
		if err := progress.Sleep(ctx, pause); err != nil {
			return Reply{}, lostTrack(err)
		}
		reply, err := c.Get(ctx, monitor)
		// A monitor ends with the answer that the request itself would have had.
		if status := Status(err); status == http.StatusBadRequest || status == http.StatusConflict {
			return reply, fmt.Errorf("the task failed: %s", err.Error())
		}
		if err != nil {
			return reply, lostTrack(err)
		}
		t, err := readTask(monitor, reply)
		if err != nil {
			return reply, lostTrack(err)
		}
		if !t.isRunning(reply.Status) {
			return reply, t.failure()
		}
	}
	err := outcomeUnknown(fmt.Errorf("the task %s still runs after %v", monitor, taskTimeout))
	return Reply{}, fault.Mark(err, fault.ErrTimeout)
}

// A task is the body of any successful answer to a write. It has no TaskState if the
// write has started no task.
type task struct {
	Link
	TaskState   schema.TaskState
	TaskStatus  common.Health
	TaskMonitor string
	Messages    []common.ErrExtendedInfo
	Error       *common.Error
}

func readTask(link string, reply Reply) (task, error) {
	var t task
	if len(bytes.TrimSpace(reply.Body)) == 0 {
		return t, nil
	}
	err := decode(link, reply.Body, &t)
	return t, err
}

// isRunning goes by the task's state, or else by the HTTP status of the answer.
func (t task) isRunning(httpStatus int) bool {
	if t.TaskState == "" {
		return httpStatus == http.StatusAccepted
	}
	return t.TaskState != schema.CompletedTaskState && !t.wasAborted()
}

func (t task) wasAborted() bool {
	switch t.TaskState {
	case schema.ExceptionTaskState, schema.KilledTaskState, schema.CancelledTaskState:
		return true
	default:
		return false
	}
}

// failure returns the error that the body tells of, or nil.
func (t task) failure() error {
	if t.wasAborted() || t.TaskStatus == common.CriticalHealth {
		_, text := messagesOf(&common.Error{Message: "it gives no reason", ExtendedInfos: t.Messages})
		return fmt.Errorf("the task ended in %s: %s", t.TaskState, text)
	}
	if t.Error == nil {
		return nil
	}
	// Some firmware reports its success in an error object.
	ids, text := messagesOf(t.Error)
	for _, id := range append(ids, t.Error.Code) {
		if strings.HasSuffix(id, "Success") || strings.HasSuffix(id, "ResetRequired") {
			return nil
		}
	}
	return &statusError{status: http.StatusBadRequest, messageIDs: ids, text: "refused: " + text}
}

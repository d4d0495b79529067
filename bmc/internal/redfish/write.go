package redfish

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/stmcginnis/gofish/common"
	schema "github.com/stmcginnis/gofish/redfish"

	"github.com/clusterctl/clusterctl/pkg/fault"
	"github.com/clusterctl/clusterctl/pkg/progress"
)

const taskPatience = 2 * time.Minute

// Post sends body once, and follows the task that it may start.
func (c *Conn) Post(ctx context.Context, link string, body []byte) (Reply, error) {
	return c.write(ctx, http.MethodPost, link, body, "")
}

func (c *Conn) write(ctx context.Context, method, link string, body []byte, ifMatch string) (Reply, error) {
	reply, err := c.do(ctx, method, link, body, ifMatch)
	if err != nil {
		return reply, err
	}
	t, err := readTask(link, reply)
	if err != nil {
		return reply, unknownOutcome(err)
	}
	monitor := reply.Header.Get("Location")
	if t.TaskState != "" {
		monitor = cmp.Or(t.Path, monitor, t.TaskMonitor) // the task outlives its monitor
	}
	if monitor == "" {
		return reply, t.failure()
	}
	deadline := time.Now().Add(taskPatience)
	for pause := 100 * time.Millisecond; t.running(reply.Status); pause = min(2*pause, 2*time.Second) {
		if time.Now().After(deadline) {
			return reply, fault.Mark(unknownOutcome(fmt.Errorf("the task %s still runs after %v", monitor, taskPatience)), fault.ErrTimeout)
		}
		if err = progress.Sleep(ctx, pause); err == nil {
			reply, err = c.Get(ctx, monitor)
		}
		// A monitor ends with the answer that the request itself would have had.
		if status := Status(err); status == http.StatusBadRequest || status == http.StatusConflict {
			return reply, fmt.Errorf("the task failed: %s", err.Error())
		}
		if err == nil {
			t, err = readTask(monitor, reply)
		}
		if err != nil {
			return reply, unknownOutcome(fmt.Errorf("accepted, but its task could not be followed: %w", err))
		}
	}
	return reply, t.failure()
}

// task is the body of any successful answer to a write.
type task struct {
	Link
	TaskState   schema.TaskState
	TaskStatus  common.Health
	TaskMonitor string
	Messages    []common.ErrExtendedInfo
	Error       *common.Error
}

func readTask(link string, reply Reply) (t task, err error) {
	if len(bytes.TrimSpace(reply.Body)) > 0 {
		err = decode(link, reply.Body, &t)
	}
	return t, err
}

var badEnds = []schema.TaskState{schema.ExceptionTaskState, schema.KilledTaskState, schema.CancelledTaskState}

func (t task) running(status int) bool {
	if t.TaskState == "" {
		return status == http.StatusAccepted
	}
	return t.TaskState != schema.CompletedTaskState && !slices.Contains(badEnds, t.TaskState)
}

func (t task) failure() error {
	if slices.Contains(badEnds, t.TaskState) || t.TaskStatus == common.CriticalHealth {
		_, text := messages(&common.Error{Message: "it gives no reason", ExtendedInfos: t.Messages})
		return fmt.Errorf("the task ended in %s: %s", t.TaskState, text)
	}
	if t.Error == nil {
		return nil
	}
	// Some firmware wraps its good news in an error object.
	ids, text := messages(t.Error)
	for _, id := range append(ids, t.Error.Code) {
		if strings.HasSuffix(id, "Success") || strings.HasSuffix(id, "ResetRequired") {
			return nil
		}
	}
	return &statusError{status: http.StatusBadRequest, ids: ids, text: "refused: " + text}
}

// A Version is a resource as it was read, with the tags that a write may need.
type Version struct {
	Link
	BodyTag   string `json:"@odata.etag"`
	headerTag string
}

func (v *Version) version() *Version { return v }

// versioned is a resource that embeds [Version].
type versioned interface{ version() *Version }

// ReadVersion is [Conn.Read] for a resource that may be patched.
func (c *Conn) ReadVersion(ctx context.Context, link string, v versioned) error {
	reply, err := c.Get(ctx, link)
	if err != nil {
		return err
	}
	err = decode(link, reply.Body, v)
	v.version().Path, v.version().headerTag = link, reply.Header.Get("ETag")
	return err
}

// tags lists the forms of If-Match that one firmware or another insists on. The
// empty one is none at all.
func (v Version) tags() []string {
	var tags []string
	plain := strings.Replace(cmp.Or(v.headerTag, v.BodyTag), `-gzip"`, `"`, 1)
	strong := strings.TrimPrefix(plain, "W/")
	for _, tag := range []string{v.headerTag, v.BodyTag, plain, strong, strings.Trim(strong, `"`)} {
		if tag != "" && !slices.Contains(tags, tag) {
			tags = append(tags, tag)
		}
	}
	return append(tags, "")
}

// Patch writes properties. It sends again only what the BMC has refused outright.
func (c *Conn) Patch(ctx context.Context, v Version, properties any) error {
	body, err := json.Marshal(properties)
	if err != nil {
		return err
	}
	var refusal error
	for _, tag := range append(v.tags(), "*") {
		if tag == "*" && !wantsTag(err) {
			break
		}
		_, err = c.write(ctx, http.MethodPatch, v.Path, body, tag)
		switch status := Status(err); {
		case wantsTag(err):
		case (status == http.StatusBadRequest || status == http.StatusNotImplemented) && !aboutProperty(err):
			refusal = err // perhaps of the header itself
		default:
			return err
		}
	}
	return cmp.Or(refusal, err)
}

func wantsTag(err error) bool {
	return Status(err) == http.StatusPreconditionFailed || Status(err) == http.StatusPreconditionRequired
}

// Rejected reports whether err says that a write was not valid and did nothing,
// so that another wording of it may be tried.
func Rejected(err error) bool {
	return Status(err) == http.StatusBadRequest || Status(err) == http.StatusMethodNotAllowed
}

package eventlog

import (
	"fmt"
	"math/rand/v2"

	"github.com/clusterctl/clusterctl/pkg/progress"
)

const formatVersion = 1

// timeLayout keeps trailing zeros, so that times can be sorted as text.
const timeLayout = "2006-01-02T15:04:05.000000000Z"

// A header is the first line of a run.
type header struct {
	V          int    `json:"v"`
	Type       string `json:"type"`
	Run        string `json:"run"`
	Trace      string `json:"trace"`
	Version    string `json:"version,omitempty"`
	Parent     string `json:"parent,omitempty"`
	TraceFlags string `json:"traceFlags,omitempty"`
	TraceState string `json:"traceState,omitempty"`
}

func newHeader(options Options) header {
	t := options.Trace
	if t.ID == (progress.TraceID{}) {
		t = JoinTrace("", "")
	}
	h := header{
		V:       formatVersion,
		Type:    "trace",
		Run:     fmt.Sprintf("%016x", rand.Uint64()),
		Trace:   t.ID.String(),
		Version: options.Version,
	}
	if t.Parent != 0 {
		h.Parent = t.Parent.String()
		h.TraceFlags = fmt.Sprintf("%02x", t.Flags)
		h.TraceState = t.State
	}
	return h
}

// A record is the line of one event.
type record struct {
	V          int             `json:"v"`
	Run        string          `json:"run"`
	Trace      string          `json:"trace"`
	Seq        int             `json:"seq"`
	Time       string          `json:"time"`
	Type       progress.Type   `json:"type"`
	Span       string          `json:"span"`
	Parent     string          `json:"parent,omitempty"`
	Kind       progress.Kind   `json:"kind,omitempty"`
	Name       string          `json:"name,omitempty"`
	Message    string          `json:"message,omitempty"`
	State      progress.State  `json:"state,omitempty"`
	Node       string          `json:"node,omitempty"`
	Host       string          `json:"host,omitempty"`
	Role       string          `json:"role,omitempty"`
	Total      int             `json:"total,omitempty"`
	Limit      int             `json:"limit,omitempty"`
	Batch      string          `json:"batch,omitempty"`
	Timeout    float64         `json:"timeout,omitempty"`
	Method     string          `json:"method,omitempty"`
	Path       string          `json:"path,omitempty"`
	HTTPStatus int             `json:"httpStatus,omitempty"`
	Exit       *int            `json:"exit,omitempty"`
	Stream     progress.Stream `json:"stream,omitempty"`
	Status     progress.Status `json:"status,omitempty"`
	Class      progress.Cause  `json:"class,omitempty"`
	Err        string          `json:"err,omitempty"`
}

// newRecord returns the line for the event with the number seq, in the run that h began.
func newRecord(h header, seq int, e progress.Event) record {
	r := record{
		V:          h.V,
		Run:        h.Run,
		Trace:      h.Trace,
		Seq:        seq,
		Time:       e.Time.UTC().Format(timeLayout),
		Type:       e.Type,
		Span:       e.Span.String(),
		Kind:       e.Kind,
		Name:       e.Name,
		Message:    e.Message,
		State:      e.State,
		Node:       e.Node,
		Host:       e.Host,
		Role:       e.Role,
		Total:      e.Total,
		Limit:      e.Limit,
		Timeout:    e.Timeout.Seconds(),
		Method:     e.Method,
		Path:       e.Path,
		HTTPStatus: e.HTTPStatus,
		Exit:       e.Exit,
		Stream:     e.Stream,
		Status:     e.Status,
		Class:      e.Cause(),
		Err:        e.Reason(),
	}
	if e.Parent != 0 {
		r.Parent = e.Parent.String()
	}
	if e.Batches > 0 {
		r.Batch = fmt.Sprintf("%d/%d", e.Batch, e.Batches)
	}
	switch {
	case e.Size > 0:
		r.Message = fmt.Sprintf("%d of %d bytes", e.Bytes, e.Size)
	case e.Bytes > 0:
		r.Message = fmt.Sprintf("%d bytes", e.Bytes)
	}
	return r
}

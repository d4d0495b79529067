package eventlog

import (
	"crypto/rand"
	"encoding/binary"
	"encoding/hex"
	"regexp"
	"strings"

	"github.com/clusterctl/clusterctl/pkg/progress"
)

// A Trace is the trace that a run belongs to, as in W3C Trace Context.
type Trace struct {
	ID progress.TraceID

	// Set only if the trace was begun elsewhere.
	Parent progress.ID
	Flags  byte
	State  string
}

const maxTraceState = 512

// JoinTrace continues the trace that the values of TRACEPARENT and TRACESTATE
// describe. If traceparent is empty or malformed it begins a new trace, as the
// standard asks. A state that is too long or not printable is dropped.
func JoinTrace(traceparent, tracestate string) Trace {
	t, ok := parseParent(strings.TrimSpace(traceparent))
	if !ok {
		t = Trace{}
		rand.Read(t.ID[:])
		return t
	}
	unprintable := func(r rune) bool { return (r < ' ' || r > '~') && r != '\t' }
	state := strings.TrimSpace(tracestate)
	if len(state) <= maxTraceState && !strings.ContainsFunc(state, unprintable) {
		t.State = state
	}
	return t
}

func parseParent(text string) (t Trace, ok bool) {
	if text == "" {
		return t, false
	}
	fields := regexp.MustCompile(`^([0-9a-f]{2})-([0-9a-f]{32})-([0-9a-f]{16})-([0-9a-f]{2})(-.*)?$`).FindStringSubmatch(text)
	// Only versions later than 00 may have more fields.
	if fields == nil || fields[1] == "ff" || fields[1] == "00" && fields[5] != "" {
		return t, false
	}
	raw, _ := hex.DecodeString(fields[2] + fields[3] + fields[4])
	t = Trace{ID: progress.TraceID(raw), Parent: progress.ID(binary.BigEndian.Uint64(raw[16:])), Flags: raw[24]}
	return t, t.ID != progress.TraceID{} && t.Parent != 0
}

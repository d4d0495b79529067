package eventlog

import (
	"crypto/rand"
	"encoding/binary"
	"encoding/hex"
	"strings"

	"github.com/clusterctl/clusterctl/pkg/progress"
)

// A Trace is the trace that a run belongs to, as in W3C Trace Context.
type Trace struct {
	ID progress.TraceID

	// The other fields are set only if the trace was begun elsewhere.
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

// parseParent reads a traceparent, which is VERSION-TRACE-PARENT-FLAGS in
// hexadecimal digits. It reports whether the text is valid.
func parseParent(text string) (Trace, bool) {
	fields := strings.SplitN(text, "-", 5)
	if len(fields) < 4 {
		return Trace{}, false
	}
	var (
		version [1]byte
		id      progress.TraceID
		parent  [8]byte
		flags   [1]byte
	)
	for i, into := range [][]byte{version[:], id[:], parent[:], flags[:]} {
		if !decodeHex(into, fields[i]) {
			return Trace{}, false
		}
	}
	// The standard forbids version ff, and only versions after 00 may have more fields.
	if version[0] == 0xff || (version[0] == 0 && len(fields) > 4) {
		return Trace{}, false
	}
	t := Trace{ID: id, Parent: progress.ID(binary.BigEndian.Uint64(parent[:])), Flags: flags[0]}
	valid := t.ID != progress.TraceID{} && t.Parent != 0
	return t, valid
}

// decodeHex fills into from text. It reports whether text has just enough digits, all in lower case.
func decodeHex(into []byte, text string) bool {
	if len(text) != hex.EncodedLen(len(into)) || text != strings.ToLower(text) {
		return false
	}
	_, err := hex.Decode(into, []byte(text))
	return err == nil
}

package progress

import (
	"context"
	"encoding/hex"
)

// A TraceID ties together the events and audit records of one piece of work,
// as in W3C Trace Context.
type TraceID [16]byte

// String returns 32 hexadecimal digits, or nothing for the zero TraceID.
func (t TraceID) String() string {
	if t == (TraceID{}) {
		return ""
	}
	return hex.EncodeToString(t[:])
}

type traceKey struct{}

// WithTrace returns a context whose work belongs to the trace.
func WithTrace(ctx context.Context, t TraceID) context.Context {
	return context.WithValue(ctx, traceKey{}, t)
}

// TraceOf returns the trace of ctx, or the zero TraceID.
func TraceOf(ctx context.Context) TraceID {
	t, _ := ctx.Value(traceKey{}).(TraceID)
	return t
}

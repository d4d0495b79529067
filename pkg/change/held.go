package change

import (
	"context"
	"regexp"
	"strings"
)

// A rolling run holds a node by its id in the reason of the drain. A node that was
// drained before keeps its reason, and has the id in its comment instead.
var (
	heldReason  = regexp.MustCompile(`\brolling run ([a-z2-7]{8}): `)
	heldComment = regexp.MustCompile(`\[rolling run ([a-z2-7]{8})\]`)
)

// HoldingRun returns the id of the rolling run that holds a node, from the node's reason
// and comment in the scheduler. It is empty if no run holds it. A run does not hold a node
// on which it has failed, since that node is waiting for a repair.
func HoldingRun(reason, comment string) string {
	match := heldReason.FindStringSubmatch(reason)
	if match == nil {
		match = heldComment.FindStringSubmatch(comment)
	}
	if match == nil {
		return ""
	}
	id := match[1]
	if strings.Contains(reason, "rolling run "+id+" failed at ") {
		return ""
	}
	return id
}

type runKey struct{}

// WithinRun marks a context as that of a rolling run's stages. A job check that is
// made with it passes the nodes which that run holds.
func WithinRun(ctx context.Context, id string) context.Context {
	return context.WithValue(ctx, runKey{}, id)
}

// RunOf returns the id that [WithinRun] was given, or "" outside a run.
func RunOf(ctx context.Context) string {
	id, _ := ctx.Value(runKey{}).(string)
	return id
}

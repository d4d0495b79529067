package command

import (
	"context"
	"crypto/rand"

	"github.com/clusterctl/clusterctl/pkg/progress"
)

// startProgress opens the command's span. The function finish ends it, after the
// result and the error have been written.
func (s *session) startProgress(ctx context.Context) (_ context.Context, finish func(error), _ error) {
	var trace progress.TraceID
	_, _ = rand.Read(trace[:])
	ctx, span := progress.Start(progress.WithTrace(ctx, trace), progress.Info{Kind: progress.Command, Name: s.name()})
	return ctx, span.End, nil
}

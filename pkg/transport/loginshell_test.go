package transport

import (
	"context"
	"fmt"
	"io"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/clusterctl/clusterctl/pkg/fault"
)

type pager struct{}

func (pager) Write(p []byte) (int, error) {
	time.Sleep(time.Hour)
	return len(p), nil
}

func TestASlowReaderIsNotTakenForASilentHost(t *testing.T) {
	for silence, want := range map[time.Duration]fault.Class{time.Second: fault.OK, 24 * time.Hour: fault.Unreachable} {
		synctest.Test(t, func(t *testing.T) {
			mark := func(word string) string { return markOpen + nonce() + word + string(markClose) }
			shell := LoginShell(func(ctx context.Context, _ string, _ io.Reader, stdout, stderr io.Writer) (int, error) {
				fmt.Fprint(stdout, mark("start"), "text")
				select {
				case <-ctx.Done():
					return 0, context.Cause(ctx)
				case <-time.After(silence):
				}
				fmt.Fprint(io.MultiWriter(stdout, stderr), mark("exit 0"))
				return 0, nil
			})
			_, err := shell.Run(t.Context(), Target{}, Command{Argv: []string{"true"}, Stdout: pager{}, Timeout: time.Minute}, 0)
			assert.Equal(t, want, fault.Of(err))
		})
	}
}

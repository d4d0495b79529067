package tunnel

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"syscall"
	"time"

	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/change"
)

// PlanStop plans to end a tunnel and wait until it is gone. No other process is
// ever signalled, and it is no error if the tunnel does not run.
func (c *Client) PlanStop(ctx context.Context, gate change.Gate, name string) (*change.Plan[Status], error) {
	return change.Prepare(ctx, local(gate), change.Request{Verb: "stop the tunnel " + name, AllowEmpty: true},
		func(ctx context.Context, _ nodeset.Set) (work change.Work[Status], _ error) {
			s, err := c.Status(ctx, name)
			if s.State == Running {
				work.Actions = []change.Action{{Text: fmt.Sprint("kill -TERM ", s.PID)}}
			} else {
				work.Notes = []string{fmt.Sprintf("the tunnel %s is not running", name)}
			}
			work.Do = func(ctx context.Context) (Status, error) { return c.stop(ctx, s.Tunnel) }
			return work, err
		})
}

func (c *Client) stop(ctx context.Context, t Tunnel) (Status, error) {
	s, err := c.statusOf(ctx, t)
	if err != nil || s.State == Stopped {
		return s, err
	}
	if s.State == Running {
		if err := syscall.Kill(s.PID, syscall.SIGTERM); err != nil && !errors.Is(err, syscall.ESRCH) {
			return s, fmt.Errorf("stopping process %d of the tunnel %s: %w", s.PID, t.Name, err)
		}
		for deadline := time.Now().Add(patience); c.isTunnel(ctx, s.PID, t.Name); time.Sleep(pollInterval) {
			if ctx.Err() != nil {
				return s, context.Cause(ctx)
			}
			if time.Now().After(deadline) {
				return s, fmt.Errorf("the tunnel %s has not ended after %v; run: kill -KILL %d", t.Name, patience, s.PID)
			}
		}
	}
	return Status{Tunnel: t, State: Stopped}, c.forget(t.Name)
}

func (c *Client) forget(name string) error {
	if err := os.Remove(c.file(name, pidSuffix)); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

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
	request := change.Request{Verb: "stop the tunnel " + name, AllowEmpty: true}
	prepare := func(ctx context.Context, _ nodeset.Set) (change.Work[Status], error) {
		var work change.Work[Status]
		s, err := c.Status(ctx, name)
		if err != nil {
			return work, err
		}
		if s.State == Running {
			work.Actions = []change.Action{{Text: fmt.Sprint("kill -TERM ", s.PID)}}
		} else {
			work.Notes = []string{fmt.Sprintf("the tunnel %s is not running", name)}
		}
		work.Do = func(ctx context.Context) (Status, error) { return c.stop(ctx, s.Tunnel) }
		return work, nil
	}
	return change.Prepare(ctx, localGate(gate), request, prepare)
}

// stop ends the tunnel's process if it runs, and removes the record of it.
func (c *Client) stop(ctx context.Context, t Tunnel) (Status, error) {
	s, err := c.statusOf(ctx, t)
	if err != nil || s.State == Stopped {
		return s, err
	}
	if s.State == Running {
		if err := c.terminate(ctx, s); err != nil {
			return s, err
		}
	}
	return Status{Tunnel: t, State: Stopped}, c.removePIDFile(t.Name)
}

// terminate signals the process of a running tunnel, and waits until it has ended.
func (c *Client) terminate(ctx context.Context, s Status) error {
	if err := syscall.Kill(s.PID, syscall.SIGTERM); err != nil && !errors.Is(err, syscall.ESRCH) {
		return fmt.Errorf("stopping process %d of the tunnel %s: %w", s.PID, s.Name, err)
	}
	deadline := time.Now().Add(daemonTimeout)
	for c.isTunnel(ctx, s.PID, s.Name) {
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		if time.Now().After(deadline) {
			return fmt.Errorf("the tunnel %s has not ended after %v; run: kill -KILL %d", s.Name, daemonTimeout, s.PID)
		}
		time.Sleep(pollInterval)
	}
	return nil
}

func (c *Client) removePIDFile(name string) error {
	if err := os.Remove(c.file(name, pidSuffix)); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

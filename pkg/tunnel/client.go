package tunnel

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/change"
	"github.com/clusterctl/clusterctl/pkg/fault"
	"github.com/clusterctl/clusterctl/pkg/transport"
)

// Options configure a [Client]. Dir and SSH must be set.
type Options struct {
	Tunnels []Tunnel
	// Dir holds a file with the process id of each tunnel, and its log. It is an
	// absolute path that is this machine's alone.
	Dir string
	// SSH returns the ssh program with its flags for a host, as sshclient.Client.Command does.
	SSH func(transport.Target) ([]string, error)
	// Binary is the sshuttle program; "sshuttle" if empty.
	Binary string
	// Env is its environment; nil is an empty one.
	Env []string
	// MayAsk lets sudo and ssh prompt on the terminal.
	MayAsk bool
}

// A Client looks after tunnels on this machine. It needs no closing.
type Client struct{ options Options }

// New checks the options. It reads no file and starts nothing.
func New(o Options) (*Client, error) {
	if !filepath.IsAbs(o.Dir) || o.SSH == nil {
		return nil, fault.Errorf(fault.Usage, "a tunnel client needs SSH, and an absolute path as Dir")
	}
	return &Client{o}, nil
}

// Tunnels returns those that are defined.
func (c *Client) Tunnels() []Tunnel { return slices.Clone(c.options.Tunnels) }

// A State says whether a tunnel's process is there.
type State string

// The states.
const (
	Running State = "running"
	Stopped State = "stopped"
	Dead    State = "dead" // a process is recorded, but it is gone or is something else
)

// A Status is how a tunnel is now. One that is no longer defined has only its name.
type Status struct {
	Tunnel
	State State
	// PID and Since are set while it runs.
	PID   int
	Since time.Time
}

const pidSuffix = ".pid"

func (c *Client) file(name, suffix string) string {
	return filepath.Join(c.options.Dir, url.PathEscape(name)+suffix)
}

// Statuses covers the tunnels that are defined, and after them any other that is recorded.
func (c *Client) Statuses(ctx context.Context) ([]Status, error) {
	tunnels := c.Tunnels()
	files, _ := os.ReadDir(c.options.Dir) // there is none before the first start
	for _, file := range files {
		escaped, isRecord := strings.CutSuffix(file.Name(), pidSuffix)
		name, err := url.PathUnescape(escaped)
		if isRecord && err == nil && !slices.ContainsFunc(tunnels, func(t Tunnel) bool { return t.Name == name }) {
			tunnels = append(tunnels, Tunnel{Name: name, Flaw: errors.New("it is no longer defined")})
		}
	}
	statuses := make([]Status, len(tunnels))
	for i, t := range tunnels {
		var err error
		statuses[i], err = c.statusOf(ctx, t)
		if err != nil {
			return nil, err
		}
	}
	return statuses, nil
}

// Status is [Client.Statuses] for one tunnel.
func (c *Client) Status(ctx context.Context, name string) (Status, error) {
	statuses, err := c.Statuses(ctx)
	var names []string
	for _, s := range statuses {
		names = append(names, s.Name)
		if s.Name == name {
			return s, nil
		}
	}
	switch {
	case err != nil:
		return Status{}, err
	case len(names) == 0:
		return Status{}, fault.Errorf(fault.Usage, "no tunnel is named %q; define it under tunnels in the Site", name)
	}
	return Status{}, fault.Errorf(fault.Usage, "no tunnel is named %q; the tunnels are %s", name, strings.Join(names, ", "))
}

func (c *Client) statusOf(ctx context.Context, t Tunnel) (Status, error) {
	s := Status{Tunnel: t, State: Stopped}
	path := c.file(t.Name, pidSuffix)
	text, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return s, nil
	}
	if err != nil {
		return s, fault.Wrap(fault.Usage, err)
	}
	pid, err := strconv.Atoi(strings.TrimSpace(string(text)))
	s.State = Dead
	if err == nil && c.isTunnel(ctx, pid, t.Name) {
		s.State = Running
		s.PID = pid
		if info, err := os.Stat(path); err == nil {
			s.Since = info.ModTime()
		}
	}
	return s, ctx.Err()
}

// isTunnel goes by the command line, since process ids are used again.
func (c *Client) isTunnel(ctx context.Context, pid int, name string) bool {
	if pid <= 0 {
		return false
	}
	line, err := os.ReadFile(fmt.Sprintf("/proc/%d/cmdline", pid))
	if _, noProc := os.Stat("/proc/self"); noProc != nil {
		line, err = exec.CommandContext(ctx, "/bin/ps", "-ww", "-o", "command=", "-p", strconv.Itoa(pid)).Output()
	}
	return err == nil && strings.Contains(strings.ReplaceAll(string(line), "\x00", " "), " --pidfile "+c.file(name, pidSuffix)+" ")
}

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

// local is the gate for a change to no host. Finding the protected ones may take
// the very tunnel that is to be started.
func local(gate change.Gate) change.Gate {
	gate.Protected = nil
	return gate
}

// patience bounds the waits for a daemon to get ready and to end.
const patience, pollInterval = 15 * time.Second, 20 * time.Millisecond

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

package tunnel

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/clusterctl/clusterctl/pkg/fault"
)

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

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

// A Status is the state of a tunnel now. A tunnel that is no longer defined has only its name.
type Status struct {
	Tunnel
	State State
	PID   int       // is set while the tunnel runs
	Since time.Time // is set while the tunnel runs
}

// Statuses returns the status of each tunnel that is defined, and then of any other that is recorded.
func (c *Client) Statuses(ctx context.Context) ([]Status, error) {
	tunnels := c.Tunnels()
	for _, name := range c.recordedNames() {
		isDefined := slices.ContainsFunc(tunnels, func(t Tunnel) bool { return t.Name == name })
		if !isDefined {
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

// recordedNames returns the names of the tunnels that have a file with a process id.
func (c *Client) recordedNames() []string {
	files, _ := os.ReadDir(c.options.Dir) // there is no directory before the first start
	var names []string
	for _, file := range files {
		escaped, isPIDFile := strings.CutSuffix(file.Name(), pidSuffix)
		name, err := url.PathUnescape(escaped)
		if isPIDFile && err == nil {
			names = append(names, name)
		}
	}
	return names
}

// Status is [Client.Statuses] for one tunnel.
func (c *Client) Status(ctx context.Context, name string) (Status, error) {
	statuses, err := c.Statuses(ctx)
	if err != nil {
		return Status{}, err
	}
	var names []string
	for _, s := range statuses {
		if s.Name == name {
			return s, nil
		}
		names = append(names, s.Name)
	}
	advice := "the tunnels are " + strings.Join(names, ", ")
	if len(names) == 0 {
		advice = "define it under tunnels in the Site"
	}
	return Status{}, fault.Errorf(fault.Usage, "no tunnel is named %q; %s", name, advice)
}

// statusOf reads the tunnel's process id, and looks whether that process is the tunnel.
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

// isTunnel reports whether the process is the tunnel of that name. It goes by the
// command line, since process ids are used again.
func (c *Client) isTunnel(ctx context.Context, pid int, name string) bool {
	if pid <= 0 {
		return false
	}
	line, err := commandLine(ctx, pid)
	return err == nil && strings.Contains(line, " --pidfile "+c.file(name, pidSuffix)+" ")
}

// commandLine returns the arguments of a process, separated by spaces.
func commandLine(ctx context.Context, pid int) (string, error) {
	if _, err := os.Stat("/proc/self"); err != nil { // as on macOS
		line, err := exec.CommandContext(ctx, "/bin/ps", "-ww", "-o", "command=", "-p", strconv.Itoa(pid)).Output()
		return string(line), err
	}
	line, err := os.ReadFile(fmt.Sprintf("/proc/%d/cmdline", pid))
	return strings.ReplaceAll(string(line), "\x00", " "), err
}

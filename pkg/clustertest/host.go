package clustertest

import (
	"context"
	"fmt"
	"io"
	"net"
	"path"
	"strconv"
	"time"

	"github.com/clusterctl/clusterctl/pkg/internal/sim"
	"github.com/clusterctl/clusterctl/pkg/internal/sim/shell"
)

// A Host is a test's access to one simulated machine.
type Host struct{ host *sim.Host }

// Host returns the host with that short or full name. It panics if there is none.
func (c *Cluster) Host(name string) Host {
	host := c.site.Host(name)
	if host == nil {
		panic(fmt.Sprintf("clustertest: there is no host %q", name))
	}
	return Host{host}
}

// Addr returns the address of the host's SSH server, or "" behind the gateway.
func (h Host) Addr() string {
	if h.host.BehindGateway {
		return ""
	}
	return net.JoinHostPort(sim.Loopback, strconv.Itoa(h.host.Port()))
}

// A Command is one that a host was given.
type Command struct {
	// User is the account that it ran as, so root under sudo.
	User string
	// Argv is without the script in which clusterctl wraps commands, and has its
	// globs expanded. Another client's line reads sh -c LINE, and a file transfer
	// /usr/lib/openssh/sftp-server.
	Argv []string
}

// Commands returns the commands that the host has started, oldest first.
func (h Host) Commands() []Command {
	var commands []Command
	for _, command := range h.host.Commands() {
		commands = append(commands, Command(command))
	}
	return commands
}

// Connections returns how many connections the host has accepted so far.
func (h Host) Connections() int { return h.host.Connections() }

// A Fault is what is wrong with a host.
type Fault int

// The faults.
const (
	Healthy    = Fault(sim.Healthy)
	Down       = Fault(sim.Down)       // drops its connections and refuses new ones
	Silent     = Fault(sim.Silent)     // accepts connections, and says nothing on any
	ChangedKey = Fault(sim.ChangedKey) // shows a key that known_hosts does not have
	Hung       = Fault(sim.Hung)       // is Down, also for Slurm, until its BMC restarts it
)

// SetFault replaces the host's fault. It fails only if another program has
// taken the port of a host that was down.
func (h Host) SetFault(fault Fault) error { return h.host.SetFault(sim.Fault(fault)) }

// ReadFile returns the content of one of the host's files.
func (h Host) ReadFile(name string) ([]byte, error) {
	if info, err := h.host.Files().Stat(name); err == nil && !info.Mode().IsRegular() {
		return nil, fmt.Errorf("%s is not a regular file", name)
	}
	file, err := h.host.Files().Open(name)
	if err != nil {
		return nil, err
	}
	return io.ReadAll(file)
}

// WriteFile writes one of the host's files, and makes its directories. What is
// new belongs to root and can be read by all.
func (h Host) WriteFile(name string, data []byte) error {
	if err := h.host.Files().MkdirAll(path.Dir(name)); err != nil {
		return err
	}
	file, err := h.host.Files().Create(name)
	if err != nil {
		return err
	}
	_, err = file.Write(data)
	return err
}

// Log adds a message to the host's journal. The program is "kernel" or the name of a service.
func (h Host) Log(at time.Time, program, message string) { h.host.Log(at, program, message) }

// A Program is a simulated program. It returns its exit status, and must return
// soon after ctx ends. A panic ends only the session that ran it.
type Program func(ctx context.Context, call Call) int

// A Call is one run of a [Program].
type Call struct {
	Host   string   // the short name
	User   string   // the account, so root under sudo
	Argv   []string // with the program's name first
	Stdin  io.Reader
	Stdout io.Writer
	Stderr io.Writer
}

// Install puts a program into the host's /usr/bin, in place of any with that name.
func (h Host) Install(name string, program Program) {
	h.host.Install(name, func(p *shell.Process) int {
		return program(p.Context, Call{
			Host:   h.host.Name,
			User:   p.Files.User.Name,
			Argv:   p.Args,
			Stdin:  p.Stdin(),
			Stdout: p.Stdout(),
			Stderr: p.Stderr(),
		})
	})
}

// Install installs a program on every host.
func (c *Cluster) Install(name string, program Program) {
	for _, host := range c.site.Hosts {
		Host{host}.Install(name, program)
	}
}

// Package shell runs shell scripts and simulated programs inside this process.
//
// Parsing and expansion are those of mvdan.cc/sh. Statements are run here and not
// by its interpreter, which has no descriptors above 2 and no real exec, consults
// the real machine in places, and starts goroutines whose panics nobody can catch.
// Nothing in this package can start a process, send a signal or open a real file.
//
// A signal ends the process it is sent to, with its children. It cannot be caught.
package shell

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"strings"
	"syscall"

	"github.com/clusterctl/clusterctl/pkg/internal/sim/vfs"
)

// Exit statuses that shells have agreed on.
const (
	StatusUsage         = 2
	StatusNotExecutable = 126
	StatusNotFound      = 127
	statusSignalled     = 128
)

// DefaultPath is the PATH of a login.
const DefaultPath = "/usr/local/bin:/usr/bin:/usr/sbin"

// The bounds of one session.
const (
	maxTasks  = 256
	maxDepth  = 200
	firstPID  = 4000
	maxPIDs   = 100_000 // each takes memory until the session ends
	maxScript = 1 << 20
)

// A Program is the main function of a simulated program. It returns the exit
// status, and must return soon after the process's context has ended.
type Program func(p *Process) int

// A Signal is the cause with which the context of a killed process ends.
type Signal syscall.Signal

func (s Signal) Error() string { return syscall.Signal(s).String() }

// A Process is the state of a running program. A program may change only a [Process.Fork] of it.
type Process struct {
	Context context.Context
	Args    []string
	Env     map[string]string
	Files   vfs.View

	session *session
	streams streams
	depth   int
}

// Fork returns a copy that can be changed before [Process.Exec].
func (p *Process) Fork() *Process {
	child := *p
	child.Env = maps.Clone(p.Env)
	return &child
}

// Users returns the accounts of the host.
func (p *Process) Users() []vfs.User { return p.session.Users }

// SessionDone is closed when the session is over.
func (p *Process) SessionDone() <-chan struct{} { return p.session.ctx.Done() }

// Failf reports an error under the program's name, and returns status 1.
func (p *Process) Failf(format string, args ...any) int {
	fmt.Fprintf(p.Stderr(), "%s: %s\n", p.Args[0], fmt.Sprintf(format, args...))
	return 1
}

// Fail is like Failf for an error. A broken pipe ends a program silently.
func (p *Process) Fail(err error) int {
	if errors.Is(err, syscall.EPIPE) {
		return statusSignalled + int(syscall.SIGPIPE)
	}
	return p.Failf("%s", vfs.Describe(err))
}

// Printf writes to stdout, and returns the status of a program that ends with that.
func (p *Process) Printf(format string, args ...any) int {
	if _, err := fmt.Fprintf(p.Stdout(), format, args...); err != nil {
		return p.Fail(err)
	}
	return 0
}

// LookPath finds an executable file as execvp does.
func (p *Process) LookPath(name string) (string, error) {
	if strings.Contains(name, "/") {
		return name, p.Files.Access(name, vfs.Execute)
	}
	path, ok := p.Env["PATH"]
	if !ok {
		path = DefaultPath
	}
	for dir := range strings.SplitSeq(path, ":") {
		if dir == "" {
			dir = "."
		}
		file := dir + "/" + name
		if info, err := p.Files.Stat(file); err == nil && !info.IsDir() && p.Files.Access(file, vfs.Execute) == nil {
			return file, nil
		}
	}
	return "", fs.ErrNotExist
}

// Exec runs a program or a script as a child, and returns its status.
func (p *Process) Exec(argv ...string) int {
	file, err := p.LookPath(argv[0])
	var info vfs.Info
	if err == nil {
		info, err = p.Files.Stat(file)
	}
	switch {
	case errors.Is(err, fs.ErrNotExist):
		p.Failf("%s: command not found", argv[0])
		return StatusNotFound
	case err != nil:
		p.Fail(err)
		return StatusNotExecutable
	}
	child := *p
	if info.Program == "" {
		child.Args = append([]string{"sh", "--", file}, argv[1:]...)
		return child.run(Sh)
	}
	child.Args = argv
	return child.run(p.session.Programs(info.Program))
}

func (p *Process) run(program Program) int {
	status := 1
	if p.enterLevel() {
		status = program(p)
	}
	return p.statusUnlessKilled(status)
}

// enterLevel counts one more level of nesting, and reports whether to go on.
func (p *Process) enterLevel() bool {
	p.depth++
	if p.depth > maxDepth {
		p.session.end(sessionError(fmt.Sprintf("commands are nested more than %d deep", maxDepth)))
	}
	return p.Context.Err() == nil
}

// statusUnlessKilled returns status, or 128 plus the signal if the process was killed.
func (p *Process) statusUnlessKilled(status int) int {
	if p.Context.Err() == nil {
		return status
	}
	signal, ok := errors.AsType[Signal](context.Cause(p.Context))
	if !ok {
		signal = Signal(syscall.SIGKILL)
	}
	return statusSignalled + int(signal)
}

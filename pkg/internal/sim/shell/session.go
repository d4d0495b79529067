package shell

import (
	"context"
	"errors"
	"fmt"
	"io"
	"sync"
	"syscall"

	"github.com/clusterctl/clusterctl/pkg/internal/sim/vfs"
)

// A Login says who runs a session, and on what.
type Login struct {
	Files vfs.View
	Users []vfs.User
	Env   map[string]string
	// Programs returns the program that an executable file names.
	Programs func(name string) Program
	// Observe is told of every simple command, possibly from several goroutines.
	Observe func(user vfs.User, argv []string)

	Stdin  io.Reader
	Stdout io.Writer
	Stderr io.Writer
}

// A session is the processes of one login.
type session struct {
	Login
	ctx   context.Context
	end   context.CancelCauseFunc
	tasks sync.WaitGroup
	slots chan struct{}

	mu      sync.Mutex
	lastPID int
	running map[int]context.CancelCauseFunc
}

// Run runs the program as the first process of a session, and ends all that it
// leaves behind. It may return while a Read of Stdin is still blocked.
func (l Login) Run(ctx context.Context, program Program, argv ...string) int {
	s := &session{
		Login:   l,
		slots:   make(chan struct{}, maxTasks),
		lastPID: firstPID,
		running: map[int]context.CancelCauseFunc{},
	}
	s.ctx, s.end = context.WithCancelCause(ctx)
	p := &Process{Context: s.ctx, Args: argv, Env: l.Env, Files: l.Files, session: s}
	p.streams = streams{
		{reader: pipeFrom(s.ctx, l.Stdin)},
		{writer: newSharedWriter(l.Stdout)},
		{writer: newSharedWriter(l.Stderr)},
	}

	status := s.runRecovering(func() int { return p.run(program) })
	s.end(Signal(syscall.SIGHUP))
	s.tasks.Wait()
	if broken, ok := errors.AsType[sessionError](context.Cause(s.ctx)); ok {
		fmt.Fprintf(l.Stderr, "sh: %s\n", broken)
		return statusSignalled + int(syscall.SIGKILL)
	}
	return status
}

// A sessionError ends a whole session.
type sessionError string

func (b sessionError) Error() string { return string(b) }

// runRecovering runs task. A panic in it ends the session, and not the simulator.
func (s *session) runRecovering(task func() int) (status int) {
	defer func() {
		if cause := recover(); cause != nil {
			s.end(sessionError(fmt.Sprint("the simulation failed: ", cause)))
			status = 1
		}
	}()
	return task()
}

// A job is a task that runs beside the one that started it.
type job struct {
	done   chan struct{}
	status int
}

// start runs task in the background. If too many tasks run already, it ends the session.
func (s *session) start(task func() int) *job {
	j := &job{done: make(chan struct{}), status: 1}
	select {
	case s.slots <- struct{}{}:
		s.tasks.Go(func() {
			j.status = s.runRecovering(task)
			<-s.slots
			close(j.done)
		})
	default:
		s.end(sessionError(fmt.Sprintf("fork: more than %d processes", maxTasks)))
		close(j.done)
	}
	return j
}

// register gives p a number by which kill finds it, until release is called.
func (s *session) register(p *Process) (pid int, release func()) {
	ctx, cancel := context.WithCancelCause(p.Context)
	p.Context = ctx
	s.mu.Lock()
	defer s.mu.Unlock()
	s.lastPID++
	if s.lastPID > firstPID+maxPIDs {
		s.end(sessionError(fmt.Sprintf("fork: more than %d shells and jobs in one session", maxPIDs)))
	}
	pid = s.lastPID
	s.running[pid] = cancel
	return pid, func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		delete(s.running, pid)
	}
}

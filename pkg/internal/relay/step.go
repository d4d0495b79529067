package relay

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"sync"
	"time"

	"github.com/clusterctl/clusterctl/pkg/fault"
	"github.com/clusterctl/clusterctl/pkg/transport"
)

// errNoLaunch stops a step before it has sent the command.
var errNoLaunch = errors.New("not all tasks started")

// A step is one run of srun, with one task on each node of a group.
type step struct {
	*group
	relay *Relay
	// stop ends the step with a cause, which is nil if no member needs the step any more.
	stop    context.CancelCauseFunc
	traffic traffic
	// allReady is closed when every task waits for the command.
	allReady chan struct{}
	// lost is a node that has fallen silent. Only watchBeats writes it.
	lost string

	mu sync.Mutex
	// tasks are the members that have reported, by srun's label.
	tasks map[string]*member
	// absent are the members that have not reported yet, by node.
	absent map[string]*member
	// lastMessage is the latest line on stderr that may explain a failure.
	lastMessage string
	// pid is that of srun.
	pid string
}

func newStep(r *Relay, g *group) *step {
	return &step{
		group:    g,
		relay:    r,
		tasks:    map[string]*member{},
		absent:   maps.Clone(g.members),
		allReady: make(chan struct{}),
	}
}

// run runs srun, and ends every member. The exception is a step that some nodes kept from
// getting its command: it ends only those nodes, so that the others can be tried again.
func (s *step) run(ctx context.Context) {
	ctx, s.stop = context.WithCancelCause(ctx)
	stdin, stdinWriter := io.Pipe()
	sent := false
	var helpers sync.WaitGroup
	helpers.Go(func() { sent = s.feed(ctx, stdinWriter) })
	helpers.Go(func() { s.stopWhenAllEnded(ctx) })
	helpers.Go(func() { s.watchBeats(ctx) })

	srun := s.command()
	srun.Stdin = stdin
	srun.Stdout = &lines{each: s.onStdout}
	srun.Stderr = &lines{each: s.onStderr}
	exit, err := s.relay.Runner.Run(ctx, s.relay.Head, srun)
	cause := context.Cause(ctx)
	s.stop(nil)
	_ = stdin.Close()
	helpers.Wait()

	if cause != nil && s.pid != "" && (s.lost != "" || !sent) {
		s.endSrun(context.WithoutCancel(ctx))
	}
	head := s.relay.Head.Hostname()
	switch {
	case !sent && errors.Is(cause, errNoLaunch):
		s.endUnstarted()
	case cause != nil:
		endAll(s.members, cause)
	case err != nil:
		endAll(s.members, fmt.Errorf("srun on %s: %w", head, err))
	case sent:
		why := cmp.Or(s.lastMessage, "the output was cut off")
		endAll(s.members, fault.Errorf(fault.Unreachable, "its task ended early: %s", why))
	default:
		endAll(s.members, &transport.ExitError{Program: "srun", Host: head, Exit: exit, Said: s.lastMessage})
	}
}

// endUnstarted ends the members whose tasks never reported. If some member has ended already, that
// one explains the failed launch, and the others get another try.
func (s *step) endUnstarted() {
	if s.hasEndedMember() {
		return
	}
	why := cmp.Or(s.lastMessage, "no answer")
	endAll(s.absent, fault.Errorf(fault.Unreachable, "Slurm did not start a task there: %s", why))
}

// endAll gives the error to each of the members that has not ended yet.
func endAll(members map[string]*member, err error) {
	for _, m := range members {
		m.end(err)
	}
}

// feed sends the command and its stdin once every task waits for them. It reports whether
// the command has gone out.
func (s *step) feed(ctx context.Context, w *io.PipeWriter) (sent bool) {
	defer w.Close()
	select {
	case <-s.allReady:
	case <-time.After(launchLimit):
		s.stop(errNoLaunch)
		return false
	case <-ctx.Done():
		return false
	}
	if !s.admit() {
		s.stop(errNoLaunch)
		return false
	}
	for _, m := range s.members {
		if !m.markSent() {
			s.stop(errNoLaunch)
			return false
		}
	}
	_, err := io.WriteString(w, s.line+"\n")
	if err == nil && s.relay.Stdin != nil {
		err = s.relay.Stdin(watchedStdin{Writer: w, traffic: &s.traffic})
	}
	if err != nil && !errors.Is(err, io.ErrClosedPipe) {
		s.stop(err)
	}
	return true
}

// stopWhenAllEnded stops the step once every member has its result. It does not wait for srun
// to end by itself, because a background child on a node can hold that up.
func (s *step) stopWhenAllEnded(ctx context.Context) {
	for _, m := range s.members {
		select {
		case <-m.ended:
		case <-ctx.Done():
			return
		}
	}
	s.stop(nil)
}

// endSrun kills an srun that would wait for ever, for a lost node or for a command that is not
// coming. After an interrupt it leaves srun alone, because an interrupt sends the nodes no signal.
func (s *step) endSrun(ctx context.Context) {
	for _, m := range s.members {
		if m.hasEnded() && fault.Of(m.err) == fault.Interrupted {
			return
		}
	}
	// Only INT reaches the tasks without the controller, and only TERM ends the wait.
	kill := transport.Script(`kill -s INT "$1" && kill -s TERM "$1"`, s.pid)
	kill.Timeout = 5 * time.Second
	_, _ = s.relay.Runner.Run(ctx, s.relay.Head, kill) // the results stand either way
}

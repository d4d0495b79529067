package relay

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/clusterctl/clusterctl/pkg/fault"
	"github.com/clusterctl/clusterctl/pkg/transport"
)

// A step is one run of srun.
type step struct {
	*group
	relay *Relay
	stop  context.CancelCauseFunc
	flow  flow

	mu       sync.Mutex
	tasks    map[string]*member // by label
	absent   map[string]*member // by node: those that have not reported yet
	allReady chan struct{}
	said     string
	pid      string // of srun
	lost     string // a node that fell silent; only watchBeats writes it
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

// run ends every member, unless the step never got its command and some of the
// nodes are to blame for that.
func (s *step) run(ctx context.Context) {
	ctx, s.stop = context.WithCancelCause(ctx)
	var helpers sync.WaitGroup
	stdin, feed := io.Pipe()
	sent := false
	helpers.Go(func() { sent = s.feed(ctx, feed) })
	helpers.Go(func() { s.stopWhenUnwanted(ctx) })
	helpers.Go(func() { s.watchBeats(ctx) })

	c := s.command()
	c.Stdin = stdin
	c.Stdout = &lines{each: s.onStdout}
	c.Stderr = &lines{each: s.onStderr}
	exit, err := s.relay.Runner.Run(ctx, s.relay.Head, c)
	cause := context.Cause(ctx)
	s.stop(nil)
	_ = stdin.Close()
	helpers.Wait()

	if cause != nil && s.pid != "" && (s.lost != "" || !sent) {
		s.endSrun(context.WithoutCancel(ctx))
	}
	head := s.relay.Head.Hostname()
	blamed := s.members
	switch {
	case !sent && errors.Is(cause, errNoLaunch):
		if slices.ContainsFunc(slices.Collect(maps.Values(s.members)), (*member).hasEnded) {
			return
		}
		blamed = s.absent
		err = fault.Errorf(fault.Unreachable, "Slurm did not start a task there: %s", cmp.Or(s.said, "no answer"))
	case cause != nil:
		err = cause
	case err != nil:
		err = fmt.Errorf("srun on %s: %w", head, err)
	case sent:
		err = fault.Errorf(fault.Unreachable, "its task ended early: %s", cmp.Or(s.said, "the output was cut off"))
	default:
		err = &transport.ExitError{Program: "srun", Host: head, Exit: exit, Said: s.said}
	}
	for _, m := range blamed {
		m.end(err)
	}
}

// feed sends the command and its stdin once every task waits for them.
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
		err = s.relay.Stdin(watchedStdin{Writer: w, flow: &s.flow})
	}
	if err != nil && !errors.Is(err, io.ErrClosedPipe) {
		s.stop(err)
	}
	return true
}

// stopWhenUnwanted does not wait for srun, which a background child can hold up.
func (s *step) stopWhenUnwanted(ctx context.Context) {
	for _, m := range s.members {
		select {
		case <-m.ended:
		case <-ctx.Done():
			return
		}
	}
	s.stop(nil)
}

// endSrun ends a step that would wait for ever, for a lost node or for a command
// that is not coming. An interrupt leaves it alone, as that sends nodes no signal.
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

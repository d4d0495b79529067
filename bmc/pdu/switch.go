package pdu

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/clusterctl/clusterctl/fanout"
	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/change"
	"github.com/clusterctl/clusterctl/pkg/cleanup"
	"github.com/clusterctl/clusterctl/pkg/fault"
	"github.com/clusterctl/clusterctl/pkg/progress"
)

// A PowerChange is what came of a [PowerRequest] for one outlet.
type PowerChange struct {
	Outlet Outlet
	// Before is empty if the outlet was not read.
	Before PowerState
	// Sent are the commands that the PDU accepted.
	Sent []PowerAction
	// After is the state that was read back. It is empty while a PDU cycles an outlet.
	After PowerState
}

const (
	defaultOffTime = 5 * time.Second
	// interruptedOffTime replaces a longer time after an interrupt. It is not zero, since a
	// power supply needs a moment to run down.
	interruptedOffTime = 2 * time.Second
)

func (v *visit) switchAll(ctx context.Context, nodes nodeset.Set, loads []load, o fanout.Options, r PowerRequest, guard *change.Guard) fanout.Results[[]PowerChange] {
	var firsts []string
	changes := map[string][]PowerChange{}
	firstOf := map[string]string{}
	fed := map[string]nodeset.Set{}
	for _, l := range loads {
		first := l.nodes[0]
		firsts = append(firsts, first)
		fed[first], _ = nodeset.Of(l.nodes...) // they came out of a set
		for _, outlet := range l.outlets {
			changes[first] = append(changes[first], PowerChange{Outlet: outlet})
		}
		for _, node := range l.nodes {
			firstOf[node] = first
		}
	}
	set, _ := nodeset.Of(firsts...) // they came out of a set
	done := map[string]fanout.Result[[]PowerChange]{}
	for _, result := range fanout.Map(ctx, set, o, func(ctx context.Context, first string) ([]PowerChange, error) {
		w := &switching{visit: v, PowerRequest: r, guard: guard, nodes: fed[first], changes: changes[first]}
		return nil, w.run(ctx)
	}) {
		done[result.Node] = result
	}
	var results fanout.Results[[]PowerChange]
	for node := range nodes.All() {
		result := done[firstOf[node]]
		result.Node, result.Value = node, slices.Clone(changes[firstOf[node]])
		results = append(results, result)
	}
	return results
}

// switching is a request at work on one load.
type switching struct {
	*visit
	PowerRequest
	guard   *change.Guard
	nodes   nodeset.Set
	changes []PowerChange
	// pduCycles says that the PDUs have a command for a cycle.
	pduCycles bool
}

func (w *switching) run(ctx context.Context) error {
	if err := w.look(ctx); err != nil {
		return fault.Mark(err, fault.ErrNotSent)
	}
	var err error
	switch w.Action {
	case PowerOn:
		err = w.drive(ctx, w.which(func(c PowerChange) bool { return c.Before != On }), PowerOn)
	case PowerOff:
		err = w.drive(ctx, w.which(func(c PowerChange) bool { return c.Before != Off }), PowerOff)
	case PowerCycle:
		err = w.cycle(ctx)
	}
	return w.withWhatWasSent(err)
}

func (w *switching) look(ctx context.Context) error {
	for i := range w.changes {
		c := &w.changes[i]
		err := w.with(ctx, c.Outlet.PDU, func(s *session) error {
			if err := s.begin(ctx); err != nil {
				return err
			}
			_, w.pduCycles = s.mib.commands[PowerCycle]
			err := c.readBack(ctx, s)
			c.Before = c.After
			return err
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func (w *switching) which(match func(PowerChange) bool) (changes []*PowerChange) {
	for i, c := range w.changes {
		if match(c) {
			changes = append(changes, &w.changes[i])
		}
	}
	return changes
}

// cycle has all outlets off at one time, or a second supply would carry the node through.
func (w *switching) cycle(ctx context.Context) error {
	live, dead := w.which(func(c PowerChange) bool { return c.Before != Off }), w.which(func(c PowerChange) bool { return c.Before == Off })
	switch unknown := w.which(func(c PowerChange) bool { return c.Before == Unknown }); {
	case unknown != nil && !w.OnIfOff:
		return fault.Mark(fmt.Errorf("%v reads neither on nor off; to cycle it even if it is off, give --on-if-off", unknown[0].Outlet), fault.ErrNotSent)
	case live == nil && !w.OnIfOff:
		return fault.Mark(errors.New("its outlets are off, and stay off; to switch them on, give --on-if-off"), fault.ErrNotSent)
	case live == nil:
		return w.drive(ctx, dead, PowerOn)
	case !w.OnIfOff:
		dead = nil
	}
	if len(live) == 1 && dead == nil && w.pduCycles && w.OffTime == 0 {
		return w.send(ctx, live[0], PowerCycle) // the power comes back even if this process does not
	}
	return w.offAndOn(ctx, live, dead)
}

// offAndOn switches the live outlets off, and then those and the dead ones on. What it has
// switched off it switches on again, whatever becomes of the other outlets or of ctx.
func (w *switching) offAndOn(ctx context.Context, live, dead []*PowerChange) error {
	// Each outlet may cost a question, the command and the reading back.
	limit := interruptedOffTime + time.Duration(3*len(w.changes))*w.client.options.Timeout
	defer cleanup.Hold(ctx, "switching on again", limit)()
	defer cleanup.LastWords(ctx, func() string {
		return fmt.Sprintf("the outlets of %v were in the middle of a cycle, and may stay off", w.nodes)
	})()

	err := w.sendAll(ctx, live, PowerOff)
	if err == nil {
		// An on must not overtake an off that the PDU has accepted and not yet carried out.
		err = w.awaitAll(context.WithoutCancel(ctx), live, Off)
	}
	again := w.which(func(c PowerChange) bool { return c.touched() })
	if err == nil {
		again = append(again, dead...)
	} else if again == nil {
		return err
	}
	w.stayOff(ctx)
	for _, c := range again {
		onErr := w.switchOnAgain(context.WithoutCancel(ctx), c)
		if err == nil {
			err = onErr
		} else if onErr != nil {
			err = fault.Errorf(max(fault.Of(err), fault.Of(onErr)), "%w; then %w", err, onErr)
		}
	}
	return err
}

// stayOff is the pause of a cycle. The end of ctx shortens it to interruptedOffTime.
func (w *switching) stayOff(ctx context.Context) {
	began := time.Now()
	offTime := cmp.Or(w.OffTime, defaultOffTime)
	progress.Pause(ctx, "without power", offTime)
	time.Sleep(min(offTime, interruptedOffTime) - time.Since(began))
}

// switchOnAgain does not ask the guard, which has admitted the cycle as a whole.
func (w *switching) switchOnAgain(ctx context.Context, c *PowerChange) error {
	err := w.with(ctx, c.Outlet.PDU, func(s *session) error {
		// A question opens the socket again if an interrupt has closed it. Its answer also
		// tells the PDU's clock: version 3 refuses a command that is 150 s behind that.
		if s.snmp == nil || w.client.options.Security.Version3 {
			_, _ = s.state(ctx, c.Outlet.Number) // the command is sent either way
		}
		return c.send(ctx, s, PowerOn)
	})
	if err != nil {
		return err
	}
	return w.await(ctx, c, On)
}

// drive sends the command to each outlet until one fails, and reads the states back.
func (w *switching) drive(ctx context.Context, changes []*PowerChange, action PowerAction) error {
	if err := w.sendAll(ctx, changes, action); err != nil {
		return err
	}
	if action == PowerOff {
		return w.awaitAll(ctx, changes, Off)
	}
	return w.awaitAll(ctx, changes, On)
}

func (w *switching) sendAll(ctx context.Context, changes []*PowerChange, action PowerAction) error {
	for _, c := range changes {
		if err := w.send(ctx, c, action); err != nil {
			return err
		}
	}
	return nil
}

func (w *switching) awaitAll(ctx context.Context, changes []*PowerChange, goal PowerState) error {
	for _, c := range changes {
		if err := w.await(ctx, c, goal); err != nil {
			return err
		}
	}
	return nil
}

// send waits for the PDU's turn, and then sends a command unless the guard refuses.
func (w *switching) send(ctx context.Context, c *PowerChange, action PowerAction) error {
	return w.with(ctx, c.Outlet.PDU, func(s *session) error {
		if s.lost != nil && !c.touched() {
			return fault.Mark(s.lost, fault.ErrNotSent)
		}
		if err := w.guard.Admit(ctx, w.nodes); err != nil {
			return err
		}
		return c.send(ctx, s, action)
	})
}

// send gives the outlet a command, and records what came of it.
func (c *PowerChange) send(ctx context.Context, s *session, action PowerAction) error {
	err := s.send(ctx, c.Outlet.Number, action)
	if err == nil {
		c.Sent = append(c.Sent, action)
		c.After = ""
	} else if errors.Is(err, fault.ErrOutcomeUnknown) {
		c.After = ""
		if ctx.Err() == nil {
			_ = c.readBack(ctx, s) // a hint for the operator, and it shows whether the PDU is gone
		}
	}
	return err
}

// touched reports whether a command may have had an effect.
func (c *PowerChange) touched() bool { return c.Sent != nil || c.After != c.Before }

func (c *PowerChange) readBack(ctx context.Context, s *session) error {
	state, err := s.state(ctx, c.Outlet.Number)
	if err == nil {
		c.After = state
	}
	return err
}

func (w *switching) await(ctx context.Context, c *PowerChange, goal PowerState) error {
	var deadline time.Time
	for {
		err := w.with(ctx, c.Outlet.PDU, func(s *session) error { return c.readBack(ctx, s) })
		switch {
		case err != nil:
			return fmt.Errorf("the state cannot be read back: %w", err)
		case c.After == goal:
			return nil
		case deadline.IsZero():
			deadline = time.Now().Add(w.client.options.Timeout)
		case time.Now().After(deadline):
			return fmt.Errorf("%v is still %s after %v", c.Outlet, c.After, w.client.options.Timeout)
		}
		if err := progress.Sleep(ctx, 200*time.Millisecond); err != nil {
			return err
		}
	}
}

// withWhatWasSent keeps a node that is half switched from reading "not sent".
func (w *switching) withWhatWasSent(err error) error {
	var sent []string
	for _, c := range w.changes {
		if len(c.Sent) > 0 {
			sent = append(sent, fmt.Sprintf("%v last accepted %s", c.Outlet, c.Sent[len(c.Sent)-1]))
		}
	}
	if err == nil || sent == nil {
		return err
	}
	told := fault.Errorf(fault.Of(err), "%s; %s", err.Error(), strings.Join(sent, ", "))
	for _, mark := range []error{fault.ErrOutcomeUnknown, change.ErrGuarded} {
		if errors.Is(err, mark) {
			told = fault.Mark(told, mark)
		}
	}
	return told
}

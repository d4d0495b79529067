package pdu

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/clusterctl/clusterctl/fanout"
	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/change"
	"github.com/clusterctl/clusterctl/pkg/fault"
	"github.com/clusterctl/clusterctl/pkg/progress"
)

// readBackPause is the time between two reads of an outlet that is yet to follow its command.
const readBackPause = 200 * time.Millisecond

// A groupSwitch is a [PowerRequest] at work on one outletGroup.
type groupSwitch struct {
	pool    *sessionPool
	request PowerRequest
	guard   *change.Guard
	// leader stands for the whole group in the fan-out.
	leader string
	nodes  nodeset.Set
	// changes has an entry for each outlet of the group.
	changes []PowerChange
	// pduCanCycle says that the PDUs have a command for a cycle.
	pduCanCycle bool
}

func newGroupSwitch(pool *sessionPool, r PowerRequest, guard *change.Guard, group outletGroup) *groupSwitch {
	g := &groupSwitch{
		pool:    pool,
		request: r,
		guard:   guard,
		leader:  group.nodes[0],
		nodes:   nodeset.OfValid(group.nodes...),
	}
	for _, outlet := range group.outlets {
		g.changes = append(g.changes, PowerChange{Outlet: outlet})
	}
	return g
}

// switchAll runs each group once, and gives each node the result of its group.
func switchAll(ctx context.Context, nodes nodeset.Set, switches []*groupSwitch, o fanout.Options) powerResults {
	var leaders []string
	switchOf := map[string]*groupSwitch{}
	for _, g := range switches {
		leaders = append(leaders, g.leader)
		for node := range g.nodes.All() {
			switchOf[node] = g
		}
	}
	run := func(ctx context.Context, leader string) ([]PowerChange, error) { return nil, switchOf[leader].run(ctx) }
	resultOf := map[string]fanout.Result[[]PowerChange]{}
	for _, result := range fanout.Map(ctx, nodeset.OfValid(leaders...), o, run) {
		resultOf[result.Node] = result
	}

	var results powerResults
	for node := range nodes.All() {
		g := switchOf[node]
		result := resultOf[g.leader]
		result.Node = node
		result.Value = slices.Clone(g.changes)
		results = append(results, result)
	}
	return results
}

func (g *groupSwitch) run(ctx context.Context) error {
	if err := g.readStates(ctx); err != nil {
		return notSent(err)
	}
	var err error
	switch g.request.Action {
	case PowerOn:
		err = g.switchTo(ctx, g.outletsNotFound(On), PowerOn, On)
	case PowerOff:
		err = g.switchTo(ctx, g.outletsNotFound(Off), PowerOff, Off)
	case PowerCycle:
		err = g.cycle(ctx)
	}
	return g.withWhatWasSent(err)
}

// readStates fills in the state of each outlet before the change.
func (g *groupSwitch) readStates(ctx context.Context) error {
	for i := range g.changes {
		c := &g.changes[i]
		err := g.pool.with(ctx, c.Outlet.PDU, func(s *session) error {
			if err := s.detectMIB(ctx); err != nil {
				return err
			}
			_, g.pduCanCycle = s.mib.commands[PowerCycle]
			return c.readState(ctx, s)
		})
		if err != nil {
			return err
		}
		c.Before = c.After
	}
	return nil
}

// outletsFound returns the outlets that were in a state before the change.
func (g *groupSwitch) outletsFound(state PowerState) []*PowerChange {
	return g.outletsWhere(func(c *PowerChange) bool { return c.Before == state })
}

// outletsNotFound returns the outlets that were in any other state before the change.
func (g *groupSwitch) outletsNotFound(state PowerState) []*PowerChange {
	return g.outletsWhere(func(c *PowerChange) bool { return c.Before != state })
}

func (g *groupSwitch) outletsWhere(matches func(*PowerChange) bool) []*PowerChange {
	var outlets []*PowerChange
	for i := range g.changes {
		if c := &g.changes[i]; matches(c) {
			outlets = append(outlets, c)
		}
	}
	return outlets
}

// switchTo sends a command to the outlets, and waits until they are in the state that it leads to.
func (g *groupSwitch) switchTo(ctx context.Context, outlets []*PowerChange, action PowerAction, goal PowerState) error {
	if err := g.sendAll(ctx, outlets, action); err != nil {
		return err
	}
	return g.waitForAll(ctx, outlets, goal)
}

// sendAll sends a command to each outlet, until one fails.
func (g *groupSwitch) sendAll(ctx context.Context, outlets []*PowerChange, action PowerAction) error {
	for _, c := range outlets {
		if err := g.send(ctx, c, action); err != nil {
			return err
		}
	}
	return nil
}

// send waits for the PDU's turn, and then sends a command unless the guard refuses.
func (g *groupSwitch) send(ctx context.Context, c *PowerChange, action PowerAction) error {
	return g.pool.with(ctx, c.Outlet.PDU, func(s *session) error {
		if s.readErr != nil && !c.touched() {
			return notSent(s.readErr)
		}
		if err := g.guard.Admit(ctx, g.nodes); err != nil {
			return err
		}
		return c.send(ctx, s, action)
	})
}

func (g *groupSwitch) waitForAll(ctx context.Context, outlets []*PowerChange, goal PowerState) error {
	for _, c := range outlets {
		if err := g.waitFor(ctx, c, goal); err != nil {
			return err
		}
	}
	return nil
}

// waitFor reads an outlet until it is in the goal state. The timeout counts from the first
// answer, so that the wait for the PDU's turn does not use it up.
func (g *groupSwitch) waitFor(ctx context.Context, c *PowerChange, goal PowerState) error {
	timeout := g.pool.client.options.Timeout
	var deadline time.Time
	for {
		err := g.pool.with(ctx, c.Outlet.PDU, func(s *session) error { return c.readState(ctx, s) })
		switch {
		case err != nil:
			return fmt.Errorf("the state cannot be read back: %w", err)
		case c.After == goal:
			return nil
		case deadline.IsZero():
			deadline = time.Now().Add(timeout)
		case time.Now().After(deadline):
			return fmt.Errorf("%v is still %s after %v", c.Outlet, c.After, timeout)
		}
		if err := progress.Sleep(ctx, readBackPause); err != nil {
			return err
		}
	}
}

// withWhatWasSent adds to an error the last command that each outlet has accepted. If there
// is any, the error no longer says "not sent", since the node is half switched.
func (g *groupSwitch) withWhatWasSent(err error) error {
	if err == nil {
		return nil
	}
	var sent []string
	for _, c := range g.changes {
		if len(c.Sent) > 0 {
			sent = append(sent, fmt.Sprintf("%v last accepted %s", c.Outlet, c.Sent[len(c.Sent)-1]))
		}
	}
	if len(sent) == 0 {
		return err
	}
	explained := fault.Errorf(fault.Of(err), "%s; %s", err.Error(), strings.Join(sent, ", "))
	for _, mark := range []error{fault.ErrOutcomeUnknown, change.ErrGuarded} {
		if errors.Is(err, mark) {
			explained = fault.Mark(explained, mark)
		}
	}
	return explained
}

// send gives the outlet a command, and records what came of it.
func (c *PowerChange) send(ctx context.Context, s *session, action PowerAction) error {
	err := s.sendCommand(ctx, c.Outlet.Number, action)
	switch {
	case err == nil:
		c.Sent = append(c.Sent, action)
		c.After = ""
	case errors.Is(err, fault.ErrOutcomeUnknown):
		c.After = ""
		if ctx.Err() == nil {
			_ = c.readState(ctx, s) // the state is a hint for the operator, and shows whether the PDU is gone
		}
	}
	return err
}

// touched reports whether a command may have had an effect on the outlet.
func (c *PowerChange) touched() bool { return c.Sent != nil || c.After != c.Before }

// readState puts the outlet's state into After.
func (c *PowerChange) readState(ctx context.Context, s *session) error {
	state, err := s.outletState(ctx, c.Outlet.Number)
	if err != nil {
		return err
	}
	c.After = state
	return nil
}

package pdu

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/clusterctl/clusterctl/pkg/cleanup"
	"github.com/clusterctl/clusterctl/pkg/fault"
	"github.com/clusterctl/clusterctl/pkg/progress"
)

// Marks of a cycle that was not sent, and that [PowerRequest.OnIfOff] would let go ahead.
var (
	// ErrStaysOff marks a node whose outlets are all off.
	ErrStaysOff = errors.New("the outlets are off")
	// ErrMayBeOff marks a node with an outlet that reads neither on nor off.
	ErrMayBeOff = errors.New("an outlet may be off")
)

const (
	defaultOffTime = 5 * time.Second
	// interruptedOffTime replaces a longer time after an interrupt. It is not zero, since a
	// power supply needs a moment to run down.
	interruptedOffTime = 2 * time.Second
)

// cycle has all outlets off at one time, or a second supply would carry the node through.
func (g *groupSwitch) cycle(ctx context.Context) error {
	live := g.outletsNotFound(Off)
	var dead []*PowerChange // the outlets that are off, if they are to be switched on
	if g.request.OnIfOff {
		dead = g.outletsFound(Off)
	} else if err := g.checkIsOn(); err != nil {
		return notSent(err)
	}

	switch {
	case len(live) == 0:
		return g.switchTo(ctx, dead, PowerOn, On)
	case len(live) == 1 && len(dead) == 0 && g.pduCanCycle && g.request.OffTime == 0:
		// After the PDU's own cycle the power comes back, even if this process is killed.
		return g.send(ctx, live[0], PowerCycle)
	default:
		return g.switchOffAndOn(ctx, live, dead)
	}
}

// checkIsOn refuses a group to which a cycle might give power that it does not have now.
func (g *groupSwitch) checkIsOn() error {
	if unknown := g.outletsFound(Unknown); len(unknown) > 0 {
		return fault.Mark(fmt.Errorf("%v reads neither on nor off", unknown[0].Outlet), ErrMayBeOff)
	}
	if len(g.outletsFound(On)) == 0 {
		return fault.Mark(errors.New("its outlets are off, and stay off"), ErrStaysOff)
	}
	return nil
}

// switchOffAndOn switches the live outlets off, and then those and the dead ones on. What it
// has switched off it switches on again, whatever becomes of the other outlets or of ctx.
func (g *groupSwitch) switchOffAndOn(ctx context.Context, live, dead []*PowerChange) error {
	release := g.holdExit(ctx)
	defer release()
	uncancelled := context.WithoutCancel(ctx)

	err := g.sendAll(ctx, live, PowerOff)
	if err == nil {
		// An on must not overtake an off that the PDU has accepted and not yet carried out.
		err = g.waitForAll(uncancelled, live, Off)
	}
	toSwitchOn := g.outletsWhere((*PowerChange).touched)
	if err == nil {
		toSwitchOn = append(toSwitchOn, dead...)
	}
	if len(toSwitchOn) == 0 {
		return err
	}

	g.stayOff(ctx)
	for _, c := range toSwitchOn {
		err = inSequence(err, g.switchOnAgain(uncancelled, c))
	}
	return err
}

// holdExit has the process wait for the cycle before it exits, and name the nodes if it
// cannot. It returns the function to call when the cycle is over.
func (g *groupSwitch) holdExit(ctx context.Context) (release func()) {
	// Each outlet may cost a read, the command and the reading back.
	requests := 3 * len(g.changes)
	limit := interruptedOffTime + time.Duration(requests)*g.pool.client.options.Timeout
	releaseHold := cleanup.Hold(ctx, "switching on again", limit)
	withdrawWords := cleanup.LastWords(ctx, func() string {
		return fmt.Sprintf("the outlets of %v were in the middle of a cycle, and may stay off", g.nodes)
	})
	return func() {
		withdrawWords()
		releaseHold()
	}
}

// stayOff is the pause of a cycle. The end of ctx shortens it to interruptedOffTime.
func (g *groupSwitch) stayOff(ctx context.Context) {
	began := time.Now()
	offTime := cmp.Or(g.request.OffTime, defaultOffTime)
	progress.Pause(ctx, "without power", offTime)
	time.Sleep(min(offTime, interruptedOffTime) - time.Since(began))
}

// switchOnAgain does not ask the guard, which has admitted the cycle as a whole.
func (g *groupSwitch) switchOnAgain(ctx context.Context, c *PowerChange) error {
	err := g.pool.with(ctx, c.Outlet.PDU, func(s *session) error {
		// A read opens the socket again if an interrupt has closed it. Its answer also
		// tells the PDU's clock: version 3 refuses a command that is 150 s behind that clock.
		if s.snmp == nil || s.client.options.Security.Version3 {
			_, _ = s.outletState(ctx, c.Outlet.Number) // the command is sent either way
		}
		return c.send(ctx, s, PowerOn)
	})
	if err != nil {
		return err
	}
	return g.waitFor(ctx, c, On)
}

// inSequence joins two errors as "FIRST; then SECOND". Either may be nil.
func inSequence(first, second error) error {
	if first == nil {
		return second
	}
	if second == nil {
		return first
	}
	return fault.Errorf(max(fault.Of(first), fault.Of(second)), "%w; then %w", first, second)
}

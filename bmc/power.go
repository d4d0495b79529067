package bmc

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
	"github.com/clusterctl/clusterctl/pkg/fault"
	"github.com/clusterctl/clusterctl/pkg/progress"
)

// A PowerState is as Redfish names it. IPMI knows only On and Off.
type PowerState string

// The usual power states.
const (
	On          PowerState = "On"
	Off         PowerState = "Off"
	PoweringOn  PowerState = "PoweringOn"
	PoweringOff PowerState = "PoweringOff"
)

// Power is a node's power state, and the protocol that told it.
type Power struct {
	State    PowerState
	Protocol Protocol
}

// Power reads the power state of each node.
func (c *Client) Power(ctx context.Context, nodes nodeset.Set) fanout.Results[Power] {
	return readAll(ctx, c.fleet(nodes), "power state", readPower)
}

// Power reads the power state.
func (b *BMC) Power(ctx context.Context) (Power, error) { return runOne(ctx, b, readPower) }

func readPower(ctx context.Context, k *call) (p Power, err error) {
	p.Protocol, err = k.read(ctx, func(d driver) (err error) {
		p.State, err = d.power(ctx)
		return err
	})
	return p, err
}

// A PowerAction changes the power state.
type PowerAction string

// The power actions. All but PowerOn take a node down.
const (
	PowerOn    PowerAction = "on"
	PowerOff   PowerAction = "off"   // at once
	PowerSoft  PowerAction = "soft"  // asks the operating system, and never forces
	PowerCycle PowerAction = "cycle" // off and on
	PowerReset PowerAction = "reset" // restarts at once, with the power on
)

// A PowerRequest is an action, and how to go about it.
type PowerRequest struct {
	Action PowerAction
	// OnIfOff has a cycle or reset power on a node that is off. Without it that
	// node fails, since someone may have their hands in it.
	OnIfOff bool
	// Wait returns only when the state is reached, or WaitTimeout has passed. Zero is
	// 2 minutes.
	Wait        bool
	WaitTimeout time.Duration

	// Jobs, if not nil, replaces the job check of [Options.Checks].
	Jobs change.JobCheck
	// AllowReinstall starts a node although it was armed for a reinstall long ago.
	AllowReinstall bool
	// Guard is for [BMC.SetPower] alone, and for a caller who has made one guard for many
	// nodes. It replaces all other checks.
	Guard *change.Guard

	// The rest is for [Client.PlanPower] alone.

	// Batch and Stagger replace those of the [Options] unless they are zero and nil.
	// An action that powers nothing on has batches only if Batch is set.
	Batch   int
	Stagger *time.Duration
	// MaxFailures is how many nodes may fail before the remaining batches are left out.
	MaxFailures int
}

// A PowerChange is what came of a [PowerRequest].
type PowerChange struct {
	Before PowerState
	// Sent is the action that the BMC accepted. It is empty for a node that was in
	// the state already, and PowerOn for one that OnIfOff applied to.
	Sent PowerAction
	// After is the state last seen while waiting.
	After    PowerState
	Protocol Protocol
}

var powerWords = map[PowerAction]struct{ verb, text string }{
	PowerOn:    {"power on", "power on, unless it is on"},
	PowerOff:   {"power off", "force off, unless it is off"},
	PowerSoft:  {"shut down", "ask the operating system to shut down, unless it is off"},
	PowerCycle: {"power cycle", "force off and power on"},
	PowerReset: {"reset", "force a restart"},
}

func (r PowerRequest) check() error {
	switch _, known := powerWords[r.Action]; {
	case !known:
		return fault.Errorf(fault.Usage, "%q is not a power action; use on, off, soft, cycle or reset", r.Action)
	case r.OnIfOff && !r.restarts():
		return fault.Errorf(fault.Usage, "--on-if-off is for cycle and reset, not for %s", r.Action)
	case r.Batch < 0, r.MaxFailures < 0, r.WaitTimeout < 0, r.Stagger != nil && *r.Stagger < 0:
		return fault.Errorf(fault.Usage, "a batch size, pause, timeout or number of failures cannot be negative")
	}
	return nil
}

func (r PowerRequest) restarts() bool { return r.Action == PowerCycle || r.Action == PowerReset }

func (a PowerAction) effect() change.Effect {
	switch a {
	case PowerOn:
		return change.Starts
	case PowerOff, PowerSoft:
		return change.Stops
	default:
		return change.Restarts
	}
}

// PlanPower plans a power action. Each node's state and reset types are read when
// its turn comes, and a node that is in the state already is left alone. A
// [change.Guard] checks all nodes for the plan, and each again just before its request.
func (c *Client) PlanPower(ctx context.Context, g change.Gate, nodes nodeset.Set, r PowerRequest) (*change.Plan[fanout.Results[PowerChange]], error) {
	if err := r.check(); err != nil {
		return nil, err
	}
	words := powerWords[r.Action]
	if r.OnIfOff {
		words.text += "; power on if it is off"
	} else if r.restarts() {
		words.text += "; one that is off stays off"
	}
	return plan(ctx, c, g, nodes, order[PowerChange]{
		verb: words.verb, text: words.text, op: r.apply,
		effect: r.Action.effect(), checks: c.options.Checks.With(r.Jobs, r.AllowReinstall),
		asks: "the power state and the reset types of each node",
		pace: func(count int, o *fanout.Options) string {
			if r.Wait || r.Action == PowerCycle {
				o.Limit = count // a node that waits keeps no other from its turn
			}
			if o.Batch = r.Batch; r.Action == PowerOn || r.Action == PowerCycle || r.OnIfOff {
				o.Batch = cmp.Or(r.Batch, c.options.PowerOnBatch)
			}
			sizes := o.BatchSizes(count)
			if len(sizes) < 2 {
				return ""
			}
			o.Pause, o.StopAfter = *cmp.Or(r.Stagger, &c.options.PowerOnStagger), r.MaxFailures+1
			return fmt.Sprintf("; in %d batches of at most %d, %v apart", len(sizes), sizes[0], o.Pause)
		},
	})
}

// SetPower reads the power state and sends the action, once, if it is needed and the
// guard admits it. There is no preview, so what the guard has to say goes to [Options.Note].
func (b *BMC) SetPower(ctx context.Context, r PowerRequest) (PowerChange, error) {
	if err := r.check(); err != nil {
		return PowerChange{}, err
	}
	guard, err := b.guardFor(ctx, r)
	if err != nil {
		return PowerChange{}, notSent(err)
	}
	return runOne(ctx, b, func(ctx context.Context, k *call) (PowerChange, error) {
		k.guard = guard
		return r.apply(ctx, k)
	})
}

func (b *BMC) guardFor(ctx context.Context, r PowerRequest) (*change.Guard, error) {
	if r.Guard != nil {
		return r.Guard, nil
	}
	node, err := nodeset.Of(b.node)
	if err != nil {
		return nil, err
	}
	options := b.client.options
	guard, err := change.NewGuard(ctx, options.Checks.With(r.Jobs, r.AllowReinstall), r.Action.effect(), node)
	if err != nil {
		return nil, err
	}
	notes, unchecked := guard.Report()
	for _, note := range notes {
		options.Note(note)
	}
	for _, check := range unchecked {
		options.Note("not checked: " + check)
	}
	return guard, nil
}

// decide returns the action that a node in this state needs, if any.
func (r PowerRequest) decide(state PowerState) (PowerAction, error) {
	down := state == Off || state == PoweringOff
	switch {
	case r.Action == PowerOn && (state == On || state == PoweringOn), r.Action == PowerOff && state == Off, r.Action == PowerSoft && down:
		return "", nil
	case r.restarts() && down && r.OnIfOff:
		return PowerOn, nil
	case r.restarts() && down:
		return "", errors.New("it is off, and stays off; to power it on, give --on-if-off")
	}
	return r.Action, nil
}

// apply is the whole of a request for one node.
func (r PowerRequest) apply(ctx context.Context, k *call) (c PowerChange, err error) {
	w := watch{call: k, change: &c, patience: cmp.Or(r.WaitTimeout, defaultWait)}
	cycle := manualCycle{watch: w}
	c.Protocol, err = k.change(ctx, func(d driver) error { return r.send(ctx, d, w, &cycle) })
	if cycle.begun() {
		err = cycle.finish(ctx, err)
	}
	if err != nil {
		return c, err
	}
	goal := On
	if r.Action == PowerOff || r.Action == PowerSoft {
		goal = Off
	}
	switch {
	case !r.Wait:
	case c.Sent == "" && c.Before == goal:
		c.After = goal
	default:
		if err := w.until(ctx, goal, c.Sent == PowerCycle && !cycle.begun()); err != nil {
			return c, afterSending("the request was accepted", err)
		}
	}
	return c, nil
}

// send reads the state, and sends what a node in that state needs. Where that is a cycle
// which the firmware lacks, it only begins the manual one.
func (r PowerRequest) send(ctx context.Context, d driver, w watch, cycle *manualCycle) error {
	state, err := d.power(ctx)
	if err != nil {
		return notSent(err)
	}
	w.change.Before = state
	action, err := r.decide(state)
	if err != nil || action == "" {
		return notSent(err)
	}
	if _, isRedfish := d.(*redfishDriver); isRedfish {
		w.call.seat.StepAside()
	}
	if action == PowerCycle {
		canCycle, err := d.canCycle(ctx)
		if err != nil {
			return err
		}
		if !canCycle {
			return cycle.begin(ctx, d)
		}
	}
	if err := d.act(ctx, action, w.call.admit); err != nil {
		return err
	}
	w.change.Sent = action
	return nil
}

const (
	defaultWait = 2 * time.Minute

	firstPoll, slowestPoll = 100 * time.Millisecond, time.Second
	// cycleGrace is how long a cycle may take to show. Some BMCs never report the
	// moment without power.
	cycleGrace = 20 * time.Second
)

// A watch follows a node's power state after an action.
type watch struct {
	call     *call
	change   *PowerChange
	patience time.Duration
}

// until waits for goal. If mustLeave is set, the node is at goal now, and must
// first be seen elsewhere.
func (w watch) until(ctx context.Context, goal PowerState, mustLeave bool) (err error) {
	ctx, span := progress.Start(ctx, progress.Info{Kind: progress.Wait, Name: "wait for " + string(goal), Timeout: w.patience})
	defer func() { span.End(err) }()
	began, seen := time.Now(), []string{}
	for pause := firstPoll; ; pause = min(2*pause, slowestPoll) {
		if mustLeave {
			pause = min(pause, slowestPoll/2) // the moment without power is short
		}
		if err := progress.Sleep(ctx, pause); err != nil {
			return fmt.Errorf("the wait for %s was ended: %w", goal, err)
		}
		var state PowerState
		err := w.call.visit(ctx, w.change.Protocol, func(d driver) (err error) {
			state, err = d.power(ctx)
			return err
		})
		if err == nil {
			w.change.After, seen, mustLeave = state, slices.Compact(append(seen, string(state))), mustLeave && state == goal
		}
		switch waited := time.Since(began); {
		case err != nil && (isFinal(err) || waited > w.patience):
			return fmt.Errorf("the state cannot be read: %w", err)
		case err != nil: // BMCs are busy while a node starts
		case state == goal && !mustLeave:
			return nil
		case state == goal && waited > min(cycleGrace, w.patience):
			w.call.client.options.Note(fmt.Sprintf("%s is on, but was never seen off during its cycle", w.call.node))
			return nil
		case goal == On && state == Off && slices.Contains(seen, string(PoweringOn)):
			return fmt.Errorf("it did not come on: the state went %s", strings.Join(seen, ", then "))
		case waited > w.patience:
			return fault.Mark(fmt.Errorf("it is not %s after %v: the state was %s", goal, w.patience, strings.Join(seen, ", then ")), fault.ErrTimeout)
		}
	}
}

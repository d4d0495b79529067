package bmc

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/clusterctl/clusterctl/fanout"
	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/change"
	"github.com/clusterctl/clusterctl/pkg/fault"
)

// ErrStaysOff marks the failure of a cycle or reset of a node that is off. With
// [PowerRequest.OnIfOff] such a node is powered on.
var ErrStaysOff = errors.New("the node is off")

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

// powerActions has what is said of each action, and what the action does to a node.
var powerActions = map[PowerAction]struct {
	verb   string
	text   string
	effect change.Effect
	goal   PowerState
}{
	PowerOn: {
		verb:   "power on",
		text:   "power on, unless it is on",
		effect: change.Starts,
		goal:   On,
	},
	PowerOff: {
		verb:   "power off",
		text:   "force off, unless it is off",
		effect: change.Stops,
		goal:   Off,
	},
	PowerSoft: {
		verb:   "shut down",
		text:   "ask the operating system to shut down, unless it is off",
		effect: change.Stops,
		goal:   Off,
	},
	PowerCycle: {
		verb:   "power cycle",
		text:   "force off and power on",
		effect: change.Restarts,
		goal:   On,
	},
	PowerReset: {
		verb:   "reset",
		text:   "force a restart",
		effect: change.Restarts,
		goal:   On,
	},
}

// A PowerRequest is an action, and how to go about it.
type PowerRequest struct {
	Action PowerAction
	// OnIfOff has a cycle or reset power on a node that is off. Without it that
	// node fails, since someone may have their hands in it.
	OnIfOff bool
	// Wait returns only when the state is reached, or WaitTimeout has passed.
	Wait bool
	// WaitTimeout bounds the wait. Zero is 2 minutes.
	WaitTimeout time.Duration

	// Jobs, if not nil, replaces the job check of [Options.Checks].
	Jobs change.JobCheck
	// AllowReinstall starts a node although it was armed for a reinstall long ago.
	AllowReinstall bool
	// Guard is for [BMC.SetPower] alone, and for a caller who has made one guard for many
	// nodes. It replaces all other checks.
	Guard *change.Guard

	// The rest is for [Client.PlanPower] alone.

	// Batch, if not zero, replaces [Options.PowerOnBatch]. An action that powers nothing
	// on has batches only if Batch is set.
	Batch int
	// Stagger, if not nil, replaces [Options.PowerOnStagger].
	Stagger *time.Duration
	// MaxFailures is how many nodes may fail before the remaining batches are left out. With
	// zero, the first failure does that.
	MaxFailures int
}

// A PowerChange is what came of a [PowerRequest].
type PowerChange struct {
	// Before is the state that was read before anything was sent.
	Before PowerState
	// Sent is the action that the BMC accepted. It is empty for a node that was in
	// the state already, and PowerOn for a node that OnIfOff applied to.
	Sent PowerAction
	// After is the state last seen while waiting.
	After    PowerState
	Protocol Protocol
}

func (r PowerRequest) check() error {
	if _, known := powerActions[r.Action]; !known {
		return fault.Errorf(fault.Usage, "%q is not a power action; use on, off, soft, cycle or reset", r.Action)
	}
	if r.OnIfOff && !r.restarts() {
		return fault.Errorf(fault.Usage, "OnIfOff is for cycle and reset, not for %s", r.Action)
	}
	negativeStagger := r.Stagger != nil && *r.Stagger < 0
	if r.Batch < 0 || r.MaxFailures < 0 || r.WaitTimeout < 0 || negativeStagger {
		return fault.Errorf(fault.Usage, "a batch size, pause, timeout or number of failures cannot be negative")
	}
	return nil
}

func (r PowerRequest) restarts() bool { return r.Action == PowerCycle || r.Action == PowerReset }

// text says in a preview what is done to each node.
func (r PowerRequest) text() string {
	text := powerActions[r.Action].text
	switch {
	case r.OnIfOff:
		return text + "; power on if it is off"
	case r.restarts():
		return text + "; one that is off stays off"
	default:
		return text
	}
}

// pace returns the limit and the batches for a number of nodes, and words for the batches.
func (r PowerRequest) pace(defaults Options, nodeCount int) (fanout.Options, string) {
	o := fanout.Options{Batch: r.Batch}
	if r.Wait || r.Action == PowerCycle {
		o.Limit = nodeCount // a node that waits keeps no other from its turn
	}
	mayPowerOn := r.Action == PowerOn || r.Action == PowerCycle || r.OnIfOff
	if mayPowerOn && o.Batch == 0 {
		o.Batch = defaults.PowerOnBatch
	}
	sizes := o.BatchSizes(nodeCount)
	if len(sizes) < 2 {
		return o, ""
	}
	o.StopAfter = r.MaxFailures + 1
	o.Pause = defaults.PowerOnStagger
	if r.Stagger != nil {
		o.Pause = *r.Stagger
	}
	return o, fmt.Sprintf("; in %d batches of at most %d, %v apart", len(sizes), sizes[0], o.Pause)
}

// PlanPower plans a power action. Each node's state and reset types are read when
// its turn comes, and a node that is in the state already is left alone. A
// [change.Guard] checks all nodes for the plan, and each again just before its request.
func (c *Client) PlanPower(
	ctx context.Context,
	g change.Gate,
	nodes nodeset.Set,
	r PowerRequest,
) (*change.Plan[fanout.Results[PowerChange]], error) {
	if err := r.check(); err != nil {
		return nil, err
	}
	return planChange(ctx, c, g, nodes, changeSpec[PowerChange]{
		verb:      powerActions[r.Action].verb,
		text:      r.text(),
		unchecked: "the power state and the reset types of each node",
		effect:    powerActions[r.Action].effect,
		checks:    c.options.Checks.With(r.Jobs, r.AllowReinstall),
		pace:      func(nodeCount int) (fanout.Options, string) { return r.pace(c.options, nodeCount) },
		op:        r.apply,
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
	return runOne(ctx, b, func(ctx context.Context, c *call) (PowerChange, error) {
		c.guard = guard
		return r.apply(ctx, c)
	})
}

// guardFor returns the request's guard, or else makes one for this node.
func (b *BMC) guardFor(ctx context.Context, r PowerRequest) (*change.Guard, error) {
	if r.Guard != nil {
		return r.Guard, nil
	}
	node, err := nodeset.Of(b.node)
	if err != nil {
		return nil, err
	}
	options := b.client.options
	checks := options.Checks.With(r.Jobs, r.AllowReinstall)
	guard, err := change.NewGuard(ctx, checks, powerActions[r.Action].effect, node)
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

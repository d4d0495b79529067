package provision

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

// The stages of [TaskPowerCycle] that a reboot does not have. [StageBootID] comes between the two,
// and [StageAwaitBoot] after them.
const (
	StageReadPower  = "read power state"
	StagePowerCycle = "power cycle" // irreversible
)

// A PowerSwitch is the power of one node, as its service processor controls it. The methods that act
// send at most once, and only if the guard admits the node just before. They mark their errors as
// package fault describes.
type PowerSwitch interface {
	// Via says, for a preview, how requests travel.
	Via() string
	// IsOff reads the power state.
	IsOff(ctx context.Context) (bool, error)
	// Cycle switches the node off and on. It refuses a node that is off.
	Cycle(ctx context.Context, guard *change.Guard) error
	// SwitchOn switches the node on, unless it is on.
	SwitchOn(ctx context.Context, guard *change.Guard) error
}

// Power is what a rolling run needs to power-cycle nodes.
type Power struct {
	// Switches finds every node's service processor and credential, and contacts none.
	Switches func(ctx context.Context, nodes nodeset.Set) (map[string]PowerSwitch, error)
	// Limit is the most nodes whose power state is read at once. Zero is no limit.
	Limit int
}

// A powerCycling is what the stages of a power cycle share.
type powerCycling struct {
	run *rollingRun
	// switches is set when the first stage is prepared, and only read afterwards.
	switches map[string]PowerSwitch
}

func (r *rollingRun) powerCycleWorkflow() (Workflow, error) {
	if r.Power.Switches == nil {
		return Workflow{}, fault.Errorf(fault.Usage, "a power cycle needs Power.Switches")
	}
	p := &powerCycling{run: r}
	waitText := fmt.Sprintf("wait up to %v for a new boot id", r.waitTimeout())
	return Workflow{
		Verb: "roll a power cycle through",
		Stages: []Stage{
			{Name: StageReadPower, Prepare: p.prepareReadPower, prepareUndo: nothingToUndo},
			{Name: StageBootID, Prepare: r.prepareWith("", Step{Each: p.rememberBootID})},
			{Name: StagePowerCycle, Irreversible: true, Restarts: true, Prepare: p.prepareCycle},
			{Name: StageAwaitBoot, Prepare: r.prepareWith(waitText, Step{Each: p.awaitBoot})},
		},
		unrehearsed: []string{"whether each node is on and can be power-cycled, since a dry run asks no BMC"},
	}, nil
}

// nothingToUndo lets an abort do without the credentials of the service processors.
func nothingToUndo(context.Context, nodeset.Set) (Step, error) {
	return Step{}, nil
}

func (p *powerCycling) prepareReadPower(ctx context.Context, nodes nodeset.Set) (Step, error) {
	switches, err := p.run.Power.Switches(ctx, nodes)
	if err != nil {
		return Step{}, err
	}
	for node := range nodes.All() {
		if switches[node] == nil {
			return Step{}, fault.Errorf(fault.Usage, "%s has no service processor", node)
		}
	}
	p.switches = switches
	return Step{Each: p.checkIsOn, Pace: fanout.Options{Limit: p.run.Power.Limit}}, nil
}

// checkIsOn leaves a node alone that is off, since someone may have their hands in it.
func (p *powerCycling) checkIsOn(ctx context.Context, n *Node) error {
	isOff, err := p.switches[n.Name].IsOff(ctx)
	if err == nil && isOff {
		return LeaveAlone(errors.New("it is off, and stays off"))
	}
	return err
}

// rememberBootID notes the boot id of a node that answers. A node that hangs is cycled without one.
// A node that refuses the login is not cycled, since the run would not see it come back.
func (p *powerCycling) rememberBootID(ctx context.Context, n *Node) error {
	delete(n.Facts, FactBootID)
	id, err := p.run.readBootID(ctx, n)
	switch {
	case err == nil:
		n.Facts[FactBootID] = id
	case ctx.Err() != nil, errors.Is(err, fault.ErrAuth), errors.Is(err, fault.ErrTrust), fault.Of(err) == fault.Usage:
		return err
	default:
		n.Report("it gives no login")
	}
	return nil
}

func (p *powerCycling) prepareCycle(_ context.Context, nodes nodeset.Set) (Step, error) {
	step := Step{
		Remember: func(n *Node) { n.Facts[factResetAt] = time.Now().Format(time.RFC3339Nano) },
		Each:     p.cycle,
		Arrived:  p.cycleArrived,
	}
	for _, route := range nodeset.GroupBy(nodes, func(node string) string { return p.switches[node].Via() }) {
		const text = "force off and power on; one that is off stays off"
		step.Actions = append(step.Actions, change.Action{Nodes: route.Nodes, Via: route.Key, Text: text})
	}
	return step, nil
}

// cycle sends the power cycle. If the answer is lost, the node itself shows what came of it.
func (p *powerCycling) cycle(ctx context.Context, n *Node) error {
	err := p.switches[n.Name].Cycle(ctx, n.guard)
	if !errors.Is(err, fault.ErrOutcomeUnknown) {
		return err
	}
	if arrived, watchErr := p.cycleArrived(ctx, n); watchErr == nil && arrived {
		return nil
	}
	return err
}

// cycleArrived is the [Step.Arrived] of a power cycle. Its proof that none has arrived is the same as
// for a reset: the old system stays up for resetDelay, or is up after resetAge.
//
// A BMC with no cycle of its own gets an off and an on. So a node that stays off for resetDelay was
// cut off between the two, and is switched on.
func (p *powerCycling) cycleArrived(ctx context.Context, n *Node) (bool, error) {
	due, err := resetTime(n)
	if err != nil {
		return false, err
	}
	arrived := false
	began := time.Now()
	var offSince time.Time
	err = p.run.awaitNode(ctx, n, func(probeCtx context.Context) (bool, error) {
		restarted, loginErr := p.hasRestarted(probeCtx, n)
		if loginErr == nil {
			arrived = restarted
			if restarted || time.Since(began) > resetDelay || time.Since(due) > resetAge {
				return true, nil
			}
			return false, errOldSystem
		}

		if isOff, err := p.switches[n.Name].IsOff(probeCtx); err != nil || !isOff {
			offSince = time.Time{}
			return false, loginErr
		}
		if offSince.IsZero() {
			offSince = time.Now()
		}
		if time.Since(offSince) < resetDelay {
			return false, errors.New("it is off")
		}
		arrived = true
		return true, p.finishCycle(ctx, n)
	})
	return arrived, err
}

// finishCycle switches on a node that its cycle has left off, unless someone has armed it since.
func (p *powerCycling) finishCycle(ctx context.Context, n *Node) error {
	// The run may have been taken over during the wait.
	if err := p.run.checkOwner(); err != nil {
		return err
	}
	guard, err := change.NewGuard(ctx, p.run.armedChecks(), change.Starts, nodeset.OfValid(n.Name))
	if err == nil {
		err = p.switches[n.Name].SwitchOn(ctx, guard)
	}
	if err != nil {
		return fmt.Errorf("it is off, and was not switched on: %w", quoteError(err))
	}
	return nil
}

// hasRestarted logs in to the node. Of a node that gave no boot id, only the uptime can tell.
func (p *powerCycling) hasRestarted(ctx context.Context, n *Node) (bool, error) {
	if oldID := n.Facts[FactBootID]; oldID != "" {
		id, err := p.run.readBootID(ctx, n)
		return err == nil && id != oldID, err
	}
	due, err := resetTime(n)
	if err != nil {
		return false, err
	}
	uptime, err := p.run.Shell.uptime(ctx, p.run.Shell.target(n.Name))
	return err == nil && !startedBefore(due, uptime), err
}

func (p *powerCycling) awaitBoot(ctx context.Context, n *Node) error {
	return p.run.awaitNode(ctx, n, func(ctx context.Context) (bool, error) {
		restarted, err := p.hasRestarted(ctx, n)
		if err == nil && !restarted {
			err = errOldSystem
		}
		return restarted, err
	})
}

package repair

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/clusterctl/clusterctl/bmc"
	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/change"
	"github.com/clusterctl/clusterctl/pkg/check"
	"github.com/clusterctl/clusterctl/pkg/fault"
	"github.com/clusterctl/clusterctl/provision"
)

// The stages that are a repair's own. Journals store their names.
const (
	stageCheck      = "check"
	stagePowerCycle = "power cycle"
	stageVerdict    = "verdict"
)

// A climb builds the workflow of one run. Each rung is a part of the workflow, which a node enters
// only if its last examination has called for that rung.
type climb struct {
	examiner
	upTo Rung
	gate change.Gate
	// firstRungs go into the preview of a new run.
	firstRungs []change.Action
}

// workflow is [provision.Repair.Workflow].
func (c *climb) workflow(stagesOf func(provision.Task) ([]provision.Stage, error)) (provision.Workflow, error) {
	reboot, err := stagesOf(provision.TaskReboot)
	if err != nil {
		return provision.Workflow{}, err
	}
	stages := []provision.Stage{{Name: stageCheck, Prepare: c.prepareFirstCheck}}
	if !Reboot.isAbove(c.upTo) {
		stages = append(stages, c.rung(Reboot, survivingSetbacks(Reboot, reboot))...)
	}
	if !PowerCycle.isAbove(c.upTo) {
		stages = append(stages, c.rung(PowerCycle, survivingSetbacks(PowerCycle, c.powerCycleStages(reboot)))...)
	}
	if c.upTo == Reinstall {
		reinstall, err := stagesOf(provision.TaskReinstall)
		if err != nil {
			return provision.Workflow{}, err
		}
		stages = append(stages, c.rung(Reinstall, reinstall)...)
	}
	always := func(*provision.Node) bool { return true }
	stages = append(stages, provision.Stage{Name: stageVerdict, When: always, Prepare: c.prepareVerdict})
	return provision.Workflow{Verb: "repair", Stages: stages}, nil
}

// rung makes a part of the workflow out of stages that restart a node, and lets the checks follow them.
func (c *climb) rung(rung Rung, restart []provision.Stage) []provision.Stage {
	var stages []provision.Stage
	for i, stage := range restart {
		isFirst := i == 0
		stage = withStep(stage, func(step provision.Step) provision.Step {
			return stepOfRung(step, rung, isFirst, stage.Irreversible)
		})
		if !stage.Irreversible {
			stage.Name = fmt.Sprintf("%s (%s)", stage.Name, rung)
		}
		stages = append(stages, stage)
	}
	stages[0].When = func(n *provision.Node) bool { return chartOf(n.Facts).Next.Rung == rung }
	prepareCheck := func(context.Context, nodeset.Set) (provision.Step, error) {
		return provision.Step{Each: c.checkNode}, nil
	}
	return append(stages, provision.Stage{Name: fmt.Sprintf("%s (%s)", stageCheck, rung), Prepare: prepareCheck})
}

// stepOfRung has a step keep the node's chart. The step's actions stay out of the preview, since
// nobody knows yet which nodes will need them.
func stepOfRung(step provision.Step, rung Rung, isFirst, isIrreversible bool) provision.Step {
	remember := step.Remember
	step.Actions = nil
	step.Remember = func(n *provision.Node) {
		if remember != nil {
			remember(n)
		}
		switch {
		case isFirst:
			// The boot id and the setback of a lower rung say nothing about this rung.
			delete(n.Facts, provision.FactBootID)
			updateChart(n, func(c *chart) { c.Setback = nil })
		case isIrreversible:
			updateChart(n, func(c *chart) { c.try(rung) })
		}
	}
	return step
}

// withStep returns the stage with a change to its prepared step.
func withStep(stage provision.Stage, alter func(provision.Step) provision.Step) provision.Stage {
	prepare := stage.Prepare
	stage.Prepare = func(ctx context.Context, nodes nodeset.Set) (provision.Step, error) {
		step, err := prepare(ctx, nodes)
		return alter(step), err
	}
	return stage
}

// survivingSetbacks returns stages that do not fail a node which stays away. They note that in its
// chart, so that the node can go on to the next rung.
func survivingSetbacks(rung Rung, stages []provision.Stage) []provision.Stage {
	surviving := make([]provision.Stage, len(stages))
	for i, stage := range stages {
		surviving[i] = withStep(stage, func(step provision.Step) provision.Step {
			each := step.Each
			step.Each = func(ctx context.Context, n *provision.Node) error {
				if chartOf(n.Facts).Setback != nil {
					return nil
				}
				return noteSetback(ctx, n, rung, stage.Name, each(ctx, n))
			}
			if step.Arrived != nil {
				step.Arrived = arrivedIfAway(step.Arrived)
			}
			return step
		})
	}
	return surviving
}

// arrivalTest is the type of [provision.Step.Arrived].
type arrivalTest = func(context.Context, *provision.Node) (bool, error)

// arrivedIfAway takes a restart that was cut off for arrived if the node cannot tell, since it stays
// away. The restart is then not sent again, and the wait for the boot leads on to the next rung.
func arrivedIfAway(arrived arrivalTest) arrivalTest {
	return func(ctx context.Context, n *provision.Node) (bool, error) {
		if chartOf(n.Facts).Setback != nil {
			return true, nil
		}
		hasArrived, err := arrived(ctx, n)
		if errors.Is(err, fault.ErrTimeout) {
			return true, nil
		}
		return hasArrived, err
	}
}

// noteSetback takes the error of a stage. It returns the error only if the node may climb no further.
func noteSetback(ctx context.Context, n *provision.Node, rung Rung, stage string, err error) error {
	if err == nil || ctx.Err() != nil || errors.Is(err, change.ErrGuarded) {
		return err
	}
	if errors.Is(err, provision.ErrNeedsRoot) {
		updateChart(n, func(c *chart) { c.KeepsReason = true })
		return err
	}
	f := check.Finding{Check: string(rung), Severity: check.Failed, Remedy: check.PowerCycle}
	f.Evidence = oneLine(fmt.Sprintf("%s: %v", stage, err))
	if stage == stagePowerCycle {
		f.Remedy = check.Inspect
	}
	setback := storedFindingOf(f)
	updateChart(n, func(c *chart) { c.Setback = &setback })
	return nil
}

// powerCycleStages returns the stages of a reboot, with a power cycle in place of the reboot itself.
func (c *climb) powerCycleStages(reboot []provision.Stage) []provision.Stage {
	position := func(name string) int {
		return slices.IndexFunc(reboot, func(stage provision.Stage) bool { return stage.Name == name })
	}
	stages := slices.Clone(reboot)
	stages[position(provision.StageBootID)] = withStep(reboot[position(provision.StageBootID)], ifItAnswers)
	stages[position(provision.StageReboot)] = provision.Stage{
		Name:         stagePowerCycle,
		Irreversible: true,
		Restarts:     true,
		Prepare: func(ctx context.Context, nodes nodeset.Set) (provision.Step, error) {
			wait, err := reboot[position(provision.StageAwaitBoot)].Prepare(ctx, nodes)
			arrived := func(ctx context.Context, n *provision.Node) (bool, error) { return hasRestarted(wait.Each(ctx, n)) }
			return provision.Step{Each: c.powerCycle, Arrived: arrived}, err
		},
	}
	return stages
}

// ifItAnswers has a step pass over a node that it cannot read. Any boot id is new for such a node.
func ifItAnswers(step provision.Step) provision.Step {
	each := step.Each
	step.Each = func(ctx context.Context, n *provision.Node) error {
		_ = each(ctx, n) // the node is cycled because it does not answer
		return ctx.Err()
	}
	return step
}

// hasRestarted says from the wait for a new boot whether a power cycle that was cut off has arrived.
// A node that has shown no new boot for the whole wait needs the cycle, whatever became of the first.
func hasRestarted(waitErr error) (bool, error) {
	if errors.Is(waitErr, fault.ErrTimeout) {
		return false, nil
	}
	return waitErr == nil, waitErr
}

func (c *climb) powerCycle(ctx context.Context, n *provision.Node) error {
	machine, err := c.bmcs.BMC(ctx, n.Name)
	if err != nil {
		return err
	}
	_, err = machine.SetPower(ctx, bmc.PowerRequest{Action: bmc.PowerCycle, Guard: n.Guard()})
	if errors.Is(err, fault.ErrOutcomeUnknown) && ctx.Err() == nil {
		return nil // the wait for the boot shows what came of it
	}
	return err
}

func (c *climb) prepareFirstCheck(_ context.Context, nodes nodeset.Set) (provision.Step, error) {
	if _, err := c.checker.Select(c.request); err != nil {
		return provision.Step{}, err
	}
	text := fmt.Sprintf("run the checks, and climb as they call for it, up to the rung %s", c.upTo)
	return provision.Step{
		Actions:  append([]change.Action{{Nodes: nodes, Text: text}}, c.firstRungs...),
		Remember: func(n *provision.Node) { updateChart(n, func(c *chart) { c.try(CheckOnly) }) },
		Each:     c.checkNode,
	}, nil
}

// checkNode examines a node, and decides what follows.
func (c *climb) checkNode(ctx context.Context, n *provision.Node) error {
	polled := map[string]provision.SchedulerNode{n.Name: n.InScheduler()}
	examinations, err := c.examine(ctx, polled, nodeset.OfValid(n.Name))
	if err != nil {
		return err
	}
	updateChart(n, func(chart *chart) { chart.note(examinations[n.Name], c.upTo) })
	return nil
}

func (c *climb) prepareVerdict(_ context.Context, nodes nodeset.Set) (provision.Step, error) {
	text := fmt.Sprintf("resume if the checks pass, or else leave drained with a reason that starts with %q", leftPrefix)
	return provision.Step{Actions: []change.Action{{Nodes: nodes, Via: "Slurm", Text: text}}, Each: c.verdict}, nil
}

// verdict succeeds only for a node that is to be resumed.
func (c *climb) verdict(ctx context.Context, n *provision.Node) error {
	known := chartOf(n.Facts)
	switch known.Next.Outcome {
	case Resumed:
		return recordRepair(ctx, c.gate, n.Name, known)
	case LeftAlone:
		return provision.LeaveAlone(errors.New(known.Next.Why))
	default:
		ticket := c.ticket(ctx, n.Name, known.lastFindings())
		updateChart(n, func(c *chart) { c.Ticket = ticket })
		return fault.Errorf(fault.Failed, "left drained: %s", known.Next.Why)
	}
}

package repair

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/change"
	"github.com/clusterctl/clusterctl/pkg/fault"
	"github.com/clusterctl/clusterctl/pkg/progress"
	"github.com/clusterctl/clusterctl/provision"
)

// The stages that are a repair's own. Journals store their names.
const (
	stageCheck   = "check"
	stageVerdict = "verdict"
)

const (
	// longestSettling covers what may still come up after slurmd: mounts, the clock and the fabric's ports.
	longestSettling = 3 * time.Minute
	// The pause between two examinations is a share of the time that has passed.
	settlePauseShare    = 4
	shortestSettlePause = 500 * time.Millisecond
)

// taskOfRung has the rolling run whose stages a rung takes.
var taskOfRung = map[Rung]provision.Task{
	Reboot:     provision.TaskReboot,
	PowerCycle: provision.TaskPowerCycle,
	Reinstall:  provision.TaskReinstall,
}

// A climb builds the workflow of one run. Each rung is a part of the workflow, which a node enters
// only if its last examination has called for that rung.
type climb struct {
	examiner
	upTo Rung
	gate change.Gate
	// armed asks the site's boot services.
	armed change.ArmedCheck
	// settleTime is how long a node may take to pass the checks after a restart.
	settleTime time.Duration
	// firstRungs go into the preview of a new run.
	firstRungs []change.Action
}

// workflow is [provision.Repair.Workflow].
func (c *climb) workflow(stagesOf func(provision.Task) ([]provision.Stage, error)) (provision.Workflow, error) {
	stages := []provision.Stage{{Name: stageCheck, Prepare: c.prepareFirstCheck}}
	for _, rung := range []Rung{Reboot, PowerCycle, Reinstall} {
		if rung.isAbove(c.upTo) {
			break
		}
		ofTask, err := stagesOf(taskOfRung[rung])
		if err != nil {
			return provision.Workflow{}, err
		}
		stages = append(stages, c.rung(rung, ofTask)...)
	}
	always := func(*provision.Node) bool { return true }
	stages = append(stages, provision.Stage{Name: stageVerdict, When: always, Prepare: c.prepareVerdict})
	return provision.Workflow{Verb: "repair", Stages: stages}, nil
}

// rung makes a part of the workflow out of stages that restart a node, and lets the checks follow them.
func (c *climb) rung(rung Rung, ofTask []provision.Stage) []provision.Stage {
	var stages []provision.Stage
	for i, original := range ofTask {
		stage := withStep(original, func(step provision.Step) provision.Step {
			// A reinstall sets an override of its own.
			if rung != Reinstall && original.Irreversible {
				step = c.refusingOverrides(step)
			}
			// No rung is above a reinstall, and its stages are undone only if they fail.
			if rung != Reinstall {
				step = survivingSetbacks(step, rung, original.Name)
			}
			return stepOfRung(step, rung, i == 0, original.Irreversible)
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
			// The setback of a lower rung says nothing about this rung.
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

func (c *climb) prepareFirstCheck(_ context.Context, nodes nodeset.Set) (provision.Step, error) {
	if _, err := c.checker.Select(c.request); err != nil {
		return provision.Step{}, err
	}
	text := fmt.Sprintf("run the checks, and climb as they call for it, up to the rung %s", c.upTo)
	if c.upTo == Reinstall {
		text += ", which wipes a node that no restart has cured"
	}
	return provision.Step{
		Actions:  append([]change.Action{{Nodes: nodes, Text: text}}, c.firstRungs...),
		Remember: func(n *provision.Node) { updateChart(n, func(c *chart) { c.try(CheckOnly) }) },
		Each:     c.checkNode,
	}, nil
}

// checkNode examines a node, and decides what follows. After a restart it gives the node time to settle.
func (c *climb) checkNode(ctx context.Context, n *provision.Node) error {
	polled := map[string]provision.SchedulerNode{n.Name: n.InScheduler()}
	began := time.Now()
	for {
		examinations, err := c.examine(ctx, polled, nodeset.OfValid(n.Name))
		if err != nil {
			return err
		}
		e := examinations[n.Name]
		waited := time.Since(began)
		if waited >= c.settleTime || !chartOf(n.Facts).maySettle(e) {
			updateChart(n, func(chart *chart) { chart.note(e, c.upTo) })
			return c.holdBackIfMayBeArmed(ctx, n, e)
		}
		progress.From(ctx).Update(fmt.Sprintf("waiting up to %v for the checks to pass", c.settleTime))
		if err := progress.Sleep(ctx, max(waited/settlePauseShare, shortestSettlePause)); err != nil {
			return err
		}
	}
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

package provision

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"slices"
	"strings"

	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/change"
	"github.com/clusterctl/clusterctl/pkg/fault"
	"github.com/clusterctl/clusterctl/pkg/transport"
)

// The stages of a rolling run, in order: those of a command, those of a reboot, and the one
// that every task has. A reinstall has its own, and [StageCheck] comes last if there is a check.
const (
	StagePrepareCommand = "prepare command"
	StageCommand        = "start command" // irreversible
	StageAwaitCommand   = "wait for command"

	StageBootID    = "read boot id"
	StageReboot    = "reboot" // irreversible
	StageAwaitBoot = "wait for boot"

	StageSlurmd = "wait for slurmd"
)

// The keys of [Node.Facts] that a rolling run writes.
const (
	factCommandDir = "command directory"
	factBootID     = "boot id"
	factRebootMark = "reboot mark"
	factSlurmd     = "slurmd started" // before a restart
)

// watchingStages are those of this package that send nothing which could disturb a node.
var watchingStages = []string{
	StagePrepareCommand, StageBootID, StageAwaitCommand, StageAwaitBoot, StageSlurmd, StageWait, StageRecordKey, StageLogIn,
}

const bootIDFile = "/proc/sys/kernel/random/boot_id"

// workflow returns the stages that each node goes through while it is out.
func (r *roller) workflow() (w Workflow, err error) {
	if err := r.check(); err != nil {
		return w, err
	}
	if r.Shell.Runner == nil || r.Journals.Dir == "" {
		return w, fault.Errorf(fault.Usage, "a rolling run needs a Shell, and a directory for its journal; is HOME or XDG_STATE_HOME set?")
	}
	switch r.Task {
	case TaskReboot:
		w = Workflow{Verb: "roll a reboot through", Stages: r.rebootStages()}
	case TaskExec:
		// The audit log gets no argument, and no value of a variable.
		program, _, _ := strings.Cut(strings.Fields(r.Command[0])[0], "=")
		w = (Workflow{Verb: "roll " + program + " through", Stages: r.commandStages()})
		if r.Reboot {
			w = Workflow{
				Verb:   "roll " + program + " and a reboot through",
				Stages: append(w.Stages, r.rebootStages()...),
			}
		}
	case TaskReinstall:
		reinstall := r.Reinstall
		reinstall.Jobs = nil
		reinstall.ReinstallOptions = ReinstallOptions{
			BootPath:     r.BootPath,
			KeepHostKeys: r.KeepHostKeys,
			TrustNewKey:  r.TrustNewKey,
			Wait:         true,
			WaitTimeout:  r.WaitTimeout,
		}
		reinstall.Pace.Batch = 0 // the run's limit is the only one
		w, err = reinstall.Workflow()
		if err != nil {
			return w, err
		}
		w.Verb = "roll a reinstall through"
	default:
		w.Verb = "roll maintenance through"
	}
	w.Stages = append(w.Stages, r.slurmdStage())
	if r.Check != "" {
		check := reinstallation{Reinstall: Reinstall{
			ReinstallOptions: ReinstallOptions{Check: r.Check},
			Shell:            r.Shell,
		}}
		w.Stages = append(w.Stages, Stage{Name: StageCheck, Prepare: check.script})
	}
	// Only now are all stages our own. The name of one that is added decides nothing.
	for i, stage := range w.Stages {
		w.Stages[i].onlyWatches = slices.Contains(watchingStages, stage.Name)
	}
	if r.Extend != nil {
		w, err = r.Extend(w)
	}
	stages := w.Stages
	w.Stages = nil
	for _, stage := range stages {
		w.Stages = append(w.Stages, uninterrupted(stage))
	}
	return w, cmp.Or(err, checkRestarts(w.Stages), transport.Script(r.SkipIf).Check())
}

// checkRestarts refuses a restart that comes too late for the run to wait for the new slurmd.
func checkRestarts(stages []Stage) error {
	pastSlurmd := false
	for _, stage := range stages {
		if pastSlurmd && stage.Restarts {
			return fault.Errorf(fault.Usage, "the stage %q restarts the node, so it must come before %q", stage.Name, StageSlurmd)
		}
		pastSlurmd = pastSlurmd || stage.Name == StageSlurmd
	}
	return nil
}

// uninterrupted gives an irreversible stage some seconds to get its answer after Ctrl-C.
func uninterrupted(stage Stage) Stage {
	prepare := stage.Prepare
	if !stage.Irreversible || prepare == nil {
		return stage
	}
	stage.Prepare = func(ctx context.Context, nodes nodeset.Set) (Step, error) {
		step, err := prepare(ctx, nodes)
		if each := step.Each; each != nil {
			step.Each = func(ctx context.Context, n *Node) error {
				ctx, cancel := finishing(ctx)
				defer cancel()
				return each(ctx, n)
			}
		}
		return step, err
	}
	return stage
}

// overSSH is a stage that needs nothing looked up. An empty text stays out of the preview.
func (r *roller) overSSH(name, text string, step Step) Stage {
	return Stage{
		Name:         name,
		Irreversible: step.Arrived != nil,
		Prepare: func(_ context.Context, nodes nodeset.Set) (Step, error) {
			if text != "" {
				step.Actions = []change.Action{{Nodes: nodes, Via: r.Shell.Via, Text: text}}
			}
			return step, nil
		},
	}
}

func (r *roller) slurmdStage() Stage {
	return Stage{
		Name: StageSlurmd,
		Prepare: func(_ context.Context, nodes nodeset.Set) (Step, error) {
			step := Step{Each: r.awaitSlurmd}
			if r.Scheduler != nil {
				step.Actions = []change.Action{{Nodes: nodes, Via: "Slurm", Text: "wait for slurmd to respond"}}
			}
			return step, nil
		},
	}
}

// placeIn returns a new name in a directory of the nodes. Users see the run's id, but cannot guess this.
func (r *roller) placeIn(dir string) string {
	return dir + "/clusterctl-" + r.state.ID + "-" + rand.Text()[:12]
}

// say runs a short command on a node, and returns what it printed.
func (s Shell) say(ctx context.Context, n *Node, program string, c transport.Command) (string, error) {
	c.Timeout = cmp.Or(c.Timeout, probeTimeout)
	out, err := transport.Output(ctx, s.Runner, s.target(n.Name), program, c)
	return strings.TrimSpace(string(out)), err
}

// sayOnceUp asks a node that may be down for a while.
func (r *roller) sayOnceUp(ctx context.Context, n *Node, question transport.Command) (answer string, _ error) {
	err := r.awaitNode(ctx, n, func(ctx context.Context) (done bool, err error) {
		answer, err = r.Shell.say(ctx, n, "sh", question)
		return err == nil, err
	})
	return answer, err
}

// unlessCutOff forgives a request that got no answer. The next stage sees what came of it.
func unlessCutOff(err error) error {
	exit, exited := errors.AsType[*transport.ExitError](err)
	if errors.Is(err, fault.ErrNotSent) || exited && exit.Exit <= 128 {
		return err
	}
	return nil
}

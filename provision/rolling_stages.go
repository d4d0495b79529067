package provision

import (
	"context"
	"slices"
	"strings"

	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/fault"
	"github.com/clusterctl/clusterctl/pkg/shellcmd"
	"github.com/clusterctl/clusterctl/pkg/transport"
)

// The stages of a rolling run, in order: those of a command, those of a reboot, and the stage that
// every task has. A reinstall has its own stages. [StageCheck] and [StageVerify] come last, if asked for.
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
	factRebootMark = "reboot mark"
	factSlurmd     = "slurmd started" // when the slurmd from before a restart was started
)

// watchingStages are the stages of this package that send nothing which could disturb a node.
var watchingStages = []string{
	StagePrepareCommand,
	StageAwaitCommand,
	StageBootID,
	StageAwaitBoot,
	StageWait,
	StageRecordKey,
	StageLogIn,
	StageSlurmd,
	StageReadPower,
	StageVerify,
}

// workflow returns the stages that each node goes through while it is out.
func (r *rollingRun) workflow() (Workflow, error) {
	if err := r.check(); err != nil {
		return Workflow{}, err
	}
	if r.Shell.Runner == nil || !r.Journals.hasPlace() {
		return Workflow{}, fault.Errorf(fault.Usage,
			"a rolling run needs a Shell, and a directory for its journal; is HOME or XDG_STATE_HOME set?")
	}
	w, err := r.ownWorkflow()
	if err != nil {
		return Workflow{}, err
	}
	if r.Extend != nil {
		w, err = r.Extend(w)
		if err != nil {
			return Workflow{}, err
		}
	}
	if err := checkRestartsComeFirst(w.Stages); err != nil {
		return Workflow{}, err
	}
	if err := transport.Script(r.SkipIf).Check(); err != nil {
		return Workflow{}, err
	}
	w.Stages = slices.Clone(w.Stages)
	for i, stage := range w.Stages {
		w.Stages[i] = withGraceAfterInterrupt(stage)
	}
	return w, nil
}

// ownWorkflow returns the stages of this package: those of the task, and those that follow every task.
func (r *rollingRun) ownWorkflow() (Workflow, error) {
	if r.Task == TaskRepair {
		return r.repairWorkflow()
	}
	w, err := r.taskWorkflow(r.Task)
	if err != nil {
		return Workflow{}, err
	}
	w.Stages = append(w.Stages, r.slurmdStage())
	if r.Check != "" {
		w.Stages = append(w.Stages, r.checkStage())
	}
	verify, err := r.verifyStages(r.Verifier, r.waitTimeout())
	if err != nil {
		return Workflow{}, err
	}
	w.Stages = append(w.Stages, verify...)
	// Names are trusted only here. A stage that Extend adds may have any name.
	for i, stage := range w.Stages {
		w.Stages[i].onlyWatches = slices.Contains(watchingStages, stage.Name)
	}
	return w, nil
}

func (r *rollingRun) taskWorkflow(task Task) (Workflow, error) {
	switch task {
	case TaskReboot:
		return Workflow{Verb: "roll a reboot through", Stages: r.rebootStages()}, nil
	case TaskExec:
		return r.execWorkflow(), nil
	case TaskPowerCycle:
		return r.powerCycleWorkflow()
	case TaskReinstall:
		return r.reinstallWorkflow()
	default:
		return Workflow{Verb: "roll maintenance through"}, nil
	}
}

func (r *rollingRun) execWorkflow() Workflow {
	// The verb goes into the audit log, so it has no argument and no value of a variable.
	firstWord := strings.Fields(r.Command[0])[0]
	program, _, _ := strings.Cut(firstWord, "=")
	if file, isFile := shellcmd.FileOf(r.Command); isFile {
		program = file.Name
	}
	if !r.Reboot {
		return Workflow{Verb: "roll " + program + " through", Stages: r.commandStages()}
	}
	return Workflow{
		Verb:   "roll " + program + " and a reboot through",
		Stages: append(r.commandStages(), r.rebootStages()...),
	}
}

func (r *rollingRun) reinstallWorkflow() (Workflow, error) {
	reinstall := r.Reinstall
	reinstall.ReinstallOptions = ReinstallOptions{
		BootPath:     r.BootPath,
		KeepHostKeys: r.KeepHostKeys,
		TrustNewKey:  r.TrustNewKey,
		Wait:         true,
		WaitTimeout:  r.WaitTimeout,
	}
	// The run itself waits for jobs, and its limit is the only limit for the resets.
	reinstall.Jobs = nil
	reinstall.Pace.Batch = 0
	w, err := reinstall.Workflow()
	if err != nil {
		return Workflow{}, err
	}
	w.Verb = "roll a reinstall through"
	for i, stage := range w.Stages {
		w.Stages[i].prepareUndo = w.reinstall.undoPreparer(stage.Name)
	}
	return w, nil
}

// checkStage returns the stage that runs [RollingOptions.Check], in the same way as a reinstall does.
func (r *rollingRun) checkStage() Stage {
	reinstall := Reinstall{ReinstallOptions: ReinstallOptions{Check: r.Check}, Shell: r.Shell}
	check := &reinstallation{Reinstall: reinstall}
	return Stage{Name: StageCheck, Prepare: check.runCheck}
}

// checkRestartsComeFirst refuses a restart that comes too late for the run to wait for the new slurmd.
func checkRestartsComeFirst(stages []Stage) error {
	pastSlurmd := false
	for _, stage := range stages {
		if pastSlurmd && stage.Restarts {
			return fault.Errorf(fault.Usage,
				"the stage %q restarts the node, so it must come before %q", stage.Name, StageSlurmd)
		}
		if stage.Name == StageSlurmd {
			pastSlurmd = true
		}
	}
	return nil
}

// withGraceAfterInterrupt gives an irreversible stage some seconds to get its answer after Ctrl-C.
// Any other stage is returned as it is.
func withGraceAfterInterrupt(stage Stage) Stage {
	prepare := stage.Prepare
	if !stage.Irreversible || prepare == nil {
		return stage
	}
	stage.Prepare = func(ctx context.Context, nodes nodeset.Set) (Step, error) {
		step, err := prepare(ctx, nodes)
		if err != nil || step.Each == nil {
			return step, err
		}
		each := step.Each
		step.Each = func(ctx context.Context, n *Node) error {
			ctx, cancel := finishing(ctx)
			defer cancel()
			return each(ctx, n)
		}
		return step, nil
	}
	return stage
}

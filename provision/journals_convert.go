package provision

import (
	"errors"
	"fmt"

	"github.com/clusterctl/clusterctl/pkg/fault"
	"github.com/clusterctl/clusterctl/provision/internal/journal"
)

// This file converts between the public types and the stored types of package journal.

func storedOptions(o RollingOptions) journal.Options {
	return journal.Options{
		Task:          string(o.Task),
		Command:       o.Command,
		Reboot:        o.Reboot,
		BootPath:      o.BootPath,
		KeepHostKeys:  o.KeepHostKeys,
		TrustNewKey:   o.TrustNewKey,
		User:          o.User,
		Sudo:          o.Sudo,
		Reason:        o.Reason,
		SkipIf:        o.SkipIf,
		Check:         o.Check,
		Verify:        o.Verify,
		VerifyTimeout: o.VerifyTimeout,
		Limits:        storedLimits(o.RollingLimits),
		DrainTimeout:  o.DrainTimeout,
		WaitTimeout:   o.WaitTimeout,
		Settings:      o.Settings,
	}
}

func storedLimits(l RollingLimits) journal.Limits {
	return journal.Limits{
		MaxUnavailable: journal.Quota(l.MaxUnavailable),
		MaxDraining:    journal.Quota(l.MaxDraining),
		MaxFailures:    l.MaxFailures,
		MaxPer:         l.MaxPer,
		Until:          l.Until,
	}
}

func optionsOf(stored journal.Options) RollingOptions {
	return RollingOptions{
		Task:         Task(stored.Task),
		Command:      stored.Command,
		Reboot:       stored.Reboot,
		BootPath:     stored.BootPath,
		KeepHostKeys: stored.KeepHostKeys,
		TrustNewKey:  stored.TrustNewKey,
		User:         stored.User,
		Sudo:         stored.Sudo,
		Reason:       stored.Reason,
		SkipIf:       stored.SkipIf,
		Check:        stored.Check,
		Verification: Verification{Verify: stored.Verify, VerifyTimeout: stored.VerifyTimeout},
		RollingLimits: RollingLimits{
			MaxUnavailable: Quota(stored.MaxUnavailable),
			MaxDraining:    Quota(stored.MaxDraining),
			MaxFailures:    stored.MaxFailures,
			MaxPer:         stored.MaxPer,
			Until:          stored.Until,
		},
		DrainTimeout: stored.DrainTimeout,
		WaitTimeout:  stored.WaitTimeout,
		Settings:     stored.Settings,
	}
}

func runOfRolling(state *journal.Rolling) Run {
	run := Run{
		ID:       state.ID,
		Operator: state.Operator,
		Owner:    state.Custody.Owner,
		Machine:  state.Custody.Machine,
		Shared:   state.Custody.Shared,
		Note:     state.Note,
		Started:  state.Time,
		Updated:  state.Updated,
		Status:   rollingStatus(state),
		Options:  optionsOf(state.Options),
	}
	if run.Status == RunStopped {
		run.Problem = state.Problem
	}
	for _, n := range state.NodeList {
		run.Nodes = append(run.Nodes, runNodeOf(n))
	}
	if run.Options.Task == TaskRepair {
		run.Facts = factsByNode(state)
	}
	return run
}

func rollingStatus(state *journal.Rolling) RunStatus {
	switch {
	case state.Live:
		return RunRunning
	case state.Custody.PrivateMark != "":
		return RunPrivate
	case state.Aborted && !state.NodeList.Any((*journal.Node).IsHeld):
		return RunAborted
	case !state.NodeList.Any((*journal.Node).IsUnfinished):
		return RunFinished
	case state.Problem != "":
		return RunStopped
	}
	return RunInterrupted
}

func runNodeOf(n *journal.Node) RunNode {
	shown := RunNode{Name: n.Name, State: NodeState(n.State), Detail: n.Finding.Text}
	switch {
	case n.State == journal.Out:
		shown.Stage = n.Stage
		shown.Err = fault.Mark(errors.New("the work on it is not finished"), fault.ErrOutcomeUnknown)
	case n.State == journal.Failed:
		if n.Finding.Unknown {
			shown.Detail = "outcome unknown: " + shown.Detail
		}
		shown.Stage = n.Stage
		shown.Err = n.Finding.Classify(storedError{detail: shown.Detail, outline: "failed at " + n.Stage})
	case !n.State.IsFinal():
		shown.Err = fault.Mark(errors.New("its turn has not come"), fault.ErrNotTried)
	case n.Finding.Exit != 0:
		err := n.Finding.Classify(storedError{detail: shown.Detail, outline: "skipped"})
		shown.Err = fault.Mark(err, fault.ErrNotTried)
	}
	return shown
}

// A storedError is an error that was read from a journal.
type storedError struct {
	// detail may quote what a node printed.
	detail  string
	outline string
}

func (e storedError) Error() string { return e.detail }

// Redacted leaves out the detail, for logs.
func (e storedError) Redacted() string { return e.outline }

func runOfReinstall(state *journal.Reinstall) Run {
	run := Run{
		ID:        state.ID,
		Operator:  state.Operator,
		Owner:     state.Custody.Owner,
		Machine:   state.Custody.Machine,
		Shared:    state.Custody.Shared,
		Note:      state.Note,
		Started:   state.Time,
		Updated:   state.Updated,
		Status:    reinstallStatus(state),
		Options:   RollingOptions{Task: TaskReinstall},
		AllAtOnce: true,
	}
	if run.Status == RunStopped {
		run.Problem = fmt.Sprintf("%v could not be disarmed", state.Armed())
	}
	for name := range state.Nodes.All() {
		n := asRollingNode(state, state.Node(name))
		n.Name = name
		run.Nodes = append(run.Nodes, runNodeOf(&n))
	}
	return run
}

func reinstallStatus(state *journal.Reinstall) RunStatus {
	switch {
	case state.Live:
		return RunRunning
	case state.Custody.PrivateMark != "":
		return RunPrivate
	case state.HasEnded() && !state.Armed().IsEmpty():
		return RunStopped
	case state.Aborted:
		return RunAborted
	case state.Closed:
		return RunFinished
	}
	return RunInterrupted
}

// asRollingNode describes a node of a reinstall in the terms of a rolling run.
func asRollingNode(state *journal.Reinstall, n *journal.ReinstallNode) journal.Node {
	work := journal.Work{Stage: n.Stage}
	switch {
	case n.Done:
		return journal.Node{State: journal.Back}
	case n.IsArmed():
		return journal.Node{State: journal.Out, Work: work, Finding: remark("it may be armed")}
	case n.FailedAt != "":
		return journal.Node{State: journal.Failed, Work: journal.Work{Stage: n.FailedAt}, Finding: n.Failure}
	case n.Committed:
		return journal.Node{State: journal.Out, Work: work, Finding: remark("it was reset")}
	case n.Undone && n.InDoubt:
		doubt := journal.Finding{Text: "it was disarmed, but may have been reset before", Unknown: true}
		return journal.Node{State: journal.Failed, Work: work, Finding: doubt}
	case n.Undone && n.UndoableBegun > 0:
		return journal.Node{State: journal.Skipped, Finding: remark("it was disarmed, and not reset")}
	case state.HasEnded():
		return journal.Node{State: journal.Skipped, Finding: remark("it was not touched")}
	}
	return journal.Node{State: journal.Pending}
}

// remark returns a finding that is no error.
func remark(text string) journal.Finding {
	return journal.Finding{Text: text}
}

package provision

import (
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"

	"github.com/clusterctl/clusterctl/pkg/change"
	"github.com/clusterctl/clusterctl/pkg/fault"
	"github.com/clusterctl/clusterctl/pkg/transport"
	"github.com/clusterctl/clusterctl/provision/internal/journal"
)

// This file decides who may resume or abort a run, and tells them what a colleague has stored.

var (
	// ErrColleaguesRun marks the refusal to resume or abort a colleague's run without [Journals.TakeOver].
	ErrColleaguesRun = errors.New("the run is a colleague's")
	// ErrTakenOver marks the stop of a process that was silent for so long that another has taken
	// its run over.
	ErrTakenOver = journal.ErrTakenOver
)

// checkCanTakeOver refuses to resume or abort a run that is running, over, or not the operator's.
func (j Journals) checkCanTakeOver(id string, status RunStatus, custody journal.Custody) error {
	switch {
	case status == RunRunning:
		return custody.RunningError(id)
	case status == RunPrivate:
		return fault.Errorf(fault.Usage, "refused: %s has gone on with run %s in a private journal, since the team's could "+
			"not be written; only if that journal is lost, delete %s", custody.Owner, id, custody.PrivateMark)
	case status == RunFinished || status == RunAborted:
		return fault.Errorf(fault.Usage,
			"run %s is %s, and holds no node; see: clusterctl provision runs %[1]s", id, status)
	case custody.Foreign && !j.TakeOver:
		err := fault.Errorf(fault.Usage, "refused: run %s belongs to %s on %s", id, custody.Owner, custody.Machine)
		return fault.Mark(err, ErrColleaguesRun)
	}
	return nil
}

// takeOverFlag returns what the command that resumes or aborts a run needs after the id.
func takeOverFlag(custody journal.Custody) string {
	if custody.Foreign {
		return " --take-over"
	}
	return ""
}

// ownerOf returns the words that follow the id of a colleague's run in a message.
func ownerOf(custody journal.Custody) string {
	if custody.Foreign {
		return " of " + custody.Owner
	}
	return ""
}

// previewTakeOver puts in front of a preview whose run it is, and the stored texts that would now
// run under the operator's account. The texts are actions, since notes go to the audit log.
func (j Journals) previewTakeOver(work *change.Work[Run], id string, custody journal.Custody, stored journal.Options) {
	if custody.Spare {
		note := fmt.Sprintf("the journal is out of reach in the team's directory (team.dir), so this goes by your private copy; "+
			"make sure that no colleague has taken run %s over, and abort it again once the directory is back, for them to see", id)
		work.Notes = slices.Insert(work.Notes, 0, note)
	}
	if !j.TakeOver {
		return
	}
	if custody.Foreign {
		note := fmt.Sprintf("run %s is taken over from %s on %s, and goes on under your account", id, custody.Owner, custody.Machine)
		work.Notes = slices.Insert(work.Notes, 0, note)
	}
	var actions []change.Action
	show := func(name string, words ...string) {
		if len(words) > 0 && words[0] != "" {
			actions = append(actions, change.Action{Via: "stored " + name, Text: transport.Quote(words...)})
		}
	}
	show("task", stored.Task)
	show("command", stored.Command...)
	show("skip-if script", stored.SkipIf)
	show("check script", stored.Check)
	show("boot path", stored.BootPath)
	for _, key := range slices.Sorted(maps.Keys(stored.Settings)) {
		show("setting", key+"="+stored.Settings[key])
	}
	work.Actions = slices.Concat(actions, work.Actions)
}

// remotePaths match what [rollingRun.newRemotePath] makes, by the fact that holds it.
var remotePaths = map[string]*regexp.Regexp{
	factCommandDir: regexp.MustCompile(`^/var/tmp/clusterctl-[a-z2-7]{8}-[A-Z2-7]{12}$`),
	factRebootMark: regexp.MustCompile(`^/run/clusterctl-[a-z2-7]{8}-[A-Z2-7]{12}$`),
}

// checkRemotePaths refuses a journal that names a file on a node which no run would have made. The
// run writes and deletes there, and no preview shows those names.
func checkRemotePaths(state *journal.Rolling) error {
	for _, n := range state.NodeList {
		for _, facts := range []map[string]string{n.Facts, state.Facts[n.Name]} {
			for fact, pattern := range remotePaths {
				if path, isSet := facts[fact]; isSet && !pattern.MatchString(path) {
					return fault.Errorf(fault.Usage, "refused: the journal of run %s has %.80q as the %s of %s, which no run writes; "+
						"its nodes are among: clusterctl slurm node reasons", state.ID, path, fact, n.Name)
				}
			}
		}
	}
	return nil
}

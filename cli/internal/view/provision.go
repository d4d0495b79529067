package view

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/clusterctl/clusterctl/cli/internal/render"
	"github.com/clusterctl/clusterctl/fanout"
	"github.com/clusterctl/clusterctl/pkg/change"
	"github.com/clusterctl/clusterctl/pkg/fault"
	"github.com/clusterctl/clusterctl/provision"
)

type workflowResult = fanout.Result[provision.Outcome]

// WorkflowOutcome is the JSON of a workflow on one node.
type WorkflowOutcome struct {
	Node      string         `json:"node"`
	Result    change.Outcome `json:"result"`
	StoppedAt string         `json:"stoppedAt,omitempty"`
	Steps     []StageOutcome `json:"steps"`
	Error     string         `json:"error,omitempty"`
}

// StageOutcome is the JSON of one stage on one node.
type StageOutcome struct {
	Name   string                `json:"name"`
	Result provision.StageStatus `json:"result"`
	Detail string                `json:"detail,omitempty"`
	Error  string                `json:"error,omitempty"`
	Remedy string                `json:"remedy,omitempty"`
}

func newWorkflowOutcome(r workflowResult) WorkflowOutcome {
	return WorkflowOutcome{
		Node:      r.Node,
		Result:    change.OutcomeOf(r.Err),
		StoppedAt: r.Value.StoppedAt,
		Steps:     convert(r.Value.Stages, newStageOutcome),
		Error:     fullErrorText(r.Err),
	}
}

func newStageOutcome(s provision.StageOutcome) StageOutcome {
	return StageOutcome{Name: s.Stage, Result: s.Status, Detail: s.Detail, Error: ErrorText(s.Err), Remedy: s.Remedy}
}

// cells adds a column for each stage. Every node of a workflow has the same stages.
func (o WorkflowOutcome) cells(row *render.Row) {
	row.Cell("NODE", o.Node)
	for _, s := range o.Steps {
		row.Cell(strings.ToUpper(s.Name), string(s.Result))
	}
}

// WorkflowOutcomes is the result of a workflow, such as a reinstall. Details and errors
// are too long for the table, and follow it.
func WorkflowOutcomes(results fanout.Results[provision.Outcome]) render.Result {
	result := perNode(results, newWorkflowOutcome)
	result.Changed = results.Nodes(func(r workflowResult) bool { return r.Err == nil || r.Value.Committed })
	result.Text = func(p *render.Printer) {
		for _, r := range results {
			printStageDetails(p, r)
		}
		printFailures(p, results, func(r workflowResult) string { return fullErrorText(r.Err) })
	}
	return result
}

// printStageDetails writes the details of a node's stages with -o wide. The detail of
// a newly recorded host key is always written.
func printStageDetails(p *render.Printer, r workflowResult) {
	for _, s := range r.Value.Stages {
		recordedKey := s.Stage == provision.StageRecordKey && s.Status == provision.OK
		if s.Detail != "" && (p.Wide || recordedKey) {
			p.Linef("%s: %s: %s", r.Node, s.Stage, s.Detail)
		}
	}
}

// ReinstallHints returns advice about the nodes whose state the operator must look into.
func ReinstallHints(results fanout.Results[provision.Outcome], booter provision.Booter) []string {
	var hints []string
	unsure := results.Nodes(func(r workflowResult) bool {
		return slices.ContainsFunc(r.Value.Stages, func(s provision.StageOutcome) bool {
			return s.Stage == provision.StageReset && s.Status == provision.Unknown
		})
	})
	if !unsure.IsEmpty() {
		const hint = "%v may have been reset, and may be installing; before you try again, see: %s"
		hints = append(hints, fmt.Sprintf(hint, unsure, provision.WatchCommand(unsure, booter)))
	}
	waiting := results.Nodes(func(r workflowResult) bool { return r.Value.StoppedAt == provision.StageWait })
	if !waiting.IsEmpty() {
		until := " until it boots from the network"
		if booter.KeepsLinks() {
			until = ""
		}
		const hint = "%v was reset, and stays armed%s; to disarm it, run: %s"
		disarm := provision.DisarmCommands(waiting, booter)
		hints = append(hints, fmt.Sprintf(hint, waiting, until, disarm))
	}
	return hints
}

// ProvisionStatus is the JSON of how far a node has come up.
type ProvisionStatus struct {
	Node          string `json:"node"`
	Power         string `json:"power"`
	SSH           string `json:"ssh"`
	UptimeSeconds *int64 `json:"uptimeSeconds"`
	SSHError      string `json:"sshError,omitempty"`
	Error         string `json:"error,omitempty"`
}

func newProvisionStatus(r fanout.Result[provision.NodeStatus]) ProvisionStatus {
	s := r.Value
	status := ProvisionStatus{
		Node:     r.Node,
		Power:    s.Power,
		SSH:      sshState(s.SSHErr),
		SSHError: ErrorText(s.SSHErr),
		Error:    ErrorText(r.Err),
	}
	if s.SSHErr == nil {
		status.UptimeSeconds = new(int64(s.Uptime.Seconds()))
	}
	return status
}

func (s ProvisionStatus) cells(row *render.Row) {
	uptime := ""
	if s.UptimeSeconds != nil {
		uptime = uptimeText(time.Duration(*s.UptimeSeconds) * time.Second)
	}
	row.Cell("NODE", s.Node)
	row.Cell("POWER", s.Power)
	row.Cell("SSH", s.SSH)
	row.Cell("UPTIME", uptime)
	row.Cell("+SSH ERROR?", s.SSHError)
	row.Cell("ERROR?", s.Error)
}

// ProvisionStatuses is the result of provision status.
func ProvisionStatuses(results fanout.Results[provision.NodeStatus]) render.Result {
	return perNode(results, newProvisionStatus)
}

// sshState says in a few words how a login went.
func sshState(err error) string {
	switch {
	case err == nil:
		return "ok"
	case errors.Is(err, fault.ErrTrust):
		return "key not trusted"
	case errors.Is(err, fault.ErrAuth):
		return "login refused"
	case fault.Of(err) == fault.Unreachable:
		return "no answer"
	case fault.Of(err) == fault.Interrupted:
		return "unknown"
	}
	return "failed"
}

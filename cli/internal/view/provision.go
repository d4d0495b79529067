package view

import (
	"errors"
	"fmt"
	"slices"
	"strings"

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

// WorkflowOutcomes has a column for each stage. Errors and details are long, and follow the table.
func WorkflowOutcomes(results fanout.Results[provision.Outcome]) render.Result {
	headers := []string{"NODE"}
	for _, s := range results[0].Value.Stages {
		headers = append(headers, strings.ToUpper(s.Stage))
	}
	result := PerNode(results, func(r workflowResult) (WorkflowOutcome, []string) {
		row := WorkflowOutcome{
			Node:      r.Node,
			Result:    change.OutcomeOf(r.Err),
			StoppedAt: r.Value.StoppedAt,
			Error:     workflowError(r),
		}
		cells := []string{r.Node}
		for _, s := range r.Value.Stages {
			row.Steps = append(row.Steps, StageOutcome{
				Name:   s.Stage,
				Result: s.Status,
				Detail: s.Detail,
				Error:  ErrorText(s.Err),
				Remedy: s.Remedy,
			})
			cells = append(cells, string(s.Status))
		}
		return row, cells
	}, headers...)
	result.Changed = results.Nodes(func(r workflowResult) bool { return r.Err == nil || r.Value.Committed })
	result.Text = func(p *render.Printer) {
		for _, r := range results {
			for _, s := range r.Value.Stages {
				if s.Detail != "" && (p.Wide || s.Stage == provision.StageRecordKey && s.Status == provision.OK) {
					p.Linef("%s: %s: %s", r.Node, s.Stage, s.Detail)
				}
			}
		}
		failed := slices.DeleteFunc(slices.Clone(results), func(r workflowResult) bool { return r.Err == nil })
		for _, g := range fanout.GroupBy(failed, workflowError) {
			p.ErrLine(g.Nodes.String() + ": " + workflowError(g.First))
		}
	}
	return result
}

// workflowError is whole after an interrupt too, since it says where the node was left.
func workflowError(r workflowResult) string {
	if r.Err == nil {
		return ""
	}
	return Explain(r.Err)
}

// ReinstallHints name the nodes whose state the operator must look into.
func ReinstallHints(results fanout.Results[provision.Outcome], booter provision.Booter) (hints []string) {
	unsure := results.Nodes(func(r workflowResult) bool {
		return slices.ContainsFunc(r.Value.Stages, func(s provision.StageOutcome) bool {
			return s.Stage == provision.StageReset && s.Status == provision.Unknown
		})
	})
	if !unsure.IsEmpty() {
		hints = append(hints, fmt.Sprintf("%v may have been reset, and may be installing; before you try again, see: clusterctl boot log", unsure))
	}
	waiting := results.Nodes(func(r workflowResult) bool { return r.Value.StoppedAt == provision.StageWait })
	if !waiting.IsEmpty() {
		until := " until it boots from the network"
		if booter.KeepsLinks() {
			until = ""
		}
		hints = append(hints, fmt.Sprintf("%v was reset, and stays armed%s; to disarm it, run: %s",
			waiting, until, provision.DisarmCommands(waiting, booter)))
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

// ProvisionStatuses is the result of provision status.
func ProvisionStatuses(results fanout.Results[provision.NodeStatus]) render.Result {
	return PerNode(results, func(r fanout.Result[provision.NodeStatus]) (ProvisionStatus, []string) {
		s := r.Value
		uptime := ""
		row := ProvisionStatus{
			Node:     r.Node,
			Power:    s.Power,
			SSH:      sshState(s.SSHErr),
			SSHError: ErrorText(s.SSHErr),
			Error:    ErrorText(r.Err),
		}
		if s.SSHErr == nil {
			row.UptimeSeconds = new(int64(s.Uptime.Seconds()))
			uptime = uptimeText(s.Uptime)
		}
		return row, []string{row.Node, row.Power, row.SSH, uptime, row.SSHError, row.Error}
	}, "NODE", "POWER", "SSH", "UPTIME", "+SSH ERROR?", "ERROR?")
}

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

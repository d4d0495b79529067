package view

import (
	"time"

	"github.com/clusterctl/clusterctl/bmc"
	"github.com/clusterctl/clusterctl/cli/internal/render"
	"github.com/clusterctl/clusterctl/fanout"
	"github.com/clusterctl/clusterctl/pkg/change"
	"github.com/clusterctl/clusterctl/pkg/check"
	"github.com/clusterctl/clusterctl/pkg/fabric"
	"github.com/clusterctl/clusterctl/pkg/status"
)

type statusResult = fanout.Result[*status.Node]

// NodeStatus is the JSON of the verdict on a node. What is not known is left out.
type NodeStatus struct {
	Node    string         `json:"node"`
	Healthy bool           `json:"healthy"`
	Verdict status.Verdict `json:"verdict"`
	Summary string         `json:"summary"`

	Slurm           *SlurmNode       `json:"slurm,omitempty"`
	Power           bmc.PowerState   `json:"power,omitempty"`
	Health          string           `json:"health,omitempty"`
	Problems        []HealthProblem  `json:"problems"`
	CriticalEvent   *BMCEvent        `json:"criticalEvent,omitempty"`
	SSH             status.SSHState  `json:"ssh,omitempty"`
	SSHError        string           `json:"sshError,omitempty"`
	UptimeSeconds   *int64           `json:"uptimeSeconds,omitempty"`
	Checks          string           `json:"checks,omitempty"`
	Findings        []StatusFinding  `json:"findings"`
	Fabric          fabric.LinkState `json:"fabric,omitempty"`
	Boot            *StatusBoot      `json:"boot,omitempty"`
	BootOnceFrom    bmc.BootSource   `json:"bootOnceFrom,omitempty"`
	LastDHCPRequest time.Time        `json:"lastDhcpRequest,omitzero"`

	Jobs    []SlurmJob     `json:"jobs"`
	Events  []BMCEvent     `json:"events"`
	Changes []StatusChange `json:"changes"`
	Unknown []StatusGap    `json:"unknown"`
}

// StatusBoot is where a node's boot links lead.
type StatusBoot struct {
	Once       string `json:"once"`
	Persistent string `json:"persistent"`
	Dangling   bool   `json:"dangling"`
}

// StatusFinding is a finding of a check that has not passed.
type StatusFinding struct {
	Check    string `json:"check"`
	Severity string `json:"severity"`
	Evidence string `json:"evidence"`
	Remedy   string `json:"remedy"`
}

func newStatusFinding(f check.Finding) StatusFinding {
	return StatusFinding{Check: f.Check, Severity: f.Severity.String(), Evidence: f.Evidence, Remedy: f.Remedy.String()}
}

// StatusChange is a change of the audit log, with what came of it for one node.
type StatusChange struct {
	Time    time.Time      `json:"time"`
	User    string         `json:"user"`
	Action  string         `json:"action"`
	Outcome change.Outcome `json:"outcome"`
	Reason  string         `json:"reason,omitempty"`
	Note    string         `json:"note,omitempty"`
}

// StatusGap is a source that failed.
type StatusGap struct {
	Source string `json:"source"`
	Error  string `json:"error"`
}

// NodeStatuses is the result of node status.
func NodeStatuses(results fanout.Results[*status.Node]) render.Result {
	result := render.Result{
		Value:   convert(results, newNodeStatus),
		Text:    func(p *render.Printer) { printStatuses(p, results) },
		Metrics: func(m *render.Metrics) { statusMetrics(m, results) },
		// The table alone would not do, since the healthy nodes share a line outside it.
		Groups: NodesOfGroups(fanout.GroupBy(results, func(r statusResult) status.Verdict { return r.Value.Verdict })),
	}
	return withOutcomes(result, results)
}

func newNodeStatus(r statusResult) NodeStatus {
	n := r.Value
	login := n.SSH.Value
	row := NodeStatus{
		Node:            r.Node,
		Healthy:         n.Verdict.OK(),
		Verdict:         n.Verdict,
		Summary:         n.Summary,
		Power:           n.Power.Value,
		Health:          severityText(n.Health.Value.Severity),
		CriticalEvent:   (*BMCEvent)(n.Critical),
		SSH:             login.State,
		SSHError:        ErrorText(login.Err),
		Fabric:          worstLink(n.Fabric.Value),
		LastDHCPRequest: n.DHCP.Value,
		Problems:        convert(n.Health.Value.Problems, newHealthProblem),
		Jobs:            convert(n.Jobs.Value, NewSlurmJob),
		Events:          convert(n.Log.Value, newBMCEvent),
		Findings:        convert(n.Checks.Value.With(check.Failed, check.Warning, check.Unknown), newStatusFinding),
		Unknown:         allGaps(n),
	}
	if n.Slurm.Value != nil {
		row.Slurm = new(NewSlurmNode(*n.Slurm.Value))
	}
	if login.State == status.SSHWorks {
		row.UptimeSeconds = new(int64(login.Uptime.Seconds()))
	}
	if n.Checks.Asked {
		row.Checks = n.Checks.Value.Verdict().String()
	}
	if n.Boot.Known() {
		b := n.Boot.Value
		row.Boot = &StatusBoot{Once: b.Once, Persistent: b.Persistent, Dangling: b.Dangling}
	}
	if n.Override.Value.DivertsOnce() {
		row.BootOnceFrom = n.Override.Value.Source
	}
	for _, c := range n.Changes.Value {
		row.Changes = append(row.Changes, StatusChange{
			Time:    c.Time,
			User:    c.User,
			Action:  c.Action,
			Outcome: c.Outcome(r.Node),
			Reason:  c.Reason,
			Note:    c.Note,
		})
	}
	return row
}

// worstLink returns the state of the worst link: down, then any other state that is
// not active, then active. It is empty if there is no link.
func worstLink(links []fabric.Link) fabric.LinkState {
	var worst fabric.LinkState
	for _, l := range links {
		if l.State == fabric.Down {
			return fabric.Down
		}
		if worst == "" || l.State != fabric.Active {
			worst = l.State
		}
	}
	return worst
}

// verdictGaps lists the failed sources that the verdict depends on.
func verdictGaps(n *status.Node) []StatusGap {
	var gaps []StatusGap
	for _, g := range n.Gaps() {
		gaps = appendGap(gaps, string(g.Source), g.Err)
	}
	return gaps
}

// allGaps is verdictGaps plus the failed sources that only give evidence.
func allGaps(n *status.Node) []StatusGap {
	gaps := verdictGaps(n)
	// A BMC that gave no power state is listed already, and its log would repeat the error.
	if n.Power.Err == nil {
		gaps = appendGap(gaps, "BMC log", n.Log.Err)
	}
	gaps = appendGap(gaps, "DHCP log", n.DHCP.Err)
	gaps = appendGap(gaps, "jobs", n.Jobs.Err)
	gaps = appendGap(gaps, "audit log", n.Changes.Err)
	gaps = appendGap(gaps, "checks", n.Checks.Err)
	for _, f := range n.Checks.Value.With(check.Unknown) {
		gaps = append(gaps, StatusGap{Source: "check " + f.Check, Error: f.Evidence})
	}
	return gaps
}

// appendGap adds a source to gaps if it has failed.
func appendGap(gaps []StatusGap, source string, err error) []StatusGap {
	if err == nil {
		return gaps
	}
	return append(gaps, StatusGap{Source: source, Error: ErrorText(err)})
}

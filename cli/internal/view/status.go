package view

import (
	"cmp"
	"slices"
	"time"

	"github.com/clusterctl/clusterctl/bmc"
	"github.com/clusterctl/clusterctl/cli/internal/render"
	"github.com/clusterctl/clusterctl/fanout"
	"github.com/clusterctl/clusterctl/pkg/change"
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

// StatusChange is a change of the audit log, with what came of it for one node.
type StatusChange struct {
	Time    time.Time      `json:"time"`
	User    string         `json:"user"`
	Action  string         `json:"action"`
	Outcome change.Outcome `json:"outcome"`
}

// StatusGap is a source that failed.
type StatusGap struct {
	Source string `json:"source"`
	Error  string `json:"error"`
}

// NodeStatuses is the result of node status.
func NodeStatuses(results fanout.Results[*status.Node]) render.Result {
	rows := make([]NodeStatus, len(results))
	for i, r := range results {
		rows[i] = newNodeStatus(r.Node, r.Value)
	}
	nodes := results.Nodes(func(statusResult) bool { return true })
	return render.Result{
		Value:    rows,
		Text:     func(p *render.Printer) { printStatuses(p, results) },
		Nodes:    &nodes,
		Outcomes: results.Errors(),
	}
}

func newNodeStatus(name string, n *status.Node) NodeStatus {
	login := n.SSH.Value
	row := NodeStatus{
		Node:            name,
		Healthy:         n.Verdict.OK(),
		Verdict:         n.Verdict,
		Summary:         n.Summary,
		Power:           n.Power.Value,
		Health:          rated(n.Health.Value.Severity),
		CriticalEvent:   (*BMCEvent)(n.Critical),
		SSH:             login.State,
		SSHError:        ErrorText(login.Err),
		Fabric:          worstLink(n.Fabric.Value),
		LastDHCPRequest: n.DHCP.Value,
		Unknown:         statusGaps(n, true),
	}
	if n.Slurm.Value != nil {
		row.Slurm = new(NewSlurmNode(*n.Slurm.Value))
	}
	if login.State == status.SSHWorks {
		row.UptimeSeconds = new(int64(login.Uptime.Seconds()))
	}
	if b := n.Boot.Value; n.Boot.Known() {
		row.Boot = &StatusBoot{Once: b.Once, Persistent: b.Persistent, Dangling: b.Dangling}
	}
	if n.OverriddenOnce() {
		row.BootOnceFrom = n.Override.Value.Source
	}
	for _, p := range n.Health.Value.Problems {
		row.Problems = append(row.Problems, HealthProblem(p))
	}
	for _, j := range n.Jobs.Value {
		row.Jobs = append(row.Jobs, NewSlurmJob(j))
	}
	for _, e := range n.Log.Value {
		row.Events = append(row.Events, BMCEvent(e))
	}
	for _, c := range n.Changes.Value {
		row.Changes = append(row.Changes, StatusChange{
			Time:    c.Time,
			User:    c.User,
			Action:  c.Action,
			Outcome: c.Outcome(name),
		})
	}
	return row
}

// worstLink is empty if there is none.
func worstLink(links []fabric.Link) (worst fabric.LinkState) {
	for _, l := range links {
		worst = cmp.Or(worst, l.State)
		if l.State != fabric.Active && worst != fabric.Down {
			worst = l.State
		}
	}
	return worst
}

// statusGaps lists the sources that failed, and if asked to also those that only give evidence.
func statusGaps(n *status.Node, evidence bool) (gaps []StatusGap) {
	for _, g := range n.Gaps() {
		gaps = append(gaps, StatusGap{Source: string(g.Source), Error: ErrorText(g.Err)})
	}
	if evidence && n.Power.Err == nil {
		gaps = append(gaps, StatusGap{Source: "BMC log", Error: ErrorText(n.Log.Err)})
	}
	if evidence {
		gaps = append(gaps, StatusGap{
			Source: "DHCP log",
			Error:  ErrorText(n.DHCP.Err),
		}, StatusGap{Source: "jobs", Error: ErrorText(n.Jobs.Err)}, StatusGap{"audit log", ErrorText(n.Changes.Err)})
	}
	return slices.DeleteFunc(gaps, func(g StatusGap) bool { return g.Error == "" })
}

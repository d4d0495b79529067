package view

import (
	"strconv"
	"time"

	"github.com/clusterctl/clusterctl/cli/internal/render"
	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/slurm"
)

// SlurmNode is the JSON of a node as Slurm sees it.
type SlurmNode struct {
	Node       string          `json:"node"`
	State      string          `json:"state"` // the base state and the flags, joined by +
	BaseState  slurm.BaseState `json:"baseState"`
	Flags      []slurm.Flag    `json:"flags"`
	Partitions []string        `json:"partitions"`
	CPUs       SlurmUsage      `json:"cpus"`
	GPUs       SlurmGPUs       `json:"gpus"`
	MemoryMiB  int             `json:"memoryMiB"`
	Features   []string        `json:"features"`
	GRES       string          `json:"gres"`
	Reason     string          `json:"reason"`
	ReasonUser string          `json:"reasonUser,omitempty"`
	ReasonTime time.Time       `json:"reasonTime,omitzero"`
}

// SlurmGPUs is the JSON of the GPUs of a node.
type SlurmGPUs struct {
	Allocated int `json:"allocated"`
	Total     int `json:"total"`
}

// NewSlurmNode returns a node's JSON.
func NewSlurmNode(n slurm.Node) SlurmNode {
	return SlurmNode{
		Node:       n.Name,
		State:      n.State.String(),
		BaseState:  n.State.Base,
		Flags:      n.State.Flags,
		Partitions: n.Partitions,
		CPUs:       SlurmUsage(n.CPUs),
		GPUs:       SlurmGPUs(n.GPUs),
		MemoryMiB:  n.MemoryMiB,
		Features:   n.Features,
		GRES:       n.GRES,
		Reason:     n.Reason.Text,
		ReasonUser: n.Reason.User,
		ReasonTime: n.Reason.Time,
	}
}

func slurmNodeCells(n slurm.Node, row *render.Row) {
	row.Cell("NODE", n.Name)
	row.Cell("STATE", n.State.String())
	row.Cell("PARTITIONS", commas(n.Partitions))
	row.Cell("CPUS", strconv.Itoa(n.CPUs.Allocated)+"/"+strconv.Itoa(n.CPUs.Total))
	row.Cell("GPUS?", textIf(n.GPUs.Total > 0, strconv.Itoa(n.GPUs.Allocated)+"/"+strconv.Itoa(n.GPUs.Total)))
	row.Cell("+MEMORY", strconv.Itoa(n.MemoryMiB)+"M")
	row.Cell("+FEATURES?", commas(n.Features))
	row.Cell("+GRES?", n.GRES)
	row.Cell("BY?", n.Reason.User)
	row.Cell("SINCE?", slurmTime(n.Reason.Time))
	row.Cell("REASON?", n.Reason.Text)
}

// SlurmNodes is the result of slurm node list.
func SlurmNodes(nodes slurm.Nodes) render.Result {
	result := lazyList(nodes, NewSlurmNode, slurmNodeCells)
	result.Nodes = new(nodes.Set())
	return result
}

// SlurmNodeSet is the result of slurm node nodeset.
func SlurmNodeSet(nodes nodeset.Set) render.Result {
	return render.Result{
		Value: Selection{NodeSet: nodes, Count: nodes.Len(), Nodes: &names{nodes}},
		Nodes: &nodes,
		Text:  func(p *render.Printer) { p.Folded(nodes) },
	}
}

// SlurmReason is the JSON of the nodes that are out of service for one reason.
type SlurmReason struct {
	Nodes  nodeset.Set `json:"nodes"`
	Count  int         `json:"count"`
	Reason string      `json:"reason"`
	Users  []string    `json:"users"`
	Since  time.Time   `json:"since,omitzero"`
}

func (r SlurmReason) cells(row *render.Row) {
	row.Cell("NODES", r.Nodes.String())
	row.Cell("COUNT", strconv.Itoa(r.Count))
	row.Cell("AGE", age(r.Since))
	row.Cell("+SINCE", slurmTime(r.Since))
	row.Cell("BY", commas(r.Users))
	row.Cell("REASON", r.Reason)
}

// SlurmReasons is the result of slurm node reasons.
func SlurmReasons(groups []slurm.ReasonGroup) render.Result {
	rows := convert(groups, func(g slurm.ReasonGroup) SlurmReason {
		return SlurmReason{Nodes: g.Nodes, Count: g.Nodes.Len(), Reason: g.Reason, Users: g.Users, Since: g.Since}
	})
	result := list(rows)
	result.Nodes = unionOf(rows, func(r SlurmReason) nodeset.Set { return r.Nodes })
	return result
}

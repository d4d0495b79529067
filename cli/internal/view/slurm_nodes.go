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
	MemoryMiB  int             `json:"memoryMiB"`
	Features   []string        `json:"features"`
	GRES       string          `json:"gres"`
	Reason     string          `json:"reason"`
	ReasonUser string          `json:"reasonUser,omitempty"`
	ReasonTime time.Time       `json:"reasonTime,omitzero"`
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
		MemoryMiB:  n.MemoryMiB,
		Features:   n.Features,
		GRES:       n.GRES,
		Reason:     n.Reason.Text,
		ReasonUser: n.Reason.User,
		ReasonTime: n.Reason.Time,
	}
}

// SlurmNodes is the result of slurm node list.
func SlurmNodes(nodes slurm.Nodes) render.Result {
	result := slurmList(nodes, NewSlurmNode, func(n slurm.Node) []string {
		return []string{
			n.Name, n.State.String(), commas(n.Partitions), strconv.Itoa(n.CPUs.Allocated) + "/" + strconv.Itoa(n.CPUs.Total),
			strconv.Itoa(n.MemoryMiB) + "M", commas(n.Features), n.GRES, n.Reason.User, slurmTime(n.Reason.Time), n.Reason.Text,
		}
	}, "NODE", "STATE", "PARTITIONS", "CPUS", "+MEMORY", "+FEATURES?", "+GRES?", "BY?", "SINCE?", "REASON?")
	result.Nodes = new(nodes.Set())
	return result
}

// SlurmNodeSet is the result of slurm node nodeset.
func SlurmNodeSet(nodes nodeset.Set) render.Result {
	return render.Result{
		Value: NewSelection(nodes, true),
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

// SlurmReasons is the result of slurm node reasons.
func SlurmReasons(groups []slurm.ReasonGroup) render.Result {
	result := slurmList(groups, func(g slurm.ReasonGroup) SlurmReason {
		return SlurmReason{Nodes: g.Nodes, Count: g.Nodes.Len(), Reason: g.Reason, Users: g.Users, Since: g.Since}
	}, func(g slurm.ReasonGroup) []string {
		return []string{g.Nodes.String(), strconv.Itoa(g.Nodes.Len()), reasonAge(g.Since), slurmTime(g.Since), commas(g.Users), g.Reason}
	}, "NODES", "COUNT", "AGE", "+SINCE", "BY", "REASON")
	return withNodesOf(result, groups, func(g slurm.ReasonGroup) nodeset.Set { return g.Nodes })
}

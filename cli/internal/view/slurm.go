package view

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/clusterctl/clusterctl/cli/internal/render"
	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/change"
	"github.com/clusterctl/clusterctl/slurm"
)

// slurmList is a list with a row for each item. Its cells are made only for a
// format that shows them, since a queue can be very long.
func slurmList[T, Row any](items []T, row func(T) Row, cells func(T) []string, headers ...string) render.Result {
	rows := make([]Row, len(items))
	for i, item := range items {
		rows[i] = row(item)
	}
	return render.Result{
		Value: rows,
		Text: func(p *render.Printer) {
			table := render.NewTable(headers...)
			for _, item := range items {
				table.Add(cells(item)...)
			}
			p.Table(table)
		},
	}
}

// withNodesOf lets a list be shown as all the nodes of its items.
func withNodesOf[T any](result render.Result, items []T, nodesOf func(T) nodeset.Set) render.Result {
	sets := make([]nodeset.Set, len(items))
	for i, item := range items {
		sets[i] = nodesOf(item)
	}
	result.Nodes = new(nodeset.Set{}.Union(sets...))
	return result
}

// slurmTime is in local time, as Slurm's clients have it.
func slurmTime(t time.Time) string {
	if t.IsZero() {
		return ""
	}
	return t.Local().Format("2006-01-02T15:04:05")
}

// slurmDuration is [days-]hh:mm:ss, as Slurm's clients have it.
func slurmDuration(d time.Duration) string {
	if d == slurm.Unlimited {
		return "unlimited"
	}
	const day = 24 * time.Hour
	clock := time.Time{}.Add(d % day).Format(time.TimeOnly)
	if d >= day {
		return strconv.Itoa(int(d/day)) + "-" + clock
	}
	return clock
}

func slurmLimit(d time.Duration) string {
	if d == 0 {
		return ""
	}
	return slurmDuration(d)
}

// limitSeconds is nil for a limit that is not set or unlimited.
func limitSeconds(d time.Duration) *int64 {
	if d == 0 || d == slurm.Unlimited {
		return nil
	}
	return new(int64(d / time.Second))
}

// reasonAge gives the two greatest units.
func reasonAge(since time.Time) string {
	switch minutes := int(max(time.Since(since), 0) / time.Minute); {
	case since.IsZero():
		return ""
	case minutes < 60:
		return fmt.Sprintf("%dm", minutes)
	case minutes < 24*60:
		return fmt.Sprintf("%dh%dm", minutes/60, minutes%60)
	default:
		return fmt.Sprintf("%dd%dh", minutes/(24*60), minutes/60%24)
	}
}

func commas(items []string) string { return strings.Join(items, ",") }

// SlurmUsage is the JSON of how CPUs or nodes are used.
type SlurmUsage struct {
	Allocated int `json:"allocated"`
	Idle      int `json:"idle"`
	Other     int `json:"other"`
	Total     int `json:"total"`
}

func usageCell(u slurm.Usage) string {
	return fmt.Sprintf("%d/%d/%d/%d", u.Allocated, u.Idle, u.Other, u.Total)
}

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

// SlurmPartition is the JSON of a partition. A limit that it does not have is null.
type SlurmPartition struct {
	Name               string             `json:"name"`
	Default            bool               `json:"default"`
	Availability       slurm.Availability `json:"availability"`
	Nodes              nodeset.Set        `json:"nodes"`
	NodeUsage          SlurmUsage         `json:"nodeUsage"`
	CPUs               SlurmUsage         `json:"cpus"`
	MaxTimeSeconds     *int64             `json:"maxTimeSeconds"`
	DefaultTimeSeconds *int64             `json:"defaultTimeSeconds"`
	MinNodes           int                `json:"minNodes"`
	MaxNodes           *int               `json:"maxNodes"`
	Groups             []string           `json:"groups"`
}

// SlurmPartitions is the result of slurm partition.
func SlurmPartitions(partitions []slurm.Partition) render.Result {
	result := slurmList(partitions, func(p slurm.Partition) SlurmPartition {
		row := SlurmPartition{
			Name:               p.Name,
			Default:            p.Default,
			Availability:       p.Availability,
			Nodes:              p.Nodes,
			NodeUsage:          SlurmUsage(p.NodeUsage),
			CPUs:               SlurmUsage(p.CPUs),
			MaxTimeSeconds:     limitSeconds(p.MaxTime),
			DefaultTimeSeconds: limitSeconds(p.DefaultTime),
			MinNodes:           p.MinNodes,
			MaxNodes:           nil,
			Groups:             p.Groups,
		}
		if p.MaxNodes > 0 {
			row.MaxNodes = &p.MaxNodes
		}
		return row
	}, func(p slurm.Partition) []string {
		isDefault := ""
		maxNodes := ""
		if p.Default {
			isDefault = "yes"
		}
		if p.MaxNodes > 0 {
			maxNodes = strconv.Itoa(p.MaxNodes)
		}
		return []string{
			p.Name, isDefault, string(p.Availability), slurmLimit(p.MaxTime), slurmLimit(p.DefaultTime), maxNodes, commas(p.Groups),
			usageCell(p.NodeUsage), usageCell(p.CPUs), p.Nodes.String(),
		}
	}, "PARTITION", "DEFAULT", "STATE", "MAX-TIME", "DEFAULT-TIME?", "MAX-NODES?", "+GROUPS?", "NODES(A/I/O/T)", "+CPUS(A/I/O/T)", "NODES")
	return withNodesOf(result, partitions, func(p slurm.Partition) nodeset.Set { return p.Nodes })
}

// SlurmReservation is the JSON of a reservation.
type SlurmReservation struct {
	Name     string      `json:"name"`
	Start    time.Time   `json:"start"`
	End      time.Time   `json:"end"`
	Nodes    nodeset.Set `json:"nodes"`
	Flags    []string    `json:"flags"`
	Users    []string    `json:"users"`
	Accounts []string    `json:"accounts"`
	Active   bool        `json:"active"`
}

// SlurmReservations is the result of slurm reservation list.
func SlurmReservations(reservations []slurm.Reservation) render.Result {
	result := slurmList(reservations, func(r slurm.Reservation) SlurmReservation { return SlurmReservation(r) },
		func(r slurm.Reservation) []string {
			state := "inactive"
			if r.Active {
				state = "active"
			}
			return []string{
				r.Name, state, slurmTime(r.Start), slurmTime(r.End), slurmDuration(r.End.Sub(r.Start)),
				commas(r.Users), commas(r.Accounts), commas(r.Flags), r.Nodes.String(),
			}
		}, "NAME", "STATE", "START", "END", "DURATION", "USERS?", "ACCOUNTS?", "+FLAGS", "NODES")
	return withNodesOf(result, reservations, func(r slurm.Reservation) nodeset.Set { return r.Nodes })
}

// SlurmChange is the JSON of a change to accounts, users or reservations.
type SlurmChange struct {
	Action string       `json:"action"`
	Result slurm.Effect `json:"result"` // changed or unchanged
}

// SlurmEffect is the result of such a change. After a failure, the error is all.
func SlurmEffect(p change.Preview, effect slurm.Effect) render.Result {
	if effect == "" {
		return render.Result{}
	}
	return render.Result{
		Value: SlurmChange{Action: p.String(), Result: effect},
		Nodes: &p.Nodes,
		Text:  func(out *render.Printer) { out.Linef("%s: %v", effect, p) },
	}
}

package view

import (
	"fmt"
	"strconv"
	"time"

	"github.com/clusterctl/clusterctl/cli/internal/render"
	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/change"
	"github.com/clusterctl/clusterctl/slurm"
)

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

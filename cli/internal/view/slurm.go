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

func newSlurmPartition(p slurm.Partition) SlurmPartition {
	partition := SlurmPartition{
		Name:               p.Name,
		Default:            p.Default,
		Availability:       p.Availability,
		Nodes:              p.Nodes,
		NodeUsage:          SlurmUsage(p.NodeUsage),
		CPUs:               SlurmUsage(p.CPUs),
		MaxTimeSeconds:     limitSeconds(p.MaxTime),
		DefaultTimeSeconds: limitSeconds(p.DefaultTime),
		MinNodes:           p.MinNodes,
		Groups:             p.Groups,
	}
	if p.MaxNodes > 0 {
		partition.MaxNodes = &p.MaxNodes
	}
	return partition
}

func partitionCells(p slurm.Partition, row *render.Row) {
	row.Cell("PARTITION", p.Name)
	row.Cell("DEFAULT", textIf(p.Default, "yes"))
	row.Cell("STATE", string(p.Availability))
	row.Cell("MAX-TIME", slurmLimit(p.MaxTime))
	row.Cell("DEFAULT-TIME?", slurmLimit(p.DefaultTime))
	row.Cell("MAX-NODES?", textIf(p.MaxNodes > 0, strconv.Itoa(p.MaxNodes)))
	row.Cell("+GROUPS?", commas(p.Groups))
	row.Cell("NODES(A/I/O/T)", usageCell(p.NodeUsage))
	row.Cell("+CPUS(A/I/O/T)", usageCell(p.CPUs))
	row.Cell("NODES", p.Nodes.String())
}

// SlurmPartitions is the result of slurm partition.
func SlurmPartitions(partitions []slurm.Partition) render.Result {
	result := lazyList(partitions, newSlurmPartition, partitionCells)
	result.Nodes = unionOf(partitions, func(p slurm.Partition) nodeset.Set { return p.Nodes })
	return result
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

func (r SlurmReservation) cells(row *render.Row) {
	state := "inactive"
	if r.Active {
		state = "active"
	}
	row.Cell("NAME", r.Name)
	row.Cell("STATE", state)
	row.Cell("START", slurmTime(r.Start))
	row.Cell("END", slurmTime(r.End))
	row.Cell("DURATION", slurmDuration(r.End.Sub(r.Start)))
	row.Cell("USERS?", commas(r.Users))
	row.Cell("ACCOUNTS?", commas(r.Accounts))
	row.Cell("+FLAGS", commas(r.Flags))
	row.Cell("NODES", r.Nodes.String())
}

// SlurmReservations is the result of slurm reservation list.
func SlurmReservations(reservations []slurm.Reservation) render.Result {
	rows := convert(reservations, func(r slurm.Reservation) SlurmReservation { return SlurmReservation(r) })
	result := list(rows)
	result.Nodes = unionOf(rows, func(r SlurmReservation) nodeset.Set { return r.Nodes })
	return result
}

// SlurmChange is the JSON of a change to accounts, users or reservations.
type SlurmChange struct {
	Action string       `json:"action"`
	Result slurm.Effect `json:"result"` // changed or unchanged
}

// SlurmEffect is the result of a change to accounts, users or reservations. If the
// change failed, effect is empty and the result shows nothing.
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

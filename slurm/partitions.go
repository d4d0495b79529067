package slurm

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/fault"
	"github.com/clusterctl/clusterctl/slurm/internal/report"
)

// Availability says whether a partition takes and starts jobs.
type Availability string

// The availabilities.
const (
	PartitionUp       Availability = "up"
	PartitionDown     Availability = "down"  // takes jobs, and starts none
	PartitionDrain    Availability = "drain" // starts the jobs it has, and takes none
	PartitionInactive Availability = "inactive"
)

// A Partition is a queue with its nodes and limits.
type Partition struct {
	Name         string
	Default      bool
	Availability Availability
	Nodes        nodeset.Set
	NodeUsage    Usage
	CPUs         Usage
	MaxTime      time.Duration
	DefaultTime  time.Duration
	// MinNodes and MaxNodes bound the size of a job. A MaxNodes of zero means no limit.
	MinNodes int
	MaxNodes int
	// Groups may use the partition. An empty list means all groups.
	Groups []string
}

// partitionFields are the fields of sinfo, in the order in which readPartition takes them.
var partitionFields = []string{
	"Partition", "Available", "NodeList", "NodeAIOT", "CPUsState", "Time", "DefaultTime", "Size", "Groups",
}

func readPartition(r *report.Row) Partition {
	name, isDefault := strings.CutSuffix(r.Text(), "*")
	p := Partition{
		Name:         name,
		Default:      isDefault,
		Availability: Availability(r.Text()),
		Nodes:        r.Nodes(),
		NodeUsage:    readUsage(r),
		CPUs:         readUsage(r),
		MaxTime:      r.Duration(),
		DefaultTime:  r.Duration(),
	}
	if p.Availability == "inact" {
		p.Availability = PartitionInactive
	}
	least, most, _ := strings.Cut(r.Text(), "-")
	p.MinNodes = r.Count(least)
	if most != "infinite" {
		p.MaxNodes = r.Count(cmp.Or(most, least))
	}
	p.Groups = r.List()
	if slices.Equal(p.Groups, []string{"all"}) {
		p.Groups = nil
	}
	return p
}

// Partitions returns the named partitions, or all, hidden ones too, sorted by name.
// A name that Slurm does not have is an error.
func (c *Client) Partitions(ctx context.Context, names ...string) ([]Partition, error) {
	all, err := listRows(ctx, c, []string{"sinfo"}, partitionFields, readPartition)
	if err != nil {
		return nil, err
	}
	slices.SortFunc(all, func(a, b Partition) int { return cmp.Compare(a.Name, b.Name) })
	var known []string
	for _, p := range all {
		known = append(known, p.Name)
	}
	for _, name := range names {
		if !slices.Contains(known, name) {
			choices := cmp.Or(strings.Join(known, ", "), "none")
			return nil, fault.Errorf(fault.Usage, "Slurm has no partition %q; it has %s", name, choices)
		}
	}
	return slices.DeleteFunc(all, func(p Partition) bool { return !overlaps(names, []string{p.Name}) }), nil
}

// checkPartitions refuses a partition that Slurm does not have. It is called after an empty
// listing, so that a misspelt partition is not taken for an empty one.
func (c *Client) checkPartitions(ctx context.Context, names []string) error {
	if len(names) == 0 {
		return nil
	}
	_, err := c.Partitions(ctx, names...)
	return err
}

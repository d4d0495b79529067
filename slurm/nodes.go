package slurm

import (
	"context"
	"regexp"
	"slices"
	"strconv"
	"time"

	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/slurm/internal/report"
)

// Usage says how the CPUs of a node, or the nodes of a partition, are used. Other
// are those that are free but unusable.
type Usage struct{ Allocated, Idle, Other, Total int }

func readUsage(r *report.Row) (u Usage) {
	u.Allocated, u.Idle, u.Other, u.Total = r.Usage()
	return u
}

// A Node is a compute node as the controller sees it.
type Node struct {
	Name       string
	State      State
	Partitions []string // sorted
	CPUs       Usage
	MemoryMiB  int
	Features   []string
	GRES       string // as Slurm writes it, such as gpu:h100:4(S:0-1)
	Reason     Reason
	Comment    string // free text, which means nothing to Slurm
}

// Nodes is a list of nodes, in the order of a [nodeset.Set].
type Nodes []Node

// A NodeFilter picks the nodes that pass all of its fields. The zero value picks all.
type NodeFilter struct {
	// Nodes is a pointer so that a selection which came out empty picks none.
	Nodes      *nodeset.Set
	State      StateFilter
	Partitions []string
}

var nodeFields = []string{"NodeList", "StateComplete", "PartitionName", "CPUsState", "Memory", "Features", "Gres", "User", "TimeStamp", "Reason", "Comment"}

func readNode(r *report.Row) Node {
	n := Node{
		Name:       r.Text(),
		State:      ParseState(r.Text()),
		Partitions: r.List(),
		CPUs:       readUsage(r),
		MemoryMiB:  r.Int(),
		Features:   r.List(),
		GRES:       r.Optional(),
		Reason:     Reason{User: r.Text(), Time: r.Time(), Text: r.Text()},
		Comment:    r.Optional(),
	}
	// sinfo calls a node that is partly in use allocated once it drains.
	if n.State.Base == Allocated && n.CPUs.Allocated > 0 && n.CPUs.Allocated < n.CPUs.Total {
		n.State.Base = Mixed
	}
	if n.Reason.User == "Unknown" {
		n.Reason.User = ""
	}
	if n.Reason.Text == "none" && n.Reason.Time.IsZero() {
		n.Reason = Reason{}
	}
	return n
}

// Nodes returns each node once, also those of hidden partitions. Slurm does not
// list a node that is in no partition. An unknown partition is an error if it leaves
// nothing to list.
func (c *Client) Nodes(ctx context.Context, f NodeFilter) (Nodes, error) {
	argv := []string{"sinfo", "--Node"}
	if hostlist := shortList(f.Nodes); hostlist != "" {
		// For a lone name slurmctld does not recount the CPUs, so a job that has ended would still show.
		if f.Nodes.Len() == 1 {
			hostlist += "," + hostlist
		}
		argv = append(argv, "--nodes="+hostlist)
	}
	rows, err := list(ctx, c, argv, nodeFields, readNode)
	if err != nil {
		return nil, err
	}
	// There is a row for each of a node's partitions.
	byName := make(map[string]*Node, len(rows))
	names := make([]string, 0, len(rows))
	for i, row := range rows {
		if first := byName[row.Name]; first != nil {
			first.Partitions = append(first.Partitions, row.Partitions...)
		} else {
			byName[row.Name] = &rows[i]
			names = append(names, row.Name)
		}
	}
	listed, err := nodeset.Of(names...)
	if err != nil {
		return nil, c.unreadable("sinfo", err)
	}
	if f.Nodes != nil {
		listed = listed.Intersect(*f.Nodes)
	}
	nodes := make(Nodes, 0, listed.Len())
	for name := range listed.All() {
		if n := byName[name]; f.State.Matches(n.State) && overlaps(f.Partitions, n.Partitions) {
			slices.Sort(n.Partitions)
			nodes = append(nodes, *n)
		}
	}
	if len(nodes) == 0 {
		return nodes, c.checkPartitions(ctx, f.Partitions)
	}
	return nodes, nil
}

// Set returns the nodes' names.
func (nodes Nodes) Set() nodeset.Set { return nodes.Where(func(Node) bool { return true }) }

// Where returns the names of the nodes that match.
func (nodes Nodes) Where(match func(Node) bool) nodeset.Set {
	var names []string
	for _, n := range nodes {
		if match(n) {
			names = append(names, n.Name)
		}
	}
	set, _ := nodeset.Of(names...) // they came out of a set
	return set
}

// group gathers the nodes that have equal keys, in the order of their first nodes.
func (nodes Nodes) group(key func(Node) (_ string, keep bool)) []Nodes {
	var groups []Nodes
	indexes := map[string]int{}
	for _, n := range nodes {
		k, keep := key(n)
		if !keep {
			continue
		}
		if _, seen := indexes[k]; !seen {
			indexes[k] = len(groups)
			groups = append(groups, nil)
		}
		groups[indexes[k]] = append(groups[indexes[k]], n)
	}
	return groups
}

// SlurmdStarts returns when the slurmd that last registered for each node was started,
// by that node's clock. Nodes for which none has are left out. After a quick reboot this
// is the only sign that slurmd is back, since the controller never saw it go.
func (c *Client) SlurmdStarts(ctx context.Context, nodes nodeset.Set) (map[string]time.Time, error) {
	starts := map[string]time.Time{}
	marker := report.NewMarker()
	// No reason or comment can forge this, for want of the marker.
	row := regexp.MustCompile(`(?m)^NodeName=(\S+) .*? SlurmdStartTime=(\d{1,18})` + regexp.QuoteMeta(marker))
	for _, part := range split(nodes) {
		output, err := c.call(ctx, call{
			argv:       []string{"scontrol", "--all", "--oneliner", "show", "node", part.Hostlist()},
			timeSuffix: marker,
		})
		if err != nil {
			return nil, err
		}
		for _, match := range row.FindAllStringSubmatch(output, -1) {
			seconds, _ := strconv.ParseInt(match[2], 10, 64) // the pattern allows no other
			starts[match[1]] = time.Unix(seconds, 0)
		}
	}
	return starts, nil
}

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

// Usage says how the CPUs of a node, or the nodes of a partition, are used.
type Usage struct {
	Allocated int
	Idle      int
	// Other counts those that are free but unusable.
	Other int
	Total int
}

func readUsage(r *report.Row) Usage {
	allocated, idle, other, total := r.Usage()
	return Usage{Allocated: allocated, Idle: idle, Other: other, Total: total}
}

// A Node is a compute node as the controller sees it.
type Node struct {
	Name       string
	State      State
	Partitions []string // sorted
	CPUs       Usage
	GPUs       GPUUsage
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
	// Nodes is nil for all nodes. It is a pointer so that an empty selection picks none.
	Nodes      *nodeset.Set
	State      StateFilter
	Partitions []string
}

// nodeFields are the fields of sinfo, in the order in which readNode takes them.
var nodeFields = []string{
	"NodeList", "StateComplete", "PartitionName", "CPUsState", "Memory", "Features", "Gres",
	"User", "TimeStamp", "Reason", "Comment", "GresUsed",
}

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
	n.GPUs = GPUUsage{Allocated: countGPUs(r.Text()), Total: countGPUs(n.GRES)}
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

// Nodes returns each node once, including those of hidden partitions. Slurm does not
// list a node that is in no partition. An unknown partition is an error if it leaves
// nothing to list.
func (c *Client) Nodes(ctx context.Context, f NodeFilter) (Nodes, error) {
	rows, err := listRows(ctx, c, f.sinfoCommand(), nodeFields, readNode)
	if err != nil {
		return nil, err
	}
	byName, names := mergePartitions(rows)
	listed, err := nodeset.Of(names...)
	if err != nil {
		return nil, c.unreadable("sinfo", err)
	}
	if f.Nodes != nil {
		listed = listed.Intersect(*f.Nodes)
	}

	nodes := make(Nodes, 0, listed.Len())
	for name := range listed.All() {
		n := byName[name]
		if f.State.Matches(n.State) && overlaps(f.Partitions, n.Partitions) {
			slices.Sort(n.Partitions)
			nodes = append(nodes, *n)
		}
	}
	if len(nodes) == 0 {
		return nodes, c.checkPartitions(ctx, f.Partitions)
	}
	return nodes, nil
}

// sinfoCommand returns the command that lists at least the filter's nodes.
func (f NodeFilter) sinfoCommand() []string {
	argv := []string{"sinfo", "--Node"}
	hostlist := filterArgument(f.Nodes)
	if hostlist == "" {
		return argv
	}
	if f.Nodes.Len() == 1 {
		// For a lone name slurmctld does not recount the CPUs, so a job that has ended would still show.
		hostlist += "," + hostlist
	}
	return append(argv, "--nodes="+hostlist)
}

// mergePartitions makes one node of the rows that sinfo prints for each of the node's partitions.
func mergePartitions(rows []Node) (byName map[string]*Node, names []string) {
	byName = make(map[string]*Node, len(rows))
	names = make([]string, 0, len(rows))
	for i, row := range rows {
		if first := byName[row.Name]; first != nil {
			first.Partitions = append(first.Partitions, row.Partitions...)
			continue
		}
		byName[row.Name] = &rows[i]
		names = append(names, row.Name)
	}
	return byName, names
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
	return nodeset.OfValid(names...)
}

// group gathers the nodes that have equal keys, and leaves out those for which keyOf returns
// false. The groups are in the order of their first nodes.
func (nodes Nodes) group(keyOf func(Node) (key string, keep bool)) []Nodes {
	var groups []Nodes
	indexes := map[string]int{}
	for _, n := range nodes {
		key, keep := keyOf(n)
		if !keep {
			continue
		}
		i, seen := indexes[key]
		if !seen {
			i = len(groups)
			indexes[key] = i
			groups = append(groups, nil)
		}
		groups[i] = append(groups[i], n)
	}
	return groups
}

// SlurmdStarts returns when each node's slurmd was started, by that node's clock. It leaves out
// nodes whose slurmd has never registered. After a quick reboot a new start time is the only sign
// that slurmd is back, because the controller never noticed that it was gone.
func (c *Client) SlurmdStarts(ctx context.Context, nodes nodeset.Set) (map[string]time.Time, error) {
	marker := report.NewMarker()
	// The marker follows each true time, so no reason or comment can forge a row.
	row := regexp.MustCompile(`(?m)^NodeName=(\S+) .*? SlurmdStartTime=(\d{1,18})` + regexp.QuoteMeta(marker))

	starts := map[string]time.Time{}
	for _, part := range splitForArguments(nodes) {
		argv := []string{"scontrol", "--all", "--oneliner", "show", "node", part.Hostlist()}
		output, err := c.runCall(ctx, call{argv: argv, timeSuffix: marker})
		if err != nil {
			return nil, err
		}
		for _, match := range row.FindAllStringSubmatch(output, -1) {
			seconds, _ := strconv.ParseInt(match[2], 10, 64) // the pattern allows only numbers that fit
			starts[match[1]] = time.Unix(seconds, 0)
		}
	}
	return starts, nil
}

package slurmsim

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/clusterctl/clusterctl/nodeset"
)

var shortStates = strings.NewReplacer("draining", "drng", "drained", "drain", "allocated", "alloc", "mixed", "mix")

// A nodeRow is nodes of a partition that look alike in the chosen columns.
type nodeRow struct {
	partition
	members []*node
}

// usage writes allocated/idle/other/total for nodes of so many units each.
func (row nodeRow) usage(units int) string {
	var allocated, idle int
	for _, n := range row.members {
		used := min(n.allocated, units)
		allocated += used
		if !n.drain && !n.down {
			idle += units - used
		}
	}
	total := units * len(row.members)
	return fmt.Sprintf("%d/%d/%d/%d", allocated, idle, total-allocated-idle, total)
}

// rowFields are the fields that speak of all nodes in a row.
var rowFields = []field[nodeRow]{
	{"nodelist,N", func(row nodeRow) string { return hostlist(row.members) }},
	{"nodehost,n", func(row nodeRow) string { return hostlist(row.members) }},
	{"nodeaddr,o", func(row nodeRow) string { return hostlist(row.members) }},
	{"nodes,D", func(row nodeRow) string { return strconv.Itoa(len(row.members)) }},
	{"nodeaiot,F", func(row nodeRow) string { return row.usage(1) }},
	{"cpusstate,C", func(row nodeRow) string { return row.usage(nodeCPUs) }},
}

func nodeFields(r *request) []field[nodeRow] {
	return append([]field[nodeRow]{
		{"partition,P", func(row nodeRow) string { return row.name + textIf(row.name == "main", "*") }},
		{"partitionname,R", func(row nodeRow) string { return row.name }},
		{"avail,available,a", constant[nodeRow]("up")},
		{"timelimit,time,l", func(row nodeRow) string { return formatLimit(row.maxTime, formatShortDuration, "infinite") }},
		{"defaulttime,L", constant[nodeRow]("n/a")},
		{"size,s", constant[nodeRow]("1-infinite")},
		{"groups,g", constant[nodeRow]("all")},
		{"memory,m", constant[nodeRow](strconv.Itoa(nodeMemoryMiB))},
		{"features,f", func(row nodeRow) string { return cmp.Or(row.members[0].features, "(null)") }},
		{"gresused", constant[nodeRow]("(null)")}, // no simulated job asks for one
		{"gres,G", func(row nodeRow) string { return cmp.Or(row.members[0].GRES, "(null)") }},
		{"state,statecompact,t", func(row nodeRow) string { return shortStates.Replace(row.members[0].longState()) }},
		{"state,statelong,T", func(row nodeRow) string { return row.members[0].longState() }},
		{"statecomplete", func(row nodeRow) string { return row.members[0].completeState() }},
		{"reason,E", func(row nodeRow) string { return cmp.Or(row.members[0].reason, "none") }},
		{"comment", func(row nodeRow) string { return cmp.Or(row.members[0].comment, "(null)") }},
		{"user,u", func(row nodeRow) string { return cmp.Or(row.members[0].reasonUser, "Unknown") }},
		{"timestamp,H", func(row nodeRow) string { return r.time(row.members[0].reasonTime, "Unknown") }},
	}, rowFields...)
}

func (c *Cluster) sinfo(r *request) error {
	standard := "%9P %.5a %.10l %.6D %.6t %N"
	if r.Has("N") {
		standard = "%10N %.6D %.9P %6t"
	}
	columns, err := parseLayout(r, nodeFields(r), standard)
	if err != nil {
		return err
	}
	chosen, err := nodeset.Parse(r.Value("n", ""))
	if err != nil {
		return err
	}
	var rows []nodeRow
	indexes := map[string]int{}
	for _, n := range c.nodes {
		for _, p := range c.partitions {
			selected := r.allows("p", p.name) && (!r.Has("n") || chosen.Contains(n.Name))
			if !selected || !slices.Contains(n.partitions, p.name) {
				continue
			}
			row := nodeRow{partition: p, members: []*node{n}}
			if !r.Has("N") {
				key := mergeKey(columns, row)
				if i, seen := indexes[key]; seen {
					if members := rows[i].members; members[len(members)-1] != n {
						rows[i].members = append(members, n)
					}
					continue
				}
				indexes[key] = len(rows)
			}
			rows = append(rows, row)
		}
	}
	printRows(r, columns, rows, "h")
	return nil
}

// mergeKey returns a text that is equal for the rows that sinfo merges.
func mergeKey(columns []column[nodeRow], row nodeRow) string {
	var key strings.Builder
	for _, c := range columns {
		name, _, _ := strings.Cut(c.names, ",")
		if !inList("nodelist,nodehost,nodeaddr,nodes,nodeaiot,cpusstate", name) {
			key.WriteString(c.show(row) + "\x00")
		}
	}
	return key.String()
}

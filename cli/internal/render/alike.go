package render

import (
	"io"
	"slices"
	"strconv"

	"github.com/clusterctl/clusterctl/nodeset"
)

// Alike returns the groups of nodes that share all their rows in a result's folded table, the
// largest first. It is nil if the result folds no table of nodes.
func Alike(result Result, wide bool) []nodeset.Set {
	if !result.Fold {
		return nil
	}
	p := &Printer{Wide: wide, out: Output{Stdout: io.Discard, Stderr: io.Discard}}
	p.Screen.Columns = widestColumn
	p.show(result)
	if p.first == nil || !slices.Contains(p.first.headers, "NODE") {
		return nil
	}
	rowsOf := map[string][]byte{}
	var names []string
	for i, row := range p.first.sharedRows(slices.Index(p.first.headers, "NODE")) {
		for _, node := range row.nodes {
			rowsOf[node] = append(strconv.AppendInt(rowsOf[node], int64(i), 10), ' ')
			names = append(names, node)
		}
	}
	groups := []nodeset.Set{}
	for _, group := range nodeset.GroupBy(nodeset.OfValid(names...), func(node string) string { return string(rowsOf[node]) }) {
		groups = append(groups, group.Nodes)
	}
	return groups
}

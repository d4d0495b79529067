package view

import (
	"github.com/clusterctl/clusterctl/cli/internal/render"
	"github.com/clusterctl/clusterctl/fanout"
	"github.com/clusterctl/clusterctl/nodeset"
)

// PerNode is the result with one row for each node. The function row gives a
// node's JSON and its cells, which follow the headers of [render.NewTable].
func PerNode[T, Row any](results fanout.Results[T], row func(fanout.Result[T]) (Row, []string), headers ...string) render.Result {
	rows := make([]Row, len(results))
	table := render.NewTable(headers...)
	for i, r := range results {
		var cells []string
		rows[i], cells = row(r)
		table.Add(cells...)
	}
	nodes := results.Nodes(func(fanout.Result[T]) bool { return true })
	return render.Result{Value: rows, Table: table, Nodes: &nodes, Outcomes: results.Errors()}
}

// listPerNode is [PerNode] for a list on each node, with a line for each item.
// The headers are those between NODE and ERROR.
func listPerNode[T, Item, Row any](
	results fanout.Results[[]T],
	item func(T) (Item, []string),
	row func(string, []Item, string) Row,
	headers ...string,
) render.Result {
	table := render.NewTable(append(append([]string{"NODE"}, headers...), "ERROR?")...)
	result := PerNode(results, func(r fanout.Result[[]T]) (Row, []string) {
		if r.Err != nil {
			table.Add(append(append([]string{r.Node}, make([]string, len(headers))...), ErrorText(r.Err))...)
			return row(r.Node, nil, ErrorText(r.Err)), nil
		}
		items := make([]Item, len(r.Value))
		for i, value := range r.Value {
			var cells []string
			items[i], cells = item(value)
			table.Add(append([]string{r.Node}, cells...)...)
		}
		return row(r.Node, items, ""), nil
	})
	result.Table = table
	result.Nodes = new(results.Nodes(func(r fanout.Result[[]T]) bool { return r.Err != nil || len(r.Value) > 0 }))
	return result
}

// perPart is [PerNode] for nodes that have several of something: a row for each,
// or one for the zero part if there is none. The first header is the node's and
// the last the error's. Nil results show nothing.
func perPart[T, Row any](results fanout.Results[[]T], errorText func(error) string,
	row func(node string, part T, problem string) (Row, []string), headers ...string,
) render.Result {
	if results == nil {
		return render.Result{}
	}
	var rows []Row
	table := render.NewTable(headers...)
	for _, r := range results {
		parts := r.Value
		problem := errorText(r.Err)
		if len(parts) == 0 {
			parts = make([]T, 1)
		}
		for _, part := range parts {
			value, cells := row(r.Node, part, problem)
			rows = append(rows, value)
			table.Add(append(append([]string{r.Node}, cells...), problem)...)
		}
	}
	nodes := results.Nodes(func(fanout.Result[[]T]) bool { return true })
	return render.Result{Value: rows, Table: table, Nodes: &nodes, Outcomes: results.Errors()}
}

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

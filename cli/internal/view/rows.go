package view

import (
	"errors"
	"sort"

	"github.com/clusterctl/clusterctl/bmc"
	"github.com/clusterctl/clusterctl/cli/internal/render"
	"github.com/clusterctl/clusterctl/fanout"
	"github.com/clusterctl/clusterctl/nodeset"
)

// A tableRow is the JSON of one row, which can also show itself in a table.
type tableRow interface {
	cells(row *render.Row)
}

// convert applies a function to each item. Its result is never nil.
func convert[From, To any](items []From, newItem func(From) To) []To {
	converted := make([]To, len(items))
	for i, item := range items {
		converted[i] = newItem(item)
	}
	return converted
}

// filter returns a new list with the items that keep accepts.
func filter[T any](items []T, keep func(T) bool) []T {
	var kept []T
	for _, item := range items {
		if keep(item) {
			kept = append(kept, item)
		}
	}
	return kept
}

// list returns the result that shows rows, as JSON or as a table.
func list[Row tableRow](rows []Row) render.Result {
	return render.Result{Value: rows, Table: render.TableOf(rows, Row.cells)}
}

// lazyList returns the result with the JSON that newRow makes of each item, and a
// table of the items. The table is made only for a format that shows it, because a
// list such as Slurm's queue can be very long.
func lazyList[T, Row any](items []T, newRow func(T) Row, cells func(T, *render.Row)) render.Result {
	return render.Result{
		Value: convert(items, newRow),
		Text:  func(p *render.Printer) { p.Table(render.TableOf(items, cells)) },
	}
}

// withOutcomes adds the nodes of results to a result, for -o nodeset and for @last.
func withOutcomes[T any](result render.Result, results fanout.Results[T]) render.Result {
	nodes := results.Nodes(func(fanout.Result[T]) bool { return true })
	result.Nodes = &nodes
	result.Outcomes = results.Errors()
	return result
}

// perNode returns the result with one row for each node.
func perNode[T any, Row tableRow](results fanout.Results[T], newRow func(fanout.Result[T]) Row) render.Result {
	return withOutcomes(list(convert(results, newRow)), results)
}

// perPart returns the result for nodes that have several of something, such as links,
// with one row for each part. A node without parts gets a row for the zero part, so
// that its error shows. If results is nil, the result shows nothing.
func perPart[T any, Row tableRow](
	results fanout.Results[[]T],
	newRow func(node string, part T, err error) Row,
) render.Result {
	if results == nil {
		return render.Result{}
	}
	var rows []Row
	for _, r := range results {
		parts := r.Value
		if len(parts) == 0 {
			parts = make([]T, 1)
		}
		for _, part := range parts {
			rows = append(rows, newRow(r.Node, part, r.Err))
		}
	}
	return withOutcomes(list(rows), results)
}

// listPerNode returns the result for a list on each node, such as its sensors. The
// JSON has one row for each node. The table has one row for each item or error, with
// the columns of itemCells between NODE and ERROR.
func listPerNode[T, Row any](
	results fanout.Results[[]T],
	newRow func(fanout.Result[[]T]) Row,
	itemCells func(T, *render.Row),
) render.Result {
	type line struct {
		node string
		item T
		err  error
	}
	var lines []line
	for _, r := range results {
		if r.Err == nil || errors.Is(r.Err, bmc.ErrIncomplete) {
			for _, item := range r.Value {
				lines = append(lines, line{node: r.Node, item: item})
			}
		}
		if r.Err != nil {
			lines = append(lines, line{node: r.Node, err: r.Err})
		}
	}
	table := render.TableOf(lines, func(l line, row *render.Row) {
		row.Cell("NODE", l.node)
		itemCells(l.item, row)
		row.Cell("ERROR?", ErrorText(l.err))
	})
	listed := results.Nodes(func(r fanout.Result[[]T]) bool { return r.Err != nil || len(r.Value) > 0 })
	return render.Result{Value: convert(results, newRow), Table: table, Nodes: &listed, Outcomes: results.Errors()}
}

// succeeded returns the nodes that have no error.
func succeeded[T any](results fanout.Results[T]) nodeset.Set {
	return results.Nodes(func(r fanout.Result[T]) bool { return r.Err == nil })
}

// unionOf returns all the nodes of a list of items, for [render.Result.Nodes].
func unionOf[T any](items []T, nodesOf func(T) nodeset.Set) *nodeset.Set {
	all := nodeset.Set{}.Union(convert(items, nodesOf)...)
	return &all
}

// printFailures writes each distinct failure to stderr once, behind the nodes that had it.
func printFailures[T any](p *render.Printer, results fanout.Results[T], describe func(fanout.Result[T]) string) {
	failed := filter(results, func(r fanout.Result[T]) bool { return r.Err != nil })
	for _, g := range fanout.GroupBy(failed, describe) {
		p.ErrLine(g.Nodes.String() + ": " + describe(g.First))
	}
}

// A grouper gathers nodes by key, like [nodeset.GroupBy], where a node may have several keys.
type grouper[K comparable] struct {
	keys    []K // in the order in which they first came
	members map[K][]string
}

func (g *grouper[K]) add(key K, node string) {
	if g.members == nil {
		g.members = map[K][]string{}
	}
	if g.members[key] == nil {
		g.keys = append(g.keys, key)
	}
	g.members[key] = append(g.members[key], node)
}

// groups returns the nodes of each key, the largest group first.
func (g *grouper[K]) groups() []nodeset.Group[K] {
	groups := convert(g.keys, func(key K) nodeset.Group[K] {
		return nodeset.Group[K]{Key: key, Nodes: nodeset.OfValid(g.members[key]...)}
	})
	sort.SliceStable(groups, func(i, j int) bool { return groups[i].Nodes.Len() > groups[j].Nodes.Len() })
	return groups
}

package command

import (
	"github.com/clusterctl/clusterctl/cli/internal/render"
	"github.com/clusterctl/clusterctl/nodeset"
)

// An allowedEmpty ends a command whose nodes turned out to be none, with --allow-empty.
type allowedEmpty struct{ error }

func (e allowedEmpty) Unwrap() error { return e.error }

// nothingToDo returns the result of a command that had no nodes, in every format. It also empties
// @last, which would otherwise stand for the nodes of an earlier command.
func (s *session) nothingToDo(cause allowedEmpty) render.Result {
	s.note("nothing to do: %v", cause)
	result := render.Result{Value: []struct{}{}, Nodes: &nodeset.Set{}, Metrics: func(*render.Metrics) {}}
	if s.format.NeedsTable() {
		result.Table = render.NewTable("NODE")
	}
	if setsLast(s.node) {
		result.Outcomes = func(func(string, error) bool) {}
		result.Groups = []nodeset.Set{}
	}
	return result
}

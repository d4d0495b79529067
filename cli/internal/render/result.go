package render

import (
	"iter"

	"github.com/clusterctl/clusterctl/nodeset"
)

// A Result is what a command has to show, in every form that makes sense for it.
// The zero Result shows nothing.
type Result struct {
	// Value is for json, yaml and jq, and is encoded as package json would.
	// That of a part may be a [Long].
	Value any
	// Table and Text are for people, and their first table is for csv. If both are set the
	// table comes first. Only Text can write to stderr.
	Table *Table
	Text  func(*Printer)
	// Fold gives nodes with equal rows one row, in each table that has the column NODE.
	Fold bool
	// Foreign says that the result quotes logs, or other text that anyone may have written.
	Foreign bool
	// Nodes is for nodeset and name. If Nodes is nil, those formats are refused.
	Nodes *nodeset.Set
	// Metrics is for prometheus. If Metrics is nil, that format is refused.
	Metrics func(*Metrics)
	// Streamed says that Value is the list of the parts given to [Renderer.Part].
	Streamed bool

	// Outcomes and Changed become the groups of @last. Outcomes has the error of each
	// host that the command worked on, which is nil for success.
	Outcomes iter.Seq2[string, error]
	Changed  nodeset.Set
	// Groups are the nodes with equal output, for @last:odd. It is nil unless the output is grouped.
	Groups []nodeset.Set
}

// Lines returns a result that shows a list of lines.
func Lines(lines []string) Result {
	return Result{
		Value: lines,
		Text: func(p *Printer) {
			for _, line := range lines {
				p.Line(line)
			}
		},
	}
}

// Package view gives results their shapes: the JSON that scripts and agents rely
// on, and the tables and lines that people read.
package view

import (
	"errors"
	"fmt"
	"strings"

	"github.com/clusterctl/clusterctl/cli/internal/render"
	"github.com/clusterctl/clusterctl/fanout"
	"github.com/clusterctl/clusterctl/pkg/fault"
)

// ErrorText words a node's error, or is empty for none.
func ErrorText(err error) string {
	if fault.Of(err) == fault.Interrupted {
		return "interrupted"
	}
	if err != nil {
		return Explain(err)
	}
	return ""
}

// ChangeErrorText is [ErrorText] that also says how far a change got.
func ChangeErrorText(err error) string {
	text := ErrorText(err)
	if delivery := fault.Delivery(err); delivery != nil && !strings.Contains(text, delivery.Error()) {
		return fmt.Sprintf("%s (%v)", text, delivery)
	}
	return text
}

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

// Count writes 1 file or 2 files.
func Count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

// Messages splits joined errors, which get a line each. A newline within one of
// them is foreign text, and stays for the escaper.
func Messages(err error) []string {
	text := err.Error()
	if !strings.Contains(text, "\n") {
		return []string{Explain(err)}
	}
	parts := []error{errors.Unwrap(err)}
	if joined, ok := err.(interface{ Unwrap() []error }); ok {
		parts = joined.Unwrap()
	}
	if whole := errors.Join(parts...); whole == nil || whole.Error() != text {
		return []string{Explain(err)}
	}
	var messages []string
	for _, part := range parts {
		messages = append(messages, Messages(part)...)
	}
	return messages
}

package view

import (
	"strconv"

	"github.com/clusterctl/clusterctl/cli/internal/render"
	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/change"
)

// Preview is the JSON of a change that has not been made.
type Preview struct {
	DryRun    bool        `json:"dryRun"`
	Cluster   string      `json:"cluster"`
	Action    string      `json:"action"`
	Nodes     nodeset.Set `json:"nodes"`
	Count     int         `json:"count"`
	Steps     []Step      `json:"steps"`
	Notes     []string    `json:"notes"`
	Unchecked []string    `json:"unchecked"`
}

// Step is the JSON of something that would be sent.
type Step struct {
	Nodes nodeset.Set `json:"nodes"`
	Via   string      `json:"via"`
	Text  string      `json:"text"`
}

// Warnings returns what the operator is told before a change, with or without a question.
func Warnings(p change.Preview) []string {
	var warnings []string
	if !p.Protected.IsEmpty() {
		warnings = append(warnings, "--force lets through, although protected: "+p.Protected.String())
	}
	if !p.Unknown.IsEmpty() {
		warnings = append(warnings, "--force lets through, although not in the inventory: "+p.Unknown.String())
	}
	warnings = append(warnings, p.Notes...)
	for _, check := range p.Unchecked {
		warnings = append(warnings, "not checked: "+check)
	}
	return warnings
}

// Steps returns an indented line for each thing that would be sent. A line names its
// nodes unless they are all the nodes of the change.
func Steps(p change.Preview) []string {
	var lines []string
	for _, a := range p.Actions {
		line := a.Text
		if a.Via != "" {
			line = a.Via + ": " + line
		}
		if !a.Nodes.IsEmpty() && !a.Nodes.Equal(p.Nodes) {
			line = a.Nodes.String() + ": " + line
		}
		lines = append(lines, "  "+line)
	}
	return lines
}

// DryRun is the result of --dry-run.
func DryRun(p change.Preview) render.Result {
	value := Preview{
		DryRun:    true,
		Cluster:   p.Cluster,
		Action:    p.Verb,
		Nodes:     p.Nodes,
		Count:     p.Nodes.Len(),
		Notes:     p.Notes,
		Unchecked: p.Unchecked,
	}
	for _, a := range p.Actions {
		value.Steps = append(value.Steps, Step(a))
	}
	return render.Result{
		Value: value,
		Nodes: &p.Nodes,
		Text: func(out *render.Printer) {
			if out.CSV {
				table := render.NewTable("WOULD", "COUNT", "NODES")
				table.Add(p.Verb, strconv.Itoa(p.Nodes.Len()), p.Nodes.String())
				out.Table(table)
			}
			out.Linef("Would %v", p)
			for _, line := range Steps(p) {
				out.Line(line)
			}
		},
	}
}

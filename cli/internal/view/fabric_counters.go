package view

import (
	"fmt"
	"strconv"

	"github.com/clusterctl/clusterctl/cli/internal/render"
	"github.com/clusterctl/clusterctl/fanout"
	"github.com/clusterctl/clusterctl/pkg/fabric"
)

// PortCounters is the JSON of one port's counters.
type PortCounters struct {
	Node        string            `json:"node,omitempty"`
	Description string            `json:"description,omitempty"`
	GUID        string            `json:"guid,omitempty"`
	Port        int               `json:"port,omitempty"`
	Counters    map[string]uint64 `json:"counters"`
	Error       string            `json:"error,omitempty"`
}

// portCounters has a table show only the counters that are not zero.
func portCounters(node string, p fabric.PortCounters, problem string) (PortCounters, []string) {
	row := PortCounters{
		Node:        node,
		Description: p.Description,
		GUID:        unlessZero(p.GUID),
		Port:        p.Number,
		Counters:    map[string]uint64{},
		Error:       problem,
	}
	var counted string
	for _, c := range p.Counters {
		row.Counters[c.Name] = c.Value
		if c.Value > 0 {
			counted += " " + c.Name + "=" + strconv.FormatUint(c.Value, 10)
		}
	}
	if counted == "" && p.Counters != nil {
		counted = " none"
	}
	return row, []string{p.Description, unlessZero(p.Number), row.GUID, counted[min(1, len(counted)):]}
}

// Counters is the result of fabric counters for nodes.
func Counters(results fanout.Results[[]fabric.PortCounters], values bool) render.Result {
	result := perPart(results, ErrorText, portCounters, "NODE", "DEVICE", "PORT", "+GUID", "COUNTED", "ERROR?")
	if values || results == nil {
		return result
	}
	var lines []string
	for _, r := range results {
		for _, p := range r.Value {
			lines = append(lines, fmt.Sprintf("%s: # %s, LID %d, port %d", r.Node, p.Description, p.LID, p.Number))
			for _, c := range p.Counters {
				lines = append(lines, fmt.Sprintf("%s: %s: %d", r.Node, c.Name, c.Value))
			}
		}
		if r.Err != nil {
			lines = append(lines, r.Node+": # "+ErrorText(r.Err))
		}
	}
	plain := render.Lines(lines)
	plain.Nodes = result.Nodes
	plain.Outcomes = result.Outcomes
	return plain
}

// FabricErrors is the result of fabric counters for the whole fabric.
func FabricErrors(report fabric.ErrorReport, values bool) render.Result {
	if !values {
		return render.Lines(append([]string{}, report.Lines...))
	}
	rows := []PortCounters{}
	table := render.NewTable("DEVICE", "PORT", "+GUID", "COUNTED")
	for _, p := range report.Ports {
		row, cells := portCounters("", p, "")
		rows = append(rows, row)
		table.Add(cells...)
	}
	return render.Result{Value: rows, Table: table}
}

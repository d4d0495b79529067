package view

import (
	"fmt"
	"strconv"
	"strings"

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

	// counted is the table's cell, which keeps the order of the counters.
	counted string
}

// portCounters has a table show only the counters that are not zero.
func newPortCounters(node string, p fabric.PortCounters, err error) PortCounters {
	port := PortCounters{
		Node:        node,
		Description: p.Description,
		GUID:        unlessZero(p.GUID),
		Port:        p.Number,
		Counters:    map[string]uint64{},
		Error:       ErrorText(err),
		counted:     countedText(p),
	}
	for _, c := range p.Counters {
		port.Counters[c.Name] = c.Value
	}
	return port
}

// countedText lists the counters that are not zero. It is empty if no counter was read.
func countedText(p fabric.PortCounters) string {
	var pairs []string
	for _, c := range p.Counters {
		if c.Value > 0 {
			pairs = append(pairs, c.Name+"="+strconv.FormatUint(c.Value, 10))
		}
	}
	if pairs == nil && p.Counters != nil {
		return "none"
	}
	return strings.Join(pairs, " ")
}

func (p PortCounters) cells(row *render.Row) {
	row.Cell("NODE", p.Node)
	p.portCells(row)
	row.Cell("ERROR?", p.Error)
}

// portCells are the columns of a port that need not belong to a node.
func (p PortCounters) portCells(row *render.Row) {
	row.Cell("DEVICE", p.Description)
	row.Cell("PORT", unlessZero(p.Port))
	row.Cell("+GUID", p.GUID)
	row.Cell("COUNTED", p.counted)
}

// Counters is the result of fabric counters for nodes. With values it has a row for
// each port, and otherwise a line of text for each counter.
func Counters(results fanout.Results[[]fabric.PortCounters], values bool) render.Result {
	if results == nil {
		return render.Result{}
	}
	if values {
		return perPart(results, newPortCounters)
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
	return withOutcomes(render.Lines(lines), results)
}

// FabricErrors is the result of fabric counters for the whole fabric. With values it
// has a row for each port, and otherwise the lines of the fabric's own report.
func FabricErrors(report fabric.ErrorReport, values bool) render.Result {
	if !values {
		return render.Lines(report.Lines)
	}
	rows := convert(report.Ports, func(p fabric.PortCounters) PortCounters { return newPortCounters("", p, nil) })
	return render.Result{Value: rows, Table: render.TableOf(rows, PortCounters.portCells)}
}

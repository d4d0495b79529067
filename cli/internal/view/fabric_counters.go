package view

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/clusterctl/clusterctl/cli/internal/render"
	"github.com/clusterctl/clusterctl/fanout"
	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/fabric"
)

// PortCounters is the JSON of one port's counters. In a sample the numbers are rises.
type PortCounters struct {
	Node        string            `json:"node,omitempty"`
	Description string            `json:"description,omitempty"`
	GUID        string            `json:"guid,omitempty"`
	Port        int               `json:"port,omitempty"`
	Peer        string            `json:"peer,omitempty"`
	PeerPort    int               `json:"peerPort,omitempty"`
	Counters    map[string]uint64 `json:"counters"`
	Congestion  map[string]uint64 `json:"congestion,omitempty"`
	Saturated   []string          `json:"saturated,omitempty"` // names of counters
	Reset       []string          `json:"reset,omitempty"`     // names of counters
	Error       string            `json:"error,omitempty"`

	// errorCell and congestionCell are for the table, and keep the order of the counters.
	errorCell      string
	congestionCell string
}

// A counterKind says what the numbers of counters are.
type counterKind int

const (
	counterTotals counterKind = iota
	counterRises
)

// text returns a counter's number, and why the true number may be greater.
func (k counterKind) text(c fabric.Counter) string {
	return textIf(k == counterRises, "+") + strconv.FormatUint(c.Value, 10) + textIf(c.Saturated, " (saturated)") + textIf(c.Reset, " (reset)")
}

// cell lists the counters that are not zero.
func (k counterKind) cell(counters []fabric.Counter) string {
	var pairs []string
	for _, c := range counters {
		if c.Value > 0 || c.Saturated {
			pairs = append(pairs, c.Name+"="+k.text(c))
		}
	}
	return strings.Join(pairs, " ")
}

func (k counterKind) newPortCounters(node string, p fabric.PortCounters, err error) PortCounters {
	port := PortCounters{
		Node:           node,
		Description:    p.Description,
		GUID:           unlessZero(p.GUID),
		Port:           p.Number,
		Counters:       valuesByName(p.Counters),
		Congestion:     valuesByName(p.Congestion),
		Error:          ErrorText(err),
		errorCell:      k.cell(p.Counters),
		congestionCell: k.cell(p.Congestion),
	}
	all := slices.Concat(p.Counters, p.Congestion)
	if port.errorCell == "" && len(all) > 0 {
		port.errorCell = "none"
	}
	for _, c := range all {
		if c.Saturated {
			port.Saturated = append(port.Saturated, c.Name)
		}
		if c.Reset {
			port.Reset = append(port.Reset, c.Name)
		}
	}
	return port
}

func valuesByName(counters []fabric.Counter) map[string]uint64 {
	values := map[string]uint64{}
	for _, c := range counters {
		values[c.Name] = c.Value
	}
	return values
}

func (p PortCounters) cells(row *render.Row) {
	row.Cell("NODE", p.Node)
	row.Cell("DEVICE", p.Description)
	row.Cell("PORT", unlessZero(p.Port))
	row.Cell("+GUID", p.GUID)
	row.Cell("PEER?", p.Peer+textIf(p.PeerPort != 0, " port "+strconv.Itoa(p.PeerPort)))
	row.Cell("COUNTED", p.errorCell)
	row.Cell("CONGESTION?", p.congestionCell)
	row.Cell("ERROR?", p.Error)
}

// Counters is the result of fabric counters for nodes. With values it has a row for
// each port, and otherwise a line of text for each counter.
func Counters(results fanout.Results[[]fabric.PortCounters], values bool) render.Result {
	if results == nil {
		return render.Result{}
	}
	var result render.Result
	if values {
		result = perPart(results, counterTotals.newPortCounters)
	} else {
		result = withOutcomes(render.Lines(counterTotals.nodeLines(results)), results)
	}
	result.Metrics = counterTotals.nodeMetrics(results)
	return result
}

// CounterRises is [Counters] for a sample. It shows only the nodes on which something rose or failed.
func CounterRises(results fanout.Results[[]fabric.PortCounters], values bool) render.Result {
	if results == nil {
		return render.Result{}
	}
	isListed := func(r fanout.Result[[]fabric.PortCounters]) bool { return r.Err != nil || len(r.Value) > 0 }
	listed := filter(results, isListed)
	var result render.Result
	switch {
	case values && len(listed) == 0:
		result = list([]PortCounters{})
	case values:
		result = perPart(listed, counterRises.newPortCounters)
	case len(listed) == 0:
		result = render.Lines([]string{"# no counter rose"})
	default:
		result = render.Lines(counterRises.nodeLines(listed))
	}
	nodes := results.Nodes(isListed)
	result.Nodes = &nodes
	result.Outcomes = results.Errors()
	result.Metrics = counterRises.nodeMetrics(results)
	return result
}

func (k counterKind) nodeLines(results fanout.Results[[]fabric.PortCounters]) []string {
	var lines []string
	for _, r := range results {
		for _, p := range r.Value {
			lines = append(lines, fmt.Sprintf("%s: # %s, LID %d, port %d", r.Node, p.Description, p.LID, p.Number))
			for _, c := range p.Counters {
				lines = append(lines, fmt.Sprintf("%s: %s: %s", r.Node, c.Name, k.text(c)))
			}
			if len(p.Congestion) > 0 {
				lines = append(lines, r.Node+": # congestion, which is no error")
			}
			for _, c := range p.Congestion {
				lines = append(lines, fmt.Sprintf("%s: %s: %s", r.Node, c.Name, k.text(c)))
			}
		}
		if r.Err != nil {
			lines = append(lines, r.Node+": # "+ErrorText(r.Err))
		}
	}
	return lines
}

// A FabricReading is what came of reading the whole fabric from one host.
type FabricReading struct {
	Host   string
	Report fabric.ErrorReport
	Err    error
}

// FabricErrors is the result of fabric counters for the whole fabric. With values it has a row
// for each port, and otherwise lines in the manner of ibqueryerrors. Its nodes are those with errors.
func FabricErrors(reading FabricReading, values bool) render.Result {
	return counterTotals.report(reading, values)
}

// FabricRises is [FabricErrors] for a sample.
func FabricRises(reading FabricReading, values bool) render.Result {
	return counterRises.report(reading, values)
}

func (k counterKind) report(reading FabricReading, values bool) render.Result {
	report := reading.Report
	if report.Checked == 0 && len(report.Ports) == 0 {
		return render.Result{Metrics: k.reportMetrics(reading)}
	}
	var result render.Result
	if values {
		result = list(convert(report.Ports, k.newReportedPort))
	} else {
		result = render.Lines(k.reportLines(report))
	}
	var names []string
	for _, p := range report.Ports {
		if p.Node != "" && len(p.Counters) > 0 {
			names = append(names, p.Node)
		}
	}
	nodes := nodeset.OfValid(names...)
	result.Nodes = &nodes
	result.Metrics = k.reportMetrics(reading)
	return result
}

func (k counterKind) newReportedPort(p fabric.ReportedPort) PortCounters {
	port := k.newPortCounters(p.Node, p.PortCounters, nil)
	port.Peer = p.Peer.Description
	port.PeerPort = p.Peer.Number
	return port
}

// reportLines lists the ports with errors, then those with congestion, and sums up.
func (k counterKind) reportLines(report fabric.ErrorReport) []string {
	errorLines, faulty := k.sectionLines("Errors", report.Ports, func(p fabric.ReportedPort) []fabric.Counter { return p.Counters })
	waitLines, congested := k.sectionLines("Congestion", report.Ports, func(p fabric.ReportedPort) []fabric.Counter { return p.Congestion })
	lines := slices.Concat(errorLines, waitLines)
	if report.Checked == 0 {
		return lines
	}
	if len(lines) > 0 {
		lines = append(lines, "")
	}
	summary := fmt.Sprintf("## Summary: %d ports checked, %d with errors, %d with congestion", report.Checked, faulty, congested)
	return append(lines, summary+textIf(k == counterRises, ", during the sample"))
}

// sectionLines returns a line for each port that has some of the chosen counters, under a heading
// for its device. It also returns the number of those ports.
func (k counterKind) sectionLines(
	title string, ports []fabric.ReportedPort, choose func(fabric.ReportedPort) []fabric.Counter,
) (lines []string, count int) {
	ports = filter(ports, func(p fabric.ReportedPort) bool { return len(choose(p)) > 0 })
	for i, p := range ports {
		if i == 0 || p.GUID != ports[i-1].GUID {
			lines = append(lines, fmt.Sprintf("%s for %#x %q", title, uint64(p.GUID), p.Description))
		}
		fields := convert(choose(p), func(c fabric.Counter) string { return "[" + c.Name + " == " + k.text(c) + "]" })
		lines = append(lines, fmt.Sprintf("   GUID %#x port %d: %s %s", uint64(p.GUID), p.Number, strings.Join(fields, " "), behindPort(p)))
	}
	return lines, len(ports)
}

// behindPort says whose link a port is on.
func behindPort(p fabric.ReportedPort) string {
	switch {
	case p.Node != "":
		return "node " + p.Node
	case p.Peer.GUID != 0:
		return fmt.Sprintf("to %q port %d", p.Peer.Description, p.Peer.Number)
	default:
		return "with no known peer"
	}
}

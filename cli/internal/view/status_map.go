package view

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/clusterctl/clusterctl/cli/internal/render"
	"github.com/clusterctl/clusterctl/cli/internal/term"
	"github.com/clusterctl/clusterctl/fanout"
	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/cluster"
	"github.com/clusterctl/clusterctl/pkg/status"
)

// marks are the cells of the map. Each verdict has its own symbol, so the colour is never needed.
var marks = map[status.Verdict]render.Span{
	status.Armed:           {Text: "A", Colour: render.Magenta},
	status.WrongBMC:        {Text: "B", Colour: render.Magenta},
	status.PowerSaving:     {Text: "z", Colour: render.Blue},
	status.PoweredOff:      {Text: "O", Colour: render.Red},
	status.Unreachable:     {Text: "X", Colour: render.Red},
	status.NoSSH:           {Text: "S", Colour: render.Red},
	status.HardwareFault:   {Text: "H", Colour: render.Red},
	status.LinkDown:        {Text: "L", Colour: render.Red},
	status.CheckFailed:     {Text: "C", Colour: render.Red},
	status.Drained:         {Text: "D", Colour: render.Yellow},
	status.NoSlurmd:        {Text: "N", Colour: render.Yellow},
	status.OutOfService:    {Text: "U", Colour: render.Yellow},
	status.LoginFailed:     {Text: "K", Colour: render.Yellow},
	status.HardwareWarning: {Text: "w", Colour: render.Yellow},
	status.Unconfirmed:     {Text: "?", Colour: render.Cyan},
	status.Healthy:         {Text: ".", Colour: render.Green},
}

// A mapLine is one line of the map.
type mapLine = []render.Span

// A mapRack is the verdicts of one rack, by level from the lowest.
type mapRack struct {
	name   string
	levels []mapLevel
}

type mapLevel struct {
	name     string
	verdicts []status.Verdict
}

// NodeMap is the result of node status --map.
func NodeMap(results fanout.Results[*status.Node], racks []cluster.Rack) render.Result {
	result := NodeStatuses(results)
	result.Text = func(p *render.Printer) {
		printMap(p, results, racks)
		printGaps(p, results)
	}
	return result
}

// printMap draws the racks and the legend, within the screen unless the output is wide.
func printMap(p *render.Printer, results fanout.Results[*status.Node], racks []cluster.Rack) {
	width := p.Screen.Columns - 1
	rows := p.Screen.Rows
	if rows == 0 || p.Wide {
		rows = math.MaxInt
	}
	legend := legendLines(results, width, rows/4)
	// The others are the blank line, the line that explains the cells, the command's error and the prompt.
	const otherRows = 4
	lines := drawRacks(mapRacks(results, racks), width, rows-len(legend)-otherRows)
	for _, line := range slices.Concat(lines, legend) {
		p.Spans(line...)
	}
}

// mapRacks puts the verdicts into the racks. The nodes that are in no rack come last, under a dash.
func mapRacks(results fanout.Results[*status.Node], racks []cluster.Rack) []mapRack {
	unplaced := make(map[string]status.Verdict, len(results))
	for _, r := range results {
		unplaced[r.Node] = r.Value.Verdict
	}
	var drawn []mapRack
	for _, rack := range racks {
		var levels []mapLevel
		for _, level := range rack.Levels {
			var verdicts []status.Verdict
			for node := range level.Nodes.All() {
				if verdict, wasRead := unplaced[node]; wasRead {
					verdicts = append(verdicts, verdict)
					delete(unplaced, node)
				}
			}
			if len(verdicts) > 0 {
				levels = append(levels, mapLevel{name: mapName(level.Level), verdicts: verdicts})
			}
		}
		if len(levels) > 0 {
			drawn = append(drawn, mapRack{name: mapName(rack.Name), levels: levels})
		}
	}
	var rest []status.Verdict
	for _, r := range results {
		if verdict, isUnplaced := unplaced[r.Node]; isUnplaced {
			rest = append(rest, verdict)
		}
	}
	if len(rest) > 0 {
		drawn = append(drawn, mapRack{name: "-", levels: []mapLevel{{name: "-", verdicts: rest}}})
	}
	return drawn
}

// mapName returns the name of a rack or a level as the map shows it.
func mapName(name string) string {
	const longest = 20
	return term.Cut(term.Escape(cmp.Or(name, "-")), longest)
}

// legendLines explains the symbols that the map has. If there are the rows for it, each verdict
// gets a line that also names its nodes.
func legendLines(results fanout.Results[*status.Node], width, rows int) []mapLine {
	var byVerdict grouper[status.Verdict]
	for _, r := range results {
		byVerdict.add(r.Value.Verdict, r.Node)
	}
	groups := byVerdict.groups()
	slices.SortFunc(groups, func(a, b nodeset.Group[status.Verdict]) int { return urgency(b.Key) - urgency(a.Key) })

	var lines []mapLine
	if len(groups) <= rows {
		for _, g := range groups {
			text := fmt.Sprintf(" %s (%d): %v", g.Key, g.Nodes.Len(), g.Nodes)
			lines = append(lines, mapLine{marks[g.Key], {Text: term.Cut(text, width-1)}})
		}
		return lines
	}
	used := width
	for _, g := range groups {
		text := fmt.Sprintf(" %s (%d)  ", g.Key, g.Nodes.Len())
		if used+1+len(text) > width {
			lines = append(lines, nil)
			used = 0
		}
		last := len(lines) - 1
		lines[last] = append(lines[last], marks[g.Key], render.Span{Text: text})
		used += 1 + len(text)
	}
	return lines
}

// verdictOrder has the verdicts in the order in which they apply.
var verdictOrder = status.Verdicts()

// urgency ranks the verdicts. Healthy is the lowest, and all faults rank above power saving.
func urgency(v status.Verdict) int {
	switch v {
	case status.Healthy:
		return 0
	case status.PowerSaving:
		return 1
	}
	return len(verdictOrder) - slices.Index(verdictOrder, v)
}

// padded returns text with the spaces that make it width columns wide.
func padded(text string, width int) render.Span {
	return render.Span{Text: text + strings.Repeat(" ", max(0, width-term.Width(text)))}
}

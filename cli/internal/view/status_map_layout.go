package view

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/clusterctl/clusterctl/cli/internal/render"
	"github.com/clusterctl/clusterctl/cli/internal/term"
	"github.com/clusterctl/clusterctl/pkg/status"
)

// drawRacks returns the most detailed drawing that fits. The racks stand side by side if there is room,
// and otherwise lie as strips. If even those do not fit, several nodes share a cell. The drawing has two
// further lines: a blank one, and for strips one that says how to read them.
func drawRacks(racks []mapRack, width, rows int) []mapLine {
	if lines, fits := standingRacks(racks, width); fits && len(lines) <= rows+1 {
		return append(lines, nil)
	}
	strips := convert(racks, func(rack mapRack) strip {
		s := strip{name: rack.name}
		for _, level := range rack.levels {
			s.cells = append(s.cells, level.verdicts...)
		}
		return s
	})
	const mostPerCell = 64
	for perCell := 1; perCell <= mostPerCell; perCell++ {
		if lines := lyingRacks(strips, perCell, width); len(lines) <= rows {
			return append(lines, nil, stripsCaption(perCell))
		}
	}
	return append(lyingRacks(strips, 1, width), nil, stripsCaption(1))
}

func stripsCaption(perCell int) mapLine {
	if perCell == 1 {
		return mapLine{{Text: "A cell is a node. Each rack has its lowest level on the left."}}
	}
	return mapLine{{Text: fmt.Sprintf("A cell is the worst of %d nodes, the lowest on the left; -o wide draws each.", perCell)}}
}

// standingRacks draws the racks side by side, with the highest level at the top. It reports false if
// a level has more nodes than a chassis would, as where the inventory gives no levels.
func standingRacks(racks []mapRack, width int) ([]mapLine, bool) {
	const mostPerLevel = 16
	labelWidth := 0
	for _, rack := range racks {
		for _, level := range rack.levels {
			if len(level.verdicts) > mostPerLevel {
				return nil, false
			}
			labelWidth = max(labelWidth, term.Width(level.name))
		}
	}
	var lines []mapLine
	for len(racks) > 0 {
		fitting := 0
		for used := labelWidth; fitting < len(racks); fitting++ {
			used += 1 + racks[fitting].width()
			if used > width {
				break
			}
		}
		if fitting == 0 {
			return nil, false
		}
		if len(lines) > 0 {
			lines = append(lines, nil)
		}
		lines = append(lines, rowOfRacks(racks[:fitting], labelWidth)...)
		racks = racks[fitting:]
	}
	return lines, true
}

// width returns the columns that a standing rack takes.
func (r mapRack) width() int {
	width := term.Width(r.name)
	for _, level := range r.levels {
		width = max(width, len(level.verdicts))
	}
	return width
}

// rowOfRacks draws racks that fit side by side: their names, and then a line for each level that one has.
func rowOfRacks(racks []mapRack, labelWidth int) []mapLine {
	names := mapLine{padded("", labelWidth)}
	var levels []string
	for _, rack := range racks {
		names = append(names, padded(" "+rack.name, 1+rack.width()))
		for _, level := range rack.levels {
			levels = append(levels, level.name)
		}
	}
	// Levels are numbers, perhaps after a letter, so the longer is the higher.
	slices.SortFunc(levels, func(a, b string) int { return cmp.Or(len(b)-len(a), cmp.Compare(b, a)) })

	lines := []mapLine{names}
	for _, name := range slices.Compact(levels) {
		line := mapLine{padded("", labelWidth-term.Width(name)), {Text: name}}
		for _, rack := range racks {
			var verdicts []status.Verdict
			for _, level := range rack.levels {
				if level.name == name {
					verdicts = append(verdicts, level.verdicts...)
				}
			}
			line = append(line, render.Span{Text: " "})
			line = append(line, markCells(verdicts, rack.width())...)
		}
		lines = append(lines, line)
	}
	return lines
}

// markCells draws the verdicts, and fills the line up to width.
func markCells(verdicts []status.Verdict, width int) mapLine {
	cells := convert(verdicts, func(v status.Verdict) render.Span { return marks[v] })
	return append(cells, padded("", width-len(verdicts)))
}

// A strip is a rack, or a piece of one, as a line of cells.
type strip struct {
	name  string
	cells []status.Verdict
}

// lyingRacks draws each rack as a strip, in as many columns as fit. A rack that is too long for the
// screen goes on in the next line.
func lyingRacks(racks []strip, perCell, width int) []mapLine {
	gap := 2
	if perCell > 1 { // room is short
		gap = 1
	}
	nameWidth := 0
	for _, rack := range racks {
		nameWidth = max(nameWidth, term.Width(rack.name))
	}
	var strips []strip
	longest := 0
	for _, rack := range racks {
		var cells []status.Verdict
		for shared := range slices.Chunk(rack.cells, perCell) {
			cells = append(cells, slices.MaxFunc(shared, func(a, b status.Verdict) int { return urgency(a) - urgency(b) }))
		}
		name := rack.name
		for piece := range slices.Chunk(cells, max(1, width-nameWidth-1)) {
			strips = append(strips, strip{name: name, cells: piece})
			longest = max(longest, len(piece))
			name = ""
		}
	}

	columns := max(1, (width+gap)/(nameWidth+1+longest+gap))
	lines := make([]mapLine, (len(strips)+columns-1)/columns)
	for i, s := range strips {
		row := i % len(lines)
		lines[row] = append(lines[row], padded(s.name, nameWidth+1))
		lines[row] = append(lines[row], markCells(s.cells, longest+gap)...)
	}
	return lines
}

package view

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/clusterctl/clusterctl/cli/internal/render"
	"github.com/clusterctl/clusterctl/cli/internal/term"
	"github.com/clusterctl/clusterctl/fanout"
	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/cluster"
	"github.com/clusterctl/clusterctl/pkg/status"
)

// healthyRoom returns racks of healthy nodes, named n1 and on.
func healthyRoom(rackCount, levels, perLevel int) (results fanout.Results[*status.Node], racks []cluster.Rack) {
	for r := 1; r <= rackCount; r++ {
		rack := cluster.Rack{Name: fmt.Sprintf("r%02d", r)}
		for level := 1; level <= levels; level++ {
			var names []string
			for range perLevel {
				name := fmt.Sprint("n", len(results)+1)
				names = append(names, name)
				results = append(results, statusResult{Node: name, Value: &status.Node{Verdict: status.Healthy}})
			}
			rack.Levels = append(rack.Levels, cluster.RackLevel{Level: fmt.Sprint(level), Nodes: nodeset.OfValid(names...)})
		}
		racks = append(racks, rack)
	}
	return results, racks
}

func TestEachVerdictHasItsOwnSymbol(t *testing.T) {
	t.Parallel()
	symbols := map[string]bool{}
	for _, verdict := range status.Verdicts() {
		assert.Len(t, marks[verdict].Text, 1, verdict)
		symbols[marks[verdict].Text] = true
	}
	assert.Len(t, symbols, len(status.Verdicts()))
}

func TestMapHasChassisGapsAndNodesWithoutARack(t *testing.T) {
	t.Parallel()
	results, racks := healthyRoom(3, 2, 2)
	results[1].Value.Verdict = status.NoSSH
	racks[1].Name = "b\x1b"
	racks[1].Levels = racks[1].Levels[1:]
	screen := term.Screen{Columns: 80}
	assert.Equal(t, []string{
		`  r01 b\x1b -`,
		"2 ..  ..",
		"1 .S",
		"-           ..",
		"",
		"S no-ssh (1): n2",
		". healthy (7): n[1,3-8]",
	}, render.TextLines(NodeMap(results[:8], racks), screen, false))

	screen.Colour = true
	assert.Equal(t, "1 \x1b[0;32m.\x1b[0;1;31mS\x1b[0;0m", render.TextLines(NodeMap(results[:8], racks), screen, false)[2])
}

func TestTwoThousandNodesFitOneScreen(t *testing.T) {
	t.Parallel()
	for _, room := range [][3]int{{125, 16, 1}, {50, 40, 1}, {25, 20, 4}, {1, 1, 2000}} {
		results, racks := healthyRoom(room[0], room[1], room[2])
		results[1234].Value.Verdict = status.HardwareFault
		results[1235].Value.Verdict = status.PowerSaving
		for _, screen := range []term.Screen{{Columns: 80, Rows: 24}, {Columns: 200, Rows: 50}} {
			lines := render.TextLines(NodeMap(results, racks), screen, false)
			frame := WatchFrame(screen, status.Round{Results: results}, time.Second, NodeMap(results, racks), false, make([]string, 99))
			assert.LessOrEqual(t, len(lines), screen.Rows-2, "%v on %v", room, screen)
			assert.Less(t, len(frame), screen.Rows)
			assert.NotContains(t, strings.Join(frame, "\n"), "more lines")
			for _, line := range lines {
				assert.Less(t, len(line), screen.Columns)
			}
			drawing := strings.Join(lines[:len(lines)-4], "\n")
			assert.Equal(t, 1, strings.Count(drawing, "H"), "a fault shows even in a shared cell")
			if screen.Columns == 200 {
				assert.Equal(t, 1998, strings.Count(drawing, "."), "each node has its cell")
			}
		}
	}
}

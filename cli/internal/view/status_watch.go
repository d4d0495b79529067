package view

import (
	"fmt"
	"slices"
	"time"

	"github.com/clusterctl/clusterctl/cli/internal/render"
	"github.com/clusterctl/clusterctl/cli/internal/term"
	"github.com/clusterctl/clusterctl/pkg/status"
)

// ChangeLines words the changes of a round, one line each.
func ChangeLines(round status.Round) []string {
	return convert(round.Changes, func(c status.Change) string {
		at := round.Time.Local().Format(time.TimeOnly)
		return term.Escape(fmt.Sprintf("%s  %v: %s -> %s", at, c.Nodes, c.From, c.Summary))
	})
}

// WatchFrame returns one screen of node status --watch: a heading, the table or the map, and below it the
// newest changes. It gives the result the rows that the changes leave, and cuts what is longer still.
func WatchFrame(screen term.Screen, round status.Round, pause time.Duration, result render.Result, wide bool, changes []string) []string {
	heading := fmt.Sprintf("%s  %d of %d healthy, read every %v; Ctrl-C ends",
		round.Time.Local().Format(time.TimeOnly), succeeded(round.Results).Len(), len(round.Results), pause)

	// The heading, the title of the changes with a blank line before it, and the cursor take a row each.
	room := max(2, screen.Rows-4)
	// This many rows are kept for changes from the start, so that the map does not move when one comes.
	reserved := max(1, room/6)
	room -= reserved

	// A map leaves two rows for the error and the prompt, which a frame does not have.
	screen.Rows = room + 2
	body := render.TextLines(result, screen, wide)
	if len(body) > room {
		body = append(body[:room-1], fmt.Sprintf("... and %d more lines", len(body)-room+1))
	}

	title := "No verdict has changed."
	shown := changes[max(0, len(changes)-(room+reserved-len(body))):]
	if len(shown) < len(changes) {
		title = "The last changes:"
	} else if len(changes) > 0 {
		title = "Changes:"
	}
	return slices.Concat([]string{heading}, body, []string{"", title}, shown)
}

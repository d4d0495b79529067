package display

import (
	"time"
)

// A frame is the display at one moment.
type frame struct {
	*model
	look          *look
	now           time.Time
	elapsed       time.Duration
	interrupted   bool
	columns, rows int
}

// newLine leaves the last column free: some terminals wrap on reaching it.
func (f *frame) newLine() *line { return &line{look: f.look, room: f.columns - 1} }

func (f *frame) spinner() string {
	return f.look.spinner[int(f.elapsed/frameInterval)%len(f.look.spinner)]
}

// A count is one figure of a step's row.
type count struct {
	style style
	text  string
}

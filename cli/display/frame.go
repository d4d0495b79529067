package display

import (
	"time"
)

// A frame is the display at one moment.
type frame struct {
	*model
	look        *look
	now         time.Time
	elapsed     time.Duration
	interrupted bool
	columns     int
	rows        int
}

// newLine returns an empty line. It leaves the last column free, because some
// terminals wrap on reaching that column.
func (f *frame) newLine() *line { return &line{look: f.look, room: f.columns - 1} }

// spinner returns the spinner's symbol for this frame.
func (f *frame) spinner() string {
	number := int(f.elapsed / frameInterval)
	return f.look.spinner[number%len(f.look.spinner)]
}

// A field is a piece of a line, such as "3 failed". An empty field is left out.
type field struct {
	style style
	text  string
}

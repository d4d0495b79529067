package shellcmd

// A stream is what is known of the data that flows into or out of a command.
type stream struct {
	// text is the data as far as the script spells it out.
	text string
	// inherited says that the data comes from the stdin of the whole command.
	inherited bool
	// reader is the program that last passed inherited data on.
	reader string
}

// then returns the stream followed by the next one.
func (s stream) then(next stream) stream {
	if len(s.text) < maxScript {
		s.text += next.text
	}
	if next.inherited {
		s.inherited = true
		s.reader = next.reader
	}
	return s
}

// through returns the stream as the program passes it on.
func (s stream) through(program string) stream {
	s.reader = program
	return s
}

package transport

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/clusterctl/clusterctl/pkg/fault"
	"github.com/clusterctl/clusterctl/pkg/progress"
)

const (
	// maxOutput is how much stdout [Output] accepts.
	maxOutput = 512 << 20
	// maxSaid is how much of what a failed program said is kept in an [ExitError].
	maxSaid = 64 << 10
	// maxQuoted is how much of what a program said goes into an error's text.
	maxQuoted = 400
)

// An ExitError is a program that ran on an infrastructure host and failed.
type ExitError struct {
	Program string
	Host    string
	Exit    int
	Said    string // its stderr, or its stdout if that was empty
}

// Redacted is the error's text without what the program said, for logs.
func (e *ExitError) Redacted() string {
	return fmt.Sprintf("%s on %s exited %d", e.Program, e.Host, e.Exit)
}

func (e *ExitError) Error() string {
	text := e.Redacted()
	lines := strings.FieldsFunc(e.Said, func(r rune) bool { return r == '\n' })
	said := fault.Excerpt(strings.Join(lines, "; "), maxQuoted)
	if said == "" {
		return text
	}
	return text + ": " + said
}

// Output runs a command on an infrastructure host and returns its stdout, also after a
// failure. Program names the call in progress events and errors. The command's own Stdout
// and Stderr are ignored.
//
// An exit other than 0 gives an [*ExitError]. Output beyond 512 MiB is cut off, and the
// host then counts as unreachable.
func Output(ctx context.Context, r Runner, t Target, program string, c Command) (_ []byte, err error) {
	if r == nil {
		return nil, fault.Mark(fault.Errorf(fault.Usage, "there is no Runner for %s", program), fault.ErrNotSent)
	}
	info := progress.Info{
		Kind:    progress.Call,
		Name:    program,
		Host:    t.Hostname(),
		Timeout: c.Timeout,
	}
	if t.Shared {
		info.Role = t.Name
	}
	ctx, span := progress.Start(ctx, info)
	defer func() { span.End(err) }()

	stdout := boundedBuffer{room: maxOutput, whenFull: errOutputCutOff}
	stderr := boundedBuffer{room: maxSaid}
	c.Stdout = &stdout
	c.Stderr = &stderr
	exit, err := r.Run(ctx, t, c)
	if err != nil {
		return stdout.data, fmt.Errorf("%s on %s: %w", program, t.Hostname(), err)
	}
	span.SetExit(exit)
	if exit == 0 {
		return stdout.data, nil
	}

	said := strings.TrimSpace(string(stderr.data))
	if said == "" {
		said = strings.TrimSpace(string(stdout.data[:min(len(stdout.data), maxSaid)]))
	}
	return stdout.data, &ExitError{
		Program: program,
		Host:    t.Hostname(),
		Exit:    exit,
		Said:    said,
	}
}

var errOutputCutOff = fault.Errorf(fault.Unreachable, "its output was cut off at %d MiB", maxOutput>>20)

// A boundedBuffer drops what it has no room for.
type boundedBuffer struct {
	data     []byte
	room     int
	whenFull error // what Write returns when it drops something; may be nil
}

func (b *boundedBuffer) Write(p []byte) (int, error) {
	n := min(len(p), b.room)
	if n > cap(b.data)-len(b.data) {
		// The buffer doubles. Append grows it by a quarter, and so would copy a large output five times.
		growth := max(n, len(b.data))
		b.data = slices.Grow(b.data, min(growth, b.room))
	}
	b.data = append(b.data, p[:n]...)
	b.room -= n
	if n < len(p) && b.whenFull != nil {
		return n, b.whenFull
	}
	return len(p), nil
}

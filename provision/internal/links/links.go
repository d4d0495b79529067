// Package links reads and edits symbolic links on another host.
//
// [Host.Stat] looks at any number of paths in one remote call, and [Host.Apply] makes any number
// of edits in one. The lists travel on stdin, because the size of an argument list has a limit.
package links

import (
	"cmp"
	"context"
	"strings"
	"time"
	"unicode"

	"github.com/clusterctl/clusterctl/pkg/fault"
	"github.com/clusterctl/clusterctl/pkg/transport"
)

// defaultTimeout bounds each call to a host, so that an undo always ends.
const defaultTimeout = 10 * time.Minute

// A Host is the machine that has the links.
type Host struct {
	Runner transport.Runner
	Target transport.Target
	// Timeout bounds each call. Zero is 10 minutes.
	Timeout time.Duration
}

// Output runs a command on the host, within the Timeout, and returns its stdout.
// An error names the program.
func (h Host) Output(ctx context.Context, program string, command transport.Command) (string, error) {
	command.Timeout = cmp.Or(h.Timeout, defaultTimeout)
	out, err := transport.Output(ctx, h.Runner, h.Target, program, command)
	return string(out), err
}

// CheckPath refuses a path that cannot travel as one line of a list.
func CheckPath(path string) error {
	if strings.TrimSpace(path) == "" || strings.ContainsFunc(path, unicode.IsControl) {
		return fault.Errorf(fault.Usage, "the path %q is empty or holds a control character", path)
	}
	return nil
}

package secrets

import (
	"context"
	"io"
	"time"

	"github.com/clusterctl/clusterctl/pkg/fault"
	"github.com/clusterctl/clusterctl/pkg/internal/stalled"
	"github.com/clusterctl/clusterctl/pkg/transport"
)

// A File is a secret and its place on a node.
type File struct {
	Content Value
	// Path starts with a slash. Missing directories are made with mode 0755.
	Path string
	// Mode is as for chmod, such as 0o400.
	Mode uint32
	// Owner is a name or a number. If it is empty, the account that writes owns the file.
	Owner string
	// Group is a name or a number. If it is empty, the file has the group of any new file.
	Group string
}

// A Placement is what came of one file on one node.
type Placement struct {
	Path string
	// Changed is false if content, mode and owner were right already.
	Changed bool
	Err     error
}

// A Delivery puts secrets on nodes. A file appears whole, with its mode and owner,
// or the old one stays. Content travels on stdin alone. A Delivery asks nobody and
// knows no protected hosts, and is safe for concurrent use.
type Delivery struct {
	Runner transport.Runner
	// Target says how to reach a node.
	Target func(node string) transport.Target
	// Files says what a node gets.
	Files func(node string) []File
	// Timeout ends the work on one node. Zero is none.
	Timeout time.Duration
	// StallTimeout ends the work on a node that has shown no progress for that long.
	// Zero is [transport.DefaultStallTimeout].
	StallTimeout time.Duration
}

// Push sends a node its files in one command, and returns a placement for each. A
// file that fails does not hold up the others. The error is that of the command, or
// else joins those of the files.
func (d Delivery) Push(ctx context.Context, node string) ([]Placement, error) {
	return d.run(ctx, node, push)
}

// Compare returns what [Delivery.Push] would change. It sends digests, and no content.
func (d Delivery) Compare(ctx context.Context, node string) ([]Placement, error) {
	return d.run(ctx, node, compare)
}

// An action is what [placeScript] is to do.
type action string

const (
	push    action = "push"
	compare action = "compare"
)

func (d Delivery) run(ctx context.Context, node string, act action) ([]Placement, error) {
	if d.Target == nil || d.Files == nil {
		return nil, fault.Errorf(fault.Usage, "a delivery needs Target and Files")
	}
	files := d.Files(node)
	if len(files) == 0 {
		return nil, nil
	}
	command, err := placeCommand(act, files)
	if err != nil {
		return nil, fault.Mark(err, fault.ErrNotSent)
	}
	command.Timeout = d.Timeout

	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	watch := stalled.NewWatch(d.StallTimeout, cancel)
	defer watch.Stop()
	var runner transport.Runner // stays nil if d has none, which Output refuses
	if d.Runner != nil {
		runner = watchedRunner{Runner: d.Runner, watch: watch}
	}
	output, err := transport.Output(ctx, runner, d.Target(node), string(act)+" secrets", command)
	return placements(files, string(output), err)
}

// watchedRunner counts a command's output as progress.
type watchedRunner struct {
	transport.Runner
	watch *stalled.Watch
}

func (r watchedRunner) Run(ctx context.Context, t transport.Target, c transport.Command) (int, error) {
	c.Stdout = io.MultiWriter(r.watch, c.Stdout)
	return r.Runner.Run(ctx, t, c)
}

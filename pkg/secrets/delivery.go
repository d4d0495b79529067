package secrets

import (
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"strconv"
	"strings"
	"time"

	"github.com/clusterctl/clusterctl/pkg/fault"
	"github.com/clusterctl/clusterctl/pkg/internal/staging"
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
	// Owner and Group are names or numbers. If empty they are those of a new file.
	Owner, Group string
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
	// Target says how to reach a node, and Files what it gets.
	Target func(node string) transport.Target
	Files  func(node string) []File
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
	return d.run(ctx, node, "push")
}

// Compare returns what [Delivery.Push] would change. It sends digests, and no content.
func (d Delivery) Compare(ctx context.Context, node string) ([]Placement, error) {
	return d.run(ctx, node, "compare")
}

func (d Delivery) run(ctx context.Context, node, action string) ([]Placement, error) {
	if d.Target == nil || d.Files == nil {
		return nil, fault.Errorf(fault.Usage, "a delivery needs Target and Files")
	}
	files := d.Files(node)
	if len(files) == 0 {
		return nil, nil
	}
	args := []string{action}
	input := []io.Reader{}
	for _, file := range files {
		if !strings.HasPrefix(file.Path, "/") || strings.HasSuffix(file.Path, "/") {
			return nil, fault.Mark(fault.Errorf(fault.Usage, "%q is not the full path of a file", file.Path), fault.ErrNotSent)
		}
		args = append(args, file.Path, strconv.FormatUint(uint64(file.Mode), 8), file.Owner, file.Group)
		content := file.Content.Reveal()
		digest := sha256.New()
		_, _ = io.WriteString(digest, content)
		if action != "push" {
			content = ""
		}
		input = append(input, strings.NewReader(fmt.Sprintf("%d %x\n", len(content), digest.Sum(nil))), strings.NewReader(content))
	}
	command := transport.Script(staging.Script+placeScript, args...)
	command.Stdin = io.MultiReader(input...)
	command.Timeout = d.Timeout

	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	watch := stalled.NewWatch(d.StallTimeout, cancel)
	defer watch.Stop()
	var runner transport.Runner // Output refuses a nil one
	if d.Runner != nil {
		runner = watchedRunner{Runner: d.Runner, watch: watch}
	}
	output, err := transport.Output(ctx, runner, d.Target(node), action+" secrets", command)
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

package cluster

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/clusterctl/clusterctl/fanout"
	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/change"
	"github.com/clusterctl/clusterctl/pkg/fault"
	"github.com/clusterctl/clusterctl/pkg/transport"
)

func (c *Cluster) targets(a Access) func(string) transport.Target {
	return func(node string) transport.Target { return c.Target(node, a) }
}

// describe says how nodes are reached, for a preview.
func (c *Cluster) describe(a Access) string {
	if a.ViaSlurm {
		return "srun as root from " + c.settings.Slurm.Role
	}
	via := "ssh"
	if user := cmp.Or(a.User, c.settings.Context.User); user != "" {
		via += " as " + user
	}
	if jump := c.settings.SSH.NodeJump; jump != "" {
		via += " through " + jump
	}
	if a.Sudo {
		via += " with sudo"
	}
	return via
}

// checkOutputDir refuses once, and in a dry run too, what would fail for every node.
func checkOutputDir(dir string) error {
	if dir == "" {
		return nil
	}
	// The dot makes a file fail as no directory.
	err := unix.Access(dir+"/.", unix.W_OK)
	if parent := filepath.Dir(dir); errors.Is(err, fs.ErrNotExist) && parent != dir {
		return checkOutputDir(parent)
	} else if err != nil {
		return fault.Errorf(fault.Usage, "the output directory cannot be written: %s: %w", dir, err)
	}
	return nil
}

// PlanExec plans a command. The job's Target is replaced, and its Limit and
// Timeout come from the configuration if zero. The audit log gets the name of
// the program and none of its arguments. Stdin is not copied: leave it as it is.
func (c *Cluster) PlanExec(ctx context.Context, nodes nodeset.Set, a Access, job fanout.Job) (*change.Plan[fanout.Results[fanout.Execution]], error) {
	if err := cmp.Or(c.checkRelayable(a), transport.Command{Argv: job.Argv, Glob: job.Glob}.Check(), checkOutputDir(job.Dir)); err != nil {
		return nil, err
	}
	job.Argv = slices.Clone(job.Argv) // so that what runs is what was previewed
	// A program with white space is a whole command line, given as one word.
	program := append(strings.Fields(job.Argv[0]), "nothing")[0]
	program, _, _ = strings.Cut(program, "=")
	job.Name = cmp.Or(job.Name, "run "+program)
	text := transport.Quote(job.Argv...)
	if job.Stdin != nil {
		text += fmt.Sprintf(" (%d bytes on stdin)", len(job.Stdin))
	}
	type results = fanout.Results[fanout.Execution]
	return change.Prepare(ctx, c.Gate(), change.Request{Verb: "run " + program + " on", Nodes: nodes},
		func(_ context.Context, nodes nodeset.Set) (change.Work[results], error) {
			return change.Work[results]{
				Actions: []change.Action{{Nodes: nodes, Via: c.describe(a), Text: text}},
				Do: func(ctx context.Context) (results, error) {
					done := c.exec(ctx, nodes, a, job)
					return done, done.Err()
				},
			}, nil
		})
}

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
	"github.com/clusterctl/clusterctl/pkg/shellcmd"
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

// An EmptyStdinError refuses a command that writes its stdin to a file, and is given none.
type EmptyStdinError struct {
	// Program is the part of the command that writes, such as tee.
	Program string
}

func (e *EmptyStdinError) Error() string {
	return fmt.Sprintf("refused: %s writes its input to a file, and would get no input, so the file could be emptied", e.Program)
}

// An ExecPlan runs a command on nodes.
type ExecPlan = change.Plan[fanout.Results[fanout.Execution]]

// PlanExec plans a command. The job's Target and Admit are replaced, and its Limit and
// Timeout come from the configuration if zero. Patterns are expanded for the programs
// of [transport.OnlyReads] even without Glob. The audit log gets the name of the program
// and none of its arguments. Stdin is not copied: leave it as it is.
//
// A command that visibly takes a node down, such as reboot, must pass the site's
// [Cluster.Checks]. One that visibly writes its stdin to a file is refused with an
// [*EmptyStdinError] if Stdin is nil; an empty slice passes.
func (c *Cluster) PlanExec(ctx context.Context, nodes nodeset.Set, a Access, job fanout.Job) (*ExecPlan, error) {
	return c.PlanExecWith(ctx, nodes, a, job, c.Checks())
}

// PlanExecWith is [Cluster.PlanExec] with other checks, as from [change.Checks.With].
func (c *Cluster) PlanExecWith(
	ctx context.Context, nodes nodeset.Set, a Access, job fanout.Job, checks change.Checks,
) (*ExecPlan, error) {
	job.Argv = slices.Clone(job.Argv) // so that what runs is what was previewed
	if len(job.Argv) > 0 && transport.OnlyReads(job.Argv[0]) {
		job.Glob = true
	}
	if err := c.checkJob(a, job); err != nil {
		return nil, err
	}
	program := programOf(job.Argv)
	job.Name = cmp.Or(job.Name, "run "+program)
	text := transport.Quote(job.Argv...)
	if job.Stdin != nil {
		text += fmt.Sprintf(" (%d bytes on stdin)", len(job.Stdin))
	}

	type results = fanout.Results[fanout.Execution]
	request := change.Request{Verb: "run " + program + " on", Subject: program, Nodes: nodes}
	return change.Prepare(ctx, c.Gate(), request, func(ctx context.Context, nodes nodeset.Set) (change.Work[results], error) {
		var work change.Work[results]
		if err := c.checkHooks(ctx, a); err != nil {
			return work, err
		}
		guard, err := guardJob(ctx, checks, nodes, job)
		if err != nil {
			return work, err
		}
		job.Admit = admitEach(guard)
		work.Notes, work.Unchecked = guard.Report()
		work.Actions = []change.Action{{Nodes: nodes, Via: c.describe(a), Text: text}}
		work.Do = func(ctx context.Context) (results, error) {
			done := c.exec(ctx, nodes, a, job)
			return done, done.Err()
		}
		return work, nil
	})
}

// checkJob refuses a job that is wrong whatever its nodes are.
func (c *Cluster) checkJob(a Access, job fanout.Job) error {
	if err := c.checkRelayable(a); err != nil {
		return err
	}
	command := transport.Command{Argv: job.Argv, Glob: job.Glob, StdinSize: int64(len(job.Stdin))}
	if err := command.Check(); err != nil {
		return err
	}
	if job.Stdin == nil {
		if program := shellcmd.StdinWriter(job.Argv); program != "" {
			return fault.Wrap(fault.Usage, &EmptyStdinError{Program: program})
		}
	}
	return checkOutputDir(job.Dir)
}

// programOf names the program of a command, without anything that could be a secret.
// A first word with white space is a whole command line, and one with = an assignment.
func programOf(argv []string) string {
	words := strings.Fields(argv[0])
	if len(words) == 0 {
		return "nothing"
	}
	program, _, _ := strings.Cut(words[0], "=")
	return program
}

// guardJob returns the guard of a job that takes its nodes down, and nil for any other.
func guardJob(ctx context.Context, checks change.Checks, nodes nodeset.Set, job fanout.Job) (*change.Guard, error) {
	switch shellcmd.PowerEffect(job.Argv, job.Stdin) {
	case shellcmd.Restart:
		return change.NewGuard(ctx, checks, change.Restarts, nodes)
	case shellcmd.Stop:
		return change.NewGuard(ctx, checks, change.Stops, nodes)
	default:
		return nil, nil
	}
}

// admitEach makes a guard into a [fanout.Job.Admit].
func admitEach(guard *change.Guard) func(context.Context, string) error {
	if guard == nil {
		return nil
	}
	return func(ctx context.Context, node string) error {
		one, err := nodeset.Of(node)
		if err != nil {
			return err
		}
		return guard.Admit(ctx, one)
	}
}

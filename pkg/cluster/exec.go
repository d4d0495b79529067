package cluster

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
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

// An ExecPlan runs a command on nodes.
type ExecPlan = change.Plan[fanout.Results[fanout.Execution]]

// executions is what a command did on each node.
type executions = fanout.Results[fanout.Execution]

// PlanExec plans a command. The job's Target and Admit are replaced, and its Limit and
// Timeout come from the configuration if zero. Patterns are expanded for the programs
// of [transport.OnlyReads] even without Glob. The audit log gets the name of the program
// and none of its arguments. Stdin is not copied: leave it as it is.
//
// A command that visibly takes a node down, such as reboot, must pass the site's
// [Cluster.Checks]. A command that visibly writes its stdin to a file is refused with an
// [*EmptyStdinError] if Stdin is nil; an empty slice passes.
//
// To run a script file, give the Argv of a [shellcmd.File]. For a command of each node's own,
// set [Access.Template], since the job's ArgvOf is replaced too.
func (c *Cluster) PlanExec(ctx context.Context, nodes nodeset.Set, a Access, job fanout.Job) (*ExecPlan, error) {
	return c.PlanExecWith(ctx, nodes, a, job, c.Checks())
}

// PlanExecWith is [Cluster.PlanExec] with other checks, as from [change.Checks.With].
func (c *Cluster) PlanExecWith(
	ctx context.Context, nodes nodeset.Set, a Access, job fanout.Job, checks change.Checks,
) (*ExecPlan, error) {
	job.Argv = slices.Clone(job.Argv) // so that what runs is what was previewed
	job.ArgvOf = nil
	job.Timeout = c.commandTimeout(job.Timeout)
	if len(job.Argv) > 0 && transport.OnlyReads(job.Argv[0]) {
		job.Glob = true
	}
	if _, isFile := shellcmd.FileOf(job.Argv); isFile && job.Glob {
		return nil, usagef("the arguments of a script file are not expanded; let the script expand its patterns")
	}
	if err := c.checkJob(a, job); err != nil {
		return nil, err
	}
	program := programOf(job.Argv)
	job.Name = cmp.Or(job.Name, "run "+program)

	request := change.Request{Verb: "run " + program + " on", Subject: program, Nodes: nodes}
	prepare := func(ctx context.Context, nodes nodeset.Set) (change.Work[executions], error) {
		return c.prepareExec(ctx, nodes, a, job, checks)
	}
	return change.Prepare(ctx, c.Gate(), request, prepare)
}

// prepareExec makes the checks that have to ask a host, and returns the work.
func (c *Cluster) prepareExec(
	ctx context.Context, nodes nodeset.Set, a Access, job fanout.Job, checks change.Checks,
) (change.Work[executions], error) {
	var work change.Work[executions]
	if err := c.checkHooks(ctx, a); err != nil {
		return work, err
	}
	commands, err := c.commandsOf(nodes, a, job)
	if err != nil {
		return work, err
	}
	guard, err := commands.guard(ctx, checks)
	if err != nil {
		return work, err
	}
	job = commands.job()
	job.Admit = admitEach(guard, commands.takenDown)

	work.Actions = commands.actions(c.describe(a))
	work.Notes, work.Unchecked = guard.Report()
	work.Do = func(ctx context.Context) (executions, error) {
		done := c.exec(ctx, nodes, a, job)
		return done, done.Err()
	}
	return work, nil
}

// exec runs a job over ssh, through Slurm, or on this machine.
func (c *Cluster) exec(ctx context.Context, nodes nodeset.Set, a Access, job fanout.Job) executions {
	if a.Local {
		return c.execLocally(ctx, nodes, a, job)
	}
	if a.ViaSlurm {
		return c.execViaSlurm(ctx, nodes, a, job, func(w io.Writer) error {
			_, err := io.Copy(w, bytes.NewReader(job.Stdin))
			return err
		})
	}
	job.Options = c.withFanout(job.Options, a)
	job.Target = c.targets(a)
	return fanout.Exec(ctx, c.Runner(), nodes, job)
}

// An EmptyStdinError refuses a command that writes its stdin to a file, and is given none.
type EmptyStdinError struct {
	// Program is the part of the command that writes, such as tee.
	Program string
}

func (e *EmptyStdinError) Error() string {
	return fmt.Sprintf("refused: %s writes its input to a file, and would get no input, so the file could be emptied",
		e.Program)
}

// checkJob refuses a job that is wrong whatever its nodes are.
func (c *Cluster) checkJob(a Access, job fanout.Job) error {
	checkAccess := c.checkRelayable
	if a.Local {
		checkAccess = c.checkLocal
	}
	if err := checkAccess(a); err != nil {
		return err
	}
	if err := checkCommand(job, job.Argv); err != nil {
		return err
	}
	return checkOutputDir(job.Dir)
}

// checkCommand refuses a command that cannot be sent, or that lacks its input.
func checkCommand(job fanout.Job, argv []string) error {
	sent := argv
	if file, isFile := shellcmd.FileOf(argv); isFile {
		if err := checkScriptFile(file); err != nil {
			return err
		}
		sent = file.ArgvForStdin()
	}
	if err := checkSendable(job, sent); err != nil {
		return err
	}
	if job.Stdin == nil {
		if program := shellcmd.StdinWriter(argv); program != "" {
			return fault.Wrap(fault.Usage, &EmptyStdinError{Program: program})
		}
	}
	return nil
}

func checkSendable(job fanout.Job, argv []string) error {
	return transport.Command{Argv: argv, Glob: job.Glob, StdinSize: int64(len(job.Stdin))}.Check()
}

// checkOutputDir refuses a directory that can be neither written nor made. That would
// otherwise fail once for every node, and not in a dry run.
func checkOutputDir(dir string) error {
	if dir == "" {
		return nil
	}
	err := unix.Access(dir+"/.", unix.W_OK) // the dot makes a plain file fail
	if err == nil {
		return nil
	}
	if parent := filepath.Dir(dir); errors.Is(err, fs.ErrNotExist) && parent != dir {
		return checkOutputDir(parent)
	}
	return usagef("the output directory cannot be written: %s: %w", dir, err)
}

// programOf names the program of a command, without anything that could be a secret.
// A first word with white space is a whole command line, and one with = an assignment.
func programOf(argv []string) string {
	if file, isFile := shellcmd.FileOf(argv); isFile {
		return file.Name
	}
	words := strings.Fields(argv[0])
	if len(words) == 0 {
		return "nothing"
	}
	program, _, _ := strings.Cut(words[0], "=")
	return program
}

// admitEach makes the guard of some nodes into a [fanout.Job.Admit].
func admitEach(guard *change.Guard, guarded nodeset.Set) func(context.Context, string) error {
	if guard == nil {
		return nil
	}
	return func(ctx context.Context, node string) error {
		if !guarded.Contains(node) {
			return nil
		}
		return guard.Admit(ctx, nodeset.OfValid(node))
	}
}

package fanout

import (
	"bytes"
	"context"
	"errors"
	"io"
	"sync"

	"github.com/clusterctl/clusterctl/pkg/fault"
	"github.com/clusterctl/clusterctl/pkg/progress"
	"github.com/clusterctl/clusterctl/pkg/transport"
)

// An executor holds what the nodes of one [Exec] share.
type executor struct {
	job    Job
	runner transport.Runner
	store  *store
	lineMu sync.Mutex // lets one node at a time call job.OnLine
}

// run runs the job on one node, and collects its output.
func (e *executor) run(ctx context.Context, node string) (Execution, error) {
	execution := e.newExecution(node)
	span := progress.From(ctx)
	stdout, err := e.openSinks(node, progress.Stdout, span, &execution.Stdout)
	if err != nil {
		return execution, fault.Mark(err, fault.ErrNotSent)
	}
	stderr, err := e.openSinks(node, progress.Stderr, span, &execution.Stderr)
	if err != nil {
		err = errors.Join(err, stdout.Close())
		return execution, fault.Mark(err, fault.ErrNotSent)
	}

	exit, err := e.runIfAdmitted(ctx, node, execution.Target, e.command(node, stdout, stderr))
	switch {
	case err == nil:
		span.SetExit(exit)
		execution.ExitCode = exit
		if exit != 0 {
			err = ExitError(exit)
		}
	case EndingOf(err) == TimedOut:
		execution.ExitCode = exitTimedOut
	}

	closeErr := errors.Join(stdout.Close(), stderr.Close())
	if err != nil {
		return execution, err
	}
	return execution, closeErr
}

// newExecution returns the execution of a node whose command has not run.
func (e *executor) newExecution(node string) Execution {
	return Execution{Target: targetOf(e.job.Target, node), ExitCode: exitUnknown}
}

// command returns the job as the command for one node.
func (e *executor) command(node string, stdout, stderr io.Writer) transport.Command {
	command := transport.Command{
		Argv:     e.job.Argv,
		Glob:     e.job.Glob,
		Stdout:   stdout,
		Stderr:   stderr,
		Timeout:  e.job.Timeout,
		RunToEnd: e.job.RunToEnd,
	}
	if e.job.ArgvOf != nil {
		command.Argv = e.job.ArgvOf(node)
	}
	if len(e.job.Stdin) > 0 {
		command.Stdin = bytes.NewReader(e.job.Stdin)
		command.StdinSize = int64(len(e.job.Stdin))
	}
	return command
}

// runIfAdmitted runs the command if the job admits the node. It asks twice. The first
// answer saves the login to a node that is refused. The second comes after the login
// and any password prompt, so that it is fresh when the command starts.
func (e *executor) runIfAdmitted(ctx context.Context, node string, t transport.Target, c transport.Command) (int, error) {
	if e.job.Admit != nil {
		if err := e.job.Admit(ctx, node); err != nil {
			return 0, fault.Mark(err, fault.ErrNotSent)
		}
		c.BeforeStart = func(ctx context.Context) error { return e.job.Admit(ctx, node) }
	}
	return e.runner.Run(ctx, t, c)
}

// logInIfAdmitted is the job's LogIn, except that a node which is refused is not dialled.
func (e *executor) logInIfAdmitted(ctx context.Context, node string) (logOut func(), err error) {
	if err := e.job.Admit(ctx, node); err != nil {
		return nil, err
	}
	return e.job.LogIn(ctx, node)
}

// openSinks returns the writer for one stream of a node. If the job keeps the
// stream, closing the writer fills output.
func (e *executor) openSinks(
	node string, stream progress.Stream, span *progress.Span, output *Output,
) (io.WriteCloser, error) {
	var all sinks
	if span != nil {
		all = append(all, &progressSink{span: span, stream: stream})
	}
	if e.job.Dir != "" {
		file, err := createNodeFile(e.job.Dir, node, string(stream))
		if err != nil {
			return nil, fault.Errorf(fault.Usage, "the output directory cannot be written: %w", err)
		}
		all = append(all, file)
	}
	if e.job.OnLine != nil {
		all = append(all, &lineSplitter{job: &e.job, node: node, stream: stream, turn: &e.lineMu})
	}
	if e.job.Dir == "" && e.job.OnLine == nil {
		all = append(all, &recorder{store: e.store, stream: stream, result: output})
	}
	return all, nil
}

// deliver gives a node's result to the job's Dir and OnResult. It returns what
// [Exec] keeps of the result.
func (e *executor) deliver(result Result[Execution]) Result[Execution] {
	neverStarted := result.Value.Target.Name == ""
	if neverStarted {
		result.Value = e.newExecution(result.Node)
	}
	if e.job.Dir != "" {
		err := writeStatus(e.job.Dir, result)
		if result.Err == nil {
			result.Err = err
		}
	}
	if e.job.OnResult != nil {
		e.job.OnResult(result)
		result.Value.Stdout = Output{}
		result.Value.Stderr = Output{}
	}
	return result
}

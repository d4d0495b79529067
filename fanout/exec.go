package fanout

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"sync"

	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/fault"
	"github.com/clusterctl/clusterctl/pkg/progress"
	"github.com/clusterctl/clusterctl/pkg/transport"
)

const (
	// MaxOutput is the most that is kept of one stream of one node. A node that
	// prints more fails.
	MaxOutput = 32 << 20
	// defaultMemory is how much distinct output a run holds in memory.
	defaultMemory = 32 << 20
)

// A Job is a command for many nodes.
type Job struct {
	// Options.Timeout is enforced on the node, as [transport.Command.Timeout].
	Options
	// Argv, Glob and RunToEnd are as in [transport.Command].
	Argv     []string
	Glob     bool
	RunToEnd bool
	// Stdin is given to every node. The command starts only where all of it has arrived.
	Stdin []byte
	// Admit, if set, is asked before a node is dialled, and again just before its command
	// starts. An error fails that node, with nothing sent.
	Admit func(ctx context.Context, node string) error
	// Target says how to reach a node. If nil, its name is its host name.
	Target func(node string) transport.Target
	// Memory is how much distinct output is held in memory. Zero is 32 MiB.
	Memory int64

	// Dir, if set, gets the files NODE/stdout, NODE/stderr and NODE/status, with
	// no limit on their size. Results then hold no output.
	Dir string
	// OnLine, if set, gets each whole line as it arrives, one call at a time, and
	// results hold no output. A line longer than [MaxOutput] comes in pieces.
	OnLine func(node string, stream progress.Stream, line []byte)
	// OnResult, if set, gets each result in the set's order, as soon as those
	// before it are there. The output is then let go: results hold none.
	OnResult func(Result[Execution])
}

// An Ending says in a word or two how a command ended: one of the constants, or
// "exit" and a status.
type Ending string

// The endings that have no exit status, and success.
const (
	OK          Ending = "ok"
	TimedOut    Ending = "timed out"
	Unreachable Ending = "unreachable"
	Interrupted Ending = "interrupted"
	NotTried    Ending = "not tried"
	Failed      Ending = "failed" // too much output, or sudo or the login shell refused
)

// An ExitError is the error of a node whose command exited with this status.
type ExitError int

func (e ExitError) Error() string { return fmt.Sprintf("exit %d", int(e)) }

// EndingOf names the ending behind a node's error.
func EndingOf(err error) Ending {
	if exit, ok := errors.AsType[ExitError](err); ok {
		return Ending(exit.Error())
	}
	switch class := fault.Of(err); {
	case class == fault.OK:
		return OK
	case class == fault.Interrupted:
		return Interrupted
	case class == fault.Unreachable:
		return Unreachable
	case errors.Is(err, fault.ErrNotTried):
		return NotTried
	case errors.Is(err, fault.ErrTimeout):
		return TimedOut
	}
	return Failed
}

// An Execution is what a command left on one node, also when it failed.
type Execution struct {
	Target transport.Target
	// ExitCode is the command's status; or 124 if it timed out, and 255 if there
	// is none for another reason.
	ExitCode       int
	Stdout, Stderr Output
}

// Exec runs the job once on every node. A node's error is an [ExitError], or one
// that [transport.Runner] describes.
func Exec(ctx context.Context, r transport.Runner, nodes nodeset.Set, job Job) Results[Execution] {
	e := &executor{Job: job, runner: r, store: newStore(cmp.Or(job.Memory, defaultMemory))}
	options := job.Options
	options.Name, options.Timeout = cmp.Or(job.Name, "exec"), 0

	results := make(Results[Execution], 0, nodes.Len())
	for result := range inOrder(ctx, nodes, options, e.run) {
		if result.Value.Target.Name == "" { // it never started
			result.Value = Execution{Target: targetOf(job.Target, result.Node), ExitCode: 255}
		}
		if job.Dir != "" {
			if err := writeStatus(job.Dir, result); result.Err == nil {
				result.Err = err
			}
		}
		if job.OnResult != nil {
			job.OnResult(result)
			result.Value.Stdout, result.Value.Stderr = Output{}, Output{}
		}
		results = append(results, result)
	}
	return results
}

// Dedup groups the nodes whose output and ending are the same.
func Dedup(results Results[Execution]) []Group[Execution] {
	type key struct {
		stdout, stderr Digest
		ending         Ending
	}
	return GroupBy(results, func(r Result[Execution]) key {
		return key{r.Value.Stdout.Digest(), r.Value.Stderr.Digest(), EndingOf(r.Err)}
	})
}

type executor struct {
	Job
	runner transport.Runner
	store  *store
	lineMu sync.Mutex
}

func (e *executor) run(ctx context.Context, node string) (Execution, error) {
	x := Execution{Target: targetOf(e.Target, node), ExitCode: 255}
	span := progress.From(ctx)
	stdout, err := e.sink(node, progress.Stdout, span, &x.Stdout)
	if err != nil {
		return x, fault.Mark(err, fault.ErrNotSent)
	}
	stderr, err := e.sink(node, progress.Stderr, span, &x.Stderr)
	if err != nil {
		return x, fault.Mark(errors.Join(err, stdout.Close()), fault.ErrNotSent)
	}
	c := transport.Command{Argv: e.Argv, Glob: e.Glob, Stdout: stdout, Stderr: stderr, Timeout: e.Timeout, RunToEnd: e.RunToEnd}
	if len(e.Stdin) > 0 {
		c.Stdin = bytes.NewReader(e.Stdin)
		c.StdinSize = int64(len(e.Stdin))
	}
	exit, err := e.runAdmitted(ctx, node, x.Target, c)
	switch {
	case err == nil:
		span.SetExit(exit)
		if x.ExitCode = exit; exit != 0 {
			err = ExitError(exit)
		}
	case EndingOf(err) == TimedOut:
		x.ExitCode = 124
	}
	if closeErr := errors.Join(stdout.Close(), stderr.Close()); err == nil {
		err = closeErr
	}
	return x, err
}

// runAdmitted runs the command if the job admits the node. Asking twice saves a login
// to a node that is refused, and leaves no login or password prompt between the last
// answer and the start.
func (e *executor) runAdmitted(ctx context.Context, node string, t transport.Target, c transport.Command) (int, error) {
	if e.Admit != nil {
		c.BeforeStart = func(ctx context.Context) error { return e.Admit(ctx, node) }
		if err := c.BeforeStart(ctx); err != nil {
			return 0, fault.Mark(err, fault.ErrNotSent)
		}
	}
	return e.runner.Run(ctx, t, c)
}

// sink returns where one stream goes. Closing it fills output.
func (e *executor) sink(node string, stream progress.Stream, span *progress.Span, output *Output) (io.WriteCloser, error) {
	var all sinks
	if span != nil {
		all = append(all, &lastLines{span: span, stream: stream})
	}
	if e.Dir != "" {
		file, err := createNodeFile(e.Dir, node, string(stream))
		if err != nil {
			return nil, fault.Errorf(fault.Usage, "the output directory cannot be written: %w", err)
		}
		all = append(all, file)
	}
	if e.OnLine != nil {
		all = append(all, &lineSplitter{emit: func(line []byte) {
			e.lineMu.Lock()
			defer e.lineMu.Unlock()
			e.OnLine(node, stream, line)
		}})
	}
	if e.Dir == "" && e.OnLine == nil {
		all = append(all, &recorder{store: e.store, stream: stream, result: output})
	}
	return all, nil
}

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

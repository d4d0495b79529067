package command

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"strings"
	"time"

	"github.com/clusterctl/clusterctl/cli/internal/display"
	"github.com/clusterctl/clusterctl/cli/internal/otlp"
	"github.com/clusterctl/clusterctl/pkg/fault"
	"github.com/clusterctl/clusterctl/pkg/progress"
	"github.com/clusterctl/clusterctl/pkg/progress/eventlog"
)

// collectorPatience keeps the delay by a dead collector below a second.
const collectorPatience = 800 * time.Millisecond

// startProgress opens the command's span, with the display, the log and the
// export listening. The function finish ends it, after the result and the error
// have been written.
func (s *session) startProgress(ctx context.Context) (_ context.Context, finish func(error), _ error) {
	streams := display.Streams{Stdout: s.stdout, Stderr: s.stderr, Getenv: s.getenv}
	mode, err := s.displayMode(streams)
	if err != nil {
		return nil, nil, err
	}
	trace := eventlog.JoinTrace(s.getenv("TRACEPARENT"), s.getenv("TRACESTATE"))
	log, err := s.openEventLog(trace)
	if err != nil {
		return nil, nil, err
	}
	ctx, finishExport, err := otlp.Export(progress.WithTrace(ctx, trace.ID), s.getenv, trace, version)
	if err != nil {
		s.note("no trace is exported: %v", err)
	}
	if log != nil {
		ctx = progress.With(ctx, log.Listen)
	}
	var shown *display.Display
	if mode != display.None {
		shown = display.Start(ctx, mode, streams)
		ctx, s.stdout, s.stderr = progress.With(ctx, shown.Listen), shown.Stdout(), shown.Stderr()
	}
	ctx, span := progress.Start(ctx, progress.Info{Kind: progress.Command, Name: s.name()})
	return ctx, func(err error) {
		if fault.Of(err) == fault.Usage {
			err = unquoted{err}
		}
		if span.End(err); shown != nil {
			shown.Close()
		}
		if log != nil {
			if err := log.Close(); err != nil {
				s.note("the progress log is incomplete: %v", err)
			}
		}
		waiting, stop := context.WithTimeout(context.WithoutCancel(ctx), collectorPatience)
		defer stop()
		if err := finishExport(waiting); err != nil {
			s.note("%v", err)
		}
	}, nil
}

// unquoted keeps a usage error's text out of logs, as it may quote any argument.
type unquoted struct{ error }

func (u unquoted) Unwrap() error  { return u.error }
func (unquoted) Redacted() string { return "the request was refused" }

// displayMode refuses a flag that cannot be obeyed. A variable, which was set
// for other commands too, is only dropped.
func (s *session) displayMode(streams display.Streams) (display.Mode, error) {
	wanted := cmp.Or(s.Progress, s.getenv("CLUSTERCTL_PROGRESS"))
	mode, err := display.Choose(display.Mode(strings.ToLower(strings.TrimSpace(wanted))), streams)
	if err != nil && s.Progress != "" {
		return mode, usagef("--progress %s: %w", wanted, err)
	} else if err != nil {
		s.note("ignoring CLUSTERCTL_PROGRESS=%s: %v", wanted, err)
		mode, _ = display.Choose(display.Auto, streams)
	}
	if _, handsOver := s.command().(interactive); handsOver {
		return display.None, nil
	}
	return mode, nil
}

// openEventLog returns nil if no log is to be written.
func (s *session) openEventLog(trace eventlog.Trace) (*eventlog.Log, error) {
	path := cmp.Or(s.ProgressLog, s.getenv("CLUSTERCTL_PROGRESS_LOG"))
	if path == "" {
		return nil, nil
	}
	log, err := eventlog.Open(path, eventlog.Options{Trace: trace, Version: version()})
	if failure, ok := errors.AsType[*fs.PathError](err); ok {
		err = failure.Err
	}
	if err != nil && s.ProgressLog != "" {
		return nil, usagef("--progress-log: cannot write to %s: %w", path, err)
	} else if err != nil {
		s.note("ignoring CLUSTERCTL_PROGRESS_LOG: cannot write to %s: %v", path, err)
	}
	return log, nil
}

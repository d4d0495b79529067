package command

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"strings"
	"time"

	"github.com/clusterctl/clusterctl/cli/display"
	"github.com/clusterctl/clusterctl/cli/internal/otlp"
	"github.com/clusterctl/clusterctl/pkg/fault"
	"github.com/clusterctl/clusterctl/pkg/progress"
	"github.com/clusterctl/clusterctl/pkg/progress/eventlog"
)

// exportTimeout keeps the delay by a dead collector below a second.
const exportTimeout = 800 * time.Millisecond

// startProgress opens the command's span, with the display, the log and the export
// listening. Call the function that it returns once the result and the error have
// been written.
func (s *session) startProgress(ctx context.Context) (context.Context, func(error), error) {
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

	ctx = progress.WithTrace(ctx, trace.ID)
	ctx, finishExport, err := otlp.Export(ctx, s.getenv, trace, version)
	if err != nil {
		s.note("no trace is exported: %v", err)
	}
	if log != nil {
		ctx = progress.With(ctx, log.Listen)
	}
	var shown *display.Display
	if mode != display.None {
		shown = display.Start(ctx, mode, streams)
		ctx = progress.With(ctx, shown.Listen)
		s.stdout = shown.Stdout()
		s.stderr = shown.Stderr()
	}
	ctx, span := progress.Start(ctx, progress.Info{Kind: progress.Command, Name: s.name()})

	finish := func(err error) {
		if fault.Of(err) == fault.Usage {
			err = redactedUsage{err}
		}
		span.End(err)
		if shown != nil {
			shown.Close()
		}
		s.closeEventLog(log)
		exportCtx, stop := context.WithTimeout(context.WithoutCancel(ctx), exportTimeout)
		defer stop()
		if err := finishExport(exportCtx); err != nil {
			s.note("%v", err)
		}
	}
	return ctx, finish, nil
}

// redactedUsage keeps a usage error's text out of logs, as the text may quote any argument.
type redactedUsage struct{ error }

func (r redactedUsage) Unwrap() error  { return r.error }
func (redactedUsage) Redacted() string { return "the request was refused" }

// displayMode returns how progress is shown. A flag that cannot be obeyed is refused.
// Such a variable is only ignored, since it was set for other commands too.
func (s *session) displayMode(streams display.Streams) (display.Mode, error) {
	wanted := cmp.Or(s.Progress, s.getenv("CLUSTERCTL_PROGRESS"))
	plain := strings.ToLower(strings.TrimSpace(wanted))
	mode, err := display.Choose(display.Mode(plain), streams)
	if err != nil {
		if s.Progress != "" {
			return mode, usagef("--progress %s: %w", wanted, err)
		}
		s.note("ignoring CLUSTERCTL_PROGRESS=%s: %v", wanted, err)
		mode, _ = display.Choose(display.Auto, streams)
	}
	if _, takesTerminal := s.command().(interactive); takesTerminal {
		return display.None, nil
	}
	if status, ok := s.command().(*nodeStatus); ok && status.takesScreen() {
		return display.None, nil
	}
	return mode, nil
}

// openEventLog returns nil if no log is to be written. As in displayMode, a bad flag
// is refused and a bad variable is ignored.
func (s *session) openEventLog(trace eventlog.Trace) (*eventlog.Log, error) {
	path := cmp.Or(s.ProgressLog, s.getenv("CLUSTERCTL_PROGRESS_LOG"))
	if path == "" {
		return nil, nil
	}
	log, err := eventlog.Open(path, eventlog.Options{Trace: trace, Version: version()})
	if err == nil {
		return log, nil
	}
	if failure, ok := errors.AsType[*fs.PathError](err); ok {
		err = failure.Err // the messages name the path themselves
	}
	if s.ProgressLog != "" {
		return nil, usagef("--progress-log: cannot write to %s: %w", path, err)
	}
	s.note("ignoring CLUSTERCTL_PROGRESS_LOG: cannot write to %s: %v", path, err)
	return nil, nil
}

func (s *session) closeEventLog(log *eventlog.Log) {
	if log == nil {
		return
	}
	if err := log.Close(); err != nil {
		s.note("the progress log is incomplete: %v", err)
	}
}

package fabric

import (
	"bytes"
	"context"
	"errors"
	"io"
	"regexp"
	"strings"

	"github.com/clusterctl/clusterctl/pkg/fault"
	"github.com/clusterctl/clusterctl/pkg/transport"
)

// An ErrorReport lists the ports of the whole fabric that have counted errors.
type ErrorReport struct {
	// Lines are as ibqueryerrors printed them.
	Lines []string
	// Ports have only the counters that are not zero, and no LID.
	Ports []PortCounters
}

var (
	reportHeading = regexp.MustCompile(`^Errors for (?:0x[[:xdigit:]]+ )?"(.*)"`)
	reportPort    = regexp.MustCompile(`^\s+GUID 0x([[:xdigit:]]+) port (\d+):(.*)`)
	noAnswer      = regexp.MustCompile(`bad status|query failed|mad_rpc failed`)
	reportField   = regexp.MustCompile(`\[(\w+) == (\d+)`)
)

// A stderrTap keeps the warnings of a program whose exit status does not tell of them.
type stderrTap struct {
	transport.Runner
	said bytes.Buffer
}

func (s *stderrTap) Run(ctx context.Context, t transport.Target, c transport.Command) (int, error) {
	c.Stderr = io.MultiWriter(c.Stderr, &s.said)
	return s.Runner.Run(ctx, t, c)
}

// Errors reports on every port of the fabric, or on those of switches alone.
// Finding errors is no error. A report that was cut short, or that lacks a device
// which did not answer, comes with one.
func (c *Client) Errors(ctx context.Context, switchesOnly bool) (ErrorReport, error) {
	argv := []string{"ibqueryerrors"}
	if switchesOnly {
		argv = append(argv, "--switch")
	}
	overheard, warnings := *c, &stderrTap{Runner: c.options.Runner}
	overheard.options.Runner = warnings
	out, err := overheard.output(ctx, argv[0], program(argv...))
	if exit, ok := errors.AsType[*transport.ExitError](err); ok && exit.Exit == 1 && strings.Contains(out, "## Summary") {
		err = nil
	}
	if err == nil && noAnswer.Match(warnings.said.Bytes()) {
		err = fault.Errorf(fault.Unreachable, "the report has gaps: a part of the fabric did not answer ibqueryerrors on %s", c.options.Target.Hostname())
	}
	var report ErrorReport
	var description string
	for line := range strings.Lines(out) {
		report.Lines = append(report.Lines, strings.TrimRight(line, " \n"))
		if m := reportHeading.FindStringSubmatch(line); m != nil {
			description = m[1]
		} else if m := reportPort.FindStringSubmatch(line); m != nil {
			report.Ports = append(report.Ports, PortCounters{parsePort(m[1], description, "0", m[2]), parseCounters(reportField, m[3])})
		}
	}
	return report, err
}

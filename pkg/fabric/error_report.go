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
	// noAnswer matches the warnings about a device that did not answer.
	noAnswer    = regexp.MustCompile(`bad status|query failed|mad_rpc failed`)
	reportField = regexp.MustCompile(`\[(\w+) == (\d+)`)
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

// Errors reports on every port of the fabric, or on the ports of switches alone.
//
// Counted errors do not make the call fail. It does return an error beside the report
// if the report was cut short, or lacks a device that did not answer.
func (c *Client) Errors(ctx context.Context, switchesOnly bool) (ErrorReport, error) {
	argv := []string{"ibqueryerrors"}
	if switchesOnly {
		argv = append(argv, "--switch")
	}
	warnings := &stderrTap{Runner: c.options.Runner}
	tapped := *c
	tapped.options.Runner = warnings
	out, err := tapped.output(ctx, "ibqueryerrors", sbinCommand(argv...))

	// The program exits 1 when it finds errors. Its summary shows that it has finished.
	exit, exited := errors.AsType[*transport.ExitError](err)
	if exited && exit.Exit == 1 && strings.Contains(out, "## Summary") {
		err = nil
	}
	if err == nil && noAnswer.Match(warnings.said.Bytes()) {
		err = fault.Errorf(fault.Unreachable,
			"the report has gaps: a part of the fabric did not answer ibqueryerrors on %s", c.host())
	}
	return parseErrorReport(out), err
}

// parseErrorReport reads the output of ibqueryerrors, in which a heading describes the
// device of the ports below it.
func parseErrorReport(text string) ErrorReport {
	var report ErrorReport
	description := ""
	for line := range strings.Lines(text) {
		report.Lines = append(report.Lines, strings.TrimRight(line, " \n"))
		if m := reportHeading.FindStringSubmatch(line); m != nil {
			description = m[1]
		}
		if m := reportPort.FindStringSubmatch(line); m != nil {
			report.Ports = append(report.Ports, PortCounters{
				Port:     parsePort(m[1], description, "0", m[2]),
				Counters: parseCounters(reportField, m[3]),
			})
		}
	}
	return report
}

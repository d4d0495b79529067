package fabric

import (
	"bytes"
	"context"
	"errors"
	"io"
	"strconv"
	"strings"

	"github.com/clusterctl/clusterctl/pkg/fault"
	"github.com/clusterctl/clusterctl/pkg/internal/lazy"
	"github.com/clusterctl/clusterctl/pkg/transport"
)

// An ErrorReport lists the ports of the whole fabric that have counted errors or congestion.
type ErrorReport struct {
	Ports []ReportedPort
	// Checked is the number of ports that were read. It is zero if the report was cut short.
	Checked int
}

// A ReportedPort is a port of an [ErrorReport]. It has only the counters that are not zero, and no LID.
type ReportedPort struct {
	PortCounters
	// Peer is the other end of the port's link. It is zero if the link is down.
	Peer Port
	// Node is the node that has the port, or that the port faces. It is empty for a link
	// between switches, and for a host that is not among [Options.Nodes].
	Node string
}

var (
	reportHeading = lazy.Regexp(`^Errors for (?:0x[[:xdigit:]]+ )?"(.*)"`)
	reportPort    = lazy.Regexp(`^\s+GUID 0x([[:xdigit:]]+) port (\d+):(.*)`)
	reportSummary = lazy.Regexp(`^##.* (\d+) ports checked`)
	// reportField matches a counter. One of 64 bits is followed by its rounded value in brackets.
	reportField = lazy.Regexp(`\[(?P<name>\w+) == (?P<value>\d+)(?P<wide> \()?`)
	// noAnswer matches the warnings about a device that did not answer.
	noAnswer = lazy.Regexp(`bad status|query failed|mad_rpc failed`)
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
	report, err := c.queryErrors(ctx, switchesOnly)
	if len(report.Ports) == 0 {
		return report, err
	}
	s, sweepErr := c.sweep(ctx)
	nameErr := c.namePorts(ctx, report.Ports, s.peers)
	return report, firstWithWorstClass(err, unnamed(sweepErr), unnamed(nameErr))
}

// queryErrors runs ibqueryerrors. The ports of its report have no peers and no nodes yet.
func (c *Client) queryErrors(ctx context.Context, switchesOnly bool, flags ...string) (ErrorReport, error) {
	argv := append([]string{"ibqueryerrors"}, flags...)
	if switchesOnly {
		argv = append(argv, "--switch")
	}
	warnings := &stderrTap{Runner: c.options.Runner}
	tapped := *c
	tapped.options.Runner = warnings
	out, err := tapped.output(ctx, "ibqueryerrors", c.diagCommand(argv...))

	// The program exits 1 when it finds errors. Its summary shows that it has finished.
	exit, exited := errors.AsType[*transport.ExitError](err)
	if exited && exit.Exit == 1 && strings.Contains(out, "## Summary") {
		err = nil
	}
	if err == nil && noAnswer().Match(warnings.said.Bytes()) {
		err = fault.Errorf(fault.Unreachable,
			"the report has gaps: a part of the fabric did not answer ibqueryerrors on %s", c.Host())
	}
	return parseErrorReport(out), err
}

// parseErrorReport reads the output of ibqueryerrors, in which a heading describes the
// device of the ports below it.
func parseErrorReport(text string) ErrorReport {
	var report ErrorReport
	description := ""
	for line := range strings.Lines(text) {
		if m := reportSummary().FindStringSubmatch(line); m != nil {
			report.Checked, _ = strconv.Atoi(m[1])
		}
		if m := reportHeading().FindStringSubmatch(line); m != nil {
			description = m[1]
		}
		if m := reportPort().FindStringSubmatch(line); m != nil {
			port := parsePort(m[1], description, "0", m[2])
			counters := newPortCounters(port, parseCounters(reportField(), m[3]))
			report.Ports = append(report.Ports, ReportedPort{PortCounters: counters})
		}
	}
	return report
}

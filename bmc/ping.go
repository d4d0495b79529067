package bmc

import (
	"context"
	"errors"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/clusterctl/clusterctl/fanout"
	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/fault"
	"github.com/clusterctl/clusterctl/pkg/transport"
)

// An Echo is a BMC's answer to a ping.
type Echo struct {
	Host      string
	RoundTrip time.Duration
}

// pingScript puts fping's complaints about names among its answers. fping exits 1
// and 2 for silent and unknown hosts, which are results.
const pingScript = `PATH=$PATH:/usr/sbin:/sbin; fping -e -r 1 -i 1 2>&1; status=$?; [ $status -le 2 ] || exit $status`

// The lines of fping. The first group of each is the host.
var (
	pingAlive      = regexp.MustCompile(`^(\S+) is alive \(([\d.]+) ms\)`)
	pingSilent     = regexp.MustCompile(`^(\S+) is unreachable`)
	pingUnresolved = regexp.MustCompile(`^(\S+): (.*(?:[Nn]ame|address).*)`)
)

// A pingAnswer is what fping says of one host.
type pingAnswer struct {
	roundTrip time.Duration
	err       error
}

// Ping sweeps the nodes' BMCs with one run of fping, where [IPMIOptions.Runner]
// runs programs. It needs no credential. A silent BMC is [fault.Failed], since
// that is the finding. A name that does not resolve, or a sweep that could not
// run, is [fault.Unreachable].
func (c *Client) Ping(ctx context.Context, nodes nodeset.Set) fanout.Results[Echo] {
	f := c.locateAll(nodes)
	answers, sweepErr := c.runFping(ctx, f.hosts())
	if sweepErr == nil {
		sweepErr = errors.New("fping said nothing about it")
	}

	results := make(fanout.Results[Echo], len(f.bmcs))
	for i, located := range f.bmcs {
		if located.Err != nil {
			results[i] = fanout.Result[Echo]{Node: located.Node, Err: located.Err}
			continue
		}
		host := located.Value.host
		answer, answered := answers[host]
		if !answered {
			answer.err = atLeast(fault.Unreachable, sweepErr)
		}
		echo := Echo{Host: host, RoundTrip: answer.roundTrip}
		results[i] = fanout.Result[Echo]{Node: located.Node, Value: echo, Err: answer.err}
	}
	return results
}

// hosts returns the host of each BMC once, in order.
func (f *fleet) hosts() []string {
	var hosts []string
	for _, located := range f.bmcs {
		if located.Err == nil {
			hosts = append(hosts, located.Value.host)
		}
	}
	slices.Sort(hosts)
	return slices.Compact(hosts)
}

// runFping returns the answers by host. Some answers may come with an error.
func (c *Client) runFping(ctx context.Context, hosts []string) (map[string]pingAnswer, error) {
	if len(hosts) == 0 {
		return nil, nil
	}
	command := transport.Script(pingScript)
	command.Stdin = strings.NewReader(strings.Join(hosts, "\n") + "\n")
	command.Timeout = time.Minute + time.Duration(len(hosts))*50*time.Millisecond
	output, err := transport.Output(ctx, c.options.IPMI.Runner, c.options.IPMI.Target, "fping", command)
	return parseFping(string(output)), err
}

func parseFping(output string) map[string]pingAnswer {
	answers := map[string]pingAnswer{}
	for line := range strings.Lines(output) {
		if match := pingAlive.FindStringSubmatch(line); match != nil {
			roundTrip, _ := time.ParseDuration(match[2] + "ms") // the time is only for show
			answers[match[1]] = pingAnswer{roundTrip: roundTrip}
		} else if match := pingSilent.FindStringSubmatch(line); match != nil {
			answers[match[1]] = pingAnswer{err: fault.Mark(errors.New("no answer"), fault.ErrTimeout)}
		} else if match := pingUnresolved.FindStringSubmatch(line); match != nil {
			err := fault.Errorf(fault.Unreachable, "%s does not resolve: %s", match[1], match[2])
			answers[match[1]] = pingAnswer{err: err}
		}
	}
	return answers
}

package bmc

import (
	"cmp"
	"context"
	"errors"
	"maps"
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

// pingScript puts fping's complaints about names among its answers. It exits 1
// and 2 for silent and unknown hosts, which are results.
const pingScript = `PATH=$PATH:/usr/sbin:/sbin; fping -e -r 1 -i 1 2>&1; status=$?; [ $status -le 2 ] || exit $status`

var pingAnswer = regexp.MustCompile(`^(\S+) is (?:alive \(([\d.]+) ms\)|unreachable)|^(\S+): (.*(?:[Nn]ame|address).*)`)

// Ping sweeps the nodes' BMCs with one run of fping, where [IPMIOptions.Runner]
// runs programs. It needs no credential. A silent BMC is [fault.Failed], since
// that is the finding; a name that does not resolve, or a sweep that could not
// run, is [fault.Unreachable].
func (c *Client) Ping(ctx context.Context, nodes nodeset.Set) fanout.Results[Echo] {
	f := c.fleet(nodes)
	answers := map[string]fanout.Result[Echo]{}
	for _, r := range f.bmcs {
		if r.Err == nil {
			answers[r.Value.host] = fanout.Result[Echo]{}
		}
	}
	var output []byte
	var err error
	if hosts := slices.Sorted(maps.Keys(answers)); len(hosts) > 0 {
		command := transport.Script(pingScript)
		command.Stdin, command.Timeout = strings.NewReader(strings.Join(hosts, "\n")+"\n"), time.Minute+time.Duration(len(hosts))*50*time.Millisecond
		output, err = transport.Output(ctx, c.options.IPMI.Runner, c.options.IPMI.Target, "fping", command)
	}
	clear(answers)
	for line := range strings.Lines(string(output)) {
		switch match := pingAnswer.FindStringSubmatch(line); {
		case match == nil:
		case match[3] != "":
			answers[match[3]] = fanout.Result[Echo]{Err: fault.Errorf(fault.Unreachable, "%s does not resolve: %s", match[3], match[4])}
		case match[2] == "":
			answers[match[1]] = fanout.Result[Echo]{Err: fault.Mark(errors.New("no answer"), fault.ErrTimeout)}
		default:
			took, _ := time.ParseDuration(match[2] + "ms") // it is only for show
			answers[match[1]] = fanout.Result[Echo]{Value: Echo{RoundTrip: took}}
		}
	}
	err = cmp.Or(err, errors.New("fping said nothing about it"))
	results := make(fanout.Results[Echo], len(f.bmcs))
	for i, r := range f.bmcs {
		if r.Err == nil {
			var answered bool
			if results[i], answered = answers[r.Value.host]; !answered {
				results[i].Err = fault.Wrap(max(fault.Unreachable, fault.Of(err)), err)
			}
			results[i].Value.Host = r.Value.host
		}
		results[i].Node, results[i].Err = r.Node, cmp.Or(r.Err, results[i].Err)
	}
	return results
}

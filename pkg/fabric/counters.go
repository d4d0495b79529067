package fabric

import (
	"context"
	"fmt"
	"strconv"
	"strings"

	"github.com/clusterctl/clusterctl/fanout"
	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/fault"
	"github.com/clusterctl/clusterctl/pkg/internal/lazy"
	"github.com/clusterctl/clusterctl/pkg/transport"
)

// A Side is one end of the link between a node and its switch.
type Side int

// The sides.
const (
	NodeSide Side = iota
	SwitchSide
)

// queryPorts runs perfquery for each "LID PORT" line of stdin, eight at a time. So that
// answers cannot mix, each is one line: "LID PORT=STATUS=OUTPUT", with tabs for newlines.
const queryPorts = searchSbin + `n=0
while read -r lid port; do
	(said=$(perfquery "$@" "$lid" "$port" 2>&1 </dev/null); status=$?
	printf '%s\n' "$lid $port=$status=$(printf %s "$said" | tr '\n' '\t')") &
	n=$((n + 1))
	[ $((n % 8)) != 0 ] || wait
done
wait`

// Counters returns the counters on one side of each node's links. A link that is
// down has counters on neither side, since nothing tells which switch port it was on.
func (c *Client) Counters(ctx context.Context, nodes nodeset.Set, side Side) (fanout.Results[[]PortCounters], error) {
	links, sweepErr := c.links(ctx, nodes)
	if links == nil {
		return nil, sweepErr
	}
	ports := make(fanout.Results[[]Port], len(links))
	for i, node := range links {
		ports[i] = portsOnSide(node, side)
	}

	answers, queryErr := c.query(ctx, ports)
	unanswered := queryErr
	if unanswered == nil {
		unanswered = fault.Errorf(fault.Unreachable, "perfquery on %s gave no answer", c.Host())
	}

	results := make(fanout.Results[[]PortCounters], len(ports))
	for i, node := range ports {
		results[i] = countersOf(node, answers, unanswered)
	}
	return results, firstWithWorstClass(queryErr, sweepErr, results.Err())
}

// portsOnSide returns the ports to query for one node. A link that has no such port
// gives the node an error.
func portsOnSide(node fanout.Result[[]Link], side Side) fanout.Result[[]Port] {
	result := fanout.Result[[]Port]{Node: node.Node, Err: node.Err}
	for _, link := range node.Value {
		port := link.Port
		if side == SwitchSide {
			port = link.Peer
		}
		if port.LID != 0 {
			result.Value = append(result.Value, port)
		} else if result.Err == nil {
			result.Err = link.problem()
		}
	}
	return result
}

// countersOf picks the answers for one node's ports. The node keeps its first error.
// Unanswered is the error of a port that has no answer.
func countersOf(node fanout.Result[[]Port], answers map[string]answer, unanswered error) fanout.Result[[]PortCounters] {
	result := fanout.Result[[]PortCounters]{Node: node.Node, Err: node.Err}
	for _, port := range node.Value {
		a, found := answers[port.question()]
		if !found {
			a.err = unanswered
		}
		if a.err == nil {
			result.Value = append(result.Value, newPortCounters(port, a.counters))
		} else if result.Err == nil {
			result.Err = a.err
		}
	}
	return result
}

// question returns the port's line for queryPorts.
func (p Port) question() string { return fmt.Sprint(p.LID, p.Number) }

// An answer is what perfquery said about one port. It has either counters or an error.
type answer struct {
	counters []Counter
	err      error
}

// counterField matches a counter in the output of perfquery.
var counterField = lazy.Regexp(`(?P<name>\w+):\.+(?P<value>\d+)(?:\t|$)`)

// query runs perfquery for all ports, and returns the answers by question. After an error
// it still returns the answers that came.
func (c *Client) query(ctx context.Context, ports fanout.Results[[]Port]) (map[string]answer, error) {
	var questions strings.Builder
	for _, node := range ports {
		for _, port := range node.Value {
			fmt.Fprintln(&questions, port.question())
		}
	}
	if questions.Len() == 0 {
		return nil, nil
	}
	command := transport.Script(queryPorts, c.ownPortFlags()...)
	command.Stdin = strings.NewReader(questions.String())
	out, err := c.output(ctx, "perfquery", command)

	answers := map[string]answer{}
	for line := range strings.Lines(out) {
		line, isWhole := strings.CutSuffix(line, "\n")
		parts := strings.SplitN(line, "=", 3)
		if !isWhole || len(parts) != 3 {
			continue
		}
		question := parts[0]
		exit, _ := strconv.Atoi(parts[1])
		answers[question] = c.parseAnswer(exit, parts[2])
	}
	return answers, err
}

// parseAnswer reads the exit status and the output of one perfquery.
func (c *Client) parseAnswer(exit int, output string) answer {
	if exit != 0 {
		return answer{err: &transport.ExitError{
			Program: "perfquery",
			Host:    c.Host(),
			Exit:    min(exit, 254), // as a Runner reports it
			Said:    strings.ReplaceAll(output, "\t", "\n"),
		}}
	}
	counters := parseCounters(counterField(), output)
	if counters == nil {
		return answer{err: fmt.Errorf("perfquery on %s printed no counters", c.Host())}
	}
	return answer{counters: counters}
}

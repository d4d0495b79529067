package fabric

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/clusterctl/clusterctl/fanout"
	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/fault"
	"github.com/clusterctl/clusterctl/pkg/transport"
)

// A Side is one end of the link between a node and its switch.
type Side int

// The sides.
const (
	NodeSide Side = iota
	SwitchSide
)

// A Counter counts errors of one kind since it was last cleared.
type Counter struct {
	Name  string
	Value uint64
}

// PortCounters are the error counters of a port.
type PortCounters struct {
	Port
	Counters []Counter
}

// queryPorts reads "LID PORT" lines, and answers each with one line, since eight
// run at once: the question, the exit status, and perfquery's lines between tabs.
const queryPorts = searchSbin + `n=0
while read -r lid port; do
	(said=$(perfquery "$lid" "$port" 2>&1 </dev/null); status=$?
	printf '%s\n' "$lid $port=$status=$(printf %s "$said" | tr '\n' '\t')") &
	n=$((n + 1))
	[ $((n % 8)) != 0 ] || wait
done
wait`

// Counters returns the error counters on one side of each node's links. A link
// that is down has neither side: nothing tells which switch port it was on.
func (c *Client) Counters(ctx context.Context, nodes nodeset.Set, side Side) (fanout.Results[[]PortCounters], error) {
	links, sweepErr := c.links(ctx, nodes)
	if links == nil {
		return nil, sweepErr
	}
	results := make(fanout.Results[[]PortCounters], len(links))
	var questions strings.Builder
	for i, node := range links {
		r := &results[i]
		r.Node, r.Err = node.Node, node.Err
		for _, link := range node.Value {
			port := link.Port
			if side == SwitchSide {
				port = link.Peer
			}
			if port.LID == 0 {
				r.Err = cmp.Or(r.Err, link.problem())
				continue
			}
			r.Value = append(r.Value, PortCounters{Port: port})
			fmt.Fprintln(&questions, port.question())
		}
	}
	answers, err := c.query(ctx, questions.String())
	for i := range results {
		r := &results[i]
		for j := range r.Value {
			answer, answered := answers[r.Value[j].question()]
			if !answered {
				answer.err = cmp.Or(err, fault.Errorf(fault.Unreachable, "perfquery on %s gave no answer", c.options.Target.Hostname()))
			}
			r.Value[j].Counters, r.Err = answer.counters, cmp.Or(r.Err, answer.err)
		}
		r.Value = slices.DeleteFunc(r.Value, func(p PortCounters) bool { return p.Counters == nil })
	}
	return results, worst(err, sweepErr, results.Err())
}

func (p Port) question() string { return fmt.Sprint(p.LID, p.Number) }

type answer struct {
	counters []Counter
	err      error
}

var (
	counterField = regexp.MustCompile(`(\w+):\.+(\d+)(?:\t|$)`)
	notAnError   = regexp.MustCompile(`Select|Data$|Pkts$`)
)

func (c *Client) query(ctx context.Context, questions string) (map[string]answer, error) {
	if questions == "" {
		return nil, nil
	}
	command := transport.Script(queryPorts)
	command.Stdin = strings.NewReader(questions)
	out, err := c.output(ctx, "perfquery", command)
	answers := map[string]answer{}
	for line := range strings.Lines(out) {
		line, whole := strings.CutSuffix(line, "\n")
		parts := strings.SplitN(line, "=", 3)
		if !whole || len(parts) != 3 {
			continue
		}
		var a answer
		if exit, _ := strconv.Atoi(parts[1]); exit == 0 {
			a.counters = parseCounters(counterField, parts[2])
			if a.counters == nil {
				a.err = fmt.Errorf("perfquery on %s printed no counters", c.options.Target.Hostname())
			}
		} else {
			a.err = &transport.ExitError{Program: "perfquery", Host: c.options.Target.Hostname(), Exit: min(exit, 254), Said: strings.ReplaceAll(parts[2], "\t", "\n")}
		}
		answers[parts[0]] = a
	}
	return answers, err
}

func parseCounters(field *regexp.Regexp, text string) (counters []Counter) {
	for _, m := range field.FindAllStringSubmatch(text, -1) {
		if value, err := strconv.ParseUint(m[2], 10, 64); err == nil && !notAnError.MatchString(m[1]) {
			counters = append(counters, Counter{m[1], value})
		}
	}
	return counters
}

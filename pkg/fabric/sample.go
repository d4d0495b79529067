package fabric

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/clusterctl/clusterctl/fanout"
	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/progress"
)

// SampleCounters reads [Client.Counters] twice, an interval apart, and returns the rises.
//
// A counter that did not rise is left out, and so is a port that has no other. A saturated
// counter is always returned, since it cannot rise whatever happens. A node with a port
// that was read only once has an error.
func (c *Client) SampleCounters(
	ctx context.Context, nodes nodeset.Set, side Side, interval time.Duration,
) (fanout.Results[[]PortCounters], error) {
	first, firstErr := c.Counters(ctx, nodes, side)
	before := map[portID]PortCounters{}
	firstErrors := map[string]error{}
	for _, node := range first {
		firstErrors[node.Node] = node.Err
		for _, port := range node.Value {
			before[port.id()] = port
		}
	}
	if len(before) == 0 {
		return first, firstErr
	}
	if err := awaitSecondReading(ctx, interval); err != nil {
		return nil, err
	}

	results, err := c.Counters(ctx, nodes, side)
	for i, node := range results {
		if node.Err == nil && firstErrors[node.Node] != nil {
			node.Err = inFirstReading(firstErrors[node.Node])
		}
		results[i] = risesOfNode(before, node)
	}
	return results, firstWithWorstClass(err, inFirstReading(firstErr), results.Err())
}

// risesOfNode replaces the second reading of a node's ports by their rises.
func risesOfNode(before map[portID]PortCounters, second fanout.Result[[]PortCounters]) fanout.Result[[]PortCounters] {
	result := fanout.Result[[]PortCounters]{Node: second.Node, Err: second.Err}
	for _, port := range second.Value {
		earlier, wasRead := before[port.id()]
		if !wasRead {
			if result.Err == nil {
				result.Err = fmt.Errorf("%s port %d was not there for the first reading", port.Description, port.Number)
			}
			continue
		}
		if risen, found := port.risesSince(earlier); found {
			result.Value = append(result.Value, risen)
		}
	}
	return result
}

// noThresholds makes ibqueryerrors list every counter above zero. A host's thresholds would hide
// a first value below them, and the whole second value would then pass for a rise.
var noThresholds = []string{"--threshold-file", "/dev/null"}

// SampleErrors reads [Client.Errors] twice, an interval apart, and returns the rises as
// [Client.SampleCounters] does. It leaves out a port whose first reading is missing, and
// then returns an error beside the report.
func (c *Client) SampleErrors(ctx context.Context, switchesOnly bool, interval time.Duration) (ErrorReport, error) {
	// The sweep comes first, so that a link which goes down during the sample still has its node.
	s, err := c.sweep(ctx)
	if err != nil {
		return ErrorReport{}, err
	}
	first, firstErr := c.queryErrors(ctx, switchesOnly, noThresholds...)
	if firstErr != nil && first.Checked == 0 {
		return ErrorReport{}, firstErr
	}
	if err := awaitSecondReading(ctx, interval); err != nil {
		return ErrorReport{}, err
	}
	second, secondErr := c.queryErrors(ctx, switchesOnly, noThresholds...)

	// A report lists only ports that have counted something. The others are at zero, provided
	// that their device was there and answered.
	answered := map[GUID]bool{}
	for guid := range s.links {
		answered[guid] = firstErr == nil
	}
	risen, newcomers := risesOfReport(first, second, answered)
	report := ErrorReport{Ports: risen, Checked: second.Checked}
	nameErr := c.nameRisenPorts(ctx, risen, s.peers)
	return report, firstWithWorstClass(secondErr, inFirstReading(firstErr), readOnlyOnce(newcomers), unnamed(nameErr))
}

// risesOfReport returns the rises from one report to the next. Newcomers are the ports whose
// first values are not known, as they are not in the first report and their device has not answered.
func risesOfReport(first, second ErrorReport, answered map[GUID]bool) (risen []ReportedPort, newcomers []Port) {
	before := map[portID]PortCounters{}
	for _, port := range first.Ports {
		before[port.id()] = port.PortCounters
	}
	for _, port := range second.Ports {
		earlier, wasListed := before[port.id()]
		if !wasListed && !answered[port.GUID] {
			newcomers = append(newcomers, port.Port)
			continue
		}
		if rises, found := port.risesSince(earlier); found {
			risen = append(risen, ReportedPort{PortCounters: rises})
		}
	}
	return risen, newcomers
}

// nameRisenPorts names ports by the peers from before a sample. It sweeps again for a port
// that had none, since its link may have come up meanwhile.
func (c *Client) nameRisenPorts(ctx context.Context, ports []ReportedPort, peers map[portID]Port) error {
	if len(ports) == 0 {
		return nil
	}
	var sweepErr error
	hadNoPeer := func(p ReportedPort) bool { return peers[p.id()] == Port{} }
	if slices.ContainsFunc(ports, hadNoPeer) {
		var later sweep
		later, sweepErr = c.sweep(ctx)
		maps.Copy(peers, later.peers)
	}
	return firstWithWorstClass(sweepErr, c.namePorts(ctx, ports, peers))
}

// readOnlyOnce returns the error about ports that have no first reading, or nil if there are none.
func readOnlyOnce(ports []Port) error {
	if len(ports) == 0 {
		return nil
	}
	return fmt.Errorf("%s joined the fabric during the sample, so what rose there is not known; sample again", describePorts(ports))
}

// inFirstReading says when an error happened. It returns nil for nil.
func inFirstReading(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("in the first reading: %w", err)
}

func awaitSecondReading(ctx context.Context, interval time.Duration) error {
	progress.Pause(ctx, "before the second reading", interval)
	return ctx.Err()
}

// risesSince returns the port with the rises of its counters. It reports false if there are none.
func (p PortCounters) risesSince(earlier PortCounters) (PortCounters, bool) {
	p.Counters = rises(earlier.Counters, p.Counters)
	p.Congestion = rises(earlier.Congestion, p.Congestion)
	return p, p.Counters != nil || p.Congestion != nil
}

// rises returns the counters that rose or are saturated. A counter that is missing from a reading
// was zero. Counters never wrap around, so one that fell has been cleared.
func rises(before, after []Counter) []Counter {
	earlier := map[string]uint64{}
	for _, counter := range before {
		earlier[counter.Name] = counter.Value
	}
	var risen []Counter
	for _, counter := range after {
		counter.Reset = counter.Value < earlier[counter.Name]
		if !counter.Reset {
			counter.Value -= earlier[counter.Name]
		}
		if counter.Value > 0 || counter.Saturated {
			risen = append(risen, counter)
		}
	}
	return risen
}

package command

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/clusterctl/clusterctl/bmc"
	"github.com/clusterctl/clusterctl/cli/internal/render"
	"github.com/clusterctl/clusterctl/cli/internal/view"
	"github.com/clusterctl/clusterctl/fanout"
)

type bmcHealth struct {
	bmcSet
	Thorough bool `help:"Read every page, DIMM and drive, whatever rollups and remembered paths say"`
}

func (*bmcHealth) Help() string {
	return `A node that is not OK makes the exit code 1, and is in @last:failed afterwards.
If a part cannot be read, the rest is shown with the path that failed, and a node without a problem is Unknown.`
}

func (*bmcHealth) Examples() string { return "clusterctl bmc health -n @compute" }

func (c *bmcHealth) Read(ctx context.Context, s *session) (render.Result, error) {
	t, err := c.targets(ctx, s)
	if err != nil {
		return render.Result{}, err
	}
	if c.Thorough {
		t.Client = t.Thorough()
	}
	results := t.Health(ctx, t.nodes)
	noteHealth(s, results)
	noteUnread(s, results)
	result := view.Healths(results)
	unhealthy := results.Nodes(func(r fanout.Result[bmc.Health]) bool { return r.Value.Err() != nil })
	if unhealthy.IsEmpty() {
		return result, results.Err()
	}

	// For @last, an unhealthy node has failed too.
	outcomes := slices.Clone(results)
	for i, r := range outcomes {
		if r.Err == nil {
			outcomes[i].Err = r.Value.Err()
		}
	}
	result.Outcomes = outcomes.Errors()
	finding := fmt.Errorf("%s not healthy: %v", view.Count(unhealthy.Len(), "host"), unhealthy)
	return result, errors.Join(finding, results.Err())
}

// noteHealth tells of what the BMCs say besides the problems, once for all nodes that say the same.
func noteHealth(s *session, results fanout.Results[bmc.Health]) {
	byNotes := fanout.GroupBy(results, func(r fanout.Result[bmc.Health]) string { return strings.Join(r.Value.Notes, "\n") })
	for _, group := range byNotes {
		for _, note := range group.First.Value.Notes {
			s.note("%v: %s", group.Nodes, note)
		}
	}

	var counts []int
	for _, r := range results {
		if r.Value.ServiceConditions > 0 {
			counts = append(counts, r.Value.ServiceConditions)
		}
	}
	if len(counts) == 0 {
		return
	}
	number := view.Count(slices.Max(counts), "service condition")
	if least := slices.Min(counts); least < slices.Max(counts) {
		number = fmt.Sprintf("%d to %s", least, number)
	}
	nodes := results.Nodes(func(r fanout.Result[bmc.Health]) bool { return r.Value.ServiceConditions > 0 })
	s.note("%v: the BMC keeps %s, which may be long past; to list them, run: clusterctl bmc redfish get ServiceConditions -n '%v'",
		nodes, number, nodes)
}

// noteUnread tells of an OK that rests on remembered paths, and of what to do about parts that are gone.
func noteUnread(s *session, results fanout.Results[bmc.Health]) {
	trusted := results.Nodes(func(r fanout.Result[bmc.Health]) bool { return r.Value.Severity == bmc.OK && r.Value.Unasked > 0 })
	if !trusted.IsEmpty() && s.format.ForPeople() {
		s.note("%v: OK leaves out pages that held nothing at the last full reading, within a day; --thorough reads them", trusted)
	}
	gone := results.Nodes(func(r fanout.Result[bmc.Health]) bool { return errors.Is(r.Err, bmc.ErrGone) })
	if !gone.IsEmpty() {
		s.note("%v: if what is missing was taken out on purpose, run: clusterctl bmc forget '%v'", gone, gone)
	}
}

type bmcSensors struct{ bmcSet }

func (*bmcSensors) Examples() string { return "clusterctl bmc sensors exe13" }

func (c *bmcSensors) Read(ctx context.Context, s *session) (render.Result, error) {
	return readBMCs(ctx, s, c.bmcSet, (*bmc.Client).Sensors, view.Sensors)
}

type bmcLog struct {
	bmcSet
	Since    moment `placeholder:"WHEN" help:"Only entries since then: 2h, 7d, 2026-03-01 or an RFC 3339 time"`
	Severity string `placeholder:"LEVEL" help:"Only entries at least this bad: ok, warning or critical"`
}

func (*bmcLog) Help() string {
	return `The hardware logs are merged, and the oldest entry comes first.
One from a BMC whose clock was not set has no time, and passes --since.`
}

func (*bmcLog) Examples() string {
	return "clusterctl bmc log -n @compute --since 7d --severity warning"
}

func (c *bmcLog) Read(ctx context.Context, s *session) (render.Result, error) {
	filter := bmc.LogFilter{Since: time.Time(c.Since)}
	if c.Severity != "" {
		if err := filter.Severity.UnmarshalText([]byte(c.Severity)); err != nil {
			return render.Result{}, err
		}
	}
	t, err := c.targets(ctx, s)
	if err != nil {
		return render.Result{}, err
	}
	results := t.Log(ctx, t.nodes, filter)
	return view.BMCEvents(results), results.Err()
}

package command

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/clusterctl/clusterctl/bmc"
	"github.com/clusterctl/clusterctl/cli/internal/render"
	"github.com/clusterctl/clusterctl/cli/internal/view"
	"github.com/clusterctl/clusterctl/fanout"
	"github.com/clusterctl/clusterctl/nodeset"
)

type bmcHealth struct{ bmcSet }

func (*bmcHealth) Help() string {
	return `A node that is not OK makes the exit code 1, and is in @last:failed afterwards.`
}

func (*bmcHealth) Examples() string { return "clusterctl bmc health -n @compute" }

func (c *bmcHealth) Read(ctx context.Context, s *session) (render.Result, error) {
	var unhealthy nodeset.Set
	result, err := readBMCs(ctx, s, c.bmcSet, (*bmc.Client).Health, func(results fanout.Results[bmc.Health]) render.Result {
		unhealthy = results.Nodes(func(r fanout.Result[bmc.Health]) bool { return r.Value.Severity > bmc.OK })
		return view.Healths(results)
	})
	if unhealthy.IsEmpty() {
		return result, err
	}
	finding, answers := fmt.Errorf("%s not healthy: %v", view.Count(unhealthy.Len(), "host"), unhealthy), result.Outcomes
	result.Outcomes = func(yield func(string, error) bool) {
		for node, err := range answers {
			if unhealthy.Contains(node) {
				err = finding
			}
			if !yield(node, err) {
				return
			}
		}
	}
	return result, errors.Join(finding, err)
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
	return `The oldest entry comes first. One from a BMC whose clock was not set has no time, and passes --since.`
}

func (*bmcLog) Examples() string {
	return "clusterctl bmc log -n @compute --since 7d --severity warning"
}

func (c *bmcLog) Read(ctx context.Context, s *session) (_ render.Result, err error) {
	filter := bmc.LogFilter{Since: time.Time(c.Since)}
	if c.Severity != "" {
		err = filter.Severity.UnmarshalText([]byte(c.Severity))
	}
	if err != nil {
		return render.Result{}, err
	}
	return readBMCs(ctx, s, c.bmcSet, func(client *bmc.Client, ctx context.Context, nodes nodeset.Set) fanout.Results[[]bmc.LogEntry] {
		return client.Log(ctx, nodes, filter)
	}, view.BMCEvents)
}

package view

import (
	"cmp"
	"slices"

	"github.com/clusterctl/clusterctl/cli/internal/render"
	"github.com/clusterctl/clusterctl/fanout"
	"github.com/clusterctl/clusterctl/pkg/fabric"
)

// nodeMetrics is fabric counters of nodes for Prometheus.
func (k counterKind) nodeMetrics(results fanout.Results[[]fabric.PortCounters]) func(*render.Metrics) {
	return func(m *render.Metrics) {
		up := m.Gauge("fabric_counters_up", "Whether the counters of all of the node's ports were read.")
		addPort := k.portMetrics(m)
		for _, r := range results {
			up.AddBool(r.Node, r.Err == nil)
			for _, port := range r.Value {
				addPort(r.Node, port)
			}
		}
	}
}

// reportMetrics is fabric counters of the whole fabric for Prometheus. A port on the link of no
// node has the name of its own device as the node.
func (k counterKind) reportMetrics(reading FabricReading) func(*render.Metrics) {
	return func(m *render.Metrics) {
		up := m.Gauge("fabric_report_up", "Whether the whole fabric was read from this host.")
		up.AddBool(reading.Host, reading.Err == nil && reading.Report.Checked > 0)
		addPort := k.portMetrics(m)
		for _, p := range reading.Report.Ports {
			addPort(cmp.Or(p.Node, p.Description, p.GUID.String()), p.PortCounters)
		}
	}
}

// portMetrics declares the metrics of ports, and returns the function that adds one port to them.
func (k counterKind) portMetrics(m *render.Metrics) func(node string, port fabric.PortCounters) {
	var errors, congestion *render.Metric
	if k == counterRises {
		errors = m.Gauge("fabric_port_errors_rise", "How much an error counter of a port rose during the sample.")
		congestion = m.Gauge("fabric_port_congestion_rise", "How much a congestion counter of a port rose during the sample.")
	} else {
		errors = m.Counter("fabric_port_errors_total", "An error counter of a port.")
		congestion = m.Counter("fabric_port_congestion_total", "A congestion counter of a port, which is no error.")
	}
	saturated := m.Gauge("fabric_port_saturated", "Always 1, for a counter that has stopped at its maximum.")
	return func(node string, port fabric.PortCounters) {
		labels := func(c fabric.Counter) []render.Label {
			return []render.Label{
				{Name: "device", Value: port.Description},
				{Name: "guid", Value: unlessZero(port.GUID)},
				{Name: "port", Value: unlessZero(port.Number)},
				{Name: "counter", Value: c.Name},
			}
		}
		for _, c := range port.Counters {
			errors.Add(node, float64(c.Value), labels(c)...)
		}
		for _, c := range port.Congestion {
			congestion.Add(node, float64(c.Value), labels(c)...)
		}
		for _, c := range slices.Concat(port.Counters, port.Congestion) {
			if c.Saturated {
				saturated.Add(node, 1, labels(c)...)
			}
		}
	}
}

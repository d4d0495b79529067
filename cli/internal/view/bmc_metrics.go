package view

import (
	"github.com/clusterctl/clusterctl/bmc"
	"github.com/clusterctl/clusterctl/cli/internal/render"
	"github.com/clusterctl/clusterctl/fanout"
)

// severityLevels are the values of the metrics of health. What a BMC has not rated gets no sample.
var severityLevels = map[bmc.Severity]float64{bmc.OK: 0, bmc.Warning: 1, bmc.Critical: 2}

// healthMetrics is bmc health for Prometheus.
func healthMetrics(results fanout.Results[bmc.Health]) func(*render.Metrics) {
	return func(m *render.Metrics) {
		up := m.Gauge("bmc_health_up", "Whether all of the node's health was read.")
		health := m.Gauge("bmc_health", "The node's health: 0 is OK, 1 a warning and 2 critical.")
		components := m.Gauge("bmc_health_problem", "The worst problem of a component: 1 is a warning and 2 critical.")
		for _, r := range results {
			up.AddBool(r.Node, r.Err == nil)
			// A part of the health can prove a fault, but not that there is none.
			if level, rated := severityLevels[r.Value.Severity]; rated && (r.Err == nil || level > 0) {
				health.Add(r.Node, level)
			}
			// The text of a problem has readings, each of which would start a new series.
			seen := map[string]bool{}
			for _, problem := range r.Value.Problems {
				if level, rated := severityLevels[problem.Severity]; rated && !seen[problem.Component] {
					seen[problem.Component] = true
					components.Add(r.Node, level, render.Label{Name: "component", Value: problem.Component})
				}
			}
		}
	}
}

// sensorMetrics is bmc sensors for Prometheus.
func sensorMetrics(results fanout.Results[[]bmc.Sensor]) func(*render.Metrics) {
	return func(m *render.Metrics) {
		up := m.Gauge("bmc_sensors_up", "Whether all of the node's sensors were read.")
		value := m.Gauge("bmc_sensor_value", "The reading of a sensor, in the unit of its label.")
		health := m.Gauge("bmc_sensor_health", "The health of a sensor: 0 is OK, 1 a warning and 2 critical.")
		threshold := m.Gauge("bmc_sensor_threshold", "A limit of a sensor, in the unit of its label.")
		for _, r := range results {
			up.AddBool(r.Node, r.Err == nil)
			// Namesakes are numbered here, so that each has the same number in all three metrics.
			namesakes := map[[2]string]int{}
			for _, s := range r.Value {
				namesakes[[2]string{s.Name, s.Unit}]++
				labels := []render.Label{
					{Name: "sensor", Value: s.Name},
					{Name: "unit", Value: s.Unit},
					{Name: "namesake", Value: unlessZero(namesakes[[2]string{s.Name, s.Unit}] - 1)},
				}
				if s.Value != nil {
					value.Add(r.Node, *s.Value, labels...)
				}
				if level, rated := severityLevels[s.Severity]; rated {
					health.Add(r.Node, level, labels...)
				}
				addLimit := func(name string, limit *float64) {
					if limit != nil {
						threshold.Add(r.Node, *limit, append(labels, render.Label{Name: "limit", Value: name})...)
					}
				}
				addLimit("lower_critical", s.LowerCritical)
				addLimit("lower_warning", s.LowerWarning)
				addLimit("upper_warning", s.UpperWarning)
				addLimit("upper_critical", s.UpperCritical)
			}
		}
	}
}

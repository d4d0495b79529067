package view

import (
	"slices"

	"github.com/clusterctl/clusterctl/cli/internal/render"
	"github.com/clusterctl/clusterctl/fanout"
	"github.com/clusterctl/clusterctl/pkg/check"
)

// checkMetrics is node check for Prometheus. The evidence is left out, since each new
// text would start a new series.
func checkMetrics(results fanout.Results[check.Report]) func(*render.Metrics) {
	return func(m *render.Metrics) {
		up := m.Gauge("check_up", "Whether the node could be checked.")
		failed := m.Gauge("check_failed", "Whether the check finds the node unfit for jobs.")
		warning := m.Gauge("check_warning", "Whether the check has a warning.")
		unknown := m.Gauge("check_unknown", "Whether the check could not read all that it needs.")
		remedy := m.Gauge("check_remedy", "Always 1, with the remedy for a check that has failed as a label.")
		for _, r := range results {
			up.AddBool(r.Node, r.Err == nil)
			names := convert(r.Value.Findings, func(f check.Finding) string { return f.Check })
			for _, name := range slices.Compact(names) {
				report := r.Value.Of(name)
				label := render.Label{Name: "check", Value: name}
				if verdict := report.Verdict(); verdict != check.Unknown {
					failed.AddBool(r.Node, verdict == check.Failed, label)
					warning.AddBool(r.Node, len(report.With(check.Warning)) > 0, label)
				}
				unknown.AddBool(r.Node, len(report.With(check.Unknown)) > 0, label)
				if report.Verdict() == check.Failed {
					remedy.Add(r.Node, 1, label, render.Label{Name: "remedy", Value: report.Remedy().String()})
				}
			}
		}
	}
}

package view

import (
	"errors"
	"math"
	"os/exec"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/clusterctl/clusterctl/bmc"
	"github.com/clusterctl/clusterctl/cli/internal/render"
	"github.com/clusterctl/clusterctl/fanout"
	"github.com/clusterctl/clusterctl/pkg/check"
	"github.com/clusterctl/clusterctl/pkg/fabric"
	"github.com/clusterctl/clusterctl/pkg/status"
	"github.com/clusterctl/clusterctl/slurm"
	"github.com/clusterctl/clusterctl/testdata/lab"
)

const hostileLabel = "a\"} 1\nevil{x=\"\\n\\ \xff\x00\x1b[2J # \u2028\\"

var errUnreachable = errors.New("connection refused")

// withUnreachable returns the value as that of exe1, and exe2 as unreachable.
func withUnreachable[T any](value T) fanout.Results[T] {
	return fanout.Results[T]{{Node: "exe1", Value: value}, {Node: "exe2", Err: errUnreachable}}
}

// hostileMetrics returns the text of each command that has metrics, for hosts that say the worst they can.
func hostileMetrics(t *testing.T) map[string]string {
	long := strings.Repeat("é", 5000)
	sensors := []bmc.Sensor{
		{Name: hostileLabel, Unit: hostileLabel, Value: new(math.Inf(1)), Severity: bmc.Critical},
		{Name: "Fan", Unit: "RPM"},
		{Name: "Fan", Unit: "RPM", Value: new(1.0), LowerCritical: new(600.0), UpperWarning: new(9000.0)},
		{Name: "Fan", Unit: "RPM", Value: new(2.0)},
		{Name: long + "1", Value: new(math.NaN())},
		{Name: long + "2", Value: new(-0.5)},
	}
	problem := bmc.Problem{Severity: bmc.Critical, Component: hostileLabel}
	port := fabric.PortCounters{Counters: []fabric.Counter{{Name: hostileLabel, Value: math.MaxUint64, Saturated: true}}}
	port.Description = hostileLabel
	port.Congestion = []fabric.Counter{{Name: "PortXmitWait", Value: 3}}
	ports := withUnreachable([]fabric.PortCounters{port, port})
	whole := fabric.ErrorReport{Checked: 2, Ports: []fabric.ReportedPort{{PortCounters: port}, {PortCounters: port}}}
	report := check.Report{Findings: []check.Finding{
		{Check: "gpu", Severity: check.Failed, Remedy: check.Reboot, Evidence: hostileLabel},
		{Check: "gpu", Severity: check.Failed},
		{Check: "kernel", Severity: check.Unknown},
	}}
	up := &status.Node{Verdict: status.CheckFailed, Checks: status.Reading[check.Report]{Asked: true, Value: report}}
	up.Slurm = status.Reading[*slurm.Node]{Asked: true, Value: &slurm.Node{State: slurm.ParseState(hostileLabel)}}
	lost := &status.Node{Verdict: status.Unreachable, Power: status.Reading[bmc.PowerState]{Asked: true, Err: errUnreachable}}

	format, err := render.ParseFormat("prometheus")
	require.NoError(t, err)
	texts := map[string]string{}
	for name, result := range map[string]render.Result{
		"status":   NodeStatuses(fanout.Results[*status.Node]{{Node: "exe1", Value: up}, {Node: "exe2", Value: lost}}),
		"check":    NodeChecks(withUnreachable(report), true),
		"health":   Healths(withUnreachable(bmc.Health{Severity: bmc.Critical, Problems: []bmc.Problem{problem, problem}})),
		"sensors":  Sensors(withUnreachable(sensors)),
		"counters": Counters(ports, false),
		"rises":    CounterRises(ports, true),
		"fabric":   FabricErrors(FabricReading{Host: "mgmt", Report: whole, Err: errUnreachable}, false),
	} {
		var text strings.Builder
		require.NoError(t, render.New(format, render.Output{Stdout: &text}).Finish(t.Context(), result))
		texts[name] = text.String()
	}
	return texts
}

func TestMetricsHaveANodeAndNoSeriesTwice(t *testing.T) {
	t.Parallel()
	texts := hostileMetrics(t)
	for name, text := range texts {
		seen := map[string]bool{}
		for line := range strings.Lines(text) {
			if strings.HasPrefix(line, "# ") {
				continue
			}
			assert.Regexp(t, `^clusterctl_[a-z_]+\{node="`, line)
			series := line[:strings.LastIndex(line, " ")]
			assert.False(t, seen[series], series)
			seen[series] = true
		}
		assert.NotEmpty(t, seen, name)
	}
	// An unreachable node says so, and has no other sample that could pass for a reading.
	for name, metric := range map[string]string{
		"check": "check_up", "health": "bmc_health_up", "sensors": "bmc_sensors_up", "counters": "fabric_counters_up",
	} {
		assert.Contains(t, texts[name], "\nclusterctl_"+metric+`{node="exe2"} 0`+"\n")
		assert.Equal(t, 1, strings.Count(texts[name], "exe2"))
	}
	assert.Contains(t, texts["status"], `clusterctl_node_source_up{node="exe2",source="bmc"} 0`)
	assert.Contains(t, texts["fabric"], `clusterctl_fabric_report_up{node="mgmt"} 0`, "a report with gaps")
	assert.NotContains(t, texts["status"], "power_on")
	assert.Contains(t, texts["check"], `clusterctl_check_unknown{node="exe1",check="kernel"} 1`)
	assert.NotContains(t, texts["check"], `clusterctl_check_failed{node="exe1",check="kernel"}`)
	assert.Contains(t, texts["sensors"], `clusterctl_bmc_sensor_value{node="exe1",sensor="Fan",unit="RPM",namesake="2"} 2`)
}

func TestLabPromtoolAcceptsTheMetrics(t *testing.T) {
	t.Parallel()
	lab.Require(t, "promtool")
	promtool := func(text string) (string, error) {
		command := exec.CommandContext(t.Context(), "promtool", "check", "metrics")
		command.Stdin = strings.NewReader(text)
		said, err := command.CombinedOutput()
		return string(said), err
	}
	for name, text := range hostileMetrics(t) {
		said, err := promtool(text)
		assert.NoError(t, err, "%s: %s", name, said)
	}
	_, err := promtool("clusterctl_raw{node=\"" + hostileLabel + "\"} 1\n")
	assert.Error(t, err, "the same text is refused if it is not escaped")
}

package render

import (
	"strconv"
	"strings"

	"github.com/clusterctl/clusterctl/cli/internal/term"
	"github.com/clusterctl/clusterctl/pkg/fault"
)

// ErrNoMetrics refuses the format prometheus for a result that has no metrics.
var ErrNoMetrics = fault.Errorf(fault.Usage,
	"-o prometheus is for node status, node check, bmc health, bmc sensors and fabric counters")

// maxLabel is the number of bytes after which the value of a label is cut.
const maxLabel = 200

// Metrics gathers a result for Prometheus's text format.
type Metrics struct {
	families []*Metric
	// shown returns the value of a label as the output may have it.
	shown func(string) string
}

// A Metric is the series of one name.
type Metric struct {
	name, kind, help string
	samples          []string
	// uses counts the samples of each set of labels.
	uses  map[string]int
	shown func(string) string
}

// Gauge adds a metric whose value may go up and down. The name gets the prefix clusterctl_.
func (m *Metrics) Gauge(name, help string) *Metric { return m.add(name, "gauge", help) }

// Counter adds a metric whose value only goes up, until it is reset. The name must end in _total.
func (m *Metrics) Counter(name, help string) *Metric { return m.add(name, "counter", help) }

func (m *Metrics) add(name, kind, help string) *Metric {
	metric := &Metric{name: "clusterctl_" + name, kind: kind, help: help, uses: map[string]int{}, shown: m.shown}
	m.families = append(m.families, metric)
	return metric
}

// A Label tells the series of a metric apart. Its value may be any text. An empty one is left out.
type Label struct{ Name, Value string }

var labelEscaper = strings.NewReplacer(`\`, `\\`, `"`, `\"`)

// Add adds a sample for a node.
//
// One repeated series makes node_exporter drop samples, and a BMC may well have two sensors of one name.
// So the second sample with the same labels gets the label duplicate="2", and so on.
func (m *Metric) Add(node string, value float64, labels ...Label) {
	var pairs []string
	for _, label := range append([]Label{{Name: "node", Value: node}}, labels...) {
		if label.Value != "" {
			text := term.Escape(fault.Excerpt(m.shown(label.Value), maxLabel))
			pairs = append(pairs, label.Name+`="`+labelEscaper.Replace(text)+`"`)
		}
	}
	series := strings.Join(pairs, ",")
	m.uses[series]++
	if uses := m.uses[series]; uses > 1 {
		pairs = append(pairs, `duplicate="`+strconv.Itoa(uses)+`"`)
	}
	m.samples = append(m.samples, m.name+"{"+strings.Join(pairs, ",")+"} "+strconv.FormatFloat(value, 'f', -1, 64))
}

// AddBool adds a sample that is 1 or 0.
func (m *Metric) AddBool(node string, value bool, labels ...Label) {
	if value {
		m.Add(node, 1, labels...)
	} else {
		m.Add(node, 0, labels...)
	}
}

// writeMetrics writes the metrics that fill adds. One with no sample is left out.
func (p *Printer) writeMetrics(fill func(*Metrics)) {
	metrics := Metrics{shown: p.shown}
	fill(&metrics)
	for _, m := range metrics.families {
		if len(m.samples) > 0 {
			p.write("# HELP ", m.name, " ", m.help, "\n# TYPE ", m.name, " ", m.kind, "\n")
		}
		for _, sample := range m.samples {
			p.write(sample, "\n")
		}
	}
}

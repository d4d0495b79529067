package view

import (
	"strconv"
	"strings"
	"time"

	"github.com/clusterctl/clusterctl/bmc"
	"github.com/clusterctl/clusterctl/cli/internal/render"
	"github.com/clusterctl/clusterctl/fanout"
)

func rated(s bmc.Severity) string {
	if s == bmc.Unrated {
		return ""
	}
	return s.String()
}

// Health is the JSON of what is wrong with a node.
type Health struct {
	Node     string          `json:"node"`
	Health   string          `json:"health"`
	Problems []HealthProblem `json:"problems"`
	Protocol bmc.Protocol    `json:"protocol,omitempty"`
	Error    string          `json:"error,omitempty"`
}

// HealthProblem is something that is not OK.
type HealthProblem struct {
	Severity  bmc.Severity `json:"severity"`
	Component string       `json:"component"`
	Text      string       `json:"text"`
}

// Healths is the result of bmc health.
func Healths(results fanout.Results[bmc.Health]) render.Result {
	return PerNode(results, func(r fanout.Result[bmc.Health]) (Health, []string) {
		row := Health{
			Node:     r.Node,
			Health:   rated(r.Value.Severity),
			Protocol: r.Value.Protocol,
			Error:    ErrorText(r.Err),
		}
		var texts []string
		for _, p := range r.Value.Problems {
			row.Problems = append(row.Problems, HealthProblem(p))
			texts = append(texts, p.String())
		}
		return row, []string{row.Node, row.Health, string(row.Protocol), strings.Join(texts, "; "), row.Error}
	}, "NODE", "HEALTH", "+PROTOCOL", "PROBLEMS?", "ERROR?")
}

// NodeSensors is the JSON of a node's sensors.
type NodeSensors struct {
	Node    string   `json:"node"`
	Sensors []Sensor `json:"sensors"`
	Error   string   `json:"error,omitempty"`
}

// Sensor is one reading.
type Sensor struct {
	Name          string       `json:"name"`
	Value         *float64     `json:"value"`
	Unit          string       `json:"unit"`
	State         string       `json:"state,omitempty"`
	Severity      bmc.Severity `json:"health"`
	LowerCritical *float64     `json:"lowerCritical,omitempty"`
	LowerWarning  *float64     `json:"lowerWarning,omitempty"`
	UpperWarning  *float64     `json:"upperWarning,omitempty"`
	UpperCritical *float64     `json:"upperCritical,omitempty"`
}

// Sensors is the result of bmc sensors.
func Sensors(results fanout.Results[[]bmc.Sensor]) render.Result {
	number := func(value *float64) string {
		if value == nil {
			return ""
		}
		return strconv.FormatFloat(*value, 'f', -1, 64)
	}
	return listPerNode(results, func(s bmc.Sensor) (Sensor, []string) {
		return Sensor(s), []string{
			s.Name, number(s.Value), s.Unit, rated(s.Severity),
			number(s.LowerCritical), number(s.LowerWarning), number(s.UpperWarning), number(s.UpperCritical), s.State,
		}
	}, func(node string, sensors []Sensor, err string) NodeSensors {
		return NodeSensors{Node: node, Sensors: sensors, Error: err}
	},
		"SENSOR", "VALUE", "UNIT", "HEALTH", "LOW-CRIT?", "LOW-WARN?", "HIGH-WARN?", "HIGH-CRIT?", "STATE?")
}

// NodeEvents is the JSON of a node's event log.
type NodeEvents struct {
	Node    string     `json:"node"`
	Entries []BMCEvent `json:"entries"`
	Error   string     `json:"error,omitempty"`
}

// BMCEvent is one entry. It has no time if the BMC's clock was not set.
type BMCEvent struct {
	ID       string       `json:"id"`
	Time     time.Time    `json:"time,omitzero"`
	Severity bmc.Severity `json:"severity"`
	Message  string       `json:"message"`
}

// BMCEvents is the result of bmc log.
func BMCEvents(results fanout.Results[[]bmc.LogEntry]) render.Result {
	return listPerNode(results, func(e bmc.LogEntry) (BMCEvent, []string) {
		var when string
		if !e.Time.IsZero() {
			when = e.Time.Format(time.RFC3339)
		}
		return BMCEvent(e), []string{e.ID, when, rated(e.Severity), e.Message}
	}, func(node string, entries []BMCEvent, err string) NodeEvents {
		return NodeEvents{Node: node, Entries: entries, Error: err}
	},
		"+ID", "TIME", "SEVERITY", "MESSAGE")
}

package view

import (
	"errors"
	"strings"
	"time"

	"github.com/clusterctl/clusterctl/bmc"
	"github.com/clusterctl/clusterctl/cli/internal/render"
	"github.com/clusterctl/clusterctl/fanout"
)

// severityText names a severity. It is empty if the BMC gave none.
func severityText(s bmc.Severity) string {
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
	Notes    []string        `json:"notes,omitempty"`
	// ServiceConditions counts those that the BMC keeps, and that do not affect the health.
	ServiceConditions int `json:"serviceConditions,omitempty"`
	// Unasked counts the pages that were left out, since they held nothing before.
	Unasked  int          `json:"unasked,omitempty"`
	Protocol bmc.Protocol `json:"protocol,omitempty"`
	Error    string       `json:"error,omitempty"`
}

// HealthProblem is something that is not OK.
type HealthProblem struct {
	Severity  bmc.Severity `json:"severity"`
	Component string       `json:"component"`
	Text      string       `json:"text"`
}

func newHealthProblem(p bmc.Problem) HealthProblem { return HealthProblem(p) }

func (h Health) cells(row *render.Row) {
	problems := convert(h.Problems, func(p HealthProblem) string { return bmc.Problem(p).String() })
	row.Cell("NODE", h.Node)
	row.Cell("HEALTH", h.Health)
	row.Cell("+PROTOCOL", string(h.Protocol))
	row.Cell("PROBLEMS?", strings.Join(problems, "; "))
	row.Cell("ERROR?", h.Error)
}

// Healths is the result of bmc health.
func Healths(results fanout.Results[bmc.Health]) render.Result {
	result := perNode(results, func(r fanout.Result[bmc.Health]) Health {
		health := severityText(r.Value.Severity)
		if errors.Is(r.Err, bmc.ErrIncomplete) {
			health = r.Value.Severity.String()
		}
		return Health{
			Node:              r.Node,
			Health:            health,
			Notes:             r.Value.Notes,
			ServiceConditions: r.Value.ServiceConditions,
			Unasked:           r.Value.Unasked,
			Problems:          convert(r.Value.Problems, newHealthProblem),
			Protocol:          r.Value.Protocol,
			Error:             ErrorText(r.Err),
		}
	})
	result.Metrics = healthMetrics(results)
	return result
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

func newNodeSensors(r fanout.Result[[]bmc.Sensor]) NodeSensors {
	if r.Err != nil && !errors.Is(r.Err, bmc.ErrIncomplete) {
		return NodeSensors{Node: r.Node, Error: ErrorText(r.Err)}
	}
	sensors := convert(r.Value, func(s bmc.Sensor) Sensor { return Sensor(s) })
	return NodeSensors{Node: r.Node, Sensors: sensors, Error: ErrorText(r.Err)}
}

func sensorCells(s bmc.Sensor, row *render.Row) {
	row.Cell("SENSOR", s.Name)
	row.Cell("VALUE", ifSet(s.Value, decimal))
	row.Cell("UNIT", s.Unit)
	row.Cell("HEALTH", severityText(s.Severity))
	row.Cell("LOW-CRIT?", ifSet(s.LowerCritical, decimal))
	row.Cell("LOW-WARN?", ifSet(s.LowerWarning, decimal))
	row.Cell("HIGH-WARN?", ifSet(s.UpperWarning, decimal))
	row.Cell("HIGH-CRIT?", ifSet(s.UpperCritical, decimal))
	row.Cell("STATE?", s.State)
}

// Sensors is the result of bmc sensors.
func Sensors(results fanout.Results[[]bmc.Sensor]) render.Result {
	result := listPerNode(results, newNodeSensors, sensorCells)
	result.Metrics = sensorMetrics(results)
	return result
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
	Log      string       `json:"log,omitempty"`
}

func newBMCEvent(e bmc.LogEntry) BMCEvent { return BMCEvent(e) }

func newNodeEvents(r fanout.Result[[]bmc.LogEntry]) NodeEvents {
	if r.Err != nil && !errors.Is(r.Err, bmc.ErrIncomplete) {
		return NodeEvents{Node: r.Node, Error: ErrorText(r.Err)}
	}
	return NodeEvents{Node: r.Node, Entries: convert(r.Value, newBMCEvent), Error: ErrorText(r.Err)}
}

func eventCells(e bmc.LogEntry, row *render.Row) {
	row.Cell("+ID", e.ID)
	row.Cell("TIME", textIf(!e.Time.IsZero(), e.Time.Format(time.RFC3339)))
	row.Cell("SEVERITY", severityText(e.Severity))
	row.Cell("LOG?", e.Log)
	row.Cell("MESSAGE", e.Message)
}

// BMCEvents is the result of bmc log.
func BMCEvents(results fanout.Results[[]bmc.LogEntry]) render.Result {
	return listPerNode(results, newNodeEvents, eventCells)
}

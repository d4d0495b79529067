package view

import (
	"fmt"
	"strconv"

	"github.com/clusterctl/clusterctl/cli/internal/render"
	"github.com/clusterctl/clusterctl/fanout"
	"github.com/clusterctl/clusterctl/pkg/fabric"
)

// perPart is [PerNode] for nodes that have several of something: a row for each,
// or one for the zero part if there is none. The first header is the node's and
// the last the error's. Nil results show nothing.
func perPart[T, Row any](results fanout.Results[[]T], errorText func(error) string,
	row func(node string, part T, problem string) (Row, []string), headers ...string,
) render.Result {
	if results == nil {
		return render.Result{}
	}
	var rows []Row
	table := render.NewTable(headers...)
	for _, r := range results {
		parts := r.Value
		problem := errorText(r.Err)
		if len(parts) == 0 {
			parts = make([]T, 1)
		}
		for _, part := range parts {
			value, cells := row(r.Node, part, problem)
			rows = append(rows, value)
			table.Add(append(append([]string{r.Node}, cells...), problem)...)
		}
	}
	nodes := results.Nodes(func(fanout.Result[[]T]) bool { return true })
	return render.Result{Value: rows, Table: table, Nodes: &nodes, Outcomes: results.Errors()}
}

// unlessZero is the cell of a value whose zero means that it is not known.
func unlessZero[T comparable](value T) string {
	var zero T
	if value == zero {
		return ""
	}
	return fmt.Sprint(value)
}

// PortGUID is the JSON of one GUID of a node.
type PortGUID struct {
	Node    string `json:"node"`
	GUID    string `json:"guid,omitempty"`
	Address string `json:"address,omitempty"`
	Source  string `json:"source,omitempty"`
	Guessed bool   `json:"guessed"`
	Error   string `json:"error,omitempty"`
}

// PortGUIDs is the result of fabric guid.
func PortGUIDs(results fanout.Results[[]fabric.Identity]) render.Result {
	return perPart(results, ErrorText, func(node string, id fabric.Identity, problem string) (PortGUID, []string) {
		row := PortGUID{
			Node:    node,
			GUID:    unlessZero(id.GUID),
			Address: id.Hardware.String(),
			Source:  id.Source,
			Guessed: id.Guessed,
			Error:   problem,
		}
		source := id.Source
		if id.Guessed {
			source += ", from a MAC"
		}
		return row, []string{row.GUID, source, row.Address}
	}, "NODE", "GUID", "SOURCE", "+ADDRESS", "ERROR?")
}

// Link is the JSON of one link of a node.
type Link struct {
	Node       string           `json:"node"`
	GUID       string           `json:"guid,omitempty"`
	State      fabric.LinkState `json:"state,omitempty"`
	Physical   string           `json:"physical,omitempty"`
	Width      string           `json:"width,omitempty"`
	Speed      string           `json:"speed,omitempty"`
	CouldBe    string           `json:"couldBe,omitempty"`
	LID        int              `json:"lid,omitempty"`
	Switch     string           `json:"switch,omitempty"`
	SwitchGUID string           `json:"switchGuid,omitempty"`
	SwitchPort int              `json:"switchPort,omitempty"`
	Error      string           `json:"error,omitempty"`
}

// Links is the result of fabric state.
func Links(results fanout.Results[[]fabric.Link]) render.Result {
	return perPart(results, ErrorText, func(node string, l fabric.Link, problem string) (Link, []string) {
		row := Link{
			Node:       node,
			GUID:       unlessZero(l.GUID),
			State:      l.State,
			Physical:   l.Physical,
			Width:      l.Width,
			Speed:      l.Speed,
			CouldBe:    l.CouldBe,
			LID:        l.LID,
			Switch:     l.Peer.Description,
			SwitchGUID: unlessZero(l.Peer.GUID),
			SwitchPort: l.Peer.Number,
			Error:      problem,
		}
		return row, []string{string(l.State), l.Width, l.Speed, row.Switch, unlessZero(row.SwitchPort), row.GUID, unlessZero(l.LID), l.CouldBe}
	}, "NODE", "STATE", "WIDTH", "SPEED", "SWITCH", "PORT", "+GUID", "+LID", "COULD BE?", "ERROR?")
}

// PortCounters is the JSON of one port's counters.
type PortCounters struct {
	Node        string            `json:"node,omitempty"`
	Description string            `json:"description,omitempty"`
	GUID        string            `json:"guid,omitempty"`
	Port        int               `json:"port,omitempty"`
	Counters    map[string]uint64 `json:"counters"`
	Error       string            `json:"error,omitempty"`
}

// portCounters has a table show only the counters that are not zero.
func portCounters(node string, p fabric.PortCounters, problem string) (PortCounters, []string) {
	row := PortCounters{
		Node:        node,
		Description: p.Description,
		GUID:        unlessZero(p.GUID),
		Port:        p.Number,
		Counters:    map[string]uint64{},
		Error:       problem,
	}
	var counted string
	for _, c := range p.Counters {
		row.Counters[c.Name] = c.Value
		if c.Value > 0 {
			counted += " " + c.Name + "=" + strconv.FormatUint(c.Value, 10)
		}
	}
	if counted == "" && p.Counters != nil {
		counted = " none"
	}
	return row, []string{p.Description, unlessZero(p.Number), row.GUID, counted[min(1, len(counted)):]}
}

// Counters is the result of fabric counters for nodes.
func Counters(results fanout.Results[[]fabric.PortCounters], values bool) render.Result {
	result := perPart(results, ErrorText, portCounters, "NODE", "DEVICE", "PORT", "+GUID", "COUNTED", "ERROR?")
	if values || results == nil {
		return result
	}
	var lines []string
	for _, r := range results {
		for _, p := range r.Value {
			lines = append(lines, fmt.Sprintf("%s: # %s, LID %d, port %d", r.Node, p.Description, p.LID, p.Number))
			for _, c := range p.Counters {
				lines = append(lines, fmt.Sprintf("%s: %s: %d", r.Node, c.Name, c.Value))
			}
		}
		if r.Err != nil {
			lines = append(lines, r.Node+": # "+ErrorText(r.Err))
		}
	}
	plain := render.Lines(lines)
	plain.Nodes = result.Nodes
	plain.Outcomes = result.Outcomes
	return plain
}

// FabricErrors is the result of fabric counters for the whole fabric.
func FabricErrors(report fabric.ErrorReport, values bool) render.Result {
	if !values {
		return render.Lines(append([]string{}, report.Lines...))
	}
	rows := []PortCounters{}
	table := render.NewTable("DEVICE", "PORT", "+GUID", "COUNTED")
	for _, p := range report.Ports {
		row, cells := portCounters("", p, "")
		rows = append(rows, row)
		table.Add(cells...)
	}
	return render.Result{Value: rows, Table: table}
}

package view

import (
	"encoding/json"
	"strconv"
	"strings"

	"github.com/clusterctl/clusterctl/bmc"
	"github.com/clusterctl/clusterctl/cli/internal/render"
	"github.com/clusterctl/clusterctl/fanout"
	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/change"
)

// Comparison is the JSON of a firmware component or a BIOS setting across nodes.
type Comparison struct {
	Name   string      `json:"name"`
	Values []Variant   `json:"values"`
	Absent nodeset.Set `json:"absent,omitzero"`
}

// Variant is a value and the nodes that have it.
type Variant struct {
	Value string      `json:"value"`
	Nodes nodeset.Set `json:"nodes"`
	Count int         `json:"count"`
}

// Comparisons is the result of bmc firmware and bmc bios, which differ in their first two headers.
func Comparisons(comparisons []bmc.Comparison, nameHeader, valueHeader string) render.Result {
	rows := []Comparison{}
	table := render.NewTable(nameHeader, valueHeader, "+COUNT", "NODES")
	for _, c := range comparisons {
		row := Comparison{Name: c.Name}
		for _, v := range c.Values {
			row.Values = append(row.Values, Variant{Value: v.Value, Nodes: v.Nodes, Count: v.Nodes.Len()})
			table.Add(c.Name, v.Value, strconv.Itoa(v.Nodes.Len()), v.Nodes.String())
		}
		if !c.Absent.IsEmpty() {
			row.Absent = c.Absent
			table.Add(c.Name, "(absent)", strconv.Itoa(c.Absent.Len()), c.Absent.String())
		}
		rows = append(rows, row)
	}
	return render.Result{Value: rows, Table: table}
}

// bodies encodes as one JSON object, with a member for each node that answered. A map
// would not keep the members in the order of the nodes.
type bodies struct {
	results fanout.Results[json.RawMessage]
}

func (b bodies) MarshalJSON() ([]byte, error) {
	var members []string
	for _, r := range b.results {
		if r.Err != nil {
			continue
		}
		name, err := render.Marshal(r.Node, "", "")
		if err != nil {
			return nil, err
		}
		body, err := render.Marshal(verbatim{r.Value}, "", "")
		if err != nil {
			return nil, err
		}
		members = append(members, name+":"+body)
	}
	return []byte("{" + commas(members) + "}"), nil
}

// verbatim encodes a BMC's answer as it came, and an empty answer as null.
type verbatim struct{ body json.RawMessage }

func (v verbatim) MarshalJSON() ([]byte, error) { return v.body.MarshalJSON() }

// Bodies is the result of bmc redfish get, which people read as JSON too.
func Bodies(results fanout.Results[json.RawMessage]) render.Result {
	answered := succeeded(results)
	return render.Result{
		Value:    bodies{results},
		Nodes:    &answered,
		Outcomes: results.Errors(),
		Text: func(p *render.Printer) {
			text, _ := render.Marshal(bodies{results}, "", "  ") // the bodies have been checked
			p.Copy("", strings.NewReader(text))
		},
	}
}

// Posts is the result of bmc redfish post.
func Posts(results fanout.Results[json.RawMessage]) render.Result {
	result := Bodies(results)
	result.Changed = succeeded(results)
	result.Text = nil
	result.Table = render.TableOf(results, func(r fanout.Result[json.RawMessage], row *render.Row) {
		answer := ""
		if r.Value != nil {
			answer, _ = render.Marshal(verbatim{r.Value}, "", "") // the body has been checked
		}
		row.Cell("NODE", r.Node)
		row.Cell("RESULT", string(change.OutcomeOf(r.Err)))
		row.Cell("ANSWER?", answer)
	})
	return result
}

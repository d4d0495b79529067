package view

import (
	"encoding/json"
	"fmt"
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

// Comparisons is the result of bmc firmware and bmc bios, under two headers.
func Comparisons(comparisons []bmc.Comparison, nameHeader, valueHeader string) render.Result {
	var rows []Comparison
	table := render.NewTable(nameHeader, valueHeader, "+COUNT", "NODES")
	for _, c := range comparisons {
		row := Comparison{Name: c.Name}
		for _, v := range c.Values {
			row.Values = append(row.Values, Variant{Value: v.Value, Nodes: v.Nodes, Count: v.Nodes.Len()})
			table.Add(c.Name, v.Value, fmt.Sprint(v.Nodes.Len()), v.Nodes.String())
		}
		if !c.Absent.IsEmpty() {
			row.Absent = c.Absent
			table.Add(c.Name, "(absent)", fmt.Sprint(c.Absent.Len()), c.Absent.String())
		}
		rows = append(rows, row)
	}
	return render.Result{Value: append([]Comparison{}, rows...), Table: table}
}

// bodies is an object with the answer of each node that gave one, in node order.
type bodies struct {
	results fanout.Results[json.RawMessage]
}

func (b bodies) MarshalJSON() ([]byte, error) {
	var members []string
	for _, r := range b.results {
		if r.Err == nil {
			pair, err := render.Marshal(map[string]any{r.Node: verbatim{r.Value}}, "", "")
			if err != nil {
				return nil, err
			}
			members = append(members, pair[1:len(pair)-1])
		}
	}
	return []byte("{" + strings.Join(members, ",") + "}"), nil
}

// verbatim is null for no answer, where the renderer would make an empty list of it.
type verbatim struct{ body json.RawMessage }

func (v verbatim) MarshalJSON() ([]byte, error) { return v.body.MarshalJSON() }

// Bodies is the result of bmc redfish get, which people read as JSON too.
func Bodies(results fanout.Results[json.RawMessage]) render.Result {
	answered := results.Nodes(func(r fanout.Result[json.RawMessage]) bool { return r.Err == nil })
	return render.Result{
		Value:    bodies{results},
		Nodes:    &answered,
		Outcomes: results.Errors(),
		Text: func(p *render.Printer) {
			text, _ := render.Marshal(bodies{results}, "", "  ") // the bodies have been checked
			p.Copy(p.Line, "", strings.NewReader(text))
		},
	}
}

// Posts is the result of bmc redfish post.
func Posts(results fanout.Results[json.RawMessage]) render.Result {
	result := bmcChanged(results, Bodies(results))
	result.Text = nil
	result.Table = render.NewTable("NODE", "RESULT", "ANSWER?")
	for _, r := range results {
		var answer string
		if r.Value != nil {
			answer, _ = render.Marshal(verbatim{r.Value}, "", "")
		}
		result.Table.Add(r.Node, string(change.OutcomeOf(r.Err)), answer)
	}
	return result
}

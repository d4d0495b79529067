package view

import (
	"cmp"
	"encoding/json"
	"errors"
	"strconv"

	"github.com/clusterctl/clusterctl/cli/internal/render"
	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/check"
)

// Fact is the JSON of one fact across nodes. Files of it are read back by [ParseFacts],
// so a key must keep its meaning.
type Fact struct {
	Name    string        `json:"name"`
	Values  []Variant     `json:"values"`
	Absent  nodeset.Set   `json:"absent,omitzero"`
	Unknown []UnknownFact `json:"unknown,omitempty"`
}

// UnknownFact is why a fact could not be read on some nodes.
type UnknownFact struct {
	Reason string      `json:"reason"`
	Nodes  nodeset.Set `json:"nodes"`
}

const absentValue = "(absent)"

// Facts is the result of node facts.
func Facts(comparisons []check.Comparison) render.Result {
	rows := []Fact{}
	table := render.NewTable("FACT", "VALUE", "+COUNT", "NODES")
	for _, c := range comparisons {
		add := func(value string, nodes nodeset.Set) {
			table.Add(c.Name, value, strconv.Itoa(nodes.Len()), nodes.String())
		}
		row := Fact{Name: c.Name, Values: []Variant{}}
		for _, v := range c.Values {
			row.Values = append(row.Values, Variant{Value: v.Value, Nodes: v.Nodes, Count: v.Nodes.Len()})
			add(v.Value, v.Nodes)
		}
		if !c.Absent.IsEmpty() {
			row.Absent = c.Absent
			add(absentValue, c.Absent)
		}
		for _, v := range c.Unknown {
			row.Unknown = append(row.Unknown, UnknownFact{Reason: v.Value, Nodes: v.Nodes})
			add("(unknown)", v.Nodes)
		}
		rows = append(rows, row)
	}
	return render.Result{Value: rows, Table: table}
}

// ParseFacts reads the JSON of [Facts].
func ParseFacts(text string) ([]check.Comparison, error) {
	var rows []Fact
	if err := json.Unmarshal([]byte(text), &rows); err != nil {
		return nil, err
	}
	if len(rows) == 0 {
		return nil, errors.New("it has no fact")
	}
	var comparisons []check.Comparison
	for _, row := range rows {
		if row.Name == "" || row.Values == nil {
			return nil, errors.New(`an entry lacks "name" or "values"`)
		}
		comparisons = append(comparisons, check.Comparison{
			Name:    row.Name,
			Values:  convert(row.Values, func(v Variant) check.Variant { return check.Variant{Value: v.Value, Nodes: v.Nodes} }),
			Absent:  row.Absent,
			Unknown: convert(row.Unknown, func(u UnknownFact) check.Variant { return check.Variant{Value: u.Reason, Nodes: u.Nodes} }),
		})
	}
	return comparisons, nil
}

// FactDifference is the JSON of a fact on which nodes differ from a baseline. A value that is absent is left out.
type FactDifference struct {
	Name     string      `json:"name"`
	Value    string      `json:"value,omitempty"`
	Baseline string      `json:"baseline,omitempty"`
	Nodes    nodeset.Set `json:"nodes"`
	Count    int         `json:"count"`
}

func (d FactDifference) cells(row *render.Row) {
	row.Cell("FACT", d.Name)
	row.Cell("VALUE", cmp.Or(d.Value, absentValue))
	row.Cell("BASELINE", cmp.Or(d.Baseline, absentValue))
	row.Cell("+COUNT", strconv.Itoa(d.Count))
	row.Cell("NODES", d.Nodes.String())
}

// FactDifferences is the result of node facts --against.
func FactDifferences(differences []check.Difference) render.Result {
	result := list(convert(differences, func(d check.Difference) FactDifference {
		return FactDifference{Name: d.Name, Value: d.Value, Baseline: d.Baseline, Nodes: d.Nodes, Count: d.Nodes.Len()}
	}))
	result.Nodes = unionOf(differences, func(d check.Difference) nodeset.Set { return d.Nodes })
	return result
}

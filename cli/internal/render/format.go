package render

import (
	"strings"

	"github.com/clusterctl/clusterctl/pkg/fault"
)

// A Format is a parsed value of -o.
type Format struct {
	name  string
	query *query
}

// ParseFormat also compiles a jq program, so that a mistake stops the command
// before it does anything.
func ParseFormat(text string) (Format, error) {
	if program, ok := strings.CutPrefix(text, "jq="); ok {
		q, err := compile(program)
		return Format{name: "jq", query: q}, err
	}
	switch text {
	case "table", "wide", "json", "yaml", "nodeset", "name":
		return Format{name: text}, nil
	}
	return Format{}, fault.Errorf(fault.Usage, "-o %q: the formats are table, wide, json, yaml, nodeset, name and jq=PROGRAM", text)
}

// ForPeople reports whether the format is table or wide.
func (f Format) ForPeople() bool { return f.name == "table" || f.name == "wide" }

// Wide reports whether the format is wide.
func (f Format) Wide() bool { return f.name == "wide" }

// NeedsNodes reports whether the format is nodeset or name.
func (f Format) NeedsNodes() bool { return f.name == "nodeset" || f.name == "name" }

// ErrNoNodes refuses a format of nodes for a result that has none.
var ErrNoNodes = fault.Errorf(fault.Usage, "this result is no list of nodes; use -o table, wide, json, yaml or jq=PROGRAM")

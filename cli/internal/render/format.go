package render

import (
	"strings"

	"github.com/clusterctl/clusterctl/pkg/fault"
)

// A Format is a parsed value of -o.
type Format struct {
	name  formatName
	query *query // only for jq
}

type formatName string

const (
	formatTable   formatName = "table"
	formatWide    formatName = "wide"
	formatCSV     formatName = "csv"
	formatJSON    formatName = "json"
	formatYAML    formatName = "yaml"
	formatNodeset formatName = "nodeset"
	formatNames   formatName = "name"
	formatJQ      formatName = "jq"
	formatMetrics formatName = "prometheus"
)

// ParseFormat reads a value of -o. It also compiles a jq program, so that a mistake
// in the program stops the command before it does anything.
func ParseFormat(text string) (Format, error) {
	if program, ok := strings.CutPrefix(text, "jq="); ok {
		q, err := compile(program)
		return Format{name: formatJQ, query: q}, err
	}
	switch name := formatName(text); name {
	case formatTable, formatWide, formatCSV, formatJSON, formatYAML, formatNodeset, formatNames, formatMetrics:
		return Format{name: name}, nil
	}
	const known = "table, wide, csv, json, yaml, nodeset, name, prometheus and jq=PROGRAM"
	return Format{}, fault.Errorf(fault.Usage, "-o %q: the formats are %s", text, known)
}

// ForPeople reports whether the format is table or wide.
func (f Format) ForPeople() bool { return f.name == formatTable || f.name == formatWide }

// IsDocument reports whether the format is json or yaml.
func (f Format) IsDocument() bool { return f.name == formatJSON || f.IsYAML() }

// IsYAML reports whether the format is yaml.
func (f Format) IsYAML() bool { return f.name == formatYAML }

// Wide reports whether the format is wide.
func (f Format) Wide() bool { return f.name == formatWide }

// NeedsTable reports whether the format is csv.
func (f Format) NeedsTable() bool { return f.name == formatCSV }

// NeedsNodes reports whether the format is nodeset or name.
func (f Format) NeedsNodes() bool { return f.name == formatNodeset || f.name == formatNames }

// NeedsMetrics reports whether the format is prometheus.
func (f Format) NeedsMetrics() bool { return f.name == formatMetrics }

// ErrNoNodes refuses a format of nodes for a result that has none.
var ErrNoNodes = fault.Errorf(fault.Usage,
	"this result is no list of nodes; use -o table, wide, json, yaml or jq=PROGRAM")

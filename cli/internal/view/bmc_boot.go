package view

import (
	"github.com/clusterctl/clusterctl/bmc"
	"github.com/clusterctl/clusterctl/cli/internal/render"
	"github.com/clusterctl/clusterctl/fanout"
)

// Boot is the JSON of a node's boot override.
type Boot struct {
	Node     string         `json:"node"`
	Source   bmc.BootSource `json:"source"`
	Enabled  bmc.BootScope  `json:"enabled"`
	Mode     bmc.BootMode   `json:"mode"`
	Protocol bmc.Protocol   `json:"protocol,omitempty"`
	Error    string         `json:"error,omitempty"`
}

// Boots is the result of bmc boot show.
func Boots(results fanout.Results[bmc.Boot]) render.Result { return boots(results, ErrorText) }

// BootChanges is the result of bmc boot set and unset.
func BootChanges(results fanout.Results[bmc.Boot]) render.Result {
	return bmcChanged(results, boots(results, ChangeErrorText))
}

func boots(results fanout.Results[bmc.Boot], errorText func(error) string) render.Result {
	return PerNode(results, func(r fanout.Result[bmc.Boot]) (Boot, []string) {
		b := r.Value
		row := Boot{
			Node:     r.Node,
			Source:   b.Source,
			Enabled:  b.Scope,
			Mode:     b.Mode,
			Protocol: b.Protocol,
			Error:    errorText(r.Err),
		}
		return row, []string{row.Node, string(b.Source), string(b.Scope), string(b.Mode), string(b.Protocol), row.Error}
	}, "NODE", "SOURCE", "ENABLED", "MODE", "+PROTOCOL", "ERROR?")
}

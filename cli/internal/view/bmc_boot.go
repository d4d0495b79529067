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

func newBoot(r fanout.Result[bmc.Boot]) Boot {
	return Boot{
		Node:     r.Node,
		Source:   r.Value.Source,
		Enabled:  r.Value.Scope,
		Mode:     r.Value.Mode,
		Protocol: r.Value.Protocol,
		Error:    ErrorText(r.Err),
	}
}

func (b Boot) cells(row *render.Row) {
	row.Cell("NODE", b.Node)
	row.Cell("SOURCE", string(b.Source))
	row.Cell("ENABLED", string(b.Enabled))
	row.Cell("MODE", string(b.Mode))
	row.Cell("+PROTOCOL", string(b.Protocol))
	row.Cell("ERROR?", b.Error)
}

// Boots is the result of bmc boot show.
func Boots(results fanout.Results[bmc.Boot]) render.Result {
	return perNode(results, newBoot)
}

// BootChanges is the result of bmc boot set and unset.
func BootChanges(results fanout.Results[bmc.Boot]) render.Result {
	result := perNode(results, func(r fanout.Result[bmc.Boot]) Boot {
		b := newBoot(r)
		b.Error = ChangeErrorText(r.Err)
		return b
	})
	result.Changed = succeeded(results)
	return result
}

package view

import (
	"cmp"

	"github.com/clusterctl/clusterctl/bmc"
	"github.com/clusterctl/clusterctl/cli/internal/render"
	"github.com/clusterctl/clusterctl/fanout"
	"github.com/clusterctl/clusterctl/pkg/change"
)

// Light is the JSON of a change to a node's locator light.
type Light struct {
	Node     string         `json:"node"`
	Result   change.Outcome `json:"result"`
	Protocol bmc.Protocol   `json:"protocol,omitempty"`
	Error    string         `json:"error,omitempty"`
}

func (l Light) cells(row *render.Row) {
	row.Cell("NODE", l.Node)
	row.Cell("RESULT", string(l.Result))
	row.Cell("+PROTOCOL", string(l.Protocol))
	row.Cell("ERROR?", l.Error)
}

// Lights is the result of bmc identify.
func Lights(results fanout.Results[bmc.Protocol]) render.Result {
	result := perNode(results, func(r fanout.Result[bmc.Protocol]) Light {
		return Light{Node: r.Node, Result: change.OutcomeOf(r.Err), Protocol: r.Value, Error: ErrorText(r.Err)}
	})
	result.Changed = succeeded(results)
	return result
}

// ForgottenPin is the JSON of bmc forget for one node.
type ForgottenPin struct {
	Node        string `json:"node"`
	Forgotten   bool   `json:"forgotten"`
	Fingerprint string `json:"fingerprint,omitempty"`
}

func (p ForgottenPin) cells(row *render.Row) {
	row.Cell("NODE", p.Node)
	row.Cell("FORGOTTEN", cmp.Or(p.Fingerprint, "nothing was pinned"))
}

// ForgottenPins is the result of bmc forget.
func ForgottenPins(results fanout.Results[string]) render.Result {
	result := perNode(results, func(r fanout.Result[string]) ForgottenPin {
		return ForgottenPin{Node: r.Node, Forgotten: r.Value != "", Fingerprint: r.Value}
	})
	result.Changed = results.Nodes(func(r fanout.Result[string]) bool { return r.Value != "" })
	return result
}

// Echo is the JSON of a ping of one node's BMC.
type Echo struct {
	Node         string  `json:"node"`
	BMC          string  `json:"bmc"`
	Alive        bool    `json:"alive"`
	Milliseconds float64 `json:"roundTripMilliseconds,omitempty"`
	Error        string  `json:"error,omitempty"`
}

func (e Echo) cells(row *render.Row) {
	row.Cell("NODE", e.Node)
	row.Cell("BMC", e.BMC)
	row.Cell("ALIVE", yesOrNo(e.Alive))
	row.Cell("+TIME", textIf(e.Alive, decimal(e.Milliseconds)+" ms"))
	row.Cell("ERROR?", e.Error)
}

// Echoes is the result of bmc ping.
func Echoes(results fanout.Results[bmc.Echo]) render.Result {
	return perNode(results, func(r fanout.Result[bmc.Echo]) Echo {
		return Echo{
			Node:         r.Node,
			BMC:          r.Value.Host,
			Alive:        r.Err == nil,
			Milliseconds: float64(r.Value.RoundTrip.Microseconds()) / 1000,
			Error:        ErrorText(r.Err),
		}
	})
}

// System is the JSON of what Redfish says about a node.
type System struct {
	Node         string           `json:"node"`
	Power        bmc.PowerState   `json:"power"`
	Health       string           `json:"health"`
	Manufacturer string           `json:"manufacturer"`
	Model        string           `json:"model"`
	Serial       string           `json:"serial"`
	BIOS         string           `json:"bios"`
	Path         string           `json:"path"`
	ResetTypes   []string         `json:"resetTypes"`
	BootSources  []bmc.BootSource `json:"bootSources"`
	Error        string           `json:"error,omitempty"`
}

func newSystem(r fanout.Result[bmc.Info]) System {
	info := r.Value
	return System{
		Node:         r.Node,
		Power:        info.Power,
		Health:       severityText(info.Health),
		Manufacturer: info.Manufacturer,
		Model:        info.Model,
		Serial:       info.Serial,
		BIOS:         info.BIOS,
		Path:         info.Path,
		ResetTypes:   info.ResetTypes,
		BootSources:  info.BootSources,
		Error:        ErrorText(r.Err),
	}
}

func (s System) cells(row *render.Row) {
	row.Cell("NODE", s.Node)
	row.Cell("POWER", string(s.Power))
	row.Cell("HEALTH", s.Health)
	row.Cell("+MANUFACTURER", s.Manufacturer)
	row.Cell("MODEL", s.Model)
	row.Cell("+SERIAL", s.Serial)
	row.Cell("BIOS", s.BIOS)
	row.Cell("+SYSTEM", s.Path)
	row.Cell("RESET TYPES", commas(s.ResetTypes))
	row.Cell("ERROR?", s.Error)
}

// Systems is the result of bmc redfish info.
func Systems(results fanout.Results[bmc.Info]) render.Result {
	return perNode(results, newSystem)
}

package view

import (
	"cmp"
	"strconv"
	"strings"

	"github.com/clusterctl/clusterctl/bmc"
	"github.com/clusterctl/clusterctl/cli/internal/render"
	"github.com/clusterctl/clusterctl/fanout"
	"github.com/clusterctl/clusterctl/pkg/change"
)

func bmcChanged[T any](results fanout.Results[T], result render.Result) render.Result {
	result.Changed = results.Nodes(func(r fanout.Result[T]) bool { return r.Err == nil })
	return result
}

// Light is the JSON of a change to a node's locator light.
type Light struct {
	Node     string         `json:"node"`
	Result   change.Outcome `json:"result"`
	Protocol bmc.Protocol   `json:"protocol,omitempty"`
	Error    string         `json:"error,omitempty"`
}

// Lights is the result of bmc identify.
func Lights(results fanout.Results[bmc.Protocol]) render.Result {
	return bmcChanged(results, PerNode(results, func(r fanout.Result[bmc.Protocol]) (Light, []string) {
		row := Light{Node: r.Node, Result: change.OutcomeOf(r.Err), Protocol: r.Value, Error: ErrorText(r.Err)}
		return row, []string{row.Node, string(row.Result), string(row.Protocol), row.Error}
	}, "NODE", "RESULT", "+PROTOCOL", "ERROR?"))
}

// ForgottenPin is the JSON of bmc forget for one node.
type ForgottenPin struct {
	Node        string `json:"node"`
	Forgotten   bool   `json:"forgotten"`
	Fingerprint string `json:"fingerprint,omitempty"`
}

// ForgottenPins is the result of bmc forget.
func ForgottenPins(results fanout.Results[string]) render.Result {
	result := PerNode(results, func(r fanout.Result[string]) (ForgottenPin, []string) {
		return ForgottenPin{
			Node:        r.Node,
			Forgotten:   r.Value != "",
			Fingerprint: r.Value,
		}, []string{r.Node, cmp.Or(r.Value, "nothing was pinned")}
	}, "NODE", "FORGOTTEN")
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

// Echoes is the result of bmc ping.
func Echoes(results fanout.Results[bmc.Echo]) render.Result {
	return PerNode(results, func(r fanout.Result[bmc.Echo]) (Echo, []string) {
		row := Echo{
			Node:         r.Node,
			BMC:          r.Value.Host,
			Alive:        r.Err == nil,
			Milliseconds: float64(r.Value.RoundTrip.Microseconds()) / 1000,
			Error:        ErrorText(r.Err),
		}
		if !row.Alive {
			return row, []string{row.Node, row.BMC, "no", "", row.Error}
		}
		return row, []string{row.Node, row.BMC, "yes", strconv.FormatFloat(row.Milliseconds, 'f', -1, 64) + " ms"}
	}, "NODE", "BMC", "ALIVE", "+TIME", "ERROR?")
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

// Systems is the result of bmc redfish info.
func Systems(results fanout.Results[bmc.Info]) render.Result {
	return PerNode(results, func(r fanout.Result[bmc.Info]) (System, []string) {
		i := r.Value
		row := System{
			Node:         r.Node,
			Power:        i.Power,
			Health:       rated(i.Health),
			Manufacturer: i.Manufacturer,
			Model:        i.Model,
			Serial:       i.Serial,
			BIOS:         i.BIOS,
			Path:         i.Path,
			ResetTypes:   i.ResetTypes,
			BootSources:  i.BootSources,
			Error:        ErrorText(r.Err),
		}
		return row, []string{r.Node, string(i.Power), row.Health, i.Manufacturer, i.Model, i.Serial, i.BIOS, i.Path, strings.Join(i.ResetTypes, ","), row.Error}
	}, "NODE", "POWER", "HEALTH", "+MANUFACTURER", "MODEL", "+SERIAL", "BIOS", "+SYSTEM", "RESET TYPES", "ERROR?")
}

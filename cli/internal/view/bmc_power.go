package view

import (
	"github.com/clusterctl/clusterctl/bmc"
	"github.com/clusterctl/clusterctl/cli/internal/render"
	"github.com/clusterctl/clusterctl/fanout"
	"github.com/clusterctl/clusterctl/pkg/change"
)

// Power is the JSON of a node's power state.
type Power struct {
	Node     string         `json:"node"`
	State    bmc.PowerState `json:"state"`
	Protocol bmc.Protocol   `json:"protocol,omitempty"`
	Error    string         `json:"error,omitempty"`
}

// PowerStates is the result of bmc status.
func PowerStates(results fanout.Results[bmc.Power]) render.Result {
	return PerNode(results, func(r fanout.Result[bmc.Power]) (Power, []string) {
		row := Power{Node: r.Node, State: r.Value.State, Protocol: r.Value.Protocol, Error: ErrorText(r.Err)}
		return row, []string{row.Node, string(row.State), string(row.Protocol), row.Error}
	}, "NODE", "STATE", "+PROTOCOL", "ERROR?")
}

// PowerChange is the JSON of a power action on one node.
type PowerChange struct {
	Node     string          `json:"node"`
	Result   change.Outcome  `json:"result"` // or unchanged
	Before   bmc.PowerState  `json:"before,omitempty"`
	Sent     bmc.PowerAction `json:"sent,omitempty"`
	After    bmc.PowerState  `json:"after,omitempty"`
	Protocol bmc.Protocol    `json:"protocol,omitempty"`
	Error    string          `json:"error,omitempty"`
}

// PowerChanges is the result of bmc power.
func PowerChanges(results fanout.Results[bmc.PowerChange]) render.Result {
	result := PerNode(results, func(r fanout.Result[bmc.PowerChange]) (PowerChange, []string) {
		c := r.Value
		row := PowerChange{
			Node:     r.Node,
			Result:   change.OutcomeOf(r.Err),
			Before:   c.Before,
			Sent:     c.Sent,
			After:    c.After,
			Protocol: c.Protocol,
			Error:    ErrorText(r.Err),
		}
		if r.Err == nil && c.Sent == "" {
			row.Result = "unchanged"
		} else if r.Err != nil && c.Sent != "" {
			row.Error = Explain(r.Err) // after an interrupt too, it says where the node was left
		}
		return row, []string{row.Node, string(row.Result), string(c.Before), string(c.Sent), string(c.After), string(c.Protocol), row.Error}
	}, "NODE", "RESULT", "BEFORE", "SENT?", "AFTER?", "+PROTOCOL", "ERROR?")
	result.Changed = results.Nodes(func(r fanout.Result[bmc.PowerChange]) bool { return r.Value.Sent != "" })
	return result
}

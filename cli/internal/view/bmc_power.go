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

func (p Power) cells(row *render.Row) {
	row.Cell("NODE", p.Node)
	row.Cell("STATE", string(p.State))
	row.Cell("+PROTOCOL", string(p.Protocol))
	row.Cell("ERROR?", p.Error)
}

// PowerStates is the result of bmc status.
func PowerStates(results fanout.Results[bmc.Power]) render.Result {
	return perNode(results, func(r fanout.Result[bmc.Power]) Power {
		return Power{Node: r.Node, State: r.Value.State, Protocol: r.Value.Protocol, Error: ErrorText(r.Err)}
	})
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

func newPowerChange(r fanout.Result[bmc.PowerChange]) PowerChange {
	c := PowerChange{
		Node:     r.Node,
		Result:   change.OutcomeOf(r.Err),
		Before:   r.Value.Before,
		Sent:     r.Value.Sent,
		After:    r.Value.After,
		Protocol: r.Value.Protocol,
		Error:    ErrorText(r.Err),
	}
	if c.Sent != "" {
		c.Error = fullErrorText(r.Err)
	} else if r.Err == nil {
		c.Result = "unchanged"
	}
	return c
}

func (c PowerChange) cells(row *render.Row) {
	row.Cell("NODE", c.Node)
	row.Cell("RESULT", string(c.Result))
	row.Cell("BEFORE", string(c.Before))
	row.Cell("SENT?", string(c.Sent))
	row.Cell("AFTER?", string(c.After))
	row.Cell("+PROTOCOL", string(c.Protocol))
	row.Cell("ERROR?", c.Error)
}

// PowerChanges is the result of bmc power.
func PowerChanges(results fanout.Results[bmc.PowerChange]) render.Result {
	result := perNode(results, newPowerChange)
	result.Changed = results.Nodes(func(r fanout.Result[bmc.PowerChange]) bool { return r.Value.Sent != "" })
	return result
}

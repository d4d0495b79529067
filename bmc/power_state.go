package bmc

import (
	"context"

	"github.com/clusterctl/clusterctl/fanout"
	"github.com/clusterctl/clusterctl/nodeset"
)

// A PowerState is as Redfish names it. IPMI knows only On and Off.
type PowerState string

// The usual power states.
const (
	On          PowerState = "On"
	Off         PowerState = "Off"
	PoweringOn  PowerState = "PoweringOn"
	PoweringOff PowerState = "PoweringOff"
)

// Power is a node's power state, and the protocol that told it.
type Power struct {
	State    PowerState
	Protocol Protocol
}

// Power reads the power state of each node.
func (c *Client) Power(ctx context.Context, nodes nodeset.Set) fanout.Results[Power] {
	return readAll(ctx, c.locateAll(nodes), "power state", readPower)
}

// Power reads the power state.
func (b *BMC) Power(ctx context.Context) (Power, error) { return runOne(ctx, b, readPower) }

func readPower(ctx context.Context, c *call) (Power, error) {
	var state PowerState
	protocol, err := c.read(ctx, func(d driver) (err error) {
		state, err = d.power(ctx)
		return err
	})
	return Power{State: state, Protocol: protocol}, err
}

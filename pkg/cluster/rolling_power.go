package cluster

import (
	"context"

	"github.com/clusterctl/clusterctl/bmc"
	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/change"
	"github.com/clusterctl/clusterctl/provision"
)

// power returns the site's BMCs as a rolling run takes them. It reads no credential yet.
func (c *Cluster) power() provision.Power {
	switches := func(ctx context.Context, nodes nodeset.Set) (map[string]provision.PowerSwitch, error) {
		client, err := c.BMC()
		if err != nil {
			return nil, err
		}
		bmcs, err := client.BMCs(ctx, nodes)
		switches := make(map[string]provision.PowerSwitch, len(bmcs))
		for node, each := range bmcs {
			switches[node] = bmcSwitch{BMC: each}
		}
		return switches, err
	}
	return provision.Power{Switches: switches, Limit: c.reinstallPace().Limit}
}

// A bmcSwitch is a BMC as a [provision.PowerSwitch].
type bmcSwitch struct{ *bmc.BMC }

func (s bmcSwitch) IsOff(ctx context.Context) (bool, error) {
	power, err := s.Power(ctx)
	return power.State == bmc.Off || power.State == bmc.PoweringOff, err
}

func (s bmcSwitch) Cycle(ctx context.Context, guard *change.Guard) error {
	_, err := s.SetPower(ctx, bmc.PowerRequest{Action: bmc.PowerCycle, Guard: guard})
	return err
}

func (s bmcSwitch) SwitchOn(ctx context.Context, guard *change.Guard) error {
	_, err := s.SetPower(ctx, bmc.PowerRequest{Action: bmc.PowerOn, Guard: guard})
	return err
}

package cluster

import (
	"context"

	"github.com/clusterctl/clusterctl/bmc"
	"github.com/clusterctl/clusterctl/fanout"
	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/change"
	"github.com/clusterctl/clusterctl/provision"
)

// Reinstall returns the site's reinstall, which reaches the new systems with the access.
// It dials nothing yet. Plan its Workflow with the cluster's [Cluster.Gate]. It has the
// site's [Cluster.JobCheck], and runs cinc if services.cinc has a binary or a soloConfigPath.
// It then runs what services.configure has.
func (c *Cluster) Reinstall(a Access, o provision.ReinstallOptions) (provision.Reinstall, error) {
	booter, err := c.Booter()
	if err != nil {
		return provision.Reinstall{}, err
	}
	client, err := c.BMC()
	if err != nil {
		return provision.Reinstall{}, err
	}
	cinc, err := c.Cinc(a)
	if err != nil {
		return provision.Reinstall{}, err
	}

	r := provision.Reinstall{
		ReinstallOptions: o,
		Booter:           booter,
		Jobs:             c.JobCheck(),
		Keys:             c.ssh,
		Shell:            cinc.Shell,
		Verifier:         c.Verifier(a),
		Journals:         c.Runs(),
		Pace:             c.reinstallPace(),
		Machines: func(ctx context.Context, nodes nodeset.Set) (map[string]provision.Machine, error) {
			return machinesOf(ctx, client, nodes)
		},
	}
	if len(c.settings.Services.Cinc.Secrets) > 0 {
		r.Secrets = func(ctx context.Context, nodes nodeset.Set) (provision.Step, error) {
			return c.secretsStep(ctx, nodes, a)
		}
	}
	if cinc.Binary != "" || cinc.ConfigPath != "" {
		r.Cinc = cinc
	}
	if c.settings.Services.Configure.Role != "" {
		r.Configurer, err = c.Configurer()
	}
	return r, err
}

// reinstallPace returns how fast the nodes of a reinstall are reset, which is as fast as
// nodes may be powered on.
func (c *Cluster) reinstallPace() fanout.Options {
	bmcsAtOnce := max(c.settings.BMC.Redfish.MaxConcurrent, c.settings.BMC.IPMI.MaxConcurrent)
	return fanout.Options{
		Limit:     c.protocolLimit(bmcsAtOnce),
		StopAfter: 1,
		Batch:     c.settings.Safety.PowerOnBatch,
		Pause:     c.settings.Safety.PowerOnStagger,
	}
}

// machinesOf returns the nodes' BMCs as package provision takes them.
func machinesOf(ctx context.Context, client *bmc.Client, nodes nodeset.Set) (map[string]provision.Machine, error) {
	bmcs, err := client.BMCs(ctx, nodes)
	machines := make(map[string]provision.Machine, len(bmcs))
	for node, each := range bmcs {
		machines[node] = bmcMachine{BMC: each}
	}
	return machines, err
}

// A bmcMachine is a BMC as a [provision.Machine].
type bmcMachine struct{ *bmc.BMC }

func (m bmcMachine) BootFromNetwork(ctx context.Context) error {
	_, err := m.SetBoot(ctx, bmc.BootRequest{Source: bmc.BootPXE})
	return err
}

func (m bmcMachine) ClearBoot(ctx context.Context) error {
	_, err := m.SetBoot(ctx, bmc.BootRequest{Source: bmc.BootNone})
	return err
}

func (m bmcMachine) Restart(ctx context.Context, guard *change.Guard) (wasOff bool, err error) {
	done, err := m.SetPower(ctx, bmc.PowerRequest{Action: bmc.PowerReset, OnIfOff: true, Guard: guard})
	return done.Sent == bmc.PowerOn, err
}

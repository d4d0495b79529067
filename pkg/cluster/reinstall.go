package cluster

import (
	"cmp"
	"context"

	"github.com/clusterctl/clusterctl/bmc"
	"github.com/clusterctl/clusterctl/fanout"
	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/change"
	"github.com/clusterctl/clusterctl/provision"
)

// Shell returns the way in which package provision runs commands on nodes.
func (c *Cluster) Shell(a Access) (provision.Shell, error) {
	limits := c.withLimits(fanout.Options{})
	return provision.Shell{Runner: c.Runner(), Target: c.targets(a), Via: c.describe(a), Limit: limits.Limit, Timeout: limits.Timeout}, a.check()
}

// Cinc returns the nodes' configuration client. Give its Plan methods the cluster's
// [Cluster.Gate].
func (c *Cluster) Cinc(a Access) (*provision.Cinc, error) {
	shell, err := c.Shell(a)
	if err != nil {
		return nil, err
	}
	return &provision.Cinc{Shell: shell, Binary: c.settings.Services.Cinc.Binary, ConfigPath: c.settings.Services.Cinc.SoloConfigPath}, nil
}

// Reinstall returns the site's reinstall, which reaches the new systems with a. It dials
// nothing yet. Plan its Workflow with the cluster's [Cluster.Gate]. It has the site's
// [Cluster.JobCheck], and runs cinc if services.cinc has a binary or a soloConfigPath.
func (c *Cluster) Reinstall(a Access, o provision.ReinstallOptions) (provision.Reinstall, error) {
	booter, bootErr := c.booter()
	client, bmcErr := c.BMC()
	cinc, accessErr := c.Cinc(a)
	if err := cmp.Or(bootErr, bmcErr, accessErr); err != nil {
		return provision.Reinstall{}, err
	}
	limit := max(c.settings.BMC.Redfish.MaxConcurrent, c.settings.BMC.IPMI.MaxConcurrent)
	r := provision.Reinstall{
		ReinstallOptions: o, Booter: booter, Jobs: c.JobCheck(), Keys: c.ssh, Shell: cinc.Shell, Journals: c.Runs(),
		Pace: fanout.Options{
			Limit: min(limit, cmp.Or(c.options.Fanout, limit)), StopAfter: 1,
			Batch: c.settings.Safety.PowerOnBatch, Pause: c.settings.Safety.PowerOnStagger,
		},
		Machines: func(ctx context.Context, nodes nodeset.Set) (map[string]provision.Machine, error) {
			bmcs, err := client.BMCs(ctx, nodes)
			machines := make(map[string]provision.Machine, len(bmcs))
			for node, b := range bmcs {
				machines[node] = machine{b}
			}
			return machines, err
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
	return r, nil
}

// booter returns the boot service with which the site reinstalls: the network boot service, or
// the TFTP server if the site has only that.
func (c *Cluster) booter() (provision.Booter, error) {
	if services := c.settings.Services; services.PXE.Role == "" && services.TFTP.Role != "" {
		return c.GRUB()
	}
	return c.PXE()
}

// machine is a [provision.Machine].
type machine struct{ *bmc.BMC }

func (m machine) BootFromNetwork(ctx context.Context) error {
	_, err := m.SetBoot(ctx, bmc.BootRequest{Source: bmc.BootPXE})
	return err
}

func (m machine) ClearBoot(ctx context.Context) error {
	_, err := m.SetBoot(ctx, bmc.BootRequest{Source: bmc.BootNone})
	return err
}

func (m machine) Restart(ctx context.Context, guard *change.Guard) (wasOff bool, _ error) {
	done, err := m.SetPower(ctx, bmc.PowerRequest{Action: bmc.PowerReset, OnIfOff: true, Guard: guard})
	return done.Sent == bmc.PowerOn, err
}

// ProvisionStatus reads the nodes' power and uptime, as [provision.Shell.Status] does.
func (c *Cluster) ProvisionStatus(ctx context.Context, nodes nodeset.Set, a Access) (fanout.Results[provision.NodeStatus], error) {
	client, bmcErr := c.BMC()
	shell, accessErr := c.Shell(a)
	if err := cmp.Or(bmcErr, accessErr); err != nil {
		return nil, err
	}
	results := shell.Status(ctx, nodes, func(ctx context.Context, nodes nodeset.Set) (states fanout.Results[string]) {
		for _, r := range client.Power(ctx, nodes) {
			states = append(states, fanout.Result[string]{Node: r.Node, Value: string(r.Value.State), Err: r.Err})
		}
		return states
	})
	return results, results.Err()
}

package cluster

import (
	"slices"

	"github.com/clusterctl/clusterctl/pkg/fault"
	"github.com/clusterctl/clusterctl/slurm"
)

// Slurm returns a client for the Slurm on slurm.role. It dials nothing yet. Give
// its Plan methods the cluster's [Cluster.Gate].
func (c *Cluster) Slurm() (*slurm.Client, error) {
	settings := c.settings.Slurm
	if settings.Role == "" {
		if err := c.RequireSite(); err != nil {
			return nil, err
		}
		const remedy = "in the Cluster document, name the role on which Slurm's clients run, or local"
		return nil, fault.Errorf(fault.Usage, "slurm.role is not set; %s", remedy)
	}
	target, err := c.Role(settings.Role)
	if err != nil {
		return nil, err
	}
	return slurm.New(slurm.Options{
		Runner:         c.Runner(),
		Target:         target,
		Timeout:        c.ReadTimeout(),
		Addresses:      c.machineAddresses,
		Organization:   settings.Organization,
		DefaultAccount: settings.DefaultAccount,
		LookBack:       settings.LookBack,
	})
}

// machineAddresses returns a node's host name, and its address if the inventory has one.
func (c *Cluster) machineAddresses(node string) []string {
	addresses := []string{c.HostName(node)}
	if n := c.inventory.Node(node); n != nil && n.Address.IsValid() {
		addresses = append(addresses, n.Address.String())
	}
	return addresses
}

// UsualPartitions returns slurm.partitions, which listings show by default.
func (c *Cluster) UsualPartitions() []string { return slices.Clone(c.settings.Slurm.Partitions) }

// JobCheck returns the check that whatever can take a node down must pass. Set its
// LoseJobs and NotInSlurm as the operator asked. If safety.slurmAware is off or
// slurm.role is not set, it passes every node with a note that says so.
func (c *Cluster) JobCheck() slurm.JobCheck {
	switch {
	case !c.settings.Safety.SlurmAware:
		return slurm.JobCheck{Off: "safety.slurmAware is off"}
	case c.settings.Slurm.Role == "":
		return slurm.JobCheck{Off: "slurm.role is not set"}
	}
	client, _ := c.Slurm() // Open has checked the role, and without a client the check refuses
	return slurm.JobCheck{Client: client}
}

package cluster

import (
	"cmp"
	"slices"

	"github.com/clusterctl/clusterctl/pkg/fault"
	"github.com/clusterctl/clusterctl/slurm"
)

// Slurm returns a client for the Slurm on slurm.role. It dials nothing yet. Give
// its Plan methods the cluster's [Cluster.Gate].
func (c *Cluster) Slurm() (*slurm.Client, error) {
	s := c.settings.Slurm
	if s.Role == "" {
		return nil, cmp.Or(c.RequireSite(), fault.Errorf(fault.Usage,
			"slurm.role is not set; in the Cluster document, name the role on which Slurm's clients run, or local"))
	}
	target, err := c.Role(s.Role)
	if err != nil {
		return nil, err
	}
	return slurm.New(slurm.Options{
		Runner: c.Runner(), Target: target, Timeout: c.ReadTimeout(),
		Organization: s.Organization, DefaultAccount: s.DefaultAccount, LookBack: s.LookBack,
		Addresses: c.machineAddresses,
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

// UsualPartitions returns slurm.partitions: those that the site wants listings to show
// unless asked otherwise.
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

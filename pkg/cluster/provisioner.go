package cluster

import (
	"github.com/clusterctl/clusterctl/pkg/internal/config"
	"github.com/clusterctl/clusterctl/provision"
)

// Booter returns the boot service with which the site reinstalls. That is [Cluster.Provisioner] if
// the site has one, and else [Cluster.PXE], or [Cluster.GRUB] if the site has only that.
func (c *Cluster) Booter() (provision.Booter, error) {
	services := c.settings.Services
	switch {
	case services.Boot.Role != "":
		return c.Provisioner()
	case services.PXE.Role != "":
		return c.PXE()
	case services.TFTP.Role != "":
		return c.GRUB()
	}
	return nil, c.missingSetting("the site has no boot service; in the Site document, set services.pxesrv.role, " +
		"services.tftp.role, or services.boot for a provisioner of your own")
}

// Provisioner returns the commands of services.boot, as [Cluster.PXE] returns its service.
func (c *Cluster) Provisioner() (*provision.Provisioner, error) {
	settings := c.settings.Services.Boot
	host, err := c.bootHost("services.boot.role", settings.Role, "provisioner")
	if err != nil {
		return nil, err
	}
	return &provision.Provisioner{
		Runner:     host.Runner,
		Target:     host.Target,
		Timeout:    host.Timeout,
		Commands:   provision.BootCommands{Arm: settings.Arm, Disarm: settings.Disarm, Status: settings.Status},
		StaysArmed: settings.StaysArmed,
		Paths:      c.bootFiles,
	}, nil
}

// Configurer returns what services.configure describes. It dials nothing yet.
func (c *Cluster) Configurer() (*provision.Configurer, error) {
	settings := c.settings.Services.Configure
	host, err := c.bootHost("services.configure.role", settings.Role, "playbook or command")
	if err != nil {
		return nil, err
	}
	configurer := &provision.Configurer{Runner: host.Runner, Target: host.Target, Timeout: host.Timeout, Command: settings.Command}
	if settings.Ansible == nil {
		return configurer, nil
	}
	configurer.Ansible = &provision.Ansible{
		Playbook:  settings.Ansible.Playbook,
		Inventory: settings.Ansible.Inventory,
		Config:    settings.Ansible.Config,
		Args:      settings.Ansible.Args,
		HostName:  c.HostName,
	}
	if settings.Role == config.LocalRole { // no other host has the file
		configurer.Ansible.KnownHostsFile = c.settings.SSH.KnownHostsFile
	}
	return configurer, nil
}

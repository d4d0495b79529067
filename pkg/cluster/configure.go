package cluster

import (
	"github.com/clusterctl/clusterctl/pkg/internal/config"
	"github.com/clusterctl/clusterctl/provision"
)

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

// Cinc returns the nodes' configuration client. Give its Plan methods the cluster's
// [Cluster.Gate].
func (c *Cluster) Cinc(a Access) (*provision.Cinc, error) {
	shell, err := c.Shell(a)
	if err != nil {
		return nil, err
	}
	settings := c.settings.Services.Cinc
	return &provision.Cinc{Shell: shell, Binary: settings.Binary, ConfigPath: settings.SoloConfigPath}, nil
}

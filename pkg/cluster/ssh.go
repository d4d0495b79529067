package cluster

import (
	"github.com/clusterctl/clusterctl/pkg/internal/openfiles"
	"github.com/clusterctl/clusterctl/pkg/sshclient"
)

// SSH returns the site's ssh client. It is not behind the gate.
func (c *Cluster) SSH() *sshclient.Client { return c.ssh }

func (c *Cluster) sshOptions() sshclient.Options {
	settings := c.settings.SSH
	o := sshclient.Options{
		Transport:           sshclient.Transport(settings.Transport),
		Env:                 c.options.Env,
		Include:             settings.Include,
		KnownHostsFile:      settings.KnownHostsFile,
		Settings:            settings.Options,
		SendEnv:             settings.SendEnv,
		Binary:              settings.Binary,
		ConnectTimeout:      settings.ConnectTimeout,
		ConnectionAttempts:  settings.ConnectionAttempts,
		ServerAliveInterval: settings.ServerAliveInterval,
		ServerAliveCountMax: settings.ServerAliveCountMax,
		Prompt:              c.options.Prompt,
		Note:                c.options.Note,
		LoopbackOnly:        c.options.LoopbackOnly,
		Admit:               c.admitTarget,
	}
	c.clush.applyTo(&o)
	if c.isWideByDefault() {
		o.MaxOpenSSH = openSSHFanout
	}
	if c.options.KeepConnections {
		o.KeepOpen = c.spareFiles() - c.loginsAhead()*openfiles.PerLogin
	}
	if !c.options.DryRun {
		o.StateDir = c.state.writableDir
		o.CacheDir = c.store.Cache.Path
	}
	return o
}

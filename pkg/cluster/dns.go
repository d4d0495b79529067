package cluster

import (
	"fmt"
	"net/netip"

	"github.com/clusterctl/clusterctl/pkg/dns"
	"github.com/clusterctl/clusterctl/pkg/internal/config"
)

// DNS returns the resolver that asks services.dns.server, or without that setting the
// servers of /etc/resolv.conf. That file's search list applies to both.
func (c *Cluster) DNS() (*dns.Client, error) { return c.dns() }

func (c *Cluster) newDNS() (*dns.Client, error) {
	settings := c.settings.Services.DNS
	var o dns.Options
	if c.options.LoopbackOnly {
		if !c.hasOwnLoopbackServer() {
			return nil, usagef("a simulated cluster asks only the name server on loopback that its own documents name")
		}
	} else {
		system, err := dns.ReadResolvConf("/etc/resolv.conf")
		if err != nil && settings.Server == "" {
			return nil, fmt.Errorf("%w; set services.dns.server", err)
		}
		if err == nil {
			o = system
		}
	}
	if settings.Server != "" {
		o.Servers = []string{settings.Server}
	}
	o.Timeout = settings.Timeout
	o.MaxConcurrent = c.protocolLimit(settings.MaxConcurrent)
	return dns.New(o)
}

// hasOwnLoopbackServer reports whether services.dns.server is on loopback, and is
// written in a document. An override might name this machine's real resolver.
func (c *Cluster) hasOwnLoopbackServer() bool {
	written := c.settings.Tree.Get("services", "dns", "server")
	if written == nil || written.Line == 0 {
		return false
	}
	host, _, _ := config.SplitEndpoint(c.settings.Services.DNS.Server)
	address, err := netip.ParseAddr(host)
	return err == nil && address.IsLoopback()
}

package clustertest

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/clusterctl/clusterctl/pkg/internal/sim"
	"github.com/clusterctl/clusterctl/pkg/internal/sim/shell"
)

const (
	dhcpConfigPath = "/etc/dhcp/dhcpd.conf"
	dhcpNodesPath  = "/etc/dhcp/nodes.conf"
	dhcpLogPath    = "/var/log/dhcpd.log"
	dhcpInterface  = "eth0"

	dhcpConfig = `authoritative;

subnet 192.0.2.0 netmask 255.255.255.0 {
  next-server 192.0.2.1;
  filename "ipxe.efi";
}

include "` + dhcpNodesPath + `";
`
)

// A lease is what the DHCP server has for a node.
type lease struct{ address, mac string }

// simulateDHCP gives mgmt01 the files of an ISC dhcpd that serves the compute nodes
// with an IPv4 address. The log has the DHCP messages of each node's first boot.
func simulateDHCP(site *sim.Site) error {
	server := site.Host(mgmtName)
	var leases []lease
	var nodes, log strings.Builder
	for _, node := range site.Nodes {
		l := lease{address: node.Inventory["address"].(string), mac: node.Inventory["macs"].([]string)[0]}
		if strings.Contains(l.address, ":") {
			break
		}
		leases = append(leases, l)
		fmt.Fprintf(&nodes, "host %s { hardware ethernet %s; fixed-address %s; }\n", node.Name, l.mac, l.address)
		_, booted := node.BootState()
		log.WriteString(l.logLines(server.Name, booted))
	}
	server.Install("tcpdump", func(p *shell.Process) int { return tcpdump(p, leases[0]) })
	site.Spec.Set("services.dhcp", sim.Keys{"role": "mgmt", "logPath": dhcpLogPath, "interface": dhcpInterface})
	files := Host{host: server}
	return errors.Join(
		files.WriteFile(dhcpConfigPath, []byte(dhcpConfig)),
		files.WriteFile(dhcpNodesPath, []byte(nodes.String())),
		files.WriteFile(dhcpLogPath, []byte(log.String())),
	)
}

// logLines returns what dhcpd logs when it hands out the lease.
func (l lease) logLines(server string, at time.Time) string {
	messages := []string{
		"DHCPDISCOVER from",
		"DHCPOFFER on " + l.address + " to",
		"DHCPREQUEST for " + l.address + " from",
		"DHCPACK on " + l.address + " to",
	}
	stamp := at.UTC().Format(time.Stamp)
	var lines strings.Builder
	for _, message := range messages {
		fmt.Fprintf(&lines, "%s %s dhcpd[812]: %s %s via %s\n", stamp, server, message, l.mac, dhcpInterface)
	}
	return lines.String()
}

// tcpdump shows one node's request and the answer, and then ends.
func tcpdump(p *shell.Process, l lease) int {
	flags, ok := p.Flags("l n e v i=", 0, shell.Many)
	switch name := flags.Value("i", dhcpInterface); {
	case !ok:
		return shell.StatusUsage
	case p.Files.User.ID != 0:
		return p.Failf("%s: You don't have permission to perform this capture on that device", name)
	case name != dhcpInterface && name != "any":
		return p.Failf("%s: No such device exists", name)
	}
	now := time.Now().UTC().Format("15:04:05.000000")
	p.Printf("%s IP 0.0.0.0.68 > 255.255.255.255.67: BOOTP/DHCP, Request from %s, length 300\n", now, l.mac)
	return p.Printf("%s IP 192.0.2.1.67 > %s.68: BOOTP/DHCP, Reply, length 300\n", now, l.address)
}

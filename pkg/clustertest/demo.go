package clustertest

import (
	"fmt"
	"strings"

	"github.com/clusterctl/clusterctl/pkg/internal/sim"
)

const (
	siteName     = "demo"
	nodePrefix   = "exe"
	loginName    = "login01"
	mgmtName     = "mgmt01"
	gatewayName  = "gateway"
	nodesPerRack = 16
	// maxListeners is the most nodes that get a port each.
	maxListeners = 1000

	vendor  = "Acme"
	product = "HX-220"
	bios    = "2.4.1"

	// outdatedNode is the number of the node with an older kernel and older adapter firmware.
	outdatedNode = 42
	usualKernel  = "5.14.0-427.42.1.el9_4.x86_64"
	olderKernel  = "5.14.0-362.24.1.el9_3.x86_64"
)

// addHosts gives the site its hosts, and the configuration that describes them.
func addHosts(site *sim.Site, nodes int) {
	for n := 1; n <= nodes; n++ {
		node := machine(fmt.Sprintf("%s%04d", nodePrefix, n), "compute", 10+n)
		node.Inventory["rack"] = fmt.Sprintf("r%02d", (n-1)/nodesPerRack+1)
		node.Inventory["level"] = (n-1)%nodesPerRack + 1
		node.BehindGateway = nodes > maxListeners
		if n == outdatedNode {
			node.Kernel = olderKernel
		}
		site.Nodes = append(site.Nodes, site.AddHost(node))
	}
	mgmt := site.AddHost(machine(mgmtName, "mgmt", 1))
	login := site.AddHost(machine(loginName, "login", 2))
	site.Spec.Set("hosts.mgmt.host", mgmt.FQDN())
	site.Spec.Set("hosts.login.host", login.FQDN())
	if nodes > maxListeners {
		site.AddHost(sim.Machine{Name: gatewayName, Kernel: usualKernel})
	}

	site.Spec.Set("domains.cluster", sim.Domain)
	site.Spec.Set("naming.rules", []sim.Keys{{"fqdn": "{name}.{domains.cluster}"}})
	site.Spec.Set("safety.protectedHosts", []string{mgmtName})
	site.ClusterSpec.Set("site", siteName)
	site.ClusterSpec.Set("groups.defaultSource", "class")
	site.ClusterSpec.Set("groups.sources.class.attribute", "class")
	site.ClusterSpec.Set("groups.sources.rack.attribute", "rack")
}

// nodesWithHardware returns the nodes that have a BMC, outlets and an InfiniBand link.
func nodesWithHardware(site *sim.Site) []*sim.Host {
	return site.Nodes[:min(len(site.Nodes), maxListeners)]
}

// machine describes a host whose addresses end in number. They are from the
// ranges for documentation, and its MAC is a locally administered one.
func machine(name, class string, number int) sim.Machine {
	address := fmt.Sprintf("192.0.2.%d", number)
	if number > 254 {
		address = fmt.Sprintf("2001:db8::1:%x:%x", number>>16, number&0xffff)
	}
	mac := fmt.Sprintf("02:00:00:%02x:%02x:%02x", number>>16, number>>8&0xff, number&0xff)
	m := sim.Machine{
		Name:    name,
		Kernel:  usualKernel,
		Vendor:  vendor,
		Product: product,
		Serial:  fmt.Sprintf("AC%06d", number),
		BIOS:    bios,
		Inventory: sim.Keys{
			"address":    address,
			"macs":       []string{mac},
			"attributes": sim.Keys{"class": class, "vendor": strings.ToLower(vendor)},
		},
	}
	// A compute node has no Ethernet card. Its MAC belongs to the InfiniBand adapter.
	if class != "compute" {
		m.Ethernet = mac
	}
	return m
}

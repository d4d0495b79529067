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

	vendor, product, bios = "Acme", "HX-220", "2.4.1"

	oddNode     = 42
	usualKernel = "5.14.0-427.42.1.el9_4.x86_64"
	olderKernel = "5.14.0-362.24.1.el9_3.x86_64"
)

// populate gives the site its hosts, and the configuration that describes them.
func populate(site *sim.Site, nodes int) {
	for n := 1; n <= nodes; n++ {
		node := machine(fmt.Sprintf("%s%04d", nodePrefix, n), "compute", 10+n)
		node.Inventory["rack"] = fmt.Sprintf("r%02d", (n-1)/nodesPerRack+1)
		node.Inventory["level"] = (n-1)%nodesPerRack + 1
		node.BehindGateway = nodes > maxListeners
		if n == oddNode {
			node.Kernel = olderKernel
		}
		site.Nodes = append(site.Nodes, site.AddHost(node))
	}
	site.Spec.Set("hosts.mgmt.host", site.AddHost(machine(mgmtName, "mgmt", 1)).FQDN())
	site.Spec.Set("hosts.login.host", site.AddHost(machine(loginName, "login", 2)).FQDN())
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

// equipped returns the nodes that have a BMC, outlets and an InfiniBand link.
func equipped(site *sim.Site) []*sim.Host { return site.Nodes[:min(len(site.Nodes), maxListeners)] }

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
	if class != "compute" { // whose MAC is that of the InfiniBand adapter
		m.Ethernet = mac
	}
	return m
}

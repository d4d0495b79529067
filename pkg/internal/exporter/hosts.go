package exporter

import (
	"net/netip"

	"github.com/clusterctl/clusterctl/pkg/fault"
	"github.com/clusterctl/clusterctl/pkg/internal/config"
)

// Hosts writes lines for /etc/hosts: one for each node that has an address, and one
// for each BMC that has both an address and a name.
func Hosts(site Site) (*File, error) {
	f := newFile()
	lines := 0
	for _, node := range site.Nodes {
		if !node.Address.IsValid() {
			f.omit(node.Name, "left out, since the inventory has no address")
			continue
		}
		// The first name is the one that a reverse look-up gives.
		names := node.Host
		if node.Name != node.Host {
			names += " " + node.Name
		}
		f.linef("%v %s", node.Address.WithZone(""), names)
		lines++
	}
	for _, node := range site.Nodes {
		host, _, _ := config.SplitEndpoint(node.BMC)
		address, err := netip.ParseAddr(host)
		if err == nil && node.BMCName != "" {
			f.linef("%v %s", address.WithZone(""), node.BMCName)
			lines++
		}
	}
	if lines == 0 {
		return nil, fault.Errorf(fault.Usage, "none of these nodes has an address; give each an address in the inventory")
	}
	return f, nil
}

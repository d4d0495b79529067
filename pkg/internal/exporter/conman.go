package exporter

import (
	"github.com/clusterctl/clusterctl/pkg/fault"
	"github.com/clusterctl/clusterctl/pkg/internal/config"
)

// ConMan writes a console for each node, over IPMI's serial over LAN. It writes no
// account and no password.
func ConMan(site Site) (*File, error) {
	f := newFile()
	f.linef(`# Put the BMCs' account above these lines:  global ipmiopts="U:USER,P:PASSWORD"`)
	consoles := 0
	for _, node := range site.Nodes {
		switch {
		case node.BMC == "":
			f.omit(node.Name, "left out, since no BMC address is known")
		case node.SharesBMC:
			f.omit(node.Name, "left out, since IPMI cannot choose among the nodes of one BMC")
		default:
			f.linef(`console name="%s" dev="ipmi:%s"`, node.Name, ipmiEndpoint(node.BMC))
			consoles++
		}
	}
	if consoles == 0 {
		return nil, fault.Errorf(fault.Usage,
			"none of these nodes has a BMC of its own; give each a bmcAddress in the inventory, or a naming rule with bmc")
	}
	return f, nil
}

// ipmiEndpoint returns a BMC's address as FreeIPMI takes it. The usual ports of Redfish
// and IPMI are left out, and any other port serves both.
func ipmiEndpoint(address string) string {
	const httpsPort, ipmiPort = 443, 623
	host, port, _ := config.SplitEndpoint(address) // the configuration's loader has checked it
	if port == 0 || port == httpsPort || port == ipmiPort {
		return host
	}
	return address
}

package provision

import (
	"net"
	"net/netip"

	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/fault"
	"github.com/clusterctl/clusterctl/provision/internal/dhcp"
)

// A DHCPConfig is the server's configuration as it was read. Do not edit it.
type DHCPConfig struct {
	Format DHCPFormat
	// Files are in the order of reading.
	Files []DHCPFile
	// Declarations are in the order of reading.
	Declarations []DHCPDeclaration
	// Notes say where the server has hosts that are not here, as in a database, and
	// where it accepts a line that is likely a mistake.
	Notes []string

	path  string      // of the main file
	nodes nodeset.Set // of the inventory
	index *dhcp.Index // finds positions in Declarations
}

// A DHCPFormat is the server that a configuration is for, as its content tells.
type DHCPFormat string

// The formats.
const (
	ISCDHCP = DHCPFormat(dhcp.ISC)
	Kea     = DHCPFormat(dhcp.Kea)
	Dnsmasq = DHCPFormat(dhcp.Dnsmasq)
)

// A DHCPFile is one file of the configuration.
type DHCPFile struct {
	Path string
	// Text has its keys and passwords hidden.
	Text string
}

// A DHCPDeclaration is what the server's configuration says of one network interface.
type DHCPDeclaration struct {
	// Name is the declaration's name in ISC dhcpd. In Kea and dnsmasq it is the host
	// name, which may be missing.
	Name string
	File string
	Line int

	Addresses []netip.Addr
	// AddressNames are host names that ISC dhcpd resolves to further addresses.
	AddressNames []string
	MACs         []net.HardwareAddr
	ClientID     net.HardwareAddr
	// HostName is the value of the option host-name.
	HostName string

	// BootFiles are the declaration's own or inherited. There are several where the answer
	// depends on the client, such as on its firmware. Declarations share the slice: do not edit it.
	BootFiles []string
	// NextServers are inherited and shared as BootFiles are.
	NextServers []string
	// Ignored says that the server is told not to answer.
	Ignored bool
}

// String returns the name and the place: cn1 (/etc/dhcp/dhcpd.conf:12).
func (d DHCPDeclaration) String() string { return dhcp.Host(d).String() }

// GUID returns the InfiniBand port GUID within the client identifier or the
// hardware address, if either is that of an IPoIB interface.
func (d DHCPDeclaration) GUID() (guid uint64, ok bool) { return dhcp.Host(d).GUID() }

// Named returns the declarations that are named after the node or its host name.
func (c *DHCPConfig) Named(node string) []DHCPDeclaration { return c.at(c.index.Named(node)) }

// Of returns the declarations of [DHCPConfig.Named], and then the node's other interfaces:
// those named like cn3-ib0 or cn3.ib.example, those that hand out its name, and
// unnamed ones that have its address or one of its MACs.
func (c *DHCPConfig) Of(node string) []DHCPDeclaration { return c.at(c.index.Interfaces(node)) }

func (c *DHCPConfig) at(positions []int) []DHCPDeclaration {
	declarations := make([]DHCPDeclaration, len(positions))
	for i, position := range positions {
		declarations[i] = c.Declarations[position]
	}
	return declarations
}

// A DHCPHost is a declaration, and the node that it is an interface of, if any.
type DHCPHost struct {
	Node        string
	Declaration DHCPDeclaration
}

// Hosts returns every declaration: those of the inventory's nodes in their order,
// and then the others in the order of reading.
func (c *DHCPConfig) Hosts() []DHCPHost {
	owners := c.index.Owners()
	hosts := make([]DHCPHost, 0, len(c.Declarations))
	for node := range c.nodes.All() {
		for _, i := range c.index.Interfaces(node) {
			if owners[i] == node {
				hosts = append(hosts, DHCPHost{Node: node, Declaration: c.Declarations[i]})
			}
		}
	}
	for i, owner := range owners {
		if owner == "" {
			hosts = append(hosts, DHCPHost{Declaration: c.Declarations[i]})
		}
	}
	return hosts
}

// HostsOf returns what [DHCPConfig.Of] gives for each node. A node with no declaration has failed:
// the error names such nodes, and comes with the declarations of the others.
func (c *DHCPConfig) HostsOf(nodes nodeset.Set) ([]DHCPHost, error) {
	var hosts []DHCPHost
	var undeclared []string
	for node := range nodes.All() {
		declarations := c.Of(node)
		if len(declarations) == 0 {
			undeclared = append(undeclared, node)
		}
		for _, declaration := range declarations {
			hosts = append(hosts, DHCPHost{Node: node, Declaration: declaration})
		}
	}
	if len(undeclared) > 0 {
		return hosts, fault.Errorf(fault.Failed, "%s has no declaration for %v", c.path, nodeset.OfValid(undeclared...))
	}
	return hosts, nil
}

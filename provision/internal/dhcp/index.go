package dhcp

import (
	"fmt"
	"net"
	"net/netip"
	"slices"
	"strings"

	"github.com/clusterctl/clusterctl/nodeset"
)

// An Inventory is what the site knows of its machines.
type Inventory struct {
	Nodes nodeset.Set
	// Node says what is known of a name, which need not be among Nodes.
	Node func(name string) Node
}

// A Node is converted from provision.DHCPNode, so the compiler keeps their fields alike.
type Node struct {
	HostName string
	Address  netip.Addr
	MACs     []net.HardwareAddr
}

// An Index finds the declarations of a node. It gives their positions in the list of hosts.
type Index struct {
	hosts     []Host
	inventory Inventory

	byName map[string][]int
	// byMachine has a declaration under the machine that it is another interface of.
	byMachine map[string][]int
	// byMAC has the bytes of the hardware addresses as its keys.
	byMAC     map[string][]int
	byAddress map[netip.Addr][]int
}

// NewIndex makes the index of some declarations.
func NewIndex(hosts []Host, inventory Inventory) *Index {
	x := &Index{
		hosts:     hosts,
		inventory: inventory,
		byName:    make(map[string][]int, len(hosts)),
		byMachine: map[string][]int{},
		byMAC:     make(map[string][]int, len(hosts)),
		byAddress: make(map[netip.Addr][]int, len(hosts)),
	}
	for i, host := range hosts {
		name := plainName(host.Name)
		x.byName[name] = append(x.byName[name], i)
		for _, machine := range []string{x.machineOf(name), plainName(host.HostName)} {
			if machine != "" && machine != name {
				x.byMachine[machine] = append(x.byMachine[machine], i)
			}
		}
		for _, mac := range host.loggedMACs() {
			x.byMAC[string(mac)] = append(x.byMAC[string(mac)], i)
		}
		for _, address := range host.Addresses {
			x.byAddress[address] = append(x.byAddress[address], i)
		}
	}
	return x
}

// plainName returns a host name in lower case, without a final dot.
func plainName(name string) string { return strings.ToLower(strings.TrimSuffix(name, ".")) }

// machineOf returns the machine that a name is an interface of: cn3 for cn3.ib.example
// and for cn3-ib0. The names cn3-1 and gpu-a are machines of their own.
func (x *Index) machineOf(name string) string {
	short, _, _ := strings.Cut(name, ".")
	separator := strings.LastIndexAny(short, "-_")
	if separator < 1 || separator == len(short)-1 {
		return short
	}
	machine := short[:separator]
	suffix := short[separator+1:]
	suffixIsNumber := suffix[0] <= '9'
	if suffixIsNumber || x.inventory.Nodes.Contains(short) {
		return short
	}
	if x.inventory.Nodes.Contains(machine) || endsInDigit(machine) {
		return machine
	}
	return short
}

func endsInDigit(name string) bool {
	last := name[len(name)-1]
	return '0' <= last && last <= '9'
}

// Named finds the declarations that are named after the node or its host name.
// The caller must not edit the result.
func (x *Index) Named(node string) []int {
	name := plainName(node)
	hostName := plainName(x.inventory.Node(node).HostName)
	if hostName == "" || hostName == name {
		return x.byName[name]
	}
	found := slices.Concat(x.byName[name], x.byName[hostName])
	slices.Sort(found)
	return found
}

// Interfaces finds the declarations of [Index.Named], and then those of the node's other interfaces.
func (x *Index) Interfaces(node string) []int {
	known := x.inventory.Node(node)
	others := slices.Concat(
		x.byMachine[plainName(node)],
		x.byMachine[plainName(known.HostName)],
		x.unnamedOf(known),
	)
	slices.Sort(others)
	others = slices.Compact(others)

	named := x.Named(node)
	others = slices.DeleteFunc(others, func(i int) bool { return slices.Contains(named, i) })
	return slices.Concat(named, others)
}

// unnamedOf finds the declarations that have no name, and the node's address or one of its MACs.
// A declaration with another name and this node's MAC is a mistake, which [Index.Check] reports.
func (x *Index) unnamedOf(known Node) []int {
	found := slices.Clone(x.byAddress[known.Address])
	for _, mac := range known.MACs {
		found = append(found, x.byMAC[string(mac)]...)
	}
	return slices.DeleteFunc(found, func(i int) bool { return x.hosts[i].Name != "" })
}

// Owners returns, for each declaration, the node of the inventory that it is an interface of.
// The name is empty if there is no such node.
func (x *Index) Owners() []string {
	owners := make([]string, len(x.hosts))
	for node := range x.inventory.Nodes.All() {
		for _, i := range x.Interfaces(node) {
			owners[i] = node
		}
	}
	// A declaration that is named after a node is that node's, whoever else could claim it.
	for node := range x.inventory.Nodes.All() {
		for _, i := range x.Named(node) {
			owners[i] = node
		}
	}
	return owners
}

// describe names the first few of some declarations, for a message.
func (x *Index) describe(positions []int) string {
	const maxNamed = 8
	var names []string
	for _, i := range positions[:min(maxNamed, len(positions))] {
		names = append(names, x.hosts[i].String())
	}
	if len(positions) > maxNamed {
		names = append(names, fmt.Sprintf("and %d more", len(positions)-maxNamed))
	}
	return strings.Join(names, ", ")
}

package provision

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"strings"
)

// A DHCPDeclaration is what the server's configuration says of one network interface.
type DHCPDeclaration struct {
	// Name is the declaration's in ISC dhcpd. In Kea and dnsmasq it is the host
	// name, which may be missing.
	Name string
	File string
	Line int

	Addresses []netip.Addr
	// AddressNames are host names that ISC dhcpd resolves to further addresses.
	AddressNames []string
	MACs         []net.HardwareAddr
	ClientID     net.HardwareAddr
	// HostName is the option of that name.
	HostName string

	// BootFiles and NextServers are the declaration's own or inherited. There are
	// several where the answer depends on the client, such as on its firmware.
	// Declarations share these slices: do not edit them.
	BootFiles   []string
	NextServers []string
	// Ignored says that the server is told not to answer.
	Ignored bool
}

// String returns the name and the place: cn1 (/etc/dhcp/dhcpd.conf:12).
func (d DHCPDeclaration) String() string {
	return fmt.Sprintf("%s (%s:%d)", cmp.Or(d.Name, "an unnamed declaration"), d.File, d.Line)
}

// GUID returns the InfiniBand port GUID within the client identifier or the
// hardware address, if either is that of an IPoIB interface.
func (d DHCPDeclaration) GUID() (guid uint64, ok bool) {
	const guidSize, addressSize, infiniBand, withDUID = 8, 20, 0x20, 0xff
	last := func(id []byte) uint64 { return binary.BigEndian.Uint64(id[len(id)-guidSize:]) }
	id := []byte(d.ClientID)
	switch {
	case len(id) == 1+guidSize && id[0] == infiniBand,
		len(id) == 1+addressSize && id[0] == infiniBand,
		// After the interface's number comes a DUID: Mellanox's own, or a link address.
		len(id) == 20 && id[0] == withDUID && bytes.HasPrefix(id[5:], []byte{0, 2, 0, 0, 2, 0xc9}),
		len(id) == 17 && id[0] == withDUID && bytes.HasPrefix(id[5:], []byte{0, 3, 0, infiniBand}):
		return last(id), true
	}
	for _, mac := range d.MACs {
		if len(mac) == guidSize || len(mac) == addressSize {
			return last(mac), true
		}
	}
	return 0, false
}

// hardware returns the addresses that the server's log shows for this interface.
func (d DHCPDeclaration) hardware() []net.HardwareAddr {
	const ethernet = 1
	if guid, ok := d.GUID(); ok {
		// Boot firmware that has room for six bytes leaves out the middle two.
		full := binary.BigEndian.AppendUint64(nil, guid)
		return slices.Concat(d.MACs, []net.HardwareAddr{full, slices.Concat(full[:3], full[5:])})
	}
	if len(d.ClientID) == 7 && d.ClientID[0] == ethernet {
		return slices.Concat(d.MACs, []net.HardwareAddr{d.ClientID[1:]})
	}
	return d.MACs
}

// A DHCPConfig is the server's configuration as it was read. Do not edit it.
type DHCPConfig struct {
	Format DHCPFormat
	// Files and Declarations are in the order of reading.
	Files        []DHCPFile
	Declarations []DHCPDeclaration
	// Notes say where the server has hosts that are not here, as in a database, and
	// where it accepts a line that is likely a mistake.
	Notes []string

	server *DHCP
	// These lead to indexes of Declarations.
	byName, byStem, byMAC map[string][]int
	byAddress             map[netip.Addr][]int
}

func plainName(name string) string { return strings.ToLower(strings.TrimSuffix(name, ".")) }

func (c *DHCPConfig) index() {
	n := len(c.Declarations)
	c.byName = make(map[string][]int, n)
	c.byStem = map[string][]int{}
	c.byMAC = make(map[string][]int, n)
	c.byAddress = make(map[netip.Addr][]int, n)
	for i, d := range c.Declarations {
		name := plainName(d.Name)
		c.byName[name] = append(c.byName[name], i)
		for _, stem := range []string{c.stem(name), plainName(d.HostName)} {
			if stem != "" && stem != name {
				c.byStem[stem] = append(c.byStem[stem], i)
			}
		}
		for _, mac := range d.hardware() {
			c.byMAC[string(mac)] = append(c.byMAC[string(mac)], i)
		}
		for _, address := range d.Addresses {
			c.byAddress[address] = append(c.byAddress[address], i)
		}
	}
}

// stem returns the machine that a name is an interface of: cn3 for cn3.ib.example
// and for cn3-ib0. The names cn3-1 and gpu-a are machines of their own.
func (c *DHCPConfig) stem(name string) string {
	short, _, _ := strings.Cut(name, ".")
	i := strings.LastIndexAny(short, "-_")
	if i < 1 || i == len(short)-1 || short[i+1] <= '9' || c.server.Nodes.Contains(short) {
		return short
	}
	if machine := short[:i]; c.server.Nodes.Contains(machine) || machine[i-1] >= '0' && machine[i-1] <= '9' {
		return machine
	}
	return short
}

func (c *DHCPConfig) named(node string) []int {
	found := c.byName[plainName(node)]
	if host := plainName(c.server.node(node).HostName); host != "" && host != plainName(node) {
		found = slices.Sorted(slices.Values(slices.Concat(found, c.byName[host])))
	}
	return found
}

func (c *DHCPConfig) related(node string) []int {
	known := c.server.node(node)
	others := slices.Concat(c.byStem[plainName(node)], c.byStem[plainName(known.HostName)])
	// Only a declaration without a name is claimed by what it holds: one with
	// another name and this node's MAC is a mistake, which Check reports.
	unnamed := slices.Clone(c.byAddress[known.Address])
	for _, mac := range known.MACs {
		unnamed = append(unnamed, c.byMAC[string(mac)]...)
	}
	others = append(others, slices.DeleteFunc(unnamed, func(i int) bool { return c.Declarations[i].Name != "" })...)
	slices.Sort(others)
	own := c.named(node)
	return slices.Concat(own, slices.DeleteFunc(slices.Compact(others), func(i int) bool {
		return slices.Contains(own, i)
	}))
}

func (c *DHCPConfig) at(indexes []int) []DHCPDeclaration {
	declarations := make([]DHCPDeclaration, len(indexes))
	for i, index := range indexes {
		declarations[i] = c.Declarations[index]
	}
	return declarations
}

// Named returns the declarations that are named after the node or its host name.
func (c *DHCPConfig) Named(node string) []DHCPDeclaration { return c.at(c.named(node)) }

// Of returns those of [DHCPConfig.Named], and then the node's other interfaces:
// those named like cn3-ib0 or cn3.ib.example, those that hand out its name, and
// unnamed ones that have its address or one of its MACs.
func (c *DHCPConfig) Of(node string) []DHCPDeclaration { return c.at(c.related(node)) }

func listDeclarations(declarations []DHCPDeclaration) string {
	const most = 8
	var names []string
	for _, d := range declarations[:min(most, len(declarations))] {
		names = append(names, d.String())
	}
	if len(declarations) > most {
		names = append(names, fmt.Sprintf("and %d more", len(declarations)-most))
	}
	return strings.Join(names, ", ")
}

// bootCandidates are the declaration's IPv4 addresses, or else its others.
func (d DHCPDeclaration) bootCandidates() []netip.Addr {
	if v4 := slices.DeleteFunc(slices.Clone(d.Addresses), netip.Addr.Is6); len(v4)+len(d.AddressNames) > 0 {
		return v4
	}
	return d.Addresses
}

func (c *DHCPConfig) bootAddress(node string, resolved map[string][]netip.Addr) (netip.Addr, error) {
	named := slices.DeleteFunc(c.Named(node), func(d DHCPDeclaration) bool { return d.Ignored })
	fail := func(format string, args ...any) (netip.Addr, error) {
		return netip.Addr{}, fmt.Errorf("%s has no boot address: %s; give it an address in the inventory", node, fmt.Sprintf(format, args...))
	}
	var candidates []netip.Addr
	for _, d := range named {
		candidates = append(candidates, d.bootCandidates()...)
		for _, name := range d.AddressNames {
			if len(resolved[name]) == 0 {
				return fail("%v gives it that of %s, which %s cannot resolve", d, name, c.server.Target.Hostname())
			}
			candidates = append(candidates, resolved[name]...)
		}
	}
	slices.SortFunc(candidates, netip.Addr.Compare)
	switch candidates = slices.Compact(candidates); {
	case len(candidates) == 1:
		return candidates[0], nil
	case len(candidates) > 1:
		return fail("it could be any of %v, by %s", candidates, listDeclarations(named))
	case len(named) > 0:
		return fail("no fixed address is in %s", listDeclarations(named))
	case len(c.named(node)) > 0:
		return fail("the DHCP server is told to ignore %s", listDeclarations(c.Named(node)))
	case len(c.related(node)) > 0:
		return fail("no DHCP declaration is named after it, and %s may be another interface", listDeclarations(c.Of(node)))
	}
	return fail("no declaration in %s is named after it", c.server.ConfigPath)
}

package dhcp

import (
	"fmt"
	"net"
	"slices"
	"strings"

	"github.com/clusterctl/clusterctl/nodeset"
)

// A Problem is a kind of [Finding]. Each has a constant in package provision too.
type Problem string

// The problems.
const (
	DuplicateAddress  Problem = "duplicate address"
	DuplicateMAC      Problem = "duplicate MAC"
	DuplicateClientID Problem = "duplicate client identifier"
	AmbiguousAddress  Problem = "ambiguous address"
	AddressDiffers    Problem = "address differs"
	MACDiffers        Problem = "MAC differs"
	Undeclared        Problem = "undeclared"
)

// A Finding is something that [Index.Check] found.
type Finding struct {
	Problem Problem
	// Nodes are the inventory's nodes that the finding concerns, if any.
	Nodes nodeset.Set
	Text  string
	// Positions are those of the declarations concerned.
	Positions []int
}

// A checker collects the findings of one check.
type checker struct {
	*Index
	owners   []string
	findings []Finding
}

// Check finds what is declared twice, and where the inventory disagrees.
func (x *Index) Check() []Finding {
	c := &checker{Index: x, owners: x.Owners()}
	c.findDuplicates(DuplicateAddress, func(h Host) []string { return append(texts(h.Addresses), h.AddressNames...) })
	c.findDuplicates(DuplicateMAC, func(h Host) []string { return texts(h.MACs) })
	c.findDuplicates(DuplicateClientID, func(h Host) []string { return []string{h.ClientID.String()} })

	var undeclared []string
	for node := range x.inventory.Nodes.All() {
		known := x.inventory.Node(node)
		named := x.Named(node)
		interfaces := x.Interfaces(node)
		c.compareMACs(node, known, named)
		c.compareAddresses(node, known, named)
		c.findInOtherHosts(node, known, interfaces)
		if len(interfaces) == 0 {
			undeclared = append(undeclared, node)
		}
	}
	if len(undeclared) > 0 {
		c.findings = append(c.findings, Finding{
			Problem: Undeclared,
			Nodes:   nodeset.OfValid(undeclared...),
			Text:    "in the inventory, and in no declaration",
		})
	}
	return c.findings
}

// add records a finding. It concerns the owners of the declarations, and the node if one is given.
func (c *checker) add(problem Problem, node string, positions []int, text string) {
	names := []string{node}
	for _, i := range positions {
		names = append(names, c.owners[i])
	}
	nodes := nodeset.OfValid(names...) // which leaves out the empty names
	c.findings = append(c.findings, Finding{Problem: problem, Nodes: nodes, Text: text, Positions: positions})
}

// findDuplicates reports each value that more than one declaration has.
func (c *checker) findDuplicates(problem Problem, valuesOf func(Host) []string) {
	holders := make(map[string][]int, len(c.hosts))
	var duplicates []string
	for i, host := range c.hosts {
		for _, value := range valuesOf(host) {
			earlier := holders[value]
			twiceInThisHost := len(earlier) > 0 && earlier[len(earlier)-1] == i
			if value == "" || twiceInThisHost {
				continue
			}
			holders[value] = append(earlier, i)
			if len(earlier) == 1 {
				duplicates = append(duplicates, value)
			}
		}
	}
	for _, value := range duplicates {
		c.add(problem, "", holders[value], fmt.Sprintf("%s is in %s", value, c.describe(holders[value])))
	}
}

// compareMACs reports each of a node's named declarations that has none of the inventory's MACs.
func (c *checker) compareMACs(node string, known Node, named []int) {
	if len(known.MACs) == 0 {
		return
	}
	for _, i := range named {
		host := c.hosts[i]
		isDeclared := func(mac net.HardwareAddr) bool { return slices.Contains(c.byMAC[string(mac)], i) }
		if len(host.MACs) == 0 || slices.ContainsFunc(known.MACs, isDeclared) {
			continue
		}
		declared := strings.Join(texts(host.MACs), ", ")
		expected := strings.Join(texts(known.MACs), ", ")
		c.add(MACDiffers, node, []int{i}, fmt.Sprintf("%v has %s, the inventory %s", host, declared, expected))
	}
}

// compareAddresses reports a node whose boot address is ambiguous, or is not the inventory's.
func (c *checker) compareAddresses(node string, known Node, named []int) {
	if !known.Address.IsValid() {
		if declared := c.bootTexts(named); len(declared) > 1 {
			text := fmt.Sprintf("%s by %s, and the inventory has none", strings.Join(declared, ", "), c.describe(named))
			c.add(AmbiguousAddress, node, named, text)
		}
		return
	}
	canCompare := false
	for _, i := range named {
		host := c.hosts[i]
		if slices.Contains(host.Addresses, known.Address) {
			return
		}
		// A name in place of an address tells nothing, and nor does an address of the other family.
		onlyAddresses := len(host.Addresses) > 0 && len(host.AddressNames) == 0
		if onlyAddresses && host.bootCandidates()[0].Is4() == known.Address.Is4() {
			canCompare = true
		}
	}
	if canCompare {
		declared := strings.Join(c.bootTexts(named), ", ")
		text := fmt.Sprintf("%s has %s, the inventory %v", c.describe(named), declared, known.Address)
		c.add(AddressDiffers, node, named, text)
	}
}

// bootTexts returns the addresses and names from which the declarations could boot, sorted.
func (c *checker) bootTexts(positions []int) []string {
	var all []string
	for _, i := range positions {
		all = append(all, texts(c.hosts[i].bootCandidates())...)
		all = append(all, c.hosts[i].AddressNames...)
	}
	slices.Sort(all)
	return slices.Compact(all)
}

// findInOtherHosts reports declarations that have a node's address or MAC, and are not its interfaces.
func (c *checker) findInOtherHosts(node string, known Node, interfaces []int) {
	const format = "%v is that of %s in the inventory, but is in %s"
	if others := without(c.byAddress[known.Address], interfaces); len(others) > 0 {
		c.add(AddressDiffers, node, others, fmt.Sprintf(format, known.Address, node, c.describe(others)))
	}
	for _, mac := range known.MACs {
		if others := without(c.byMAC[string(mac)], interfaces); len(others) > 0 {
			c.add(MACDiffers, node, others, fmt.Sprintf(format, mac, node, c.describe(others)))
		}
	}
}

// without returns the positions that are not among the excluded.
func without(positions, excluded []int) []int {
	return slices.DeleteFunc(slices.Clone(positions), func(i int) bool { return slices.Contains(excluded, i) })
}

func texts[T fmt.Stringer](values []T) []string {
	all := make([]string, len(values))
	for i, value := range values {
		all[i] = value.String()
	}
	return all
}

package provision

import (
	"fmt"
	"net"
	"slices"
	"strings"

	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/fault"
)

// A DHCPProblem is a kind of [DHCPFinding].
type DHCPProblem string

// The problems. All but Undeclared are mistakes: a node may well do without DHCP.
const (
	DuplicateAddress  DHCPProblem = "duplicate address"
	DuplicateMAC      DHCPProblem = "duplicate MAC"
	DuplicateClientID DHCPProblem = "duplicate client identifier"
	AmbiguousAddress  DHCPProblem = "ambiguous address"
	AddressDiffers    DHCPProblem = "address differs"
	MACDiffers        DHCPProblem = "MAC differs"
	Undeclared        DHCPProblem = "undeclared"
)

// A DHCPFinding is something that [DHCPConfig.Check] found.
type DHCPFinding struct {
	Problem DHCPProblem
	// Nodes are the inventory's nodes that it concerns, if any.
	Nodes        nodeset.Set
	Text         string
	Declarations []DHCPDeclaration
}

// DHCPFindings are the result of a check.
type DHCPFindings []DHCPFinding

// Err counts the mistakes among the findings, and is nil if there is none.
func (findings DHCPFindings) Err() error {
	mistakes := len(slices.DeleteFunc(slices.Clone(findings), func(f DHCPFinding) bool {
		return f.Problem == Undeclared
	}))
	switch mistakes {
	case 0:
		return nil
	case 1:
		return fault.Errorf(fault.Failed, "the DHCP configuration has 1 problem")
	}
	return fault.Errorf(fault.Failed, "the DHCP configuration has %d problems", mistakes)
}

// owners returns, for each of the Declarations, the node of the inventory that it
// is an interface of, or else nothing.
func (c *DHCPConfig) owners() []string {
	owners := make([]string, len(c.Declarations))
	for _, claim := range []func(string) []int{c.related, c.named} {
		for node := range c.server.Nodes.All() {
			for _, i := range claim(node) {
				owners[i] = node
			}
		}
	}
	return owners
}

// Check finds what is declared twice, and where the inventory disagrees.
func (c *DHCPConfig) Check() DHCPFindings {
	k := &dhcpCheck{DHCPConfig: c, ownerOf: c.owners()}
	k.duplicates(DuplicateAddress, func(d DHCPDeclaration) []string {
		return append(texts(d.Addresses), d.AddressNames...)
	})
	k.duplicates(DuplicateMAC, func(d DHCPDeclaration) []string { return texts(d.MACs) })
	k.duplicates(DuplicateClientID, func(d DHCPDeclaration) []string { return []string{d.ClientID.String()} })
	undeclared := c.server.Nodes.Filter(func(node string) bool {
		k.compare(node)
		return len(c.related(node)) == 0
	})
	if !undeclared.IsEmpty() {
		k.findings = append(k.findings, DHCPFinding{
			Problem: Undeclared,
			Nodes:   undeclared,
			Text:    "in the inventory, and in no declaration",
		})
	}
	return k.findings
}

type dhcpCheck struct {
	*DHCPConfig
	ownerOf  []string
	findings DHCPFindings
}

func texts[T fmt.Stringer](values []T) []string {
	all := make([]string, len(values))
	for i, value := range values {
		all[i] = value.String()
	}
	return all
}

func (k *dhcpCheck) add(problem DHCPProblem, node string, indexes []int, format string, args ...any) {
	names := []string{node}
	for _, i := range indexes {
		names = append(names, k.ownerOf[i])
	}
	nodes, _ := nodeset.Of(slices.DeleteFunc(names, func(name string) bool { return name == "" })...) // they came out of a set
	k.findings = append(k.findings, DHCPFinding{
		Problem:      problem,
		Nodes:        nodes,
		Text:         fmt.Sprintf(format, args...),
		Declarations: k.at(indexes),
	})
}

func (k *dhcpCheck) duplicates(problem DHCPProblem, valuesOf func(DHCPDeclaration) []string) {
	holders := make(map[string][]int, len(k.Declarations))
	var repeated []string
	for i, d := range k.Declarations {
		for _, value := range valuesOf(d) {
			if before := holders[value]; value != "" && (len(before) == 0 || before[len(before)-1] != i) {
				holders[value] = append(before, i)
				if len(before) == 1 {
					repeated = append(repeated, value)
				}
			}
		}
	}
	for _, value := range repeated {
		k.add(problem, "", holders[value], "%s is in %s", value, listDeclarations(k.at(holders[value])))
	}
}

func (k *dhcpCheck) compare(node string) {
	known := k.server.node(node)
	named := k.named(node)
	related := k.related(node)
	var candidates []string
	for _, i := range named {
		d := k.Declarations[i]
		candidates = slices.Concat(candidates, texts(d.bootCandidates()), d.AddressNames)
		if len(known.MACs) > 0 && len(d.MACs) > 0 && !slices.ContainsFunc(known.MACs, func(mac net.HardwareAddr) bool {
			return slices.Contains(k.byMAC[string(mac)], i)
		}) {
			k.add(MACDiffers, node, []int{i}, "%v has %s, the inventory %s", d, strings.Join(texts(d.MACs), ", "), strings.Join(texts(known.MACs), ", "))
		}
	}
	slices.Sort(candidates)
	candidates = slices.Compact(candidates)
	// What a name resolves to, and an address of the other family, tell nothing.
	sameFamily := slices.ContainsFunc(k.at(named), func(d DHCPDeclaration) bool {
		return len(d.AddressNames) == 0 && len(d.Addresses) > 0 && d.bootCandidates()[0].Is4() == known.Address.Is4()
	})
	switch declared := strings.Join(candidates, ", "); {
	case !known.Address.IsValid() && len(candidates) > 1:
		k.add(AmbiguousAddress, node, named, "%s by %s, and the inventory has none", declared, listDeclarations(k.at(named)))
	case known.Address.IsValid() && sameFamily && !slices.ContainsFunc(named, func(i int) bool {
		return slices.Contains(k.Declarations[i].Addresses, known.Address)
	}):
		k.add(AddressDiffers, node, named, "%s has %s, the inventory %v", listDeclarations(k.at(named)), declared, known.Address)
	}
	foreign := func(indexes []int) []int {
		return slices.DeleteFunc(slices.Clone(indexes), func(i int) bool { return slices.Contains(related, i) })
	}
	if others := foreign(k.byAddress[known.Address]); len(others) > 0 {
		k.add(AddressDiffers, node, others, "%v is that of %s in the inventory, but is in %s", known.Address, node, listDeclarations(k.at(others)))
	}
	for _, mac := range known.MACs {
		if others := foreign(k.byMAC[string(mac)]); len(others) > 0 {
			k.add(MACDiffers, node, others, "%v is that of %s in the inventory, but is in %s", mac, node, listDeclarations(k.at(others)))
		}
	}
}

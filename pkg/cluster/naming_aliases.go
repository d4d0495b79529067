package cluster

import (
	"slices"
	"strings"

	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/internal/config"
	"github.com/clusterctl/clusterctl/pkg/internal/inventory"
)

// identify replaces every name that leads to a node of the inventory by that
// node's name, and keeps the other names. Its error is the first ambiguous name.
func (c *Cluster) identify(names nodeset.Set) (nodeset.Set, error) {
	unknown := c.notInInventory(names)
	if unknown.IsEmpty() || c.inventory.Names.IsEmpty() {
		return names, nil
	}
	// A large set is narrowed on its ranges. That misses only unusual spellings of IPv6 addresses.
	const lookedAtSingly = 4096
	if unknown.Len() > lookedAtSingly {
		unknown = unknown.Alike(c.aliases().all)
	}

	var replaced, found []string
	var firstErr error
	for name := range unknown.All() {
		node, err := c.aliases().find(name)
		if node != "" {
			replaced = append(replaced, name)
			found = append(found, node)
		}
		if firstErr == nil {
			firstErr = err
		}
	}
	kept := names.Difference(nodeset.OfValid(replaced...))
	return kept.Union(nodeset.OfValid(found...)), firstErr
}

// aliases lead from every name and address of a machine to the inventory's name.
type aliases struct {
	// byLooseName has the aliases under the looseName of their spelling.
	byLooseName map[string][]alias
	// all has every spelling.
	all nodeset.Set
}

// An alias is one name or address of a node.
type alias struct {
	spelling string
	node     string
}

func (c *Cluster) buildAliases() *aliases {
	byLooseName := map[string][]alias{}
	var all []string
	for node := range c.inventory.Names.All() {
		for _, spelling := range c.spellingsOf(node) {
			key := looseName(spelling)
			entry := alias{spelling: inventory.SameHost(spelling), node: node}
			// The same spelling comes twice only in a row, for one node.
			known := byLooseName[key]
			if len(known) > 0 && known[len(known)-1] == entry {
				continue
			}
			byLooseName[key] = append(known, entry)
			all = append(all, spelling)
		}
	}
	return &aliases{byLooseName: byLooseName, all: nodeset.OfValid(all...)}
}

// find returns the node that a name leads to, or "" if there is none. It prefers a
// node's own name to its aliases, and exact padding to other padding. If two nodes
// fit equally well, that is an error.
func (a *aliases) find(name string) (string, error) {
	exact := inventory.SameHost(name)
	loose := looseName(name)
	bestFirst := []func(alias) bool{
		func(candidate alias) bool { return candidate.node == exact },
		func(candidate alias) bool { return candidate.spelling == exact },
		func(candidate alias) bool { return looseName(candidate.node) == loose },
		func(alias) bool { return true },
	}
	for _, fits := range bestFirst {
		var nodes []string
		for _, candidate := range a.byLooseName[loose] {
			if fits(candidate) {
				nodes = append(nodes, candidate.node)
			}
		}
		nodes = slices.Compact(nodes) // the aliases of one node are next to each other
		if len(nodes) == 1 {
			return nodes[0], nil
		}
		if len(nodes) > 1 {
			candidates := nodeset.OfValid(nodes...)
			return "", usagef("%s could be any of %v; write the name as the inventory has it", name, candidates)
		}
	}
	return "", nil
}

// spellingsOf returns the names and addresses of a machine and its BMC.
func (c *Cluster) spellingsOf(node string) []string {
	host, bmc := c.namesOf(node)
	shortBMC, _, _ := strings.Cut(bmc, ".")
	spellings := []string{node, host, bmc, shortBMC}
	if recorded := c.inventory.Node(node); recorded != nil {
		bmcHost, _, _ := config.SplitEndpoint(recorded.BMCAddress)
		spellings = append(spellings, bmcHost)
		if recorded.Address.IsValid() {
			spellings = append(spellings, recorded.Address.String())
		}
	}
	return slices.DeleteFunc(spellings, func(spelling string) bool { return spelling == "" })
}

// looseName drops what does not tell machines apart: case, a final dot and padding.
func looseName(name string) string {
	name = inventory.SameHost(name)
	loose := make([]byte, 0, len(name))
	for i := range len(name) {
		startsNumber := len(loose) == 0 || !isDigit(loose[len(loose)-1])
		digitFollows := i+1 < len(name) && isDigit(name[i+1])
		isPadding := name[i] == '0' && startsNumber && digitFollows
		if !isPadding {
			loose = append(loose, name[i])
		}
	}
	return string(loose)
}

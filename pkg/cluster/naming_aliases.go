package cluster

import (
	"maps"
	"slices"
	"strings"

	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/fault"
	"github.com/clusterctl/clusterctl/pkg/internal/config"
	"github.com/clusterctl/clusterctl/pkg/internal/inventory"
)

// aliases lead from every other name of a machine to the inventory's.
type aliases struct {
	byLoose map[string][]alias
	all     nodeset.Set
}

type alias struct{ spelling, node string }

// loose drops what does not tell machines apart: case, a final dot and padding.
func loose(name string) string {
	name = inventory.SameHost(name)
	out := make([]byte, 0, len(name))
	isDigit := func(c byte) bool { return '0' <= c && c <= '9' }
	for i := range len(name) {
		leading := len(out) == 0 || !isDigit(out[len(out)-1])
		if name[i] != '0' || !leading || i+1 == len(name) || !isDigit(name[i+1]) {
			out = append(out, name[i])
		}
	}
	return string(out)
}

// spellingsOf returns the names and addresses of a machine.
func (c *Cluster) spellingsOf(node string) []string {
	host, bmc := c.namesOf(node)
	shortBMC, _, _ := strings.Cut(bmc, ".")
	spellings := []string{node, host, bmc, shortBMC}
	if n := c.inventory.Node(node); n != nil {
		bmcHost, _, _ := config.SplitEndpoint(n.BMCAddress)
		if spellings = append(spellings, bmcHost); n.Address.IsValid() {
			spellings = append(spellings, n.Address.String())
		}
	}
	return slices.DeleteFunc(spellings, func(s string) bool { return s == "" })
}

func (c *Cluster) buildAliases() *aliases {
	a := &aliases{byLoose: map[string][]alias{}}
	var all []string
	for node := range c.inventory.Names.All() {
		for _, spelling := range c.spellingsOf(node) {
			key, entry := loose(spelling), alias{inventory.SameHost(spelling), node}
			// The same spelling comes twice only in a row, for one node.
			if known := a.byLoose[key]; len(known) == 0 || known[len(known)-1] != entry {
				a.byLoose[key], all = append(known, entry), append(all, spelling)
			}
		}
	}
	a.all, _ = nodeset.Of(all...) // host names and addresses have no syntax
	return a
}

// find prefers a node's own name to its others, and an exact one to other padding.
func (a *aliases) find(name string) (string, error) {
	exact, key := inventory.SameHost(name), loose(name)
	for _, fits := range []func(alias) bool{
		func(x alias) bool { return x.node == exact },
		func(x alias) bool { return x.spelling == exact },
		func(x alias) bool { return loose(x.node) == key },
		func(alias) bool { return true },
	} {
		nodes := map[string]bool{}
		for _, x := range a.byLoose[key] {
			if fits(x) {
				nodes[x.node] = true
			}
		}
		if names := slices.Collect(maps.Keys(nodes)); len(names) == 1 {
			return names[0], nil
		} else if len(names) > 1 {
			candidates, _ := nodeset.Of(names...)
			return "", fault.Errorf(fault.Usage, "%s could be any of %v; write the name as the inventory has it", name, candidates)
		}
	}
	return "", nil
}

// identify replaces every name that leads to a node of the inventory by that
// node's, and keeps the others.
func (c *Cluster) identify(names nodeset.Set) (nodeset.Set, error) {
	strangers := names.Difference(c.inventory.Names)
	if strangers.IsEmpty() || c.inventory.Names.IsEmpty() {
		return names, nil
	}
	// A large set is narrowed on its ranges. That misses only unusual spellings of IPv6 addresses.
	const lookedAtSingly = 4096
	if strangers.Len() > lookedAtSingly {
		strangers = strangers.Alike(c.aliases().all)
	}
	var found []string
	var firstErr error
	replaced := strangers.Filter(func(name string) bool {
		node, err := c.aliases().find(name)
		if node != "" {
			found = append(found, node)
		} else if firstErr == nil {
			firstErr = err
		}
		return node != ""
	})
	nodes, _ := nodeset.Of(found...)
	return names.Difference(replaced).Union(nodes), firstErr
}

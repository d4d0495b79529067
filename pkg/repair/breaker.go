package repair

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/cluster"
	"github.com/clusterctl/clusterctl/pkg/fault"
)

// ErrSharedCause marks the refusal of a repair that too many nodes want. Their fault is then probably
// in a file system, a switch or a breaker. [Options.MaxRepairs] allows more.
var ErrSharedCause = errors.New("too many nodes want repair")

const (
	// The breaker trips above both of these.
	breakerPercent = 10
	breakerNodes   = 4
	// maxTraits bounds what the refusal names.
	maxTraits = 6
)

// A breaker refuses a repair whose nodes probably share their fault.
type breaker struct {
	// total is the size of the set that the repair was given.
	total      int
	racks      []cluster.Rack
	maxRepairs int
}

// check returns the refusal for the nodes that want repair, or nil.
func (b breaker) check(nodes []Node) error {
	wanting := setOf(nodes)
	excess := b.excess(wanting)
	if excess == "" {
		return nil
	}
	advice := "most of them share no rack, reason or finding; look for a shared cause"
	if traits := b.commonTraits(nodes); len(traits) > 0 {
		advice = "the cause is probably shared, and they have in common: " + strings.Join(traits, "; ") + "; mend that first"
	}
	err := fault.Errorf(fault.Usage, "refused: %d nodes want repair, which is %s: %v; %s, or allow %[1]d repairs",
		wanting.Len(), excess, wanting, advice)
	return fault.Mark(err, ErrSharedCause)
}

// excess names the limit that the nodes exceed, or is empty.
func (b breaker) excess(wanting nodeset.Set) string {
	count := wanting.Len()
	switch {
	case b.maxRepairs >= count:
		return ""
	case b.maxRepairs > 0:
		return fmt.Sprintf("more than the %d allowed", b.maxRepairs)
	case count > breakerNodes && count*100 > b.total*breakerPercent:
		return fmt.Sprintf("more than %d%% of %d", breakerPercent, b.total)
	}
	for _, rack := range b.racks {
		// One node shares its fault with nobody, however small its rack is.
		if inRack := rack.Nodes.Intersect(wanting).Len(); inRack > 1 && inRack*2 > rack.Nodes.Len() {
			return fmt.Sprintf("most of rack %s (%d of %d)", rack.Name, inRack, rack.Nodes.Len())
		}
	}
	return ""
}

// commonTraits returns the racks, reasons and findings that most of the nodes have, the commonest first.
func (b breaker) commonTraits(nodes []Node) []string {
	var traits []string
	counts := map[string]int{}
	for _, n := range nodes {
		for _, trait := range b.traitsOf(n) {
			if counts[trait] == 0 {
				traits = append(traits, trait)
			}
			counts[trait]++
		}
	}
	traits = slices.DeleteFunc(traits, func(trait string) bool { return counts[trait]*2 <= len(nodes) })
	slices.SortStableFunc(traits, func(a, b string) int { return counts[b] - counts[a] })
	traits = traits[:min(len(traits), maxTraits)]
	for i, trait := range traits {
		traits[i] = fmt.Sprintf("%s (%d of %d)", trait, counts[trait], len(nodes))
	}
	return traits
}

// traitsOf returns what a node could have in common with others, each once.
func (b breaker) traitsOf(n Node) []string {
	var traits []string
	for _, rack := range b.racks {
		if rack.Nodes.Contains(n.Name) {
			traits = append(traits, "rack "+rack.Name)
		}
	}
	traits = append(traits, fmt.Sprintf("the reason %q", oneLine(n.Reason)))
	for _, f := range n.Found {
		trait := fmt.Sprintf("the finding %q", f)
		// The rest of such a finding has the node's own address.
		if strings.HasPrefix(f.Evidence, noAnswer) {
			trait = "no answer from " + f.Check
		}
		if !slices.Contains(traits, trait) {
			traits = append(traits, trait)
		}
	}
	return traits
}

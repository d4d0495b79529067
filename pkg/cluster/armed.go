package cluster

import (
	"cmp"
	"context"
	"fmt"
	"net/netip"
	"sync"
	"time"

	"github.com/clusterctl/clusterctl/fanout"
	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/fault"
	"github.com/clusterctl/clusterctl/provision"
)

// armedTimeout bounds [Cluster.BootStates], so that a silent boot host does not hold up a rescue.
const armedTimeout = 15 * time.Second

// BootStates tells which nodes are armed for a reinstall. It has a result for each node, makes one
// call to each boot service of the site, and ends within 15 seconds.
//
// A node is not armed if the site has no boot service, or if the node has no boot address. A
// result has an error if a service could not be asked about the node. Its value then still has what
// the other service said.
func (c *Cluster) BootStates(ctx context.Context, nodes nodeset.Set) fanout.Results[provision.BootState] {
	var results fanout.Results[provision.BootState]
	for node := range nodes.All() {
		results = append(results, fanout.Result[provision.BootState]{Node: node})
	}
	if len(c.booters(nil)) == 0 || nodes.IsEmpty() {
		return results
	}
	ctx, cancel := context.WithTimeout(ctx, armedTimeout)
	defer cancel()

	addresses, missing := c.bootAddresses(ctx, nodes)
	placed := nodes.Filter(func(node string) bool { return addresses[node].IsValid() })
	answers := askBooters(ctx, c.booters(addresses), placed)
	for i := range results {
		r := &results[i]
		if !addresses[r.Node].IsValid() && lookUpFailed(missing) {
			r.Err = fmt.Errorf("its boot address is not known: %w", missing)
		}
		for _, answer := range answers {
			r.Value = mergeBootStates(r.Value, answer[r.Node].Value)
			r.Err = cmp.Or(r.Err, answer[r.Node].Err)
		}
	}
	return results
}

// DisarmCommands returns the commands that keep armed nodes from being reinstalled: one for each
// boot service of the site, and one for the BMCs' boot override.
func (c *Cluster) DisarmCommands(nodes nodeset.Set) string {
	return provision.DisarmCommands(nodes, c.booters(nil)...)
}

// booters returns the boot services that the site has, for nodes whose addresses are known.
func (c *Cluster) booters(addresses map[string]netip.Addr) []provision.Booter {
	known := func(context.Context, nodeset.Set) (map[string]netip.Addr, error) { return addresses, nil }
	var booters []provision.Booter
	// Open has checked the roles, so an error says only that the site lacks the service.
	if pxe, err := c.PXE(); err == nil {
		pxe.Addresses = known
		pxe.Timeout = armedTimeout
		booters = append(booters, pxe)
	}
	if grub, err := c.GRUB(); err == nil {
		grub.Addresses = known
		grub.Timeout = armedTimeout
		booters = append(booters, grub)
	}
	return booters
}

// A bootAnswer is what one boot service said about each node.
type bootAnswer map[string]fanout.Result[provision.BootState]

// askBooters asks all boot services at once. The answers are in the order of the services.
func askBooters(ctx context.Context, booters []provision.Booter, nodes nodeset.Set) []bootAnswer {
	if nodes.IsEmpty() {
		return nil
	}
	answers := make([]bootAnswer, len(booters))
	var asking sync.WaitGroup
	for i, booter := range booters {
		asking.Go(func() { answers[i] = askBooter(ctx, booter, nodes) })
	}
	asking.Wait()
	return answers
}

func askBooter(ctx context.Context, booter provision.Booter, nodes nodeset.Set) bootAnswer {
	answer := bootAnswer{}
	states, err := booter.State(ctx, nodes)
	if states == nil {
		for node := range nodes.All() {
			answer[node] = fanout.Result[provision.BootState]{Node: node, Err: err}
		}
	}
	for _, r := range states {
		answer[r.Node] = r
	}
	return answer
}

// lookUpFailed tells an address that could not be looked up from one that does not exist.
func lookUpFailed(err error) bool {
	return err != nil && (fault.Of(err) != fault.Usage || fault.Delivery(err) != nil)
}

// mergeBootStates joins what two services say about one node. The first link of each kind counts.
func mergeBootStates(first, second provision.BootState) provision.BootState {
	merged := provision.BootState{
		Once:       cmp.Or(first.Once, second.Once),
		Persistent: cmp.Or(first.Persistent, second.Persistent),
		Dangling:   first.Dangling || second.Dangling,
		Since:      first.Since,
	}
	if !first.IsArmed() || first.Once == "" && second.Once != "" {
		merged.Since = second.Since
	}
	return merged
}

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
// A node is not armed if the site has no boot service. Nor has it a link if it has no boot address.
// A result has an error if a service could not be asked about the node. Its value then still has what
// the other services said. If a provisioner has no status command, the error is
// [provision.ErrNoBootStatus].
func (c *Cluster) BootStates(ctx context.Context, nodes nodeset.Set) fanout.Results[provision.BootState] {
	ctx, cancel := context.WithTimeout(ctx, armedTimeout)
	defer cancel()
	provisioner, err := c.Provisioner()
	if err != nil { // the site has none
		return c.linkStates(ctx, nodes)
	}
	provisioner.Timeout = armedTimeout

	var provisioned fanout.Results[provision.BootState]
	var asking sync.WaitGroup
	asking.Go(func() { provisioned = provision.BootStates(ctx, nodes, provisioner) })
	results := c.linkStates(ctx, nodes)
	asking.Wait()
	for i, r := range provisioned { // both are in the order of the nodes
		results[i].Value = results[i].Value.Join(r.Value)
		results[i].Err = cmp.Or(results[i].Err, r.Err)
	}
	return results
}

// linkStates asks the boot services that keep a link for each boot address.
func (c *Cluster) linkStates(ctx context.Context, nodes nodeset.Set) fanout.Results[provision.BootState] {
	if len(c.booters(nil)) == 0 || nodes.IsEmpty() {
		return provision.BootStates(ctx, nodes)
	}
	addresses, addressErr := c.bootAddresses(ctx, nodes)
	addressed := nodes.Filter(func(node string) bool { return addresses[node].IsValid() })
	answers := provision.BootStates(ctx, addressed, c.booters(addresses)...)
	results := make(fanout.Results[provision.BootState], 0, nodes.Len())
	for node := range nodes.All() {
		r := fanout.Result[provision.BootState]{Node: node}
		if addressed.Contains(node) {
			r = answers[0] // the answers are in the order of the nodes
			answers = answers[1:]
		} else if lookUpFailed(addressErr) {
			r.Err = fmt.Errorf("its boot address is not known: %w", addressErr)
		}
		results = append(results, r)
	}
	return results
}

// DisarmCommands returns the commands that keep armed nodes from being reinstalled: one for each
// boot service of the site, and one for the BMCs' boot override.
func (c *Cluster) DisarmCommands(nodes nodeset.Set) string {
	booters := c.booters(nil)
	provisioner, err := c.Provisioner()
	if err != nil { // the site has none
		return provision.DisarmCommands(nodes, booters...)
	}
	for i, booter := range booters {
		if _, isPXE := booter.(*provision.PXE); isPXE {
			booters[i] = supersededPXE{Booter: booter}
		}
	}
	return provision.DisarmCommands(nodes, append([]provision.Booter{provisioner}, booters...)...)
}

// A supersededPXE is the network boot service of a site at which boot unset goes to the provisioner.
type supersededPXE struct{ provision.Booter }

func (s supersededPXE) DisarmCommand(nodes nodeset.Set) string {
	return s.Booter.DisarmCommand(nodes) + " --set services.boot.role="
}

// booters returns the site's boot services that keep links, for nodes whose addresses are known.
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

// lookUpFailed tells an address that could not be looked up from one that does not exist.
func lookUpFailed(err error) bool {
	return err != nil && (fault.Of(err) != fault.Usage || fault.Delivery(err) != nil)
}

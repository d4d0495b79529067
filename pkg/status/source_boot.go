package status

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/netip"
	"sync"

	"github.com/clusterctl/clusterctl/fanout"
	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/provision"
)

// A bootService is a Booter, and the host within it on which it keeps its links.
type bootService struct {
	booter provision.Booter
	host   *provision.BootHost
}

// bootServices returns the site's boot services that keep links.
func (c *collector) bootServices() []bootService {
	var services []bootService
	if pxe, err := c.site.PXE(); err == nil {
		services = append(services, bootService{booter: pxe, host: &pxe.BootHost})
	}
	if grub, err := c.site.GRUB(); err == nil {
		services = append(services, bootService{booter: grub, host: &grub.BootHost})
	}
	return services
}

// askBootServices fills [Node.Boot].
func (c *collector) askBootServices(ctx context.Context) {
	var provisioned fanout.Results[provision.BootState]
	var asking sync.WaitGroup
	asking.Go(func() { provisioned = c.askProvisioner(ctx) })
	c.askLinkServices(ctx)
	asking.Wait()
	for _, r := range provisioned {
		c.nodes[r.Node].addProvisionerState(r.Value, r.Err)
	}
}

// askProvisioner returns nothing if the site has no provisioner.
func (c *collector) askProvisioner(ctx context.Context) fanout.Results[provision.BootState] {
	provisioner, err := c.site.Provisioner()
	if err != nil {
		return nil
	}
	provisioner.Timeout = c.clock.remoteTimeout(provisioner.Timeout)
	return provision.BootStates(ctx, c.set, timedBooter{Booter: provisioner, clock: c.clock})
}

// addProvisionerState joins the provisioner's answer with that of the services that keep links.
func (n *Node) addProvisionerState(state provision.BootState, err error) {
	if errors.Is(err, provision.ErrNoBootStatus) {
		n.noBootStatus = true
		return
	}
	n.noBootAddress = false // the provisioner needs none
	state = n.Boot.Value.Join(state)
	err = cmp.Or(n.Boot.Err, err)
	if state.Once != "" { // the node is armed, whatever a service that has failed would say
		err = nil
	}
	n.Boot = reading(state, err)
}

// askLinkServices asks the services that keep links. The boot addresses are looked up once for all.
func (c *collector) askLinkServices(ctx context.Context) {
	services := c.bootServices()
	if len(services) == 0 {
		return
	}
	addresses, err := withinLimit(ctx, c.clock, services[0].host.Addresses, c.set)
	withAddress := c.set.Filter(func(name string) bool { return addresses[name].IsValid() })
	for name := range c.set.Difference(withAddress).All() {
		c.nodes[name].setNoBootAddress(err)
	}

	var booters []provision.Booter
	for _, service := range services {
		service.host.Timeout = c.clock.remoteTimeout(service.host.Timeout)
		service.host.Addresses = func(context.Context, nodeset.Set) (map[string]netip.Addr, error) {
			return addresses, nil
		}
		booters = append(booters, timedBooter{Booter: service.booter, clock: c.clock})
	}
	for _, r := range provision.BootStates(ctx, withAddress, booters...) {
		if r.Value.Once != "" { // the node is armed, whatever a service that has failed would say
			r.Err = nil
		}
		c.nodes[r.Node].Boot = reading(r.Value, r.Err)
	}
}

// setNoBootAddress keeps why a lookup that ended with err has found no address for the node.
func (n *Node) setNoBootAddress(err error) {
	if err == nil || lacksAddress(err) {
		n.noBootAddress = true
		return
	}
	n.Boot = reading(provision.BootState{}, fmt.Errorf("its boot address is not known: %w", err))
}

// A timedBooter is waited for only as long as the clock allows.
type timedBooter struct {
	provision.Booter
	clock *clock
}

func (b timedBooter) State(ctx context.Context, nodes nodeset.Set) (fanout.Results[provision.BootState], error) {
	return withinLimit(ctx, b.clock, b.Booter.State, nodes)
}

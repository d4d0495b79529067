package status

import (
	"cmp"
	"context"
	"fmt"
	"net/netip"
	"slices"

	"github.com/clusterctl/clusterctl/bmc"
	"github.com/clusterctl/clusterctl/fanout"
	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/change"
	"github.com/clusterctl/clusterctl/pkg/cluster"
	"github.com/clusterctl/clusterctl/pkg/fabric"
	"github.com/clusterctl/clusterctl/pkg/fault"
	"github.com/clusterctl/clusterctl/pkg/record"
	"github.com/clusterctl/clusterctl/provision"
	"github.com/clusterctl/clusterctl/slurm"
)

// A survey is one [Read]. Its sources run at once, and each writes its own fields of the
// nodes. One whose accessor fails is not configured, since Open has checked the roles.
type survey struct {
	site  *cluster.Cluster
	set   nodeset.Set
	shell provision.Shell
	nodes map[string]*Node
	clock *clock
}

func last[S ~[]E, E any](list S) S { return slices.Clone(list[max(0, len(list)-kept):]) }

// lacksAddress tells a node that has no address from one whose address could not be looked up.
func lacksAddress(err error) bool { return fault.Of(err) == fault.Usage && fault.Delivery(err) == nil }

func (s *survey) slurm() (*slurm.Client, error) {
	client, err := s.site.Slurm()
	if err != nil {
		return nil, err
	}
	o := client.Options()
	o.Timeout = s.clock.onHost(o.Timeout)
	return slurm.New(o)
}

func (s *survey) askSlurm(ctx context.Context) {
	client, err := s.slurm()
	if err != nil {
		return
	}
	listed, err := within(ctx, s.clock, client.Nodes, slurm.NodeFilter{Nodes: &s.set})
	for _, n := range s.nodes {
		n.Slurm = reading[*slurm.Node](nil, err)
	}
	for i, node := range listed {
		s.nodes[node.Name].Slurm.Value = &listed[i]
	}
}

func (s *survey) askAccounting(ctx context.Context, nodes nodeset.Set) {
	client, err := s.slurm()
	if err != nil || nodes.IsEmpty() {
		return
	}
	jobs, err := within(ctx, s.clock, client.History, slurm.HistoryFilter{JobFilter: slurm.JobFilter{Nodes: &nodes}, LookBack: recent})
	for name := range nodes.All() {
		s.nodes[name].Jobs = reading[slurm.Jobs](nil, err)
	}
	if err != nil {
		return
	}
	slices.SortStableFunc(jobs, func(a, b slurm.Job) int { return a.Start.Compare(b.Start) })
	for _, job := range slices.Backward(jobs) {
		for name := range job.Nodes.Intersect(nodes).All() {
			prepend(&s.nodes[name].Jobs.Value, job)
		}
	}
}

// prepend adds an older entry to a list that has room for it.
func prepend[S ~[]E, E any](list *S, entry E) {
	if len(*list) < kept {
		*list = slices.Insert(*list, 0, entry)
	}
}

func (s *survey) readAudit(ctx context.Context) {
	changes, err := within(ctx, s.clock, s.site.History, record.Filter{Nodes: &s.set})
	for _, n := range s.nodes {
		n.Changes = reading[[]record.Change](nil, err)
	}
	if err != nil {
		return
	}
	open := s.set // a log of commands on all nodes is not walked node by node to its start
	for _, c := range slices.Backward(changes) {
		if c.Phase != change.Refused {
			open = open.Difference(c.Nodes.Intersect(open).Filter(func(name string) bool {
				list := &s.nodes[name].Changes.Value
				prepend(list, c)
				return len(*list) == kept
			}))
		}
	}
}

func (s *survey) askBMCs(ctx context.Context) {
	nodes := s.set.Filter(func(name string) bool { return s.site.BMCAddress(name) != "" })
	if nodes.IsEmpty() {
		return
	}
	record := func(name string, u bmc.Checkup, err error) {
		n := s.nodes[name]
		n.Power, n.Health = reading(u.Power.State, err), reading(u.Health, cmp.Or(err, u.HealthErr))
		n.Override = reading(u.Boot, cmp.Or(err, u.BootErr))
		n.Log = reading(last(u.Log), cmp.Or(err, u.LogErr))
		for _, entry := range u.Log {
			if entry.Severity == bmc.Critical {
				n.Critical = &entry
			}
		}
	}
	client, err := s.site.BMC()
	if err != nil {
		for name := range nodes.All() {
			record(name, bmc.Checkup{}, err)
		}
		return
	}
	for _, r := range client.Checkups(ctx, nodes, s.clock.bound) {
		record(r.Node, r.Value, r.Err)
	}
}

func (s *survey) askFabric(ctx context.Context) {
	client, err := s.site.Fabric()
	if err != nil {
		return
	}
	// The GUIDs have a timeout of their own, so that a silent DHCP server does not cost the sweep.
	o := client.Options()
	identities, err := within(ctx, s.clock, o.GUIDs, s.set)
	if err == nil {
		o.Timeout = s.clock.onHost(o.Timeout)
		o.GUIDs = func(context.Context, nodeset.Set) (fanout.Results[[]fabric.Identity], error) { return identities, nil }
		client, err = fabric.New(o)
	}
	var results fanout.Results[[]fabric.Link]
	if err == nil {
		results, err = within(ctx, s.clock, client.State, s.set)
	}
	if results == nil {
		for _, n := range s.nodes {
			n.Fabric = reading[[]fabric.Link](nil, err)
		}
	}
	for i, r := range results {
		n, ids := s.nodes[r.Node], identities[i].Value
		switch {
		case len(ids) == 0 && lacksAddress(r.Err):
			n.noGUID = true
		case len(ids) == 0, slices.ContainsFunc(r.Value, func(l fabric.Link) bool { return l.State == fabric.Unknown }):
			n.Fabric = reading[[]fabric.Link](nil, r.Err)
		default:
			n.Fabric, n.identities = reading(r.Value, nil), ids
		}
	}
}

// bootServices returns those that the site has, and for each the host on which it keeps its links.
func (s *survey) bootServices() (booters []provision.Booter, hosts []*provision.BootHost) {
	if pxe, err := s.site.PXE(); err == nil {
		booters = append(booters, pxe)
		hosts = append(hosts, &pxe.BootHost)
	}
	if grub, err := s.site.GRUB(); err == nil {
		booters = append(booters, grub)
		hosts = append(hosts, &grub.BootHost)
	}
	return booters, hosts
}

func (s *survey) askBootServices(ctx context.Context) {
	booters, hosts := s.bootServices()
	if len(booters) == 0 {
		return
	}
	addresses, missing := within(ctx, s.clock, hosts[0].Addresses, s.set)
	placed := s.set.Filter(func(name string) bool { return addresses[name].IsValid() })
	for name := range s.set.Difference(placed).All() {
		if n := s.nodes[name]; missing == nil || lacksAddress(missing) {
			n.noBootAddress = true
		} else {
			n.Boot = reading(provision.BootState{}, fmt.Errorf("its boot address is not known: %w", missing))
		}
	}
	for i, host := range hosts {
		host.Timeout = s.clock.onHost(host.Timeout)
		host.Addresses = func(context.Context, nodeset.Set) (map[string]netip.Addr, error) { return addresses, nil }
		booters[i] = timedBooter{Booter: booters[i], clock: s.clock}
	}
	for _, r := range provision.BootStates(ctx, placed, booters...) {
		if r.Value.Once != "" { // it is armed, whatever another service would say
			r.Err = nil
		}
		s.nodes[r.Node].Boot = reading(r.Value, r.Err)
	}
}

// A timedBooter is waited for only as long as the clock allows.
type timedBooter struct {
	provision.Booter
	clock *clock
}

func (b timedBooter) State(ctx context.Context, nodes nodeset.Set) (fanout.Results[provision.BootState], error) {
	return within(ctx, b.clock, b.Booter.State, nodes)
}

func (s *survey) askDHCP(ctx context.Context) {
	server, err := s.site.DHCP()
	if err != nil {
		return
	}
	server.Timeout = s.clock.onHost(server.Timeout)
	requests, err := within(ctx, s.clock, server.LastRequests, s.set)
	for name, n := range s.nodes {
		n.DHCP = reading(requests[name], err)
	}
}

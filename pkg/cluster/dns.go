package cluster

import (
	"cmp"
	"context"
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"github.com/clusterctl/clusterctl/fanout"
	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/dns"
	"github.com/clusterctl/clusterctl/pkg/fault"
	"github.com/clusterctl/clusterctl/pkg/internal/config"
)

// DNS returns the resolver that asks services.dns.server, or without one the
// servers of /etc/resolv.conf. That file's search list applies to both.
func (c *Cluster) DNS() (*dns.Client, error) { return c.dns() }

func (c *Cluster) newResolver() (*dns.Client, error) {
	s := c.settings.Services.DNS
	var o dns.Options
	if c.options.LoopbackOnly {
		// Another port of loopback might be this machine's real resolver.
		if written := c.settings.Tree.Get("services", "dns", "server"); written == nil || written.Line == 0 || !isLoopback(s.Server) {
			return nil, fault.Errorf(fault.Usage, "a simulated cluster asks only the name server on loopback that its own documents name")
		}
	} else if system, err := dns.ReadResolvConf("/etc/resolv.conf"); err == nil {
		o = system
	} else if s.Server == "" {
		return nil, fmt.Errorf("%w; set services.dns.server", err)
	}
	if s.Server != "" {
		o.Servers = []string{s.Server}
	}
	o.Timeout, o.MaxConcurrent = s.Timeout, min(s.MaxConcurrent, cmp.Or(c.options.Fanout, s.MaxConcurrent))
	return dns.New(o)
}

func isLoopback(endpoint string) bool {
	host, _, _ := config.SplitEndpoint(endpoint)
	ip, _ := netip.ParseAddr(host)
	return ip.IsLoopback()
}

// NodeRecords are what the DNS says of a node, its BMC or an alias.
type NodeRecords struct {
	dns.Answer
	// Nodes are those of the inventory that the name or its addresses belong to.
	Nodes nodeset.Set
	// Warnings say where the records disagree with each other or with the inventory.
	Warnings []string
}

// Lookup returns the records of the nodes' host names.
func (c *Cluster) Lookup(ctx context.Context, nodes nodeset.Set) (fanout.Results[NodeRecords], error) {
	results, err := c.lookUp(ctx, nodes, func(node string) (string, error) { return c.HostName(node), nil })
	for i, r := range results {
		n := c.inventory.Node(r.Node)
		if r.Err == nil && n != nil && n.Address.IsValid() &&
			!slices.ContainsFunc(r.Value.Addresses, func(a dns.Address) bool { return a.IP == n.Address }) {
			results[i].Value.Warnings = append(r.Value.Warnings, "the inventory has "+n.Address.String())
		}
	}
	return results, err
}

// LookupBMCs is [Cluster.Lookup] for the nodes' BMCs. Of a bmcAddress that is an IP
// address there are only reverse records.
func (c *Cluster) LookupBMCs(ctx context.Context, nodes nodeset.Set) (fanout.Results[NodeRecords], error) {
	return c.lookUp(ctx, nodes, func(node string) (string, error) {
		address := c.BMCAddress(node)
		if address == "" {
			return "", fault.Errorf(fault.Usage, "no BMC is known; set bmcAddress in the inventory, or bmc in naming.rules")
		}
		host, _, err := config.SplitEndpoint(address)
		return host, err
	})
}

// LookupAliases is [Cluster.Lookup] for the names of services.dns.aliases.
func (c *Cluster) LookupAliases(ctx context.Context) (fanout.Results[NodeRecords], error) {
	aliases, err := nodeset.Of(c.settings.Services.DNS.Aliases...)
	if err != nil {
		return nil, fault.Errorf(fault.Usage, "services.dns.aliases: %w", err)
	} else if aliases.IsEmpty() {
		return nil, fault.Errorf(fault.Usage, "services.dns.aliases is empty; list there the names to follow, such as that of the login nodes")
	}
	return c.lookUp(ctx, aliases, func(alias string) (string, error) { return alias, nil })
}

func (c *Cluster) lookUp(ctx context.Context, keys nodeset.Set, nameOf func(string) (string, error)) (fanout.Results[NodeRecords], error) {
	resolver, err := c.DNS()
	if err != nil {
		return nil, err
	}
	results := make(fanout.Results[NodeRecords], keys.Len())
	for i, r := range resolver.LookupAll(ctx, keys, nameOf) {
		results[i] = fanout.Result[NodeRecords]{Node: r.Node, Value: c.judge(r.Value), Err: r.Err, Took: r.Took}
	}
	// A name that does not resolve is the finding, and outranks a node that has no BMC.
	err = results.Err()
	if fault.Of(err) == fault.Usage && slices.ContainsFunc(results, func(r fanout.Result[NodeRecords]) bool { return fault.Of(r.Err) == fault.Failed }) {
		err = fault.Wrap(fault.Failed, err)
	}
	return results, err
}

func (c *Cluster) judge(answer dns.Answer) NodeRecords {
	records, spellings := NodeRecords{Answer: answer}, []string{answer.Canonical()}
	_, notAddress := netip.ParseAddr(answer.Name)
	for _, a := range answer.Addresses {
		spellings = append(append(spellings, a.IP.String()), a.Names...)
		switch {
		case a.Err != nil:
			records.Warnings = append(records.Warnings, fmt.Sprintf("reverse of %v: %v", a.IP, a.Err))
		case len(a.Names) == 0:
			records.Warnings = append(records.Warnings, fmt.Sprintf("%v has no reverse record", a.IP))
		case notAddress != nil && !slices.Contains(a.Names, answer.Canonical()) && c.nodeNamed(answer.Canonical()) != "":
			// Not for a name that only spreads its load over several nodes.
			records.Warnings = append(records.Warnings, fmt.Sprintf("%v leads back to %s", a.IP, strings.Join(a.Names, ", ")))
		}
	}
	for _, spelling := range spellings {
		if node := c.nodeNamed(spelling); node != "" {
			records.Nodes = records.Nodes.Union(setOfKnown([]string{node}))
		}
	}
	return records
}

// nodeNamed is empty unless the name or address is that of exactly one node.
func (c *Cluster) nodeNamed(spelling string) string {
	node, _ := c.aliases().find(spelling)
	return node
}

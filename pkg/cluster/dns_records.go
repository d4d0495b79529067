package cluster

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/clusterctl/clusterctl/fanout"
	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/dns"
	"github.com/clusterctl/clusterctl/pkg/fault"
	"github.com/clusterctl/clusterctl/pkg/internal/config"
)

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
		recorded := c.inventory.Node(r.Node)
		if r.Err != nil || recorded == nil || !recorded.Address.IsValid() {
			continue
		}
		agrees := slices.ContainsFunc(r.Value.Addresses, func(a dns.Address) bool { return a.IP == recorded.Address })
		if !agrees {
			results[i].Value.Warnings = append(r.Value.Warnings, "the inventory has "+recorded.Address.String())
		}
	}
	return results, err
}

// LookupBMCs is [Cluster.Lookup] for the nodes' BMCs. A bmcAddress that is an IP
// address has only reverse records.
func (c *Cluster) LookupBMCs(ctx context.Context, nodes nodeset.Set) (fanout.Results[NodeRecords], error) {
	return c.lookUp(ctx, nodes, func(node string) (string, error) {
		address := c.BMCAddress(node)
		if address == "" {
			return "", usagef("no BMC is known; set bmcAddress in the inventory, or bmc in naming.rules")
		}
		host, _, err := config.SplitEndpoint(address)
		return host, err
	})
}

// LookupAliases is [Cluster.Lookup] for the names of services.dns.aliases.
func (c *Cluster) LookupAliases(ctx context.Context) (fanout.Results[NodeRecords], error) {
	aliases, err := nodeset.Of(c.settings.Services.DNS.Aliases...)
	if err != nil {
		return nil, usagef("services.dns.aliases: %w", err)
	}
	if aliases.IsEmpty() {
		return nil, usagef("services.dns.aliases is empty; " +
			"list there the names to follow, such as that of the login nodes")
	}
	return c.lookUp(ctx, aliases, func(alias string) (string, error) { return alias, nil })
}

// lookUp asks for the name that nameOf gives each key, and returns the results by key.
func (c *Cluster) lookUp(
	ctx context.Context, keys nodeset.Set, nameOf func(key string) (string, error),
) (fanout.Results[NodeRecords], error) {
	resolver, err := c.DNS()
	if err != nil {
		return nil, err
	}
	results := make(fanout.Results[NodeRecords], keys.Len())
	anyUnresolved := false
	for i, r := range resolver.LookupAll(ctx, keys, nameOf) {
		records := NodeRecords{
			Answer:   r.Value,
			Nodes:    c.nodesInAnswer(r.Value),
			Warnings: c.reverseWarnings(r.Value),
		}
		results[i] = fanout.Result[NodeRecords]{Node: r.Node, Value: records, Err: r.Err, Took: r.Took}
		if fault.Of(r.Err) == fault.Failed {
			anyUnresolved = true
		}
	}
	// A name that does not resolve is the finding, and outranks a node that has no BMC.
	err = results.Err()
	if anyUnresolved && fault.Of(err) == fault.Usage {
		err = fault.Wrap(fault.Failed, err)
	}
	return results, err
}

// reverseWarnings says which addresses of an answer do not lead back to its name.
func (c *Cluster) reverseWarnings(answer dns.Answer) []string {
	name := answer.Canonical()
	// A name that is no node's, such as one that spreads its load, need not be led back to.
	isNodeName := !isAddress(answer.Name) && c.nodeNamed(name) != ""
	var warnings []string
	for _, address := range answer.Addresses {
		switch {
		case address.Err != nil:
			warnings = append(warnings, fmt.Sprintf("reverse of %v: %v", address.IP, address.Err))
		case len(address.Names) == 0:
			warnings = append(warnings, fmt.Sprintf("%v has no reverse record", address.IP))
		case isNodeName && !slices.Contains(address.Names, name):
			others := strings.Join(address.Names, ", ")
			warnings = append(warnings, fmt.Sprintf("%v leads back to %s", address.IP, others))
		}
	}
	return warnings
}

// nodesInAnswer returns the nodes that the names and addresses of an answer belong to.
func (c *Cluster) nodesInAnswer(answer dns.Answer) nodeset.Set {
	spellings := []string{answer.Canonical()}
	for _, address := range answer.Addresses {
		spellings = append(spellings, address.IP.String())
		spellings = append(spellings, address.Names...)
	}
	var nodes []string
	for _, spelling := range spellings {
		if node := c.nodeNamed(spelling); node != "" {
			nodes = append(nodes, node)
		}
	}
	return nodeset.OfValid(nodes...)
}

// nodeNamed returns the node that has a name or address, or "" unless there is exactly one.
func (c *Cluster) nodeNamed(spelling string) string {
	node, _ := c.aliases().find(spelling)
	return node
}

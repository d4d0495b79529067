package cluster

import (
	"context"
	"fmt"
	"strings"

	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/fault"
	"github.com/clusterctl/clusterctl/pkg/internal/groups"
	"github.com/clusterctl/clusterctl/pkg/internal/inventory"
	"github.com/clusterctl/clusterctl/pkg/transport"
)

// MaxNodes is the most nodes that can be acted on at once.
const MaxNodes = inventory.MaxNodes

// Select resolves an expression of package nodeset with the site's groups, and
// leaves out the nodes of each expression in exclude. Other case or padding, a host
// name, a BMC name and a recorded address all become the inventory's name; any other
// name stays as it is. Group files are read anew, and a group may have to be asked
// of a host.
func (c *Cluster) Select(ctx context.Context, expr string, exclude ...string) (nodeset.Set, error) {
	resolver := c.groups()
	nodes, err := nodeset.Resolve(ctx, expr, resolver)
	if err != nil {
		return nodes, err
	}
	return c.exclude(ctx, resolver, nodes, exclude)
}

// Exclude returns the nodes that are in none of the expressions.
func (c *Cluster) Exclude(ctx context.Context, nodes nodeset.Set, exclude ...string) (nodeset.Set, error) {
	return c.exclude(ctx, c.groups(), nodes, exclude)
}

// SelectHosts is [Cluster.Select] for nodes that are to be reached, and perhaps
// changed. It refuses an empty set, more than [MaxNodes], a name that is no host
// name or address, and an @last that is more than a day old.
func (c *Cluster) SelectHosts(ctx context.Context, expr string, exclude ...string) (nodeset.Set, error) {
	return c.selectHosts(ctx, c.groupSite().Resolver(lastSource{cluster: c, forChange: true}), expr, exclude)
}

// SelectHostsToRead is [Cluster.SelectHosts] for work that changes nothing. It takes
// an @last of any age.
func (c *Cluster) SelectHostsToRead(ctx context.Context, expr string, exclude ...string) (nodeset.Set, error) {
	return c.selectHosts(ctx, c.groups(), expr, exclude)
}

func (c *Cluster) selectHosts(ctx context.Context, resolver *groups.Resolver, expr string, exclude []string) (nodeset.Set, error) {
	if c.clush.loginErr != nil { // without a configuration, ssh is the only way to a host
		return nodeset.Set{}, c.clush.loginErr
	}
	selected, err := nodeset.Resolve(ctx, expr, resolver)
	if err != nil {
		return selected, err
	}
	if selected.IsEmpty() {
		return selected, fault.Errorf(fault.Usage, "%q selects no node", expr)
	}
	nodes, err := c.exclude(ctx, resolver, selected, exclude)
	if err != nil {
		return nodes, err
	}
	if nodes.IsEmpty() {
		return nodes, fault.Errorf(fault.Usage, "no node is left, since all of %v is excluded", selected)
	}
	if err := c.checkNoAccount(resolver, nodes); err != nil {
		return nodes, err
	}
	if nodes, err = c.machines(nodes); err != nil {
		return nodes, err
	}
	return nodes, c.admitNodes(ctx, nodes)
}

func (c *Cluster) exclude(ctx context.Context, resolver *groups.Resolver, nodes nodeset.Set, exclude []string) (nodeset.Set, error) {
	remaining := nodes
	for _, expr := range exclude {
		excluded, err := nodeset.Resolve(ctx, expr, resolver)
		if err == nil {
			err = c.checkExcludable(resolver, excluded.Difference(nodes))
		}
		if err != nil {
			return nodeset.Set{}, fmt.Errorf("the nodes to exclude: %w", err)
		}
		matched := c.sameMachines(nodes, excluded)
		if matched.IsEmpty() && !excluded.IsEmpty() {
			c.options.Note(fmt.Sprintf("excluding %v changes nothing, since none of it is selected", excluded))
		}
		remaining = remaining.Difference(matched)
	}
	return remaining, nil
}

// checkExcludable refuses names that can be no host, such as "exe1;exe2". They
// would exclude nothing, and the nodes that were meant would be acted on.
func (c *Cluster) checkExcludable(resolver *groups.Resolver, unmatched nodeset.Set) error {
	if unmatched.Len() > MaxNodes {
		return nil
	}
	if err := c.checkNoAccount(resolver, unmatched); err != nil {
		return err
	}
	for name := range unmatched.Difference(c.inventory.Names).All() {
		if err := transport.CheckHost(name); err != nil {
			return err
		}
	}
	return nil
}

// sameMachines returns those of the nodes that are among the others. Names outside
// the inventory match if they lead to one host name.
func (c *Cluster) sameMachines(nodes, others nodeset.Set) nodeset.Set {
	same := nodes.Intersect(others)
	strangers := nodes.Difference(c.inventory.Names)
	if strangers.IsEmpty() || max(strangers.Len(), others.Len()) > MaxNodes {
		return same
	}
	hosts := map[string]bool{}
	for name := range others.All() {
		hosts[inventory.SameHost(c.HostName(name))] = true
	}
	return same.Union(strangers.Filter(func(name string) bool { return hosts[inventory.SameHost(c.HostName(name))] }))
}

// An AccountInNameError refuses a node that is written as ACCOUNT@HOST, as clush
// and pdsh allow. Give the account in an [Access].
type AccountInNameError struct {
	Name, Account string
	// Group and File say where the name is written, if that is in a group of ClusterShell.
	Group, File string
}

func (e *AccountInNameError) Error() string {
	where := ""
	if e.Group != "" {
		where = fmt.Sprintf(", from the group %s in %s,", e.Group, e.File)
	}
	return fmt.Sprintf("%q%s is neither a host name nor an IP address, since it names the account %s", e.Name, where, e.Account)
}

func (c *Cluster) checkNoAccount(resolver *groups.Resolver, nodes nodeset.Set) error {
	if nodes.Len() > MaxNodes {
		return nil
	}
	for name := range nodes.Difference(c.inventory.Names).All() {
		if account, _, found := strings.Cut(name, "@"); found {
			group, file := resolver.Origin(account + "@")
			return fault.Wrap(fault.Usage, &AccountInNameError{Name: name, Account: account, Group: group, File: file})
		}
	}
	return nil
}

// Nodes returns all nodes of the inventory.
func (c *Cluster) Nodes() nodeset.Set { return c.inventory.Names }

// machines turns names into hosts that can be reached, each machine once.
func (c *Cluster) machines(names nodeset.Set) (nodeset.Set, error) {
	if names.Len() > MaxNodes {
		return names, fault.Errorf(fault.Usage, "%d nodes are selected, and at most %d can be acted on; check the ranges", names.Len(), MaxNodes)
	}
	nodes, err := c.identify(names)
	if err != nil {
		return names, err
	}
	seen := map[string]bool{}
	repeated := nodes.Difference(c.inventory.Names).Filter(func(name string) bool {
		if err == nil {
			err = transport.CheckHost(name)
		}
		host := inventory.SameHost(c.HostName(name))
		defer func() { seen[host] = true }()
		return seen[host]
	})
	return nodes.Difference(repeated), err
}

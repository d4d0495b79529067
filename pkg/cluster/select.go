package cluster

import (
	"context"
	"errors"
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

// ErrEmptySelection marks the refusal of an expression that is right, and stands for no node.
var ErrEmptySelection = errors.New("no node is selected")

// Select resolves an expression of package nodeset with the site's groups, and
// leaves out the nodes of each expression in exclude. Other case or padding, a host
// name, a BMC name and a recorded address all become the inventory's name; any other
// name stays as it is. Group files are read anew, and a group may have to be asked
// of a host.
func (c *Cluster) Select(ctx context.Context, expr string, exclude ...string) (nodeset.Set, error) {
	resolver := c.groups()
	nodes, err := resolve(ctx, expr, resolver)
	if err != nil {
		return nodes, err
	}
	return c.exclude(ctx, resolver, nodes, exclude)
}

// resolve is [nodeset.Resolve], after the checks of what only a site's groups give a meaning.
func resolve(ctx context.Context, expr string, resolver *groups.Resolver) (nodeset.Set, error) {
	if err := resolver.CheckReasons(expr); err != nil {
		return nodeset.Set{}, err
	}
	return nodeset.Resolve(ctx, expr, resolver)
}

// SelectHosts is [Cluster.Select] for nodes that are to be reached, and perhaps
// changed. It refuses an empty set, more than [MaxNodes], a name that is no host
// name or address, and an @last that is more than a day old.
func (c *Cluster) SelectHosts(ctx context.Context, expr string, exclude ...string) (nodeset.Set, error) {
	resolver := c.groupSite().Resolver(lastSource{cluster: c, forChange: true})
	return c.selectHosts(ctx, resolver, expr, exclude)
}

// SelectHostsToRead is [Cluster.SelectHosts] for work that changes nothing. It takes
// an @last of any age.
func (c *Cluster) SelectHostsToRead(ctx context.Context, expr string, exclude ...string) (nodeset.Set, error) {
	return c.selectHosts(ctx, c.groups(), expr, exclude)
}

func (c *Cluster) selectHosts(
	ctx context.Context, resolver *groups.Resolver, expr string, exclude []string,
) (nodeset.Set, error) {
	if c.clush.loginErr != nil { // without a configuration, ssh is the only way to a host
		return nodeset.Set{}, c.clush.loginErr
	}
	selected, err := resolve(ctx, expr, resolver)
	if err != nil {
		return selected, err
	}
	if selected.IsEmpty() {
		return selected, fault.Mark(usagef("%q selects no node", expr), ErrEmptySelection)
	}
	nodes, err := c.exclude(ctx, resolver, selected, exclude)
	if err != nil {
		return nodes, err
	}
	if nodes.IsEmpty() {
		return nodes, fault.Mark(usagef("no node is left, since all of %v is excluded", selected), ErrEmptySelection)
	}
	if err := c.checkNoAccount(resolver, nodes); err != nil {
		return nodes, err
	}
	nodes, err = c.machines(nodes)
	if err != nil {
		return nodes, err
	}
	return nodes, c.admitNodes(ctx, nodes)
}

// machines turns names into hosts that can be reached, each machine once.
func (c *Cluster) machines(names nodeset.Set) (nodeset.Set, error) {
	if names.Len() > MaxNodes {
		return names, usagef("%d nodes are selected, and at most %d can be acted on; check the ranges",
			names.Len(), MaxNodes)
	}
	nodes, err := c.identify(names)
	if err != nil {
		return names, err
	}
	seen := map[string]bool{}
	var repeated []string
	for name := range c.notInInventory(nodes).All() {
		if err := transport.CheckHost(name); err != nil {
			return nodes, err
		}
		host := c.hostKey(name)
		if seen[host] {
			repeated = append(repeated, name)
		}
		seen[host] = true
	}
	return nodes.Difference(nodeset.OfValid(repeated...)), nil
}

// checkHostNames refuses a name that is neither in the inventory nor fit to be a
// host name or an address.
func (c *Cluster) checkHostNames(names nodeset.Set) error {
	for name := range c.notInInventory(names).All() {
		if err := transport.CheckHost(name); err != nil {
			return err
		}
	}
	return nil
}

// An AccountInNameError refuses a node that is written as ACCOUNT@HOST, as clush
// and pdsh allow. Give the account in an [Access].
type AccountInNameError struct {
	Name    string
	Account string
	// Group is the group of ClusterShell in which the name is written, if any.
	Group string
	// File holds that group.
	File string
}

func (e *AccountInNameError) Error() string {
	where := ""
	if e.Group != "" {
		where = fmt.Sprintf(", from the group %s in %s,", e.Group, e.File)
	}
	return fmt.Sprintf("%q%s is neither a host name nor an IP address, since it names the account %s",
		e.Name, where, e.Account)
}

// checkNoAccount returns an [*AccountInNameError] for the first name that has an account.
func (c *Cluster) checkNoAccount(resolver *groups.Resolver, nodes nodeset.Set) error {
	if nodes.Len() > MaxNodes {
		return nil
	}
	for name := range c.notInInventory(nodes).All() {
		account, _, found := strings.Cut(name, "@")
		if !found {
			continue
		}
		group, file := resolver.Origin(account + "@")
		return fault.Wrap(fault.Usage, &AccountInNameError{Name: name, Account: account, Group: group, File: file})
	}
	return nil
}

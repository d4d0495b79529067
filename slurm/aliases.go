package slurm

import (
	"context"
	"net/netip"
	"regexp"
	"slices"
	"strings"

	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/slurm/internal/report"
)

// A NodeHost says which machine a node of Slurm is.
type NodeHost struct {
	Node string
	// Hostname is the NodeHostname of slurm.conf, which defaults to the node's name.
	Hostname string
	// Address is the NodeAddr of slurm.conf, which defaults to Hostname.
	Address string
}

// Renamed reports whether the machine has another name than the node, apart from a domain.
func (h NodeHost) Renamed() bool {
	return h.Hostname != "" && withoutDomain(h.Hostname) != withoutDomain(h.Node)
}

// NodeHosts returns the machine of each node that is in a partition.
func (c *Client) NodeHosts(ctx context.Context) ([]NodeHost, error) {
	fields := []string{"NodeList", "NodeHost", "NodeAddr"}
	hosts, err := listRows(ctx, c, []string{"sinfo", "--Node"}, fields, func(r *report.Row) NodeHost {
		return NodeHost{Node: r.Text(), Hostname: r.Optional(), Address: r.Optional()}
	})
	// There is a row for each of a node's partitions.
	return slices.Compact(hosts), err
}

// allNodeHosts is like [Client.NodeHosts], but includes the nodes that are in no partition.
// It takes twenty times the output.
func (c *Client) allNodeHosts(ctx context.Context) ([]NodeHost, error) {
	output, err := c.run(ctx, "scontrol", "--all", "--oneliner", "show", "node")
	if err != nil {
		return nil, explainDenial(err)
	}
	var hosts []NodeHost
	for line := range strings.Lines(output) {
		if strings.HasPrefix(line, "NodeName=") {
			hosts = append(hosts, NodeHost{
				Node:     wordAfter(line, "NodeName="),
				Hostname: wordAfter(line, " NodeHostName="),
				Address:  wordAfter(line, " NodeAddr="),
			})
		}
	}
	return hosts, nil
}

// wordAfter returns what follows the key in the line, up to the next space.
func wordAfter(line, key string) string {
	_, rest, _ := strings.Cut(line, key)
	word, _, _ := strings.Cut(rest, " ")
	return strings.TrimSpace(word)
}

// A hostIndex finds Slurm's nodes by the other names and addresses of their machines.
type hostIndex struct {
	nodes nodeset.Set
	// byMachine is keyed by machineKey.
	byMachine map[string][]string
	// hasAddresses is true if a key is an IP address.
	hasAddresses bool
}

// indexHosts returns the index of the hosts.
func (c *Client) indexHosts(hosts []NodeHost) (hostIndex, error) {
	index := hostIndex{byMachine: map[string][]string{}}
	names := make([]string, len(hosts))
	for i, host := range hosts {
		names[i] = host.Node
		index.add(host.Node, host.Hostname)
		index.add(host.Node, host.Address)
	}
	var err error
	index.nodes, err = nodeset.Of(names...)
	return index, c.unreadable("Slurm", err)
}

// add records that the node runs on the machine, which is a name or an address.
func (x *hostIndex) add(node, machine string) {
	if machine == "" || machine == node {
		return
	}
	key := machineKey(machine)
	x.byMachine[key] = append(x.byMachine[key], node)
	if _, err := netip.ParseAddr(machine); err == nil {
		x.hasAddresses = true
	}
}

// padding matches the leading zeros of a number in a name.
var padding = regexp.MustCompile(`(^|\D)0+(\d)`)

// machineKey is equal for equal addresses, and for names that differ only in case, padding or domain.
func machineKey(machine string) string {
	if address, err := netip.ParseAddr(machine); err == nil {
		return address.Unmap().String()
	}
	return padding.ReplaceAllString(strings.ToLower(withoutDomain(machine)), "$1$2")
}

// hostIndexFor returns an index that has each of the nodes, if Slurm knows it. It tries the
// cheap listing first, which lacks the nodes that are in no partition.
func (c *Client) hostIndexFor(ctx context.Context, nodes nodeset.Set) (hostIndex, error) {
	index, err := c.cachedIndex(ctx, &c.cache.listedHosts, c.NodeHosts)
	if err != nil {
		return hostIndex{}, err
	}
	if nodes.Difference(index.nodes).IsEmpty() {
		return index, nil
	}
	return c.cachedIndex(ctx, &c.cache.allHosts, c.allNodeHosts)
}

// cachedIndex returns the index in the cache. If that is stale, it indexes the hosts that read returns.
func (c *Client) cachedIndex(
	ctx context.Context, cache *cached[hostIndex], read func(context.Context) ([]NodeHost, error),
) (hostIndex, error) {
	return cache.get(ctx, func(ctx context.Context) (hostIndex, error) {
		hosts, err := read(ctx)
		if err != nil {
			return hostIndex{}, err
		}
		return c.indexHosts(hosts)
	})
}

// Aliases returns the other names that Slurm has for the machines, as [Status.Aliases] does.
func (c *Client) Aliases(ctx context.Context, machines nodeset.Set) (map[string]nodeset.Set, error) {
	index, err := c.hostIndexFor(ctx, machines)
	if err != nil {
		return nil, err
	}
	return c.aliases(ctx, index, machines)
}

// aliases returns, for each of the machines that has any, the nodes of Slurm that run on
// it under another name.
func (c *Client) aliases(ctx context.Context, index hostIndex, machines nodeset.Set) (map[string]nodeset.Set, error) {
	unknown := machines.Difference(index.nodes)
	if len(index.byMachine) == 0 {
		// No node has a NodeHostname or NodeAddr of its own, so a listed machine has no alias.
		machines = unknown
	}
	if index.hasAddresses {
		if err := c.lookUp(ctx, unknown); err != nil {
			return nil, err
		}
	}
	aliases := map[string]nodeset.Set{}
	for machine := range machines.All() {
		if names := index.otherNames(machine, c.spellings(machine)); len(names) > 0 {
			aliases[machine] = nodeset.OfValid(names...)
		}
	}
	return aliases, nil
}

// otherNames returns the nodes that match one of a machine's spellings, except the machine itself.
func (x *hostIndex) otherNames(machine string, spellings []string) []string {
	var names []string
	for _, spelling := range spellings {
		names = append(names, x.byMachine[machineKey(spelling)]...)
		// The site's naming rules may give the machine the very name that Slurm uses.
		for _, name := range []string{spelling, withoutDomain(spelling)} {
			if x.nodes.Contains(name) && machineKey(name) != machineKey(machine) {
				names = append(names, name)
			}
		}
	}
	return slices.DeleteFunc(names, func(name string) bool { return name == machine })
}

// spellings returns the names and addresses that a machine is known to have.
func (c *Client) spellings(machine string) []string {
	spellings := []string{machine}
	if c.options.Addresses != nil {
		spellings = append(spellings, c.options.Addresses(machine)...)
	}
	if found, ok := c.cache.addresses.Load(machine); ok {
		spellings = append(spellings, found.([]string)...)
	}
	return spellings
}

// printAddresses prints a line of the name and an address for each address of each name on stdin.
const printAddresses = `while read -r name; do
	getent ahosts -- "$name" | while read -r address rest; do echo "$name $address"; done
done`

// lookUp asks the client's host, once, for the addresses of machines. Without them a node
// that has only a NodeAddr could not be matched to its machine.
func (c *Client) lookUp(ctx context.Context, machines nodeset.Set) error {
	found := map[string][]string{}
	var names strings.Builder
	for machine := range machines.All() {
		if _, known := c.cache.addresses.Load(machine); !known {
			found[machine] = nil
			names.WriteString(machine + "\n")
		}
	}
	if len(found) == 0 {
		return nil
	}
	output, err := c.runCall(ctx, call{argv: []string{"sh", "-c", printAddresses}, stdin: names.String()})
	if err != nil {
		return err
	}
	for line := range strings.Lines(output) {
		machine, address, _ := strings.Cut(strings.TrimSpace(line), " ")
		found[machine] = append(found[machine], address)
	}
	for machine, addresses := range found {
		c.cache.addresses.Store(machine, addresses)
	}
	return nil
}

func withoutDomain(name string) string {
	if short, _, _ := strings.Cut(name, "."); short != "" {
		return short
	}
	return name
}

func withoutDomains(nodes nodeset.Set) nodeset.Set {
	var names []string
	for name := range nodes.All() {
		names = append(names, withoutDomain(name))
	}
	return nodeset.OfValid(names...)
}

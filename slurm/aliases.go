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

// A NodeHost says which machine a node of Slurm is. Hostname and Address are the
// NodeHostname and NodeAddr of slurm.conf, which are the node's name unless set.
type NodeHost struct{ Node, Hostname, Address string }

// Renamed reports whether the machine has another name than the node, apart from a domain.
func (h NodeHost) Renamed() bool {
	return h.Hostname != "" && withoutDomain(h.Hostname) != withoutDomain(h.Node)
}

// NodeHosts returns the machine of each node that is in a partition.
func (c *Client) NodeHosts(ctx context.Context) ([]NodeHost, error) {
	fields := []string{"NodeList", "NodeHost", "NodeAddr"}
	hosts, err := list(ctx, c, []string{"sinfo", "--Node"}, fields, func(r *report.Row) NodeHost {
		return NodeHost{Node: r.Text(), Hostname: r.Optional(), Address: r.Optional()}
	})
	// There is a row for each of a node's partitions.
	return slices.Compact(hosts), err
}

// allNodeHosts also has the nodes that are in no partition, at twenty times the output.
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

func (c *Client) indexOf(read func(context.Context) ([]NodeHost, error)) func(context.Context) (hostIndex, error) {
	return func(ctx context.Context) (hostIndex, error) {
		hosts, err := read(ctx)
		if err != nil {
			return hostIndex{}, err
		}
		index := hostIndex{byMachine: map[string][]string{}}
		names := make([]string, len(hosts))
		for i, host := range hosts {
			names[i] = host.Node
			index.add(host.Node, host.Hostname)
			index.add(host.Node, host.Address)
		}
		index.nodes, err = nodeset.Of(names...)
		return index, c.unreadable("Slurm", err)
	}
}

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

var padding = regexp.MustCompile(`(^|\D)0+(\d)`)

// machineKey is equal for equal addresses, and for names that differ only in case, padding or domain.
func machineKey(machine string) string {
	if address, err := netip.ParseAddr(machine); err == nil {
		return address.Unmap().String()
	}
	return padding.ReplaceAllString(strings.ToLower(withoutDomain(machine)), "$1$2")
}

// hostIndexFor returns an index that has all of the nodes that Slurm knows.
func (c *Client) hostIndexFor(ctx context.Context, nodes nodeset.Set) (hostIndex, error) {
	index, err := c.memos.listedHosts.get(ctx, c.indexOf(c.NodeHosts))
	if err != nil || nodes.Difference(index.nodes).IsEmpty() {
		return index, err
	}
	return c.memos.allHosts.get(ctx, c.indexOf(c.allNodeHosts))
}

// aliases returns, for each of the machines that has any, the nodes of Slurm that run on
// it under another name.
func (c *Client) aliases(ctx context.Context, index hostIndex, machines nodeset.Set) (map[string]nodeset.Set, error) {
	unknown := machines.Difference(index.nodes)
	if len(index.byMachine) == 0 {
		machines = unknown
	}
	if index.hasAddresses {
		if err := c.lookUp(ctx, unknown); err != nil {
			return nil, err
		}
	}
	aliases := map[string]nodeset.Set{}
	for machine := range machines.All() {
		var names []string
		for _, spelling := range c.spellings(machine) {
			names = append(names, index.byMachine[machineKey(spelling)]...)
			// The site's naming rules may give the machine the very name that Slurm uses.
			for _, name := range []string{spelling, withoutDomain(spelling)} {
				if index.nodes.Contains(name) && machineKey(name) != machineKey(machine) {
					names = append(names, name)
				}
			}
		}
		names = slices.DeleteFunc(names, func(name string) bool { return name == machine })
		if len(names) > 0 {
			aliases[machine], _ = nodeset.Of(names...) // they came out of a set
		}
	}
	return aliases, nil
}

// spellings returns the names and addresses that a machine is known to have.
func (c *Client) spellings(machine string) []string {
	spellings := []string{machine}
	if c.options.Addresses != nil {
		spellings = append(spellings, c.options.Addresses(machine)...)
	}
	if found, ok := c.memos.addresses.Load(machine); ok {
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
		if _, known := c.memos.addresses.Load(machine); !known {
			found[machine] = nil
			names.WriteString(machine + "\n")
		}
	}
	if len(found) == 0 {
		return nil
	}
	output, err := c.call(ctx, call{argv: []string{"sh", "-c", printAddresses}, stdin: names.String()})
	if err != nil {
		return err
	}
	for line := range strings.Lines(output) {
		machine, address, _ := strings.Cut(strings.TrimSpace(line), " ")
		found[machine] = append(found[machine], address)
	}
	for machine, addresses := range found {
		c.memos.addresses.Store(machine, addresses)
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
	short, _ := nodeset.Of(names...) // parts of names
	return short
}

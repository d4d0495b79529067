package dhcp

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/fault"
	"github.com/clusterctl/clusterctl/pkg/transport"
)

// BootAddresses returns the address from which each node boots: the inventory's, or else that of
// the node's declaration. The error names the nodes that have no address, and the map has the others.
func (s Server) BootAddresses(ctx context.Context, nodes nodeset.Set) (map[string]netip.Addr, error) {
	addresses := make(map[string]netip.Addr, nodes.Len())
	var unknown []string
	for node := range nodes.All() {
		if address := s.Inventory.Node(node).Address; address.IsValid() {
			addresses[node] = address
		} else {
			unknown = append(unknown, node)
		}
	}
	if len(unknown) == 0 {
		return addresses, nil
	}
	err := s.addDeclaredAddresses(ctx, unknown, addresses)
	return addresses, err
}

// addDeclaredAddresses puts the declared boot address of each node into addresses.
func (s Server) addDeclaredAddresses(ctx context.Context, nodes []string, addresses map[string]netip.Addr) error {
	index, err := s.loadIndex(ctx)
	if err != nil {
		return err
	}
	resolved, err := s.resolveNames(ctx, index.addressNames(nodes))
	if err != nil {
		return err
	}

	const maxProblems = 10
	var failed []string
	var problems []error
	for _, node := range nodes {
		address, err := s.declaredAddress(index, node, resolved)
		if err == nil {
			addresses[node] = address
			continue
		}
		failed = append(failed, node)
		if len(problems) < maxProblems {
			problem := fmt.Errorf("%s has no boot address: %w; give it an address in the inventory", node, err)
			problems = append(problems, problem)
		}
	}
	if len(failed) > maxProblems {
		total := fmt.Errorf("in all, %d nodes have no boot address: %v", len(failed), nodeset.OfValid(failed...))
		problems = append(problems, total)
	}
	return fault.Wrap(fault.Usage, errors.Join(problems...))
}

// addressNames returns the host names that the nodes' declarations have in place of addresses.
func (x *Index) addressNames(nodes []string) []string {
	var names []string
	for _, node := range nodes {
		for _, i := range x.Named(node) {
			names = append(names, x.hosts[i].AddressNames...)
		}
	}
	return names
}

// declaredAddress returns the one address that the declarations named after a node give it.
// The error says why there is none.
func (s Server) declaredAddress(index *Index, node string, resolved map[string][]netip.Addr) (netip.Addr, error) {
	named := index.Named(node)
	answered := slices.DeleteFunc(slices.Clone(named), func(i int) bool { return index.hosts[i].Ignored })
	var candidates []netip.Addr
	for _, i := range answered {
		host := index.hosts[i]
		candidates = append(candidates, host.bootCandidates()...)
		for _, name := range host.AddressNames {
			if len(resolved[name]) == 0 {
				return netip.Addr{}, fmt.Errorf("%v gives it that of %s, which %s cannot resolve",
					host, name, s.Target.Hostname())
			}
			candidates = append(candidates, resolved[name]...)
		}
	}
	slices.SortFunc(candidates, netip.Addr.Compare)
	candidates = slices.Compact(candidates)

	switch {
	case len(candidates) == 1:
		return candidates[0], nil
	case len(candidates) > 1:
		return netip.Addr{}, fmt.Errorf("it could be any of %v, by %s", candidates, index.describe(answered))
	case len(answered) > 0:
		return netip.Addr{}, fmt.Errorf("no fixed address is in %s", index.describe(answered))
	case len(named) > 0:
		return netip.Addr{}, fmt.Errorf("the DHCP server is told to ignore %s", index.describe(named))
	}
	if others := index.Interfaces(node); len(others) > 0 {
		return netip.Addr{}, fmt.Errorf("no DHCP declaration is named after it, and %s may be another interface",
			index.describe(others))
	}
	return netip.Addr{}, fmt.Errorf("no declaration in %s is named after it", s.ConfigPath)
}

// resolveScript prints "> NAME" for each name on stdin, and then the name's addresses.
// getent exits 2 for a name that it does not know.
const resolveScript = `while IFS= read -r name; do
	printf '> %s\n' "$name"
	getent ahostsv4 -- "$name" || [ $? = 2 ] || exit
done`

// resolveNames looks names up on the server's host, which may know other names than this machine.
func (s Server) resolveNames(ctx context.Context, names []string) (map[string][]netip.Addr, error) {
	if len(names) == 0 {
		return nil, nil
	}
	command := transport.Script(resolveScript)
	command.Stdin = strings.NewReader(strings.Join(names, "\n") + "\n")
	output, err := s.output(ctx, "getent", command)
	if err != nil {
		return nil, err
	}
	resolved := map[string][]netip.Addr{}
	name := ""
	for line := range strings.Lines(output) {
		first, rest, _ := strings.Cut(strings.TrimSpace(line), " ")
		if first == ">" {
			name = rest
		} else if address, err := netip.ParseAddr(first); err == nil {
			resolved[name] = append(resolved[name], address)
		}
	}
	return resolved, nil
}

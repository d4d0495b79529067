package provision

import (
	"context"
	"fmt"
	"net/netip"
	"strings"

	"github.com/clusterctl/clusterctl/fanout"
	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/fault"
)

var errNoBootAddress = fault.Errorf(fault.Usage, "it has no boot address")

// addresses looks up the boot address of each node. If only some nodes have none, the results come
// with an error that says why. If the lookup fails altogether, the results are nil.
func (h BootHost) addresses(ctx context.Context, nodes nodeset.Set) (fanout.Results[netip.Addr], error) {
	if nodes.IsEmpty() {
		return nil, fault.Errorf(fault.Usage, "the set of nodes is empty")
	}
	if h.Addresses == nil {
		return nil, fault.Errorf(fault.Usage, "the boot host has no Addresses")
	}
	found, err := h.Addresses(ctx, nodes)
	if len(found) == 0 && err != nil {
		return nil, err
	}
	var results fanout.Results[netip.Addr]
	for node := range nodes.All() {
		r := fanout.Result[netip.Addr]{Node: node, Value: found[node]}
		if !r.Value.IsValid() {
			r.Err = errNoBootAddress
		}
		results = append(results, r)
	}
	if err != nil {
		return results, err
	}
	return results, refuseFailed(results)
}

// uniqueAddresses looks up the addresses for a change. It fails unless every node has an address
// of its own.
func (h BootHost) uniqueAddresses(ctx context.Context, nodes nodeset.Set) (fanout.Results[netip.Addr], error) {
	addresses, err := h.addresses(ctx, nodes)
	if err != nil {
		return nil, err
	}
	owners := make(map[netip.Addr]string, len(addresses))
	for _, r := range addresses {
		if owner, taken := owners[r.Value]; taken {
			return nil, fault.Errorf(fault.Usage,
				"%s and %s have the same boot address, %v; correct the inventory or DHCP", owner, r.Node, r.Value)
		}
		owners[r.Value] = r.Node
	}
	return addresses, nil
}

// rememberingAddresses returns the host with an Addresses that asks about each node only once.
func (h BootHost) rememberingAddresses() BootHost {
	if h.Addresses != nil {
		memory := &addressMemory{lookUp: h.Addresses}
		h.Addresses = memory.addresses
	}
	return h
}

// An addressMemory keeps the addresses that were found. It is safe for concurrent use.
type addressMemory struct {
	lookUp func(context.Context, nodeset.Set) (map[string]netip.Addr, error)
	known  keyed[netip.Addr]
}

func (m *addressMemory) addresses(ctx context.Context, nodes nodeset.Set) (map[string]netip.Addr, error) {
	err := m.learn(ctx, nodes)
	addresses := map[string]netip.Addr{}
	for node := range nodes.All() {
		if address := m.known.get(node); address.IsValid() {
			addresses[node] = address
		}
	}
	return addresses, err
}

// learn looks up those of the nodes whose addresses are not known yet.
func (m *addressMemory) learn(ctx context.Context, nodes nodeset.Set) error {
	unknown := nodes.Filter(func(node string) bool { return !m.known.get(node).IsValid() })
	if unknown.IsEmpty() {
		return nil
	}
	found, err := m.lookUp(ctx, unknown)
	for node, address := range found {
		m.known.set(node, address)
	}
	return err
}

// refuseFailed returns an error that refuses a change if any of the results has failed.
// The error gives the reasons of the first few nodes.
func refuseFailed[T any](results fanout.Results[T]) error {
	const maxReasons = 3
	var reasons []error
	for _, r := range results {
		if r.Err == nil || len(reasons) == maxReasons {
			continue
		}
		reason := r.Err
		if !strings.Contains(reason.Error(), r.Node) {
			reason = fmt.Errorf("%s: %w", r.Node, reason)
		}
		reasons = append(reasons, reason)
	}
	if len(reasons) == 0 {
		return nil
	}
	// The reasons stay errors, so that a caller still finds their marks.
	err := reasons[0]
	for _, reason := range reasons[1:] {
		err = fmt.Errorf("%w; %w", err, reason)
	}
	if failed := results.Failed(); failed.Len() > maxReasons {
		err = fmt.Errorf("%w; in all, %v", err, failed)
	}
	class := max(fault.Usage, fault.Of(results.Err()))
	return fault.Wrap(class, err)
}

// valuesByNode returns the values of the results under the names of their nodes.
func valuesByNode[T any](results fanout.Results[T]) map[string]T {
	values := make(map[string]T, len(results))
	for _, r := range results {
		values[r.Node] = r.Value
	}
	return values
}

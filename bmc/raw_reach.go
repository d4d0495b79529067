package bmc

import (
	"context"
	"path"
	"slices"
	"strings"

	"github.com/clusterctl/clusterctl/bmc/internal/redfish"
	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/change"
	"github.com/clusterctl/clusterctl/pkg/fault"
)

// neighboursReachedBy returns, for each node of the fleet, the other nodes of its BMC that
// a raw change at target may reach. The neighbours are looked for in [change.Gate.Known].
//
// A change to the node's own system reaches no neighbour. A change to another system is
// refused. Any other change, such as the reset of a chassis, may reach every node of the BMC.
func (f *fleet) neighboursReachedBy(
	ctx context.Context,
	gate change.Gate,
	target string,
) (map[string]nodeset.Set, error) {
	var nodesByBMC map[string][]string
	reached := map[string]nodeset.Set{}
	for _, located := range f.bmcs {
		b := located.Value
		if b.endpoint.System == "" || isBelow(target, b.systemPath()) {
			continue
		}
		if isBelow(target, redfish.Root+"/Systems") {
			return nil, fault.Errorf(fault.Usage,
				"nothing was sent: %s is the system %s of its BMC, and the path is that of another; name that system's node",
				b.node, b.endpoint.System)
		}
		if nodesByBMC == nil {
			nodesByBMC = f.client.locateAll(gate.Known.Difference(f.nodes)).nodesByBMC()
		}
		reached[b.node] = nodeset.OfValid(nodesByBMC[b.address()]...)
	}
	return reached, refuseProtected(ctx, gate, unionOf(reached))
}

// nodesByBMC lists the nodes by the address of their BMC. It leaves out nodes that have no BMC.
func (f *fleet) nodesByBMC() map[string][]string {
	nodes := map[string][]string{}
	for _, located := range f.bmcs {
		if located.Err == nil {
			address := located.Value.address()
			nodes[address] = append(nodes[address], located.Node)
		}
	}
	return nodes
}

// refuseProtected applies the gate's rule for protected hosts to nodes that were not named.
func refuseProtected(ctx context.Context, gate change.Gate, neighbours nodeset.Set) error {
	if neighbours.IsEmpty() || gate.Protected == nil || gate.Force {
		return nil
	}
	protected, err := gate.Protected(ctx, neighbours)
	if err != nil {
		return err
	}
	protected = protected.Intersect(neighbours)
	if protected.IsEmpty() {
		return nil
	}
	err = fault.Errorf(fault.Usage, "refused: this may also reach the protected %v, on the same BMC; check the request", protected)
	return fault.Mark(err, change.ErrNotAdmitted, &change.ProtectedError{Nodes: protected})
}

// isBelow reports whether a BMC would take a path for the parent resource, or for part of it.
func isBelow(resource, parent string) bool {
	prefix := strings.ToLower(path.Clean(parent)) + "/"
	return strings.HasPrefix(strings.ToLower(path.Clean(resource))+"/", prefix)
}

func unionOf(sets map[string]nodeset.Set) nodeset.Set {
	var names []string
	for _, set := range sets {
		names = slices.AppendSeq(names, set.All())
	}
	return nodeset.OfValid(names...)
}

package bmc

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"

	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/change"
	"github.com/clusterctl/clusterctl/pkg/fault"
)

// A wholeOperation is the work for one BMC. The peers are the selected nodes that the BMC serves,
// the call's own node among them.
type wholeOperation[T any] func(ctx context.Context, c *call, peers []*BMC) (T, error)

// A sharedResult is the result of the work for one BMC, which all of its nodes get.
type sharedResult[T any] struct {
	peers []*BMC
	// claimed says that a node has started the work.
	claimed atomic.Bool
	// done is closed when value and err are filled in.
	done  chan struct{}
	value T
	err   error
}

// oncePerBMC completes the spec of a change that concerns a BMC as a whole. A BMC that serves
// several nodes gets the change once, and the preview names those of them that were not selected.
func (spec changeSpec[T]) oncePerBMC(gate change.Gate, op wholeOperation[T]) changeSpec[T] {
	results := map[string]*sharedResult[T]{} // by address
	spec.recipient = toBMC
	spec.mayShare = true
	spec.neighbours = func(ctx context.Context, f *fleet) (map[string]nodeset.Set, error) {
		return f.otherNodesOfBMCs(ctx, gate)
	}
	spec.survey = func(_ context.Context, f *fleet) (findings, error) {
		for _, located := range f.bmcs {
			address := located.Value.address()
			if results[address] == nil {
				results[address] = &sharedResult[T]{done: make(chan struct{})}
			}
			results[address].peers = append(results[address].peers, located.Value)
		}
		return findings{actions: f.actions(spec.text), notes: f.sharingNotes()}, nil
	}
	spec.op = func(ctx context.Context, c *call) (T, error) { return results[c.address()].get(ctx, c, op) }
	return spec
}

// get does the work for the first node that asks. The other nodes wait for its result.
func (r *sharedResult[T]) get(ctx context.Context, c *call, op wholeOperation[T]) (T, error) {
	if r.claimed.Swap(true) {
		c.worker.MarkIdle()
		<-r.done
		return r.value, r.err
	}
	defer close(r.done)
	r.err = fault.Mark(errors.New("the work on this BMC broke off"), fault.ErrOutcomeUnknown) // stays after a panic
	r.value, r.err = op(ctx, c, r.peers)
	return r.value, r.err
}

func nodesOfBMCs(bmcs []*BMC) nodeset.Set {
	names := make([]string, len(bmcs))
	for i, b := range bmcs {
		names[i] = b.node
	}
	return nodeset.OfValid(names...)
}

// otherNodesOfBMCs returns, for each node of the fleet, the other nodes of [change.Gate.Known]
// that its BMC serves. It refuses protected ones as the gate does.
func (f *fleet) otherNodesOfBMCs(ctx context.Context, gate change.Gate) (map[string]nodeset.Set, error) {
	// A client for IPMI alone would not locate the nodes that are one system among several.
	anyProtocol := &Client{clientState: f.client.clientState}
	nodesByBMC := anyProtocol.locateAll(gate.Known.Difference(f.nodes)).nodesByBMC()
	others := map[string]nodeset.Set{}
	for _, located := range f.bmcs {
		others[located.Node] = nodeset.OfValid(nodesByBMC[located.Value.address()]...)
	}
	return others, refuseProtected(ctx, gate, unionOf(others))
}

// sharingNotes names the nodes of the fleet that share a BMC with each other.
func (f *fleet) sharingNotes() []string {
	var sharing []string
	count := 0
	for _, nodes := range f.nodesByBMC() {
		if len(nodes) > 1 {
			sharing = append(sharing, nodes...)
			count++
		}
	}
	switch count {
	case 0:
		return nil
	case 1:
		return []string{fmt.Sprintf("%v share a BMC, which gets this once", nodeset.OfValid(sharing...))}
	default:
		return []string{fmt.Sprintf("%v share %d BMCs, each of which gets this once", nodeset.OfValid(sharing...), count)}
	}
}

// systemDriver returns a driver for another node of the same BMC, on the same connection.
func (d *redfishDriver) systemDriver(peer *BMC) *redfishDriver {
	if peer == d.bmc {
		return d
	}
	return &redfishDriver{bmc: peer, conn: d.conn}
}

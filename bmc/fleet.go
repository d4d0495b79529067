package bmc

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/clusterctl/clusterctl/bmc/internal/ipmi"
	"github.com/clusterctl/clusterctl/fanout"
	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/fault"
	"github.com/clusterctl/clusterctl/pkg/secrets"
)

// A fleet is the BMCs of a set of nodes.
type fleet struct {
	client *Client
	nodes  nodeset.Set
	// bmcs has each node's BMC, or the reason why that BMC cannot be used.
	bmcs fanout.Results[*BMC]
}

// locateAll finds the nodes' BMCs, which have no credentials yet.
func (c *Client) locateAll(nodes nodeset.Set) *fleet {
	f := &fleet{client: c, nodes: nodes}
	for node := range nodes.All() {
		b, err := c.locate(node)
		f.bmcs = append(f.bmcs, fanout.Result[*BMC]{Node: node, Value: b, Err: err})
	}
	return f
}

// redfishOnly has every BMC use Redfish, whatever its own protocols are. It returns f.
func (f *fleet) redfishOnly() *fleet {
	order := []Protocol{Redfish}
	for _, located := range f.bmcs {
		if located.Err == nil {
			located.Value.endpoint.Order = order
		}
	}
	return f
}

// fetchCredentials gives each BMC its account, or an error.
func (f *fleet) fetchCredentials(ctx context.Context) {
	ctx = secrets.ShareFailures(ctx)
	failures := map[string]error{}
	for i, located := range f.bmcs {
		if located.Err == nil {
			f.bmcs[i].Err = located.Value.fetchCredential(ctx, failures)
		}
	}
}

// checkUsable refuses a change if the BMC of any node cannot be used.
func (f *fleet) checkUsable() error {
	const mostReasons = 5
	var failed fanout.Results[*BMC]
	for _, located := range f.bmcs {
		if located.Err != nil {
			failed = append(failed, located)
		}
	}
	if len(failed) == 0 {
		return nil
	}

	// Nodes that fail alike go together, though each error names its own node.
	groups := fanout.GroupBy(failed, func(r fanout.Result[*BMC]) string {
		return strings.ReplaceAll(r.Err.Error(), r.Node, "")
	})
	var reasons []string
	for _, group := range groups[:min(mostReasons, len(groups))] {
		reason := group.First.Err.Error()
		if group.Nodes.Len() > 1 || !strings.Contains(reason, group.First.Node) {
			reason = fmt.Sprintf("%v: %s", group.Nodes, reason)
		}
		reasons = append(reasons, reason)
	}
	if len(groups) > mostReasons {
		reasons = append(reasons, fmt.Sprintf("in all, %v", failed.Failed()))
	}
	return notSent(fault.Errorf(fault.Of(failed.Err()), "nothing was sent: %s", strings.Join(reasons, "; ")))
}

// A recipient is what a change is addressed to.
type recipient int

const (
	toSystem recipient = iota // the node's own system, of which a BMC may have several
	toBMC                     // the BMC as a whole
)

// checkDistinct refuses a change that would reach one recipient under the names of two nodes.
// Every BMC of the fleet must be usable.
func (f *fleet) checkDistinct(to recipient) error {
	nodesByRecipient := map[string]string{}
	for _, located := range f.bmcs {
		b := located.Value
		key := b.address()
		if to == toSystem && b.endpoint.Order[0] == Redfish {
			key += strings.ToLower(b.systemPath())
		}
		if other, taken := nodesByRecipient[key]; taken {
			return fault.Errorf(fault.Usage,
				"nothing was sent: %s and %s share the BMC %s, which would get the same change twice; "+
					"name only one, or tell them apart by bmcAddress or, over Redfish, redfishSystem",
				other, b.node, b.address())
		}
		nodesByRecipient[key] = b.node
	}
	return nil
}

// BMCs is [Client.BMC] for a change to many nodes. As a plan does, it refuses them
// all if one has no address or credential, or if two are one machine to their BMC.
func (c *Client) BMCs(ctx context.Context, nodes nodeset.Set) (map[string]*BMC, error) {
	f := c.locateAll(nodes)
	if err := f.checkUsable(); err != nil {
		return nil, err
	}
	if err := f.checkDistinct(toSystem); err != nil {
		return nil, err
	}
	f.fetchCredentials(ctx)
	if err := f.checkUsable(); err != nil {
		return nil, err
	}
	bmcs := make(map[string]*BMC, len(f.bmcs))
	for _, located := range f.bmcs {
		bmcs[located.Node] = located.Value
	}
	return bmcs, nil
}

// readAll fetches the credentials, and does a read on every BMC. The name is for the
// progress display.
func readAll[T any](ctx context.Context, f *fleet, name string, op operation[T]) fanout.Results[T] {
	f.fetchCredentials(ctx)
	return runAll(ctx, f, fanout.Options{Name: name}, op)
}

// runAll does an operation on every BMC. If o has no Limit, that of the protocols applies.
func runAll[T any](ctx context.Context, f *fleet, o fanout.Options, op operation[T]) fanout.Results[T] {
	defer f.client.finishCall(ctx)
	var batcher *ipmi.Batcher
	if f.mayUseTools() {
		batcher = ipmi.NewBatcher(ctx, f.client.tools, o.BatchSizes(len(f.bmcs)))
		o.Limit = len(f.bmcs) // the batcher waits for all workers of a batch
	}
	if o.Limit == 0 {
		var widest Protocol
		widest, o.Limit = f.protocolLimit()
		if onHeldUp := f.client.options.OnHeldUp; onHeldUp != nil {
			o.OnHeldUp = func() { onHeldUp(widest) }
		}
	}
	byNode := make(map[string]fanout.Result[*BMC], len(f.bmcs))
	for _, located := range f.bmcs {
		byNode[located.Node] = located
	}
	return fanout.Map(ctx, f.nodes, o, func(ctx context.Context, node string) (T, error) {
		worker := batcher.Join()
		defer worker.MarkIdle()
		located := byNode[node]
		if located.Err != nil {
			var none T
			return none, located.Err
		}
		c := &call{BMC: located.Value, worker: worker}
		defer c.leaveSession(ctx)
		return op(ctx, c)
	})
}

// mayUseTools reports whether any BMC may be reached through ipmitool or ipmipower.
func (f *fleet) mayUseTools() bool {
	if f.client.tools == nil {
		return false
	}
	return slices.ContainsFunc(f.bmcs, func(located fanout.Result[*BMC]) bool {
		return located.Err == nil && slices.Contains(located.Value.endpoint.Order, IPMI)
	})
}

// protocolLimit returns, of the protocols that the BMCs try first, the one with the
// highest limit, and that limit.
func (f *fleet) protocolLimit() (widest Protocol, limit int) {
	for _, located := range f.bmcs {
		if located.Err != nil {
			continue
		}
		first := located.Value.endpoint.Order[0]
		if cap(f.client.slots[first]) > limit {
			widest = first
			limit = cap(f.client.slots[first])
		}
	}
	return widest, max(1, limit)
}

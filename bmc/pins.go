package bmc

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/clusterctl/clusterctl/fanout"
	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/change"
	"github.com/clusterctl/clusterctl/pkg/fault"
	"github.com/clusterctl/clusterctl/pkg/transport"
)

// A pinStore keeps the fingerprints by address. See [store] for the methods.
type pinStore interface {
	get(address string) (string, error)
	getAfresh(address string) (string, error)
	reload() error
	put(address, pin string)
	confirm(address, pin string)
	saveKey(ctx context.Context, address string) error
	save(ctx context.Context, rule conflictRule) error
	tidy(ctx context.Context)
	remove(ctx context.Context, addresses []string) (map[string]string, error)
	place() string
}

// checkPin refuses a certificate unless its fingerprint is the pinned one. The first that a
// BMC shows is pinned. It runs within the handshake, and so before the password is sent.
func (b *BMC) checkPin(ctx context.Context, seen string) error {
	pin, err := b.client.pins.get(b.address())
	if err != nil || (pin != "" && pin != seen) {
		pin, err = b.client.pins.getAfresh(b.address()) // another process may have forgotten the pin
	}
	if err == nil && pin == "" {
		pin, err = b.pinOnFirstSight(ctx, seen)
	}
	if errors.Is(err, errPinsDiffer) {
		err = fault.Errorf(fault.Unreachable,
			"%w; it now shows %s; if that is right, run: clusterctl bmc forget %s", err, seen, transport.Quote(b.node))
		return fault.Mark(err, fault.ErrTrust)
	}
	if err != nil {
		return err
	}
	if pin == seen {
		b.client.pins.confirm(b.address(), pin)
		return nil
	}
	err = fault.Errorf(fault.Unreachable,
		"the certificate has changed: pinned %s, now %s; if that is expected, run: clusterctl bmc forget %s",
		pin, seen, transport.Quote(b.node))
	return fault.Mark(err, fault.ErrTrust)
}

// pinOnFirstSight pins a fingerprint, and returns the pin that then holds. That is another
// fingerprint if another process was quicker.
func (b *BMC) pinOnFirstSight(ctx context.Context, seen string) (string, error) {
	c := b.client
	c.pins.put(b.address(), seen)
	// A file that only cannot be written stops nothing. reportNewPins tells of it.
	if err := c.pins.saveKey(ctx, b.address()); fault.Of(err) > fault.Failed {
		return "", err
	}
	pin, err := c.pins.get(b.address())
	if pin == seen {
		c.mu.Lock()
		c.newPins[b.node] = seen
		c.mu.Unlock()
	}
	return pin, err
}

// reportNewPins tells of the new pins in one note, and tries again to store any that are unsaved.
func (c *Client) reportNewPins(ctx context.Context) {
	c.mu.Lock()
	newPins := c.newPins
	c.newPins = map[string]string{}
	c.mu.Unlock()
	if len(newPins) == 0 {
		return
	}

	names := slices.Sorted(maps.Keys(newPins))
	nodes := nodeset.OfValid(names...)
	switch {
	case c.options.Redfish.ReadOnly:
		c.options.Note(fmt.Sprintf("trusted on first sight, and not pinned: the BMC certificate of %v", nodes))
	case len(names) == 1:
		c.options.Note(fmt.Sprintf("pinned the BMC certificate of %s on first sight: %s", names[0], newPins[names[0]]))
	default:
		c.options.Note(fmt.Sprintf("pinned the BMC certificates of %v on first sight", nodes))
	}
	if err := c.pins.save(ctx, keepStored); err != nil {
		c.options.Note(fmt.Sprintf("the new pins could not be stored, and will be lost: %v", err))
	}
}

// Pinned returns the fingerprint that is pinned for a node's BMC, or "" if none is.
func (c *Client) Pinned(node string) (string, error) {
	b, err := c.locate(node)
	if err != nil {
		return "", err
	}
	return c.pins.get(b.address())
}

// PlanForget plans to drop the pinned certificates of the nodes' BMCs, and their
// remembered paths. Each result is the fingerprint that was pinned, if any.
func (c *Client) PlanForget(
	ctx context.Context,
	g change.Gate,
	nodes nodeset.Set,
) (*change.Plan[fanout.Results[string]], error) {
	request := change.Request{Verb: "forget the BMC certificate of", Nodes: nodes}
	return change.Prepare(ctx, g, request, c.prepareForget)
}

func (c *Client) prepareForget(_ context.Context, nodes nodeset.Set) (change.Work[fanout.Results[string]], error) {
	var work change.Work[fanout.Results[string]]
	f := c.locateAll(nodes)
	if err := f.checkUsable(); err != nil {
		return work, err
	}
	if err := c.pins.reload(); err != nil {
		return work, err
	}
	work.Actions = []change.Action{{
		Nodes: nodes,
		Via:   c.pins.place(),
		Text:  "drop the pin; the next certificate seen is trusted",
	}}
	work.Do = f.forget
	return work, nil
}

// forget drops the pins and the remembered systems, and returns each node's old pin.
func (f *fleet) forget(ctx context.Context) (fanout.Results[string], error) {
	var addresses []string
	for _, located := range f.bmcs {
		addresses = append(addresses, located.Value.address())
	}
	oldPins, err := f.client.pins.remove(ctx, addresses)
	if err != nil {
		return nil, err
	}
	pathKeys := slices.Clone(addresses)
	for _, located := range f.bmcs {
		pathKeys = append(pathKeys, located.Value.layoutKey())
	}
	_, _ = f.client.systemPaths.remove(ctx, pathKeys) // a stale path is found out when it is used

	var results fanout.Results[string]
	for i, located := range f.bmcs {
		results = append(results, fanout.Result[string]{Node: located.Node, Value: oldPins[addresses[i]]})
	}
	return results, nil
}

package bmc

import (
	"context"
	"encoding/json"
	"maps"
	"slices"

	"github.com/clusterctl/clusterctl/bmc/internal/redfish"
	"github.com/clusterctl/clusterctl/fanout"
	"github.com/clusterctl/clusterctl/nodeset"
)

// A BIOSChange is an attribute with the value that it gets at the node's next start.
type BIOSChange struct {
	Name string
	// Current is the value that the node runs with. It equals Next where a waiting change is taken back.
	Current string
	Next    string
}

// PendingBIOS reads which BIOS attributes of each node wait for a restart, over Redfish. Secret
// values read "[hidden]".
func (c *Client) PendingBIOS(ctx context.Context, nodes nodeset.Set) fanout.Results[[]BIOSChange] {
	read := func(d *redfishDriver, ctx context.Context) ([]BIOSChange, error) {
		state, err := d.biosWithPending(ctx)
		return state.pendingChanges(), err
	}
	return readAll(ctx, c.locateAll(nodes).redfishOnly(), "pending BIOS settings", overRedfish(read))
}

// A biosState is the BIOS of one node.
type biosState struct {
	system  *redfish.System
	current *redfish.BIOS
	// pending is the settings resource. Some firmware lists only what differs there, and some lists all.
	pending *redfish.BIOS
}

// biosState reads the BIOS. If that names no settings resource, pending has no path.
func (d *redfishDriver) biosState(ctx context.Context) (biosState, error) {
	s, err := d.system(ctx)
	if err != nil {
		return biosState{}, err
	}
	current, err := d.conn.BIOS(ctx, s.Bios)
	if err != nil {
		return biosState{}, err
	}
	if len(current.Attributes) == 0 {
		return biosState{}, unsupported("this BMC offers no BIOS settings")
	}
	pending, err := d.conn.BIOS(ctx, current.Settings.SettingsObject)
	if err != nil {
		return biosState{}, err
	}
	return biosState{system: s, current: current, pending: pending}, nil
}

// biosWithPending is biosState for work that needs the settings resource.
func (d *redfishDriver) biosWithPending(ctx context.Context) (biosState, error) {
	state, err := d.biosState(ctx)
	if err == nil && state.pending.Path == "" {
		return biosState{}, unsupported("this BMC names no resource for BIOS settings that wait for a restart")
	}
	return state, err
}

// next returns the value that an attribute has after the node's next start.
func (s biosState) next(name string) json.RawMessage {
	if value := s.pending.Attributes[name]; !isNull(value) {
		return value
	}
	return s.current.Attributes[name]
}

// willBe reports whether an attribute has a value after the node's next start. It goes by the
// text, since some firmware gives a number as a string in one of the two resources.
func (s biosState) willBe(name string, value json.RawMessage) bool {
	return attributeText(s.next(name)) == attributeText(value)
}

// change describes the change of an attribute to a value.
func (s biosState) change(name string, value json.RawMessage) BIOSChange {
	return BIOSChange{Name: name, Current: attributeText(s.current.Attributes[name]), Next: attributeText(value)}
}

// pendingChanges lists the attributes that the next start changes, by name.
func (s biosState) pendingChanges() []BIOSChange {
	if s.pending == nil {
		return nil
	}
	var changes []BIOSChange
	for _, name := range slices.Sorted(maps.Keys(s.pending.Attributes)) {
		switch {
		case s.willBe(name, s.current.Attributes[name]):
		case isSecret(name):
			changes = append(changes, BIOSChange{Name: name, Current: hidden, Next: hidden})
		default:
			changes = append(changes, s.change(name, s.next(name)))
		}
	}
	return changes
}

func isNull(value json.RawMessage) bool { return value == nil || string(value) == "null" }

package bmc

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/change"
	"github.com/clusterctl/clusterctl/pkg/fault"
)

var (
	// identityName matches the names of attributes that tell one machine from another.
	identityName = regexp.MustCompile(`(?i)serial_?n(um|o)|serial$|asset|service_?tag|uuid|guid|ww[np]n|iqn|chap|epoch|sku|` +
		`(host|server|system|machine|initiator|target|user|admin|vd)_?name|(mac|ip|ipv[46])_?addr|product_?id|date_?time|boot_?order`)
	// identityValue matches addresses and unique ids: IPv4, IPv6, MAC, UUID, iSCSI and NVMe names.
	identityValue = regexp.MustCompile(`(?i)\d+(\.\d+){3}|::|([0-9a-f]{1,4}[:-]){5}|[0-9a-f]{12}|\b[in]qn\.\d`)
	// oneShotName matches attributes that order something to be wiped at the next start.
	oneShotName = regexp.MustCompile(`(?i)erase|(restore|save|load)\w*defaults|tpm\w*operation|tpm\w{0,2}clear|clear_?tpm`)
)

// A biosModel is the node whose settings others are to get.
type biosModel struct {
	node  string
	state biosState
}

// readBIOSModel reads the BIOS of the node that is named as the model.
func (c *Client) readBIOSModel(ctx context.Context, g change.Gate, name string) (*biosModel, error) {
	node, err := nodeset.Of(name)
	if err == nil && g.Identify != nil {
		node, err = g.Identify(node)
	}
	if err != nil {
		return nil, atLeast(fault.Usage, err)
	}
	read := readAll(ctx, c.locateAll(node).redfishOnly(), "BIOS settings", overRedfish((*redfishDriver).biosState))[0]
	if read.Err != nil {
		return nil, notSent(fmt.Errorf("nothing was sent, since the settings of %s cannot be read: %w", read.Node, read.Err))
	}
	return &biosModel{node: read.Node, state: read.Value}, nil
}

// differences returns the model's values that a node will not have after its next start.
func (m *biosModel) differences(node biosState) map[string]string {
	values := map[string]string{}
	for name, value := range m.state.current.Attributes {
		// Secrets are not even compared, since that would tell which nodes have the same password.
		if !isNull(value) && !isSecret(name) && !node.willBe(name, value) {
			values[name] = attributeText(value)
		}
	}
	return values
}

// edit returns what a node must be sent to become like the model, and what is left out of that.
func (m *biosModel) edit(node biosState, rules biosRules) biosEdit {
	values := m.differences(node)
	isChanging := func(name string) bool {
		_, differs := values[name]
		return differs
	}
	edit := biosEdit{values: map[string]json.RawMessage{}}
	for _, name := range slices.Sorted(maps.Keys(values)) {
		_, exists := rules.current[name]
		value, err := rules.encode(name, values[name])
		switch {
		case rules.holdsSecret(name):
		case m.isOwn(name, values[name], rules):
			edit.own = append(edit.own, name)
		case !exists || err != nil || rules.checkWritable(name, isChanging) != nil:
			edit.unfit = append(edit.unfit, name)
		default:
			edit.values[name] = value
		}
	}
	return edit
}

// isOwn reports whether a value is the model's own, and so is not to be copied.
func (m *biosModel) isOwn(name, value string, rules biosRules) bool {
	entry, isListed := rules.entries[name]
	switch {
	case entry.IsSystemUniqueProperty || oneShotName.MatchString(name):
		return true
	case len(entry.Value) > 0 || rules.kind(name) == truthValue:
		return false
	case rules.kind(name) == numberValue:
		return identityName.MatchString(name)
	case isListed:
		return true // few registries mark what is unique, and free text is names, tags and addresses
	}
	serial := m.state.system.SerialNumber
	holdsSerial := serial != "" && strings.Contains(value, serial)
	isUnset := value == "" || attributeText(rules.current[name]) == "" // a choice is never empty
	return holdsSerial || isUnset || identityName.MatchString(name) || identityValue.MatchString(value)
}

// notes returns what the operator should know about the model.
func (m *biosModel) notes() []string {
	var names []string
	for _, pending := range m.state.pendingChanges() {
		names = append(names, pending.Name)
	}
	if len(names) == 0 {
		return nil
	}
	return []string{fmt.Sprintf("%s is copied as it runs now, without what waits there for a restart: %s", m.node, listSome(names))}
}

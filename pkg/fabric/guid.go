package fabric

import (
	"encoding/binary"
	"fmt"
	"net"
	"slices"

	"github.com/clusterctl/clusterctl/fanout"
	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/fault"
)

// A GUID identifies a port or a switch.
type GUID uint64

// String returns the form that infiniband-diags use: 0x0002c90300000101.
func (g GUID) String() string { return fmt.Sprintf("0x%016x", uint64(g)) }

// An Address is a hardware address of a node.
type Address struct {
	Hardware net.HardwareAddr
	// Source says where it is recorded, such as "inventory".
	Source string
}

// An Identity is a port GUID, and the address that it was taken from.
type Identity struct {
	GUID GUID
	Address
	// Guessed says that the address has 6 bytes. That is either an adapter's short
	// form, which lacks the 03:00 in the middle of its GUID, or just Ethernet.
	Guessed bool
	// Doubt, if not nil, is why a record that may correct the guess could not be read.
	// A port that the fabric does not see is then Unknown, and not Down.
	Doubt error
}

// Identify returns the port GUIDs of each node, in the order of its addresses.
//
// An address of 8 bytes is a GUID, and an address of 20 bytes ends in a GUID. A node that
// has neither gets a guess from each address of 6 bytes. A node with no address gets an error.
func Identify(nodes nodeset.Set, addresses map[string][]Address) fanout.Results[[]Identity] {
	results := make(fanout.Results[[]Identity], 0, nodes.Len())
	for node := range nodes.All() {
		r := fanout.Result[[]Identity]{Node: node, Value: identitiesOf(addresses[node])}
		if len(r.Value) == 0 {
			r.Err = fault.Errorf(fault.Usage,
				"no hardware address is known; add its port GUID to macs in the inventory, or declare it in DHCP")
		}
		results = append(results, r)
	}
	return results
}

// The lengths of hardware addresses, in bytes.
const (
	macLength   = 6
	guidLength  = 8
	ipoibLength = 20
)

// identitiesOf returns the certain GUIDs among the addresses, or else the guesses.
func identitiesOf(addresses []Address) []Identity {
	var certain, guessed []Identity
	for _, address := range addresses {
		raw := address.Hardware
		switch len(raw) {
		case guidLength, ipoibLength:
			guid := guidOf(raw[len(raw)-guidLength:])
			certain = appendIfNew(certain, Identity{GUID: guid, Address: address})
		case macLength:
			guid := guidOf(slices.Concat(raw[:3], []byte{0x03, 0x00}, raw[3:]))
			guessed = appendIfNew(guessed, Identity{GUID: guid, Address: address, Guessed: true})
		}
	}
	if len(certain) > 0 {
		return certain
	}
	return guessed
}

func guidOf(raw []byte) GUID { return GUID(binary.BigEndian.Uint64(raw)) }

// appendIfNew appends the identity unless the list has its GUID already.
func appendIfNew(list []Identity, id Identity) []Identity {
	if slices.ContainsFunc(list, func(known Identity) bool { return known.GUID == id.GUID }) {
		return list
	}
	return append(list, id)
}

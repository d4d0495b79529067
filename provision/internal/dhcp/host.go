package dhcp

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"strings"
)

// A Host is one declaration. It is converted to provision.DHCPDeclaration, so the compiler keeps
// their fields alike. The fields are described there, where an alias would hide them from the manual.
type Host struct {
	Name         string
	File         string
	Line         int
	Addresses    []netip.Addr
	AddressNames []string
	MACs         []net.HardwareAddr
	ClientID     net.HardwareAddr
	HostName     string
	BootFiles    []string
	NextServers  []string
	Ignored      bool
}

// String returns the name and the place: cn1 (/etc/dhcp/dhcpd.conf:12).
func (h Host) String() string {
	return fmt.Sprintf("%s (%s:%d)", cmp.Or(h.Name, "an unnamed declaration"), h.File, h.Line)
}

// bootCandidates returns the declaration's IPv4 addresses. If it has neither those nor names in
// their place, it returns the IPv6 addresses.
func (h Host) bootCandidates() []netip.Addr {
	v4 := slices.DeleteFunc(slices.Clone(h.Addresses), netip.Addr.Is6)
	if len(v4) > 0 || len(h.AddressNames) > 0 {
		return v4
	}
	return h.Addresses
}

// The first byte of a client identifier gives its type.
const (
	ethernetType   = 1
	infiniBandType = 0x20
	duidType       = 0xff
)

// The sizes of hardware addresses, in bytes.
const (
	ethernetSize = 6
	guidSize     = 8
	ipoibSize    = 20 // which ends in the GUID
)

// GUID returns the InfiniBand port GUID within the client identifier or the
// hardware address, if either is that of an IPoIB interface.
func (h Host) GUID() (guid uint64, ok bool) {
	if endsInGUID(h.ClientID) {
		return guidAtEnd(h.ClientID), true
	}
	for _, mac := range h.MACs {
		if len(mac) == guidSize || len(mac) == ipoibSize {
			return guidAtEnd(mac), true
		}
	}
	return 0, false
}

func guidAtEnd(id []byte) uint64 { return binary.BigEndian.Uint64(id[len(id)-guidSize:]) }

// endsInGUID reports whether a client identifier is one of the kinds that IPoIB interfaces send.
func endsInGUID(id []byte) bool {
	const duidStart = 5 // after the type and the interface's number
	switch len(id) {
	case 1 + guidSize, 1 + ipoibSize:
		return id[0] == infiniBandType
	case 20: // with Mellanox's own DUID
		return id[0] == duidType && bytes.HasPrefix(id[duidStart:], []byte{0, 2, 0, 0, 2, 0xc9})
	case 17: // with a DUID that is a link address
		return id[0] == duidType && bytes.HasPrefix(id[duidStart:], []byte{0, 3, 0, infiniBandType})
	}
	return false
}

// loggedMACs returns the hardware addresses that the server's log may show for this interface.
func (h Host) loggedMACs() []net.HardwareAddr {
	if guid, ok := h.GUID(); ok {
		full := binary.BigEndian.AppendUint64(nil, guid)
		// Boot firmware that has room for six bytes leaves out the middle two.
		short := slices.Concat(full[:3], full[5:])
		return slices.Concat(h.MACs, []net.HardwareAddr{full, short})
	}
	if len(h.ClientID) == 1+ethernetSize && h.ClientID[0] == ethernetType {
		return slices.Concat(h.MACs, []net.HardwareAddr{h.ClientID[1:]})
	}
	return h.MACs
}

// parseOctets reads bytes in hexadecimal, between which stands one of the separators.
// A leading zero may be left out.
func parseOctets(text, separators string) (net.HardwareAddr, bool) {
	octets := make([]byte, 0, (len(text)+1)/3)
	for {
		end := strings.IndexAny(text, separators)
		digits := text
		if end >= 0 {
			digits = text[:end]
		}
		if len(digits) == 0 || len(digits) > 2 {
			return nil, false
		}
		padded := [2]byte{'0', '0'}
		copy(padded[2-len(digits):], digits)
		var err error
		octets, err = hex.AppendDecode(octets, padded[:])
		if err != nil {
			return nil, false
		}
		if end < 0 {
			return octets, true
		}
		text = text[end+1:]
	}
}

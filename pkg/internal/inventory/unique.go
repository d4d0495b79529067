package inventory

import (
	"fmt"
	"net/netip"
	"strings"

	"github.com/clusterctl/clusterctl/pkg/internal/config"
	"github.com/clusterctl/clusterctl/pkg/internal/yamltree"
)

// checkUnique refuses two nodes with the same address, cid, MAC or BMC, since an action
// on one of them could hit the other.
func (inv *Inventory) checkUnique(problems *config.Problems) {
	owners := map[identity]claim{}
	take := func(id identity, c claim) {
		first, taken := owners[id]
		if !taken {
			owners[id] = c
			return
		}
		advice := ""
		if id.key == "bmcAddress" {
			advice = "; nodes that share a BMC need different redfishSystem attributes"
		}
		problems.Add(*c.at, id.key, "%s has %s, as has %s at %v%s", c.node, c.shown, first.node, first.at, advice)
	}
	for name := range inv.Names.All() {
		n := inv.nodes[name]
		if n.Address.IsValid() {
			address := n.Address.String()
			take(identity{key: "address", value: address}, claim{node: name, shown: address, at: n.addressAt})
		}
		if n.CID != "" {
			take(identity{key: "cid", value: n.CID}, claim{node: name, shown: n.CID, at: n.cidAt})
		}
		for _, mac := range n.MACs {
			take(identity{key: "macs", value: string(mac)}, claim{node: name, shown: mac.String(), at: n.macsAt})
		}
		if system, ok := n.bmcSystem(); ok {
			take(identity{key: "bmcAddress", value: system}, claim{node: name, shown: n.BMCAddress, at: n.bmcAt})
		}
	}
}

// An identity is a value that only one node may have under a key.
type identity struct {
	key   string
	value string // the same for all spellings
}

// A claim says which node has an identity.
type claim struct {
	node  string
	shown string // the value, as messages show it
	at    *yamltree.Origin
}

// bmcSystem returns text that is equal for two nodes if they are the same system of the
// same BMC. It reports false for a node with no valid bmcAddress.
func (n *Node) bmcSystem() (string, bool) {
	host, port, err := config.SplitEndpoint(n.BMCAddress)
	if err != nil {
		return "", false
	}
	const redfishPort, ipmiPort = 443, 623
	if port == redfishPort || port == ipmiPort { // these are used when no port is given
		port = 0
	}
	return fmt.Sprint(SameHost(host), " ", port, " ", n.Attributes["redfishSystem"]), true
}

// SameHost returns one spelling for all spellings of a host name or address.
func SameHost(host string) string {
	if strings.Contains(host, ":") {
		if address, err := netip.ParseAddr(host); err == nil {
			return address.Unmap().String()
		}
	}
	return strings.ToLower(strings.TrimSuffix(host, "."))
}

package inventory

import (
	"fmt"
	"net/netip"
	"strings"

	"github.com/clusterctl/clusterctl/pkg/internal/config"
	"github.com/clusterctl/clusterctl/pkg/internal/yamltree"
)

// checkUnique refuses what would make an action on one node hit another.
func (inv *Inventory) checkUnique(problems *config.Problems) {
	type claim struct {
		node string
		at   *yamltree.Origin
	}
	claims := map[[2]string]claim{}
	take := func(key, identity, shown string, c claim, hint string) {
		if first, taken := claims[[2]string{key, identity}]; taken {
			problems.Add(*c.at, key, "%s has %s, as has %s at %v%s", c.node, shown, first.node, first.at, hint)
		} else {
			claims[[2]string{key, identity}] = c
		}
	}
	for name := range inv.Names.All() {
		n := inv.nodes[name]
		if n.Address.IsValid() {
			take("address", n.Address.String(), n.Address.String(), claim{node: name, at: n.addressAt}, "")
		}
		if n.CID != "" {
			take("cid", n.CID, n.CID, claim{node: name, at: n.cidAt}, "")
		}
		for _, mac := range n.MACs {
			take("macs", string(mac), mac.String(), claim{node: name, at: n.macsAt}, "")
		}
		if host, port, err := config.SplitEndpoint(n.BMCAddress); err == nil {
			if port == 443 || port == 623 { // the ports that are used when none is given
				port = 0
			}
			identity := fmt.Sprint(SameHost(host), " ", port, " ", n.Attributes["redfishSystem"])
			take("bmcAddress", identity, n.BMCAddress, claim{node: name, at: n.bmcAt}, "; nodes that share a BMC need different redfishSystem attributes")
		}
	}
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

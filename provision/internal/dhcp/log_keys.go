package dhcp

import (
	"net"
	"strings"

	"github.com/clusterctl/clusterctl/nodeset"
)

// logKeys lead from the words that stand for a node in the log to the node.
type logKeys map[string]string

// mentionKeys returns the names, addresses and identifiers of all interfaces of the nodes.
func (x *Index) mentionKeys(nodes nodeset.Set) logKeys {
	keys := logKeys{}
	for node := range nodes.All() {
		known := x.inventory.Node(node)
		keys[plainName(node)] = node
		if known.HostName != "" {
			keys[plainName(known.HostName)] = node
		}
		if known.Address.IsValid() {
			keys[known.Address.String()] = node
		}
		keys.addHardware(node, Host{MACs: known.MACs})
		for _, i := range x.Interfaces(node) {
			keys.addHardware(node, x.hosts[i])
			for _, address := range x.hosts[i].Addresses {
				keys[address.String()] = node
			}
		}
	}
	return keys
}

// requestKeys returns the identifiers of the interfaces from which the nodes may boot. It leaves
// out a node's other named interfaces, such as its BMC.
func (x *Index) requestKeys(nodes nodeset.Set) logKeys {
	keys := logKeys{}
	for node := range nodes.All() {
		keys.addHardware(node, Host{MACs: x.inventory.Node(node).MACs})
		for _, i := range x.Named(node) {
			keys.addHardware(node, x.hosts[i])
		}
		for _, i := range x.Interfaces(node) {
			if x.hosts[i].Name == "" {
				keys.addHardware(node, x.hosts[i])
			}
		}
	}
	return keys
}

// addHardware adds the hardware addresses and the client identifier of one interface.
func (k logKeys) addHardware(node string, host Host) {
	for _, mac := range host.loggedMACs() {
		k.addIdentifier(node, mac)
	}
	k.addIdentifier(node, host.ClientID)
}

func (k logKeys) addIdentifier(node string, id net.HardwareAddr) {
	if len(id) > 1 { // a single byte would match any number
		k[id.String()] = node
	}
}

// nodeIn returns the first node that a line is about, or nothing.
func (k logKeys) nodeIn(line string) string {
	// Before the tag stands the name of the server, which may be a node too.
	if tag := serverTag.FindStringIndex(line); tag != nil {
		line = line[tag[0]:]
	}
	previous := ""
	for word := range strings.FieldsFuncSeq(line, separatesWords) {
		key := strings.ToLower(strings.TrimRight(word, ".:"))
		node, known := k[key]
		if known && previous != "via" { // after via stands a relay, and not the client
			return node
		}
		previous = word
	}
	return ""
}

func separatesWords(r rune) bool { return r <= ' ' || strings.ContainsRune(`()[],=;"'/`, r) }

package cluster

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/clusterctl/clusterctl/bmc/pdu"
	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/internal/inventory"
	"github.com/clusterctl/clusterctl/pkg/transport"
)

// maxConcurrentPDUs is how many PDUs are talked to at once.
const maxConcurrentPDUs = 32

// PDU returns the client for the racks' power distribution units. It sends nothing
// yet. Its plans take [Cluster.Gate], and it has the site's [Cluster.Checks].
func (c *Cluster) PDU() (*pdu.Client, error) { return c.pdu() }

func (c *Cluster) newPDU() (*pdu.Client, error) {
	snmp := c.settings.BMC.PDU.SNMP
	if snmp.Credential == "" {
		return nil, c.missingSetting("bmc.pdu.snmp.credential is not set; " +
			"name the credential whose password is the community, or the account of SNMPv3")
	}
	outlets, err := c.outletsByNode()
	if err != nil {
		return nil, err
	}
	o := pdu.Options{
		Outlets:        outlets,
		Credential:     c.snmpCredential,
		CredentialName: snmp.Credential,
		Security:       snmp.Security(),
		Addresses:      map[string]string{},
		Timeout:        snmp.Timeout,
		MaxConcurrent:  c.protocolLimit(maxConcurrentPDUs),
		LoopbackOnly:   c.options.LoopbackOnly,
		PowerOnBatch:   c.settings.Safety.PowerOnBatch,
		PowerOnStagger: c.settings.Safety.PowerOnStagger,
		Checks:         c.Checks(),
	}
	for name, address := range snmp.Addresses {
		host := inventory.SameHost(c.inPDUDomain(name))
		o.Addresses[host] = address
	}
	if len(snmp.OIDs) > 0 {
		o.MIB, _ = pdu.ParseMIB(snmp.OIDs) // Open has checked them
	}
	return pdu.New(o)
}

func (c *Cluster) snmpCredential(ctx context.Context) (pdu.Credential, error) {
	snmp := c.settings.BMC.PDU.SNMP
	username, password, err := c.Credential(ctx, snmp.Credential)
	if err != nil {
		return pdu.Credential{}, err
	}
	credential := pdu.Credential{Username: username, Password: password}
	if snmp.PrivacyCredential != "" && snmp.Security().Version3 {
		_, credential.PrivacyPassword, err = c.Credential(ctx, snmp.PrivacyCredential)
	}
	return credential, err
}

// outletsByNode returns the outlets of all nodes. It fails if the PDU of any outlet
// has no name, since that outlet might be shared with other nodes.
func (c *Cluster) outletsByNode() (map[string][]pdu.Outlet, error) {
	outlets := map[string][]pdu.Outlet{}
	for name := range c.inventory.Names.All() {
		node := c.inventory.Node(name)
		for _, outlet := range node.Outlets {
			host, err := c.pduHost(outlet.PDU, node.Attributes["rack"])
			if err != nil {
				return nil, fmt.Errorf("the outlets of %s: %w", name, err)
			}
			outlets[name] = append(outlets[name], pdu.Outlet{PDU: inventory.SameHost(host), Number: outlet.Outlet})
		}
	}
	return outlets, nil
}

// pduHost returns the host name of a PDU as the inventory writes it. Digits, or a single
// letter as for the feeds A and B, number a PDU of the rack. Anything else is a host.
func (c *Cluster) pduHost(written, rack string) (string, error) {
	isNumber := len(written) == 1 || leadingDigits(written) == len(written)
	if isNumber {
		return c.numberedPDUHost(written, rack)
	}
	return c.inPDUDomain(written), transport.CheckHost(written)
}

// numberedPDUHost returns the host name that bmc.pdu.nameFormat gives a rack's PDU.
func (c *Cluster) numberedPDUHost(number, rack string) (string, error) {
	format := c.settings.BMC.PDU.NameFormat
	if format == "" {
		return "", usagef("bmc.pdu.nameFormat is not set; " +
			"write a PDU's name with %%s for its number and its rack, such as pdu%%s-%%s")
	}
	if rack == "" || number == "" {
		return "", usagef("the name of PDU %q needs a number and a rack; "+
			"give the node a rack, or the PDU's host name", number)
	}
	host := c.inPDUDomain(fmt.Sprintf(format, number, rack))
	return host, transport.CheckHost(host)
}

// inPDUDomain adds bmc.pdu.domain to a short name. The setting is a key of domains, or a domain.
func (c *Cluster) inPDUDomain(name string) string {
	domain := c.settings.BMC.PDU.Domain
	if domain == "" || strings.ContainsAny(name, ".:") {
		return name
	}
	domain = cmp.Or(c.settings.Domains[domain], domain)
	return name + "." + strings.TrimPrefix(domain, ".")
}

// A RackPDU is a PDU, and the nodes of one rack that it feeds.
type RackPDU struct {
	Rack  string
	Host  string
	Nodes nodeset.Set
	// Assumed says that no outlet is recorded in the rack, so that the rack is taken
	// to have the one PDU number 1.
	Assumed bool
}

// PDUs lists the PDUs by rack and name, from the configuration alone. The PDUs of
// nodes without a rack come first.
func (c *Cluster) PDUs() ([]RackPDU, error) {
	outlets, err := c.outletsByNode()
	if err != nil {
		return nil, err
	}
	rackless := c.inventory.Names.Filter(func(name string) bool {
		return c.inventory.Node(name).Attributes["rack"] == ""
	})
	pdus := recordedPDUs(Rack{Nodes: rackless}, outlets)
	for _, rack := range c.Racks() {
		ofRack := recordedPDUs(rack, outlets)
		if len(ofRack) == 0 {
			ofRack = c.assumedPDUs(rack)
		}
		pdus = append(pdus, ofRack...)
	}
	return pdus, nil
}

// recordedPDUs returns the PDUs that the outlets of a rack's nodes belong to.
func recordedPDUs(rack Rack, outlets map[string][]pdu.Outlet) []RackPDU {
	nodesByHost := map[string][]string{}
	for node := range rack.Nodes.All() {
		for _, outlet := range outlets[node] {
			nodesByHost[outlet.PDU] = append(nodesByHost[outlet.PDU], node)
		}
	}
	var pdus []RackPDU
	for _, host := range slices.SortedFunc(maps.Keys(nodesByHost), compareNaturally) {
		pdus = append(pdus, RackPDU{Rack: rack.Name, Host: host, Nodes: nodeset.OfValid(nodesByHost[host]...)})
	}
	return pdus
}

// assumedPDUs returns a rack's PDU number 1. It returns none if there is no
// bmc.pdu.nameFormat, or if the rack's name cannot be part of a host name.
func (c *Cluster) assumedPDUs(rack Rack) []RackPDU {
	host, err := c.numberedPDUHost("1", rack.Name)
	if err != nil {
		return nil
	}
	return []RackPDU{{Rack: rack.Name, Host: inventory.SameHost(host), Nodes: rack.Nodes, Assumed: true}}
}

// PDUTarget returns the way to the command line of a rack's PDU, as bmc.pdu.user.
// The rack need not be in the inventory.
func (c *Cluster) PDUTarget(number, rack string) (transport.Target, error) {
	if known, err := c.Rack(rack); err == nil {
		rack = known.Name
	}
	host, err := c.numberedPDUHost(number, rack)
	if err != nil {
		return transport.Target{}, err
	}
	return transport.Target{Name: host, Host: host, User: c.settings.BMC.PDU.User, Shared: true}, nil
}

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
	"github.com/clusterctl/clusterctl/pkg/fault"
	"github.com/clusterctl/clusterctl/pkg/internal/inventory"
	"github.com/clusterctl/clusterctl/pkg/transport"
)

// PDU returns the client for the racks' power distribution units. It sends nothing
// yet. Its plans take [Cluster.Gate], and it has the site's [Cluster.Checks].
func (c *Cluster) PDU() (*pdu.Client, error) { return c.pdu() }

func (c *Cluster) newPDU() (*pdu.Client, error) {
	const maxConcurrent = 32
	s := c.settings.BMC.PDU.SNMP
	if s.Credential == "" {
		return nil, cmp.Or(c.RequireSite(), fault.Errorf(fault.Usage,
			"bmc.pdu.snmp.credential is not set; name the credential whose password is the community, or the account of SNMPv3"))
	}
	o := pdu.Options{
		Credential: c.snmpCredential, CredentialName: s.Credential, Security: s.Security(), Addresses: map[string]string{},
		Timeout: s.Timeout, MaxConcurrent: min(maxConcurrent, cmp.Or(c.options.Fanout, maxConcurrent)), LoopbackOnly: c.options.LoopbackOnly,
		PowerOnBatch: c.settings.Safety.PowerOnBatch, PowerOnStagger: c.settings.Safety.PowerOnStagger,
		Checks: c.Checks(),
	}
	for name, address := range s.Addresses {
		o.Addresses[inventory.SameHost(c.inPDUDomain(name))] = address
	}
	if len(s.OIDs) > 0 {
		o.MIB, _ = pdu.ParseMIB(s.OIDs) // Open has checked them
	}
	var err error
	if o.Outlets, err = c.outlets(); err != nil {
		return nil, err
	}
	return pdu.New(o)
}

func (c *Cluster) snmpCredential(ctx context.Context) (credential pdu.Credential, err error) {
	s := c.settings.BMC.PDU.SNMP
	credential.Username, credential.Password, err = c.Credential(ctx, s.Credential)
	if err == nil && s.PrivacyCredential != "" && s.Security().Version3 {
		_, credential.PrivacyPassword, err = c.Credential(ctx, s.PrivacyCredential)
	}
	return credential, err
}

// outlets fails if any cannot be placed, since it might be shared with the others.
func (c *Cluster) outlets() (map[string][]pdu.Outlet, error) {
	outlets := map[string][]pdu.Outlet{}
	for name := range c.inventory.Names.All() {
		node := c.inventory.Node(name)
		for _, outlet := range node.Outlets {
			host, err := c.pduName(outlet.PDU, node.Attributes["rack"])
			if err != nil {
				return nil, fmt.Errorf("the outlets of %s: %w", name, err)
			}
			outlets[name] = append(outlets[name], pdu.Outlet{PDU: inventory.SameHost(host), Number: outlet.Outlet})
		}
	}
	return outlets, nil
}

// pduName takes digits, and a single letter as for the feeds A and B, for a PDU of
// the rack. Anything else is a host.
func (c *Cluster) pduName(which, rack string) (string, error) {
	if len(which) > 1 && strings.Trim(which, "0123456789") != "" {
		return c.inPDUDomain(which), transport.CheckHost(which)
	}
	return c.numberedPDU(which, rack)
}

func (c *Cluster) numberedPDU(number, rack string) (string, error) {
	format := c.settings.BMC.PDU.NameFormat
	if format == "" {
		return "", fault.Errorf(fault.Usage, "bmc.pdu.nameFormat is not set; write a PDU's name with %%s for its number and its rack, such as pdu%%s-%%s")
	} else if rack == "" || number == "" {
		return "", fault.Errorf(fault.Usage, "the name of PDU %q needs a number and a rack; give the node a rack, or the PDU's host name", number)
	}
	name := c.inPDUDomain(fmt.Sprintf(format, number, rack))
	return name, transport.CheckHost(name)
}

func (c *Cluster) inPDUDomain(name string) string {
	domain := c.settings.BMC.PDU.Domain
	if domain == "" || strings.ContainsAny(name, ".:") {
		return name
	}
	return name + "." + strings.TrimPrefix(cmp.Or(c.settings.Domains[domain], domain), ".")
}

// A RackPDU is a PDU, and the nodes of one rack that it feeds.
type RackPDU struct {
	Rack, Host string
	Nodes      nodeset.Set
	// Assumed says that no outlet is recorded in the rack, so that it is taken to
	// have the one PDU number 1.
	Assumed bool
}

// PDUs lists the PDUs by rack and name, from the configuration alone. Those of
// nodes without a rack come first.
func (c *Cluster) PDUs() ([]RackPDU, error) {
	outlets, err := c.outlets()
	if err != nil {
		return nil, err
	}
	rackless := c.inventory.Names.Filter(func(name string) bool { return c.inventory.Node(name).Attributes["rack"] == "" })
	var pdus []RackPDU
	for _, rack := range append([]Rack{{Nodes: rackless}}, c.Racks()...) {
		fed := map[string][]string{}
		for node := range rack.Nodes.All() {
			for _, outlet := range outlets[node] {
				fed[outlet.PDU] = append(fed[outlet.PDU], node)
			}
		}
		for _, host := range slices.SortedFunc(maps.Keys(fed), compareNaturally) {
			pdus = append(pdus, RackPDU{Rack: rack.Name, Host: host, Nodes: setOfKnown(fed[host])})
		}
		if len(fed) > 0 || rack.Name == "" || c.settings.BMC.PDU.NameFormat == "" {
			continue
		}
		// A rack whose name cannot be part of a host's has no PDU by that rule.
		if host, err := c.numberedPDU("1", rack.Name); err == nil {
			pdus = append(pdus, RackPDU{rack.Name, inventory.SameHost(host), rack.Nodes, true})
		}
	}
	return pdus, nil
}

// PDUTarget returns the way to the command line of a rack's PDU, as bmc.pdu.user.
// The rack need not be in the inventory.
func (c *Cluster) PDUTarget(number, rack string) (transport.Target, error) {
	if known, err := c.Rack(rack); err == nil {
		rack = known.Name
	}
	host, err := c.numberedPDU(number, rack)
	return transport.Target{Name: host, Host: host, User: c.settings.BMC.PDU.User, Shared: true}, err
}

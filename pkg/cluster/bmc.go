package cluster

import (
	"cmp"
	"context"
	"crypto/tls"
	"net"
	"net/netip"
	"path/filepath"
	"strings"

	"github.com/clusterctl/clusterctl/bmc"
	"github.com/clusterctl/clusterctl/pkg/fault"
	"github.com/clusterctl/clusterctl/pkg/internal/config"
)

const pinsFile, systemsFile = "bmc-pins.json", "bmc-systems.json"

var tlsVersions = map[string]uint16{"1.0": tls.VersionTLS10, "1.1": tls.VersionTLS11, "1.2": tls.VersionTLS12, "1.3": tls.VersionTLS13}

// BMC returns the client for the nodes' service processors. Its plans take
// [Cluster.Gate], and it has the site's [Cluster.Checks].
func (c *Cluster) BMC() (*bmc.Client, error) { return c.bmc() }

func (c *Cluster) newBMC() (*bmc.Client, error) {
	r, i := c.settings.BMC.Redfish, c.settings.BMC.IPMI
	o := bmc.Options{
		Locate: c.BMCEndpoint, Credential: c.bmcCredential, Note: c.options.Note, Restricted: c.options.Restricted,
		PowerOnBatch: c.settings.Safety.PowerOnBatch, PowerOnStagger: c.settings.Safety.PowerOnStagger,
		Checks: c.Checks(),
		Redfish: bmc.RedfishOptions{
			Timeout: r.Timeout, MaxConcurrent: min(r.MaxConcurrent, cmp.Or(c.options.Fanout, r.MaxConcurrent)),
			CAFile: r.CAFile, PinFile: r.PinStore, ReadOnly: c.options.DryRun,
		},
		IPMI: bmc.IPMIOptions{
			Backend: bmc.Backend(i.Backend), Timeout: i.Timeout, Runner: c.Runner(),
			MaxConcurrent: min(i.MaxConcurrent, cmp.Or(c.options.Fanout, i.MaxConcurrent)), IpmipowerFanout: c.options.Fanout,
			IpmitoolPath: i.IPMIToolPath, IpmipowerPath: i.IPMIPowerPath, Version15: strings.EqualFold(i.Driver, "lan"),
		},
	}
	// A simulated cluster has new ports each time, so nothing is worth remembering.
	if dir := c.state.dir; dir != "" && !c.options.LoopbackOnly {
		o.Redfish.PinFile, o.Redfish.SystemFile = cmp.Or(r.PinStore, filepath.Join(dir, pinsFile)), filepath.Join(dir, systemsFile)
	}
	if c.options.LoopbackOnly {
		o.Redfish.Dial, o.IPMI.Dial = dialLoopbackBMC, dialLoopbackBMC
		o.Note = nil // or every command would tell of new pins
	}
	if i.Via == "" {
		o.IPMI.Backend = cmp.Or(o.IPMI.Backend, bmc.Native)
	}
	var err error
	if o.IPMI.Target, err = c.Role(cmp.Or(i.Via, config.LocalRole)); err != nil {
		return nil, err
	}
	if r.Via != "" && r.Via != config.LocalRole {
		via, err := c.Role(r.Via)
		if err != nil {
			return nil, err
		}
		o.Redfish.Dial = func(ctx context.Context, _, address string) (net.Conn, error) { return c.ssh.Dial(ctx, via, address) }
	}
	return bmc.New(o)
}

func dialLoopbackBMC(ctx context.Context, network, address string) (net.Conn, error) {
	if network == "udp" {
		return nil, fault.Errorf(fault.Usage, "simulated BMCs speak only Redfish, and have no console")
	}
	if endpoint, err := netip.ParseAddrPort(address); err != nil || !endpoint.Addr().IsLoopback() {
		return nil, fault.Errorf(fault.Usage, "a simulated cluster reaches only loopback addresses, and not %s", address)
	}
	return new(net.Dialer).DialContext(ctx, network, address)
}

// BMCEndpoint returns where a node's BMC is, with the settings of its vendor applied.
func (c *Cluster) BMCEndpoint(node string) (bmc.Endpoint, error) {
	var attributes map[string]string
	if n := c.inventory.Node(node); n != nil {
		attributes = n.Attributes
	} else if c.options.Restricted {
		return bmc.Endpoint{}, outsideSite(node)
	}
	site := c.settings.BMC
	vendor, exact := site.Vendors[attributes["vendor"]]
	if !exact {
		vendor = site.Vendors[strings.ToLower(attributes["vendor"])]
	}
	e := bmc.Endpoint{
		Address: c.BMCAddress(node), Credential: cmp.Or(vendor.Credential, site.Credential),
		System: attributes["redfishSystem"], SystemPath: cmp.Or(vendor.SystemPath, site.Redfish.SystemPath), ResetTypes: vendor.ResetTypes,
		MinTLSVersion: tlsVersions[cmp.Or(vendor.MinTLSVersion, site.Redfish.MinTLSVersion)], LegacyCiphers: vendor.LegacyCiphers,
	}
	order := site.Order
	if len(vendor.Order) > 0 {
		order = vendor.Order
	}
	for _, protocol := range order {
		e.Order = append(e.Order, bmc.Protocol(protocol))
	}
	if e.Address == "" {
		return e, fault.Errorf(fault.Usage, "%s has no BMC address; give it a bmcAddress in the inventory, or a naming rule with bmc", node)
	}
	return e, nil
}

func (c *Cluster) bmcCredential(ctx context.Context, name string) (bmc.Credential, error) {
	if name == "" {
		return bmc.Credential{}, fault.Errorf(fault.Usage, "no BMC credential is named; set bmc.credential to one of the site's credentials")
	}
	username, password, err := c.Credential(ctx, name)
	return bmc.Credential{Username: username, Password: password}, err
}

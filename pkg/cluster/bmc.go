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
	"github.com/clusterctl/clusterctl/pkg/internal/config"
)

// These files of the state directory hold what was learnt about the BMCs.
const (
	pinsFile     = "bmc-pins.json"
	systemsFile  = "bmc-systems.json"
	refusalsFile = "bmc-refusals.json"
)

var tlsVersions = map[string]uint16{
	"1.0": tls.VersionTLS10,
	"1.1": tls.VersionTLS11,
	"1.2": tls.VersionTLS12,
	"1.3": tls.VersionTLS13,
}

var bootModes = map[string]bmc.BootMode{"uefi": bmc.UEFI, "legacy": bmc.Legacy}

// BMC returns the client for the nodes' service processors. Its plans take
// [Cluster.Gate], and it has the site's [Cluster.Checks].
func (c *Cluster) BMC() (*bmc.Client, error) { return c.bmc() }

// BMCWith is [Cluster.BMC] with one of the site's credentials in place of those that the settings name.
func (c *Cluster) BMCWith(credential string) (*bmc.Client, error) {
	if _, err := c.credentialNamed(credential); err != nil {
		return nil, err
	}
	client, err := c.BMC()
	if err != nil {
		return nil, err
	}
	return client.WithCredential(credential), nil
}

func (c *Cluster) newBMC() (*bmc.Client, error) {
	ipmi, err := c.ipmiOptions()
	if err != nil {
		return nil, err
	}
	redfish, err := c.redfishOptions()
	if err != nil {
		return nil, err
	}
	o := bmc.Options{
		Locate:         c.BMCEndpoint,
		NodeCredential: c.bmcCredential,
		Note:           c.options.Note,
		OnHeldUp:       c.noteBMCLimit,
		Restricted:     c.options.Restricted,
		PowerOnBatch:   c.settings.Safety.PowerOnBatch,
		PowerOnStagger: c.settings.Safety.PowerOnStagger,
		Checks:         c.Checks(),
		Redfish:        redfish,
		IPMI:           ipmi,
	}
	if c.options.LoopbackOnly {
		o.Note = nil // or every command would tell of new pins
	} else if c.state.dir != "" {
		o.RefusalFile = filepath.Join(c.state.dir, refusalsFile)
	}
	return bmc.New(o)
}

func (c *Cluster) redfishOptions() (bmc.RedfishOptions, error) {
	settings := c.settings.BMC.Redfish
	o := bmc.RedfishOptions{
		Timeout:       settings.Timeout,
		MaxConcurrent: c.protocolLimit(settings.MaxConcurrent),
		CAFile:        settings.CAFile,
		PinFile:       settings.PinStore,
		ReadOnly:      c.options.DryRun,
	}
	switch {
	case c.options.LoopbackOnly:
		// A simulated cluster has new ports each time, so nothing is worth remembering.
		o.Dial = dialLoopbackBMC
	case c.state.dir != "":
		o.PinFile = cmp.Or(settings.PinStore, filepath.Join(c.state.dir, pinsFile))
		o.SystemFile = filepath.Join(c.state.dir, systemsFile)
	}
	if !c.options.LoopbackOnly {
		o.Team = c.bmcTeamOptions()
	}
	if settings.Via == "" || settings.Via == config.LocalRole {
		return o, nil
	}
	via, err := c.Role(settings.Via)
	if err != nil {
		return o, err
	}
	o.Dial = func(ctx context.Context, _, address string) (net.Conn, error) {
		return c.ssh.Dial(ctx, via, address)
	}
	return o, nil
}

func (c *Cluster) bmcTeamOptions() bmc.TeamOptions {
	dir := c.TeamDir()
	if dir == nil {
		return bmc.TeamOptions{}
	}
	o := bmc.TeamOptions{Dir: dir, Operator: c.Operator()}
	if c.state.dir != "" {
		o.PinCopyFile = filepath.Join(c.state.dir, "team-pins-"+hashedName(dir.Path())+".json")
	}
	return o
}

func (c *Cluster) ipmiOptions() (bmc.IPMIOptions, error) {
	settings := c.settings.BMC.IPMI
	target, err := c.Role(cmp.Or(settings.Via, config.LocalRole))
	if err != nil {
		return bmc.IPMIOptions{}, err
	}
	o := bmc.IPMIOptions{
		Backend:         bmc.Backend(settings.Backend),
		Timeout:         settings.Timeout,
		Runner:          c.Runner(),
		Target:          target,
		MaxConcurrent:   c.protocolLimit(settings.MaxConcurrent),
		IpmipowerFanout: c.options.Fanout,
		IpmitoolPath:    settings.IPMIToolPath,
		IpmipowerPath:   settings.IPMIPowerPath,
		Version15:       strings.EqualFold(settings.Driver, "lan"),
	}
	if settings.Via == "" {
		o.Backend = cmp.Or(o.Backend, bmc.Native)
	}
	if c.options.LoopbackOnly {
		o.Dial = dialLoopbackBMC
	}
	return o, nil
}

// dialLoopbackBMC reaches the BMCs of a simulated cluster, and nothing else.
func dialLoopbackBMC(ctx context.Context, network, address string) (net.Conn, error) {
	if network == "udp" {
		return nil, usagef("simulated BMCs speak only Redfish, and have no console")
	}
	endpoint, err := netip.ParseAddrPort(address)
	if err != nil || !endpoint.Addr().IsLoopback() {
		return nil, usagef("a simulated cluster reaches only loopback addresses, and not %s", address)
	}
	return new(net.Dialer).DialContext(ctx, network, address)
}

// BMCEndpoint returns where a node's BMC is, with the settings of its vendor applied.
func (c *Cluster) BMCEndpoint(node string) (bmc.Endpoint, error) {
	var attributes map[string]string
	if recorded := c.inventory.Node(node); recorded != nil {
		attributes = recorded.Attributes
	} else if c.options.Restricted {
		return bmc.Endpoint{}, outsideSite(node)
	}

	site := c.settings.BMC
	vendor, exact := site.Vendors[attributes["vendor"]]
	if !exact {
		vendor = site.Vendors[strings.ToLower(attributes["vendor"])]
	}
	endpoint := bmc.Endpoint{
		Address:       c.BMCAddress(node),
		Credential:    cmp.Or(vendor.Credential, site.Credential),
		System:        attributes["redfishSystem"],
		SystemPath:    cmp.Or(vendor.SystemPath, site.Redfish.SystemPath),
		ResetTypes:    vendor.ResetTypes,
		MinTLSVersion: tlsVersions[cmp.Or(vendor.MinTLSVersion, site.Redfish.MinTLSVersion)],
		LegacyCiphers: vendor.LegacyCiphers,
		BootMode:      bootModes[cmp.Or(vendor.BootMode, site.BootMode)],
		Session:       cmp.Or(vendor.Auth, site.Redfish.Auth) == "session",
		KgCredential:  cmp.Or(vendor.KgCredential, site.IPMI.KgCredential),
		Privilege:     bmc.Privilege(cmp.Or(vendor.Privilege, site.IPMI.Privilege)),
	}
	order := site.Order
	if len(vendor.Order) > 0 {
		order = vendor.Order
	}
	for _, protocol := range order {
		endpoint.Order = append(endpoint.Order, bmc.Protocol(protocol))
	}
	if endpoint.Address == "" {
		return endpoint, noBMCAddress(node)
	}
	return endpoint, nil
}

func noBMCAddress(node string) error {
	return usagef("%s has no BMC address; give it a bmcAddress in the inventory, or a naming rule with bmc", node)
}

func (c *Cluster) bmcCredential(ctx context.Context, name, node string) (bmc.Credential, error) {
	if name == "" {
		return bmc.Credential{}, usagef("no BMC credential is named; set bmc.credential to one of the site's credentials")
	}
	username, password, err := c.nodeCredential(ctx, name, node)
	return bmc.Credential{Username: username, Password: password}, err
}

// bmcUses reports whether the settings name a credential for a node's BMC.
func (c *Cluster) bmcUses(node, credential string) bool {
	endpoint, err := c.BMCEndpoint(node)
	return err == nil && (endpoint.Credential == credential || endpoint.KgCredential == credential)
}

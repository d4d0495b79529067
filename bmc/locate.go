package bmc

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"slices"
	"strconv"
	"strings"

	"github.com/clusterctl/clusterctl/bmc/internal/ipmi"
	"github.com/clusterctl/clusterctl/pkg/fault"
	"github.com/clusterctl/clusterctl/pkg/secrets"
	"github.com/clusterctl/clusterctl/pkg/transport"
)

const httpsPort = 443

// A BMC is the service processor of one node. Its methods pass no safety gate, but
// [BMC.SetPower] asks the guard. It is safe for concurrent use.
type BMC struct {
	client *Client
	node   string
	// endpoint has the protocols to try in its Order, which is never empty here.
	endpoint Endpoint
	host     string
	// port is zero if each protocol has its usual port.
	port int
	// credential and kg are set by fetchCredential.
	credential Credential
	kg         secrets.Value
}

// BMC finds a node's address and credential, and connects to nothing.
func (c *Client) BMC(ctx context.Context, node string) (*BMC, error) {
	b, err := c.locate(node)
	if err != nil {
		return nil, err
	}
	if err := b.fetchCredential(ctx, map[string]error{}); err != nil {
		return nil, err
	}
	return b, nil
}

// WebURL returns the address of the web interface of a node's BMC.
func (c *Client) WebURL(node string) (string, error) {
	b, err := c.locate(node)
	if err != nil {
		return "", err
	}
	host := strings.Replace(b.address(), "%", "%25", 1) // the zone of an IPv6 address
	return "https://" + host + "/", nil
}

// locate returns a node's BMC, which has no credential yet.
func (c *Client) locate(node string) (*BMC, error) {
	endpoint, err := c.options.Locate(node)
	if err != nil {
		return nil, atLeast(fault.Usage, err)
	}
	if endpoint.Address == "" {
		return nil, fault.Errorf(fault.Usage, "%s has no BMC address", node)
	}
	if err := endpoint.check(); err != nil {
		return nil, err
	}
	host, port, err := splitAddress(endpoint.Address)
	if err != nil {
		return nil, err
	}
	endpoint.Order, err = c.protocolsFor(node, endpoint)
	if err != nil {
		return nil, err
	}
	endpoint.Credential = cmp.Or(c.credentialName, endpoint.Credential)
	return &BMC{client: c, node: node, endpoint: endpoint, host: host, port: port}, nil
}

// splitAddress reads an [Endpoint.Address]. The port is zero if the address has none, or has
// the usual port of either protocol.
func splitAddress(address string) (host string, port int, err error) {
	host, portText, err := net.SplitHostPort(address)
	switch {
	case err == nil:
		number, err := strconv.ParseUint(portText, 10, 16)
		if err != nil || number == 0 {
			return "", 0, fault.Errorf(fault.Usage,
				"the BMC address %q has no port from 1 to 65535 after its colon", address)
		}
		if number != httpsPort && number != ipmi.DefaultPort {
			port = int(number)
		}
	case strings.HasPrefix(address, "[") && strings.HasSuffix(address, "]"):
		host = address[1 : len(address)-1]
	default:
		host = address
	}
	if err := transport.CheckHost(host); err != nil {
		return "", 0, fmt.Errorf("the BMC address: %w", err)
	}
	if !strings.Contains(host, "%") { // case matters in the zone of an IPv6 address
		host = strings.ToLower(host)
	}
	return host, port, nil
}

// protocolsFor returns the protocols to try for a node, in order.
func (c *Client) protocolsFor(node string, e Endpoint) ([]Protocol, error) {
	for _, protocol := range e.Order {
		if protocol != Redfish && protocol != IPMI {
			return nil, fault.Errorf(fault.Usage, "%q is not a BMC protocol; use redfish or ipmi", protocol)
		}
	}
	// IPMI cannot choose among the systems of a BMC, so it is used for one only if the
	// endpoint asks for nothing else.
	needsRedfish := e.System != "" && !slices.Equal(e.Order, []Protocol{IPMI})
	switch {
	case needsRedfish && c.ipmiOnly && !c.wholeBMC:
		return nil, fault.Errorf(fault.Usage,
			"%s is the system %s of its BMC, and IPMI might reach another; "+
				"use Redfish, or if the BMC has only this node, write systemPath in place of redfishSystem",
			node, e.System)
	case c.ipmiOnly:
		return []Protocol{IPMI}, nil
	case needsRedfish:
		return []Protocol{Redfish}, nil
	case len(e.Order) == 0:
		return []Protocol{Redfish, IPMI}, nil
	default:
		return e.Order, nil
	}
}

// address returns the host, with the port unless that is the usual one. It identifies the BMC
// in the stores and in messages.
func (b *BMC) address() string { return strings.TrimSuffix(b.httpsAddress(), ":443") }

func (b *BMC) httpsAddress() string {
	return net.JoinHostPort(b.host, strconv.Itoa(cmp.Or(b.port, httpsPort)))
}

// Via says, for a preview, how a change travels: "redfish, else ipmi, with credential bmc".
func (b *BMC) Via() string {
	o := b.client.options.IPMI
	var ways []string
	for _, protocol := range b.endpoint.Order {
		way := string(protocol)
		if protocol == IPMI && o.Backend != Native {
			way += fmt.Sprintf(" (%s on %s)", o.Backend, cmp.Or(o.Target.Name, o.Target.Host))
		}
		ways = append(ways, way)
	}
	via := strings.Join(ways, ", else ")
	if len(ways) > 1 {
		via += ","
	}
	if b.endpoint.Credential == "" {
		return via + " as " + b.credential.Username
	}
	return via + " with credential " + b.endpoint.Credential
}

// Package pdu reads and switches rack power distribution units over SNMP.
//
// A [Client] knows where nodes are plugged in. [Client.Status] reads the load and
// the outlets of PDUs, and [Client.PlanPower] puts a power action on nodes'
// outlets behind the safety gate. APC's PowerNet tables are built in, and a [MIB]
// describes any other make.
//
// A read that gets no answer is sent again. A command is never sent twice.
package pdu

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"net"
	"slices"
	"strings"
	"time"

	"github.com/clusterctl/clusterctl/pkg/change"
	"github.com/clusterctl/clusterctl/pkg/fault"
	"github.com/clusterctl/clusterctl/pkg/secrets"
)

// An Outlet is a socket of a PDU.
type Outlet struct {
	PDU    string // a host name or address
	Number int    // from 1
}

// String returns pdu1-r01/4.
func (o Outlet) String() string { return fmt.Sprintf("%s/%d", o.PDU, o.Number) }

// A Credential is a community for version 2c, and an account for version 3.
type Credential struct {
	Username string
	// Password is the community in version 2c, and authenticates the user in version 3.
	Password secrets.Value
	// PrivacyPassword encrypts version 3. If it is empty, Password does.
	PrivacyPassword secrets.Value
}

// Options describe a site's PDUs. Only Credential is required.
type Options struct {
	// Outlets says where each node is plugged in. List all nodes, and not only those
	// to be switched, so that the client knows which outlets feed several nodes.
	Outlets map[string][]Outlet
	// Addresses gives the host, or host:port, of PDUs that are not found by name.
	Addresses map[string]string

	// Credential is called once for each reading or plan.
	Credential func(context.Context) (Credential, error)
	// CredentialName names the credential in previews.
	CredentialName string
	// Security chooses the version of SNMP.
	Security Security
	// MIB replaces APC's tables.
	MIB *MIB

	// Checks keep actions on outlets from nodes that would lose something. A client from
	// a cluster has the site's. Without Checks.Jobs, the preview of each action that stops
	// nodes lists the job check as not made.
	Checks change.Checks

	// Timeout is how long a PDU has to answer; 6 s if zero.
	Timeout time.Duration
	// MaxConcurrent bounds the requests under way, over all calls; 32 if zero.
	MaxConcurrent int
	// PowerOnBatch is the most nodes that are switched on together; 8 if zero.
	PowerOnBatch int
	// PowerOnStagger is the pause between such batches.
	PowerOnStagger time.Duration
	// LoopbackOnly refuses every other address, and looks up no name.
	LoopbackOnly bool
}

const (
	defaultTimeout       = 6 * time.Second
	defaultMaxConcurrent = 32
	defaultPowerOnBatch  = 8
	snmpPort             = "161"
)

// A Client works on PDUs. It is safe for concurrent use.
type Client struct {
	options Options
	// slots has a place for each request that may be under way.
	slots chan struct{}
	// nodesOn has the nodes that each outlet feeds.
	nodesOn map[outletID][]string
}

// An outletID identifies an outlet, however its PDU is spelt.
type outletID struct {
	address string
	number  int
}

// New checks the options. It sends nothing.
func New(o Options) (*Client, error) {
	if o.Credential == nil {
		return nil, fault.Errorf(fault.Usage, "a PDU client needs a Credential")
	}
	if err := o.Security.Check(); err != nil {
		return nil, err
	}
	if o.Timeout < 0 || o.MaxConcurrent < 0 || o.PowerOnBatch < 0 {
		return nil, fault.Errorf(fault.Usage, "a timeout or limit cannot be negative")
	}
	o.Timeout = cmp.Or(o.Timeout, defaultTimeout)
	o.MaxConcurrent = cmp.Or(o.MaxConcurrent, defaultMaxConcurrent)
	o.PowerOnBatch = cmp.Or(o.PowerOnBatch, defaultPowerOnBatch)

	c := &Client{options: o, slots: make(chan struct{}, o.MaxConcurrent), nodesOn: map[outletID][]string{}}
	for _, node := range slices.Sorted(maps.Keys(o.Outlets)) {
		for _, outlet := range o.Outlets[node] {
			if outlet.PDU == "" || outlet.Number < 1 {
				return nil, fault.Errorf(fault.Usage,
					"%s is plugged into %v, but an outlet has a PDU and a number from 1", node, outlet)
			}
			id := c.idOf(outlet)
			if !slices.Contains(c.nodesOn[id], node) {
				c.nodesOn[id] = append(c.nodesOn[id], node)
			}
		}
	}
	return c, nil
}

func (c *Client) idOf(o Outlet) outletID {
	return outletID{address: c.addressOf(o.PDU), number: o.Number}
}

// addressOf returns a PDU's host:port, in one spelling.
func (c *Client) addressOf(pdu string) string {
	address := cmp.Or(c.options.Addresses[pdu], pdu)
	host, port, err := net.SplitHostPort(address)
	if err != nil {
		host = strings.Trim(address, "[]")
		port = snmpPort
	}
	host = strings.ToLower(strings.TrimSuffix(host, "."))
	return net.JoinHostPort(host, port)
}

package bmc

import (
	"context"
	"crypto/x509"
	"fmt"
	"sync"

	"github.com/clusterctl/clusterctl/bmc/internal/ipmi"
	"github.com/clusterctl/clusterctl/pkg/fault"
)

// A Client reaches the BMCs of many nodes. It is safe for concurrent use, and
// needs no closing.
type Client struct {
	*clientState
	ipmiOnly bool
	// wholeBMC is for work on the BMC itself, which IPMI can do for any of the BMC's systems.
	wholeBMC bool
	// thorough has the health read from every page.
	thorough bool
	// credentialName, if set, replaces each [Endpoint.Credential].
	credentialName string
}

// clientState is what a Client shares with those that [Client.IPMIOnly] and [Client.WithCredential] return.
type clientState struct {
	options Options
	// roots verify the BMCs' certificates. If it is nil, certificates are pinned.
	roots *x509.CertPool
	// pins has the fingerprint of each BMC's certificate.
	pins pinStore
	// systemPaths has the discovered path of each BMC's system.
	systemPaths pathStore
	// systemPathsNote tells once that the file of systemPaths cannot be used.
	systemPathsNote sync.Once
	// refusals has the wrong passwords that changes of passwords have tried on each account.
	refusals *store
	// tools is nil for the Native backend.
	tools *ipmi.Tools
	// slots limit how many BMCs are talked to at once over each protocol.
	slots map[Protocol]semaphore

	// credentialLock guards credentials. It is held during a look-up, so that prompts come
	// one at a time.
	credentialLock semaphore
	credentials    map[string]Credential // by name

	mu       sync.Mutex
	machines map[string]*machine // by address
	newPins  map[string]string   // the fingerprints that no note has told of yet, by node
}

// New checks the options. It reads CAFile and the team's pins, and connects to nothing.
func New(o Options) (*Client, error) {
	if err := o.check(); err != nil {
		return nil, err
	}
	o.setDefaults()
	tools, err := newTools(o.IPMI)
	if err != nil {
		return nil, err
	}
	roots, err := readRoots(o.Redfish.CAFile)
	if err != nil {
		return nil, err
	}
	state := &clientState{
		options:     o,
		roots:       roots,
		pins:        newPinStore(o),
		systemPaths: newPathStore(o),
		refusals:    newStore(o.RefusalFile, "refusals", o.Redfish.ReadOnly),
		tools:       tools,
		slots: map[Protocol]semaphore{
			Redfish: make(semaphore, o.Redfish.MaxConcurrent),
			IPMI:    make(semaphore, o.IPMI.MaxConcurrent),
		},
		credentialLock: make(semaphore, 1),
		credentials:    map[string]Credential{},
		machines:       map[string]*machine{},
		newPins:        map[string]string{},
	}
	return &Client{clientState: state}, nil
}

// newTools returns the programs that speak IPMI, or nil if the backend needs none.
func newTools(o IPMIOptions) (*ipmi.Tools, error) {
	switch o.Backend {
	case Native:
		return nil, nil
	case Ipmitool, Ipmipower:
		return &ipmi.Tools{
			Runner:       o.Runner,
			Target:       o.Target,
			Ipmitool:     o.IpmitoolPath,
			Ipmipower:    o.IpmipowerPath,
			UseIpmipower: o.Backend == Ipmipower,
			Limit:        o.MaxConcurrent,
			Fanout:       o.IpmipowerFanout,
		}, nil
	default:
		return nil, fault.Errorf(fault.Usage, "%q is not an IPMI backend; use native, ipmitool or ipmipower", o.Backend)
	}
}

// IPMIOnly returns a Client that uses IPMI alone for what both protocols can do.
// It shares limits, credentials and pins with c.
func (c *Client) IPMIOnly() *Client {
	other := *c
	other.ipmiOnly = true
	return &other
}

// Thorough returns a Client whose health over Redfish trusts neither rollups nor remembered paths.
// That can take hundreds of requests a node. It shares limits, credentials and pins with c.
func (c *Client) Thorough() *Client {
	other := *c
	other.thorough = true
	return &other
}

// finishCall stores what a call has learnt about the BMCs, after an interrupt too.
func (c *Client) finishCall(ctx context.Context) {
	ctx = context.WithoutCancel(ctx)
	// The paths only save requests, so only a file that someone must see to is worth a note.
	if err := c.systemPaths.save(ctx, replaceStored); fault.Of(err) == fault.Usage {
		c.systemPathsNote.Do(func() {
			c.options.Note(fmt.Sprintf("the paths of systems are not remembered: %v", err))
		})
	}
	if err := c.refusals.save(ctx, replaceStored); err != nil {
		c.options.Note(fmt.Sprintf("refused passwords are not remembered, so another run could lock accounts: %v", err))
	}
	c.reportNewPins(ctx)
	c.pins.tidy(ctx)
}

// A semaphore has as many places as its capacity. A wait for a place can be cancelled.
type semaphore chan struct{}

// acquire waits for a place. It fails if ctx ends first, or has ended already.
func (s semaphore) acquire(ctx context.Context) error {
	if ctx.Err() != nil {
		return notSent(ctx.Err())
	}
	select {
	case s <- struct{}{}:
		return nil
	case <-ctx.Done():
		return notSent(ctx.Err())
	}
}

func (s semaphore) release() { <-s }

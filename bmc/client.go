package bmc

import (
	"cmp"
	"context"
	"crypto/x509"
	"fmt"
	"net"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/clusterctl/clusterctl/bmc/internal/ipmi"
	"github.com/clusterctl/clusterctl/pkg/fault"
	"github.com/clusterctl/clusterctl/pkg/transport"
)

const defaultLimit = 8

// A Client reaches the BMCs of many nodes. It is safe for concurrent use, and
// needs no closing.
type Client struct {
	*shared
	ipmiOnly bool
}

// shared is what a Client has in common with those derived from it.
type shared struct {
	options Options
	roots   *x509.CertPool // nil pins
	pins    *store
	systems *store
	tools   *ipmi.Tools // nil for Native
	slots   map[Protocol]chan struct{}

	systemsRefused sync.Once

	credentialTurn chan struct{} // guards credentials, so that prompts come one at a time
	credentials    map[string]Credential

	mu       sync.Mutex
	machines map[string]*machine // by address
	pinned   map[string]string   // fingerprints that no note has told of, by node
}

// A machine is what a Client knows about the BMC at one address.
type machine struct {
	turn chan struct{}
	// refusals, by credential, is guarded by shared.mu.
	refusals map[string]refusal
}

type refusal struct {
	err error
	at  time.Time
}

// New checks the options. It reads CAFile, and connects to nothing.
func New(o Options) (*Client, error) {
	switch {
	case o.Credential == nil:
		return nil, fault.Errorf(fault.Usage, "bmc: Options.Credential is not set")
	case min(o.Redfish.MaxConcurrent, o.IPMI.MaxConcurrent, o.IPMI.IpmipowerFanout, o.PowerOnBatch) < 0, min(o.Redfish.Timeout, o.IPMI.Timeout) < 0:
		return nil, fault.Errorf(fault.Usage, "bmc: a limit or a timeout is negative")
	}
	o.setDefaults()
	s := &shared{
		options: o,
		pins:    newStore(o.Redfish.PinFile, "pins", o.Redfish.ReadOnly),
		systems: newStore(o.Redfish.SystemFile, "systems", o.Redfish.ReadOnly),
		slots: map[Protocol]chan struct{}{
			Redfish: make(chan struct{}, o.Redfish.MaxConcurrent), IPMI: make(chan struct{}, o.IPMI.MaxConcurrent),
		},
		credentialTurn: make(chan struct{}, 1), credentials: map[string]Credential{},
		machines: map[string]*machine{}, pinned: map[string]string{},
	}
	switch i := o.IPMI; i.Backend {
	case Native:
	case Ipmitool, Ipmipower:
		s.tools = &ipmi.Tools{
			Runner: i.Runner, Target: i.Target, Ipmitool: i.IpmitoolPath, Ipmipower: i.IpmipowerPath,
			UseIpmipower: i.Backend == Ipmipower, Limit: i.MaxConcurrent, Fanout: i.IpmipowerFanout,
		}
	default:
		return nil, fault.Errorf(fault.Usage, "%q is not an IPMI backend; use native, ipmitool or ipmipower", i.Backend)
	}
	if file := o.Redfish.CAFile; file != "" {
		pem, err := os.ReadFile(file)
		if err != nil {
			return nil, fault.Errorf(fault.Usage, "the BMCs' CA file: %w", err)
		}
		if s.roots = x509.NewCertPool(); !s.roots.AppendCertsFromPEM([]byte(strings.TrimPrefix(string(pem), "\ufeff"))) {
			return nil, fault.Errorf(fault.Usage, "the BMCs' CA file %s holds no certificate in PEM form", file)
		}
	}
	return &Client{shared: s}, nil
}

func (o *Options) setDefaults() {
	r, i := &o.Redfish, &o.IPMI
	o.PowerOnBatch = cmp.Or(o.PowerOnBatch, defaultLimit)
	r.MaxConcurrent, i.MaxConcurrent = cmp.Or(r.MaxConcurrent, defaultLimit), cmp.Or(i.MaxConcurrent, defaultLimit)
	r.Timeout, i.Timeout = cmp.Or(r.Timeout, 30*time.Second), cmp.Or(i.Timeout, 5*time.Second)
	i.IpmitoolPath, i.IpmipowerPath = cmp.Or(i.IpmitoolPath, "ipmitool"), cmp.Or(i.IpmipowerPath, "ipmipower")
	if i.Runner == nil {
		i.Backend, i.Runner, i.Target = cmp.Or(i.Backend, Native), transport.Local{}, transport.Target{Name: "local"}
	}
	i.Backend = cmp.Or(i.Backend, Ipmipower)
	if r.Dial == nil {
		r.Dial = new(net.Dialer).DialContext
	}
	if i.Dial == nil {
		i.Dial = new(net.Dialer).DialContext
	}
	if o.Locate == nil {
		o.Locate = func(node string) (Endpoint, error) { return Endpoint{Address: node}, nil }
	}
	if o.Note == nil {
		o.Note = func(string) {}
	}
}

// IPMIOnly returns a Client that uses IPMI alone for what both protocols can do.
// It shares limits, credentials and pins with c.
func (c *Client) IPMIOnly() *Client { return &Client{shared: c.shared, ipmiOnly: true} }

// A BMC is the service processor of one node. Its methods pass no safety gate, but
// [BMC.SetPower] asks the guard. It is safe for concurrent use.
type BMC struct {
	client     *Client
	node       string
	endpoint   Endpoint
	host       string
	port       int // zero for the usual ones
	credential Credential
}

// BMC finds a node's address and credential, and connects to nothing.
func (c *Client) BMC(ctx context.Context, node string) (*BMC, error) {
	b, err := c.locate(node)
	if err == nil {
		err = b.logIn(ctx, map[string]error{})
	}
	if err != nil {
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
	return "https://" + strings.Replace(b.key(), "%", "%25", 1) + "/", nil
}

func (c *Client) locate(node string) (*BMC, error) {
	e, err := c.options.Locate(node)
	if err != nil {
		return nil, fault.Wrap(max(fault.Usage, fault.Of(err)), err)
	}
	if e.Address == "" {
		return nil, fault.Errorf(fault.Usage, "%s has no BMC address", node)
	}
	b := &BMC{client: c, node: node, host: e.Address}
	if host, port, err := net.SplitHostPort(e.Address); err == nil {
		number, err := strconv.ParseUint(port, 10, 16)
		if err != nil || number == 0 {
			return nil, fault.Errorf(fault.Usage, "the BMC address %q has no port from 1 to 65535 after its colon", e.Address)
		}
		if b.host = host; number != 443 && number != ipmi.DefaultPort {
			b.port = int(number)
		}
	} else if strings.HasPrefix(b.host, "[") && strings.HasSuffix(b.host, "]") {
		b.host = b.host[1 : len(b.host)-1]
	}
	if err := transport.CheckHost(b.host); err != nil {
		return nil, fmt.Errorf("the BMC address: %w", err)
	}
	if !strings.Contains(b.host, "%") {
		b.host = strings.ToLower(b.host)
	}
	if i := slices.IndexFunc(e.Order, func(p Protocol) bool { return p != Redfish && p != IPMI }); i >= 0 {
		return nil, fault.Errorf(fault.Usage, "%q is not a BMC protocol; use redfish or ipmi", e.Order[i])
	}
	switch shares := e.System != "" && !slices.Equal(e.Order, []Protocol{IPMI}); {
	case shares && c.ipmiOnly:
		return nil, fault.Errorf(fault.Usage, "%s is the system %s of its BMC, and IPMI might reach another; "+
			"use Redfish, or if the BMC has only this node, write systemPath in place of redfishSystem", node, e.System)
	case c.ipmiOnly:
		e.Order = []Protocol{IPMI}
	case shares:
		e.Order = []Protocol{Redfish}
	case len(e.Order) == 0:
		e.Order = []Protocol{Redfish, IPMI}
	}
	b.endpoint = e
	return b, nil
}

// key is the address as the stores and the web know it.
func (b *BMC) key() string { return strings.TrimSuffix(b.httpsAddress(), ":443") }

func (b *BMC) httpsAddress() string {
	return net.JoinHostPort(b.host, strconv.Itoa(cmp.Or(b.port, 443)))
}

// Via says, for a preview, how a change travels: "redfish, else ipmi, with credential bmc".
func (b *BMC) Via() string {
	var ways []string
	for _, protocol := range b.endpoint.Order {
		if o := b.client.options.IPMI; protocol == IPMI && o.Backend != Native {
			protocol += Protocol(fmt.Sprintf(" (%s on %s)", o.Backend, cmp.Or(o.Target.Name, o.Target.Host)))
		}
		ways = append(ways, string(protocol))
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

// logIn fetches the credential, which the BMC sees only with the first request. The nodes
// of one call share failures, by the credential's name, so that nobody is asked twice for
// a password that cannot be had.
func (b *BMC) logIn(ctx context.Context, failures map[string]error) error {
	name := b.endpoint.Credential
	if err := failures[name]; err != nil {
		return err
	}
	credential, err := b.client.credential(ctx, name)
	if err != nil {
		failures[name] = err
		return err
	}
	b.credential = credential
	switch {
	case b.endpoint.Order[0] == IPMI:
		return b.ipmiConfig().Check()
	case b.credential.Username == "":
		return fault.Errorf(fault.Usage, "Redfish needs a user name; give the BMC credential a username, or use IPMI alone")
	}
	return nil
}

// credential returns the account of that name. It keeps no failure, since the cause, such
// as a missing password file, may be mended before the next call.
func (c *Client) credential(ctx context.Context, name string) (Credential, error) {
	if err := take(ctx, c.credentialTurn); err != nil {
		return Credential{}, err
	}
	defer func() { <-c.credentialTurn }()
	if credential, known := c.credentials[name]; known {
		return credential, nil
	}
	credential, err := c.options.Credential(ctx, name)
	if err != nil && ctx.Err() != nil {
		return Credential{}, notSent(ctx.Err())
	}
	if err != nil {
		return Credential{}, fault.Wrap(max(fault.Usage, fault.Of(err)), err)
	}
	c.credentials[name] = credential
	return credential, nil
}

func (b *BMC) machine() *machine {
	c := b.client
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.machines[b.key()] == nil {
		c.machines[b.key()] = &machine{turn: make(chan struct{}, 1), refusals: map[string]refusal{}}
	}
	return c.machines[b.key()]
}

// take waits for a place, which the caller frees by receiving.
func take(ctx context.Context, places chan struct{}) error {
	if ctx.Err() == nil {
		select {
		case places <- struct{}{}:
			return nil
		case <-ctx.Done():
		}
	}
	return fault.Mark(ctx.Err(), fault.ErrNotSent)
}

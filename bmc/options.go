package bmc

import (
	"cmp"
	"context"
	"net"
	"slices"
	"time"

	"github.com/clusterctl/clusterctl/pkg/change"
	"github.com/clusterctl/clusterctl/pkg/fault"
	"github.com/clusterctl/clusterctl/pkg/secrets"
	"github.com/clusterctl/clusterctl/pkg/statefile"
	"github.com/clusterctl/clusterctl/pkg/transport"
)

// A Protocol is a way to talk to a BMC.
type Protocol string

// The protocols.
const (
	Redfish Protocol = "redfish"
	IPMI    Protocol = "ipmi"
)

// A Backend is what speaks IPMI.
type Backend string

// The backends. Ipmipower does only power, and leaves the rest to ipmitool. Over IPMI 1.5 it
// leaves power to ipmitool too, if that is installed.
const (
	Native    Backend = "native"
	Ipmitool  Backend = "ipmitool"
	Ipmipower Backend = "ipmipower"
)

// A Privilege is the level that an IPMI session asks for.
type Privilege string

// The levels. A user only reads, and an operator also drives power and the boot override.
const (
	PrivilegeUser          Privilege = "user"
	PrivilegeOperator      Privilege = "operator"
	PrivilegeAdministrator Privilege = "administrator"
)

// Options configure a [Client]. Only Credential, or else NodeCredential, must be set.
type Options struct {
	// Locate says where a node's BMC is. Nil takes the node's name as the address.
	Locate func(node string) (Endpoint, error)
	// Credential returns the account that [Endpoint.Credential] names. It is called
	// only when the account is needed. An account is kept for the life of the Client. After
	// a failure the other nodes of that call fail too, and the next call tries again.
	Credential func(ctx context.Context, name string) (Credential, error)
	// NodeCredential takes the place of Credential where nodes have passwords of their own. It
	// is called for one node at a time, and the Client keeps nothing of it. The nodes of one call
	// are within one [secrets.ShareFailures].
	NodeCredential func(ctx context.Context, name, node string) (Credential, error)

	Redfish RedfishOptions
	IPMI    IPMIOptions

	// Checks keep power actions and raw resets from nodes that would lose something. A
	// client from a cluster has the site's. Without Checks.Jobs, the preview of each change
	// that stops nodes lists the job check as not made.
	Checks change.Checks

	// PowerOnBatch is the most nodes that are powered on together. Zero is 8.
	PowerOnBatch int
	// PowerOnStagger is the pause between such batches.
	PowerOnStagger time.Duration

	// RefusalFile keeps which accounts have lately refused a password to [Client.PlanPassword], so
	// that the next process locks none. If it is empty, only the Client remembers them.
	RefusalFile string

	// Restricted is for a caller that is trusted less than the operator. [Client.Get] then
	// reads only Redfish resources, and hides passwords, keys and communities in every
	// document, not only among BIOS attributes.
	Restricted bool

	// Note is told what an operator should know, such as that a certificate was
	// pinned. It may be called from several goroutines. Nil drops notes.
	Note func(text string)
	// OnHeldUp, if set, is called after work that spent most of its time waiting for the
	// MaxConcurrent of a protocol. It may be called from several goroutines.
	OnHeldUp func(Protocol)
}

// A Credential is an account on a BMC.
type Credential struct {
	Username string
	Password secrets.Value
}

// Account returns an [Options.Credential] that uses one account for every BMC.
func Account(username string, password secrets.Value) func(context.Context, string) (Credential, error) {
	return func(context.Context, string) (Credential, error) {
		return Credential{Username: username, Password: password}, nil
	}
}

// An Endpoint is where a node's BMC is, and how to talk to it.
type Endpoint struct {
	// Address is a host or host:port. A port other than 443 and 623 serves for
	// both protocols, since the usual one may then be another machine's.
	Address string
	// Credential is the name that [Options.Credential] is asked for.
	Credential string
	// Order lists the protocols to try. Empty is Redfish, then IPMI.
	Order []Protocol
	// BootMode goes with a boot override that names no mode. Empty leaves the mode to the BMC.
	BootMode BootMode

	// System is the id or path of this node among several on one BMC. IPMI cannot
	// choose among them, so it is used only if Order has nothing else.
	System string
	// SystemPath is the path of the system. If System is empty too, the path is discovered.
	SystemPath string
	// ResetTypes replaces the list that the firmware gives of what it accepts.
	ResetTypes []string
	// MinTLSVersion is a constant of crypto/tls. Zero is TLS 1.2.
	MinTLSVersion uint16
	// LegacyCiphers admits RSA key exchange.
	LegacyCiphers bool
	// Session logs in to Redfish with a session, in place of basic authentication.
	Session bool

	// KgCredential names the credential whose password is the BMC's Kg key, as text or as 0x
	// and hexadecimal digits. [Native] cannot use such a key.
	KgCredential string
	// Privilege is the level of IPMI sessions. Empty is administrator.
	Privilege Privilege
}

func (e Endpoint) check() error {
	if !slices.Contains([]Privilege{"", PrivilegeUser, PrivilegeOperator, PrivilegeAdministrator}, e.Privilege) {
		return fault.Errorf(fault.Usage, "%q is not an IPMI privilege level; use user, operator or administrator", e.Privilege)
	}
	return e.BootMode.check()
}

// RedfishOptions apply to all BMCs.
type RedfishOptions struct {
	// Timeout bounds each request. Zero is 30 seconds.
	Timeout time.Duration
	// MaxConcurrent is the most BMCs at once, over all calls. Zero is 8.
	MaxConcurrent int
	// Dial makes the TCP connections. Nil dials directly; no proxy variable applies.
	Dial func(ctx context.Context, network, address string) (net.Conn, error)
	// CAFile holds the PEM certificates by which BMCs are verified. If it is empty,
	// each BMC's certificate is pinned when it is first seen.
	CAFile string
	// PinFile keeps the pins. If it is empty, they last as long as the Client.
	PinFile string
	// SystemFile keeps the discovered paths of systems, and of the pages that tell their health.
	// It only saves requests. If it is empty, the paths last as long as the Client.
	SystemFile string
	// Team shares the pins and the paths with other accounts.
	Team TeamOptions
	// ReadOnly leaves all files, [Options.RefusalFile] too, as they are, as a dry run must.
	ReadOnly bool
}

// TeamOptions say where a team keeps its pins and paths. The pins of [RedfishOptions.PinFile]
// count beside the team's, and a BMC with two pins that differ is refused. What cannot be
// stored for the team goes to the private files, with a note.
type TeamOptions struct {
	// Dir gets the directories "bmc-pins" and "bmc-systems". If it is nil, nothing is shared.
	Dir *statefile.Shared
	// Operator is stored with each pin. See [statefile.Operator].
	Operator string
	// PinCopyFile keeps a private copy of the team's pins, which holds while Dir cannot be read.
	// Without it any certificate is then trusted on first sight.
	PinCopyFile string
}

// IPMIOptions apply to all BMCs.
type IPMIOptions struct {
	// Backend, if empty, is Native, or Ipmipower if there is a Runner.
	Backend Backend
	// Timeout is how long a BMC may stay silent. Zero is 5 seconds.
	Timeout time.Duration
	// MaxConcurrent is the most BMCs at once, over all calls. Zero is 8. It does
	// not bound ipmipower.
	MaxConcurrent int
	// IpmipowerFanout is the most BMCs that ipmipower serves at once. Zero leaves it its own.
	IpmipowerFanout int
	// Version15 speaks IPMI 1.5 in place of 2.0. It encrypts nothing, and cannot tell a wrong
	// password from a lost packet.
	Version15 bool
	// Dial makes the UDP sockets of Native. Nil dials directly.
	Dial func(ctx context.Context, network, address string) (net.Conn, error)
	// Runner runs ipmitool, ipmipower and fping on Target. Nil runs them here.
	Runner transport.Runner
	Target transport.Target
	// IpmitoolPath is where ipmitool is. If it is empty, the PATH is searched.
	IpmitoolPath string
	// IpmipowerPath is where ipmipower is. If it is empty, the PATH is searched.
	IpmipowerPath string
}

const (
	// defaultLimit is the default of both MaxConcurrent options and of PowerOnBatch.
	defaultLimit          = 8
	defaultRedfishTimeout = 30 * time.Second
	defaultIPMITimeout    = 5 * time.Second
)

func (o *Options) check() error {
	if o.Credential == nil && o.NodeCredential == nil {
		return fault.Errorf(fault.Usage, "bmc: Options.Credential is not set")
	}
	lowestLimit := min(o.Redfish.MaxConcurrent, o.IPMI.MaxConcurrent, o.IPMI.IpmipowerFanout, o.PowerOnBatch)
	if lowestLimit < 0 || o.Redfish.Timeout < 0 || o.IPMI.Timeout < 0 {
		return fault.Errorf(fault.Usage, "bmc: a limit or a timeout is negative")
	}
	return nil
}

func (o *Options) setDefaults() {
	o.PowerOnBatch = cmp.Or(o.PowerOnBatch, defaultLimit)
	if o.Locate == nil {
		o.Locate = func(node string) (Endpoint, error) { return Endpoint{Address: node}, nil }
	}
	if o.Note == nil {
		o.Note = func(string) {}
	}
	o.Redfish.setDefaults()
	o.IPMI.setDefaults()
}

func (o *RedfishOptions) setDefaults() {
	o.MaxConcurrent = cmp.Or(o.MaxConcurrent, defaultLimit)
	o.Timeout = cmp.Or(o.Timeout, defaultRedfishTimeout)
	if o.Dial == nil {
		o.Dial = new(net.Dialer).DialContext
	}
}

func (o *IPMIOptions) setDefaults() {
	o.MaxConcurrent = cmp.Or(o.MaxConcurrent, defaultLimit)
	o.Timeout = cmp.Or(o.Timeout, defaultIPMITimeout)
	o.IpmitoolPath = cmp.Or(o.IpmitoolPath, "ipmitool")
	o.IpmipowerPath = cmp.Or(o.IpmipowerPath, "ipmipower")
	if o.Dial == nil {
		o.Dial = new(net.Dialer).DialContext
	}
	if o.Runner != nil {
		o.Backend = cmp.Or(o.Backend, Ipmipower)
		return
	}
	o.Backend = cmp.Or(o.Backend, Native)
	o.Runner = transport.Local{}
	o.Target = transport.Target{Name: "local"}
}

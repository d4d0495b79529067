package status

import (
	"time"

	"github.com/clusterctl/clusterctl/bmc"
	"github.com/clusterctl/clusterctl/pkg/check"
	"github.com/clusterctl/clusterctl/pkg/fabric"
	"github.com/clusterctl/clusterctl/pkg/record"
	"github.com/clusterctl/clusterctl/provision"
	"github.com/clusterctl/clusterctl/slurm"
)

// A Reading is what one source says of one node.
type Reading[T any] struct {
	// Asked is false if the site has no such source, or the node no address there.
	Asked bool
	// Value is zero unless the reading is [Reading.Known]. Only a BMC's health and log keep
	// the part that was read before or beside an error.
	Value T
	Err   error
}

// Known reports whether the source was asked, and has answered.
func (r Reading[T]) Known() bool { return r.Asked && r.Err == nil }

// reading returns the Reading of a source that was asked.
func reading[T any](value T, err error) Reading[T] {
	if err != nil {
		return Reading[T]{Asked: true, Err: err}
	}
	return Reading[T]{Asked: true, Value: value}
}

// An SSHState says how far a login got.
type SSHState string

// The states.
const (
	SSHWorks     SSHState = "ok"
	SSHClosed    SSHState = "closed"    // nothing listens on the port
	SSHSilent    SSHState = "silent"    // no answer in time, or no way there
	SSHUntrusted SSHState = "untrusted" // its host key is unknown, changed or revoked
	SSHDenied    SSHState = "denied"    // sshd answers, and lets us run nothing
)

// A Login is what came of logging in to a node.
type Login struct {
	State  SSHState
	Uptime time.Duration // if the login works
	Err    error         // if the login does not work

	cards string // the addresses of its network cards, a line each
}

// A Node is the verdict on one node, and all that it rests on.
type Node struct {
	Verdict Verdict
	// Summary is one line for people, such as "on, no ssh, last DHCP request 4m ago".
	Summary string

	// Slurm is nil for a node that Slurm does not list.
	Slurm  Reading[*slurm.Node]
	Power  Reading[bmc.PowerState]
	Health Reading[bmc.Health]
	// SSH has an error only for a failure that is not the node's, such as a jump host's.
	SSH    Reading[Login]
	Fabric Reading[[]fabric.Link]
	Boot   Reading[provision.BootState]

	// The fields below explain a fault, and are not needed to call a node healthy. Lists have the
	// last five entries, the oldest first.

	// Checks is asked only where the login works. A check that fails is a fault.
	Checks Reading[check.Report]
	// Override is the BMC's boot override.
	Override Reading[bmc.Boot]
	// DHCP is when the node last asked for an address, or zero.
	DHCP Reading[time.Time]
	Log  Reading[[]bmc.LogEntry]
	// Critical is the newest critical entry of the whole log, or nil.
	Critical *bmc.LogEntry
	Jobs     Reading[slurm.Jobs]
	// Changes are from the audit log: this account's, and with team.dir the team's too.
	Changes Reading[[]record.Change]

	// notInInventory says that the site has an inventory, and that this node is not in it.
	notInInventory bool
	// identities are the GUIDs by which the fabric was asked.
	identities []fabric.Identity
	// noGUID says that the site has a fabric, and no GUID for this node.
	noGUID bool
	// noBootAddress says that the site has a boot service, and no boot address for this node.
	noBootAddress bool
	// noBootStatus says that the site's provisioner cannot tell whether the node is armed.
	noBootStatus bool
}

// A Source is something that must have answered before a node is called healthy.
type Source string

// The sources.
const (
	Slurm  Source = "Slurm"
	BMC    Source = "BMC"
	Health Source = "health" // a BMC that tells only the power state
	SSH    Source = "ssh"
	Fabric Source = "fabric"
	Boot   Source = "boot link"
)

// A Gap is a source that was asked, and has not told.
type Gap struct {
	Source Source
	Err    error
}

// Gaps returns the sources that keep the node from being called healthy.
func (n *Node) Gaps() []Gap {
	var gaps []Gap
	add := func(source Source, err error) {
		if err != nil {
			gaps = append(gaps, Gap{Source: source, Err: err})
		}
	}
	add(Slurm, n.Slurm.Err)
	add(BMC, n.Power.Err)
	if n.Power.Err == nil { // a BMC that has failed is one gap, and not two
		add(Health, n.Health.Err)
	}
	add(SSH, n.SSH.Err)
	add(Fabric, n.Fabric.Err)
	add(Boot, n.Boot.Err)
	return gaps
}

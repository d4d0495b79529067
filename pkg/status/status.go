// Package status says why a node is down.
//
// [Read] asks all that a site has at once: Slurm, the BMC, ssh, the fabric, the network
// boot service and the DHCP log. Each node gets a [Verdict], a line that names the most
// likely cause, and the readings behind both. A source that fails costs only its own
// reading. Nothing is changed.
package status

import (
	"cmp"
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/clusterctl/clusterctl/bmc"
	"github.com/clusterctl/clusterctl/fanout"
	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/cluster"
	"github.com/clusterctl/clusterctl/pkg/fabric"
	"github.com/clusterctl/clusterctl/pkg/fault"
	"github.com/clusterctl/clusterctl/pkg/progress"
	"github.com/clusterctl/clusterctl/pkg/record"
	"github.com/clusterctl/clusterctl/provision"
	"github.com/clusterctl/clusterctl/slurm"
)

const (
	defaultTimeout = 10 * time.Second
	// recent is how far back jobs are read, and how long a log entry may be a cause.
	recent = 24 * time.Hour
	// kept is how many jobs, log entries and changes a node keeps.
	kept = 5
	// fewNodes is the most for which the accounting database is asked about healthy ones too.
	fewNodes = 64
)

// Options shape a [Read]. The zero value serves.
type Options struct {
	// Access is the account for the login to each node.
	Access cluster.Access
	// Timeout is how long each answer is waited for. Neither the wait for a turn within
	// the site's limits counts, nor the time that a person takes over a prompt. Zero is
	// 10 seconds, and [cluster.NoTimeout] leaves it to the site's own timeouts.
	Timeout time.Duration
	// Jobs also asks Slurm's accounting database for the last day's jobs. Of more than 64
	// nodes it is asked afterwards, and only about those in which a fault was found.
	Jobs bool
}

// A Reading is what one source says of one node.
type Reading[T any] struct {
	// Asked is false if the site has no such source, or the node no address there.
	Asked bool
	// Value is zero unless it is [Reading.Known].
	Value T
	Err   error
}

// Known reports whether the source was asked, and has answered.
func (r Reading[T]) Known() bool { return r.Asked && r.Err == nil }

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
	Uptime time.Duration // if it works
	Err    error         // if it does not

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

	// The rest explains a fault, and is not needed to call a node healthy. Lists have the
	// last five entries, the oldest first.

	// Override is the BMC's boot override.
	Override Reading[bmc.Boot]
	// DHCP is when the node last asked for an address, or zero.
	DHCP Reading[time.Time]
	Log  Reading[[]bmc.LogEntry]
	// Critical is the newest critical entry of the whole log, or nil.
	Critical *bmc.LogEntry
	Jobs     Reading[slurm.Jobs]
	// Changes are from the audit log of this account and context.
	Changes Reading[[]record.Change]

	stranger   bool // the site has an inventory, and this node is not in it
	identities []fabric.Identity
	// The site has these sources, and they have no address for this node.
	noGUID, noBootAddress bool
}

// A Source is one of those that a node needs to be called healthy.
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
func (n *Node) Gaps() (gaps []Gap) {
	for _, g := range []Gap{{Slurm, n.Slurm.Err}, {BMC, n.Power.Err}, {Health, n.Health.Err}, {SSH, n.SSH.Err}, {Fabric, n.Fabric.Err}, {Boot, n.Boot.Err}} {
		if g.Err != nil && (g.Source != Health || n.Power.Err == nil) {
			gaps = append(gaps, g)
		}
	}
	return gaps
}

// Read returns a result for every node, whose error is its summary unless its verdict is
// [Verdict.OK]. If any has one, so has Read, of class [fault.Failed] whichever sources
// failed. After an interrupt the results hold what had come.
//
// Slurm, the fabric, the boot service and DHCP get the same few calls for any number of nodes.
func Read(ctx context.Context, site *cluster.Cluster, nodes nodeset.Set, o Options) (fanout.Results[*Node], error) {
	shell, err := site.Shell(o.Access)
	if err != nil {
		return nil, err
	} else if nodes.IsEmpty() {
		return nil, fault.Errorf(fault.Usage, "the set of nodes is empty")
	}
	s := &survey{site: site, set: nodes, shell: shell, nodes: make(map[string]*Node, nodes.Len()), clock: newClock(cmp.Or(o.Timeout, defaultTimeout))}
	for name := range nodes.All() {
		s.nodes[name] = &Node{stranger: !site.Nodes().IsEmpty() && !site.Nodes().Contains(name)}
	}
	sources := []func(context.Context){s.askSlurm, s.askBMCs, s.logIn, s.askFabric, s.askBootServices, s.askDHCP, s.readAudit}
	if o.Jobs && nodes.Len() <= fewNodes {
		sources = append(sources, func(ctx context.Context) { s.askAccounting(ctx, nodes) })
	}
	asking, span := progress.Start(progress.With(ctx, s.clock.listen), progress.Info{Kind: progress.Step, Name: "ask every source"})
	var all sync.WaitGroup
	for _, ask := range sources {
		all.Go(func() { ask(asking) })
	}
	all.Wait()
	results := s.verdicts(time.Now())
	if o.Jobs && nodes.Len() > fewNodes {
		s.askAccounting(asking, results.Nodes(isFaulty))
	}
	span.End(ctx.Err())
	return results, cmp.Or(ctx.Err(), overall(results))
}

func (s *survey) verdicts(now time.Time) fanout.Results[*Node] {
	results := make(fanout.Results[*Node], 0, s.set.Len())
	for name := range s.set.All() {
		n := s.nodes[name]
		if n.hasLink(fabric.Down) && n.onlyEthernet() {
			n.Fabric, n.noGUID = Reading[[]fabric.Link]{}, true
		}
		r := fanout.Result[*Node]{Node: name, Value: n}
		if n.Verdict, n.Summary = n.judge(now); !n.Verdict.OK() {
			r.Err = fault.Errorf(fault.Failed, "%s", n.Summary)
		}
		results = append(results, r)
	}
	return results
}

func isFaulty(r fanout.Result[*Node]) bool { return r.Err != nil && r.Value.Verdict != Unconfirmed }

func overall(results fanout.Results[*Node]) error {
	faulty := results.Nodes(isFaulty)
	unconfirmed := results.Failed().Difference(faulty)
	text := fmt.Sprintf("%d of %d not healthy: %v", faulty.Len(), len(results), faulty)
	switch {
	case faulty.IsEmpty() && unconfirmed.IsEmpty():
		return nil
	case faulty.IsEmpty():
		text = fmt.Sprintf("%d of %d not confirmed healthy: %v", unconfirmed.Len(), len(results), unconfirmed)
	case !unconfirmed.IsEmpty():
		text += fmt.Sprintf("; %d more not confirmed", unconfirmed.Len())
	}
	return fault.Errorf(fault.Failed, "%s", text)
}

// Package status says why a node is down.
//
// [Read] asks all that a site has at once: Slurm, the BMC, ssh with the node's checks,
// the fabric, the network boot service and the DHCP log. Each node gets a [Verdict], a line
// that names the most likely cause, and the readings behind both. A source that fails costs
// only its own reading. [Watch] reads again and again, and [Wait] until nodes reach a [Goal].
// Nothing is changed.
package status

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/clusterctl/clusterctl/bmc"
	"github.com/clusterctl/clusterctl/fanout"
	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/cluster"
	"github.com/clusterctl/clusterctl/pkg/fault"
	"github.com/clusterctl/clusterctl/pkg/progress"
	"github.com/clusterctl/clusterctl/provision"
)

const (
	defaultTimeout = 10 * time.Second
	// recent is how far back jobs are read, and how long a log entry may be a cause.
	recent = 24 * time.Hour
	// maxEntries is how many jobs, log entries and changes a node keeps.
	maxEntries = 5
	// fewNodes is the largest set for which the jobs of healthy nodes are read too.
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
	// NoChecks leaves out the checks of package check, which otherwise run within each node's login.
	// They get Timeout after the login, or their own default if Timeout is zero.
	NoChecks bool
}

// Read asks all sources about the nodes, and returns a result for every node.
//
// A node whose verdict is not [Verdict.OK] has its summary as its error. Read then returns an error
// of class [fault.Failed] too, whichever sources failed. After an interrupt the results hold what
// had come.
//
// Slurm, the fabric, the boot service and DHCP get the same few calls for any number of nodes.
func Read(ctx context.Context, site *cluster.Cluster, nodes nodeset.Set, o Options) (fanout.Results[*Node], error) {
	return newReader(site, o).read(ctx, nodes)
}

// A reader reads nodes once or several times, one time after another.
type reader struct {
	site    *cluster.Cluster
	options Options
	// refusedByBMC has the error of each node whose BMC has refused its credential.
	refusedByBMC map[string]error
}

func newReader(site *cluster.Cluster, o Options) *reader {
	return &reader{site: site, options: o, refusedByBMC: map[string]error{}}
}

func (r *reader) read(ctx context.Context, nodes nodeset.Set) (fanout.Results[*Node], error) {
	o := r.options
	c, err := r.newCollector(nodes)
	if err != nil {
		return nil, err
	}
	sources := []func(context.Context){
		c.askSlurm,
		func(ctx context.Context) { r.askWillingBMCs(ctx, c) },
		c.askNodes,
		c.askFabric,
		c.askBootServices,
		c.askDHCP,
		c.askAuditLog,
	}
	if o.Jobs && nodes.Len() <= fewNodes {
		sources = append(sources, func(ctx context.Context) { c.askAccounting(ctx, nodes) })
	}

	asking := progress.With(ctx, c.clock.listen)
	asking, span := progress.Start(asking, progress.Info{Kind: progress.Step, Name: "ask every source"})
	var all sync.WaitGroup
	for _, ask := range sources {
		all.Go(func() { ask(asking) })
	}
	all.Wait()
	results := c.verdicts(time.Now())
	if o.Jobs && nodes.Len() > fewNodes {
		c.askAccounting(asking, results.Nodes(isFaulty))
	}
	span.End(ctx.Err())

	if err := ctx.Err(); err != nil {
		return results, err
	}
	return results, overallError(results)
}

// askWillingBMCs asks the BMCs that have not refused their credential before. Many lock the
// account after a few wrong tries.
func (r *reader) askWillingBMCs(ctx context.Context, c *collector) {
	willing := *c
	willing.set = c.set.Filter(func(name string) bool { return r.refusedByBMC[name] == nil })
	willing.askBMCs(ctx)
	for name, n := range c.nodes {
		if refusal := r.refusedByBMC[name]; refusal != nil {
			n.setCheckup(bmc.Checkup{}, refusal)
		} else if errors.Is(n.Power.Err, fault.ErrAuth) {
			r.refusedByBMC[name] = n.Power.Err
		}
	}
}

// A collector is the state of one [Read]. It has a method for each source, in the files source_*.go.
//
// The sources run at once, and each writes only its own fields of the nodes. A source whose
// accessor on the site fails is not configured, since [cluster.Open] has checked the roles.
type collector struct {
	site    *cluster.Cluster
	options Options
	set     nodeset.Set
	shell   provision.Shell
	nodes   map[string]*Node
	clock   *clock
	// jumpFailure is the error of a jump host that has failed, or nil.
	jumpFailure *atomic.Pointer[error]
}

func (r *reader) newCollector(set nodeset.Set) (*collector, error) {
	site := r.site
	shell, err := site.Shell(r.options.Access)
	if err != nil {
		return nil, err
	}
	if set.IsEmpty() {
		return nil, fault.Errorf(fault.Usage, "the set of nodes is empty")
	}
	inventory := site.Nodes()
	nodes := make(map[string]*Node, set.Len())
	for name := range set.All() {
		nodes[name] = &Node{notInInventory: !inventory.IsEmpty() && !inventory.Contains(name)}
	}
	return &collector{
		site:    site,
		options: r.options,
		set:     set,
		shell:   shell,
		nodes:   nodes,
		clock:   newClock(cmp.Or(r.options.Timeout, defaultTimeout)),

		jumpFailure: new(atomic.Pointer[error]),
	}, nil
}

// verdicts judges each node by what the sources have said.
func (c *collector) verdicts(now time.Time) fanout.Results[*Node] {
	results := make(fanout.Results[*Node], 0, c.set.Len())
	for name := range c.set.All() {
		n := c.nodes[name]
		n.dropMisguessedLinks()
		n.Verdict, n.Summary = n.judge(now)
		r := fanout.Result[*Node]{Node: name, Value: n}
		if !n.Verdict.OK() {
			r.Err = fault.Errorf(fault.Failed, "%s", n.Summary)
		}
		results = append(results, r)
	}
	return results
}

// isFaulty reports whether a fault was found in a node, which is more than a source that has not told.
func isFaulty(r fanout.Result[*Node]) bool { return r.Err != nil && r.Value.Verdict != Unconfirmed }

// overallError sums up the nodes that are not healthy, and is nil if there is none.
func overallError(results fanout.Results[*Node]) error {
	faulty := results.Nodes(isFaulty)
	unconfirmed := results.Failed().Difference(faulty)
	if faulty.IsEmpty() && unconfirmed.IsEmpty() {
		return nil
	}
	if faulty.IsEmpty() {
		return fault.Errorf(fault.Failed, "%d of %d not confirmed healthy: %v",
			unconfirmed.Len(), len(results), unconfirmed)
	}
	text := fmt.Sprintf("%d of %d not healthy: %v", faulty.Len(), len(results), faulty)
	if !unconfirmed.IsEmpty() {
		text += fmt.Sprintf("; %d more not confirmed", unconfirmed.Len())
	}
	return fault.Errorf(fault.Failed, "%s", text)
}

// lacksAddress reports whether an error says that a node has no address at a source. Any other
// error says that the address could not be looked up.
func lacksAddress(err error) bool { return fault.Of(err) == fault.Usage && fault.Delivery(err) == nil }

// withOlder returns the list with an older entry in front, unless the list has maxEntries already.
func withOlder[S ~[]E, E any](list S, entry E) S {
	if len(list) >= maxEntries {
		return list
	}
	return slices.Insert(list, 0, entry)
}

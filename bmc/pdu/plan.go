package pdu

import (
	"context"
	"fmt"
	"time"

	"github.com/clusterctl/clusterctl/fanout"
	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/change"
	"github.com/clusterctl/clusterctl/pkg/fault"
)

// A PowerAction is what is done to a node's outlets.
type PowerAction string

// The actions. All but PowerOn take a node down.
const (
	PowerOn    PowerAction = "on"
	PowerOff   PowerAction = "off"
	PowerCycle PowerAction = "cycle"
)

// powerActions has what is said of each action, and what the action does to a node.
var powerActions = map[PowerAction]struct {
	verb   string
	effect change.Effect
}{
	PowerOn:    {verb: "switch on the outlets of", effect: change.Starts},
	PowerOff:   {verb: "switch off the outlets of", effect: change.Stops},
	PowerCycle: {verb: "cycle the outlets of", effect: change.Restarts},
}

// A PowerRequest is an action, and how to go about it.
type PowerRequest struct {
	Action PowerAction
	// OnIfOff has a cycle switch on the outlets that are off. Without it they stay off,
	// and a node with no other outlet fails, since someone may have their hands in it.
	OnIfOff bool
	// OffTime is how long a cycle leaves a node without power. Zero is 5 s, except that a
	// node's only live outlet then gets the PDU's own cycle, if the PDU has one.
	OffTime time.Duration
	// Jobs, if not nil, replaces the job check of [Options.Checks].
	Jobs change.JobCheck
	// AllowReinstall starts a node although it was armed for a reinstall long ago.
	AllowReinstall bool
	// Batch, if not zero, replaces [Options.PowerOnBatch]. PowerOff has batches only if
	// Batch is set.
	Batch int
	// Stagger, if not nil, replaces [Options.PowerOnStagger].
	Stagger *time.Duration
	// MaxFailures is how many nodes may fail before the remaining batches are left out. With
	// zero, the first failure does that. Nodes that share outlets count as one.
	MaxFailures int
}

// A PowerChange is what came of a [PowerRequest] for one outlet.
type PowerChange struct {
	Outlet Outlet
	// Before is empty if the outlet was not read.
	Before PowerState
	// Sent are the commands that the PDU accepted.
	Sent []PowerAction
	// After is the state that was read back. It is empty while a PDU cycles an outlet.
	After PowerState
}

// powerResults has, for each node, the changes to its outlets.
type powerResults = fanout.Results[[]PowerChange]

func (r PowerRequest) check() error {
	if _, known := powerActions[r.Action]; !known {
		return fault.Errorf(fault.Usage, "%q is not an action on outlets; use on, off or cycle", r.Action)
	}
	if r.Action != PowerCycle && (r.OnIfOff || r.OffTime != 0) {
		return fault.Errorf(fault.Usage, "OnIfOff and OffTime are for cycle, not for %s", r.Action)
	}
	negativeStagger := r.Stagger != nil && *r.Stagger < 0
	if r.Batch < 0 || r.MaxFailures < 0 || r.OffTime < 0 || negativeStagger {
		return fault.Errorf(fault.Usage, "a batch size, pause or number of failures cannot be negative")
	}
	return nil
}

// text says in a preview what is done to each node.
func (r PowerRequest) text() string {
	switch {
	case r.Action != PowerCycle:
		return fmt.Sprintf("switch %s each outlet that is not %s", r.Action, r.Action)
	case r.OnIfOff:
		return "switch all of a node's outlets off, and then on; switch on those that are off"
	default:
		return "switch all of a node's outlets off, and then on; one that is off stays off"
	}
}

// PlanPower plans an action on all outlets of the nodes. It refuses a node that has no
// outlets, and an outlet that also feeds a node outside the set. [change.Gate.Force] lifts
// neither refusal.
//
// A node's outlets are read when its turn comes, and nothing is sent for the node unless all
// of them could be read. A [change.Guard] checks all nodes for the plan, and each again just
// before its commands. A cycle switches on again what it has switched off, even if ctx ends.
func (c *Client) PlanPower(
	ctx context.Context,
	g change.Gate,
	nodes nodeset.Set,
	r PowerRequest,
) (*change.Plan[fanout.Results[[]PowerChange]], error) {
	if err := r.check(); err != nil {
		return nil, err
	}
	if mib := c.options.MIB; mib != nil && len(mib.commands) == 0 {
		return nil, fault.Errorf(fault.Usage,
			"the PDUs' OIDs have no commands; add outletCommand, commandOn and commandOff")
	}
	prepare := func(ctx context.Context, nodes nodeset.Set) (change.Work[powerResults], error) {
		work, err := c.preparePower(ctx, nodes, r)
		if g.DryRun {
			work.Unchecked = append(work.Unchecked, "the state of each outlet, since a dry run asks no PDU")
		}
		return work, err
	}
	return change.Prepare(ctx, g, change.Request{Verb: powerActions[r.Action].verb, Nodes: nodes}, prepare)
}

// preparePower makes the checks that need no PDU, and returns the work.
func (c *Client) preparePower(ctx context.Context, nodes nodeset.Set, r PowerRequest) (change.Work[powerResults], error) {
	var work change.Work[powerResults]
	groups, err := c.groupByOutlets(nodes)
	if err != nil {
		return work, err
	}
	checks := c.options.Checks.With(r.Jobs, r.AllowReinstall)
	guard, err := change.NewGuard(ctx, checks, powerActions[r.Action].effect, nodes)
	if err != nil {
		return work, err
	}
	// The credential comes last, so that nobody types a password for a change that is refused.
	pool, err := c.newSessionPool(ctx)
	if err != nil {
		return work, err
	}

	options, batchText := c.pace(r, groups)
	summary := change.Action{Nodes: nodes, Via: c.via(), Text: r.text() + batchText}
	work.Actions = append([]change.Action{summary}, c.listOutlets(nodes)...)
	work.Notes, work.Unchecked = guard.Report()
	work.Do = func(ctx context.Context) (powerResults, error) {
		defer pool.close()
		var switches []*groupSwitch
		for _, group := range groups {
			switches = append(switches, newGroupSwitch(pool, r, guard, group))
		}
		results := switchAll(ctx, nodes, switches, options)
		return results, results.Err()
	}
	return work, nil
}

// via says, for a preview, how the commands travel.
func (c *Client) via() string {
	version := c.options.Security.version()
	if c.options.CredentialName == "" {
		return version
	}
	return version + " with credential " + c.options.CredentialName
}

// pace returns the options for a fan-out over the groups, and words for its batches if it has
// any. The request counts in nodes, so a batch has as many groups as would fit if all were as
// large as the largest.
func (c *Client) pace(r PowerRequest, groups []outletGroup) (fanout.Options, string) {
	o := fanout.Options{Name: "outlets " + string(r.Action), Limit: len(groups)}
	nodesPerBatch := r.Batch
	if nodesPerBatch == 0 && r.Action != PowerOff {
		nodesPerBatch = c.options.PowerOnBatch
	}
	largestGroup := 1
	nodeCount := 0
	for _, group := range groups {
		largestGroup = max(largestGroup, len(group.nodes))
		nodeCount += len(group.nodes)
	}
	if nodesPerBatch == 0 || nodesPerBatch >= nodeCount {
		return o, ""
	}

	o.Batch = max(1, nodesPerBatch/largestGroup)
	sizes := o.BatchSizes(len(groups))
	if len(sizes) < 2 {
		return o, ""
	}
	o.StopAfter = r.MaxFailures + 1
	o.Pause = c.options.PowerOnStagger
	if r.Stagger != nil {
		o.Pause = *r.Stagger
	}
	return o, fmt.Sprintf("; in %d batches of at most %d, %v apart", len(sizes), sizes[0]*largestGroup, o.Pause)
}

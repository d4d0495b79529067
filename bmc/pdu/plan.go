package pdu

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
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

// A PowerRequest is an action, and how to go about it.
type PowerRequest struct {
	Action PowerAction
	// OnIfOff has a cycle switch on the outlets that are off. Without it they stay
	// off, and a node with no other fails, since someone may have their hands in it.
	OnIfOff bool
	// OffTime is how long a cycle leaves a node without power. If it is zero, a PDU
	// that can cycle a node's only live outlet does, and for others it is 5 s.
	OffTime time.Duration
	// Jobs, if not nil, replaces the job check of [Options.Checks].
	Jobs change.JobCheck
	// AllowReinstall starts a node although it was armed for a reinstall long ago.
	AllowReinstall bool
	// Batch and Stagger replace those of the [Options] unless they are zero and nil.
	// PowerOff has batches only if Batch is set.
	Batch   int
	Stagger *time.Duration
	// MaxFailures is how many may fail before the remaining batches are left out.
	// Nodes that share outlets count as one.
	MaxFailures int
}

var verbs = map[PowerAction]string{PowerOn: "switch on the outlets of", PowerOff: "switch off the outlets of", PowerCycle: "cycle the outlets of"}

var effects = map[PowerAction]change.Effect{PowerOn: change.Starts, PowerOff: change.Stops, PowerCycle: change.Restarts}

func (r PowerRequest) check() error {
	switch {
	case verbs[r.Action] == "":
		return fault.Errorf(fault.Usage, "%q is not an action on outlets; use on, off or cycle", r.Action)
	case r.Action != PowerCycle && (r.OnIfOff || r.OffTime != 0):
		return fault.Errorf(fault.Usage, "--on-if-off and --off-time are for cycle, not for %s", r.Action)
	case r.Batch < 0, r.MaxFailures < 0, r.OffTime < 0, r.Stagger != nil && *r.Stagger < 0:
		return fault.Errorf(fault.Usage, "a batch size, pause or number of failures cannot be negative")
	}
	return nil
}

func (r PowerRequest) text() string {
	switch {
	case r.Action != PowerCycle:
		return fmt.Sprintf("switch %s each outlet that is not %[1]s", r.Action)
	case r.OnIfOff:
		return "switch all of a node's outlets off, and then on; switch on those that are off"
	}
	return "switch all of a node's outlets off, and then on; one that is off stays off"
}

// PlanPower plans an action on all outlets of the nodes. It refuses a node that has
// none, and an outlet that also feeds a node outside the set, with Force too. The
// outlets are read when a node's turn comes, and nothing is sent for a node unless
// all of them could be. A [change.Guard] checks all nodes for the plan, and each again just
// before its commands. A cycle switches on again what it has switched off, even if ctx ends.
func (c *Client) PlanPower(ctx context.Context, g change.Gate, nodes nodeset.Set, r PowerRequest) (*change.Plan[fanout.Results[[]PowerChange]], error) {
	type results = fanout.Results[[]PowerChange]
	if err := r.check(); err != nil {
		return nil, err
	} else if m := c.options.MIB; m != nil && len(m.commands) == 0 {
		return nil, errCannotSwitch
	}
	return change.Prepare(ctx, g, change.Request{Verb: verbs[r.Action], Nodes: nodes}, func(ctx context.Context, nodes nodeset.Set) (w change.Work[results], err error) {
		loads, err := c.loadsOf(nodes)
		if err != nil {
			return w, err
		}
		guard, err := change.NewGuard(ctx, c.options.Checks.With(r.Jobs, r.AllowReinstall), effects[r.Action], nodes)
		if err != nil {
			return w, err
		}
		w.Notes, w.Unchecked = guard.Report()
		if g.DryRun {
			w.Unchecked = append(w.Unchecked, "the state of each outlet, since a dry run asks no PDU")
		}
		// Last, so that nobody types a password for a change that is refused.
		v, err := c.newVisit(ctx)
		if err != nil {
			return w, err
		}
		pace, batches := c.pace(r, loads)
		via := c.options.Security.version()
		if name := c.options.CredentialName; name != "" {
			via += " with credential " + name
		}
		w.Actions = append([]change.Action{{Nodes: nodes, Via: via, Text: r.text() + batches}}, c.listOutlets(nodes)...)
		w.Do = func(ctx context.Context) (results, error) {
			defer v.close()
			done := v.switchAll(ctx, nodes, loads, pace, r, guard)
			return done, done.Err()
		}
		return w, nil
	})
}

// A load is nodes that can only be switched together, such as those of a chassis,
// or more often one node. Each of its outlets is listed once.
type load struct {
	nodes   []string
	outlets []Outlet
}

func (c *Client) loadsOf(nodes nodeset.Set) ([]load, error) {
	if unwired := nodes.Filter(func(node string) bool { return len(c.options.Outlets[node]) == 0 }); !unwired.IsEmpty() {
		return nil, fault.Errorf(fault.Usage, "nothing was sent: no outlets are recorded for %v; add outlets in the inventory", unwired)
	}
	var loads []load
	var reached []string
	seenNodes, seenSockets := map[string]bool{}, map[socket]bool{}
	for first := range nodes.All() {
		if seenNodes[first] {
			continue
		}
		l := load{nodes: []string{first}}
		seenNodes[first] = true
		for i := 0; i < len(l.nodes); i++ {
			for _, outlet := range c.options.Outlets[l.nodes[i]] {
				s := c.socketOf(outlet)
				if seenSockets[s] {
					continue
				}
				seenSockets[s], l.outlets = true, append(l.outlets, outlet)
				for _, node := range c.feeds[s] {
					if !seenNodes[node] {
						seenNodes[node], l.nodes = true, append(l.nodes, node)
					}
				}
			}
		}
		loads, reached = append(loads, l), append(reached, l.nodes...)
	}
	all, err := nodeset.Of(reached...)
	if left := all.Difference(nodes); !left.IsEmpty() {
		return nil, fault.Errorf(fault.Usage, "nothing was sent: these outlets also feed %v; name all of %v, or use bmc power", left, all)
	}
	return loads, err
}

// pace counts in loads, and so makes batches small enough for the largest.
func (c *Client) pace(r PowerRequest, loads []load) (o fanout.Options, text string) {
	o = fanout.Options{Name: "outlets " + string(r.Action), Limit: len(loads), Batch: r.Batch}
	if r.Action != PowerOff {
		o.Batch = cmp.Or(r.Batch, c.options.PowerOnBatch)
	}
	largest, total := 1, 0
	for _, l := range loads {
		largest, total = max(largest, len(l.nodes)), total+len(l.nodes)
	}
	if o.Batch == 0 || o.Batch >= total {
		o.Batch = 0
		return o, ""
	}
	o.Batch = max(1, o.Batch/largest)
	sizes := o.BatchSizes(len(loads))
	if len(sizes) < 2 {
		return o, ""
	}
	o.Pause, o.StopAfter = *cmp.Or(r.Stagger, &c.options.PowerOnStagger), r.MaxFailures+1
	return o, fmt.Sprintf("; in %d batches of at most %d, %v apart", len(sizes), sizes[0]*largest, o.Pause)
}

// listOutlets has a line for each PDU.
func (c *Client) listOutlets(nodes nodeset.Set) (actions []change.Action) {
	var pdus []string
	numbers, fed := map[string][]int{}, map[string][]string{}
	for node := range nodes.All() {
		for _, o := range c.options.Outlets[node] {
			if numbers[o.PDU] == nil {
				pdus = append(pdus, o.PDU)
			}
			numbers[o.PDU], fed[o.PDU] = append(numbers[o.PDU], o.Number), append(fed[o.PDU], node)
		}
	}
	for _, pdu := range pdus {
		set, _ := nodeset.Of(fed[pdu]...) // they came out of a set
		actions = append(actions, change.Action{Nodes: set, Via: pdu, Text: outletRanges(numbers[pdu])})
	}
	return actions
}

func outletRanges(numbers []int) string {
	numbers = slices.Compact(slices.Sorted(slices.Values(numbers)))
	if len(numbers) == 1 {
		return fmt.Sprint("outlet ", numbers[0])
	}
	var ranges []string
	for len(numbers) > 0 {
		n, text := 1, fmt.Sprint(numbers[0])
		for n < len(numbers) && numbers[n] == numbers[0]+n {
			n++
		}
		if n > 1 {
			text += fmt.Sprintf("-%d", numbers[n-1])
		}
		ranges, numbers = append(ranges, text), numbers[n:]
	}
	return "outlets " + strings.Join(ranges, ",")
}

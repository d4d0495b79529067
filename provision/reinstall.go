package provision

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/clusterctl/clusterctl/fanout"
	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/change"
	"github.com/clusterctl/clusterctl/pkg/fault"
	"github.com/clusterctl/clusterctl/pkg/sshclient"
)

// The stages of a reinstall, in order. Those that its options do not call for are left out.
const (
	StageJobs        = "check jobs"
	StageLink        = "boot link"
	StageNetworkBoot = "network boot"
	StageForgetKeys  = "forget host keys"
	StageReset       = "reset" // the point of no return
	StageWait        = "wait for ssh"
	StageRecordKey   = "record host key"
	StageLogIn       = "log in"
	StageUnlink      = "remove boot link" // only if the Booter keeps its links
	StageSecrets     = "push secrets"
	StageCinc        = "run cinc"
	StageCheck       = "check"
)

// The keys of [Node.Facts] that a reinstall writes.
const (
	factEarlierLink = "earlier persistent link"
	factOldKeys     = "old host keys" // a line each, as in a known hosts file
	factResetAt     = "reset at"      // or a little earlier; the new system is younger
)

// A Machine is a node as its service processor sees it.
type Machine interface {
	// Via says, for a preview, how requests travel.
	Via() string
	// BootFromNetwork sets the boot override for the next start, and ClearBoot removes it.
	BootFromNetwork(ctx context.Context) error
	ClearBoot(ctx context.Context) error
	// Restart resets the node, or powers it on if it is off. It sends at most one request
	// that acts, and only if the guard admits the node just before. It marks its error as
	// package fault describes.
	Restart(ctx context.Context, guard *change.Guard) (wasOff bool, err error)
}

// ReinstallOptions are the operator's choices.
type ReinstallOptions struct {
	// BootPath replaces each node's own.
	BootPath string
	// KeepHostKeys is for an installation that puts the old keys back.
	KeepHostKeys bool
	// NoReset leaves the nodes armed, to be reinstalled when they next start.
	NoReset bool

	// Wait carries each node on until it is configured, and the rest need it.
	Wait bool
	// WaitTimeout bounds the wait for ssh, and that for a login. Zero is an hour.
	WaitTimeout time.Duration
	// TrustNewKey accepts the key that the new system shows, although the host key file
	// does not vouch for it. Whoever holds that key gets the secrets.
	TrustNewKey bool
	// Check is a shell script that must succeed on the node at the end.
	Check string
}

func (o ReinstallOptions) check() error {
	switch {
	case o.Wait && o.NoReset:
		return fault.Errorf(fault.Usage, "with --no-reset there is nothing to wait for; leave out --wait")
	case !o.Wait && (o.TrustNewKey || o.Check != "" || o.WaitTimeout != 0):
		return fault.Errorf(fault.Usage, "--trust-new-key, --check and --wait-timeout need --wait")
	case o.WaitTimeout < 0:
		return fault.Errorf(fault.Usage, "the time to wait cannot be negative")
	case o.Check != "" && strings.TrimSpace(o.Check) == "":
		return fault.Errorf(fault.Usage, "--check is empty")
	}
	return nil
}

// A Reinstall has nodes boot an installer from the network.
type Reinstall struct {
	ReinstallOptions
	// Booter arms the nodes.
	Booter Booter
	// Machines finds every node's service processor and credential, and contacts none.
	Machines func(ctx context.Context, nodes nodeset.Set) (map[string]Machine, error)
	// Pace is that of the resets, which may power nodes on. Its Limit holds for all
	// requests to service processors.
	Pace fanout.Options
	// Jobs is asked when the plan is made, when it starts, and just before each reset. If it
	// is nil, the preview lists the check as not made.
	Jobs change.JobCheck
	// Keys has the host key file, and Shell leads to the nodes.
	Keys  *sshclient.Client
	Shell Shell
	// Secrets prepares the stage that pushes them, and Cinc is run after it. Either may
	// be nil.
	Secrets func(ctx context.Context, nodes nodeset.Set) (Step, error)
	Cinc    *Cinc
	// Journals is where [Workflow.Plan] has the reinstall keep its journal, for
	// [Reinstall.PlanAbort]. Without a Dir it keeps none.
	Journals Journals
}

// A reinstallation is what the stages of one workflow share.
type reinstallation struct {
	Reinstall
	booter   Booter                             // Booter, with the addresses that the plan has found
	disarm   func(context.Context, *Node) error // nil unless the Booter keeps its links
	disarmed keyed[bool]
	guard    *change.Guard
	probes   chan struct{} // a slot for each look at a node; nil is no limit
	machines keyed[Machine]
	// forgotten has more of the old lines than a fact, and seen is what a new system showed.
	forgotten, seen keyed[sshclient.HostKeys]
}

// ErrMustWait refuses a reinstall that would leave its nodes armed for good.
var ErrMustWait = errors.New("the boot links stay after a boot, so the reinstall must wait for the nodes to remove them")

// Workflow returns the stages. [Workflow.Plan] takes all nodes through them at once. A
// [Rolling] takes a few at a time.
func (r Reinstall) Workflow() (Workflow, error) {
	if err := r.check(); err != nil {
		return Workflow{}, err
	}
	if r.Booter == nil || r.Machines == nil || r.Keys == nil || r.Wait && r.Shell.Runner == nil {
		return Workflow{}, fault.Errorf(fault.Usage, "a reinstall needs Booter, Machines and Keys, and to wait a Shell")
	}
	if r.Booter.KeepsLinks() && !r.Wait && !r.NoReset {
		return Workflow{}, fault.Wrap(fault.Usage, ErrMustWait)
	}
	run := &reinstallation{Reinstall: r}
	if r.Shell.Limit > 0 {
		run.probes = make(chan struct{}, r.Shell.Limit)
	}
	w := Workflow{Verb: "reinstall", reinstall: run}
	w.unrehearsed = []string{"whether each node can be set to network boot and reset, since a dry run asks no BMC"}
	add := func(wanted bool, name string, prepare func(context.Context, nodeset.Set) (Step, error)) {
		if wanted {
			isReset := name == StageReset
			w.Stages = append(w.Stages, Stage{Name: name, Irreversible: isReset, Restarts: isReset, Prepare: prepare})
		}
	}
	add(r.Jobs != nil && !r.NoReset, StageJobs, run.checkJobs)
	add(true, StageLink, run.link)
	add(true, StageNetworkBoot, run.networkBoot)
	add(!r.KeepHostKeys, StageForgetKeys, run.forgetKeys)
	add(!r.NoReset, StageReset, run.reset)
	add(r.Wait, StageWait, run.wait)
	add(r.Wait, StageRecordKey, run.recordKey)
	add(r.Wait, StageLogIn, run.logIn)
	add(r.Wait && r.Booter.KeepsLinks(), StageUnlink, run.unlink)
	add(r.Wait && r.Secrets != nil, StageSecrets, r.Secrets)
	add(r.Wait && r.Cinc != nil, StageCinc, run.cinc)
	add(r.Check != "", StageCheck, run.script)
	return w, nil
}

func (r *reinstallation) link(ctx context.Context, nodes nodeset.Set) (Step, error) {
	r.booter = fixAddresses(r.Booter)
	return r.booter.Arm(ctx, nodes, BootFile{Path: r.BootPath})
}

// unlink disarms a node whose new system is up, for a Booter that keeps its links.
func (r *reinstallation) unlink(ctx context.Context, nodes nodeset.Set) (Step, error) {
	disarm, err := r.booter.Disarm(ctx, nodes)
	if err != nil {
		return Step{}, err
	}
	r.disarm = func(ctx context.Context, n *Node) error {
		err := disarm.All(ctx, []*Node{n})
		err = cmp.Or(err, n.err)
		n.err = nil
		return err
	}
	return Step{Actions: disarm.Actions, Each: r.namingKeptLink(r.disarm)}, nil
}

// bootState reads the links of one node.
func (r *reinstallation) bootState(ctx context.Context, n *Node) (BootState, error) {
	states, err := r.booter.State(ctx, Names([]*Node{n}))
	if err != nil {
		return BootState{}, err
	}
	return states[0].Value, nil
}

// keep sets a fact unless an earlier process has, which saw the node untouched.
func (n *Node) keep(fact, value string) {
	if _, known := n.Facts[fact]; !known {
		n.Facts[fact] = value
	}
}

func remedy(command string) func(nodeset.Set) string {
	return func(nodes nodeset.Set) string { return fmt.Sprintf("clusterctl %s %s", command, shellSet(nodes)) }
}

// byRoute has an action for each group of nodes whose service processors are reached alike.
func (r *reinstallation) byRoute(nodes nodeset.Set, text string) (actions []change.Action) {
	var routes fanout.Results[string]
	for node := range nodes.All() {
		routes = append(routes, fanout.Result[string]{Node: node, Value: r.machines.get(node).Via()})
	}
	for _, g := range fanout.GroupBy(routes, func(r fanout.Result[string]) string { return r.Value }) {
		actions = append(actions, change.Action{Nodes: g.Nodes, Via: g.First.Value, Text: text})
	}
	return actions
}

func (r *reinstallation) findMachines(ctx context.Context, nodes nodeset.Set) error {
	machines, err := r.Machines(ctx, nodes)
	if err != nil {
		return err
	}
	for node := range nodes.All() {
		if machines[node] == nil {
			return fault.Errorf(fault.Usage, "%s has no service processor", node)
		}
		r.machines.set(node, machines[node])
	}
	return nil
}

func (r *reinstallation) networkBoot(ctx context.Context, nodes nodeset.Set) (Step, error) {
	if err := r.findMachines(ctx, nodes); err != nil {
		return Step{}, err
	}
	step := Step{
		Actions: r.byRoute(nodes, "boot from the network once"),
		Pace:    fanout.Options{Limit: r.Pace.Limit, StopAfter: 1},
		Each: func(ctx context.Context, n *Node) error {
			ctx, cancel := finishing(ctx)
			defer cancel()
			return r.machines.get(n.Name).BootFromNetwork(ctx)
		},
		Undo:   r.clearBoot,
		Remedy: remedy("bmc boot unset"),
	}
	if r.NoReset {
		step.Notes = []string{fmt.Sprintf("--no-reset: the next start of %v, whatever causes it, reinstalls it; to call that off, run: %s",
			nodes, DisarmCommands(nodes, r.Booter))}
	}
	return step, nil
}

// clearBoot removes the boot override of the nodes.
func (r *reinstallation) clearBoot(ctx context.Context, nodes []*Node) error {
	options := fanout.Options{Name: "remove the boot override", Limit: r.Pace.Limit}
	errs := map[string]error{}
	for result := range fanout.Stream(ctx, Names(nodes), options, func(ctx context.Context, node string) (struct{}, error) {
		return struct{}{}, r.machines.get(node).ClearBoot(ctx)
	}) {
		errs[result.Node] = result.Err
	}
	for _, n := range nodes {
		n.Fail(errs[n.Name])
	}
	return nil
}

func (r *reinstallation) reset(ctx context.Context, nodes nodeset.Set) (Step, error) {
	text := "force a restart; power on if it is off"
	if sizes := r.Pace.BatchSizes(nodes.Len()); len(sizes) > 1 {
		text += fmt.Sprintf("; in %d batches of at most %d, %v apart", len(sizes), sizes[0], r.Pace.Pause)
	}
	guard, err := r.resetGuard(ctx, nodes)
	if err != nil {
		return Step{}, err
	}
	return Step{
		Actions:  r.byRoute(nodes, text),
		Pace:     r.Pace,
		Remember: func(n *Node) { n.Facts[factResetAt] = time.Now().Format(time.RFC3339Nano) },
		Arrived:  r.resetArrived,
		Each: func(ctx context.Context, n *Node) error {
			wasOff, err := r.machines.get(n.Name).Restart(ctx, cmp.Or(n.guard, guard))
			if err == nil && wasOff {
				n.Report("powered on")
			}
			return err
		},
	}, nil
}

package provision

import (
	"context"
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
	// that acts, and marks its error as package fault describes.
	Restart(ctx context.Context) (wasOff bool, err error)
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
	PXE *PXE
	// Machines finds every node's service processor and credential, and contacts none.
	Machines func(ctx context.Context, nodes nodeset.Set) (map[string]Machine, error)
	// Pace is that of the resets, which may power nodes on. Its Limit holds for all
	// requests to service processors.
	Pace fanout.Options
	// Jobs is asked when the plan is made, when it starts, and just before each reset. Nil
	// is for a caller who has drained the nodes.
	Jobs change.JobCheck
	// Keys has the host key file, and Shell leads to the nodes.
	Keys  *sshclient.Client
	Shell Shell
	// Secrets prepares the stage that pushes them, and Cinc is run after it. Either may
	// be nil.
	Secrets func(ctx context.Context, nodes nodeset.Set) (Step, error)
	Cinc    *Cinc
}

// A reinstallation is what the stages of one workflow share.
type reinstallation struct {
	Reinstall
	links    keyed[BootLinks] // as they are to be
	machines keyed[Machine]
	// forgotten has more of the old lines than a fact, and seen is what a new system showed.
	forgotten, seen keyed[sshclient.HostKeys]
}

// Workflow returns the stages. [Workflow.Plan] takes all nodes through them at once. A
// [Rolling] takes a few at a time, with a journal.
func (r Reinstall) Workflow() (Workflow, error) {
	if err := r.check(); err != nil {
		return Workflow{}, err
	}
	if r.PXE == nil || r.Machines == nil || r.Keys == nil || r.Wait && r.Shell.Runner == nil {
		return Workflow{}, fault.Errorf(fault.Usage, "a reinstall needs PXE, Machines and Keys, and to wait a Shell")
	}
	run, w := &reinstallation{Reinstall: r}, Workflow{Verb: "reinstall"}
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
	add(r.Wait && r.Secrets != nil, StageSecrets, r.Secrets)
	add(r.Wait && r.Cinc != nil, StageCinc, run.cinc)
	add(r.Check != "", StageCheck, run.script)
	return w, nil
}

func (r *reinstallation) link(ctx context.Context, nodes nodeset.Set) (Step, error) {
	a, err := r.PXE.prepare(ctx, nodes, BootFile{Path: r.BootPath})
	if err != nil {
		return Step{}, err
	}
	earlier := map[string]string{}
	for i, after := range a.after {
		r.links.set(after.Node, after.Value)
		earlier[after.Node] = a.before[i].Value.Persistent
	}
	edit := func(edits func(n *Node, links BootLinks) []linkEdit) func(context.Context, []*Node) error {
		return func(ctx context.Context, nodes []*Node) error {
			var all []linkEdit
			for _, n := range nodes {
				all = append(all, edits(n, r.links.get(n.Name))...)
			}
			errs := r.PXE.edit(ctx, all)
			for _, n := range nodes {
				n.Fail(errs[n.Name])
			}
			return nil
		}
	}
	return Step{
		Actions: a.actions, Notes: a.notes, Remedy: remedy("boot unset"),
		Remember: func(n *Node) { n.keep(factEarlierLink, earlier[n.Name]) },
		All: edit(func(n *Node, links BootLinks) []linkEdit {
			n.Report(links.Once + links.Persistent)
			return r.PXE.arm(n.Name, links)
		}),
		// An earlier one-shot link is not brought back, since it would leave the node armed.
		Undo: edit(func(n *Node, links BootLinks) []linkEdit {
			if links.Persistent == "" {
				return r.PXE.arm(n.Name, BootLinks{Address: links.Address})
			}
			return r.PXE.edits(n.Name, BootLinks{Address: links.Address, Persistent: n.Facts[factEarlierLink]})
		}),
	}, nil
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

func (r *reinstallation) networkBoot(ctx context.Context, nodes nodeset.Set) (Step, error) {
	machines, err := r.Machines(ctx, nodes)
	if err != nil {
		return Step{}, err
	}
	for node := range nodes.All() {
		if machines[node] == nil {
			return Step{}, fault.Errorf(fault.Usage, "%s has no service processor", node)
		}
		r.machines.set(node, machines[node])
	}
	step := Step{
		Actions: r.byRoute(nodes, "boot from the network once"), Remedy: remedy("bmc boot unset"),
		Pace: fanout.Options{Limit: r.Pace.Limit, StopAfter: 1},
		Each: func(ctx context.Context, n *Node) error {
			ctx, cancel := finishing(ctx)
			defer cancel()
			return machines[n.Name].BootFromNetwork(ctx)
		},
		Undo: func(ctx context.Context, nodes []*Node) error {
			errs := map[string]error{}
			for result := range fanout.Stream(ctx, Names(nodes), fanout.Options{Name: "remove the boot override", Limit: r.Pace.Limit},
				func(ctx context.Context, node string) (struct{}, error) {
					return struct{}{}, machines[node].ClearBoot(ctx)
				}) {
				errs[result.Node] = result.Err
			}
			for _, n := range nodes {
				n.Fail(errs[n.Name])
			}
			return nil
		},
	}
	if r.NoReset {
		step.Notes = []string{fmt.Sprintf("--no-reset: the next start of %v, whatever causes it, reinstalls it; to call that off, run: %s", nodes, DisarmCommands(nodes, r.PXE))}
	}
	return step, nil
}

func (r *reinstallation) reset(_ context.Context, nodes nodeset.Set) (Step, error) {
	text := "force a restart; power on if it is off"
	if sizes := r.Pace.BatchSizes(nodes.Len()); len(sizes) > 1 {
		text += fmt.Sprintf("; in %d batches of at most %d, %v apart", len(sizes), sizes[0], r.Pace.Pause)
	}
	jobs := newJobWatch(r.Jobs, nodes, r.Pace)
	stamp := func(n *Node) { n.Facts[factResetAt] = time.Now().Format(time.RFC3339Nano) }
	return Step{Actions: r.byRoute(nodes, text), Pace: r.Pace, Remember: stamp, Arrived: r.resetArrived, Each: func(ctx context.Context, n *Node) error {
		if err := jobs.stillFree(ctx, n.Name); err != nil { // its batch may have waited for minutes
			return err
		}
		wasOff, err := r.machines.get(n.Name).Restart(ctx)
		if err == nil && wasOff {
			n.Report("powered on")
		}
		return err
	}}, nil
}

package provision

import (
	"context"
	"errors"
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
	StageConfigure   = "configure"
	StageCheck       = "check"
)

// The keys of [Node.Facts] that a reinstall writes. Journals store them.
const (
	// factEarlierLink is the target of the link that arming has replaced.
	factEarlierLink = "earlier persistent link"
	// factOldKeys has the forgotten keys, a line each, as in a known hosts file.
	factOldKeys = "old host keys"
	// factResetAt is a moment just before the reset. The new system has started after it.
	factResetAt = "reset at"
)

// keep sets a fact, unless an earlier process has set it. That process saw the node untouched.
func (n *Node) keep(fact, value string) {
	if _, known := n.Facts[fact]; !known {
		n.Facts[fact] = value
	}
}

// ReinstallOptions are the operator's choices.
type ReinstallOptions struct {
	// BootPath replaces each node's own boot path.
	BootPath string
	// KeepHostKeys is for an installation that puts the old keys back.
	KeepHostKeys bool
	// NoReset leaves the nodes armed, to be reinstalled when they next start.
	NoReset bool

	// Wait carries each node on until it is configured. The options below need Wait.
	Wait bool
	// WaitTimeout bounds the wait for ssh, and again the wait for a login. Zero is an hour.
	WaitTimeout time.Duration
	// TrustNewKey accepts the key that the new system shows, although the host key file
	// does not vouch for it. Whoever holds that key gets the secrets.
	TrustNewKey bool
	// Check is a shell script that must succeed on the node at the end.
	Check string
	// Verification comes after the Check.
	Verification
}

// These errors mark the refusal of options that do not go together.
var (
	// ErrNothingToWaitFor refuses Wait together with NoReset.
	ErrNothingToWaitFor = errors.New("without a reset there is nothing to wait for")
	// ErrOptionNeedsWait refuses TrustNewKey, Check, Verify and WaitTimeout without Wait.
	ErrOptionNeedsWait = errors.New("an option is given that applies only if the reinstall waits")
	// ErrMustWait refuses a reinstall that would leave its nodes armed for good.
	ErrMustWait = errors.New("the boot links stay after a boot, so the reinstall must wait for the nodes to remove them")
)

// refuseOptions returns a usage error that has the cause as its text and as its mark.
func refuseOptions(cause error) error { return fault.Mark(fault.Wrap(fault.Usage, cause), cause) }

func (o ReinstallOptions) check() error {
	needsWait := o.TrustNewKey || o.Check != "" || len(o.Verify) > 0 || o.WaitTimeout != 0
	switch {
	case o.Wait && o.NoReset:
		return refuseOptions(ErrNothingToWaitFor)
	case needsWait && !o.Wait:
		return refuseOptions(ErrOptionNeedsWait)
	case o.WaitTimeout < 0:
		return fault.Errorf(fault.Usage, "the time to wait cannot be negative")
	case o.Check != "" && strings.TrimSpace(o.Check) == "":
		return fault.Errorf(fault.Usage, "the check is empty")
	}
	return o.checkVerification()
}

// A Reinstall has nodes boot an installer from the network.
type Reinstall struct {
	ReinstallOptions
	// Booter arms the nodes.
	Booter Booter
	// Machines finds every node's service processor and credential, and contacts none.
	Machines func(ctx context.Context, nodes nodeset.Set) (map[string]Machine, error)
	// Pace shapes the resets, which may power nodes on. Its Limit holds for all
	// requests to service processors.
	Pace fanout.Options
	// Jobs is asked when the plan is made, when it starts, and just before each reset. If it
	// is nil, the preview lists the check as not made.
	Jobs change.JobCheck
	// Keys has the host key file.
	Keys *sshclient.Client
	// Shell leads to the nodes.
	Shell Shell
	// Secrets prepares the stage that pushes the secrets. It may be nil.
	Secrets func(ctx context.Context, nodes nodeset.Set) (Step, error)
	// Cinc is run after the secrets are pushed. It may be nil.
	Cinc *Cinc
	// Configurer is run after the secrets and Cinc. It may be nil.
	Configurer *Configurer
	// Verifier is needed for [Verification.Verify].
	Verifier Verifier
	// Journals is where [Workflow.Plan] has the reinstall keep its journal, for
	// [Reinstall.PlanAbort]. Without a Dir it keeps none.
	Journals Journals
}

// A reinstallation is what the stages of one workflow share.
type reinstallation struct {
	Reinstall
	// booter is the Booter, with the addresses that the plan has found.
	booter Booter
	// disarm removes the link of one node. It is nil unless the Booter keeps its links.
	disarm func(context.Context, *Node) error
	// disarmed has the nodes that were disarmed ahead of StageUnlink.
	disarmed keyed[bool]
	// guard asks about jobs. It is nil without StageJobs.
	guard *change.Guard
	// probeSlots limits the connections to nodes that are waited for. Nil is no limit.
	probeSlots chan struct{}
	machines   keyed[Machine]
	// forgottenKeys has more of each old line of the host key file than factOldKeys has.
	forgottenKeys keyed[sshclient.HostKeys]
	// newKeys are the keys that each new system has shown.
	newKeys keyed[sshclient.HostKeys]
}

// Workflow returns the stages. [Workflow.Plan] takes all nodes through them at once. A
// [Rolling] takes a few at a time.
func (r Reinstall) Workflow() (Workflow, error) {
	if err := r.check(); err != nil {
		return Workflow{}, err
	}
	lacksShell := r.Wait && r.Shell.Runner == nil
	if r.Booter == nil || r.Machines == nil || r.Keys == nil || lacksShell {
		return Workflow{}, fault.Errorf(fault.Usage, "a reinstall needs Booter, Machines and Keys, and to wait a Shell")
	}
	if r.Booter.KeepsLinks() && !r.Wait {
		return Workflow{}, refuseOptions(ErrMustWait)
	}
	shared := &reinstallation{Reinstall: r}
	if r.Shell.Limit > 0 {
		shared.probeSlots = make(chan struct{}, r.Shell.Limit)
	}
	stages := shared.stagesUpToReset()
	if r.Wait {
		stages = append(stages, shared.stagesAfterReset()...)
	}
	verify, err := r.verifyStages(r.Verifier, shared.waitTimeout())
	if err != nil {
		return Workflow{}, err
	}
	stages = append(stages, verify...)
	return Workflow{
		Verb:        "reinstall",
		Stages:      stages,
		reinstall:   shared,
		unrehearsed: []string{"whether each node can be set to network boot and reset, since a dry run asks no BMC"},
	}, nil
}

// stagesUpToReset returns the stages that arm the nodes and reset them.
func (r *reinstallation) stagesUpToReset() []Stage {
	var stages []Stage
	if r.Jobs != nil && !r.NoReset {
		stages = append(stages, Stage{Name: StageJobs, Prepare: r.checkJobs})
	}
	stages = append(stages, Stage{Name: StageLink, Prepare: r.link})
	stages = append(stages, Stage{Name: StageNetworkBoot, Prepare: r.networkBoot})
	if !r.KeepHostKeys {
		stages = append(stages, Stage{Name: StageForgetKeys, Prepare: r.forgetKeys})
	}
	if !r.NoReset {
		stages = append(stages, Stage{Name: StageReset, Irreversible: true, Restarts: true, Prepare: r.reset})
	}
	return stages
}

// stagesAfterReset returns the stages that wait for the new system and configure it.
func (r *reinstallation) stagesAfterReset() []Stage {
	stages := []Stage{
		{Name: StageWait, Prepare: r.wait},
		{Name: StageRecordKey, Prepare: r.recordKey},
		{Name: StageLogIn, Prepare: r.logIn},
	}
	if r.Booter.KeepsLinks() {
		stages = append(stages, Stage{Name: StageUnlink, Prepare: r.unlink})
	}
	if r.Secrets != nil {
		stages = append(stages, Stage{Name: StageSecrets, Prepare: r.Secrets})
	}
	if r.Cinc != nil {
		stages = append(stages, Stage{Name: StageCinc, Prepare: r.Cinc.prepareRun})
	}
	if r.Configurer != nil {
		stages = append(stages, Stage{Name: StageConfigure, Prepare: r.Configurer.Prepare})
	}
	if r.Check != "" {
		stages = append(stages, Stage{Name: StageCheck, Prepare: r.runCheck})
	}
	return stages
}

package command

import (
	"context"
	"time"

	"github.com/clusterctl/clusterctl/cli/internal/render"
	"github.com/clusterctl/clusterctl/cli/internal/view"
	"github.com/clusterctl/clusterctl/fanout"
	"github.com/clusterctl/clusterctl/pkg/cluster"
	"github.com/clusterctl/clusterctl/provision"
)

type provisionCommands struct {
	Reinstall provisionReinstall `cmd:"" help:"Have nodes boot their installer from the network"`
	Rolling   rollingCommands    `cmd:"" help:"Take nodes out of Slurm in turn, to reboot, power-cycle, reinstall or run a command"`
	Runs      provisionRuns      `cmd:"" help:"List the reinstalls and rolling runs, or show one"`
	Resume    provisionResume    `cmd:"" help:"Go on with a rolling run"`
	Abort     provisionAbort     `cmd:"" help:"End a reinstall or rolling run, and give back its untouched nodes"`
	Repair    provisionRepair    `cmd:"" help:"Check, restart and resume the nodes that Slurm or a health check has drained"`
	Status    provisionStatus    `cmd:"" help:"Show power, ssh and uptime"`
}

// reinstallFlags say what is installed, and whether the new system is trusted.
type reinstallFlags struct {
	bootPathFlag
	KeepHostKeys bool     `help:"Keep the recorded host keys, for an installation that puts them back"`
	TrustNewKey  bool     `help:"Record whichever host key the new system shows, and send it the secrets"`
	WaitTimeout  period   `placeholder:"D" help:"Wait at most this long for ssh, and again for a login (default: 1h)"`
	Check        nonBlank `placeholder:"SCRIPT" help:"Shell text that must succeed on each node at the end"`
	verifyFlags
	accountFlags
	Sudo bool `help:"Work on the new system as root, through sudo"`
}

func (f reinstallFlags) reinstall(site *cluster.Cluster) (provision.Reinstall, error) {
	return site.Reinstall(f.access(f.Sudo), provision.ReinstallOptions{
		BootPath:     string(f.BootPath),
		KeepHostKeys: f.KeepHostKeys,
		TrustNewKey:  f.TrustNewKey,
		WaitTimeout:  time.Duration(f.WaitTimeout),
		Check:        string(f.Check),
		Verification: f.verification(),
	})
}

type provisionReinstall struct {
	setArgument
	NoReset bool `help:"Only arm the nodes, to be reinstalled when they next start"`
	Wait    bool `help:"Go on until each node is up: record its host key, push the secrets, configure it and run --check"`
	reinstallFlags
	jobFlags
}

func (*provisionReinstall) Help() string {
	return `Everything is looked up first, and one node that cannot be done stops all. The command then writes
the boot links, sets network boot once, forgets the host keys and resets the nodes. A node that is
off is powered on.

After a failure or an interrupt, every node that was not reset is disarmed and gets its host keys
back. If the process is killed, provision runs lists the run, and provision abort cleans up.

With --wait, whoever holds the new host key gets the secrets. So that key must be signed by an
authority in the host key file, or be in it already, unless you give --trust-new-key.`
}

func (*provisionReinstall) Examples() string {
	return `clusterctl provision reinstall 'exe[1-4]' --dry-run
clusterctl provision reinstall exe2 --wait --trust-new-key -r --check 'systemctl is-active slurmd'`
}

func (c *provisionReinstall) Plan(ctx context.Context, s *session) (pending, error) {
	reinstall, nodes, err := serviceFor(ctx, s, c.NodeSet, c.reinstall)
	if err != nil {
		return pending{}, err
	}
	reinstall.NoReset = c.NoReset
	reinstall.Wait = c.Wait
	reinstall.Jobs = c.jobCheck(s.opened)
	// The journal stores errors with their hints, so that provision runs shows the hints too.
	reinstall.Journals.Explain = view.Explain
	workflow, err := reinstall.Workflow()
	if err != nil {
		return pending{}, err
	}
	plan, err := workflow.Plan(ctx, s.opened.Gate(), nodes)
	return planned(plan, err, func(results fanout.Results[provision.Outcome]) render.Result {
		s.hints = view.ReinstallHints(results, reinstall.Booter)
		return view.WorkflowOutcomes(results)
	})
}

type provisionStatus struct {
	setArgument
	accountFlags
}

func (*provisionStatus) Help() string {
	return "The command fails if a BMC does not answer. It does not fail for a node that is off or has no ssh."
}

func (*provisionStatus) Examples() string { return "clusterctl provision status 'exe[1-4]'" }

func (c *provisionStatus) Read(ctx context.Context, s *session) (render.Result, error) {
	site, nodes, err := s.siteHosts(ctx, c.NodeSet)
	if err != nil {
		return render.Result{}, err
	}
	results, err := site.ProvisionStatus(ctx, nodes, c.access(false))
	if results == nil {
		return render.Result{}, err
	}
	return view.ProvisionStatuses(results), err
}

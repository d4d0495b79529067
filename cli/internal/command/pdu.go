package command

import (
	"context"
	"time"

	"github.com/clusterctl/clusterctl/bmc/pdu"
	"github.com/clusterctl/clusterctl/cli/internal/render"
	"github.com/clusterctl/clusterctl/cli/internal/view"
	"github.com/clusterctl/clusterctl/fanout"
	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/cluster"
	"github.com/clusterctl/clusterctl/pkg/sshclient"
)

type pduCommands struct {
	List   pduListCommand   `cmd:"" help:"List each rack's PDUs and their nodes"`
	Status pduStatusCommand `cmd:"" help:"Show the load and the outlets of a rack's PDUs"`
	Outlet struct {
		On    pduOutletOn    `cmd:"" help:"Switch on, in batches"`
		Off   pduOutletOff   `cmd:"" help:"Cut the power at once, that of the BMC too"`
		Cycle pduOutletCycle `cmd:"" help:"Cut the power and switch on again, in batches"`
	} `cmd:"" help:"Switch the outlets of nodes"`
	Shell pduShellCommand `cmd:"" help:"Log in to a PDU's own command line"`
}

const howToNamePDUs = "set bmc.pdu.nameFormat, or record the nodes' outlets in the inventory"

type pduListCommand struct{}

func (*pduListCommand) Help() string {
	return "No PDU is asked. A rack with no outlets in the inventory is taken to have the PDU number 1."
}

func (*pduListCommand) Examples() string { return "clusterctl pdu list" }

func (*pduListCommand) Read(ctx context.Context, s *session) (render.Result, error) {
	site, err := s.site(ctx)
	if err != nil {
		return render.Result{}, err
	}
	pdus, err := site.PDUs()
	if err != nil {
		return render.Result{}, err
	}
	if len(pdus) == 0 {
		s.note("no PDU is known; give the nodes racks and %s", howToNamePDUs)
	}
	return view.PDUs(pdus), nil
}

type pduStatusCommand struct {
	Rack string `arg:"" help:"The rack"`
}

func (*pduStatusCommand) Examples() string { return "clusterctl pdu status r01" }

func (c *pduStatusCommand) Read(ctx context.Context, s *session) (render.Result, error) {
	site, err := s.site(ctx)
	if err != nil {
		return render.Result{}, err
	}
	rack, err := site.Rack(c.Rack)
	if err != nil {
		return render.Result{}, err
	}
	hosts, err := pdusOf(site, rack.Name)
	if err != nil {
		return render.Result{}, err
	}
	client, err := site.PDU()
	if err != nil {
		return render.Result{}, err
	}
	results, err := client.Status(ctx, hosts)
	if results == nil {
		return render.Result{}, err
	}
	return view.PDUStatuses(results), err
}

// pdusOf returns the hosts of a rack's PDUs, and fails if none is known.
func pdusOf(site *cluster.Cluster, rack string) (nodeset.Set, error) {
	pdus, err := site.PDUs()
	if err != nil {
		return nodeset.Set{}, err
	}
	var hosts []string
	for _, p := range pdus {
		if p.Rack == rack {
			hosts = append(hosts, p.Host)
		}
	}
	if hosts == nil {
		return nodeset.Set{}, usagef("no PDU of the rack %s is known; %s", rack, howToNamePDUs)
	}
	return nodeset.Of(hosts...)
}

// pduOutlet has the flags of every action on outlets.
type pduOutlet struct {
	setArgument
	batchFlags
	jobFlags
}

// plan completes an action's request with the flags that all actions have, and plans it.
func (c *pduOutlet) plan(ctx context.Context, s *session, r pdu.PowerRequest) (pending, error) {
	r.Batch = int(c.Batch)
	r.Stagger = c.Stagger
	r.MaxFailures = c.MaxFailures
	site, nodes, err := s.siteHosts(ctx, c.NodeSet)
	if err != nil {
		return pending{}, err
	}
	client, err := site.PDU()
	if err != nil {
		return pending{}, err
	}
	r.Jobs = c.jobCheck(site)
	plan, err := client.PlanPower(ctx, site.Gate(), nodes, r)
	return planned(plan, err, func(results fanout.Results[[]pdu.PowerChange]) render.Result {
		s.hints = batchHints(results)
		return view.OutletChanges(results)
	})
}

type pduOutletOn struct {
	pduOutlet
	armedFlags
}

func (*pduOutletOn) Help() string {
	return "An outlet that is on is left alone. Whether the node then starts is up to its firmware.\n\n" + armedHelp
}

func (*pduOutletOn) Examples() string { return "clusterctl pdu outlet on @rack:r01 --batch 4" }

func (c *pduOutletOn) Plan(ctx context.Context, s *session) (pending, error) {
	return c.plan(ctx, s, pdu.PowerRequest{Action: pdu.PowerOn, AllowReinstall: c.Reinstall})
}

type pduOutletOff struct{ pduOutlet }

func (*pduOutletOff) Help() string {
	return "Slurm is asked first whether jobs run. Nodes that share an outlet must all be named."
}

func (*pduOutletOff) Examples() string { return "clusterctl pdu outlet off 'exe[1-4]' --dry-run" }

func (c *pduOutletOff) Plan(ctx context.Context, s *session) (pending, error) {
	return c.plan(ctx, s, pdu.PowerRequest{Action: pdu.PowerOff})
}

type pduOutletCycle struct {
	pduOutlet
	armedFlags
	OnIfOff bool   `help:"Also switch on the outlets that are off"`
	OffTime period `placeholder:"D" help:"How long to leave the power off (default: 5s, or the PDU's own time for a single outlet)"`
}

func (*pduOutletCycle) Help() string {
	return `Slurm is asked first whether jobs run. All outlets of a node are off at one time, so this also
restarts a BMC that hangs. A node whose outlets are off fails and stays off. What was switched off is
switched on again, also after Ctrl-C.

` + armedHelp
}

func (*pduOutletCycle) Examples() string { return "clusterctl pdu outlet cycle exe7 --off-time 2s" }

func (c *pduOutletCycle) Plan(ctx context.Context, s *session) (pending, error) {
	return c.plan(ctx, s, pdu.PowerRequest{
		Action:         pdu.PowerCycle,
		OnIfOff:        c.OnIfOff,
		OffTime:        time.Duration(c.OffTime),
		AllowReinstall: c.Reinstall,
	})
}

type pduShellCommand struct {
	Number string `arg:"" help:"The PDU's number in its rack"`
	Rack   string `arg:"" help:"The rack"`
	remoteCommand
}

func (*pduShellCommand) Usage() string { return "NUMBER RACK [flags] [-- COMMAND...]" }

func (*pduShellCommand) Help() string {
	return `The account is bmc.pdu.user. A PDU has no POSIX shell, so the words of a command are joined by
spaces and not quoted. What is done there passes no gate and no job check.`
}

func (*pduShellCommand) Examples() string {
	return `clusterctl pdu shell 1 r01
clusterctl pdu shell 2 r01 --dry-run -- olStatus all`
}

func (c *pduShellCommand) Interact(ctx context.Context, s *session, t streams) error {
	site, err := s.site(ctx)
	if err != nil {
		return err
	}
	target, err := site.PDUTarget(c.Number, c.Rack)
	if err != nil {
		return err
	}
	if s.Demo && !s.DryRun {
		return usagef("the simulated PDUs have no command line; --dry-run shows what would be run")
	}
	return handOver(ctx, s, t, site, sshclient.Login{Target: target, Argv: c.argv, Verbatim: true})
}

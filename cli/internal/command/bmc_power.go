package command

import (
	"context"
	"time"

	"github.com/clusterctl/clusterctl/bmc"
	"github.com/clusterctl/clusterctl/cli/internal/render"
	"github.com/clusterctl/clusterctl/cli/internal/view"
	"github.com/clusterctl/clusterctl/fanout"
)

type bmcPowerCommands struct {
	Status bmcPowerStatus `cmd:"" help:"Show the power state, as bmc status does"`
	On     bmcPowerOn     `cmd:"" help:"Power on, in batches"`
	Off    bmcPowerOff    `cmd:"" help:"Cut the power at once"`
	Soft   bmcPowerSoft   `cmd:"" help:"Ask the operating system to shut down"`
	Cycle  bmcPowerCycle  `cmd:"" help:"Cut the power and power on again, in batches"`
	Reset  bmcPowerReset  `cmd:"" help:"Restart at once, without cutting the power"`
}

type bmcPowerStatus struct{ bmcStatus }

func (*bmcPowerStatus) Examples() string { return "clusterctl bmc power status 'exe[1-4]'" }

// bmcPower has the flags of every power action.
type bmcPower struct {
	bmcSet
	Wait        bool   `help:"Return only when the state is reached"`
	WaitTimeout period `placeholder:"D" help:"Wait at most this long (default: 2m)"`
	batchFlags
	jobFlags
}

// plan completes an action's request with the flags that all actions have, and plans it.
func (c *bmcPower) plan(ctx context.Context, s *session, r bmc.PowerRequest) (pending, error) {
	r.Wait = c.Wait || c.WaitTimeout > 0
	r.WaitTimeout = time.Duration(c.WaitTimeout)
	r.Batch = int(c.Batch)
	r.Stagger = c.Stagger
	r.MaxFailures = c.MaxFailures
	t, err := c.targets(ctx, s)
	if err != nil {
		return pending{}, err
	}
	r.Jobs = c.jobCheck(t.site)
	plan, err := t.PlanPower(ctx, t.site.Gate(), t.nodes, r)
	return planned(plan, err, func(results fanout.Results[bmc.PowerChange]) render.Result {
		s.hints = batchHints(results)
		return view.PowerChanges(results)
	})
}

type bmcPowerOn struct {
	bmcPower
	armedFlags
}

func (*bmcPowerOn) Help() string {
	return `A node that is on is left alone. A batch with a failure stops the rest, since it may be the breaker.

` + armedHelp
}

func (*bmcPowerOn) Examples() string {
	return "clusterctl bmc power on 'exe[1-16]' --batch 4 --stagger 10s --wait"
}

func (c *bmcPowerOn) Plan(ctx context.Context, s *session) (pending, error) {
	return c.plan(ctx, s, bmc.PowerRequest{Action: bmc.PowerOn, AllowReinstall: c.Reinstall})
}

type bmcPowerOff struct{ bmcPower }

func (*bmcPowerOff) Help() string {
	return `Slurm is asked first whether jobs run. A node that is off is left alone.`
}

func (*bmcPowerOff) Examples() string { return "clusterctl bmc power off -n 'exe[1-4]' --dry-run" }

func (c *bmcPowerOff) Plan(ctx context.Context, s *session) (pending, error) {
	return c.plan(ctx, s, bmc.PowerRequest{Action: bmc.PowerOff})
}

type bmcPowerSoft struct{ bmcPower }

func (*bmcPowerSoft) Help() string {
	return `Slurm is asked first whether jobs run. A node that ignores the request stays on: it is never forced.`
}

func (*bmcPowerSoft) Examples() string { return "clusterctl bmc power soft exe7 --wait" }

func (c *bmcPowerSoft) Plan(ctx context.Context, s *session) (pending, error) {
	return c.plan(ctx, s, bmc.PowerRequest{Action: bmc.PowerSoft})
}

// bmcRestart is embedded by the actions that need a node to be on.
type bmcRestart struct {
	bmcPower
	armedFlags
	OnIfOff bool `help:"Power on a node that is off, in batches"`
}

func (*bmcRestart) Help() string {
	return `Slurm is asked first whether jobs run. A node that is off fails and stays off, since someone may
have their hands in it.

` + armedHelp
}

type bmcPowerCycle struct{ bmcRestart }

func (*bmcPowerCycle) Examples() string { return "clusterctl bmc power cycle 'exe[1-4]' --wait" }

func (c *bmcPowerCycle) Plan(ctx context.Context, s *session) (pending, error) {
	return c.plan(ctx, s, bmc.PowerRequest{Action: bmc.PowerCycle, OnIfOff: c.OnIfOff, AllowReinstall: c.Reinstall})
}

type bmcPowerReset struct{ bmcRestart }

func (*bmcPowerReset) Examples() string { return "clusterctl bmc power reset exe7" }

func (c *bmcPowerReset) Plan(ctx context.Context, s *session) (pending, error) {
	return c.plan(ctx, s, bmc.PowerRequest{Action: bmc.PowerReset, OnIfOff: c.OnIfOff, AllowReinstall: c.Reinstall})
}

package cluster

import (
	"context"
	"errors"

	"github.com/clusterctl/clusterctl/pkg/fault"
	"github.com/clusterctl/clusterctl/slurm"
)

// checkHooks refuses to go through Slurm if that would set off the site's hooks, unless
// slurm.runHooks allows it. Hooks are written for jobs. One may clean up what the running
// jobs need, and Slurm drains each node whose Prolog fails.
func (c *Cluster) checkHooks(ctx context.Context, a Access) error {
	if !a.ViaSlurm || c.settings.Slurm.RunHooks {
		return nil
	}
	client, err := slurm.New(slurm.Options{Runner: c.Runner(), Target: c.srunHost(a), Timeout: c.ReadTimeout()})
	if err != nil {
		return err
	}
	const remedy = "use ssh, or set slurm.runHooks to true if the hooks are safe without a job"
	hooks, err := client.StepHooks(ctx)
	switch {
	case fault.Of(err) == fault.Interrupted, fault.Of(err) == fault.Unreachable:
		return err
	case errors.Is(err, fault.ErrNotSent):
		// The host runs no command, as when sudo refuses. Allowing hooks would not help.
		return err
	case err != nil:
		return usagef("refused: it is unknown which hooks srun would set off (%v); %s", err, remedy)
	case len(hooks) > 0:
		return usagef("refused: srun would set off the site's %v; %s", hooks, remedy)
	}
	return nil
}

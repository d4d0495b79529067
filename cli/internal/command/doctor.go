package command

import (
	"context"

	"github.com/clusterctl/clusterctl/cli/internal/render"
	"github.com/clusterctl/clusterctl/cli/internal/view"
	"github.com/clusterctl/clusterctl/pkg/doctor"
)

type doctorCommand struct {
	Remote bool `help:"Also log in to every role, look for the programs that it needs, and read Slurm's settings"`
}

func (*doctorCommand) Help() string {
	return `Checks the configuration, the programs and files that it calls for, the ssh agent, and which
ssh transport applies and why. Each finding comes with its fix. A warning leaves the exit code at 0.`
}

func (*doctorCommand) Examples() string { return "clusterctl doctor\nclusterctl doctor --remote" }

func (c *doctorCommand) Read(ctx context.Context, s *session) (render.Result, error) {
	o, err := s.options()
	if err != nil {
		return render.Result{}, err
	}
	report := doctor.Run(ctx, doctor.Options{Cluster: o, Remote: c.Remote})
	return view.Checks(report), report.Err()
}

package command

import (
	"context"

	"github.com/clusterctl/clusterctl/cli/internal/render"
	"github.com/clusterctl/clusterctl/cli/internal/view"
	"github.com/clusterctl/clusterctl/slurm"
)

type slurmJobShow struct {
	ID string `arg:"" name:"id" help:"The job, such as 41, 41_7 for a task of an array, or 41+1 for a part of a heterogeneous job"`
}

func (*slurmJobShow) Help() string {
	return `For a pending job it names the drained nodes and the reservations in its way. For one that has ended it says how,
and which node failed. A job that the controller has forgotten comes from the accounting database.`
}

func (*slurmJobShow) Examples() string {
	return `# Why does it wait?
clusterctl slurm job show 7
clusterctl slurm job show 1 -o nodeset`
}

func (c *slurmJobShow) Read(ctx context.Context, s *session) (render.Result, error) {
	show := func(found slurm.JobReport) render.Result {
		for _, gap := range found.Gaps {
			s.note("%s", view.Explain(gap))
		}
		return view.SlurmJobDetails(found.Jobs)
	}
	return readSlurm(ctx, s, func(client *slurm.Client) (slurm.JobReport, error) { return client.ShowJob(ctx, c.ID) }, show)
}

package command

import (
	"context"
	"io"

	"github.com/clusterctl/clusterctl/cli/internal/render"
	"github.com/clusterctl/clusterctl/pkg/cluster"
)

type importSlurm struct{ importName }

func (*importSlurm) Help() string {
	return `It needs slurm.role, and takes the nodes of all partitions. Their attributes are partitions, cpus, memoryMiB,
features and gres.`
}

func (*importSlurm) Examples() string { return "clusterctl config import slurm > inventory.yaml" }

func (c *importSlurm) Read(ctx context.Context, s *session) (render.Result, error) {
	// With "> inventory.yaml" the shell has just emptied a file of the configuration.
	// The note about that empty file would only confuse, so it is dropped.
	stderr := s.stderr
	s.stderr = io.Discard
	_, client, err := s.slurmWithoutNodes(ctx)
	s.stderr = stderr
	if err != nil {
		return render.Result{}, err
	}
	return s.imported(cluster.ImportSlurm(ctx, client, c.Name))
}

package command

import (
	"context"

	"github.com/clusterctl/clusterctl/cli/internal/render"
	"github.com/clusterctl/clusterctl/cli/internal/view"
	"github.com/clusterctl/clusterctl/slurm"
)

type slurmPartition struct {
	Names         []string `arg:"" optional:"" name:"name" help:"The partitions (default: slurm.partitions)"`
	AllPartitions bool     `help:"All partitions, whatever slurm.partitions says"`
}

func (*slurmPartition) Help() string {
	return "A/I/O/T are allocated, idle, other and total. Hidden partitions are shown too."
}

func (*slurmPartition) Examples() string {
	return `clusterctl slurm partition
clusterctl slurm partition debug -o nodeset`
}

func (c *slurmPartition) Read(ctx context.Context, s *session) (render.Result, error) {
	site, err := s.open(ctx)
	if err != nil {
		return render.Result{}, err
	}
	names := c.Names
	if len(names) == 0 && !c.AllPartitions {
		names = site.UsualPartitions()
	}
	read := func(client *slurm.Client) ([]slurm.Partition, error) { return client.Partitions(ctx, names...) }
	return readSlurm(ctx, s, read, view.SlurmPartitions)
}

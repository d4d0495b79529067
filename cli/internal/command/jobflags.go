package command

import (
	"github.com/clusterctl/clusterctl/pkg/cluster"
	"github.com/clusterctl/clusterctl/slurm"
)

// jobFlags are embedded by commands that can take a node down.
type jobFlags struct {
	LoseJobs   bool `help:"Go ahead although jobs run, or Slurm cannot say"`
	NotInSlurm bool `help:"Go ahead on nodes that Slurm does not list"`
}

func (f jobFlags) jobCheck(site *cluster.Cluster) slurm.JobCheck {
	check := site.JobCheck()
	check.LoseJobs, check.NotInSlurm = f.LoseJobs, f.NotInSlurm
	return check
}

package clustertest

import (
	"fmt"

	"github.com/clusterctl/clusterctl/pkg/internal/sim"
	"github.com/clusterctl/clusterctl/pkg/internal/sim/slurmsim"
)

// hungNode is the node that is hung if [Options.WantRepair] is set.
const hungNode = "exe0021"

// simulateSlurm installs Slurm's clients on the login host, and starts the demo's jobs if there are
// enough nodes.
func simulateSlurm(site *sim.Site) error {
	login := site.Host(loginName)
	cluster := slurmsim.Install(siteName, login, site.Nodes)
	if len(site.Nodes) >= slurmsim.DemoNodes {
		cluster.StartDemo()
	}
	if len(site.Nodes) >= slurmsim.DemoNodes && site.WantRepair {
		cluster.TakeOut("exe0013", "NHC: check_hw_fans: Fan 2", false)
		cluster.TakeOut(hungNode, "Not responding", true)
		cluster.TakeOut("exe0034", "Prolog error", false)
		cluster.TakeOut("exe0063", "NHC: check_nvsmi: 3 GPUs", false)
	}
	site.ClusterSpec.Set("slurm.role", "login")
	site.ClusterSpec.Set("slurm.defaultAccount", "proj")

	// Logins for the demo's jobs, and some that can be added to accounts.
	passwd, err := Host{login}.ReadFile("/etc/passwd")
	if err != nil {
		return err
	}
	for n := 1; n <= 4; n++ {
		passwd = fmt.Appendf(passwd, "user%02[1]d:x:%[2]d:%[2]d::/home/user%02[1]d:/bin/sh\n", n, 2000+n)
	}
	return Host{login}.WriteFile("/etc/passwd", passwd)
}

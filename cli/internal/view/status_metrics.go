package view

import (
	"time"

	"github.com/clusterctl/clusterctl/bmc"
	"github.com/clusterctl/clusterctl/cli/internal/render"
	"github.com/clusterctl/clusterctl/fanout"
	"github.com/clusterctl/clusterctl/pkg/check"
	"github.com/clusterctl/clusterctl/pkg/fabric"
	"github.com/clusterctl/clusterctl/pkg/status"
)

// statusMetrics is node status for Prometheus. What a source has not told gets no sample.
func statusMetrics(m *render.Metrics, results fanout.Results[*status.Node]) {
	healthy := m.Gauge("node_healthy", "Whether the node is known to need no attention.")
	verdict := m.Gauge("node_verdict", "Always 1, with the verdict on the node as a label.")
	sourceUp := m.Gauge("node_source_up", "Whether a source that was asked about the node has told.")
	slurmState := m.Gauge("node_slurm_state", "Always 1, with the node's state in Slurm as a label.")
	powerOn := m.Gauge("node_power_on", "Whether the BMC says that the node is on.")
	sshWorks := m.Gauge("node_ssh_ok", "Whether a login to the node works.")
	uptime := m.Gauge("node_uptime_seconds", "The time since the node booted.")
	linkUp := m.Gauge("node_fabric_link_up", "Whether all of the node's ports on the fabric are active.")
	checksFailed := m.Gauge("node_checks_failed", "Whether a check on the node has failed.")
	for _, r := range results {
		n := r.Value
		healthy.AddBool(r.Node, n.Verdict.OK())
		verdict.Add(r.Node, 1, render.Label{Name: "verdict", Value: string(n.Verdict)})
		addSource := func(name string, asked bool, err error) {
			if asked {
				sourceUp.AddBool(r.Node, err == nil, render.Label{Name: "source", Value: name})
			}
		}
		addSource("slurm", n.Slurm.Asked, n.Slurm.Err)
		addSource("bmc", n.Power.Asked, n.Power.Err)
		addSource("health", n.Health.Asked, n.Health.Err)
		addSource("ssh", n.SSH.Asked, n.SSH.Err)
		addSource("checks", n.Checks.Asked, n.Checks.Err)
		addSource("fabric", n.Fabric.Asked, n.Fabric.Err)
		addSource("boot", n.Boot.Asked, n.Boot.Err)

		if n.Slurm.Value != nil {
			slurmState.Add(r.Node, 1, render.Label{Name: "state", Value: n.Slurm.Value.State.String()})
		}
		if n.Power.Known() {
			powerOn.AddBool(r.Node, n.Power.Value == bmc.On)
		}
		if n.SSH.Known() {
			sshWorks.AddBool(r.Node, n.SSH.Value.State == status.SSHWorks)
		}
		if n.SSH.Value.State == status.SSHWorks {
			uptime.Add(r.Node, n.SSH.Value.Uptime.Truncate(time.Second).Seconds())
		}
		if link := worstLink(n.Fabric.Value); link != "" {
			linkUp.AddBool(r.Node, link == fabric.Active)
		}
		if severity := n.Checks.Value.Verdict(); severity != check.Unknown {
			checksFailed.AddBool(r.Node, severity == check.Failed)
		}
	}
}

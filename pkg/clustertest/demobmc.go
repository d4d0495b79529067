package clustertest

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/clusterctl/clusterctl/pkg/internal/sim"
	"github.com/clusterctl/clusterctl/pkg/internal/sim/redfish"
	"github.com/clusterctl/clusterctl/pkg/internal/sim/shell"
)

const unhealthyNode = 13

// BMC returns the BMC of a compute node. It panics if there is none.
func (c *Cluster) BMC(node string) BMC {
	b := c.Host(node).host.BMC
	if b == nil {
		panic(fmt.Sprintf("clustertest: %s has no BMC", node))
	}
	return BMC{b}
}

func simulateBMCs(site *sim.Site) error {
	for i, node := range site.Nodes[:min(len(site.Nodes), maxListeners)] {
		b, err := redfish.Start(redfish.Options{
			Username: BMCUsername, Password: BMCPassword, Unhealthy: i+1 == unhealthyNode,
			Vendor: node.Vendor, Model: node.Product, Serial: node.Serial, BIOS: node.BIOS,
			OnChange:      func(change string) { node.Record(string(BMCChanged), change) },
			OnNetworkBoot: func() { bootFromNetwork(site, node) },
			OnPower: func(on bool) {
				if on {
					_ = node.PowerOn() // if its port is gone, the node stays away
				} else {
					node.PowerOff()
				}
			},
		})
		if err != nil {
			return fmt.Errorf("the BMC of %s: %w", node.Name, err)
		}
		site.OnClose(b.Close)
		node.BMC, node.Inventory["bmcAddress"] = b, b.Addr()
	}
	password := filepath.Join(site.Dir, "bmc-password")
	site.Spec.Set("credentials.bmc", sim.Keys{"username": BMCUsername, "password": sim.Keys{"file": password}})
	site.Spec.Set("bmc.credential", "bmc")
	site.Spec.Set("bmc.redfish.pinStore", filepath.Join(site.Dir, "bmc-pins.json"))
	site.Spec.Set("bmc.order", []string{"redfish"})
	site.Spec.Set("bmc.ipmi", sim.Keys{"via": "mgmt", "backend": "native"})
	site.Spec.Set("safety.powerOnStagger", "1s")
	site.Host("mgmt01").Install("fping", fping)
	return os.WriteFile(password, []byte(BMCPassword+"\n"), 0o600)
}

// fping answers for the hosts on its input, of which only loopback is there.
func fping(p *shell.Process) (status int) {
	if _, ok := p.Flags("e r= i=", 0, 0); !ok {
		return shell.StatusUsage
	}
	hosts, _ := io.ReadAll(p.Stdin()) // what came is enough
	for host := range strings.FieldsSeq(string(hosts)) {
		answer := "alive (0.05 ms)"
		if host != sim.Loopback {
			answer, status = "unreachable", 1
		}
		fmt.Fprintf(p.Stdout(), "%s is %s\n", host, answer)
	}
	return status
}

package bmc_test

import (
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/clusterctl/clusterctl/bmc"
	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/clustertest"
	"github.com/clusterctl/clusterctl/pkg/secrets"
)

// BenchmarkRedfishStatus reports x-least: its time over the least that the latency
// and the limit allow. The simulated BMCs share the processors.
func BenchmarkRedfishStatus(b *testing.B) {
	const count, limit, latency = 1000, 128, 250 * time.Millisecond
	r := newRack(b, slices.Repeat([]clustertest.BMCOptions{{Latency: latency}}, count)...)
	r.options.Redfish.MaxConcurrent = limit
	requests := func() (sum int) {
		for _, simulated := range r.bmcs {
			sum += len(simulated.Stats().Requests)
		}
		return sum
	}
	for _, run := range []string{"first", "remembered"} {
		b.Run(run, func(b *testing.B) {
			before := requests()
			for b.Loop() {
				if run == "first" {
					_ = os.Remove(r.options.Redfish.PinFile)
					_ = os.Remove(r.options.Redfish.SystemFile)
				}
				require.NoError(b, r.client().Power(b.Context(), r.nodes).Err())
			}
			each := float64(requests()-before) / count / float64(b.N)
			b.ReportMetric(each, "requests/BMC")
			b.ReportMetric(b.Elapsed().Seconds()/float64(b.N)/(each*(latency*((count+limit-1)/limit)).Seconds()), "x-least")
		})
	}
}

// BenchmarkIPMIStatus reads 32 BMCs, beside the peers. Run it within the lab:
//
//	testdata/lab/ssh-lab 1 testdata/lab/ipmi-lab 32 go test ./bmc -run '^$' -bench IPMI
func BenchmarkIPMIStatus(b *testing.B) {
	password := os.Getenv("LAB_BMC_PASSWORD")
	if password == "" {
		b.Skip("needs ipmi-lab with 32 BMCs")
	}
	nodes := nodeset.MustParse("bmc-exe[0001-0032]")
	for _, backend := range []bmc.Backend{bmc.Native, bmc.Ipmipower, bmc.Ipmitool} {
		b.Run("ours-"+string(backend), func(b *testing.B) {
			for b.Loop() {
				c := must(bmc.New(bmc.Options{
					Credential: bmc.Account("admin", secrets.New(password)),
					IPMI:       bmc.IPMIOptions{Backend: backend},
				}))
				require.NoError(b, c.IPMIOnly().Power(b.Context(), nodes).Err())
			}
		})
	}
	for _, peer := range []struct{ name, input, command string }{
		{
			"ipmipower", fmt.Sprintf("username admin\npassword %s\n", password),
			"ipmipower --config-file /dev/stdin -D LAN_2_0 -W opensesspriv --stat -h " + nodes.Hostlist(),
		},
		{
			"ipmitool-8", strings.Join(slices.Collect(nodes.All()), "\n"),
			"xargs -P 8 -I {} ipmitool -I lanplus -C 3 -U admin -E -H {} chassis power status",
		},
	} {
		b.Run("peer-"+peer.name, func(b *testing.B) {
			for b.Loop() {
				argv := strings.Fields(peer.command)
				cmd := exec.CommandContext(b.Context(), argv[0], argv[1:]...)
				cmd.Stdin = strings.NewReader(peer.input)
				cmd.Env = append(os.Environ(), "IPMI_PASSWORD="+password)
				output, err := cmd.Output()
				require.NoError(b, err)
				require.Equal(b, nodes.Len(), strings.Count(string(output), " off\n"))
			}
		})
	}
}

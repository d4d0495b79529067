package cli_test

import (
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/clusterctl/clusterctl/cli/internal/view"
	"github.com/clusterctl/clusterctl/testdata/lab"
)

const fabricLabInventory = `apiVersion: clusterctl/v1alpha1
kind: NodeInventory
metadata: {name: guids}
spec:
  nodes:
    - {nodes: exe0001, macs: ["00:02:c9:03:00:00:01:01"]}
    - {nodes: exe0002, macs: ["02:00:00:00:00:02", "00:02:c9:00:02:01"]}
`

const fabricLabDHCP = `host exe0003-ib0 { option dhcp-client-identifier = ff:00:00:00:00:00:02:00:00:02:c9:00:00:02:c9:03:00:00:03:01; }
host exe0004.ib { hardware infiniband 80:00:02:08:fe:80:00:00:00:00:00:00:00:02:c9:03:00:00:04:01; }
`

func TestLabFabric(t *testing.T) {
	t.Parallel()
	if !lab.Enter(t, "ssh-lab 4", "ib-lab") {
		return
	}
	require.NoError(t, os.WriteFile(lab.Path("site", "guids.yaml"), []byte(fabricLabInventory), 0o600))
	require.NoError(t, os.WriteFile(lab.Path("dhcpd.conf"), []byte(fabricLabDHCP), 0o644))
	o := inLab(t)
	run := func(words string, more ...string) outcome {
		return o.run(append(append(strings.Fields(words), more...),
			"--set", "services={fabric: {role: login}, dhcp: {role: login, configPath: "+lab.Path("dhcpd.conf")+"}}")...)
	}
	// The simulator does not say when it has obeyed, and OpenSM takes its time.
	after := func(t *testing.T, order, words, want string) (out outcome) {
		require.NoError(t, exec.Command("ibsim-ctl", order).Run())
		for deadline := time.Now().Add(patience); ; time.Sleep(100 * time.Millisecond) {
			out = run(words)
			if strings.Contains(out.stdout, want) {
				return out
			}
			require.True(t, time.Now().Before(deadline), "wanted %q, and got %v", want, out)
		}
	}
	const states = "fabric state @compute -o jq=.[].state"

	t.Run("state", func(t *testing.T) {
		out := run("fabric state @compute -o json")
		require.Zero(t, out.code, out)
		links := fromJSON[[]view.Link](t, out.stdout)
		require.Len(t, links, 4)
		links[2].CouldBe = "" // the simulator claims more for every link
		assert.Equal(t, view.Link{
			Node:       "exe0003",
			GUID:       "0x0002c90300000301",
			State:      "Active",
			Physical:   "LinkUp",
			Width:      "4X",
			Speed:      "EDR",
			LID:        13,
			Switch:     "sw2",
			SwitchGUID: "0x0002c90200000200",
			SwitchPort: 1,
		}, links[2])
	})
	t.Run("counters", func(t *testing.T) {
		after(t, `PerformanceSet "sw2"[1] PortCounters.SymbolErrorCounter=7`,
			"fabric counters exe0003 --uplink", "exe0003: SymbolErrorCounter: 7\n")
		out := after(t, `PerformanceSet "exe0004"[1] PortCounters.LinkDownedCounter=3`,
			"fabric counters @compute --values", "LinkDownedCounter=3")
		assert.Zero(t, out.code, out)
		assert.Regexp(t, `exe0003 +exe0003 mlx5_0 +1 +none\nexe0004 +exe0004 mlx5_0 +1 +LinkDownedCounter=3\n`, out.stdout)
		out = run("fabric counters --values")
		assert.Zero(t, out.code, out)
		assert.Regexp(t, `\nexe0004 +exe0004 mlx5_0 +1 +sw2 port 2 +LinkDownedCounter=3\n`+
			`exe0003 +sw2 +1 +exe0003 mlx5_0 port 1 +SymbolErrorCounter=7\n$`, out.stdout)
		assert.NotContains(t, run("fabric counters --uplink").stdout, "exe0004")
	})
	t.Run("congestion is no error", func(t *testing.T) {
		out := after(t, `PerformanceSet "sw1"[2] PortCounters.PortXmitWait=12345`, "fabric counters", "12345")
		assert.Contains(t, out.stdout, "Congestion for 0x2c90200000100 \"sw1\"\n"+
			"   GUID 0x2c90200000100 port 2: [PortXmitWait == 12345] node exe0002\n")
		assert.Contains(t, out.stdout, " ports checked, 2 with errors, 1 with congestion")
		assert.Regexp(t, `exe0002 +sw1 +2 +none +PortXmitWait=12345\n`, run("fabric counters exe0002 --uplink --values").stdout)
	})
	t.Run("adapter", func(t *testing.T) {
		out := run("hca link exe0001 -o wide")
		assert.Zero(t, out.code, out)
		assert.Regexp(t, `exe0001 +ibsim0 +1 +Active +LinkUp +\d+ +InfiniBand +11 +0x0002c90300000101\n`, out.stdout)
	})
	t.Run("pulled link", func(t *testing.T) {
		assert.Equal(t, 1, after(t, `Unlink "sw2"[1]`, states, "Active\nActive\nDown\nActive\n").code)
		assert.Equal(t, outcome{0, "0x0002c90300000301\n", ""}, run("fabric guid exe0003 -o jq=.[].guid"))
		out := run("fabric counters exe[0003-0004]")
		assert.Equal(t, 1, out.code)
		assert.Contains(t, out.stdout, "exe0004: LinkDownedCounter: 3\n")
		assert.Zero(t, after(t, `ReLink "sw2"[1]`, states, strings.Repeat("Active\n", 4)).code)
	})
	t.Run("silent switch", func(t *testing.T) {
		assert.Equal(t, 3, after(t, `Error "sw2" 100`, states, "Active\nActive\nUnknown\nUnknown\n").code)
		assert.Zero(t, run("fabric state exe[0001-0002]").code)
		out := run("fabric counters")
		assert.Equal(t, 3, out.code)
		assert.Contains(t, out.stdout, "## Summary")
		assert.Contains(t, out.stderr, "the report has gaps")
	})
}

package cli_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/clusterctl/clusterctl/cli/internal/view"
	"github.com/clusterctl/clusterctl/pkg/clustertest"
)

func TestFabricSeesAPulledLink(t *testing.T) {
	o, site := simulated(t, clustertest.Options{Nodes: 20})
	assert.Regexp(t, `exe0018 +Active +4X +HDR +leaf02 +2\n`, o.ok("fabric", "state", "@compute"))
	assert.Zero(t, site.Host("exe0018").Connections())

	site.Link("exe0002").Pull()
	out := o.run("fabric", "state", "exe[1-3]", "-o", "jq=.[].state")
	assert.Equal(t, 1, out.code)
	assert.Equal(t, "Active\nDown\nActive\n", out.stdout)
	assert.Equal(t, "exe0002\n", o.ok("node", "select", "@last:failed"))
	assert.Regexp(t, `exe0002 +mlx5_0 +1 +Down +Polling`, o.ok("fabric", "hca", "link", "exe2"))
	assert.Contains(t, o.ok("hca", "cable", "exe2", "-r", "-o", "wide"), "Cable is unplugged")
	out = o.run("fabric", "counters", "exe[1-2]")
	assert.Equal(t, 1, out.code)
	assert.Contains(t, out.stdout, "exe0001: SymbolErrorCounter: 0\n")
	assert.Contains(t, out.stdout, "exe0002: # the fabric does not see")

	site.Link("exe0002").Plug()
	o.ok("fabric", "state", "exe2")
	assert.Contains(t, o.refused("fabric", "state"), "no nodes are given")
	require.NoError(t, site.Host("mgmt01").SetFault(clustertest.Down))
	assert.Equal(t, 3, o.run("fabric", "state", "exe2").code)
	assert.Empty(t, site.Changes())
}

func TestFabricMetricsSayWhetherTheFabricWasRead(t *testing.T) {
	o, site := simulated(t, clustertest.Options{Nodes: 2})
	const up = `clusterctl_fabric_report_up{node="mgmt01.demo.test"} `
	assert.Contains(t, o.ok("fabric", "counters", "-o", "prometheus"), up+"1\n")
	require.NoError(t, site.Host("mgmt01").SetFault(clustertest.Down))
	assert.Contains(t, o.run("fabric", "counters", "-o", "prometheus").stdout, up+"0\n")
	assert.Contains(t, o.run("fabric", "counters", "--sample", "1ms", "-o", "prometheus").stdout, up+"0\n")
	assert.Empty(t, o.run("fabric", "counters", "-o", "json").stdout)
}

func TestFabricCountersOnEitherSide(t *testing.T) {
	o, site := simulated(t, clustertest.Options{Nodes: 20})
	site.Link("exe0019").SetSymbolErrors(7)
	all := fromJSON[[]view.PortCounters](t, o.ok("fabric", "counters", "@compute", "--uplink", "--values", "-o", "json"))
	require.Len(t, all, 20)
	assert.EqualValues(t, 7, all[18].Counters["SymbolErrorCounter"])
	assert.Equal(t, "leaf02", all[18].Description)
	assert.Regexp(t, `exe0019 +exe0019 mlx5_0 +1 +none\n`, o.ok("fabric", "counters", "exe19", "--values"))
	assert.Contains(t, o.ok("fabric", "counters", "exe19", "-o", "csv"), "\nexe0019,exe0019 mlx5_0,1,")
	assert.Regexp(t, `exe\[0019-0020\] +2 +\{name\} mlx5_0 +1 +none\n`, o.ok("fabric", "counters", "exe[19-20]", "-b"))
	assert.Contains(t, fromJSON[[]string](t, o.ok("fabric", "counters", "exe19", "--uplink", "-o", "json")),
		"exe0019: SymbolErrorCounter: 7")
	assert.Contains(t, o.ok("fabric", "counters"), "port 3: [SymbolErrorCounter == 7] node exe0019\n")
	assert.Regexp(t, `exe0019 +leaf02 +3 +exe0019 mlx5_0 port 1 +SymbolErrorCounter=7\n`, o.ok("fabric", "counters", "--values"))
	assert.Equal(t, "exe0019\n", o.ok("fabric", "counters", "-o", "nodeset"))

	assert.Equal(t, "[]\n", o.ok("fabric", "counters", "--sample", "1ms", "--values", "-o", "json"))
	assert.Equal(t, "# no counter rose\n", o.ok("fabric", "counters", "exe19", "--uplink", "--sample", "1ms"))
	site.Link("exe0019").SetSymbolErrors(65535)
	assert.Contains(t, o.ok("fabric", "counters", "--sample", "1ms"), "[SymbolErrorCounter == +0 (saturated)] node exe0019\n")
	assert.Equal(t, "exe0019\n", o.ok("fabric", "counters", "@compute", "--uplink", "--sample", "1ms", "-o", "nodeset"))
	o.refused("fabric", "counters", "--sample", "0s")
	assert.Contains(t, o.refused("fabric", "counters", "--set", "services.fabric.port=255"), "no port 255")
}

func TestFabricGUIDsComeFromDHCP(t *testing.T) {
	o, site := simulated(t, clustertest.Options{Nodes: 5})
	require.NoError(t, site.Host("login01").WriteFile("/etc/ib.conf", []byte(`
host exe0001-ib0 { option dhcp-client-identifier = ff:00:00:00:00:00:02:00:00:02:c9:00:02:00:5e:03:00:aa:bb:cc; }
host exe0002-ib0 { hardware infiniband 80:00:02:08:fe:80:00:00:00:00:00:00:02:00:5e:03:00:00:00:02; }
host exe0004-bmc { hardware ethernet 02:00:5e:00:00:04; }
host spare1 { hardware ethernet 02:00:5e:00:00:05; }
`)))
	run := func(args ...string) outcome {
		return o.run(append(args, "--set", "services.dhcp={role: login, configPath: /etc/ib.conf}")...)
	}
	require.NoError(t, site.Host("exe0001").SetFault(clustertest.Down))
	assert.Equal(t, outcome{0, `NODE     GUID                SOURCE
exe0001  0x02005e0300aabbcc  dhcp
exe0002  0x02005e0300000002  dhcp
exe0004  0x020000030000000e  inventory, from a MAC
spare1   0x02005e0300000005  dhcp, from a MAC
`, ""}, run("fabric", "guid", "exe[1-2,4],spare1"))
	assert.Equal(t, 2, run("fabric", "guid", "spare2").code)
}

func TestFabricGuessesFromAnInterfaceAndDoubtsWithoutDHCP(t *testing.T) {
	o, site := simulated(t, clustertest.Options{Nodes: 2})
	require.NoError(t, site.Host("login01").WriteFile("/etc/ib.conf", []byte(`
host spare1-ib0 { hardware ethernet 02:00:00:00:00:0b; }
host spare2-bmc { hardware ethernet 02:00:00:00:00:0b; }
`)))
	states := func(nodes, config string) outcome {
		return o.run("fabric", "state", nodes, "-o", "jq=.[].state", "--set", "services.dhcp={role: login, configPath: "+config+"}")
	}
	assert.Equal(t, "Active\nnull\n", states("spare[1-2]", "/etc/ib.conf").stdout)

	site.Link("exe0002").Pull()
	assert.Equal(t, "Active\nDown\n", states("exe[1-2]", "/etc/ib.conf").stdout)
	out := states("exe[1-2],spare1", "/etc/gone.conf")
	assert.Equal(t, "Active\nUnknown\nnull\n", out.stdout)
	assert.Equal(t, 1, out.code)
	assert.Contains(t, out.stderr, "cannot read /etc/gone.conf")
}

func TestHCADifferences(t *testing.T) {
	t.Parallel()
	o, _ := simulated(t, clustertest.Options{Nodes: 3})
	assert.Contains(t, o.run("hca", "firmware", "exe[1-3]", "--diff").stderr, "no differences among 3 hosts")
	o.ok("hca", "config", "set", "NUM_OF_VFS", "7", "exe2", "-r", "-y")
	assert.Regexp(t, `^SETTING +VALUE +NODES\n.*exe\[0001,0003\]\nmlx5_0 NUM_OF_VFS +7 +exe0002\n$`,
		o.ok("hca", "config", "get", "-n", "exe[1-3]", "-r", "--diff"))
}

func TestHCAReadsAndSets(t *testing.T) {
	o, site := simulated(t, clustertest.Options{Nodes: 2})
	assert.Regexp(t, `exe0002 +mlx5_0 +MT4123 +20.39.3560\n`, o.ok("hca", "firmware", "exe[1-2]"))
	assert.Regexp(t, `exe0001 +mlx5_0 +Active +IB-HDR +Acme +DAC-200-2`, o.ok("hca", "cable", "exe1", "--sudo"))
	out := o.run("hca", "cable", "exe1")
	assert.Equal(t, 1, out.code)
	assert.Contains(t, out.stdout, "Permission denied")

	set := []string{"hca", "config", "set", "-r"}
	assert.Contains(t, o.ok(append(set, "num_of_vfs", "8", "exe1", "--dry-run")...), "NUM_OF_VFS=8")
	o.refused(append(set, "NUM_OF_VFS", "8", "exe1")...)
	o.refused(append(set, "NUM_OF_VFS", "8", "mgmt01", "-y")...)
	o.refused(append(set, "NUM_OF_VFS", "8 SRIOV_EN=1", "exe1", "-y")...)
	o.refused(append(set, "A;reboot", "8", "exe1", "-y")...)
	o.refused("hca", "link", "exe1", "--device", "$(reboot)")
	assert.Contains(t, o.refused("hca", "config", "get", "exe1"), "taken for the settings")
	assert.Contains(t, o.run(append(set, "SRIOV_EN", "maybe", "exe1", "-y")...).stdout, "not valid for SRIOV_EN")
	assert.Empty(t, site.Changes())

	assert.Regexp(t, `exe0001 +mlx5_0 +SRIOV_EN +True\(1\)\n`, o.ok(append(set, "SRIOV_EN", "1", "exe1", "-y")...))
	assert.Equal(t, []clustertest.Change{{Host: "exe0001", Kind: clustertest.AdapterChanged, Object: "SRIOV_EN=1"}}, site.Changes())
	assert.Equal(t, "True(1)\nFalse(0)\n", o.ok("hca", "config", "get", "sriov_en", "exe[1-2]", "-r", "-o", "jq=.[].value"))
	assert.Len(t, fromJSON[[]view.AdapterSetting](t, o.ok("hca", "config", "get", "-n", "exe1", "-r", "-o", "json")), 3)
}

func TestDoctorLooksForTheFabricsPrograms(t *testing.T) {
	o, _ := simulated(t, clustertest.Options{Nodes: 1})
	_, checks := o.diagnose("--remote")
	assert.Equal(t, "iblinkinfo, perfquery, ibqueryerrors", checks["mgmt services.fabric.role"].Detail)
	assert.EqualValues(t, "ok", checks["local bmc.pdu"].Status)
	code, checks := o.diagnose("--remote", "--set", "services.fabric.role=login")
	assert.Equal(t, 1, code)
	assert.Equal(t, "iblinkinfo is not found", checks["login services.fabric.role"].Detail)
}

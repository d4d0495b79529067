package cli_test

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/clusterctl/clusterctl/cli/internal/view"
	"github.com/clusterctl/clusterctl/pkg/clustertest"
)

// inventorySite has no host that a test may reach.
const inventorySite = `apiVersion: clusterctl/v1alpha1
kind: Site
metadata: {name: s}
spec:
  domains: {hpc: hpc.test}
  naming:
    rules:
      - {match: {prefixes: [exe]}, fqdn: "{name}.{domains.hpc}", bmc: "{name}-bmc.{domains.hpc}"}
  safety: {protectedHosts: [db1]}
---
apiVersion: clusterctl/v1alpha1
kind: Cluster
metadata: {name: c}
spec:
  site: s
  bootPaths: [{nodes: "@exe", path: images/el9}]
  groups:
    defaultSource: class
    sources:
      class: {attribute: class}
      roles: {static: {infra: db1, most: "@infra,exe[1-2]"}}
---
apiVersion: clusterctl/v1alpha1
kind: NodeInventory
metadata: {name: i}
spec:
  nodes:
    - {nodes: "exe[01-03]", rack: r10, level: 10, attributes: {class: exe}}
    - {nodes: exe02, level: 9, address: 192.0.2.2, bmcAddress: 192.0.2.102, cid: 007, macs: [02-00-00-00-00-AA], outlets: [{pdu: 1, outlet: 4}]}
    - {nodes: db1, rack: r9, attributes: {class: "big db", note: "\e[2J"}}
`

func withInventory(t *testing.T) operator {
	t.Helper()
	return withSite(t, inventorySite)
}

func TestNodeTables(t *testing.T) {
	o := withInventory(t)
	for line, want := range map[string]string{
		"list": `
NODE   RACK  LEVEL  ADDRESS    BMC                 ATTRIBUTES
db1    r9    -      -          -                   class=big db,note=\x1b[2J
exe01  r10   10     -          exe01-bmc.hpc.test  class=exe
exe02  r10   9      192.0.2.2  192.0.2.102         class=exe
exe03  r10   10     -          exe03-bmc.hpc.test  class=exe`,
		"describe 192.0.2.2": `
exe02
  Host        exe02.hpc.test
  Address     192.0.2.2
  MACs        02:00:00:00:00:aa
  BMC         192.0.2.102
  Rack        r10
  Level       9
  Outlets     PDU 1, outlet 4
  CID         007
  Boot path   images/el9
  Attributes  class=exe
  Groups      @class:exe @roles:most`,
		"attrs @exe": `
ATTRIBUTE  VALUE  COUNT  NODES
class      exe    3      exe[01-03]
level      9      1      exe02
level      10     2      exe[01,03]
rack       r10    3      exe[01-03]`,
		"rack": `
RACK  LEVEL  NODES
r9    -      db1
r10   9      exe02
r10   10     exe[01,03]`,
		"groups": `
SOURCE  GROUP   COUNT  NODES
class   big db  1      db1
class   exe     3      exe[01-03]
roles   infra   1      db1
roles   most    3      db1,exe[01-02]`,
		"groups exe3 -o jq=.[].group":           "\nexe",
		"rack R09 -o name":                      "\ndb1",
		"rack -n exe1 -o nodeset":               "\nexe[01-03]",
		"fqdn exe[1-2],db1":                     "\ndb1\nexe01.hpc.test\nexe02.hpc.test",
		"fqdn exe[1-2] --bmc":                   "\nexe01-bmc.hpc.test\n192.0.2.102",
		"fqdn @exe -o nodeset":                  "\nexe[01-03].hpc.test",
		"describe db1,exe1 -o jq=.[].protected": "\ntrue\nfalse",
		"list @exe&@infra -o json":              "\n[]",
	} {
		assert.Equal(t, want[1:]+"\n", o.ok(append([]string{"node"}, strings.Fields(line)...)...), line)
	}
}

func TestNodeCommandsNameTheFix(t *testing.T) {
	o := withInventory(t)
	for line, want := range map[string]string{
		"describe":              "no nodes are given",
		"describe exe9":         "not in the inventory: exe9",
		"attrs exe9":            "not in the inventory: exe9",
		"groups exe9":           "not in the inventory: exe9",
		"groups --source rules": "did you mean roles?",
		"rack r11":              "did you mean r10?",
		"rack -n exe9":          "not in the inventory",
		"rack r9 -n exe1":       "not both",
		"list exe1 -n exe2":     "given twice",
		"fqdn db1 --bmc":        "set bmcAddress",
		"fqdn a/b":              "a/b",
		"hw exe1 -u a@b":        "a@b",
	} {
		assert.Contains(t, o.refused(append([]string{"node"}, strings.Fields(line)...)...), want, line)
	}
	assert.Equal(t, outcome{2, "exe[01-03]\n",
		"clusterctl: not in the inventory: exe[4-99999999]; check the name, or add it to a NodeInventory\n"},
		o.run("node", "list", "exe[1-99999999]", "-o", "nodeset"))
	assert.Contains(t, newOperator(t).refused("node", "list"), "config init")
	assert.Contains(t, newOperator(t).refused("node", "groups"), "config init")
}

func TestNodeGroupsOfAnExecSource(t *testing.T) {
	o, site := simulated(t, clustertest.Options{Nodes: 12})
	login := site.Host("login01")
	login.Install("teams", func(_ context.Context, call clustertest.Call) int {
		answers := map[string]string{"list": "red blue", "map red": "exe[1-2]", "map blue": "exe[2-12]", "of exe0002": "red\nblue"}
		answer, known := answers[strings.Join(call.Argv[1:], " ")]
		fmt.Fprintln(call.Stdout, answer)
		if !known {
			return 1
		}
		return 0
	})
	groups := func(commands string, args ...string) outcome {
		return o.run(append([]string{"node", "groups", "-o", `jq=map(.group + "=" + .nodeset) | join(" ")`,
			"--set", "groups.sources.team.exec={role: login, map: [teams, map, $GROUP]" + commands + "}"}, args...)...)
	}
	const list = ", list: [teams, list]"
	const reverse = ", reverse: [teams, of, $NODE]"

	assert.Equal(t, "blue=exe0002 red=exe0002\n", groups(list+reverse, "exe2", "--source", "team").stdout)
	assert.Equal(t, []clustertest.Command{{User: "demo", Argv: []string{"teams", "of", "exe0002"}}}, login.Commands())
	assert.Equal(t, "blue=exe0002 red=exe0002\n", groups(list, "exe2", "--source", "team").stdout)
	assert.Equal(t, "blue=exe[0002-0012] red=exe[0001-0002]\n", groups(list+reverse, "@compute", "--source", "team").stdout)
	assert.Contains(t, groups(reverse).stderr, "give its exec a list command")

	failed := groups(reverse, "exe1")
	assert.Equal(t, 1, failed.code)
	assert.Equal(t, "compute=exe0001 r01=exe0001\n", failed.stdout, "the other sources are still shown")
	assert.Contains(t, failed.stderr, "the group source team: teams on login01.demo.test exited 1")
}

func TestNodeHardware(t *testing.T) {
	o, site := simulated(t, clustertest.Options{Nodes: 3})
	require.NoError(t, site.Host("exe0002").SetFault(clustertest.Down))
	require.NoError(t, site.Host("exe0003").WriteFile("/proc/cpuinfo", []byte("processor\t: 0\nCPU part\t: 0xd4f\n")))
	site.Host("exe0003").Install("lscpu", func(_ context.Context, call clustertest.Call) int {
		fmt.Fprintln(call.Stdout, "Architecture:  aarch64\nModel name:    Neoverse-V2")
		return 0
	})
	out := o.run("node", "hw", "@compute", "--sudo", "-o", "json", "--set", "ssh.connectionAttempts=1")
	assert.Equal(t, 3, out.code)
	rows := fromJSON[[]view.Hardware](t, out.stdout)
	assert.Equal(t, view.Hardware{
		Node:        "exe0001",
		Vendor:      "Acme",
		Model:       "HX-220",
		Serial:      "AC000011",
		BIOS:        "2.4.1",
		CPU:         "Simulated 64-Core Processor",
		Sockets:     1,
		CPUs:        64,
		MemoryBytes: 256 << 30,
	}, rows[0])
	assert.Contains(t, rows[1].Error, "refused")
	assert.Equal(t, "Neoverse-V2", rows[2].CPU)

	assert.Contains(t, o.run("node", "hardware", "exe1").stderr, "add --sudo")
	assert.Empty(t, site.Changes())
}

func TestASetTooLargeToListNamesTheFormatsThatCan(t *testing.T) {
	assert.Regexp(t, `^clusterctl: more than 1048576 names .* use --count`,
		newOperator(t).refused("node", "select", "exe[1-9999999]", "-o", "json"))
}

func TestAWildcardMatchesInAnyCaseAsANameDoes(t *testing.T) {
	assert.Equal(t, "db1\n", withInventory(t).ok("node", "select", "@*!EXE*"))
}

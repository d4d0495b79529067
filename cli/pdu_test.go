package cli_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/clusterctl/clusterctl/cli/internal/view"
	"github.com/clusterctl/clusterctl/pkg/clustertest"
)

func TestPDUOutletsSwitchTheSimulatedNodes(t *testing.T) {
	o, site := simulated(t, clustertest.Options{Nodes: 20})
	watts := func() float64 {
		return *fromJSON[[]view.PDUStatus](t, o.ok("pdu", "status", "R2", "-o", "json"))[0].Watts
	}
	before := watts()

	assert.Regexp(t, `exe0018 +ok +pdu1-r02/2 off, pdu2-r02/2 off\n`, o.ok("pdu", "outlet", "off", "exe18", "-y", "--lose-jobs"))
	assert.Equal(t, "exe0018\n", o.ok("node", "select", "@last:changed"))
	assert.Equal(t, 3, o.run("exec", "-n", "exe18", "--", "true").code)
	assert.Equal(t, 3, o.run("bmc", "status", "exe18").code)
	assert.Regexp(t, `pdu2-r02 +2 +Off +Outlet 2 +exe0018\n`, o.ok("pdu", "status", "r02"))
	assert.Less(t, watts(), before)
	assert.Equal(t, 1, o.run("pdu", "outlet", "cycle", "exe18", "-y", "--lose-jobs").code)

	assert.Regexp(t, `exe0017 +unchanged .*\nexe0018 +ok `, o.ok("pdu", "outlet", "on", "exe[17-18]", "-y"))
	bootID := func() string { return o.ok("exec", "-n", "exe18", "--", "cat", "/proc/sys/kernel/random/boot_id") }
	first := bootID()
	o.ok("pdu", "outlet", "cycle", "exe18", "-y", "--lose-jobs", "--off-time", "1ms")
	assert.NotEqual(t, first, bootID())
	assert.Equal(t, []string{"2 off", "2 on", "2 off", "2 on"}, site.PDU("pdu1-r02").Commands())
	assert.Equal(t, "exe0018 outlet pdu1-r02 2 off", site.Changes()[0].String())
	assert.Zero(t, site.PDU("pdu1-r01").Requests())
}

func TestPDUOutletsPassTheGate(t *testing.T) {
	o, site := simulated(t, clustertest.Options{})
	assert.Contains(t, o.refused("pdu", "outlet", "off", "exe49", "-y", "--force"), "--lose-jobs")
	assert.Contains(t, o.refused("pdu", "outlet", "cycle", "exe49", "--dry-run"), "--lose-jobs")
	assert.Contains(t, o.refused("pdu", "outlet", "off", "mgmt01", "-y"), "protected")
	assert.Contains(t, o.refused("pdu", "outlet", "on", "exe1,login01", "-y"), "no outlets are recorded for login01")
	assert.Contains(t, o.refused("pdu", "outlet", "on", "exe1", "-y", "--batch", "0"), "at least 1")
	o.refused("pdu", "outlet", "off", "exe1")
	assert.Equal(t, 130, o.converse("pdu", "outlet", "off", "exe1").answer("Continue?", "n").end().code)
	assert.Equal(t, `Would switch on the outlets of 10 hosts: exe[0011-0020]
  SNMPv2c with credential snmp: switch on each outlet that is not on; in 2 batches of at most 5, 1s apart
  exe[0011-0016]: pdu1-r01: outlets 11-16
  exe[0011-0016]: pdu2-r01: outlets 11-16
  exe[0017-0020]: pdu1-r02: outlets 1-4
  exe[0017-0020]: pdu2-r02: outlets 1-4
`, o.ok("pdu", "outlet", "on", "exe[11-20]", "--dry-run"))
	assert.Zero(t, site.PDU("pdu1-r01").Requests())
	assert.Empty(t, site.Changes())

	site.PDU("pdu1-r01").SetFault(clustertest.PDURefuses)
	out := o.run("pdu", "outlet", "cycle", "exe[16-17]", "-y", "--batch", "1")
	assert.Equal(t, 1, out.code)
	assert.Regexp(t, `exe0017 +not tried`, out.stdout)
	assert.Contains(t, out.stderr, "--max-failures")
	assert.Empty(t, site.Changes())
}

const pduSite = `apiVersion: clusterctl/v1alpha1
kind: Config
currentContext: c
contexts: [{name: c, cluster: c}]
---
apiVersion: clusterctl/v1alpha1
kind: Site
metadata: {name: s}
spec:
  domains: {power: power.example}
  credentials: {snmp: {password: {fromEnv: COMMUNITY}}}
  bmc:
    pdu: {nameFormat: pdu%s-%s, domain: power, user: apc}
---
apiVersion: clusterctl/v1alpha1
kind: Cluster
metadata: {name: c}
spec: {site: s}
---
apiVersion: clusterctl/v1alpha1
kind: NodeInventory
metadata: {name: i}
spec:
  nodes:
    - {nodes: "n[1-2]", rack: r01}
    - {nodes: "n[3-4]", rack: r02}
    - {nodes: n1, outlets: [{pdu: 1, outlet: 4}, {pdu: B, outlet: 4}]}
    - {nodes: n2, outlets: [{pdu: PDU1-r01, outlet: 4}]}
    - {nodes: store, outlets: [{pdu: wall.example, outlet: 1}]}
`

// Nothing here is dialled: each command is refused, or needs no PDU.
func TestPDUNamesComeFromTheConfiguration(t *testing.T) {
	o := newOperator(t)
	o = o.with("CLUSTERCTL_CONFIG=" + o.write("site.yaml", pduSite))
	assert.Equal(t, `RACK  PDU                     NODES   NOTE
-     wall.example            store
r01   pdu1-r01.power.example  n[1-2]
r01   pdub-r01.power.example  n1
r02   pdu1-r02.power.example  n[3-4]  no outlets recorded
`, o.ok("pdu", "list"))
	assert.Regexp(t, `apc.* -- pdu2-r01.power.example 'olOff 1,2'\n$`, o.ok("pdu", "shell", "2", "R1", "--dry-run", "--", "olOff", "1,2"))
	o.refused("pdu", "shell", "1", "r01 -x", "--dry-run")

	on := []string{"pdu", "outlet", "on", "--dry-run"}
	assert.Contains(t, o.refused(append(on, "n1")...), "bmc.pdu.snmp.credential is not set")
	_, checks := o.diagnose()
	assert.Contains(t, checks["local bmc.pdu"].Detail, "bmc.pdu.snmp.credential is not set")
	on = append(on, "--set", "bmc.pdu.snmp.credential=snmp")
	assert.Contains(t, o.refused(append(on, "n1", "--force")...), "also feed n2")
	assert.Contains(t, o.refused(append(on, "n[1-2]")...), "COMMUNITY is not set")
	assert.Contains(t, o.refused("pdu", "status", "r09"), `no rack "r09"`)
	hints := map[string]string{
		"auth=SHA3":                    "SHA512",
		"privacy=rot13":                "AES256",
		"oids={outletState: .1.3.6.1}": "needs stateOn",
	}
	for set, want := range hints {
		assert.Contains(t, o.refused("config", "validate", "--set", "bmc.pdu.snmp."+set), want)
	}
	require.NotContains(t, o.with("COMMUNITY=hush").ok(append(on, "n[1-2]")...), "hush")
}

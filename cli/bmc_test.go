package cli_test

import (
	"context"
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/clusterctl/clusterctl/pkg/clustertest"
	"github.com/clusterctl/clusterctl/testdata/lab"
)

func TestBMCPower(t *testing.T) {
	t.Parallel()
	op, cluster := simulated(t, clustertest.Options{Nodes: 4})
	assert.Equal(t, "Would power off 2 hosts: exe[0001-0002]\n  redfish with credential bmc: force off, unless it is off\n",
		op.ok("bmc", "power", "off", "exe[1-2]", "--dry-run"))
	assert.Contains(t, op.run("bmc", "power", "soft", "exe1", "--dry-run").stderr, "not checked: the power state")
	assert.Contains(t, op.refused("bmc", "power", "off", "exe1"), "-y")
	assert.Contains(t, op.refused("bmc", "power", "off", "exe1,mgmt01", "-y"), "protected")
	assert.Contains(t, op.refused("bmc", "power", "off", "exe1,login01", "-y", "--not-in-slurm"), "login01 has no BMC address")
	assert.Equal(t, 130,
		op.converse("bmc", "power", "off", "exe1").answer("About to power off 1 host: exe0001\nContinue? [y/N]", "n").end().code)
	assert.Zero(t, cluster.BMC("exe0001").Stats().Connections)

	assert.Equal(t, "NODE     RESULT  BEFORE  SENT  AFTER\nexe0001  ok      On      off   Off\n",
		op.ok("bmc", "power", "off", "exe1", "-y", "--wait"))
	assert.Equal(t, "NODE     STATE  PROTOCOL\nexe0001  Off    redfish\nexe0002  On     redfish\n",
		op.ok("bmc", "status", "exe[1-2]", "-o", "wide"))
	assert.Equal(t, 3, op.run("exec", "exe1", "--set", "ssh.connectionAttempts=1", "--", "true").code, "the node is off too")

	assert.Equal(t, "unchanged\nok\n", op.ok("bmc", "power", "off", "exe[1-2]", "-y", "-o", "jq=.[].result"))
	assert.Equal(t, "exe0002\n", op.ok("node", "select", "@last:changed"))
	out := op.run("bmc", "power", "reset", "exe[2-3]", "-y", "-o", "jq=.[].result")
	assert.Equal(t, outcome{1, "not sent\nok\n", out.stderr}, out)
	op.ok("bmc", "power", "cycle", "exe[1-2]", "-y", "--on-if-off")
	op.ok("exec", "exe[1-3]", "--", "true")
	assert.Equal(t, []string{"reset 1 ForceOff", "reset 1 On"}, cluster.BMC("exe0001").Stats().Changes)
}

func TestBMCJobCheck(t *testing.T) {
	t.Parallel()
	op, cluster := simulated(t, clustertest.Options{})
	commands := []string{
		"power off",
		"power soft",
		"power cycle",
		"power reset",
		"redfish post Systems/1/Actions/ComputerSystem.Reset {}",
	}
	for _, command := range commands {
		assert.Contains(t, op.refused(append(strings.Fields("bmc "+command), "exe[48-49]", "-y", "--force")...), "exe0049 has jobs")
	}
	assert.Empty(t, cluster.Changes())
	op.ok("bmc", "power", "on", "exe49", "-y")
	out := op.run("bmc", "power", "reset", "exe49", "-y", "--lose-jobs")
	assert.Zero(t, out.code)
	assert.Contains(t, out.stderr, "--lose-jobs: exe0049")
	assert.Contains(t, op.ok("history", "--last=1", "-o", "jq=.[].notes[]"), "--lose-jobs: exe0049")
}

func TestBMCBatchesAndFaults(t *testing.T) {
	t.Parallel()
	op, cluster := simulated(t, clustertest.Options{Nodes: 4})
	results := []string{"-y", "-o", "jq=[.[].result]"}
	cluster.BMC("exe0002").SetFault("POST", clustertest.BMCDrops)
	out := op.run(append([]string{"bmc", "power", "cycle", "@compute", "--batch", "3", "--stagger", "0s"}, results...)...)
	assert.Equal(t, outcome{3, `["ok","outcome unknown","not tried","not tried"]` + "\n", out.stderr}, out)
	assert.Contains(t, out.stderr, "--max-failures")
	assert.Len(t, cluster.Changes(), 2)

	cluster.BMC("exe0002").SetFault("POST", clustertest.BMCSilent)
	ctx, interrupt := context.WithCancel(t.Context())
	go func() {
		defer interrupt()
		assert.Eventually(t, func() bool { return len(cluster.Changes()) == 4 }, patience, time.Millisecond)
	}()
	out = op.runUntil(ctx, append([]string{"bmc", "power", "off", "@compute", "--fanout", "1"}, results...)...)
	assert.Equal(t, outcome{130, `["ok","outcome unknown","not sent","not sent"]` + "\n", out.stderr}, out)
	assert.Len(t, cluster.Changes(), 4)
	audit, err := os.ReadFile(op.statePath("audit.jsonl"))
	require.NoError(t, err)
	assert.Contains(t, string(audit), `"outcomes":{"not sent":"exe[0003-0004]","ok":"exe0001","outcome unknown":"exe0002"}`)

	out = op.with("WRONG=hunter2").run("bmc", "status", "exe3", "--set",
		"credentials.other={username: admin, password: {fromEnv: WRONG}}", "--set", "bmc.credential=other")
	assert.Equal(t, 3, out.code)
	assert.NotContains(t, out.stdout+out.stderr, "hunter2")
	assert.Equal(t, 1, cluster.BMC("exe0003").Stats().RefusedPasswords)

	op.ok("bmc", "status", "exe4")
	cluster.BMC("exe0004").ChangeCertificate()
	out = op.run("bmc", "status", "exe4")
	assert.Equal(t, 3, out.code)
	assert.Contains(t, out.stdout, "clusterctl bmc forget exe0004")
	op.ok("bmc", "forget", "exe4", "--dry-run")
	assert.Equal(t, 3, op.run("bmc", "status", "exe4").code)
	assert.Equal(t, "true\n", op.ok("bmc", "forget", "exe4", "-y", "-o", "jq=.[].forgotten"))
	assert.Contains(t, op.run("bmc", "status", "exe4").stderr, "pinned the BMC certificate of exe0004")
}

func TestBMCReads(t *testing.T) {
	t.Parallel()
	op, cluster := simulated(t, clustertest.Options{Nodes: 13})
	for command, want := range map[string]string{
		"status exe1 -o jq=.":                 `[{"node":"exe0001","protocol":"redfish","state":"On"}]`,
		"boot show exe1":                      "NODE     SOURCE  ENABLED   MODE\nexe0001  None    Disabled  UEFI",
		"sensors exe13 -o jq=.[0].sensors[4]": `{"health":"Critical","lowerCritical":600,"name":"Fan 2","unit":"RPM","value":0}`,
		"log exe13 --since 1d --severity critical -o jq=..|.message?|strings": "Fan 2 is below its critical threshold.",
		"log exe1 --since 2999-01-01 -o jq=.[0].entries":                      "[]",
		"firmware @compute --diff": "COMPONENT  VERSION  NODES\n" +
			"BMC        1.14.2   exe[0001-0012]\n" +
			"BMC        1.12.0   exe0013",
		"bios @compute --diff -o nodeset": "exe0013",
		"bios PASSWORD -n exe1": "SETTING            VALUE     NODES\n" +
			"SetupPasswordHash  [hidden]  exe0001",
		"bios *profile exe1 -o jq=.[].name":                    "PowerProfile",
		"redfish info exe13 -o jq=.[]|[.health,.model,.bios]":  `["Critical","HX-220","2.4.1"]`,
		"redfish get Systems/1 exe[1-2] -o jq=map_values(.Id)": `{"exe0001":"1","exe0002":"1"}`,
		"ping exe1": "NODE     BMC        ALIVE\nexe0001  127.0.0.1  yes",
	} {
		assert.Equal(t, want+"\n", op.ok(strings.Fields("bmc "+command)...), command)
	}
	out := op.run("bmc", "health", "@compute")
	assert.Equal(t, outcome{1, out.stdout, "clusterctl: 1 host not healthy: exe0013\n"}, out)
	assert.Contains(t, out.stdout, "exe0013  Critical  Fan 2: 0 RPM, below the critical limit of 600 RPM;")
	assert.Equal(t, "exe0013\n", op.ok("node", "select", "@last:failed"))

	require.NoError(t, cluster.BMC("exe0002").Unplug())
	commands := []string{
		"status", "boot show", "health", "sensors", "log", "firmware", "bios", "redfish info", "redfish get Systems",
	}
	for _, command := range commands {
		for _, format := range []string{"table", "wide", "json", "yaml", "nodeset", "name"} {
			out := op.run(append(strings.Fields("bmc "+command), "-n", "exe[1-2]", "-o", format)...)
			assert.Equal(t, 3, out.code, command)
			assert.Contains(t, out.stdout, "000", "%s -o %s", command, format)
			assert.True(t, strings.HasPrefix(format, "n") || strings.Contains(out.stdout+out.stderr, "connection refused"),
				"%s -o %s", command, format)
		}
	}
	assert.Equal(t, 1, op.run("bmc", "bios", "nothing", "exe1").code)
	assert.Empty(t, cluster.Changes())
}

func TestBMCOtherChanges(t *testing.T) {
	t.Parallel()
	op, cluster := simulated(t, clustertest.Options{Nodes: 2})
	commands := []string{"boot set disk --persistent", "boot set PXE --mode legacy", "boot unset", "identify on", "identify off",
		`redfish post Systems/1/Actions/ComputerSystem.Reset {"ResetType":"GracefulRestart"}`}
	for _, flag := range []string{"--dry-run", "-y"} {
		assert.Zero(t, cluster.BMC("exe0001").Stats().Connections)
		for _, command := range commands {
			assert.Contains(t, op.ok(append(strings.Fields("bmc "+command), "exe1", flag)...), "exe0001")
		}
	}
	assert.Equal(t, []string{"boot Hdd Continuous", "boot Pxe Once",
		"boot None Disabled", "light Blinking", "light Off", "reset 1 GracefulRestart"},
		cluster.BMC("exe0001").Stats().Changes)

	for command, want := range map[string]string{
		"boot set tape exe2": "not a boot source", "boot set pxe exe2 --mode efi": "neither uefi nor legacy", "identify blink exe2": "on",
		"power on exe2 --batch 0": "at least 1", "power off exe2 --on-if-off": "unknown flag", "power off": "no nodes",
		"log exe2 --since yesterday": "neither a duration", "log exe2 --severity bad": "not a severity", "bios [a exe2": "not a glob",
		"redfish post Systems { exe2": "not a JSON object", "redfish get https://127.0.0.1/ exe2": "not a Redfish path",
		"console exe[1-2]": "takes one", "web exe[1-2]": "takes one", "status exe2 --set bmc.ipmi.driver=open": "lanplus",
	} {
		assert.Contains(t, op.refused(append(strings.Fields("bmc "+command), "-y")...), want, command)
	}
	assert.Zero(t, cluster.BMC("exe0002").Stats().Connections)
	assert.Contains(t, newOperator(t).refused("bmc", "status", "exe1"), "config init")
}

// bmcSite gives an operator a site with the bmc settings, and n1 and on at the BMCs.
func bmcSite(t *testing.T, settings string, attributes []string, bmcs ...clustertest.BMC) operator {
	op := newOperator(t).with("PASSWORD=" + clustertest.BMCPassword)
	var nodes strings.Builder
	for i, b := range bmcs {
		t.Cleanup(func() { require.NoError(t, b.Close()) })
		fmt.Fprintf(&nodes, "    - {nodes: n%d, bmcAddress: %q, attributes: {%s}}\n", i+1, b.Addr(), attributes[i])
	}
	op.write(".config/clusterctl/site.yaml", strings.ReplaceAll(`$ Config
currentContext: c
contexts: [{name: c, cluster: c}]
---
$ Cluster
metadata: {name: c}
spec: {site: s}
---
$ Site
metadata: {name: s}
spec:
  credentials:
    env: {username: admin, password: {fromEnv: PASSWORD}}
    asked: {username: admin, password: {prompt: true}}
  bmc: {`+settings+`}
---
$ NodeInventory
metadata: {name: i}
spec:
  nodes:
`+nodes.String(), "$", "apiVersion: clusterctl/v1alpha1\nkind:"))
	return op.with("CLUSTERCTL_CONFIG=" + op.home + "/.config/clusterctl")
}

func startBMC(t *testing.T, o clustertest.BMCOptions) clustertest.BMC {
	b, err := clustertest.StartBMC(o)
	require.NoError(t, err)
	return b
}

func TestBMCSettings(t *testing.T) {
	t.Parallel()
	t.Run("a vendor's profile", func(t *testing.T) {
		old := startBMC(t, clustertest.BMCOptions{Quirks: clustertest.RSAKeyExchange})
		usual := startBMC(t, clustertest.BMCOptions{})
		op := bmcSite(t,
			`order: [redfish], vendors: {old: {credential: env, legacyCiphers: true, `+
				`resetTypes: [On, ForceOff], systemPath: /redfish/v1/Systems/1}}`,
			[]string{"vendor: Old", "vendor: new"}, old, usual)
		out := op.run("bmc", "status", "n[1-2]")
		assert.Equal(t, 2, out.code)
		assert.Regexp(t, `n1 +On\nn2 .*set bmc.credential`, out.stdout)
		assert.Contains(t, op.refused("bmc", "power", "cycle", "n[1-2]", "-y"), "nothing was sent: n2")
		op.ok("bmc", "power", "cycle", "n1", "-y")
		assert.Equal(t, []string{"reset 1 ForceOff", "reset 1 On"}, old.Stats().Changes)
		assert.NotContains(t, old.Stats().Requests, "GET /redfish/v1/Systems")
		assert.Contains(t, op.run("bmc", "status", "n1", "--set", "bmc.vendors.old.minTlsVersion=1.3").stdout, "minTlsVersion")
	})
	t.Run("one prompt, and one request from the second run on", func(t *testing.T) {
		first := startBMC(t, clustertest.BMCOptions{})
		second := startBMC(t, clustertest.BMCOptions{})
		op := bmcSite(t, `order: [redfish], credential: asked`, []string{"", ""}, first, second)
		op.ok("bmc", "status", "n1", "--dry-run", "--set", "bmc.credential=env")
		assert.NoDirExists(t, op.statePath(""))
		out := op.converse("bmc", "status", "n[1-2]").answer("admin", clustertest.BMCPassword).end()
		assert.Zero(t, out.code, out.stderr)
		op.with("HTTPS_PROXY=http://"+first.Addr()).ok("bmc", "status", "n2", "--set", "bmc.credential=env")
		assert.Equal(t, []string{"GET /redfish/v1/Systems", "GET /redfish/v1/Systems/1", "GET /redfish/v1/Systems/1"},
			second.Stats().Requests)

		ca := op.write("ca.pem", string(first.Certificate()))
		second.ChangeCertificate()
		assert.Contains(t,
			op.run("bmc", "status", "n[1-2]", "--set", "bmc.credential=env", "--set", "bmc.redfish.caFile="+ca).stdout, "caFile")
	})
	t.Run("two nodes on one BMC", func(t *testing.T) {
		capture, err := os.ReadFile(lab.Data(t, "redfish/hpe-cray-ex.json"))
		require.NoError(t, err)
		b := startBMC(t, clustertest.BMCOptions{Capture: capture})
		op := bmcSite(t, `credential: env`, []string{"redfishSystem: Node0", "redfishSystem: Node1"}, b, b)
		assert.Contains(t, op.refused("bmc", "power", "off", "n1", "-y", "--ipmi"), "IPMI might reach another")
		op.ok("bmc", "power", "off", "n2", "-y")
		assert.Equal(t, "On\nOff\n", op.ok("bmc", "status", "n[1-2]", "-o", "jq=.[].state"))
		assert.Equal(t, 1, b.Stats().MostAtOnce)
	})
}

func TestBMCWeb(t *testing.T) {
	op, cluster := simulated(t, clustertest.Options{Nodes: 1})
	url := "https://" + cluster.BMC("exe0001").Addr() + "/\n"
	browser := op.write("browser", "#!/bin/sh\necho \"$@\" >\"$0.got\"\n")
	require.NoError(t, os.Chmod(browser, 0o700))
	assert.Equal(t, url, op.with("CLUSTERCTL_BROWSER="+browser).ok("bmc", "web", "exe1", "--dry-run"))
	op.ok("--demo", "bmc", "web", "exe1", "--set", "workstation.browser="+browser)
	assert.NoFileExists(t, browser+".got")
	op.with("CLUSTERCTL_BROWSER="+browser).ok("bmc", "web", "exe1")
	assert.Eventually(t, func() bool {
		got, _ := os.ReadFile(browser + ".got")
		return string(got) == url
	}, patience, time.Millisecond)
}

func TestBMCDemoRunsNothingHere(t *testing.T) {
	t.Parallel()
	out := newOperator(t).run("--demo", "bmc", "ping", "exe1", "--set", "bmc.ipmi.via=local")
	assert.Contains(t, out.stdout, "runs nothing on this machine")
	assert.Contains(t, newOperator(t).run("--demo", "bmc", "console", "exe1").stderr, "speak only Redfish")
}

func TestBMCDoctor(t *testing.T) {
	t.Parallel()
	b := startBMC(t, clustertest.BMCOptions{})
	op := bmcSite(t, `order: [redfish]`, []string{""}, b)
	code, checks := op.with("PATH=" + op.home).diagnose()
	assert.Zero(t, code)
	assert.Equal(t, "no credential is named for n1", checks["local BMCs"].Detail)
	assert.Equal(t, "fping is not found", checks["local bmc ping"].Detail)
	assert.Zero(t, b.Stats().Connections)

	pins := op.write("pins", "")
	settings := []string{"--set", "bmc.credential=env", "--set", "bmc.redfish.pinStore=" + pins}
	op.ok(append([]string{"bmc", "status", "n1"}, settings...)...)
	require.NoError(t, os.Chmod(pins, 0o666))
	_, checks = op.diagnose(settings...)
	assert.Equal(t, "1 of 1 nodes have one; certificates pinned: 1", checks["local BMCs"].Detail)
	assert.Contains(t, checks["local bmc.redfish.pinStore"].Detail, "written by anyone")

	op.write("pins", "{")
	code, checks = op.diagnose(settings...)
	assert.Equal(t, 2, code)
	assert.Contains(t, checks["local BMCs"].Detail, "is damaged")
	_, checks = op.diagnose("--set", "bmc.redfish.caFile="+pins)
	assert.Contains(t, checks["local BMCs"].Detail, "holds no certificate")
	_, checks = op.diagnose("--set", "bmc.ipmi={backend: ipmitool, ipmitoolPath: no-such-program}")
	assert.Equal(t, "no-such-program is not found", checks["local bmc.ipmi"].Detail)
}

func TestBMCBootAndInfoShowWhatDiffers(t *testing.T) {
	t.Parallel()
	op, cluster := simulated(t, clustertest.Options{Nodes: 4})
	for _, command := range []string{"boot show", "redfish info"} {
		out := op.run(strings.Fields("bmc " + command + " exe[1-3] --diff")...)
		assert.Zero(t, out.code, command)
		assert.Contains(t, out.stderr, "no differences among 3 hosts", command)
	}

	op.ok("bmc", "boot", "set", "pxe", "exe2", "-y")
	op.ok("bmc", "power", "off", "exe3", "-y", "--wait")
	assert.Regexp(t, `source +None +exe\[0001,0003\]\nsource +Pxe +exe0002\n`, op.ok("bmc", "boot", "show", "exe[1-3]", "--diff"))
	assert.Equal(t, "exe0003\n", op.ok("bmc", "redfish", "info", "exe[1-3]", "--diff", "-o", "nodeset"))

	require.NoError(t, cluster.BMC("exe0004").Unplug())
	out := op.run("bmc", "boot", "show", "exe[1-4]", "--diff", "-o", "nodeset")
	assert.Equal(t, 3, out.code)
	assert.Equal(t, "exe0002\n", out.stdout, "a node that does not answer is no outlier")
}

package cli_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const siteWithTunnels = `apiVersion: clusterctl/v1alpha1
kind: Config
contexts: [{name: hpc, cluster: hpc, user: ada}]
---
apiVersion: clusterctl/v1alpha1
kind: Cluster
metadata: {name: hpc}
spec: {site: hpc}
---
apiVersion: clusterctl/v1alpha1
kind: Site
metadata: {name: hpc}
spec:
  hosts:
    gate: {host: 127.0.0.2}
    mgmt: {host: 127.0.0.3, user: admin, proxyJump: gate}
  networks: {bmc: 192.0.2.0/24, spare: 192.0.2.128/25}
  ssh: {knownHostsFile: known_hosts, include: []}
  tunnels:
    bmc: {remote: mgmt, subnets: [bmc, 198.51.100.0/24], excludes: ["{workstation.host}", spare], dns: true, method: nft}
`

// tunnelOperator has an sshuttle that only leaves a mark.
func tunnelOperator(t *testing.T) (_ operator, mark string) {
	o := newOperator(t)
	program := o.write("sshuttle", "#!/bin/sh\ntouch \"$0.ran\"\n")
	require.NoError(t, os.Chmod(program, 0o700))
	return o.with("CLUSTERCTL_CONFIG="+o.write("site.yaml", siteWithTunnels), "CLUSTERCTL_SSHUTTLE_BINARY="+program), program + ".ran"
}

func TestTunnelDryRunShowsTheCommandLine(t *testing.T) {
	o, mark := tunnelOperator(t)
	const desk = "--set=workstation.host=192.0.2.9"
	assert.Regexp(t,
		`^Would start the tunnel bmc\n  \S+sshuttle --daemon --pidfile \S+/bmc.pid --ssh-cmd 'ssh -F \S+ -l admin -J ada@127.0.0.2 .*' `+
			`--remote admin@127.0.0.3 --dns --method nft --exclude 192.0.2.9 --exclude 192.0.2.128/25 192.0.2.0/24 198.51.100.0/24\n$`,
		o.ok("tunnel", "start", "bmc", "--dry-run", desk))
	assert.Contains(t, o.ok("tunnel", "start", "bmc", "--dry-run", desk, "--set=tunnels.bmc.user=root"), "--remote root@127.0.0.3")
	assert.Regexp(t, `bmc +admin@127.0.0.3 +192.0.2.0/24,198.51.100.0/24 +192.0.2.9,192.0.2.128/25\n`, o.ok("tunnel", "list", desk))
	assert.Equal(t, "stopped\n", o.ok("tunnel", "status", "-o", "jq=.[].state"))
	assert.NoFileExists(t, mark)
	assert.NoDirExists(t, filepath.Dir(o.statePath("tunnels")))
}

func TestTunnelRefusals(t *testing.T) {
	o, mark := tunnelOperator(t)
	assert.Contains(t, o.refused("tunnel", "start", "bmc"), "{workstation.host} expands to nothing")
	assert.Contains(t, o.ok("tunnel", "list"), "expands to nothing")
	assert.Regexp(t, `tunnels.bmc .*expands to nothing`, o.run("doctor").stdout)
	assert.Contains(t, o.refused("tunnel", "start", "bmc", `--set=tunnels.bmc.excludes=["{workstation.addresses.vpn}/24"]`),
		"set addresses.vpn")
	assert.Contains(t, o.refused("tunnel", "start", "bmc", `--set=tunnels.bmc.excludes=["{host}"]`), "{host} in an exclude")
	assert.Contains(t, o.refused("tunnel", "start", "bmc", "--set=tunnels.bmc.excludes=[]",
		"--set=tunnels.bmc.options=[--ssh-cmd=ssh]"), "--ssh-cmd")
	assert.Contains(t, o.refused("tunnel", "stop", "bcm"), "the tunnels are bmc")
	assert.Contains(t, newOperator(t).refused("tunnel", "list"), "config init")
	assert.Contains(t, o.refused("--demo", "tunnel", "start", "x", "--set=tunnels.x={remote: login, subnets: [192.0.2.0/24]}",
		"--set=workstation.sshuttleBinary="+filepath.Join(o.home, "sshuttle")), "simulated")
	assert.NoFileExists(t, mark)

	without := o.with("CLUSTERCTL_SSHUTTLE_BINARY=no-sshuttle")
	assert.Contains(t, without.refused("tunnel", "start", "bmc", "--set=tunnels.bmc.excludes=[]"), "install it")
	assert.Contains(t, without.run("doctor").stdout, "no-sshuttle")
}

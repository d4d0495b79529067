package cli_test

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/clusterctl/clusterctl/pkg/clustertest"
)

func provisioning(t *testing.T) (operator, *clustertest.Cluster) {
	return simulated(t, clustertest.Options{Nodes: 2, RebootTime: time.Millisecond})
}

func TestBootLinks(t *testing.T) {
	o, _ := provisioning(t)
	links := func() string {
		return o.ok("boot", "status", "exe[1-2]", "-o", `jq=[.[] | (.once, .persistent) | ltrimstr("/srv/pxesrv/boot/")] | join(",")`)
	}
	o.ok("boot", "set", "exe[1-2]", "-y")
	assert.Equal(t, "compute.ipxe,,compute.ipxe,\n", links())
	assert.Contains(t, o.run("boot", "set", "exe2", "--boot-path=rescue.ipxe", "--persistent", "-y").stderr,
		"replaces another boot link of exe0002")
	assert.Equal(t, "compute.ipxe,,,rescue.ipxe\n", links())
	assert.Contains(t, o.refused("boot", "set", "exe[1-2]", "-y"), "clusterctl boot unset exe0002")
	assert.Equal(t, "/srv/pxesrv/boot/compute.ipxe\n/srv/pxesrv/boot/rescue.ipxe\n", o.ok("boot", "list"))

	o.ok("boot", "shell", "--", "rm", "/srv/pxesrv/boot/rescue.ipxe")
	assert.Contains(t, o.ok("boot", "status", "exe2"), "leads to no file")
	assert.Equal(t, "removed\nremoved\n", o.ok("boot", "unset", "exe[1-2]", "-y", "-o", "jq=.[].result"))
	assert.Equal(t, ",,,\n", links())
	assert.Equal(t, "unchanged\n", o.ok("boot", "unset", "exe1", "-y", "-o", "jq=.[].result"))
}

func TestProvisioningRefusesAndRehearsesWithoutAChange(t *testing.T) {
	o, cluster := provisioning(t)
	require.NoError(t, cluster.Host("mgmt01").WriteFile("/srv/pxesrv/192.0.2.12", []byte("somebody's")))
	for command, want := range map[string]string{
		"boot set exe1 --boot-path=":     "is empty",
		"boot set exe1 --boot-path=/etc": "is not a file",
		"boot set exe1 --boot-path=a\nb": "control character",
		"boot set exe2":                  "not a symbolic link",
		"boot unset exe2":                "not a symbolic link",
		"boot set mgmt01":                "protected",
		"boot set exe1 --persistent --set=services.pxesrv.staticSuffix=": "staticSuffix",
		"boot grub set exe1":                         "SET TARGET",
		"boot grub set exe1 gone.cfg":                "is not a file",
		"boot grub set exe1 ../../etc/motd":          "cannot reach it",
		"cinc config cookbooks.tgz exe1":             "neither a URL",
		"cinc config /c.tgz exe1 --run-list=a;b":     "cannot be in a run list",
		"cinc shell exe[1-2]":                        "a shell needs one",
		"provision reinstall exe[1-2]":               "no node was touched",
		"provision reinstall exe1 --trust-new-key":   "need --wait",
		"provision reinstall exe1 --wait --no-reset": "nothing to wait for",
		"provision reinstall exe1 --wait --check=":   "is empty",
	} {
		assert.Contains(t, o.refused(append(strings.Split(command, " "), "-y")...), want, command)
	}
	for _, command := range []string{
		"boot set exe1", "boot unset exe1", "boot sync", "boot grub set grub/rescue.cfg -n exe1", "boot grub unset exe1",
		"cinc config /c.tgz exe1", "cinc run exe1", "provision reinstall exe1 --wait",
	} {
		assert.Contains(t, o.ok(strings.Fields(command+" --dry-run")...), "Would ")
		o.refused(strings.Fields(command)...) // there is no terminal
	}
	assert.Empty(t, cluster.Changes())
}

func TestBootAddressesAndBMCsMustBeANodesOwn(t *testing.T) {
	o, cluster := provisioning(t)
	o = o.with("CLUSTERCTL_CONFIG=" + cluster.ConfigDir() + ":" + o.write("more.yaml",
		"apiVersion: clusterctl/v1alpha1\nkind: NodeInventory\nmetadata: {name: more}\n"+
			"spec:\n  nodes: [{nodes: 'new[1-5]', bootPath: rescue.ipxe}]\n"))
	require.NoError(t, cluster.Host("mgmt01").WriteFile("/etc/more.conf", []byte(`
		host new1 { fixed-address 192.0.2.201; }  host new2 { fixed-address 192.0.2.202; }
		host new3 { fixed-address 192.0.2.201; }  host new4 { fixed-address 192.0.2.11; }`)))
	const dhcp = "--set=services.dhcp={role: mgmt, configPath: /etc/more.conf}"

	assert.Contains(t, o.refused(dhcp, "boot", "set", "new[1,3]", "-y"), "the same boot address")
	assert.Contains(t, o.refused(dhcp, "boot", "set", "new4", "-y"), "the inventory has for exe0001")
	assert.Contains(t, o.refused(dhcp, "boot", "set", "new[1,5]", "-y"), "new5 has no boot address")
	assert.Contains(t, o.refused(dhcp, "--set=naming.rules=[{bmc: '127.0.0.1'}]",
		"provision", "reinstall", "new[1-2]", "--not-in-slurm", "-y"), "share the BMC")
	assert.Empty(t, cluster.Changes())

	o.ok(dhcp, "boot", "set", "new1", "-y")
	out := o.run(dhcp, "boot", "status", "new[1,5]")
	assert.Equal(t, 2, out.code)
	assert.Regexp(t, `new1 +192.0.2.201 +/srv/pxesrv/boot/rescue.ipxe\nnew5 .* no boot address`, out.stdout)
}

func TestGRUBLogGoesByTheTag(t *testing.T) {
	o, cluster := provisioning(t)
	served := []string{
		"Mar  1 10:00:00 mgmt01 in.tftpd[1]: RRQ\n", "Mar 11 10:00:00 atftpd: Serving\n",
		"2030-03-01T10:00:00.1+01:00 mgmt01 dnsmasq-tftp[7]: sent\n", "Mar  1 10:00:00 mgmt01 daemon.notice tftpd[2]: read\n",
	}
	others := []string{"Mar  1 10:00:00 mgmt01 systemd[1]: tftpd: started\n", "Mar  1 10:00:00 mgmt01 xtftpd[3]: no\n"}
	require.NoError(t, cluster.Host("mgmt01").WriteFile("/var/log/tftpd.log", []byte(strings.Join(slices.Concat(served, others), ""))))
	assert.Equal(t, strings.Join(served, ""), o.ok("boot", "grub", "log"))
	assert.Equal(t, served[3], o.ok("boot", "grub", "log", "--lines=1"))
	assert.Equal(t, 1, o.run("boot", "grub", "log", "--set=services.tftp.logPath=/gone").code)
}

func TestCinc(t *testing.T) {
	o, cluster := provisioning(t)
	const url = "https://user:hunter2@cinc.example.org/c.tgz"
	assert.Equal(t, 1, o.run("cinc", "config", url, "exe1", "-y").code, "it needs root")
	o.ok("cinc", "config", url, "exe1", "--run-list=role[a],b", "--sudo", "-y")
	config, err := cluster.Host("exe0001").ReadFile("/etc/cinc/solo.rb")
	require.NoError(t, err)
	assert.Contains(t, string(config), "recipe_url '"+url+"'")
	assert.Contains(t, o.ok("exec", "exe1", "--", "ls", "-l", "/etc/cinc/solo.rb"), "-rw-------")
	shown := o.ok("cinc", "show", "exe1", "-r")
	assert.Regexp(t, `@cinc.example.org/c.tgz +role\[a\],b`, shown)
	assert.NotContains(t, shown+o.ok("cinc", "config", url, "exe1", "--dry-run")+fmt.Sprint(cluster.Host("exe0001").Commands()), "hunter2")

	cluster.Host("exe0002").Install("cinc-solo", func(_ context.Context, call clustertest.Call) int {
		fmt.Fprintln(call.Stdout, "FATAL: no such cookbook")
		return 1
	})
	out := o.run("cinc", "run", "exe[1-2]", "-r", "-y")
	assert.Equal(t, 1, out.code)
	assert.Regexp(t, `exe0001 +ok .*\nexe0002 +failed +FATAL: no such cookbook`, out.stdout)
}

func TestDemoRehearsesAReinstall(t *testing.T) {
	out := newOperator(t).ok("--demo", "provision", "reinstall", "exe0002", "--wait", "--trust-new-key", "-y", "-r")
	assert.Regexp(t, `RUN CINC\nexe0002( +ok)+\nexe0002: record host key: ssh-ed25519 SHA256:`, out)
}

func TestReinstallAsksSlurmAgainAfterTheQuestion(t *testing.T) {
	o, cluster := provisioning(t)
	alone := o.converse("provision", "reinstall", "exe1").await("Continue?")
	both := o.converse("provision", "reinstall", "exe[1-2]").await("Continue?")
	o.ok("login", "--", "sbatch", "--wrap", "sleep 600")
	out := alone.answer("Continue?", "y").end()
	assert.Equal(t, 2, out.code)
	assert.Contains(t, out.stderr, "has jobs")
	assert.False(t, slices.ContainsFunc(cluster.Changes(), func(c clustertest.Change) bool {
		return c.Kind != clustertest.SlurmChanged
	}))

	out = both.answer("Continue?", "y").end()
	assert.Equal(t, 1, out.code, "only the busy node fails")
	assert.Regexp(t, `exe0001 +failed +not run.*\nexe0002( +ok)+\n`, out.stdout)
	assert.Empty(t, cluster.BMC("exe0001").Stats().Changes)
}

func TestInterruptedWaitNamesTheNodeAndStatusShowsIt(t *testing.T) {
	o, cluster := simulated(t, clustertest.Options{Nodes: 2, RebootTime: time.Hour})
	d := o.converse("provision", "reinstall", "exe1", "--wait", "-y", "--progress=plain").await("wait for ssh")
	d.interrupt()
	out := d.end()
	assert.Equal(t, 130, out.code)
	assert.Contains(t, out.stderr, "clusterctl boot unset exe0001; clusterctl bmc boot unset exe0001")
	assert.Equal(t, []string{"boot Pxe Once", "reset 1 ForceRestart"}, cluster.BMC("exe0001").Stats().Changes)
	assert.Regexp(t, `exe0001 +On +no answer\nexe0002 +On +ok +12d3h`,
		o.ok("provision", "status", "exe[1-2]", "--set=ssh.connectionAttempts=1"))
	assert.Contains(t, o.ok("boot", "log"), "192.0.2.11 was served")
}

func TestDoctorLooksAtTheBootHost(t *testing.T) {
	o, _ := provisioning(t)
	out := o.run("doctor", "--remote", "--set=services.tftp.grubPath=/opt", "--set=bootPaths=[{nodes: exe1, path: gone.ipxe}]")
	assert.Equal(t, 1, out.code)
	assert.Contains(t, out.stdout, "/opt is missing or cannot be written")
	assert.Contains(t, out.stdout, "/srv/pxesrv/boot/gone.ipxe is missing")
}

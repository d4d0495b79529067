package cluster_test

import (
	"bytes"
	"net"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/clusterctl/clusterctl/pkg/cluster"
	"github.com/clusterctl/clusterctl/testdata/lab"
)

// TestLabExports gives each export to the program that reads it.
func TestLabExports(t *testing.T) {
	if !lab.Enter(t, "ssh-lab 1") {
		return
	}
	lab.Require(t, "ansible", "ansible-inventory", "nodeset", "nodeattr", "getent", "conmand")
	home := newHome(t, exportSite)
	site := home.open()
	// run returns what a program prints. A warning fails the test.
	run := func(t *testing.T, argv ...string) string {
		t.Helper()
		var stderr bytes.Buffer
		cmd := exec.CommandContext(t.Context(), argv[0], argv[1:]...)
		cmd.Env = append(home.Env, "LC_ALL=C.UTF-8")
		cmd.Stderr = &stderr
		output, err := cmd.Output()
		require.NoError(t, err, stderr.String())
		assert.Empty(t, stderr.String())
		return strings.TrimSpace(string(output))
	}

	t.Run("ansible", func(t *testing.T) {
		path := home.write("hosts.yml", exportAll(t, site, cluster.ExportAnsible).Text)
		const message = `msg="{{ note }}|{{ serial }}|{{ ansible_host }}|{{ group_names | join(' ') }}"`
		shown := run(t, "ansible", "-i", path, "exe0001", "-m", "debug", "-a", message)
		assert.Contains(t, shown, "{{ 6 * 7 }}, #1|007|127.9.0.1|compute rack_r1")

		listing := run(t, "ansible-inventory", "-i", path, "--list")
		imported, err := cluster.ImportAnsible(strings.NewReader(listing), "listing", "")
		require.NoError(t, err)
		again := newHome(t, paperSite, imported.YAML).open()
		assert.Equal(t, site.Nodes().String(), again.Nodes().String())
		want, _ := site.Node("exe0001")
		got, _ := again.Node("exe0001")
		assert.Equal(t, want.Address, got.Address)
		assert.Equal(t, want.BMC, got.BMC)
		assert.Equal(t, want.MACs, got.MACs)
		assert.Equal(t, want.Attributes["note"], got.Attributes["note"])
		assert.Contains(t, imported.YAML, `roles_hot_spare: exe0003`)
	})

	t.Run("ansible's secrets", func(t *testing.T) {
		vault := home.write("vault-password", "open sesame\n")
		encrypted := home.write("site/host_vars/n1.yml", "")
		run(t, "ansible-vault", "encrypt_string", "--vault-password-file", vault, "--output", encrypted, "--name", "licence", "hunter2")
		path := home.write("site/hosts", "[gpu]\nn[1:2] ansible_password=hunter2\n[gpu:vars]\nrack=r7\nbmc_pass=hunter2\n")
		listing := run(t, "ansible-inventory", "-i", path, "--list", "--vault-password-file", vault)
		imported, err := cluster.ImportAnsible(strings.NewReader(listing), "listing", "")
		assert.JSONEq(t, `[{"nodes": "n[1-2]", "rack": "r7", "attributes": {"gpu": "true"}}]`, importedEntries(t, imported, err))
		assert.Contains(t, imported.Notes, `listing: the variable "licence" may hold secrets, and is left out`)
	})

	t.Run("clustershell", func(t *testing.T) {
		home.write("etc/groups.conf", "[Main]\ndefault: class\nautodir: $CFGDIR/groups.d\n")
		home.write("etc/groups.d/site.yaml", exportAll(t, site, cluster.ExportClusterShell).Text)
		for expr, want := range map[string]string{"@compute": "exe[0001-0003]", "@roles:hot-spare": "exe0003", "@*": "exe[0001-0003],mgmt"} {
			assert.Equal(t, want, run(t, "nodeset", "-f", expr), expr)
		}
	})

	t.Run("genders", func(t *testing.T) {
		path := home.write("genders", exportAll(t, site, cluster.ExportGenders).Text)
		assert.Equal(t, "exe[0001-0003]", run(t, "nodeattr", "-f", path, "-q", "compute&&rack=r1"))
		assert.Equal(t, "50%n", run(t, "nodeattr", "-f", path, "-v", "exe0001", "share"))
	})

	t.Run("hosts", func(t *testing.T) {
		// The lab's file stands in the place of /etc/hosts.
		require.NoError(t, os.WriteFile(lab.Path("hosts"), []byte(exportAll(t, site, cluster.ExportHosts).Text), 0o600))
		lookUp := func(key string) []string { return strings.Fields(run(t, "getent", "-s", "files", "hosts", key)) }
		assert.Equal(t, []string{"127.9.0.1", "exe0001.hpc.test", "exe0001"}, lookUp("exe0001"))
		assert.Equal(t, []string{"127.2.0.2", "sp-exe0001.hpc.test"}, lookUp("127.2.0.2"))
	})

	t.Run("conman", func(t *testing.T) {
		// ipmi_sim crashes on FreeIPMI's console, so the test ends where the daemon turns to the BMC.
		bmc, err := net.ListenPacket("udp", "127.2.0.2:623")
		require.NoError(t, err)
		defer bmc.Close()
		path := home.write("conman.conf", exportAll(t, site, cluster.ExportConMan).Text)
		daemon := exec.CommandContext(t.Context(), "conmand", "-F", "-c", path)
		daemon.Stderr = t.Output()
		require.NoError(t, daemon.Start())
		defer func() {
			_ = daemon.Process.Kill()
			_ = daemon.Wait()
		}()

		require.NoError(t, bmc.SetDeadline(time.Now().Add(time.Minute)))
		packet := make([]byte, 512)
		_, _, err = bmc.ReadFrom(packet)
		require.NoError(t, err)
		assert.Equal(t, []byte{6, 0, 0xff, 7}, packet[:4], "the header of IPMI over RMCP")
	})
}

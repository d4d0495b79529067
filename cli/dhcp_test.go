package cli_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/clusterctl/clusterctl/pkg/clustertest"
)

const dhcpNodesFile = "/etc/dhcp/nodes.conf"

func TestDHCPReads(t *testing.T) {
	o, site := simulated(t, clustertest.Options{Nodes: 3})
	assert.Equal(t, "NODE     DECLARATION  ADDRESS     MAC                BOOT FILE\n"+
		"exe0002  exe0002      192.0.2.12  02:00:00:00:00:0c  ipxe.efi\n", o.ok("dhcp", "hosts", "exe2"))
	assert.Equal(t, "exe[0001-0003]\n", o.ok("dhcp", "hosts", "-o", "nodeset"))
	assert.Contains(t, o.ok("dhcp", "config"), "# ==> /etc/dhcp/nodes.conf <==\nhost exe0001 {")
	assert.Equal(t, "undeclared\n", o.ok("dhcp", "check", "-o", "jq=.[].problem"))

	assert.Len(t, fromJSON[[]string](t, o.ok("dhcp", "log", "-o", "json")), 12)
	assert.Regexp(t, `^[^\n]*DHCPACK on 192.0.2.12 [^\n]*\n$`, o.ok("dhcp", "log", "exe2", "--lines", "1"))
	assert.Equal(t, "[]\n", o.ok("dhcp", "log", "login01", "-o", "json"))
	assert.Contains(t, o.refused("dhcp", "log", "--lines", "0"), "from 1 to")

	out := o.run("dhcp", "hosts", "exe1,login01", "-o", "name")
	assert.Equal(t, outcome{1, "exe0001\n", "clusterctl: /etc/dhcp/dhcpd.conf has no declaration for login01\n"}, out)
	assert.Empty(t, site.Changes())

	require.NoError(t, site.Host("mgmt01").SetFault(clustertest.Down))
	assert.Equal(t, 3, o.run("dhcp", "hosts").code)
}

func TestDHCPFindsMistakesAndGUIDs(t *testing.T) {
	o, site := simulated(t, clustertest.Options{Nodes: 3})
	write := func(text string) { require.NoError(t, site.Host("mgmt01").WriteFile(dhcpNodesFile, []byte(text))) }
	write(`host switch { fixed-address 192.0.2.11; filename "\033[2J"; }
		host exe0001 { hardware ethernet 02:00:00:00:00:0b; fixed-address 192.0.2.11; }
		host exe0003-bmc { hardware ethernet 02:00:00:00:0b:03; }
		host exe0003-ib0 { option dhcp-client-identifier = ff:00:00:00:00:00:02:00:00:02:c9:00:02:00:5e:03:00:aa:bb:cc; }`)
	assert.Regexp(t, `\nexe0003 +exe0003-ib0 +- +- +0x02005e0300aabbcc\n- +switch .*\\x1b\[2J\n$`, o.ok("dhcp", "hosts"))
	assert.Regexp(t, `\nexe0003 +0x02005e0300aabbcc +dhcp\n$`, o.ok("fabric", "guid", "exe3"))

	out := o.run("dhcp", "check")
	assert.Equal(t, 1, out.code)
	assert.Contains(t, out.stdout, "192.0.2.11 is in switch (/etc/dhcp/nodes.conf:1), exe0001 (/etc/dhcp/nodes.conf:2)")

	write("\ninclude \"/etc/dhcp/gone.conf\";")
	out = o.run("dhcp", "hosts")
	assert.Equal(t, 1, out.code)
	assert.Contains(t, out.stderr, "/etc/dhcp/nodes.conf:2: cannot read /etc/dhcp/gone.conf")
	out = o.run("fabric", "guid", "exe3")
	assert.Zero(t, out.code)
	assert.Contains(t, out.stderr, "guessed from the inventory alone")
}

func TestDHCPCache(t *testing.T) {
	o, site := simulated(t, clustertest.Options{Nodes: 1})
	server := site.Host("mgmt01")
	declare := func(name string) {
		require.NoError(t, server.WriteFile(dhcpNodesFile, []byte(`key omapi { secret "c2Vzc2FtZQ=="; } host `+name+" { }")))
	}
	run := func(args ...string) string { return o.ok(append(args, "--set", "services.dhcp.cacheTtl=1h")...) }
	declared := func(args ...string) string { return run(append(args, "dhcp", "hosts", "-o", "jq=.[].declaration")...) }

	declare("dry")
	assert.Equal(t, "dry\n", declared("--dry-run"))
	declare("first")
	assert.Equal(t, "first\n", declared(), "a dry run keeps nothing")
	declare("exe0001")
	connections := server.Connections()
	assert.Equal(t, "first\n", declared())
	assert.Contains(t, run("dhcp", "config"), `secret "[hidden]";`)
	assert.Equal(t, connections, server.Connections())
	assert.NotContains(t, run("dhcp", "check"), "exe0001", "it reads anew")

	files, err := filepath.Glob(filepath.Join(o.home, ".cache/clusterctl/*"))
	require.NoError(t, err)
	require.Len(t, files, 1)
	stored, err := os.ReadFile(files[0])
	require.NoError(t, err)
	assert.Contains(t, string(stored), "omapi")
	assert.NotContains(t, string(stored), "c2Vzc2FtZQ")

	declare("newer")
	expired := o.ok("dhcp", "hosts", "-o", "jq=.[].declaration", "--set", "services.dhcp.cacheTtl=1ns")
	assert.Equal(t, "newer\n", expired, "an entry that is older than the limit is not used")
}

func TestDHCPCaptureAndShell(t *testing.T) {
	o := newOperator(t)
	assert.Contains(t, o.ok("--demo", "dhcp", "capture", "--sudo"), "Request from 02:00:00:00:00:0b")
	assert.Equal(t, "demo\n", o.ok("--demo", "dhcp", "shell", "--", "whoami"))

	o, site := simulated(t, clustertest.Options{Nodes: 1})
	assert.Contains(t, o.ok("dhcp", "capture", "-i", "ib0", "--dry-run"), "tcpdump -l -n -e -v -i ib0 ")
	assert.Contains(t, o.refused("dhcp", "capture", "-i", "a b"), "not the name of a network interface")
	assert.Zero(t, site.Host("mgmt01").Connections())
	assert.Contains(t, newOperator(t).refused("dhcp", "hosts"), "config init")
}

func TestCaptureAndShellsOnThisMachine(t *testing.T) {
	o, site := simulated(t, clustertest.Options{Nodes: 1})
	for _, program := range []string{"tcpdump", "sudo", "ownsh"} {
		require.NoError(t, os.Chmod(o.write("bin/"+program, "#!/bin/sh\necho "+program+` "$@"`), 0o700))
	}
	o = o.with("PATH="+filepath.Join(o.home, "bin"), "SHELL=ownsh")
	local := func(args ...string) []string {
		return append([]string{"--set", "services.dhcp.role=local", "--set", "services.pxesrv.role=local"}, args...)
	}
	assert.Equal(t, "tcpdump -l -n -e -v -i ib0 udp port 67 or udp port 68\n", o.ok(local("dhcp", "capture", "-i", "ib0")...))
	assert.Contains(t, o.ok(local("dhcp", "capture", "-u", "watcher")...), "sudo -u watcher -- tcpdump -l ")
	assert.Equal(t, "sudo -u watcher -i\n", o.ok(local("dhcp", "shell", "-u", "watcher")...))
	assert.Equal(t, "ownsh\n", o.ok(local("boot", "shell")...))
	assert.Equal(t, "ownsh $HOME\n", o.ok(local("boot", "shell", "--", "ownsh", "$HOME")...))
	assert.Equal(t, "gone 'a b'\n", o.ok(local("dhcp", "shell", "--dry-run", "--", "gone", "a b")...))

	failed := o.run(local("dhcp", "shell", "--", "/bin/sh", "-c", "exit 7")...)
	assert.Equal(t, 1, failed.code)
	assert.Contains(t, failed.stderr, "on this machine exited 7")
	assert.Contains(t, newOperator(t).refused(local("--demo", "dhcp", "shell", "--", "true")...), "runs nothing on this machine")

	d := o.converse(local("dhcp", "shell", "--", "/bin/sh", "-c", "echo waiting >&2; read line")...).await("waiting")
	d.interrupt()
	assert.Equal(t, 130, d.end().code)
	assert.Zero(t, site.Host("mgmt01").Connections())
}

func TestDHCPHostsSaysWhichFileDeclaresNone(t *testing.T) {
	o, cluster := simulated(t, clustertest.Options{Nodes: 1})
	require.NoError(t, cluster.Host("mgmt01").WriteFile("/etc/empty.conf", nil))
	out := o.run("dhcp", "hosts", "-o", "json", "--set=services.dhcp.configPath=/etc/empty.conf")
	assert.Equal(t, outcome{0, "[]\n", "clusterctl: /etc/empty.conf declares no host; is that the right services.dhcp.configPath?\n"}, out)
}

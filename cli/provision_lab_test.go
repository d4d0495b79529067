package cli_test

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"filippo.io/age"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/clusterctl/clusterctl/testdata/lab"
)

func labText(t *testing.T, elements ...string) string {
	t.Helper()
	text, err := os.ReadFile(lab.Path(elements...))
	require.NoError(t, err)
	return string(text)
}

// nodeSecret returns the settings with which nodes get an age file's content as target.
func (o operator) nodeSecret(target, content string) []string {
	identity, err := age.GenerateX25519Identity()
	require.NoError(o.t, err)
	var sealed bytes.Buffer
	w, err := age.Encrypt(&sealed, identity.Recipient())
	require.NoError(o.t, err)
	_, err = io.WriteString(w, content)
	require.NoError(o.t, err)
	require.NoError(o.t, w.Close())
	return []string{
		"workstation.identities=[" + o.write("identity", identity.String()) + "]",
		fmt.Sprintf("services.cinc.secrets=[{source: %s, target: %s, mode: '0400'}]", o.write("secret.age", sealed.String()), target),
	}
}

func TestReinstallInLab(t *testing.T) {
	t.Parallel()
	if !lab.Enter(t, "ssh-lab 2", "ipmi-lab 2", "pxe-lab exe0002") {
		return
	}
	const secret = "only for the new system\n"
	l := inBMCLab(t, ipmiBackends["native"])
	l = l.set(l.nodeSecret("/etc/munge/munge.key", secret)...).set(
		"bmc.order=[ipmi]", "ssh.connectTimeout=2s", "bootPaths=[{nodes: '@compute', path: install.ipxe}]",
		"services.dhcp={role: login, configPath: "+lab.Path("pxe/dnsmasq.conf")+"}",
		fmt.Sprintf("services.pxesrv={role: login, root: %s, bootPath: %s, logPath: %s}",
			lab.Path("pxe/boot"), lab.Path("pxe"), lab.Path("pxe/served.log")))
	ok := func(args ...string) string { return l.ok(append(l.flags[:len(l.flags):len(l.flags)], args...)...) }
	key := func() string { return strings.Fields(labText(t, "pxe/hostkey.pub"))[1] }
	reinstall := func() {
		old := key()
		ok("provision", "reinstall", "exe0002", "--wait", "--trust-new-key", "-y",
			"-r", "--wait-timeout=3m", "--check", "grep image=install /proc/cmdline")
		assert.NotEqual(t, old, key())
		assert.Equal(t, fmt.Sprintf("exe0001 ssh-ed25519 %s\nexe0002 ssh-ed25519 %s\n",
			strings.Fields(labText(t, "hostkey.pub"))[1], key()), labText(t, "known_hosts"))
		assert.Equal(t, "exe0002: "+secret+"exe0002: 400 root\n",
			ok("exec", "exe0002", "-r", "--script", "cat /etc/munge/munge.key; stat -c '%a %U' /etc/munge/munge.key"))
	}

	ok("provision", "reinstall", "exe0002", "--dry-run")
	assert.Empty(t, bmcLog("exe0002"))
	reinstall()
	assert.Equal(t, "10.77.0.11 []\n", ok("boot", "status", "exe0002", "-o", `jq=.[] | "\(.address) [\(.once)]"`))
	assert.Equal(t, "boot pxe\npower 1\n", bmcLog("exe0002"))
	assert.Contains(t, labText(t, "pxe/dnsmasq.log"), "DHCPACK(tap0) 10.77.0.11")

	// The second time it is a running system, and the site has only a provisioner of its own.
	withLinks := l
	link := lab.Path("pxe/boot/10.77.0.11")
	l = l.set("services.pxesrv.role=", "services.dhcp.role=", "services.boot.role=login",
		fmt.Sprintf(`services.boot.arm=[sh, -c, 'test "$0" = exe0002 && ln -s "$1" %s', $NODES, %s]`, link, lab.Path("pxe/$IMAGE")),
		fmt.Sprintf("services.boot.disarm=[sh, -c, 'rm -f %s', $NODES]", link),
		fmt.Sprintf("services.boot.status=[sh, -c, 'test ! -L %s || echo exe0002']", link),
		fmt.Sprintf("services.configure={role: local, command: [ln, -s, $NODES, %s]}", lab.Path("configured")))
	reinstall()
	assert.Regexp(t, `exe0002 +no`, ok("boot", "status", "exe0002"))
	configured, err := os.Readlink(lab.Path("configured"))
	require.NoError(t, err)
	assert.Equal(t, "exe0002", configured)
	l = withLinks
	assert.Equal(t, "boot pxe\npower 1\nboot pxe\nreset 1\n", bmcLog("exe0002"))
	assert.Equal(t, strings.Repeat("10.77.0.11 was served "+lab.Path("pxe/install.ipxe")+"\n", 2), ok("boot", "log"))
	assert.Regexp(t, `exe0002 +On +ok +\d`, ok("provision", "status", "exe0002"))
	assert.Empty(t, bmcLog("exe0001"))

	ok("provision", "reinstall", "exe0002", "--no-reset", "-y")
	assert.Contains(t, l.run(append(l.flags, "node", "status", "exe0002", "--timeout=1m")...).stdout, "armed to boot install.ipxe")
}

// printAncestors is a script that names the programs above it, up to sshd.
const printAncestors = `#!/bin/sh
pid=$PPID
while read -r _ name _ parent _ <"/proc/$pid/stat" && [ "${name#?sshd}" = "$name" ]; do echo "$name"; pid=$parent; done`

func TestBootInLab(t *testing.T) {
	t.Parallel()
	if !lab.Enter(t, "ssh-lab 2", "tftp-lab") {
		return
	}
	o := inLab(t)
	o = o.with("CLUSTERCTL_CONFIG=" + os.Getenv("CLUSTERCTL_CONFIG") + ":" + o.write("addresses.yaml",
		"apiVersion: clusterctl/v1alpha1\nkind: NodeInventory\nmetadata: {name: more}\n"+
			"spec:\n  nodes: [{nodes: exe0002, address: 192.0.2.171}]\n"))
	boot := func(args ...string) []string {
		return append([]string{
			"--set",
			fmt.Sprintf("services.tftp={role: login, root: %s, grubPath: %s, logPath: %s}",
				lab.Path("tftp"), lab.Path("tftp/grub"), lab.Path("syslog")),
			"--set",
			fmt.Sprintf("services.pxesrv={role: login, root: %s, bootPath: %[2]s, repoPath: %[2]s}",
				lab.Path("home"), lab.Path("home/checkout")),
			"boot",
		}, args...)
	}

	t.Run("GRUB's link is followed within the chroot", func(t *testing.T) {
		fetch := func() (string, error) {
			file := filepath.Join(t.TempDir(), "fetched")
			err := exec.CommandContext(t.Context(), "busybox", "tftp", "-g", "-r", "/grub/grub.cfg-C00002AB", "-l", file, "127.0.0.1").Run()
			text, _ := os.ReadFile(file) // there is none after an error
			return string(text), err
		}
		require.NoError(t, os.WriteFile(lab.Path("tftp/it's rescue.cfg"), []byte("linux /rescue\n"), 0o644))
		require.NoError(t, os.Symlink(lab.Path("tftp/it's rescue.cfg"), lab.Path("tftp/absolute.cfg")))
		require.NoError(t, os.Symlink(lab.Path("known_hosts"), lab.Path("tftp/outside.cfg")))
		assert.Contains(t, o.refused(boot("grub", "set", "exe2", "outside.cfg", "--dry-run")...), "cannot reach it")

		o.ok(boot("grub", "set", "exe2", "absolute.cfg", "-y")...)
		text, err := fetch()
		require.NoError(t, err)
		assert.Equal(t, "linux /rescue\n", text)
		require.Eventually(t, func() bool {
			return strings.Contains(labText(t, "syslog"), "RRQ")
		}, patience, 10*time.Millisecond)
		assert.Regexp(t, `^[^\n]+ in.tftpd\[\d+\]: RRQ from 127.0.0.1 filename /grub/grub.cfg-C00002AB\n$`, o.ok(boot("grub", "log")...))

		o.ok(boot("grub", "unset", "exe2", "-y")...)
		_, err = fetch()
		assert.Error(t, err)
	})

	t.Run("sync pulls with git", func(t *testing.T) {
		o.ok("exec", "exe0001", "--script", `set -e; commit() { git -C origin add .
			git -C origin -c user.name=lab -c user.email=lab@example.org commit -qm "$1"; }
git init -q origin; touch origin/old.ipxe; commit old; git clone -q origin checkout; touch origin/new.ipxe; commit new`)
		o.ok(boot("sync", "--dry-run")...)
		o.refused(boot("set", "exe2", "--boot-path=new.ipxe", "-y")...)
		require.NoError(t, os.WriteFile(lab.Path("home/checkout/.git/hooks/post-merge"), []byte(printAncestors+" >../ancestors\n"), 0o755))
		assert.Contains(t, o.ok(boot("sync", "-y")...), "new.ipxe")
		assert.Contains(t, labText(t, "home/ancestors"), "git")
		assert.NotContains(t, labText(t, "home/ancestors"), "timeout")
		assert.Equal(t, lab.Path("home/checkout/new.ipxe\n")+lab.Path("home/checkout/old.ipxe\n"), o.ok(boot("list")...))
		o.ok(boot("set", "exe2", "--boot-path=new.ipxe", "-y")...)
		target, err := os.Readlink(lab.Path("home/192.0.2.171"))
		require.NoError(t, err)
		assert.Equal(t, lab.Path("home/checkout/new.ipxe"), target)
	})

	t.Run("cinc gets its files and its command", func(t *testing.T) {
		require.NoError(t, os.WriteFile(lab.Path("client"), []byte("#!/bin/sh\necho \"$@\"; cat \"$2\" \"${2%.rb}.json\"\n"), 0o755))
		config := lab.Path("home/cinc/solo.rb")
		set := "--set=services.cinc={binary: " + lab.Path("client") + ", soloConfigPath: " + config + "}"
		o.ok(set, "cinc", "config", "https://cinc.example.org/it's#{1}.tgz", "exe1", "--run-list", "role[a], b::c", "-y")
		assert.Equal(t, "--config "+config+`
# Written by clusterctl cinc config.
recipe_url 'https://cinc.example.org/it\'s#{1}.tgz'
json_attribs '`+lab.Path("home/cinc/solo.json")+`'
{"run_list":["role[a]","b::c"]}

`, o.ok(set, "cinc", "run", "exe1", "-y", "-o", "jq=.[].stdout"))
	})

	t.Run("cinc keeps a file of variables, and runs under no limit", func(t *testing.T) {
		require.NoError(t, os.WriteFile(lab.Path("client"), []byte(printAncestors+"\necho \"$@\"\n"), 0o755))
		o.ok("exec", "exe1", "--script", `mkdir old; printf 'CHEF_RECIPE_URL=/old.tgz\nCHEF_RUN_LIST=role[a]\n' >old/solo`)
		set := "--set=services.cinc={binary: " + lab.Path("client") + ", soloConfigPath: " + lab.Path("home/old/solo.rb") + "}"
		assert.Regexp(t, `/old.tgz +role\[a\]`, o.ok(set, "cinc", "show", "exe1"))
		o.ok(set, "cinc", "config", "/new.tgz", "exe1", "--run-list", "role[b]", "-y")
		printed := o.ok(set, "cinc", "run", "exe1", "--run-list", "c", "-y", "-o", "jq=.[].stdout")
		assert.Contains(t, printed, "--recipe-url /new.tgz --override-runlist c\n")
		assert.NotContains(t, printed, "timeout")
		assert.Equal(t, "CHEF_RECIPE_URL=/new.tgz\nCHEF_RUN_LIST='role[b]'\n", labText(t, "home/old/solo"))
	})
}

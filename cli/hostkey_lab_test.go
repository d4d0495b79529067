package cli_test

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/clusterctl/clusterctl/testdata/lab"
)

// labShell runs a script in the lab's directory, and returns its output.
func labShell(t *testing.T, script string) string {
	t.Helper()
	var complaint strings.Builder
	cmd := exec.CommandContext(t.Context(), "sh", "-ec", script)
	cmd.Dir = lab.Path()
	cmd.Stderr = &complaint
	out, err := cmd.Output()
	require.NoError(t, err, "%s\n%s", script, &complaint)
	return string(out)
}

func TestHostkeyLab(t *testing.T) {
	t.Parallel()
	if !lab.Enter(t, "ssh-lab 40") {
		return
	}
	// A second server, on IPv6 too, has three keys and a certificate. It ends with the lab.
	labShell(t, `for key in rsa:rsa ecdsa:ecdsa ed25519:ed25519 ca:ed25519; do
		ssh-keygen -q -t ${key#*:} -b $([ $key = rsa:rsa ] && echo 2048 || echo 256) -N '' -f ${key%:*}; done
		ssh-keygen -q -s ca -h -I host -n exe0002 rsa.pub
		grep -v '^HostKey\|^ListenAddress' sshd_config >sshd_config2
		/usr/sbin/sshd -f sshd_config2 -p 2222 -h $LAB/rsa -h $LAB/ecdsa -h $LAB/ed25519 -o HostCertificate=$LAB/rsa-cert.pub`)
	require.Eventually(t, func() bool {
		return exec.Command("ssh-keyscan", "-p", "2222", "exe0002").Run() == nil
	}, patience, 20*time.Millisecond)
	fill := func(t *testing.T, script string) (operator, string) {
		file := filepath.Join(t.TempDir(), "known_hosts")
		require.NoError(t, os.WriteFile(file, []byte(labShell(t, script)), 0o600))
		return inLab(t).with("CLUSTERCTL_KNOWN_HOSTS=" + file), file
	}
	const second = "--set=ssh.options.Port=2222"
	sshTrusts := func(file string, args ...string) bool {
		args = append([]string{"-F", lab.Path("ssh_config"), "-o",
			"UserKnownHostsFile=" + file, "-o", "StrictHostKeyChecking=yes"}, args...)
		return exec.Command("ssh", append(args, "true")...).Run() == nil
	}

	t.Run("scan shows what ssh-keygen does", func(t *testing.T) {
		o, _ := fill(t, ":")
		assert.Equal(t, labShell(t, `for key in ed25519 ecdsa rsa; do ssh-keygen -lf $key.pub; done | cut -d' ' -f2`),
			o.ok("hostkey", "scan", "exe2", second, "-o", "jq=.[].keys[].fingerprint"))
		assert.Equal(t, "3 [unreachable ok]", o.keyStatuses("scan", "dead01,exe1"))
	})
	t.Run("like is compared with like", func(t *testing.T) {
		o, file := fill(t,
			`echo "[exe0002]:2222 $(cat ecdsa.pub)"; echo "[exe0003]:2222 $(cat hostkey.pub)"; echo "[exe0003]:2222 $(cat ecdsa.pub)"`)
		assert.Equal(t, "1 [matches changed missing]", o.keyStatuses("verify", "exe[2-4]", second))
		assert.Equal(t, "0 [added replaced added]", o.keyStatuses("refresh", "exe[2-4]", "-y", second))
		assert.Equal(t, 9, strings.Count(textOfKeyFile(t, file), "\n"))
		assert.True(t, sshTrusts(file, "-p", "2222", "exe0003"))
	})
	t.Run("authority and pattern", func(t *testing.T) {
		o, file := fill(t, `echo "@cert-authority * $(cat ca.pub)"`)
		before := textOfKeyFile(t, file)
		assert.Equal(t, "1 [matches missing]", o.keyStatuses("verify", "exe[2-3]", second))
		assert.Equal(t, "0 [unchanged]", o.keyStatuses("refresh", "exe2", "-y", second))
		assert.Equal(t, before, textOfKeyFile(t, file))
		o, _ = fill(t, `echo "* $(cat ed25519.pub)"`)
		assert.Equal(t, "0 [matches]", o.keyStatuses("verify", "exe2", second))
	})
	t.Run("revoked", func(t *testing.T) {
		o, file := fill(t, `echo "@revoked * $(cat ecdsa.pub)"`)
		assert.Equal(t, "1 [revoked]", o.keyStatuses("refresh", "exe2", "-y", second))
		assert.NotContains(t, textOfKeyFile(t, file), "exe0002")
	})
	t.Run("hashed by ssh-keygen", func(t *testing.T) {
		o, file := fill(t, `{ head -1 known_hosts; echo "exe0002 $(cat ed25519.pub)"; } >hashed; ssh-keygen -Hf hashed >&2; cat hashed`)
		assert.Equal(t, "1 [matches changed]", o.keyStatuses("verify", "exe[1-2]"))
		assert.False(t, sshTrusts(file, "exe0002"))
		assert.Equal(t, "0 [unchanged replaced added]", o.keyStatuses("refresh", "exe[1-3]", "-y"))
		assert.NotContains(t, textOfKeyFile(t, file), "exe000")
		assert.True(t, sshTrusts(file, "exe0002"))
		assert.Equal(t, "0 [removed]", o.keyStatuses("remove", "exe2", "-y"))
		assert.False(t, sshTrusts(file, "exe0002"))
		assert.True(t, sshTrusts(file, "exe0003"))
	})
	t.Run("IPv6 on port 22 has no brackets", func(t *testing.T) {
		labShell(t, `ip address add fd00::7/128 dev lo nodad; /usr/sbin/sshd -f sshd_config2 -o ListenAddress=fd00::7 -h $LAB/ed25519
			until ssh-keyscan fd00::7 | grep -q .; do sleep 0.05; done`)
		o, file := fill(t, ":")
		o.ok("hostkey", "refresh", "fd00::7", "-y", "--force")
		assert.Regexp(t, `^fd00::7 ssh-ed25519 `, textOfKeyFile(t, file))
		assert.True(t, sshTrusts(file, "fd00::7"))
	})
	t.Run("through a jump host", func(t *testing.T) {
		for _, transport := range []string{"native", "openssh"} {
			o, _ := fill(t, "head -1 known_hosts")
			assert.Equal(t, "0 [added added]",
				o.keyStatuses("refresh", "exe[2-3]", "-y", "--set=ssh.nodeJump=login", "--set=ssh.transport="+transport))
			o, _ = fill(t, ":")
			assert.Regexp(t, "unreachable .*jump host.*exe0001",
				o.run("hostkey", "verify", "exe2", "--set=ssh.nodeJump=login", "--set=ssh.transport="+transport).stdout)
		}
	})
	t.Run("BMCs", func(t *testing.T) {
		o, file := fill(t, ":")
		assert.Equal(t, 2, o.run("hostkey", "scan", "--bmc", "exe1").code)
		o.ok("hostkey", "refresh", "--bmc", "exe1", "-y", "--set=naming.rules=[{bmc: exe0040}]")
		assert.Regexp(t, `^exe0040 ssh-ed25519 \S+\n$`, textOfKeyFile(t, file))
	})
	t.Run("a silent server", func(t *testing.T) {
		silent, err := net.Listen("tcp", "127.0.0.1:0")
		require.NoError(t, err)
		defer silent.Close()
		port := fmt.Sprint("--set=ssh.options.Port=", silent.Addr().(*net.TCPAddr).Port)
		assert.Equal(t, "3 [unreachable]", inLab(t).keyStatuses("verify", "localhost", port, "--set=ssh.connectTimeout=200ms"))
	})
	t.Run("two refreshes at once lose nothing", func(t *testing.T) {
		for range 5 {
			o, file := fill(t, `echo '# the site'; echo; echo "exe0001 $(cat ecdsa.pub)"; echo 'half a line'`)
			labShell(t, fmt.Sprintf("mv %[1]s %[1]s.real; ln -s known_hosts.real %[1]s; chgrp 4242 %[1]s; chmod 664 %[1]s", file))
			// Both have read the file and scanned before either may write.
			var both sync.WaitGroup
			for _, d := range []*dialogue{
				o.converse("hostkey", "refresh", "exe[1-22]").await("Type the number"),
				o.converse("hostkey", "refresh", "exe[19-40]").await("Type the number"),
			} {
				both.Go(func() { assert.Zero(t, d.answer("Type the number", "22").end().code) })
			}
			both.Wait()
			keys := strings.ReplaceAll(textOfKeyFile(t, file), " root@"+strings.TrimSpace(labShell(t, "uname -n")), "")
			assert.Equal(t, "# the site\n\n"+textOfKeyFile(t, lab.Path("known_hosts"))+"half a line\n", keys)
			assert.Equal(t, "664 4242\n", labShell(t, fmt.Sprintf("test -L %[1]s; stat -Lc '%%a %%g' %[1]s", file)))
		}
	})
}

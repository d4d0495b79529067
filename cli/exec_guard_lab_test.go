package cli_test

import (
	"os"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/clusterctl/clusterctl/testdata/lab"
)

// labStandIn puts a script before the program of that name, within the lab's own mount namespace.
func labStandIn(t *testing.T, program, script string) {
	const dir = "/usr/local/bin"
	require.NoError(t, syscall.Mount("none", dir, "tmpfs", 0, "mode=755"))
	t.Cleanup(func() { assert.NoError(t, syscall.Unmount(dir, syscall.MNT_DETACH)) })
	require.NoError(t, os.WriteFile(dir+"/"+program, []byte("#!/bin/sh\n"+script+"\n"), 0o755))
}

func TestExecGuardsOnRealServers(t *testing.T) {
	t.Parallel()
	lab.Require(t, "sudo")
	if !lab.Enter(t, "ssh-lab 4", "slurm-lab") {
		return
	}
	op := inLab(t)
	allowLabSudo(t)

	t.Run("a reboot gets the job check", func(t *testing.T) {
		// The hosts are this machine, so this stand-in is called by its full path.
		reboot := lab.Path("reboot")
		log := lab.Path("rebooted")
		require.NoError(t, os.WriteFile(reboot, []byte("#!/bin/sh\necho once >>"+log+"\n"), 0o755))
		labShell(t, "touch rebooted; chmod 666 rebooted; sbatch -o /dev/null -w exe0002 --wrap 'sleep 600'")
		require.Eventually(t, func() bool {
			return labLine(t, "squeue -h -o %T") == "RUNNING"
		}, patience, 50*time.Millisecond)
		for _, way := range []string{"--set=ssh.transport=native", "--set=ssh.transport=openssh", "--sudo", "--via=slurm"} {
			assert.Contains(t, op.refused("exec", way, "exe[2-3]", "--", reboot), "--lose-jobs", way)
			assert.Empty(t, labLine(t, "cat rebooted"), way)
			op.ok("exec", way, "exe[3-4]", "--", reboot)
			op.ok("exec", way, "exe2", "--lose-jobs", "--", reboot)
			assert.Equal(t, "3", labLine(t, "wc -l <rebooted; : >rebooted"), way)
		}

		// A job starts while srun does, and Slurm's last answer grows too old.
		labStandIn(t, "srun", `[ -n "$(squeue -h -w exe0003)" ] || sbatch -Q -o /dev/null -w exe0003 --wrap 'sleep 600'
			until [ -n "$(squeue -h -w exe0003)" ]; do sleep 0.1; done; sleep 1; exec /usr/bin/srun "$@"`)
		out := op.run("exec", "--via=slurm", "exe[3-4]", "--", reboot)
		assert.Equal(t, 1, out.code)
		assert.Regexp(t, `exe0003: .*has jobs.*not sent`, out.stderr)
		assert.Equal(t, "once", labLine(t, "cat rebooted"))
	})
	t.Run("login tells exit 255 from a failure of ssh", func(t *testing.T) {
		for _, argv := range [][]string{{"sh", "-c", "exit 255"}, {"exit", "255"}} {
			out := op.run(append([]string{"login", "exe1", "--"}, argv...)...)
			assert.Equal(t, 1, out.code)
			assert.Contains(t, out.stderr, "exited 254")
		}
		assert.Contains(t, op.run("login", "exe1", "--", "sh", "-c", "exit 7").stderr, "exited 7")
		assert.Equal(t, 3, op.run("login", "dead01", "--set=ssh.connectionAttempts=1", "--", "true").code)
	})
	t.Run("a refusal by sudo comes with its remedy", func(t *testing.T) {
		file := op.write("file", "text\n")
		commands := []string{
			"exec exe1 --sudo -- true",
			"exec exe1 --sudo --set=ssh.transport=openssh -- true",
			"exec exe3 --sudo --via=slurm -- true",
			"copy -n exe1 --sudo " + file + " " + lab.Path("copied"),
			"copy -n exe1 --sudo --download /etc/hosts " + op.home + "/",
			"node hw exe1 --sudo",
			"hca config get -n exe1 --sudo",
			"cinc show exe1 --sudo",
			"slurm node list --set=hosts.login.sudo=true",
			"provision rolling exec exe4 --sudo -y -- true",
		}
		for rule, remedy := range map[string]string{
			"Defaults requiretty\nlab ALL=(ALL) NOPASSWD: ALL":        `Defaults:lab !requiretty`,
			"lab ALL=(ALL) NOPASSWD: /bin/ls\nDefaults !authenticate": `lab ALL=(root) ALL`,
		} {
			require.NoError(t, os.WriteFile(lab.Path("sudoers"), []byte("Defaults !fqdn, !syslog\n"+rule+"\n"), 0o440))
			for _, command := range commands {
				out := op.run(strings.Fields(command)...)
				assert.Equal(t, 1, out.code, command)
				assert.Contains(t, out.stdout+out.stderr, remedy, command)
				assert.Contains(t, out.stdout+out.stderr, "as root", command)
			}
			labShell(t, "scontrol update nodename=exe0004 state=resume || true")
		}
		assert.Contains(t, op.run("exec", "exe1", "--sudo", "--", "true").stderr, "-r in place of --sudo")
	})
	t.Run("script files, templates and links through Slurm", checkScriptsViaSlurm)
}

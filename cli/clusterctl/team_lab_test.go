//go:build linux

package main

import (
	"bytes"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/clusterctl/clusterctl/testdata/lab"
)

// The ids exist only within the lab. Each administrator also has a private group of the same number.
const (
	firstID  = 5001
	secondID = 5002
	teamID   = 5000
)

// An administrator runs the command under a Unix account of the lab.
type administrator struct {
	id  int
	env []string
}

func (a administrator) with(variables ...string) administrator {
	a.env = append(a.env[:len(a.env):len(a.env)], variables...)
	return a
}

// command returns the process of a command line, under a umask that shares nothing.
func (a administrator) command(t *testing.T, line string) *exec.Cmd {
	cmd := exec.CommandContext(t.Context(), "sh", "-c", "umask 077; exec "+lab.Path("clusterctl")+" "+line)
	cmd.Dir = "/"
	cmd.Env = append([]string{asCommand + "=1", "PATH=/usr/bin:/bin", "CLUSTERCTL_CONFIG=" + lab.Path("site")}, a.env...)
	cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: uint32(a.id), Gid: uint32(a.id), Groups: []uint32{teamID}}}
	return cmd
}

// run returns the exit code and the output of a command line.
func (a administrator) run(t *testing.T, line string) (code int, stdout, stderr string) {
	t.Helper()
	cmd := a.command(t, line)
	var out, errOut bytes.Buffer
	cmd.Stdout = &out
	cmd.Stderr = &errOut
	require.NoError(t, cmd.Start())
	return exitOf(cmd), out.String(), errOut.String()
}

// ok returns all output of a command that must succeed.
func (a administrator) ok(t *testing.T, line string) string {
	t.Helper()
	code, stdout, stderr := a.run(t, line)
	require.Zero(t, code, "%s: %s%s", line, stdout, stderr)
	return stdout + stderr
}

func shell(t *testing.T, script string) string {
	t.Helper()
	output, err := exec.CommandContext(t.Context(), "sh", "-ec", "cd $LAB; "+script).CombinedOutput()
	require.NoError(t, err, "%s: %s", script, output)
	return strings.TrimSpace(string(output))
}

// newAdministrator adds an account to the lab's own passwd and group.
func newAdministrator(t *testing.T, name string, id int) administrator {
	t.Helper()
	shell(t, fmt.Sprintf(`
		echo "%[1]s:*:%[2]d:%[2]d::$LAB/%[1]s:/bin/sh" >>passwd
		echo "%[1]s:x:%[2]d:" >>group
		mkdir -p %[1]s/.ssh
		cp id %[1]s/.ssh/id_ed25519
		chown -R %[2]d:%[2]d %[1]s`, name, id))
	return administrator{id: id, env: []string{"HOME=" + lab.Path(name)}}
}

// summary prints a line for each change of the audit log.
const summary = `history -o 'jq=.[] | [.user, .action, .nodeset, .reason, .note] | join("|")' `

func TestLabTeam(t *testing.T) {
	t.Parallel()
	if !lab.Enter(t, "ssh-lab 4", "slurm-lab") {
		return
	}
	self, err := os.Executable()
	require.NoError(t, err)
	shell(t, fmt.Sprintf(`
		install -m 755 %s clusterctl
		{ cat /etc/group; echo admins:x:%d:first,second; } >group
		mount --bind group /etc/group
		install -d -m 2770 -g admins team
		sed -i 's|IdentityFile .*|IdentityFile ~/.ssh/id_ed25519|' ssh_config
		sed -i "s|^  hosts:|  team: {dir: $LAB/team, timeout: 1m}\n&|" site/site.yaml`, self, teamID))
	first := newAdministrator(t, "first", firstID)
	second := newAdministrator(t, "second", secondID)

	t.Run("one log", func(t *testing.T) {
		first.ok(t, "--set team.dir= exec -n exe4 -- true")
		first.ok(t, "slurm node drain 'ECC errors' -n exe1 --note 'ticket 1' -y")
		second.with("SUDO_USER=guest").ok(t, "exec -n exe2 --note 'ticket 2' -- echo secret")
		shared := "first|drain|exe0001|ECC errors|ticket 1\nguest as second|run echo on|exe0002||ticket 2\n"
		assert.Equal(t, shared, second.ok(t, summary))
		assert.Equal(t, "first|run true on|exe0004||\n"+shared, first.ok(t, summary))
		assert.Regexp(t, `^[^\n]*REASON +NOTE\n[^\n]* first .* ECC errors +ticket 1\n$`, second.ok(t, "history --user first --action drain -o wide"))
		_, status, _ := second.run(t, "node status exe1")
		assert.Contains(t, status, "drain it, by first; note: ticket 1")
		assert.Equal(t, "2770 first admins\n640 first admins\n640 second admins", shell(t, "stat -c '%a %U %G' team/audit team/audit/*"))
		assert.Empty(t, shell(t, "grep -r secret team || true"))
	})

	t.Run("the author is the owner", func(t *testing.T) {
		// The second account holds a copy of the first one's records, under the first one's file name.
		shell(t, "f=$(echo team/audit/first@*); cp -p $f team/audit/moved.jsonl; chown second $f")
		first.ok(t, "slurm node resume -n exe1 -y")
		assert.Equal(t, "second|drain|exe0001|ECC errors|ticket 1\n", first.ok(t, summary+"--user second -n exe1"))
		assert.Equal(t, "first|drain|exe0001|ECC errors|ticket 1\nfirst|resume|exe0001||\n", second.ok(t, summary+"--user first"))
	})

	// These mostly wait for Slurm, and change different nodes.
	var atOnce sync.WaitGroup
	for name, test := range map[string]func(t *testing.T, first, second administrator){
		"saved sets":                          testSavedSets,
		"sets of Slurm, and a node's history": testSlurmSetsAndHistory,
		"a rescue goes on":                    testRescues,
	} {
		atOnce.Go(func() { t.Run(name, func(t *testing.T) { test(t, first, second) }) })
	}
	atOnce.Wait()

	t.Run("doctor", func(t *testing.T) {
		_, report, _ := second.run(t, "doctor")
		assert.Regexp(t, `ok +local +team.dir +\S+, shared with the group admins`, report)
		shell(t, "install -d -m 2750 -g admins readonly readonly/audit")
		code, report, _ := second.run(t, "doctor --set team.dir="+lab.Path("readonly"))
		assert.Equal(t, 2, code)
		assert.Contains(t, report, "cannot be written by you")
	})

	t.Run("a directory that others can write", func(t *testing.T) {
		shell(t, "install -d -m 2777 open")
		code, _, stderr := first.run(t, "slurm node drain never -n exe4 -y --set team.dir="+lab.Path("open"))
		assert.Equal(t, 2, code)
		assert.Contains(t, stderr, "chmod 2770")
		assert.Equal(t, "idle", shell(t, "sinfo -h -p main -n exe0004 -o %t"))
	})

	t.Run("runs", func(t *testing.T) { testTeamRuns(t, first, second) })

	t.Run("a shared configuration", func(t *testing.T) {
		clone := func(name string, owner, group int, mode fs.FileMode) string {
			shell(t, fmt.Sprintf("cp -r site %[1]s; chown -R %d:%d %[1]s; chmod -R %[4]o %[1]s", name, owner, group, mode))
			return "node select exe1 --config " + lab.Path(name)
		}
		refusal := func(a administrator, line string) string {
			code, _, stderr := a.run(t, line)
			assert.Equal(t, 2, code, line)
			return stderr
		}
		trusting := second.with("CLUSTERCTL_TRUST_GROUP=admins")
		first.ok(t, clone("private", firstID, firstID, 0o775))
		shared := clone("shared", firstID, teamID, 0o775)
		assert.Regexp(t, "private group.*chmod g-w.*CLUSTERCTL_TRUST_GROUP=admins", refusal(first, shared))
		assert.Contains(t, refusal(second, shared), "CLUSTERCTL_TRUST_GROUP")
		trusting.ok(t, shared)
		second.with(fmt.Sprint("CLUSTERCTL_TRUST_GROUP=", teamID)).ok(t, shared)
		assert.Contains(t, refusal(trusting, clone("strangers", 4242, teamID, 0o775)), "member of admins")
		assert.Contains(t, refusal(trusting, clone("everyones", firstID, teamID, 0o777)), "written by others")
		shell(t, "sed 's/^first:x:5001:$/&second/' group >edited; cat edited >group")
		assert.Contains(t, refusal(first, "node select exe1 --config "+lab.Path("private")), "not your private group")
	})
}

// testRescues changes only exe0003, and records nothing in the team's directory.
func testRescues(t *testing.T, first, second administrator) {
	shell(t, `mkdir full hung; mount -t tmpfs -o size=4k,mode=2770,gid=5000 tmpfs full; head -c 4096 /dev/zero >full/filler`)
	// Nobody serves this file system, so every request waits.
	device, err := os.OpenFile("/dev/fuse", os.O_RDWR, 0)
	require.NoError(t, err)
	options := fmt.Sprintf("fd=%d,rootmode=40000,user_id=0,group_id=0,allow_other", device.Fd())
	require.NoError(t, syscall.Mount("hung", lab.Path("hung"), "fuse", 0, options))
	defer func() { assert.NoError(t, syscall.Unmount(lab.Path("hung"), syscall.MNT_DETACH)) }()
	defer device.Close()

	for name, cause := range map[string]string{"full": "no space left", "missing": "does not exist", "hung": "does not answer"} {
		flags := " --set team.dir=" + lab.Path(name)
		if name == "hung" {
			flags += " --set team.timeout=200ms"
		}
		output := first.ok(t, "slurm node drain "+name+" -n exe3 --replace -y"+flags)
		assert.Equal(t, 1, strings.Count(output, "recorded privately"), output)
		assert.Contains(t, output, cause)
		assert.Equal(t, name, shell(t, "sinfo -h -p main -n exe0003 -o %E"))
		assert.Contains(t, first.ok(t, summary+"--last 1"+flags), "first|drain|exe0003|"+name+"|\n")
		assert.Contains(t, first.ok(t, "provision rolling exec exe3 -y"+flags+" -- true"), "goes on with a private journal")
	}
	assert.Empty(t, second.ok(t, summary+"-n exe3"))

	// Without its device the file system fails at once, and counts as missing.
	require.NoError(t, device.Close())
	assert.Contains(t, first.ok(t, "provision runs --set team.dir="+lab.Path("hung")), "only your own runs are known")
}

package cli_test

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/clusterctl/clusterctl/pkg/clustertest"
	"github.com/clusterctl/clusterctl/testdata/lab"
)

func TestExcludeLeavesNodesOut(t *testing.T) {
	o, site := simulated(t, clustertest.Options{Nodes: 6})
	const spared = "# spared\nexe2\nEXE0003 # too\n"
	for want, lines := range map[string][][]string{
		"exe[0001,0004,0006]\n": {
			{"exec", "@compute", "-x", spared, "--exclude=exe5", "--", "true"},
			{"bmc", "power", "off", "-n", "@compute", "-x=exe5", "-x", spared, "--dry-run", "--lose-jobs"},
			{"node", "select", "exe[1-3]", "-x", "exe[2-3],exe5", "exe[4-6]"},
			{"slurm", "node", "list", "@compute", "-x", spared, "-x", "exe5"},
			{"slurm", "node", "list", "-x", spared, "-x", "exe5"},
			{"node", "list", "-x", "@*!@compute", "-x", spared, "-x", "exe5"},
		},
		"exe0001\n": {{"exec", "exe1", "-x", "# none today", "--", "true"}},
	} {
		for _, args := range lines {
			assert.Equal(t, want, o.ok(slices.Insert(args, 0, "-o", "nodeset")...), "%q", args)
		}
	}
	for _, node := range []string{"exe0002", "exe0003", "exe0005"} {
		assert.Empty(t, site.Host(node).Commands(), node)
	}

	assert.Contains(t, o.refused("bmc", "power", "off", "-x", "exe1", "-y"), "no nodes are given")
	assert.Contains(t, o.refused("bmc", "power", "off", "exe1", "-x", "", "-y"), "unset variable")
	assert.Contains(t, o.refused("bmc", "power", "off", "exe1", "-x", "@compute", "-y"), "no node is left")
	assert.Contains(t, o.refused("bmc", "power", "off", "@compute", "-x", "exe1;exe2", "-y"), "neither a host name")
	assert.Contains(t, o.refused("bmc", "power", "off", "@compute", "-x", "lab@exe1", "-y"), "names the account lab")
	assert.Contains(t, o.run("node", "select", "exe1", "-x", "exe77").stderr, "excluding exe77 changes nothing")
	assert.Equal(t, "b\n", newOperator(t).ok("node", "select", "a.example.org,b", "-x", "A.example.org."))
}

func TestHostFilesInAnArgument(t *testing.T) {
	o, site := simulated(t, clustertest.Options{Nodes: 4})
	assert.Equal(t, "exe0001\n", o.ok("node", "select", "exe1\n# exe2"))
	assert.Equal(t, "exe0001\n", o.ok("exec", "exe1\n# exe2", "-o", "nodeset", "--", "true"))
	assert.Contains(t, o.refused("node", "select", "exe1", "#", "exe2"), "only a comment")
	for _, operator := range []string{"!", "&", "^"} {
		set := "exe[1-4]" + operator + "exe2\nexe3"
		assert.Regexp(t, "ambiguous.*--exclude", o.refused("exec", "-n", set, "--", "true"))
		assert.Regexp(t, "ambiguous.*--exclude", o.refused("node", "select", set))
	}
	assert.Empty(t, site.Host("exe0003").Commands())
}

func TestARefusedCommandWithdrawsLast(t *testing.T) {
	o, site := simulated(t, clustertest.Options{Nodes: 4})
	fail := func() { require.Equal(t, 1, o.run("exec", "exe3", "--", "false").code) }
	for _, refused := range [][]string{
		{"exec", "exe4,mgmt01", "--", "true"},
		{"exec", "@typo", "--", "echo", "@last:ok"},
		{"exec", "exe4", "--typo", "--", "true"},
		{"exec", "exe4", "--set", "typo=1", "--", "true"},
		{"exec", "exe4", "-o", "typo", "--", "true"},
		{"bmc", "status", "exe[4-"},
		{"bmc", "power", "off", "exe4"}, // nobody can be asked
		{"bmc", "power", "typo", "exe4"},
		{"copy", "-n", "exe4", "absent", "/tmp/"},
	} {
		fail()
		o.refused(refused...)
		assert.Contains(t, o.refused("bmc", "power", "off", "@last:failed", "-y", "--lose-jobs"), "was refused", "%q", refused)
	}
	assert.NotContains(t, strings.Join(strings.Fields(o.ok("bmc", "status", "exe3")), " "), " off")
	assert.Empty(t, site.Host("exe0004").Commands())

	fail()
	for _, harmless := range [][]string{
		{"exec", "@last:failed,mgmt01", "--", "true"},
		{"exec", "@last:failed", "--typo", "--", "true"},
		{"exec", "mgmt01", "--dry-run", "--", "true"},
		{"--demo", "exec", "@typo", "--", "true"},
		{"node", "describe", "@typo"},
		{"config", "explain", "typo"},
	} {
		o.refused(harmless...)
		assert.Equal(t, "exe0003\n", o.ok("node", "select", "@last:failed"), "%q", harmless)
	}
	o.with("CLUSTERCTL_NODES=@last:failed,mgmt01").refused("exec", "--", "true")
	assert.Equal(t, "exe0003\n", o.ok("node", "select", "@last:failed"))
}

func TestAChangeThatHasNotFinishedWithdrawsLast(t *testing.T) {
	o, _ := simulated(t, clustertest.Options{Nodes: 4})
	require.Equal(t, 1, o.run("exec", "exe3", "--", "false").code)
	change := o.converse("exec", "exe4", "--confirm", "--", "true").await("exe0004")
	require.Eventually(t, func() bool {
		return o.run("node", "select", "@last:failed").code == 2
	}, patience, 5*time.Millisecond)
	require.Zero(t, change.answer("exe0004", "y").end().code)
	assert.Equal(t, "exe0004\n", o.ok("node", "select", "@last:ok"))
}

func TestAChangeRefusesAnOldLast(t *testing.T) {
	o, _ := simulated(t, clustertest.Options{Nodes: 4})
	require.Equal(t, 1, o.run("exec", "exe3", "--", "false").code)
	paths, err := filepath.Glob(o.statePath("last/*"))
	require.NoError(t, err)
	require.Len(t, paths, 1)
	setAge := func(age time.Duration) {
		text, err := os.ReadFile(paths[0])
		require.NoError(t, err)
		record := fromJSON[map[string]any](t, string(text))
		record["time"] = time.Now().Add(-age)
		text, err = json.Marshal(record)
		require.NoError(t, err)
		require.NoError(t, os.WriteFile(paths[0], text, 0o600))
	}
	setAge(23 * time.Hour)
	o.ok("exec", "@last:failed", "--dry-run", "--", "true")
	setAge(25 * time.Hour)
	for _, change := range [][]string{
		{"bmc", "power", "off", "@last:failed", "-y"},
		{"exec", "@last:failed", "--", "true"},
		{"slurm", "node", "drain", "fan failed", "@compute", "-x", "@last:failed", "-y"},
	} {
		assert.Regexp(t, "only for a day.*exe0003", o.refused(change...), "%q", change)
	}
	assert.Equal(t, "exe0003\n", o.ok("bmc", "status", "@last:failed", "-o", "nodeset"))
}

func TestNodeFormatsPrintTheNodesThatHaveRows(t *testing.T) {
	o, _ := simulated(t, clustertest.Options{})
	assert.Equal(t, "exe0013\n", o.ok("bmc", "log", "exe[12-14]", "--severity", "critical", "-o", "nodeset"))
	for _, line := range []string{
		"bmc log exe[12-14] --severity critical", "bmc log exe[12-14] --since 2999-01-01", "bmc log exe[12-14]", "bmc sensors exe[1-2]",
		"bmc bios absent exe[1-2]", "slurm node list --state drain", "slurm node list exe[1-9] --partition debug",
		"hca link exe[1-2] --device absent", "hca config get ABSENT exe[1-2]", "hostkey list exe[1-2] --bmc", "dhcp hosts exe1,mgmt01",
		"secrets push exe1,login01 --dry-run --force -r", "boot status exe[1-2]", "node list exe1,absent",
	} {
		args := strings.Fields(line)
		var want []string
		for row := range strings.Lines(o.run(args...).stdout) {
			if node, _, _ := strings.Cut(strings.TrimSpace(row), " "); node != strings.ToUpper(node) { // not a header
				want = append(want, node)
			}
		}
		assert.ElementsMatch(t, slices.Compact(want), strings.Fields(o.run(append(args, "-o", "name")...).stdout), line)
	}
}

// bare is an operator without a configuration, whose ClusterShell files are in ~/cs.
func bare(t *testing.T) operator {
	o := newOperator(t)
	return o.with("CLUSTERSHELL_CFGDIR=" + o.home + "/cs")
}

func TestAnAccountInAGroupIsRefusedWithAdvice(t *testing.T) {
	o := bare(t)
	o.write("cs/groups.conf", "[Main]\ndefault: local\n[local]\nmap: sed -n 's/^$GROUP://p' groups\n")
	path := o.write("cs/groups", "adm: lab@exe[1-2]\nmost: @adm\n")
	for _, set := range []string{"@adm", "@most"} {
		stderr := o.refused("exec", "-n", set, "--dry-run", "--", "true")
		assert.Contains(t, stderr, "@local:adm in "+path)
		assert.Contains(t, stderr, "-u lab")
	}
	assert.Equal(t, "lab@exe[1-2]\n", o.ok("node", "select", "@adm"))
}

func TestWhatClushConfCannotBeFollowedInIsRefused(t *testing.T) {
	o := bare(t)
	for text, cause := range map[string]string{
		"ssh_options: -L 1:a:2":             "ssh_options in ",
		"ssh_options: '-4":                  "ends within quotes",
		"ssh_user: -oProxyCommand=x":        "ssh_user in ",
		"ssh_path: sshpass -f password ssh": "through sshpass",
		"no option":                         "clush.conf:2",
	} {
		o.write("cs/clush.conf", "[Main]\n"+text)
		assert.Contains(t, o.refused("exec", "127.0.0.1", "--dry-run", "--", "true"), cause)
		assert.Equal(t, "n[1-2]\n", o.ok("node", "select", "n1,n2"))
	}
	o.write("cs/clush.conf", "[Main]\nssh_user: lab\nssh_options: -oUser=first")
	assert.Contains(t, o.ok("exec", "127.0.0.1", "--dry-run", "--", "true"), "ssh as first")
	assert.Contains(t, o.ok("exec", "127.0.0.1", "--dry-run", "-u", "mine", "--", "true"), "ssh as mine")
	assert.NotContains(t, o.ok("--demo", "exec", "exe1", "--dry-run", "--", "true"), "first", "a configuration replaces clush.conf")
}

func TestLabClushConfLogsInAsClushDoes(t *testing.T) {
	if !lab.Enter(t, "ssh-lab 2") {
		return
	}
	lab.Require(t, "clush")
	keys := "-i " + lab.Path("id") + " -o 'UserKnownHostsFile " + lab.Path("known_hosts") + "'"
	for name, files := range map[string]map[string]string{
		"ssh_user":     {"clush.conf": "ssh_user: lab\nssh_options: -q -oStrictHostKeyChecking=no " + keys},
		"options win":  {"clush.conf": "ssh_user: root\nssh_options: -oUser=lab " + keys},
		"a file of -F": {"clush.conf": "ssh_options: -F " + lab.Path("ssh_config")},
		"clush.conf.d": {"clush.conf": "ssh_user: root\nssh_options: " + keys, "clush.conf.d/site.conf": "ssh_user: lab"},
	} {
		t.Run(name, func(t *testing.T) {
			o := bare(t)
			for file, text := range files {
				o.write("cs/"+file, "[Main]\n"+text+"\n")
			}
			clush := exec.CommandContext(t.Context(), "clush", "-w", "exe0001", "id", "-un")
			clush.Env = o.env
			theirs, err := clush.CombinedOutput()
			require.NoError(t, err, string(theirs))
			require.Equal(t, "exe0001: lab\n", string(theirs))
			for _, transport := range []string{"native", "openssh"} {
				assert.Equal(t, string(theirs), o.ok("exec", "exe0001", "--set", "ssh.transport="+transport, "--", "id", "-un"), transport)
			}
		})
	}
	t.Run("host keys are still checked", func(t *testing.T) {
		o := bare(t)
		o.write("cs/clush.conf",
			"[Main]\nssh_user: lab\nssh_options: -oStrictHostKeyChecking=no -oUserKnownHostsFile=/dev/null -i "+lab.Path("id"))
		for _, transport := range []string{"native", "openssh"} {
			out := o.run("exec", "exe0001", "--set", "ssh.transport="+transport, "--", "id", "-un")
			assert.Equal(t, 3, out.code, out.stderr)
			assert.Contains(t, out.stderr, "host key")
		}
	})
	t.Run("a program of the site is used", func(t *testing.T) {
		o := bare(t)
		program := o.write("site-ssh", "#!/bin/sh\nexec ssh -l lab \"$@\"\n")
		require.NoError(t, os.Chmod(program, 0o700))
		o.write("cs/clush.conf", "[Main]\nssh_path: "+program+"\nssh_options: "+keys)
		assert.Equal(t, "exe0001: lab\n", o.ok("exec", "exe0001", "--", "id", "-un"))
	})
	t.Run("another account is not used silently", func(t *testing.T) {
		o := bare(t)
		path := o.write("cs/clush.conf", "[Main]\nssh_user: lab\ncommand_prefix: sudo\nscp_options: -o User=root\nssh_options: "+keys)
		made := lab.Path("home", "made")
		for cause, args := range map[string][]string{
			"command_prefix in ": {"exec", "exe0001", "--", "touch", made},
			"scp_options in ":    {"copy", "-n", "exe0001", "-y", path, made},
		} {
			out := o.run(args...)
			assert.Equal(t, 2, out.code, out.stderr)
			assert.Contains(t, out.stderr, cause+path)
		}
		assert.NoFileExists(t, made)
	})
}

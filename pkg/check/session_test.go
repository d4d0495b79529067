package check_test

import (
	"context"
	"errors"
	"io"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/check"
	"github.com/clusterctl/clusterctl/pkg/fault"
	"github.com/clusterctl/clusterctl/pkg/transport"
)

// runOwn runs only the given checks on the node.
func (n *fakeNode) runOwn(checks ...check.Check) check.Report {
	client, err := check.New(check.Options{Runner: n, Checks: checks})
	require.NoError(n.t, err)
	results, err := client.Run(n.t.Context(), oneNode, check.Request{})
	require.NoError(n.t, err)
	return results[0].Value
}

func TestOwnScripts(t *testing.T) {
	n := newNode(t)
	countLines := func(o check.Output) []check.Finding {
		return []check.Finding{{Severity: check.OK, Evidence: strings.Repeat("x", len(o.Lines))}}
	}
	noNode := func(context.Context) (nodeset.Set, error) { return nodeset.Set{}, nil }
	sourceDown := func(context.Context) (nodeset.Set, error) { return nodeset.Set{}, errors.New("down") }
	report := n.runOwn(
		check.Check{Name: "quiet", Script: "true"},
		check.Check{Name: "last", Script: "echo first; printf 'not mounted\\n\\n  \\n'; exit 1", Remedy: check.Reboot},
		check.Check{Name: "stderr", Script: "echo \"it's\" >&2\nexit 3 # a comment"},
		check.Check{Name: "silent", Script: "exit 7"},
		check.Check{Name: "hostile", Script: `printf '0 = 0\n\033[2Ja\tb\377'; exit 1`},
		check.Check{Name: "chatty", Script: "yes | head -n 21000; echo done"},
		check.Check{Name: "flood", Script: "yes", Judge: countLines},
		check.Check{Name: "lines", Script: "echo a; echo; echo b >&2; printf c", Judge: countLines},
		check.Check{Name: "input", Script: "cat"},
		check.Check{Name: "child", Script: "(while [ -d '" + n.root + "' ]; do sleep 1; done) & echo left"},
		check.Check{Name: "elsewhere", Script: "exit 1", Nodes: noNode},
		check.Check{Name: "unplaced", Script: "exit 1", Nodes: sourceDown},
	)
	assert.Equal(t, []string{
		"ok: ",
		"failed, reboot: not mounted",
		"failed, nothing: it's",
		"failed, nothing: exit 7",
		"failed, nothing: \\x1b[2Ja b\uFFFD",
		"ok: done",
		"unknown: the output is too long",
		"ok: xxx",
		"ok: ",
		"ok: left",
		"unknown: the nodes that it is for are not known: down",
	}, describe(report))
	assert.EqualError(t, report.Err(), "the checks last, stderr, silent, hostile failed")
	assert.Equal(t, check.Reboot, report.Remedy())

	report = n.runOwn(
		check.Check{Name: "broken", Script: "if then ("},
		check.Check{Name: "long", Script: "yes x | head -n 9000 | tr -d '\n'"},
	)
	assert.Equal(t, check.Failed, report.Of("broken").Verdict())
	assert.Len(t, report.Of("long").Findings[0].Evidence, 400)
}

func TestAScriptThatKillsItsGroupCostsOnlyItsOwnCheck(t *testing.T) {
	n := newNode(t)
	timeout, err := exec.LookPath("timeout")
	if err != nil {
		t.Skip(err)
	}
	require.NoError(t, os.Symlink(timeout, n.tools+"/timeout"))
	report := n.runOwn(
		check.Check{Name: "tidy", Script: "kill 0"},
		check.Check{Name: "other", Script: "echo broken; exit 124"},
	)
	assert.Equal(t, check.Failed, report.Of("tidy").Verdict())
	assert.Equal(t, []string{"failed, nothing: broken"}, describe(report.Of("other")))
}

func TestUnknownIsNeitherFailedNorPassed(t *testing.T) {
	t.Parallel()
	unread := check.Report{Findings: []check.Finding{{Check: "kernel"}}}
	assert.Equal(t, check.Unknown, unread.Verdict())
	partly := check.Report{Findings: []check.Finding{{Check: "kernel"}, {Check: "disk", Severity: check.OK}}}
	assert.Equal(t, check.OK, partly.Verdict())
	require.NoError(t, partly.Err())
	assert.False(t, partly.Passed())
	assert.True(t, partly.Of("disk").Passed())
	assert.False(t, partly.Of("gpu").Passed(), "a check that does not apply proves nothing")
}

// The scripts must give the same findings in each shell that is sh somewhere.
func TestShells(t *testing.T) {
	setUp := func(t *testing.T) *fakeNode {
		n := newNode(t)
		n.addGPUs(2, "nvidia")
		n.prints("nvidia-smi", nvidiaLog(cleanECC), 0)
		n.prints("dmesg", booted+"NVRM: Xid (PCI:0000:02:00): 149, LINK Fatal x\n{1}[Hardware Error]: event severity: fatal\n", 0)
		n.write("/proc/meminfo", "MemTotal: 1048576 kB\n")
		n.write("/proc/7/stat", "7 (slurmd) S 1\n")
		n.expects(check.Expected{})
		n.write("/etc/fstab", "a:/a /no\\040where nfs defaults\n/dev/a /tmp ext4 defaults\n")
		n.write("/proc/mounts", "a:/b /tmp nfs rw 0 0\n/dev/a /nowhere ext4 ro 0 0\n")
		n.write("/sys/class/infiniband/mlx5_0/ports/1/state", "2: INIT\n")
		return n
	}
	run := func(n *fakeNode) []string {
		request := check.Request{
			Only:  []string{"gpu", "kernel", "memory", "mounts", "disk", "clock", "services", "fabric", "own"},
			Extra: []check.Check{{Name: "own", Script: `printf '%s\n' 'a\tb'`}},
		}
		results, err := n.client().Run(n.t.Context(), oneNode, request)
		require.NoError(n.t, err)
		return describe(results[0].Value)
	}
	findings := []string{
		"failed, reboot: 2 GPUs on the bus, and 1 in the driver, which lacks 0000:02:00",
		"failed, inspect: machine check: an uncorrected hardware error",
		"failed, reboot: Xid 149 (fatal NVLink error) on GPU 0000:02:00",
		"ok: 1 GiB",
		"failed, reboot: /no where is not mounted",
		"ok: agrees with this machine",
		"ok: slurmd running",
		"failed, inspect: mlx5_0:1 is INIT: its link is up, and no subnet manager has set it up",
		`ok: a\tb`,
	}
	for shell, programs := range map[string]string{"dash": "sh", "bash": "sh", "busybox": "sh cat grep readlink stat date env"} {
		t.Run(shell, func(t *testing.T) {
			path, err := exec.LookPath(shell)
			if err != nil {
				t.Skip(err)
			}
			n := setUp(t)
			for program := range strings.FieldsSeq(programs) {
				require.NoError(t, os.Symlink(path, n.root+"/bin/"+program))
			}
			assert.Equal(t, findings, run(n))
		})
	}
}

func TestStuckProcessesAreRecognised(t *testing.T) {
	n := newNode(t)
	// The script prints its own line of /proc, which has the mark of its processes.
	own := check.Check{Name: "own", Script: `cd /; read -r line <proc/self/stat; echo "$line"`}
	fields := strings.Fields(n.runOwn(own).Findings[0].Evidence)
	require.Greater(t, len(fields), 31)
	n.write("/proc/500/stat", "500 (timeout) S 1\n")
	n.write("/proc/1/task/1/children", "500 501 ")
	const state, group, threads, pending = 2, 4, 19, 30
	for name, c := range map[string]struct {
		state, group, threads, pending string
		isStuck                        bool
	}{
		"its session is over":           {"D", "499", "1", "0", true},
		"it has been killed":            {"D", "500", "1", "256", true},
		"one of its threads is stuck":   {"Z", "499", "2", "0", true},
		"another operator's is at work": {"D", "500", "1", "0", false},
		"a daemon was left behind":      {"S", "499", "1", "0", false},
		"nobody has reaped it":          {"Z", "499", "1", "256", false},
	} {
		fields[1] = "(my) prog)"
		fields[state] = c.state
		fields[group] = c.group
		fields[threads] = c.threads
		fields[pending] = c.pending
		n.write("/proc/501/stat", strings.Join(fields, " ")+"\n")
		report := n.runOwn(own, check.Check{Name: "other", Script: "true"})
		assert.Equal(t, c.isStuck, report.Findings[0].Hung, name)
		assert.True(t, report.Of("other").Passed(), name)
	}
}

// A cannedRunner answers every command alike.
type cannedRunner struct {
	stdout string
	err    error
}

func (r cannedRunner) Run(_ context.Context, _ transport.Target, c transport.Command) (int, error) {
	_, _ = io.WriteString(c.Stdout, r.stdout)
	return 0, r.err
}

var errTimedOut = fault.Mark(fault.Errorf(fault.Failed, "timed out"), fault.ErrTimeout)

func TestSessionsThatEndEarly(t *testing.T) {
	t.Parallel()
	run := func(r cannedRunner) (check.Report, error) {
		client, err := check.New(check.Options{Runner: r, Checks: []check.Check{{Name: "a", Script: "a"}, {Name: "b", Script: "b"}}})
		require.NoError(t, err)
		results, _ := client.Run(t.Context(), oneNode, check.Request{Timeout: time.Second}) // the node's own error is returned
		return results[0].Value, results[0].Err
	}
	report, err := run(cannedRunner{stdout: "0 = 0\n1 : half\n", err: errTimedOut})
	require.NoError(t, err)
	assert.Equal(t, []string{"ok: ", "failed, nothing: hung: no answer within 1s"}, describe(report))

	report, err = run(cannedRunner{stdout: "0 = 0\n", err: fault.Mark(fault.Errorf(fault.Unreachable, "silent"), fault.ErrTimeout)})
	assert.Equal(t, fault.Unreachable, fault.Of(err), "a lost connection is no hung probe")
	assert.Empty(t, report.Findings)

	_, err = run(cannedRunner{stdout: "Please log in as another user.\n0 = 0\n"})
	assert.ErrorContains(t, err, "ended before the check b did")
}

func TestBadRequests(t *testing.T) {
	t.Parallel()
	client, err := check.New(check.Options{Runner: cannedRunner{err: errors.New("must not run")}})
	require.NoError(t, err)
	for says, request := range map[string]check.Request{
		`no check is named "gpus"; there are gpu, kernel`: {Only: []string{"gpus"}},
		"it needs checks.nhc.enabled: true":               {Only: []string{"all", "nhc"}},
		"two checks are named gpu":                        {Extra: []check.Check{{Name: "gpu", Script: "true"}}},
		"cannot be a name":                                {Extra: []check.Check{{Name: "a,b", Script: "true"}}},
		"has no script":                                   {Extra: []check.Check{{Name: "a", Script: " "}}},
	} {
		results, err := client.Run(t.Context(), oneNode, request)
		assert.Nil(t, results)
		require.ErrorContains(t, err, says)
		assert.Equal(t, fault.Usage, fault.Of(err))
	}
	checks, err := client.Select(check.Request{Only: []string{"all"}})
	require.NoError(t, err)
	assert.Len(t, checks, len(check.BuiltIn())-1, "nhc is off")
}

// FuzzNodeOutput gives each built-in check and fact the same text as its script's output.
func FuzzNodeOutput(f *testing.F) {
	f.Add("nvidia-smi:\n"+nvidiaLog(cleanECC)+"nvidia-smi exit: 0\nnvlink: GPU 0: X\nnvlink: Link 0: <inactive>", false)
	f.Add("nvidia-smi:\n=NVSMI LOG=\nGPU 00000000:07:00.0\n    MIG Devices\n        MIG Device\n    Pending : Yes", false)
	f.Add("device: a 0x1002 0x12 b amdgpu\n/sys/bus/pci/devices/a/ras/x_err_count:ue: 1\ndeb  ii a 1\ndeb i a 1", false)
	f.Add("want 1 /a\x1b nfs rw\na /a nfs ro 0 0\nusage: 1e999 NaN 1 -1 0 0 /\ntime: 9223372036854775807", true)
	f.Add("NVRM: Xid (\xff): 99999999999999999999\n/sys/class/infiniband/a/ports/1/state:4: ACTIVE", false)
	f.Fuzz(func(t *testing.T, text string, hangs bool) {
		var stdout strings.Builder
		for _, probe := range "012345678" {
			for line := range strings.SplitSeq(text, "\n") {
				stdout.WriteString(string(probe) + " : " + line + "\n")
			}
			if !hangs {
				stdout.WriteString(string(probe) + " = 0\n")
			}
		}
		checks := check.BuiltIn()
		checks[len(checks)-1].Off = nil
		client, err := check.New(check.Options{Runner: cannedRunner{stdout: stdout.String(), err: errTimedOut}, Checks: checks})
		require.NoError(t, err)
		results, err := client.Run(t.Context(), oneNode, check.Request{})
		require.NoError(t, err) // a panic would be the node's error
		for _, finding := range results[0].Value.Findings {
			assert.LessOrEqual(t, len(finding.Evidence), 400)
			assert.True(t, utf8.ValidString(finding.Evidence) && !strings.ContainsFunc(finding.Evidence, unicode.IsControl))
		}
		_, err = client.Facts(t.Context(), oneNode, check.FactRequest{Packages: true})
		require.NoError(t, err)
	})
}

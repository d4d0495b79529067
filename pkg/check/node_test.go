package check_test

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/check"
	"github.com/clusterctl/clusterctl/pkg/transport"
	"github.com/clusterctl/clusterctl/testdata/lab"
)

// A fakeNode runs the real scripts with this machine's shell. It moves the system's files
// that they name into a directory of its own, and puts stand-ins first on their PATH.
type fakeNode struct {
	t     *testing.T
	root  string
	tools string
	// slurm is what Slurm expects. With neither this nor slurmErr there is no Slurm.
	slurm    map[string]check.Expected
	slurmErr error
}

const nodeName = "n1"

var oneNode = nodeset.MustParse(nodeName)

func newNode(t *testing.T) *fakeNode {
	if runtime.GOOS != "linux" {
		t.Skip("the scripts are for Linux")
	}
	n := &fakeNode{t: t, root: t.TempDir(), tools: toolsDir(t)}
	n.write("/proc/1/stat", "1 (init) S 0\n")
	n.write("/sys/bus/pci/devices/0000:00:00.0/class", "0x060000\n")
	return n
}

func (n *fakeNode) write(name, content string) {
	name = filepath.Join(n.root, name)
	require.NoError(n.t, os.MkdirAll(filepath.Dir(name), 0o755))
	require.NoError(n.t, os.WriteFile(name, []byte(content), 0o755))
}

// install adds a stand-in. Tests that do so are not parallel, since a program that another
// goroutine's child has open for writing cannot be run.
func (n *fakeNode) install(name, script string) { n.write("/bin/"+name, "#!/bin/sh\n"+script+"\n") }

// prints adds a stand-in that prints a text and exits with a status.
func (n *fakeNode) prints(name, text string, exit int) {
	n.write("/said/"+name, text)
	n.install(name, fmt.Sprintf("cat '%s/said/%s'; exit %d", n.root, name, exit))
}

func (n *fakeNode) expects(e check.Expected) { n.slurm = map[string]check.Expected{nodeName: e} }

// addDevice puts a device on the PCI bus. An empty driver is none.
func (n *fakeNode) addDevice(address, vendor, class, id, driver string) {
	dir := "/sys/bus/pci/devices/" + address
	n.write(dir+"/vendor", vendor+"\n")
	n.write(dir+"/class", class+"\n")
	n.write(dir+"/device", id+"\n")
	if driver != "" {
		require.NoError(n.t, os.Symlink("../../drivers/"+driver, n.root+dir+"/driver"))
	}
}

var systemPath = regexp.MustCompile(`([ <"-])(/sys/|/proc/|/etc/|/run/systemd|/var/lib/dpkg|/dev/nvidiactl|/\.dockerenv)`)

// Run is that of [transport.Runner].
func (n *fakeNode) Run(ctx context.Context, t transport.Target, c transport.Command) (int, error) {
	script, err := io.ReadAll(c.Stdin)
	if err != nil {
		return 0, err
	}
	script = systemPath.ReplaceAll(script, []byte("${1}"+n.root+"${2}"))
	script = bytes.Replace(script, []byte(":/usr/sbin:/sbin"), nil, 1)
	// The shell of BusyBox would prefer its own dmesg to one on the PATH.
	script = append([]byte("dmesg() { '"+n.root+"/bin/dmesg'; }\n"), script...)
	c.Stdin = bytes.NewReader(script)

	stdout := c.Stdout
	var printed bytes.Buffer
	c.Stdout = &printed
	exit, err := transport.Local{Env: []string{"PATH=" + n.root + "/bin:" + n.tools}}.Run(ctx, t, c)
	_, _ = stdout.Write(bytes.ReplaceAll(printed.Bytes(), []byte(n.root), nil))
	return exit, err
}

// toolsDir returns a directory with the plain programs of this machine, so that no script
// finds its nvidia-smi, systemctl or package manager.
func toolsDir(t *testing.T) string {
	dir := t.TempDir()
	for tool := range strings.FieldsSeq("sh bash env cat grep sed sort readlink stat date id uname sleep yes head tr") {
		for _, place := range []string{"/usr/bin/", "/bin/"} {
			if _, err := os.Stat(place + tool); err == nil {
				_ = os.Symlink(place+tool, filepath.Join(dir, tool)) // the first place wins
			}
		}
	}
	return dir
}

func (n *fakeNode) client(facts ...check.Fact) *check.Client {
	options := check.Options{Runner: n, Checks: check.BuiltIn(), Facts: facts}
	for i := range options.Checks {
		options.Checks[i].Off = nil
	}
	if n.slurm != nil || n.slurmErr != nil {
		options.Slurm = func(context.Context, nodeset.Set) (map[string]check.Expected, error) { return n.slurm, n.slurmErr }
	}
	client, err := check.New(options)
	require.NoError(n.t, err)
	return client
}

// check runs one check, and returns its findings as [describe] words them.
func (n *fakeNode) check(name string) []string {
	results, err := n.client().Run(n.t.Context(), oneNode, check.Request{Only: []string{name}})
	require.NoError(n.t, err)
	return describe(results[0].Value)
}

// describe words each finding as its severity, any remedy, and its evidence.
func describe(report check.Report) []string {
	var lines []string
	for _, f := range report.Findings {
		head := f.Severity.String()
		if f.Severity >= check.Warning {
			head += ", " + f.Remedy.String()
		}
		if f.NeedsRoot {
			head += ", root"
		}
		lines = append(lines, head+": "+f.Evidence)
	}
	return lines
}

// recording returns the content of a file that was recorded on real hardware.
func recording(t *testing.T, name string) string {
	content, err := os.ReadFile(lab.Data(t, "gpu/"+name))
	require.NoError(t, err)
	return string(content)
}

// A scenario is a node in some state, and what a check must find there.
type scenario struct {
	name  string
	setUp func(n *fakeNode)
	want  []string
}

func want(findings ...string) []string { return findings }

func runScenarios(t *testing.T, checkName string, scenarios []scenario) {
	for _, s := range scenarios {
		t.Run(s.name, func(t *testing.T) {
			n := newNode(t)
			s.setUp(n)
			require.Equal(t, s.want, n.check(checkName))
		})
	}
}

package command

import (
	"bytes"
	"context"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// An ending is how the examples that start with some words end on the demo.
type ending struct {
	words string
	code  int
	says  string
}

// otherEndings are those of the examples that do not exit 0.
var otherEndings = []ending{
	// What the example is there to show.
	{"node status @compute", 1, "3 of 64 not healthy: exe[0013,0060,0063]"},
	{"node check exe[61-64]", 1, "checks failed on 1 host: exe0063"},
	{"node status exe13", 1, "1 of 1 not healthy: exe0013"},
	{"provision repair @compute -r --dry-run", 0, "leave drained"},
	{"provision repair @compute", 1, "exe0013"},
	{"bmc health -n @compute", 1, "not healthy: exe0013"},
	{"exec -n @compute --failed-only -o nodeset -- mountpoint", 1, "exe[0001-0064]"},
	{"--progress-log events.jsonl exec -n @compute -- false", 1, "exe[0001-0064]"},

	// What the demo lacks.
	{"bmc console", 3, "have no console"},
	{"pdu shell 1 r01", 2, "have no command line"},
	{"cinc shell", 1, "cinc-shell: command not found"},
	{"provision rolling exec @compute", 1, "dnf: command not found"},
	{"exec -n @compute --via slurm", 1, "srun: command not found"},
	{"copy -n @compute --via slurm", 1, "srun: command not found"},
	{"tunnel start bmc", 2, "no tunnel is named"},
	{"tunnel stop bmc", 2, "no tunnel is named"},

	// What needs a site of the reader's own, or an earlier command's work.
	{"--context prod", 2, "a configuration of its own"},
	{"config view --show-sources --context north", 2, "a configuration of its own"},
	{"config use-context north", 2, "no context is named"},
	{"exec @infra", 2, "unknown group @infra"},
	{"hostkey refresh @*", 2, "mgmt01 is protected"},
	{"hostkey refresh @last:failed", 2, "selects no node"},
	{"exec -n @last:failed", 2, "selects no node"},
	{"slurm reservation delete cabling", 2, "has no reservation"},
	{"provision resume k7qm2xfa", 2, "there is no run"},
	{"provision abort k7qm2xfa", 2, "there is no run"},
}

// readersFiles are the local files that examples name.
var readersFiles = map[string]string{
	"conf.d/app.conf": "threads = 4\n",
	"tune.sh":         "#!/bin/sh\necho \"$@\"\n",
	"image.sqsh":      "hsqs",
	"assets.csv":      "node,rack\nexe0001,r01\n",
	"hosts.json":      `{"_meta": {}, "gpu": {"hosts": ["exe1"]}}`,
	"genders":         "exe[1-4] compute\n",
}

// An example is a call of clusterctl in the manual, with the output that is shown for it.
type example struct {
	args  []string
	shown string
}

// A code block, with the block of text that follows it at once.
var codeBlock = regexp.MustCompile("(?ms)^```(sh|console)\n(.*?)^```\n(?:\n```text\n(.*?)^```\n)?")

// examplesIn returns the examples of each code block of a page.
func examplesIn(t *testing.T, page string) (blocks [][]example) {
	page = strings.ReplaceAll(page, "go run ./cli/clusterctl", "clusterctl")
	for _, match := range codeBlock.FindAllStringSubmatch(page, -1) {
		var block []example
		add := func(script, shown string) {
			for _, args := range commandLines(t, script) {
				block = append(block, example{args: args})
			}
			if len(block) > 0 {
				block[len(block)-1].shown = shown
			}
		}
		language, code := match[1], match[2]
		if language == "sh" {
			add(code, match[3])
		} else {
			for _, exchange := range regexp.MustCompile(`(?m)^\$ `).Split(code, -1) {
				line, shown, _ := strings.Cut(exchange, "\n")
				add(line, shown)
			}
		}
		if len(block) > 0 {
			blocks = append(blocks, block)
		}
	}
	return blocks
}

// onTheDemo returns the example's arguments for the demo, with no question and no long pause.
func (e example) onTheDemo() []string {
	args := slices.Clone(e.args)
	for i, arg := range args {
		switch arg {
		case "--pause", "--stagger":
			args[i+1] = "1ms"
		case "/etc/genders":
			args[i] = "genders"
		}
	}
	// On a busy machine the demo's hosts may take longer to answer than node status waits.
	if strings.HasPrefix(e.words(), "node status") && !slices.Contains(args, "--timeout") {
		args = append(args, "--timeout", "2m")
	}
	switch {
	case strings.HasPrefix(e.words(), "config init"): // which writes into the home directory, and reaches no host
		return args
	case strings.HasSuffix(e.words(), "mcp serve"):
		return append([]string{"--demo"}, args...)
	}
	return append([]string{"--demo", "--yes"}, args...)
}

func (e example) words() string { return strings.TrimPrefix(strings.Join(e.args, " "), "--demo ") }

func (e example) ending() ending {
	for _, other := range otherEndings {
		if e.words() == other.words || strings.HasPrefix(e.words(), other.words+" ") {
			return other
		}
	}
	return ending{}
}

// A screen has stdout and stderr in one.
type screen struct {
	mu   sync.Mutex
	text bytes.Buffer
}

func (s *screen) Write(p []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.text.Write(p)
}

func (e example) check(t *testing.T, home string) {
	var out screen
	env := Env{Stdout: &out, Stderr: &out, Environ: []string{"HOME=" + home, "PATH=" + home}}
	if slices.Contains(e.args, "-") {
		env.Stdin = strings.NewReader("exe1\nexe2\n")
	}
	// An example that waits for the demo's jobs would never end.
	ctx, cancel := context.WithTimeout(t.Context(), 3*time.Minute)
	defer cancel()
	code := Run(ctx, e.onTheDemo(), env)
	assert.Equal(t, e.ending().code, code, "clusterctl %s\n%s", e.words(), &out.text)
	assert.Contains(t, out.text.String(), e.ending().says, "clusterctl %s", e.words())
	if slices.Contains(e.args, "--demo") { // any other output is that of some other site
		assert.Contains(t, "\n"+out.text.String(), "\n"+e.shown, "clusterctl %s", e.words())
	}
}

// manual returns the text of each page by its path.
func manual(t *testing.T) map[string]string {
	root, err := filepath.Abs("../../..")
	require.NoError(t, err)
	paths, err := filepath.Glob(filepath.Join(root, "docs", "*.md"))
	require.NoError(t, err)
	pages := map[string]string{}
	for _, path := range append(paths, filepath.Join(root, "README.md")) {
		text, err := os.ReadFile(path)
		require.NoError(t, err)
		pages[path] = string(text)
	}
	return pages
}

// The examples of the help are among them, by way of commands.md.
func TestTheManualsExamplesRunOnTheDemo(t *testing.T) {
	pages := manual(t)
	t.Chdir(t.TempDir())
	for name, content := range readersFiles {
		require.NoError(t, os.MkdirAll(filepath.Dir(name), 0o700))
		require.NoError(t, os.WriteFile(name, []byte(content), 0o600))
	}
	met := map[ending]bool{}
	var running sync.WaitGroup
	turns := make(chan struct{}, 3)
	for path, page := range pages {
		for _, block := range examplesIn(t, page) {
			for _, e := range block {
				met[e.ending()] = true
			}
			running.Go(func() {
				if !strings.HasPrefix(block[0].words(), "provision rolling") { // which mostly waits for reboots
					turns <- struct{}{}
					defer func() { <-turns }()
				}
				t.Run(filepath.Base(path)+"/"+block[0].words(), func(t *testing.T) {
					home := t.TempDir()
					for _, e := range block {
						e.check(t, home)
					}
				})
			})
		}
	}
	running.Wait()
	for _, other := range otherEndings {
		assert.True(t, met[other], "no example starts with %q", other.words)
	}
}

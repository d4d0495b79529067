package provision_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/change"
	"github.com/clusterctl/clusterctl/pkg/fault"
	"github.com/clusterctl/clusterctl/pkg/transport"
	"github.com/clusterctl/clusterctl/provision"
)

// The journals in testdata stand for those on operators' disks. Never write them anew.
const storedID = "k7qm2xfa"

func storedJournal(t *testing.T, name string) string {
	text, err := os.ReadFile("testdata/journals/v1/" + name + ".jsonl")
	require.NoError(t, err)
	return string(text)
}

func plant(t *testing.T, j provision.Journals, text string) (path string) {
	path = filepath.Join(j.Dir, storedID+".jsonl")
	require.NoError(t, os.MkdirAll(j.Dir, 0o700))
	require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
	return path
}

func states(run provision.Run) string {
	var all []string
	for _, n := range run.Nodes {
		all = append(all, strings.TrimSpace(fmt.Sprintf("%s %s", n.State, n.Stage)))
	}
	return fmt.Sprintf("%s: %s", run.Status, strings.Join(all, ", "))
}

func TestJournalsOfVersion1AreRead(t *testing.T) {
	type options = provision.RollingOptions
	raised := limits(2, 1)
	raised.MaxDraining = provision.Quota{Count: 50, Percent: true}
	custom := options{Task: provision.TaskCustom, Check: "healthy", RollingLimits: limits(1, 0)}
	for _, c := range []struct {
		name, cluster, states string
		options               options
	}{
		{"reboot-finished", "model", "finished: failed check, back, back", options{
			Task:          provision.TaskReboot,
			User:          "root",
			Check:         "healthy",
			RollingLimits: raised,
		}},
		{"reboot-interrupted", "model", "interrupted: back, failed check, out reboot, draining, skipped, pending", options{
			Task:          provision.TaskReboot,
			User:          "root",
			Reason:        "new kernel",
			SkipIf:        "is bad",
			Check:         "healthy",
			RollingLimits: limits(2, 1),
			DrainTimeout:  24 * time.Hour,
		}},
		{"exec-finished", "demo", "finished: back, back, failed wait for command", options{
			Task:        provision.TaskExec,
			Command:     []string{"sh", "-c", `[ "$(hostname -s)" != exe0003 ] || rm -r /var/tmp/*`, "sh"},
			User:        "root",
			WaitTimeout: time.Minute,
		}},
		{"exec-interrupted", "demo", "interrupted: back, out start command, pending", options{
			Task:    provision.TaskExec,
			Command: []string{"update", "kernel"},
			Reboot:  true,
			Sudo:    true,
			Check:   "true",
		}},
		{"reinstall-finished", "demo", "finished: back, back, back", options{
			Task:          provision.TaskReinstall,
			BootPath:      "/srv/pxesrv/boot/compute.ipxe",
			KeepHostKeys:  true,
			TrustNewKey:   true,
			User:          "root",
			RollingLimits: limits(3, 0),
		}},
		{"reinstall-interrupted", "demo", "interrupted: back, out network boot, pending", options{
			Task:        provision.TaskReinstall,
			TrustNewKey: true,
			User:        "root",
		}},
		{"custom-finished", "model", "finished: back, back", custom},
		{"custom-interrupted", "model", "interrupted: out flash, pending", custom},
		{"custom-aborted", "model", "aborted: failed flash, pending", custom},
	} {
		j := provision.Journals{Dir: t.TempDir(), Cluster: c.cluster}
		plant(t, j, storedJournal(t, c.name))
		run, err := j.Get(strings.ToUpper(storedID))
		require.NoError(t, err, c.name)
		assert.Equal(t, c.states, states(run), c.name)
		assert.Equal(t, c.options, run.Options, c.name)
		assert.Equal(t, "root", run.Operator, c.name)
	}
}

func TestARebootOfVersion1IsResumed(t *testing.T) {
	inWorld(t, 6, func(t *testing.T, w *world) {
		r := w.rolling(limits(2, 1))
		plant(t, r.Journals, storedJournal(t, "reboot-interrupted"))
		const held, failed = "rolling run k7qm2xfa: new kernel", "rolling run k7qm2xfa failed at check: new kernel"
		w.machines["n2"].reason = failed
		w.machines["n3"].reason = held
		w.machines["n4"].reason = held
		w.machines["n6"].reason = "awaiting part"
		run, _ := w.resume(r, storedID)
		want := []string{"back 0", withoutID(run, "failed 0 "+failed), "back 1", "back 1", "skipped 0", "back 1 awaiting part"}
		assert.Equal(t, want, w.endState(run))
	})
}

func TestACustomRunOfVersion1IsResumed(t *testing.T) {
	inWorld(t, 2, func(t *testing.T, w *world) {
		flashes := 0
		r := w.flashing(func(context.Context) error {
			flashes++
			return nil
		})
		plant(t, r.Journals, storedJournal(t, "custom-interrupted"))
		w.machines["n1"].reason = "rolling run k7qm2xfa: maintenance"
		run, err := w.resume(r, storedID)
		require.NoError(t, err)
		assert.Equal(t, []string{"back 0", "back 0"}, w.endState(run))
		assert.Equal(t, 1, flashes)
	})
}

// resumeStored finishes a run that holds exe0002, as the command line would.
func (s *site) resumeStored(t *testing.T, name, purpose string) {
	plant(t, s.Runs(), storedJournal(t, name))
	run, err := s.Runs().Get(storedID)
	require.NoError(t, err)
	r, err := s.Rolling(t.Context(), run.Options)
	require.NoError(t, err)
	require.NoError(t, r.Scheduler.Drain(t.Context(), nodeset.MustParse("exe0002"), "rolling run k7qm2xfa: "+purpose))
	r.RollingLimits = limits(2, 0)
	run, err = finish(t.Context(), r, s.nodes)
	require.NoError(t, err)
	assert.Equal(t, "finished: back, back, back", states(run))
}

func TestACommandOfVersion1IsResumed(t *testing.T) {
	t.Parallel()
	s := newSite(t, 3)
	r, calls := s.updating()
	const ended = `mkdir "$1" && cd "$1" && cat /proc/sys/kernel/random/boot_id >boot && touch started log && echo 0 >status`
	script := transport.Script(ended, "/var/tmp/clusterctl-k7qm2xfa-37ZIAWXRLYSW")
	exit, err := r.Shell.Runner.Run(t.Context(), r.Shell.Target("exe0002"), script)
	require.NoError(t, err)
	require.Zero(t, exit)
	s.resumeStored(t, "exec-interrupted", "maintenance")
	assert.EqualValues(t, 1, calls.Load(), "only on exe0003")
}

func TestAReinstallOfVersion1IsResumed(t *testing.T) {
	t.Parallel()
	s := newSite(t, 3)
	s.resumeStored(t, "reinstall-interrupted", "reinstall")
	assert.Equal(t, [3]int{0, 1, 1}, [3]int{len(s.resets("exe0001")), len(s.resets("exe0002")), len(s.resets("exe0003"))})
}

// An older release must refuse what it does not understand by its version, and not as damage.
func TestEveryWordOfTheFormatIsInAStoredJournal(t *testing.T) {
	read := func(pattern string) (all string) {
		paths, _ := filepath.Glob(pattern)
		for _, path := range paths {
			if text, err := os.ReadFile(path); assert.NoError(t, err) && !strings.HasSuffix(path, "_test.go") {
				all += string(text)
			}
		}
		return all
	}
	stored := read("testdata/journals/*/*")
	keysAndEvents := regexp.MustCompile(`(?:json:|\bEvent = )"([^",]+)`)
	facts := regexp.MustCompile(`\bfact[A-Z]\w+ += "([^",]+)`)
	words := keysAndEvents.FindAllStringSubmatch(read("internal/journal/*.go"), -1)
	words = append(words, facts.FindAllStringSubmatch(read("*.go"), -1)...)
	assert.Greater(t, len(words), 50)
	for _, word := range words {
		if !strings.Contains(stored, `"`+word[1]+`"`) {
			t.Errorf("%q needs a new journal.Version, and a journal of that in testdata", word[1])
		}
	}
}

func TestAJournalThatIsNotUnderstoodIsRefusedAndLeftAsItIs(t *testing.T) {
	inWorld(t, 6, func(t *testing.T, w *world) {
		r := w.rolling(limits(2, 1))
		for cause, edit := range map[string][2]string{
			"has version 9, and this clusterctl reads up to 3": {`{"v":1`, `{"nodes":{"n1":[]},"time":7,"v":9`},
			`unknown field "spare"`:                            {`"task":`, `"spare":"n1","task":`},
			"line 2 of":                                        {"}\n{", "}\n\x00"},
			"text follows":                                     {"}\n{", "}{"},
			"makes no sense":                                   {`"event":"out"`, `"event":"marked"`},
			`on the cluster "other"`:                           {`"cluster":"model"`, `"cluster":"other"`},
		} {
			text := strings.Replace(storedJournal(t, "reboot-interrupted"), edit[0], edit[1], 1) + `{"unfinished`
			path := plant(t, r.Journals, text)
			_, getErr := r.Journals.Get(storedID)
			_, resumeErr := r.PlanResume(t.Context(), change.Gate{}, storedID)
			_, abortErr := r.PlanAbort(t.Context(), change.Gate{}, storedID)
			for _, err := range []error{getErr, resumeErr, abortErr} {
				assert.ErrorContains(t, err, cause)
				assert.Equal(t, fault.Usage, fault.Of(err))
			}
			after, err := os.ReadFile(path)
			require.NoError(t, err)
			assert.Equal(t, text, string(after))
		}
	})
}

func TestANewerJournalHidesNoOtherRun(t *testing.T) {
	inWorld(t, 1, func(t *testing.T, w *world) {
		r := w.rolling(limits(1, 0))
		plant(t, r.Journals, `{"v":9}`+"\n")
		run, err := w.start(t.Context(), r)
		require.NoError(t, err)
		runs, err := r.Journals.List()
		assert.ErrorContains(t, err, "has version 9")
		assert.Equal(t, []provision.Run{run}, runs)
	})
}

func TestAJournalWithPartsIsRead(t *testing.T) {
	text, err := os.ReadFile("testdata/journals/v3/parts-interrupted.jsonl")
	require.NoError(t, err)
	journals := provision.Journals{Dir: filepath.Join(t.TempDir(), "runs"), Cluster: "model"}
	plant(t, journals, string(text))
	run, err := journals.Get(storedID)
	require.NoError(t, err)
	assert.Equal(t, "interrupted: out look", states(run))
	assert.Equal(t, map[string]string{"depth": "2"}, run.Options.Settings)
	assert.Equal(t, map[string]map[string]string{"n1": {"wants": "restart"}}, run.Facts)

	plant(t, journals, strings.Replace(string(text), `"parts":["prepare"]`, `"parts":["other"]`, 1))
	_, err = journals.Get(storedID)
	assert.ErrorContains(t, err, "line 1 of")
}

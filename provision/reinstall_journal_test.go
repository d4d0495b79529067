package provision_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/clusterctl/clusterctl/fanout"
	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/change"
	"github.com/clusterctl/clusterctl/pkg/cleanup"
	"github.com/clusterctl/clusterctl/pkg/cluster"
	"github.com/clusterctl/clusterctl/pkg/clustertest"
	"github.com/clusterctl/clusterctl/pkg/fault"
	"github.com/clusterctl/clusterctl/provision"
)

var oneAtATime = []string{"safety.powerOnBatch=1", "safety.powerOnStagger=1ms"}

// writesOfTwoNodes counts the header, three stages, two entries for each reset, and the end.
const writesOfTwoNodes = 9

// reinstallCutAt reinstalls nodes, and calls cut at one of the moments around the writes to the
// journal: 0 is before the first, 1 after it, and so on. If cut returns, the disk is full from then on.
func reinstallCutAt(ctx context.Context, site *cluster.Cluster, nodes nodeset.Set, moment int, cut func()) error {
	r, err := site.Reinstall(cluster.Access{}, provision.ReinstallOptions{})
	if err != nil {
		return err
	}
	r.Jobs = nil // the demo has some
	journalled := provision.Rolling{Journals: r.Journals}
	cutAt(&journalled, moment, cut)
	r.Journals = journalled.Journals
	w, err := r.Workflow()
	if err != nil {
		return err
	}
	plan, err := w.Plan(ctx, site.Gate(), nodes)
	if err != nil {
		return err
	}
	_, err = plan.Apply(ctx, change.Yes)
	return err
}

// abort ends a run as the command line does.
func abort(ctx context.Context, site *cluster.Cluster, run provision.Run) (provision.Run, error) {
	r, err := site.Rolling(ctx, run.Options)
	if err != nil {
		return provision.Run{}, err
	}
	plan, err := r.PlanAbort(ctx, site.Gate(), run.ID)
	if err != nil {
		return provision.Run{}, err
	}
	return plan.Apply(ctx, change.Yes)
}

func (s *site) onlyRun() provision.Run {
	runs, err := s.Runs().List()
	require.NoError(s.t, err)
	require.Len(s.t, runs, 1)
	return runs[0]
}

func (s *site) recordedKeys() map[string]string {
	keys := map[string]string{}
	for node := range s.nodes.All() {
		keys[node] = s.recordedKey(node)
	}
	return keys
}

// assertResetOrAsBefore checks that each node was reset once, or is as it was before the run.
func (s *site) assertResetOrAsBefore(oldKeys map[string]string) {
	for node := range s.nodes.All() {
		assert.LessOrEqual(s.t, len(s.resets(node)), 1, node)
		assert.False(s.t, s.armed(node), node)
		if len(s.resets(node)) == 0 {
			assert.Equal(s.t, oldKeys[node], s.recordedKey(node), node)
		}
	}
}

func (v victim) open(ctx context.Context) (*cluster.Cluster, error) {
	return cluster.Open(ctx, cluster.Options{Paths: v.Paths, Set: v.Set, StateDir: v.State, LoopbackOnly: true})
}

// dieAndAbort has a child reinstall the victim's nodes, and aborts what the child leaves. It
// returns the run's status before and after.
func (v victim) dieAndAbort(ctx context.Context, test string) (string, error) {
	text, _ := json.Marshal(v)
	child := exec.CommandContext(ctx, os.Args[0], "-test.run=^"+test+"$")
	child.Env = append(os.Environ(), victimVariable+"="+string(text))
	if output, err := child.CombinedOutput(); err == nil || err.Error() != "signal: killed" {
		return "", fmt.Errorf("it was not killed (%w): %s", err, output)
	}
	site, err := v.open(ctx)
	if err != nil {
		return "", err
	}
	defer site.Close()
	runs, err := site.Runs().List()
	if err != nil || len(runs) == 0 {
		return "no run", err
	}
	if runs[0].Status == provision.RunFinished {
		return "finished", nil
	}
	after, err := abort(ctx, site, runs[0])
	return fmt.Sprintf("%s, then %s", runs[0].Status, after.Status), err
}

func TestKill9AroundEachEntryOfAReinstallOfAllAtOnce(t *testing.T) {
	if text := os.Getenv(victimVariable); text != "" {
		var v victim
		require.NoError(t, json.Unmarshal([]byte(text), &v))
		site, err := v.open(t.Context())
		require.NoError(t, err)
		die := func() {
			_ = syscall.Kill(os.Getpid(), syscall.SIGKILL)
			select {}
		}
		require.NoError(t, reinstallCutAt(t.Context(), site, nodeset.MustParse(v.Node), v.Moment, die))
		t.SkipNow()
	}
	const moments = 2 * writesOfTwoNodes
	s := newSite(t, 2*moments, oneAtATime...)
	oldKeys := s.recordedKeys()
	dir := t.TempDir()
	pairOf := func(moment int) string { return fmt.Sprintf("exe[%04d-%04d]", 2*moment+1, 2*moment+2) }
	victims := map[string]victim{}
	for moment := range moments {
		name := fmt.Sprintf("moment%d", moment)
		victims[name] = victim{
			Paths:  s.options.Paths,
			Set:    s.options.Set,
			State:  filepath.Join(dir, name),
			Node:   pairOf(moment),
			Moment: moment,
		}
	}
	all := nodeset.MustParse(fmt.Sprintf("moment[0-%d]", moments-1))
	results := fanout.Map(t.Context(), all, fanout.Options{Limit: 6}, func(ctx context.Context, name string) (string, error) {
		return victims[name].dieAndAbort(ctx, t.Name())
	})
	for moment, r := range results {
		require.NoError(t, r.Err, r.Node)
		want := map[int]string{0: "no run", moments - 1: "finished"}[moment]
		if want == "" {
			want = "interrupted, then aborted"
		}
		assert.Equal(t, want, r.Value, r.Node)
	}
	s.assertResetOrAsBefore(oldKeys)

	// At moment 12 the journal knows that the first node was reset, and the second was not announced.
	assert.Len(t, s.resets("exe0025"), 1)
	assert.Empty(t, s.recordedKey("exe0025"), "the key of a system that is gone does not come back")
	assert.Empty(t, s.resets("exe0026"))
}

func TestAFullDiskLeavesNoNodeArmed(t *testing.T) {
	for write := range writesOfTwoNodes {
		t.Run(fmt.Sprint(write), func(t *testing.T) {
			t.Parallel()
			s := newSite(t, 2, oneAtATime...)
			oldKeys := s.recordedKeys()
			err := reinstallCutAt(t.Context(), s.Cluster, s.nodes, 2*write, func() {})
			require.ErrorContains(t, err, "the journal cannot be written: no space left on device")
			s.assertResetOrAsBefore(oldKeys)
			const firstReset = 4
			if write <= firstReset {
				assert.Empty(t, s.resets("exe0001"), "no reset goes unannounced")
			}
			if write == 0 {
				assert.Equal(t, fault.Usage, fault.Of(err))
				assert.Empty(t, s.sim.Changes())
			}
		})
	}
}

func TestAReinstallIsRefusedIfItsJournalCannotBeMade(t *testing.T) {
	s := newSite(t, 1)
	require.NoError(t, os.MkdirAll(s.StateDir(), 0o700))
	require.NoError(t, os.WriteFile(s.Runs().Dir, nil, 0o600))
	results, err := s.apply(t.Context(), s.workflow(provision.ReinstallOptions{}))
	assert.ErrorContains(t, err, "XDG_STATE_HOME")
	assert.Equal(t, change.NotSent, change.OutcomeOf(results[0].Err))
	assert.Empty(t, s.sim.Changes())
}

// beforeReset returns a reinstall that calls work once all nodes are armed.
func (s *site) beforeReset(work func(context.Context) error) provision.Workflow {
	w, err := s.workflow(provision.ReinstallOptions{}).Before(provision.StageReset, stage("pause", work))
	require.NoError(s.t, err)
	return w
}

func TestARunningReinstallNamesItsArmedNodesAndKeepsOthersOff(t *testing.T) {
	s := newSite(t, 2)
	var owed cleanup.Registry
	_, err := s.apply(owed.Attach(t.Context()), s.beforeReset(func(ctx context.Context) error {
		run := s.onlyRun()
		assert.Equal(t, "running: out forget host keys, out forget host keys", states(run))
		assert.Equal(t, []string{
			"exe[0001-0002] may still be armed for a reinstall; to disarm and put the host keys back, run: clusterctl provision abort " + run.ID,
		}, owed.Words())
		_, err := abort(ctx, s.Cluster, run)
		assert.ErrorContains(t, err, "is running in another process")
		_, err = s.workflow(provision.ReinstallOptions{}).Plan(ctx, s.Gate(), nodeset.MustParse("exe0002"))
		assert.ErrorContains(t, err, "which is running, has armed exe0002")
		return nil
	}))
	require.NoError(t, err)
	assert.Empty(t, owed.Words())
	assert.Equal(t, "finished: back, back", states(s.onlyRun()))
}

// leaveArmed has a reinstall of all nodes fail while the boot host is down, so that it cannot undo.
func (s *site) leaveArmed() provision.Run {
	_, err := s.apply(s.t.Context(), s.beforeReset(func(context.Context) error {
		return errors.Join(errors.New("outage"), s.sim.Host("mgmt01").SetFault(clustertest.Down))
	}))
	run := s.onlyRun()
	require.ErrorContains(s.t, err, "clusterctl provision abort "+run.ID)
	require.Equal(s.t, provision.RunStopped, run.Status)
	return run
}

func TestAnAbortCanBeRepeatedUntilItGetsThrough(t *testing.T) {
	s := newSite(t, 2)
	oldKeys := s.recordedKeys()
	run := s.leaveArmed()
	after, err := abort(t.Context(), s.Cluster, run)
	assert.ErrorContains(t, err, "run: clusterctl boot unset 'exe[0001-0002]'")
	assert.Equal(t, provision.RunStopped, after.Status)

	require.NoError(t, s.sim.Host("mgmt01").SetFault(clustertest.Healthy))
	s.options.Set = append(s.options.Set, "bootPaths=[{nodes: '@compute', path: gone.ipxe}]") // which an abort does not need
	s = s.reopened()
	after, err = abort(t.Context(), s.Cluster, run)
	require.NoError(t, err)
	assert.Equal(t, provision.RunAborted, after.Status)
	s.assertResetOrAsBefore(oldKeys)

	_, err = abort(t.Context(), s.Cluster, run)
	assert.ErrorContains(t, err, "is aborted, and holds no node")
}

func TestAnAbortLeavesAloneWhatALaterRunHasArmed(t *testing.T) {
	s := newSite(t, 2)
	run := s.leaveArmed()
	require.NoError(t, s.sim.Host("mgmt01").SetFault(clustertest.Healthy))
	s = s.reopened()
	plan, err := s.workflow(provision.ReinstallOptions{NoReset: true}).Plan(t.Context(), s.Gate(), nodeset.MustParse("exe0002"))
	require.NoError(t, err)
	assert.Contains(t, strings.Join(plan.Preview().Notes, "\n"), "provision abort "+run.ID)
	_, err = plan.Apply(t.Context(), change.Yes)
	require.NoError(t, err)

	after, err := abort(t.Context(), s.Cluster, run)
	require.NoError(t, err)
	assert.Equal(t, provision.RunAborted, after.Status)
	assert.False(t, s.armed("exe0001"))
	assert.True(t, s.armed("exe0002"))
}

// plantReinstall puts a journal of version 1 into the site's state directory.
func (s *site) plantReinstall(name string, edit *strings.Replacer) {
	text, err := os.ReadFile("testdata/journals/reinstall-v1/" + name + ".jsonl")
	require.NoError(s.t, err)
	require.NoError(s.t, os.MkdirAll(s.Runs().Dir, 0o700))
	path := filepath.Join(s.Runs().Dir, storedID+".reinstall.jsonl")
	require.NoError(s.t, os.WriteFile(path, []byte(edit.Replace(string(text))), 0o600))
}

func TestReinstallJournalsOfVersion1AreRead(t *testing.T) {
	s := newSite(t, 3)
	for name, want := range map[string]string{
		"finished": "finished: back, failed reset, skipped",
		"aborted":  "aborted: failed reset, failed reset, skipped",
		"killed":   "interrupted: out reset, out reset, out forget host keys",
	} {
		s.plantReinstall(name, strings.NewReplacer())
		assert.Equal(t, want, states(s.onlyRun()), name)
	}
}

func TestAReinstallOfVersion1IsAbortedAndNotResumed(t *testing.T) {
	s := newSite(t, 3)
	_, err := s.apply(t.Context(), s.workflow(provision.ReinstallOptions{NoReset: true}))
	require.NoError(t, err)
	require.NoError(t, os.RemoveAll(s.Runs().Dir))
	s.plantReinstall("killed", strings.NewReplacer())
	run := s.onlyRun()

	r, err := s.Rolling(t.Context(), run.Options)
	require.NoError(t, err)
	_, err = r.PlanResume(t.Context(), s.Gate(), storedID)
	assert.ErrorContains(t, err, "cannot be resumed")

	run, err = abort(t.Context(), s.Cluster, run)
	require.NoError(t, err)
	assert.Equal(t, "aborted: failed reset, failed reset, skipped", states(run))
	assert.ErrorIs(t, run.Nodes[1].Err, fault.ErrOutcomeUnknown)
	for node, wasReset := range map[string]bool{"exe0001": true, "exe0002": false, "exe0003": false} {
		assert.Equal(t, wasReset, s.armed(node), node)
		assert.Equal(t, wasReset, s.recordedKey(node) == "", node)
	}
	text, err := os.ReadFile(filepath.Join(s.sim.ConfigDir(), "known_hosts"))
	require.NoError(t, err)
	assert.Regexp(t, `\nexe0003.demo.test,exe0003 ssh-ed25519 \S+ rack 4\n`, string(text), "the line is whole")
}

func TestAReinstallJournalThatIsNotUnderstoodIsRefused(t *testing.T) {
	s := newSite(t, 3)
	for cause, edit := range map[string]*strings.Replacer{
		"has version 3":            strings.NewReplacer(`{"v":1`, `{"v":3`),
		"is no event":              strings.NewReplacer(`"commit"`, `"drain"`),
		`has no node "exe0009"`:    strings.NewReplacer(`"nodes":"exe0001"`, `"nodes":"exe0009"`),
		`on the cluster "other"`:   strings.NewReplacer(`"demo"`, `"other"`),
		`unknown field "surprise"`: strings.NewReplacer(`"stage":`, `"surprise":`),
	} {
		s.plantReinstall("killed", edit)
		_, err := abort(t.Context(), s.Cluster, provision.Run{
			ID:      storedID,
			Options: provision.RollingOptions{Task: provision.TaskReinstall},
		})
		assert.ErrorContains(t, err, cause)
		assert.Equal(t, fault.Usage, fault.Of(err))
	}
	assert.Empty(t, s.sim.Changes())
}

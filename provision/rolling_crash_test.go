package provision_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/clusterctl/clusterctl/fanout"
	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/change"
	"github.com/clusterctl/clusterctl/pkg/cluster"
	"github.com/clusterctl/clusterctl/pkg/clustertest"
	"github.com/clusterctl/clusterctl/pkg/fault"
	"github.com/clusterctl/clusterctl/provision"
	"github.com/clusterctl/clusterctl/slurm"
	"github.com/clusterctl/clusterctl/testdata/lab"
)

// cutAt calls cut at one of the moments around the writes to a journal: 0 is before the
// first, 1 after it, and so on. If cut returns, that write fails.
func cutAt(r *provision.Rolling, moment int, cut func()) {
	now := 0
	r.Journals.Around(func(write func() error) (err error) {
		now += 2
		if moment >= now-1 {
			err = write()
		}
		if moment < now {
			cut()
			return syscall.ENOSPC
		}
		return err
	})
}

// finish takes whatever a process left to its end, as an operator would.
func finish(ctx context.Context, r provision.Rolling, nodes nodeset.Set) (provision.Run, error) {
	runs, err := r.Journals.List()
	var plan *change.Plan[provision.Run]
	switch {
	case err != nil:
	case len(runs) == 0:
		plan, err = r.Plan(ctx, change.Gate{}, nodes)
	case runs[0].Status == provision.RunFinished:
		return runs[0], nil
	default:
		plan, err = r.PlanResume(ctx, change.Gate{}, runs[0].ID)
	}
	if err != nil {
		return provision.Run{}, err
	}
	return plan.Apply(ctx, change.Yes)
}

func TestRollingEndsAlikeWhereverItIsCutOff(t *testing.T) {
	for _, how := range []string{"death", "torn line", "full disk"} {
		t.Run(how, func(t *testing.T) {
			t.Parallel()
			for moment, cut := 0, true; cut; moment++ {
				if how != "death" && moment%2 == 1 { // the entry is not whole
					continue
				}
				inWorld(t, 3, func(t *testing.T, w *world) {
					w.machines["n1"].reason = "awaiting part"
					w.machines["n2"].bad = true
					w.machines["n3"].job = time.Hour
					first := w.rolling(limits(2, 1))
					cut = false
					cutAt(&first, moment, func() {
						cut = true
						first.Scheduler.(*process).dead.Store(how != "full disk")
					})
					run, err := w.start(t.Context(), first)
					if cut {
						require.ErrorContains(t, err, "sent, since the journal cannot be written: no space left on device")
					}
					if cut && how == "torn line" && run.ID != "" {
						file, err := os.OpenFile(filepath.Join(w.dir, run.ID+".jsonl"), os.O_WRONLY|os.O_APPEND, 0)
						require.NoError(t, err)
						_, err = file.WriteString(`{"time":"2000-01-01T00:00:00Z","event":"be`)
						require.NoError(t, errors.Join(err, file.Close()))
					}
					run, err = finish(t.Context(), w.rolling(limits(2, 1)), w.nodes)
					require.Equal(t, []string{"back 1 awaiting part", failedCheck, "back 1"}, w.endState(run), "at %d: %v", moment, err)
					assert.Equal(t, provision.RunFinished, run.Status)
					assert.Equal(t, [2]int{1, 1}, [2]int{w.machines["n2"].drains, w.machines["n3"].drains})
					assert.LessOrEqual(t, w.mostDown, 2)
					assert.True(t, cut || moment > 40, "too few writes were tried")
				})
			}
		})
	}
}

func TestAnIrreversibleStageThatCannotFindOutIsNotRepeated(t *testing.T) {
	inWorld(t, 1, func(t *testing.T, w *world) {
		flashes := 0
		r := w.flashing(func(context.Context) error {
			flashes++
			return nil
		})
		run, _ := w.start(t.Context(), dieIn(r, "flash"))
		run, _ = w.resume(r, run.ID)
		assert.Equal(t, 1, flashes)
		assert.Equal(t, []string{"failed 0 rolling run ID failed at flash: maintenance"}, w.endState(run))
		assert.Contains(t, run.Nodes[0].Detail, "may have been sent")
		assert.ErrorIs(t, run.Nodes[0].Err, fault.ErrOutcomeUnknown)
	})
}

// A victim is a process that kills itself in the middle of a run on one node.
type victim struct {
	Paths, Set []string
	State      string
	Options    provision.RollingOptions
	Node       string
	Moment     int
}

const victimVariable = "CLUSTERCTL_TEST_VICTIM"

func (v victim) with(ctx context.Context, use func(provision.Rolling) error) error {
	site, err := cluster.Open(ctx, cluster.Options{Paths: v.Paths, Set: v.Set, StateDir: v.State, LoopbackOnly: true})
	if err != nil {
		return err
	}
	r, err := site.Rolling(ctx, v.Options)
	if err == nil {
		err = use(r)
	}
	return errors.Join(err, site.Close())
}

// dieAndResume reports whether the run lasted until the victim's moment.
func (v victim) dieAndResume(ctx context.Context, test string) (killed bool, _ error) {
	text, _ := json.Marshal(v)
	child := exec.CommandContext(ctx, os.Args[0], "-test.run=^"+test+"$")
	child.Env = append(os.Environ(), victimVariable+"="+string(text))
	output, err := child.CombinedOutput()
	if err == nil {
		return false, nil
	}
	if err.Error() != "signal: killed" {
		return false, fmt.Errorf("%w: %s", err, output)
	}
	// The operator comes back a while later, when no reset can still be on its way.
	journals, _ := filepath.Glob(v.State + "/runs/*")
	for _, path := range journals {
		text, err := os.ReadFile(path)
		anHourAgo := fmt.Appendf(nil, `"reset at":%q`, time.Now().Add(-time.Hour).Format(time.RFC3339))
		text = regexp.MustCompile(`"reset at":"[^"]+"`).ReplaceAll(text, anHourAgo)
		if err := errors.Join(err, os.WriteFile(path, text, 0o600)); err != nil {
			return true, err
		}
	}
	return true, v.with(ctx, func(r provision.Rolling) error {
		_, err := finish(ctx, r, nodeset.MustParse(v.Node))
		return err
	})
}

// killEverywhere gives each moment a node of its own, and then wants these changes on each, once.
func killEverywhere(t *testing.T, o provision.RollingOptions, moments int, once ...clustertest.ChangeKind) *site {
	if text := os.Getenv(victimVariable); text != "" {
		var v victim
		require.NoError(t, json.Unmarshal([]byte(text), &v))
		require.NoError(t, v.with(t.Context(), func(r provision.Rolling) error {
			cutAt(&r, v.Moment, func() {
				_ = syscall.Kill(os.Getpid(), syscall.SIGKILL)
				select {}
			})
			_, err := finish(t.Context(), r, nodeset.MustParse(v.Node))
			return err
		}))
		t.SkipNow()
	}
	s := newSite(t, moments)
	dir := t.TempDir()
	o.User = "root"
	o.Check = "true"
	o.WaitTimeout = 2 * time.Minute
	names := slices.Collect(s.nodes.All())
	results := fanout.Map(t.Context(), s.nodes, fanout.Options{Limit: 16}, func(ctx context.Context, node string) (bool, error) {
		return victim{s.options.Paths, s.options.Set, dir + "/" + node, o, node, slices.Index(names, node)}.dieAndResume(ctx, t.Name())
	})
	for i, r := range results {
		require.NoError(t, r.Err, "at moment %d", i)
		assert.Equal(t, i < moments-1, r.Value, "only the last moment is past the last write, and this is %d", i)
		for _, kind := range once {
			changes := slices.DeleteFunc(s.sim.Changes(), func(c clustertest.Change) bool {
				return c.Host != r.Node || c.Kind != kind
			})
			assert.Len(t, changes, 1, "%s at moment %d", kind, i)
		}
	}
	client, err := s.Slurm()
	require.NoError(t, err)
	listed, err := client.Nodes(t.Context(), slurm.NodeFilter{Nodes: &s.nodes})
	require.NoError(t, err)
	assert.Empty(t, listed.Reasons())
	return s
}

func TestKill9AroundEachEntryOfACommandAndItsReboot(t *testing.T) {
	o := provision.RollingOptions{Task: provision.TaskExec, Command: []string{"systemctl", "restart", "munge"}, Reboot: true}
	killEverywhere(t, o, 45, clustertest.ServiceRestarted, clustertest.Rebooted)
}

func TestKill9AroundEachEntryOfAReinstall(t *testing.T) {
	lab.Require(t) // for its many processes
	s := killEverywhere(t, provision.RollingOptions{Task: provision.TaskReinstall, TrustNewKey: true}, 57, clustertest.Reinstalled)
	for node := range s.nodes.All() {
		assert.Equal(t, []string{"reset 1 ForceRestart"}, s.resets(node), node)
		assert.True(t, s.hasSecret(node), node)
		assert.False(t, s.armed(node), node)
	}
}

package provision_test

import (
	"context"
	"errors"
	"os"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/change"
	"github.com/clusterctl/clusterctl/pkg/fault"
	"github.com/clusterctl/clusterctl/provision"
)

func TestRollingLeavesAloneWhatSomeoneElseResumesOrDrains(t *testing.T) {
	const (
		pending      = "pending"
		waiting      = "waiting"
		beforeReboot = provision.StageBootID
		booting      = provision.StageAwaitBoot
		checked      = provision.StageCheck
	)
	for _, c := range []struct{ when, reason, want, detail string }{
		{pending, "fan", "skipped 0 fan", "someone else has drained it since the run began: fan"},
		{pending, "rolling run aaaaaaaa: x", "skipped 0 rolling run aaaaaaaa: x", "run aaaaaaaa holds it"},
		{waiting, "", "skipped 0", "someone else has resumed it"},
		{waiting, "fan", "skipped 0 fan", `someone else has given it the reason "fan"`},
		{beforeReboot, "", "skipped 0", "reboot: someone else has resumed it"},
		{beforeReboot, "rolling run aaaaaaaa: x", "skipped 0 rolling run aaaaaaaa: x", "run aaaaaaaa has taken it"},
		{booting, "", "failed 1", "check: someone else has resumed it"},
		{booting, "NHC: no /scratch", "failed 1 NHC: no /scratch", "check: someone else has given it"},
		{checked, "", "back 1", ""},
		{checked, "fan", "failed 1 fan", "not resumed: someone else has given it"},
	} {
		inWorld(t, 2, func(t *testing.T, w *world) {
			r := w.rolling(limits(1, 0))
			r.Watch = func(n provision.RunNode) {
				w.mu.Lock()
				defer w.mu.Unlock()
				if n.Name == "n2" && n.State == provision.NodeOut && n.Stage == c.when || n.Name == "n1" && c.when == pending {
					w.machines["n2"].reason = c.reason
				}
			}
			if c.when == waiting {
				w.machines["n2"].jobsEnd = time.Now().Add(time.Hour)
				w.after(30*time.Minute, "n2", func(m *machine) { m.reason = c.reason })
			}
			run, err := w.start(t.Context(), r)
			assert.Equal(t, c.detail != "", err != nil, c)
			assert.Equal(t, []string{"back 1", c.want}, w.endState(run), c)
			assert.Contains(t, run.Nodes[1].Detail, c.detail, c)
		})
	}
}

func TestRollingKnowsItsReasonAfterSlurmHasAddedToIt(t *testing.T) {
	inWorld(t, 1, func(t *testing.T, w *world) {
		w.onReboot = func(m *machine) { m.reason += " : Not responding" }
		run, err := w.start(t.Context(), w.rolling(limits(1, 0)))
		require.NoError(t, err)
		assert.Equal(t, []string{"back 1"}, w.endState(run))
	})
}

func TestRollingLeavesANodeDrainedWhoseReasonSomeoneHasAddedTo(t *testing.T) {
	inWorld(t, 1, func(t *testing.T, w *world) {
		var rebooted *machine
		w.onReboot = func(m *machine) {
			rebooted = m
			m.reason = m.reason + " : bad DIMM"
		}
		_, err := w.start(t.Context(), w.rolling(limits(1, 0)))
		require.Error(t, err)
		assert.Contains(t, rebooted.reason, "bad DIMM")
	})
}

func TestASecondRunOnTheSameNodesIsRefused(t *testing.T) {
	inWorld(t, 3, func(t *testing.T, w *world) {
		mine := w.rolling(limits(1, 0))
		colleague := w.rolling(limits(1, 0))
		colleague.Journals.Dir += "-of-a-colleague"
		refusal := func(r provision.Rolling, nodes string) string {
			_, err := r.Plan(t.Context(), change.Gate{}, nodeset.MustParse(nodes))
			assert.Equal(t, fault.Usage, fault.Of(err))
			return err.Error()
		}
		early, err := mine.Plan(t.Context(), change.Gate{}, w.nodes)
		require.NoError(t, err)
		time.AfterFunc(time.Minute, func() {
			runs, _ := mine.Journals.List()
			assert.Equal(t, provision.RunRunning, runs[0].Status)
			assert.Contains(t, refusal(mine, "n3"), "which is running, has yet to finish n3")
			assert.Contains(t, refusal(colleague, "n[1-3]"), "run "+runs[0].ID+" holds n1")
			_, err := early.Apply(t.Context(), change.Yes)
			assert.ErrorContains(t, err, "which is running")
			_, err = mine.PlanResume(t.Context(), change.Gate{}, runs[0].ID)
			assert.ErrorContains(t, err, "running in another process")
			_, err = mine.PlanAbort(t.Context(), change.Gate{}, runs[0].ID)
			assert.ErrorContains(t, err, "running in another process")
		})
		run := w.interrupted(w.rolling(limits(1, 0)), 2*time.Minute)
		assert.Contains(t, refusal(mine, "n[1-3]"), "still holds n1; to go on, run: clusterctl provision resume "+run.ID)

		stale, err := mine.PlanResume(t.Context(), change.Gate{}, run.ID)
		require.NoError(t, err)
		run, err = w.resume(mine, run.ID)
		require.NoError(t, err)
		_, err = stale.Apply(t.Context(), change.Yes)
		assert.ErrorContains(t, err, "has moved on")
		assert.Equal(t, []string{"back 1", "back 1", "back 1"}, w.endState(run))
		files, _ := os.ReadDir(w.dir)
		assert.Len(t, files, 1)
	})
}

// arming returns a reboot with a stage ahead of it, which sets armed and can be undone.
func (w *world) arming(armed *atomic.Bool) provision.Rolling {
	r := w.rolling(limits(1, 0))
	p := r.Scheduler.(*process)
	set := func(to bool) error {
		if p.dead.Load() {
			return errNoAnswer
		}
		armed.Store(to)
		return nil
	}
	r.Extend = func(w provision.Workflow) (provision.Workflow, error) {
		return w.Before(provision.StageBootID, provision.Stage{
			Name: "arm",
			Prepare: func(context.Context, nodeset.Set) (provision.Step, error) {
				return provision.Step{
					Each:   func(context.Context, *provision.Node) error { return set(true) },
					Undo:   func(context.Context, []*provision.Node) error { return set(false) },
					Remedy: func(nodes nodeset.Set) string { return "disarm " + nodes.String() },
				}, nil
			},
		})
	}
	return r
}

// crashArmed leaves a run whose one node is armed.
func (w *world) crashArmed(armed *atomic.Bool) (id string) {
	r := dieIn(w.arming(armed), provision.StageBootID)
	watch := r.Watch
	r.Watch = func(n provision.RunNode) {
		watch(n)
		r.Scheduler.(*process).dead.Store(n.Stage == provision.StageBootID)
	}
	run, _ := w.start(w.t.Context(), r)
	require.True(w.t, armed.Load())
	return run.ID
}

func TestResumeAndAbortAskWhoseNodeItIsBeforeTheyDisarmIt(t *testing.T) {
	type planner = func(provision.Rolling, context.Context, change.Gate, string) (*change.Plan[provision.Run], error)
	for _, plan := range []planner{provision.Rolling.PlanResume, provision.Rolling.PlanAbort} {
		for reason, want := range map[string]string{
			"":                        "skipped 0", // nobody's, and it must not stay armed in service
			"rolling run aaaaaaaa: x": "failed 0 rolling run aaaaaaaa: x",
			"reinstall by hand":       "failed 0 reinstall by hand",
		} {
			inWorld(t, 1, func(t *testing.T, w *world) {
				var armed atomic.Bool
				id := w.crashArmed(&armed)
				w.machines["n1"].reason = reason
				p, err := plan(w.arming(&armed), t.Context(), change.Gate{}, id)
				require.NoError(t, err)
				run, err := p.Apply(t.Context(), change.Yes)
				assert.Equal(t, []string{want}, w.endState(run))
				assert.Equal(t, reason != "", armed.Load(), reason)
				if reason != "" {
					assert.Error(t, err)
					assert.Contains(t, run.Nodes[0].Detail, "run: disarm n1")
				}
			})
		}
	}
}

func TestNothingIsDisarmedWhileSlurmIsAway(t *testing.T) {
	inWorld(t, 1, func(t *testing.T, w *world) {
		var armed atomic.Bool
		plan, err := w.arming(&armed).PlanAbort(t.Context(), change.Gate{}, w.crashArmed(&armed))
		require.NoError(t, err)
		w.away = time.Now().Add(time.Hour)
		run, err := plan.Apply(t.Context(), change.Yes)
		assert.Equal(t, fault.Unreachable, fault.Of(err))
		assert.True(t, armed.Load())

		time.Sleep(time.Hour)
		assert.Equal(t, []string{"pending 0"}, w.endState(w.abort(w.arming(&armed), run.ID)))
		assert.False(t, armed.Load())
	})
}

// overtaken is a scheduler in which something happens just after each poll.
type overtaken struct {
	*process
	then func()
}

func (o overtaken) Poll(ctx context.Context, nodes, starting nodeset.Set) (map[string]provision.SchedulerNode, error) {
	defer o.then()
	return o.process.Poll(ctx, nodes, starting)
}

func TestADrainJustAfterAPollIsNeitherOverwrittenNorResumed(t *testing.T) {
	for _, bad := range []bool{false, true} {
		for poll, came := 1, true; came; poll++ {
			inWorld(t, 1, func(t *testing.T, w *world) {
				r := w.rolling(limits(1, 0))
				m := w.machines["n1"]
				polls := 0
				m.bad = bad
				came = false
				r.Scheduler = overtaken{r.Scheduler.(*process), func() {
					w.mu.Lock()
					defer w.mu.Unlock()
					polls++
					if polls == poll {
						m.reason = "fan"
						came = true
					}
				}}
				_, _ = w.start(t.Context(), r)
				assert.Equal(t, came, m.reason == "fan", "after poll %d", poll)
			})
		}
	}
}

func TestTwoRunsSeeEachOtherOnANodeThatWasDrainedBefore(t *testing.T) {
	inWorld(t, 1, func(t *testing.T, w *world) {
		m := w.machines["n1"]
		m.reason = "awaiting part"
		m.comment = "(ticket 7)"
		colleague := w.rolling(limits(1, 0))
		colleague.Journals.Dir += "-of-a-colleague"
		early, err := colleague.Plan(t.Context(), change.Gate{}, w.nodes)
		require.NoError(t, err)

		mine := w.interrupted(w.rolling(limits(1, 0)), time.Minute)
		time.Sleep(time.Hour)
		_, err = colleague.Plan(t.Context(), change.Gate{}, w.nodes)
		assert.ErrorContains(t, err, "run "+mine.ID+" holds n1")
		assert.ErrorContains(t, err, "if that run is over, take its id out of the reason or comment with scontrol")
		theirs, _ := early.Apply(t.Context(), change.Yes)
		assert.Equal(t, []string{"skipped 1 awaiting part (ticket 7) [rolling run " + mine.ID + "]"}, w.endState(theirs))

		mine, err = w.resume(w.rolling(limits(1, 0)), mine.ID)
		require.NoError(t, err)
		assert.Equal(t, []string{"back 1 awaiting part (ticket 7)"}, w.endState(mine))
		theirs, err = w.start(t.Context(), colleague)
		require.NoError(t, err)
		assert.Equal(t, []string{"back 2 awaiting part (ticket 7)"}, w.endState(theirs))
	})
}

func TestARunTakesItsIDOutOfTheCommentHoweverItEnds(t *testing.T) {
	for want, end := range map[string]func(w *world, r provision.Rolling) provision.Run{
		"failed 1 awaiting part": func(w *world, r provision.Rolling) provision.Run {
			return w.abort(r, w.interrupted(r, time.Minute).ID)
		},
		"skipped 0": func(w *world, r provision.Rolling) provision.Run {
			w.machines["n1"].jobsEnd = time.Now().Add(time.Hour)
			w.after(time.Minute, "n1", func(m *machine) { m.reason = "" })
			run, _ := w.start(w.t.Context(), r)
			return run
		},
		"back 1 awaiting part": func(w *world, r provision.Rolling) provision.Run {
			w.loseReply = 100
			run, _ := w.start(w.t.Context(), r)
			assert.Equal(w.t, 2, w.changes, "nothing is sent twice")
			return run
		},
		"pending 0 awaiting part": func(w *world, r provision.Rolling) provision.Run {
			w.refusal = errors.New("Invalid user id")
			run, err := w.start(w.t.Context(), r)
			assert.ErrorContains(w.t, err, "Slurm refuses")
			return w.abort(r, run.ID)
		},
	} {
		inWorld(t, 1, func(t *testing.T, w *world) {
			w.machines["n1"].reason = "awaiting part"
			assert.Equal(t, []string{want}, w.endState(end(w, w.rolling(limits(1, 0)))))
		})
	}
}

// edited is a scheduler in which something happens just after each comment is set.
type edited struct {
	*process
	then func()
}

func (e edited) SetComment(ctx context.Context, nodes nodeset.Set, comment string) error {
	defer e.then()
	return e.process.SetComment(ctx, nodes, comment)
}

func TestACommentThatIsEditedWhileAnotherNodeGetsItsOwnIsKept(t *testing.T) {
	inWorld(t, 2, func(t *testing.T, w *world) {
		for name, m := range w.machines {
			m.reason = "awaiting part"
			m.comment = "ticket of " + name
		}
		r := w.rolling(limits(2, 0))
		r.Scheduler = edited{r.Scheduler.(*process), sync.OnceFunc(func() {
			w.mu.Lock()
			defer w.mu.Unlock()
			w.machines["n2"].comment = "part has come"
		})}
		run, err := w.start(t.Context(), r)
		require.NoError(t, err)
		assert.Equal(t, []string{"back 1 awaiting part ticket of n1", "back 1 awaiting part part has come"}, w.endState(run))
	})
}

func TestANodeThatFailsAfterSomeoneResumedItIsDrainedUnlessTheySetItDown(t *testing.T) {
	const marked = "rolling run ID failed at wait for boot: reboot"
	for reason, want := range map[string]string{"": marked, "Not responding": marked, "mainboard": "mainboard"} {
		inWorld(t, 1, func(t *testing.T, w *world) {
			w.machines["n1"].dead = true
			w.after(time.Minute, "n1", func(m *machine) {
				m.reason = reason
				m.down = reason != ""
			})
			run, err := w.start(t.Context(), w.rolling(limits(1, 0)))
			require.Error(t, err)
			assert.Equal(t, []string{"failed 1 " + want}, w.endState(run))
		})
	}
}

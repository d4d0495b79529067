package provision_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/change"
	"github.com/clusterctl/clusterctl/pkg/fault"
	"github.com/clusterctl/clusterctl/pkg/progress"
	"github.com/clusterctl/clusterctl/pkg/transport"
	"github.com/clusterctl/clusterctl/provision"
)

func withoutID(run provision.Run, text string) string {
	return strings.TrimSpace(strings.ReplaceAll(text, run.ID, "ID"))
}

const failedCheck = "failed 1 rolling run ID failed at check: reboot"

func TestRollingTakesIdleNodesFirstAndThenTheSoonestFree(t *testing.T) {
	inWorld(t, 6, func(t *testing.T, w *world) {
		w.machines["n1"].job, w.machines["n2"].job, w.machines["n3"].job = 9*time.Hour, 2*time.Hour, 5*time.Hour
		w.machines["n5"].reason = "awaiting part"
		var counts []string
		ctx := progress.With(t.Context(), func(e progress.Event) {
			if e.Kind == progress.Step && e.Type == progress.Updated {
				counts = append(counts, e.Message)
			}
		})
		run, err := w.start(ctx, w.rolling(limits(1, 0)))
		require.NoError(t, err)
		assert.Equal(t, []string{"n4", "n5", "n6", "n2", "n3", "n1"}, w.order)
		assert.Equal(t, []string{"back 1", "back 1", "back 1", "back 1", "back 1 awaiting part", "back 1"}, w.endState(run))
		assert.Equal(t, [3]int{1, 1, 2}, [3]int{w.mostDown, w.mostWaiting, w.mostDrained})
		assert.Equal(t, 1, w.machines["n1"].drains)
		assert.Contains(t, counts, "1 waiting for jobs, 1 out, 2 back, 0 failed")

		stored, err := w.rolling(limits(1, 0)).Journals.Get(run.ID)
		require.NoError(t, err)
		assert.Equal(t, run, stored)
		assert.Equal(t, provision.RunFinished, run.Status)
	})
}

func TestRollingKeepsItsTwoLimitsApart(t *testing.T) {
	inWorld(t, 20, func(t *testing.T, w *world) {
		for name := range nodeset.MustParse("n[1-12]").All() {
			w.machines[name].job = time.Hour
		}
		_, err := w.start(t.Context(), w.rolling(provision.RollingLimits{
			MaxUnavailable: provision.Quota{Count: 19, Percent: true}, MaxDraining: provision.Quota{Count: 5},
		}))
		require.NoError(t, err)
		assert.Equal(t, [4]int{20, 3, 5, 8}, [4]int{len(w.order), w.mostDown, w.mostWaiting, w.mostDrained})
	})
}

func TestRollingWaitsForAJobThatSlipsIn(t *testing.T) {
	inWorld(t, 2, func(t *testing.T, w *world) {
		r := w.rolling(limits(1, 0))
		r.Watch = func(n provision.RunNode) {
			if n.Name == "n1" && n.State == provision.NodeDraining { // seen idle, and not yet drained
				w.machines["n1"].jobsEnd = time.Now().Add(time.Hour)
			}
		}
		_, err := w.start(t.Context(), r)
		require.NoError(t, err)
		assert.Equal(t, []string{"n2", "n1"}, w.order)
	})
}

func TestRollingStopsAtAFailureAndGivesBackTheNodesThatWait(t *testing.T) {
	inWorld(t, 4, func(t *testing.T, w *world) {
		w.machines["n2"].bad, w.machines["n4"].jobsEnd = true, time.Now().Add(time.Hour)
		run, err := w.start(t.Context(), w.rolling(limits(1, 0)))
		assert.Equal(t, fault.Failed, fault.Of(err))
		assert.ErrorContains(t, err, "n2 failed, and --max-failures is 0")
		assert.Equal(t, provision.RunStopped, run.Status)
		stopped := []string{"back 1", failedCheck, "pending 0", "pending 0"}
		assert.Equal(t, stopped, w.endState(run))

		run, err = w.resume(w.rolling(limits(1, 1)), run.ID)
		assert.ErrorContains(t, err, "uses up a --max-unavailable of 1")
		assert.Equal(t, stopped, w.endState(run))

		w.machines["n2"].reason = "" // repaired
		run, err = w.resume(w.rolling(limits(1, 0)), run.ID)
		assert.EqualError(t, err, "1 of 4 hosts failed: n2")
		assert.Equal(t, []string{"back 1", "failed 1", "back 1", "back 1"}, w.endState(run))
	})
}

func TestRollingCountsANodeThatNeverComesBackAsUnavailable(t *testing.T) {
	inWorld(t, 30, func(t *testing.T, w *world) {
		w.machines["n1"].dead = true
		run, err := w.start(t.Context(), w.rolling(limits(2, 1)))
		assert.Equal(t, fault.Unreachable, fault.Of(err))
		assert.Equal(t, "failed 1 rolling run ID failed at wait for boot: reboot", w.endState(run)[0])
		assert.Contains(t, run.Nodes[0].Detail, "gave up after 1h0m0s")
		assert.Equal(t, "n[2-30]", run.In(provision.NodeBack).String())
		assert.Equal(t, 2, w.mostDown)
	})
}

func TestRollingSkips(t *testing.T) {
	inWorld(t, 5, func(t *testing.T, w *world) {
		w.machines["n1"].bad = true
		w.machines["n2"].jobsEnd = time.Now().Add(3 * time.Hour)
		w.machines["n3"].down, w.machines["n3"].reason = true, "Not responding"
		w.machines["n4"].up = time.Now().Add(time.Minute)
		r := w.rolling(limits(1, 0))
		r.SkipIf, r.DrainTimeout = "is bad", time.Hour
		run, err := w.start(t.Context(), r)
		assert.EqualError(t, err, "3 of 5 hosts not tried: n[2-4]")
		assert.Equal(t, []string{"skipped 0", "skipped 0", "skipped 0 Not responding", "skipped 0", "back 1"}, w.endState(run))
		for i, why := range []string{"--skip-if succeeded", "still had jobs after 1h", "and not drained", "--skip-if gave no answer"} {
			assert.Contains(t, run.Nodes[i].Detail, why)
		}
		assert.Zero(t, w.machines["n1"].drains)
	})
}

func TestRollingWhileSlurmIsAway(t *testing.T) {
	for _, from := range []time.Duration{time.Millisecond, 150 * time.Millisecond, bootTime, bootTime + slurmdTime + time.Second} {
		inWorld(t, 2, func(t *testing.T, w *world) {
			w.after(from, "n1", func(*machine) { w.away = time.Now().Add(time.Minute) })
			run, err := w.start(t.Context(), w.rolling(limits(1, 0)))
			require.NoError(t, err)
			assert.Equal(t, []string{"back 1", "back 1"}, w.endState(run))
		})
	}
	inWorld(t, 2, func(t *testing.T, w *world) {
		w.after(time.Minute, "n1", func(*machine) { w.away = time.Now().Add(time.Hour) })
		run, err := w.start(t.Context(), w.rolling(limits(1, 0)))
		assert.Equal(t, fault.Unreachable, fault.Of(err))
		assert.ErrorContains(t, err, "and still holds n1: Slurm has not answered for 15m")
		_, err = w.rolling(limits(1, 0)).PlanResume(t.Context(), change.Gate{}, run.ID)
		assert.ErrorContains(t, err, "Slurm cannot be asked")

		time.Sleep(time.Hour)
		run, err = w.resume(w.rolling(limits(1, 0)), run.ID)
		require.NoError(t, err)
		assert.Equal(t, []string{"back 1", "back 1"}, w.endState(run))
	})
}

func TestRollingReadsBackWhatSlurmDidNotAnswer(t *testing.T) {
	inWorld(t, 2, func(t *testing.T, w *world) {
		w.loseReply = 100
		_, err := w.start(t.Context(), w.rolling(limits(1, 0)))
		require.NoError(t, err)
		assert.Equal(t, 4, w.changes)
	})
	inWorld(t, 2, func(t *testing.T, w *world) {
		w.refusal = errors.New("Invalid user id")
		run, err := w.start(t.Context(), w.rolling(limits(1, 0)))
		assert.ErrorContains(t, err, "Slurm refuses: Invalid user id")
		assert.Equal(t, []string{"pending 0", "pending 0"}, w.endState(w.abort(w.rolling(limits(1, 0)), run.ID)))
	})
}

func TestRollingLeavesAloneWhatSomeoneElseResumesOrDrains(t *testing.T) {
	const waiting, beforeReboot, booting, checked, pending = "waiting", provision.StageBootID, provision.StageAwaitBoot, provision.StageCheck, "pending"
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
		w.onReboot = func(m *machine) { rebooted, m.reason = m, m.reason+" : bad DIMM" }
		_, err := w.start(t.Context(), w.rolling(limits(1, 0)))
		require.Error(t, err)
		assert.Contains(t, rebooted.reason, "bad DIMM")
	})
}

func TestASecondRunOnTheSameNodesIsRefused(t *testing.T) {
	inWorld(t, 3, func(t *testing.T, w *world) {
		mine, colleague := w.rolling(limits(1, 0)), w.rolling(limits(1, 0))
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

func TestAbortGivesBackOnlyUntouchedNodes(t *testing.T) {
	inWorld(t, 5, func(t *testing.T, w *world) {
		w.machines["n3"].jobsEnd = time.Now().Add(time.Hour)
		var undone []string
		r := w.rolling(limits(2, 0))
		r.Extend = func(w provision.Workflow) (provision.Workflow, error) {
			return w.Before(provision.StageReboot, provision.Stage{Name: "silence alerts", Prepare: func(context.Context, nodeset.Set) (provision.Step, error) {
				return provision.Step{
					Each: func(ctx context.Context, n *provision.Node) error {
						if n.Name == "n2" {
							<-ctx.Done()
						}
						return ctx.Err()
					},
					Undo: func(_ context.Context, nodes []*provision.Node) error {
						undone = append(undone, nodes[0].Name)
						return nil
					},
				}, nil
			}})
		}
		run := w.interrupted(r, time.Minute)
		const held = " rolling run ID: reboot"
		assert.Equal(t, []string{"out 1" + held, "out 0" + held, "draining 0" + held, "pending 0", "pending 0"}, w.endState(run))
		_, err := w.rolling(limits(2, 0)).PlanResume(t.Context(), change.Gate{}, run.ID)
		assert.ErrorContains(t, err, "silence alerts", "a resume needs the same stages")

		undone = nil
		run = w.abort(r, run.ID)
		assert.Equal(t, []string{"failed 1 rolling run ID failed at wait for boot: reboot", "pending 0", "pending 0", "pending 0", "pending 0"}, w.endState(run))
		assert.Equal(t, []string{"n2"}, undone)
		_, err = r.PlanResume(t.Context(), change.Gate{}, run.ID)
		assert.ErrorContains(t, err, "is aborted")
	})
}

func TestRollingKeepsWhatANodePrintedOutOfLogs(t *testing.T) {
	inWorld(t, 1, func(t *testing.T, w *world) {
		r := w.rolling(limits(1, 0))
		r.Extend = func(w provision.Workflow) (provision.Workflow, error) {
			return w.After(provision.StageSlurmd, stage("join", func(context.Context) error {
				return &transport.ExitError{Program: "join", Host: "n1", Exit: 1, Said: "bad token hunter2"}
			}))
		}
		var mu sync.Mutex
		var log strings.Builder
		run, _ := w.start(progress.With(t.Context(), func(e progress.Event) {
			mu.Lock()
			defer mu.Unlock()
			fmt.Fprintln(&log, e.Reason())
		}), r)
		assert.ErrorContains(t, run.Nodes[0].Err, "hunter2")
		assert.NotContains(t, log.String(), "hunter2")
		assert.Contains(t, log.String(), "failed at join")
	})
}

func TestAResumeTakesANodeThatItFirstHadToGiveBack(t *testing.T) {
	inWorld(t, 2, func(t *testing.T, w *world) {
		w.machines["n1"].bad, w.machines["n2"].jobsEnd = true, time.Now().Add(time.Hour)
		w.after(time.Minute, "n1", func(*machine) { w.refusal = errors.New("Invalid user id") })
		run, err := w.start(t.Context(), w.rolling(limits(1, 0)))
		require.ErrorContains(t, err, "still holds n[1-2]")

		w.refusal = nil
		run, _ = w.resume(w.rolling(limits(2, 1)), run.ID)
		assert.Equal(t, []string{failedCheck, "back 1"}, w.endState(run))
	})
}

func TestAnAbortThatLeavesANodeArmedFails(t *testing.T) {
	inWorld(t, 1, func(t *testing.T, w *world) {
		r := w.rolling(limits(1, 0))
		r.Extend = func(w provision.Workflow) (provision.Workflow, error) {
			return w.Before(provision.StageReboot, provision.Stage{Name: "arm", Prepare: func(context.Context, nodeset.Set) (provision.Step, error) {
				return provision.Step{
					Each: func(ctx context.Context, _ *provision.Node) error { <-ctx.Done(); return ctx.Err() },
					Undo: func(context.Context, []*provision.Node) error { return errNoAnswer },
				}, nil
			}})
		}
		plan, err := r.PlanAbort(t.Context(), change.Gate{}, w.interrupted(r, time.Minute).ID)
		require.NoError(t, err)
		run, err := plan.Apply(t.Context(), change.Yes)
		assert.Equal(t, fault.Unreachable, fault.Of(err))
		assert.Equal(t, []string{"failed 0 rolling run ID failed at arm: reboot"}, w.endState(run))
		assert.Contains(t, run.Nodes[0].Detail, "could not be undone")
	})
}

func TestRollingRefusesBadOptions(t *testing.T) {
	inWorld(t, 1, func(t *testing.T, w *world) {
		for cause, spoil := range map[string]func(o *provision.RollingOptions){
			"none of reboot":   func(o *provision.RollingOptions) { o.Task = "" },
			"command is empty": func(o *provision.RollingOptions) { o.Task, o.Command = provision.TaskExec, []string{" "} },
			"only the task":    func(o *provision.RollingOptions) { o.Reboot = true },
			"room for 120":     func(o *provision.RollingOptions) { o.Reason = strings.Repeat("é", 121) },
			"valid UTF-8":      func(o *provision.RollingOptions) { o.Check = "\xff" },
			"NUL":              func(o *provision.RollingOptions) { o.Task, o.Command = provision.TaskExec, []string{"a\x00"} },
			"negative":         func(o *provision.RollingOptions) { o.DrainTimeout = -1 },
			"a share":          func(o *provision.RollingOptions) { o.MaxDraining.Percent = true },
		} {
			r := w.rolling(limits(1, 0))
			spoil(&r.RollingOptions)
			_, err := r.Plan(t.Context(), change.Gate{}, w.nodes)
			assert.ErrorContains(t, err, cause)
			assert.Equal(t, fault.Usage, fault.Of(err), cause)
		}
		assert.NoDirExists(t, w.dir)
	})
}

// The times are the bubble's, and so the same on any machine.
func TestRollingOverAThousandNodesKeepsToTheShortestSchedule(t *testing.T) {
	inWorld(t, 1000, func(t *testing.T, w *world) {
		const waves = 10
		began := time.Now()
		run, err := w.start(t.Context(), w.rolling(limits(1000/waves, 0)))
		require.NoError(t, err)
		ratio := float64(time.Since(began)) / float64(waves*(bootTime+slurmdTime))
		t.Logf("%.3f times the shortest schedule, with %d polls and %d changes", ratio, w.looks, w.changes)
		assert.Equal(t, 1000, run.In(provision.NodeBack).Len())
		assert.Equal(t, 1000/waves, w.mostDown)
		assert.Less(t, ratio, 1.1)
		assert.Less(t, w.looks+w.changes, 1000, "fewer calls than nodes")
	})
}

package provision_test

import (
	"context"
	"errors"
	"fmt"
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
		w.machines["n1"].job = 9 * time.Hour
		w.machines["n2"].job = 2 * time.Hour
		w.machines["n3"].job = 5 * time.Hour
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
			MaxUnavailable: provision.Quota{Count: 19, Percent: true},
			MaxDraining:    provision.Quota{Count: 5},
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
		w.machines["n2"].bad = true
		w.machines["n4"].jobsEnd = time.Now().Add(time.Hour)
		run, err := w.start(t.Context(), w.rolling(limits(1, 0)))
		assert.Equal(t, fault.Failed, fault.Of(err))
		assert.ErrorContains(t, err, "n2 failed, and the limit for failures is 0")
		assert.Equal(t, provision.RunStopped, run.Status)
		stopped := []string{"back 1", failedCheck, "pending 0", "pending 0"}
		assert.Equal(t, stopped, w.endState(run))

		run, err = w.resume(w.rolling(limits(1, 1)), run.ID)
		assert.ErrorContains(t, err, "uses up the limit of 1 for unavailable nodes")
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

type anyNode struct{}

func (anyNode) Check(context.Context, nodeset.Set) ([]string, error) { return nil, nil }

func TestAFailedNodeThatSlurmDoesNotListCountsUntilItPassesItsCheck(t *testing.T) {
	inWorld(t, 2, func(t *testing.T, w *world) {
		w.machines["n1"].unlisted = true
		w.machines["n1"].bad = true
		r := w.rolling(limits(1, 0))
		r.Unlisted = anyNode{}
		run, _ := w.start(t.Context(), r)
		run, err := w.resume(r, run.ID)
		assert.ErrorContains(t, err, "n1 failed, and the limit for failures is 0")
		assert.Equal(t, []string{"failed 1", "pending 0"}, w.endState(run))

		w.machines["n1"].bad = false
		run, _ = w.resume(r, run.ID)
		assert.Equal(t, []string{"failed 1", "back 1"}, w.endState(run))
	})
}

func TestAFailedNodeThatWasTakenOutOfSlurmNoLongerCounts(t *testing.T) {
	inWorld(t, 2, func(t *testing.T, w *world) {
		w.machines["n1"].bad = true
		run, _ := w.start(t.Context(), w.rolling(limits(1, 0)))
		w.machines["n1"].unlisted = true
		run, _ = w.resume(w.rolling(limits(1, 0)), run.ID)
		assert.Equal(t, []string{failedCheck, "back 1"}, w.endState(run))
	})
}

func TestRollingSkips(t *testing.T) {
	inWorld(t, 5, func(t *testing.T, w *world) {
		w.machines["n1"].bad = true
		w.machines["n2"].jobsEnd = time.Now().Add(3 * time.Hour)
		w.machines["n3"].down = true
		w.machines["n3"].reason = "Not responding"
		w.machines["n4"].up = time.Now().Add(time.Minute)
		r := w.rolling(limits(1, 0))
		r.SkipIf = "is bad"
		r.DrainTimeout = time.Hour
		run, err := w.start(t.Context(), r)
		assert.EqualError(t, err, "3 of 5 hosts not tried: n[2-4]")
		assert.Equal(t, []string{"skipped 0", "skipped 0", "skipped 0 Not responding", "skipped 0", "back 1"}, w.endState(run))
		for i, why := range []string{"--skip-if succeeded", "still had jobs after 1h", "and not drained", "skip-if script gave no answer"} {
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

func TestAbortGivesBackOnlyUntouchedNodes(t *testing.T) {
	inWorld(t, 5, func(t *testing.T, w *world) {
		w.machines["n3"].jobsEnd = time.Now().Add(time.Hour)
		var undone []string
		r := w.rolling(limits(2, 0))
		r.Extend = func(w provision.Workflow) (provision.Workflow, error) {
			return w.Before(provision.StageReboot, provision.Stage{
				Name: "silence alerts",
				Prepare: func(context.Context, nodeset.Set) (provision.Step, error) {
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
				},
			})
		}
		run := w.interrupted(r, time.Minute)
		const held = " rolling run ID: reboot"
		assert.Equal(t, []string{"out 1" + held, "out 0" + held, "draining 0" + held, "pending 0", "pending 0"}, w.endState(run))
		_, err := w.rolling(limits(2, 0)).PlanResume(t.Context(), change.Gate{}, run.ID)
		assert.ErrorContains(t, err, "silence alerts", "a resume needs the same stages")

		run = w.abort(r, run.ID)
		const failed = "failed 1 rolling run ID failed at wait for boot: reboot"
		assert.Equal(t, []string{failed, "pending 0", "pending 0", "pending 0", "pending 0"}, w.endState(run))
		assert.Equal(t, []string{"n2"}, undone, "once, at the interrupt")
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
		w.machines["n1"].bad = true
		w.machines["n2"].jobsEnd = time.Now().Add(time.Hour)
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
			return w.Before(provision.StageReboot, provision.Stage{
				Name: "arm",
				Prepare: func(context.Context, nodeset.Set) (provision.Step, error) {
					return provision.Step{
						Each: func(ctx context.Context, _ *provision.Node) error {
							<-ctx.Done()
							return ctx.Err()
						},
						Undo: func(context.Context, []*provision.Node) error { return errNoAnswer },
					}, nil
				},
			})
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
			"none of reboot": func(o *provision.RollingOptions) { o.Task = "" },
			"command is empty": func(o *provision.RollingOptions) {
				o.Task = provision.TaskExec
				o.Command = []string{" "}
			},
			"only the task": func(o *provision.RollingOptions) { o.Reboot = true },
			"room for 120":  func(o *provision.RollingOptions) { o.Reason = strings.Repeat("é", 121) },
			"valid UTF-8":   func(o *provision.RollingOptions) { o.Check = "\xff" },
			"NUL": func(o *provision.RollingOptions) {
				o.Task = provision.TaskExec
				o.Command = []string{"a\x00"}
			},
			"negative": func(o *provision.RollingOptions) { o.DrainTimeout = -1 },
			"a share":  func(o *provision.RollingOptions) { o.MaxDraining.Percent = true },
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

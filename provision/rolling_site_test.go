package provision_test

import (
	"context"
	"errors"
	"strings"
	"sync/atomic"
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

// amended is a scheduler whose polls say more than the world's. Amend is called with the lock held.
type amended struct {
	*process
	amend func(name string, s *provision.SchedulerNode)
}

func (a amended) Poll(ctx context.Context, nodes, starting nodeset.Set) (map[string]provision.SchedulerNode, error) {
	polled, err := a.process.Poll(ctx, nodes, starting)
	a.mu.Lock()
	defer a.mu.Unlock()
	for name, s := range polled {
		a.amend(name, &s)
		polled[name] = s
	}
	return polled, err
}

// saving is a scheduler that suspends the nodes which are not in its list of exemptions.
type saving struct {
	amended
	exempt  map[string]bool
	refusal error
}

func withPowerSaving(r provision.Rolling, exempt map[string]bool) provision.Rolling {
	maySleep := func(name string, s *provision.SchedulerNode) { s.MaySleep = !exempt[name] }
	r.Scheduler = &saving{amended: amended{r.Scheduler.(*process), maySleep}, exempt: exempt}
	return r
}

func (s *saving) CheckExempt(context.Context, nodeset.Set) error { return s.refusal }

func (s *saving) Exempt(_ context.Context, nodes nodeset.Set) error {
	return s.update(nodes, func(m *machine) { s.exempt[m.name] = true })
}

func (s *saving) Unexempt(_ context.Context, nodes nodeset.Set) error {
	return s.update(nodes, func(m *machine) { delete(s.exempt, m.name) })
}

func TestExemptionsFromPowerSavingAreTakenBackWhereverTheRunIsCutOff(t *testing.T) {
	t.Parallel()
	for _, aborted := range []bool{false, true} {
		for moment, cut := 0, true; cut; moment++ {
			inWorld(t, 2, func(t *testing.T, w *world) {
				exempt := map[string]bool{"n1": true}
				w.onReboot = func(m *machine) { assert.True(t, exempt[m.name], "%s could be suspended", m.name) }
				first := w.rolling(limits(2, 0))
				dying := first.Scheduler.(*process)
				first = withPowerSaving(first, exempt)
				cut = false
				cutAt(&first, moment, func() {
					cut = true
					dying.dead.Store(true)
				})
				run, _ := w.start(t.Context(), first)

				next := withPowerSaving(w.rolling(limits(2, 0)), exempt)
				stored, err := next.Journals.Get(run.ID)
				if aborted && err == nil && stored.Status != provision.RunFinished {
					w.abort(next, run.ID)
				} else {
					run, err := finish(t.Context(), next, w.nodes)
					require.NoError(t, err)
					assert.Equal(t, []string{"back 1", "back 1"}, w.endState(run))
				}
				assert.Equal(t, map[string]bool{"n1": true}, exempt, "at %d", moment)
			})
		}
	}
}

func TestAnExemptionThatSlurmHasForgottenIsMadeAgain(t *testing.T) {
	inWorld(t, 1, func(t *testing.T, w *world) {
		exempt := map[string]bool{}
		w.after(time.Minute, "n1", func(*machine) { clear(exempt) })
		w.after(2*time.Minute, "n1", func(*machine) { assert.True(t, exempt["n1"]) })
		_, err := w.start(t.Context(), withPowerSaving(w.rolling(limits(1, 0)), exempt))
		require.NoError(t, err)
		assert.Empty(t, exempt)
	})
}

func TestARunIsRefusedIfItsNodesCannotBeExempted(t *testing.T) {
	inWorld(t, 1, func(t *testing.T, w *world) {
		r := withPowerSaving(w.rolling(limits(1, 0)), map[string]bool{})
		tooOld := errors.New("too old")
		r.Scheduler.(*saving).refusal = tooOld
		_, err := r.Plan(t.Context(), change.Gate{}, w.nodes)
		assert.ErrorIs(t, err, tooOld)
		assert.Zero(t, w.changes)
	})
}

func TestAJournalOfVersion2IsResumed(t *testing.T) {
	inWorld(t, 3, func(t *testing.T, w *world) {
		exempt := map[string]bool{"n1": true, "n2": true} // n1 is the site's by now
		r := withPowerSaving(w.flashing(func(context.Context) error { return nil }), exempt)
		plant(t, r.Journals, storedJournal(t, "../v2/custom-exempted"))
		run, err := w.resume(r, storedID)
		require.NoError(t, err)
		assert.Equal(t, "finished: back, back, back", states(run))
		assert.Equal(t, map[string]bool{"n1": true}, exempt)
	})
}

// from returns a flag that is set once n2 enters a state or a stage.
func from(r *provision.Rolling, moment string) *atomic.Bool {
	var reached atomic.Bool
	reached.Store(moment == "")
	r.Watch = func(n provision.RunNode) {
		if n.Name == "n2" && (string(n.State) == moment || n.Stage == moment) {
			reached.Store(true)
		}
	}
	return &reached
}

func TestRollingSkipsANodeThatSlurmWillRebootOrPowerDown(t *testing.T) {
	for _, moment := range []string{"", "draining", provision.StageBootID} {
		for detail, pending := range map[string]func(*provision.SchedulerNode){
			"asked to reboot it":     func(s *provision.SchedulerNode) { s.RebootPending = true },
			"about to power it down": func(s *provision.SchedulerNode) { s.PowerDownPending = true },
		} {
			inWorld(t, 2, func(t *testing.T, w *world) {
				r := w.rolling(limits(1, 0))
				reached := from(&r, moment)
				r.Scheduler = amended{r.Scheduler.(*process), func(name string, s *provision.SchedulerNode) {
					if name == "n2" && reached.Load() {
						pending(s)
					}
				}}
				run, err := w.start(t.Context(), r)
				assert.Error(t, err)
				assert.Equal(t, []string{"back 1", "skipped 0"}, w.endState(run), moment)
				assert.Contains(t, run.Nodes[1].Detail, detail)
			})
		}
	}
}

func TestRollingSkipsAnArmedNode(t *testing.T) {
	for moment, drains := range map[string]int{"": 0, "draining": 1, provision.StageBootID: 1} {
		inWorld(t, 2, func(t *testing.T, w *world) {
			r := w.rolling(limits(1, 0))
			armed := from(&r, moment)
			r.Disarm = func(nodes nodeset.Set) string { return "disarm " + nodes.String() }
			r.Armed = func(_ context.Context, nodes nodeset.Set) ([]change.BootLink, error) {
				if !armed.Load() || !nodes.Contains("n2") {
					return nil, nil
				}
				return []change.BootLink{{Node: "n2", Since: time.Now()}}, nil
			}
			plan, err := r.Plan(t.Context(), change.Gate{}, w.nodes)
			require.NoError(t, err)
			notes := strings.Join(plan.Preview().Notes, "\n")
			assert.Equal(t, moment == "", strings.Contains(notes, "n2: skipped unless this changes: it is armed"))

			run, err := plan.Apply(t.Context(), change.Yes)
			assert.Error(t, err)
			assert.Equal(t, []string{"back 1", "skipped 0"}, w.endState(run), moment)
			assert.Contains(t, run.Nodes[1].Detail, "run: disarm n2")
			assert.Equal(t, drains, w.machines["n2"].drains)
		})
	}
}

func TestABootServiceThatCannotBeAskedStopsNoRun(t *testing.T) {
	inWorld(t, 1, func(t *testing.T, w *world) {
		r := w.rolling(limits(1, 0))
		r.Armed = func(context.Context, nodeset.Set) ([]change.BootLink, error) { return nil, errNoAnswer }
		plan, err := r.Plan(t.Context(), change.Gate{}, w.nodes)
		require.NoError(t, err)
		assert.Contains(t, plan.Preview().Unchecked[0], "armed")
		run, err := plan.Apply(t.Context(), change.Yes)
		require.NoError(t, err)
		assert.Equal(t, []string{"back 1"}, w.endState(run))
	})
}

// withStage returns a run whose one task is this stage.
func (w *world) withStage(s provision.Stage) provision.Rolling {
	r := w.rolling(limits(1, 0))
	r.Task = provision.TaskCustom
	r.Extend = func(w provision.Workflow) (provision.Workflow, error) { return w.Before(provision.StageSlurmd, s) }
	return r
}

// restarting returns a stage that restarts n1, and returns once ssh is back. Its slurmd takes longer.
func (w *world) restarting(name string) provision.Stage {
	s := stage(name, func(context.Context) error {
		w.mu.Lock()
		w.reboot(w.machines["n1"])
		w.mu.Unlock()
		time.Sleep(bootTime)
		return nil
	})
	s.Restarts = true
	s.Irreversible = true
	return s
}

func TestAFieldMarksARestartAndNamesDecideNothing(t *testing.T) {
	inWorld(t, 1, func(t *testing.T, w *world) {
		run, err := w.start(t.Context(), w.withStage(w.restarting("kexec"))) // the world objects to an early resume
		require.NoError(t, err)
		assert.Equal(t, []string{"back 1"}, w.endState(run))
	})
	for _, name := range []string{provision.StageReset, provision.StageReboot} {
		inWorld(t, 1, func(t *testing.T, w *world) {
			r := w.withStage(stage(name, func(context.Context) error { return nil }))
			r.Armed = func(context.Context, nodeset.Set) ([]change.BootLink, error) {
				return []change.BootLink{{Node: "n1"}}, nil
			}
			run, err := w.start(t.Context(), r)
			require.NoError(t, err)
			assert.Equal(t, []string{"back 0"}, w.endState(run))
		})
	}
	inWorld(t, 1, func(t *testing.T, w *world) {
		r := w.withStage(stage(provision.StageWait, func(context.Context) error { return errors.New("it ran") }))
		r.Watch = func(n provision.RunNode) {
			w.mu.Lock()
			defer w.mu.Unlock()
			if n.State == provision.NodeOut {
				w.machines["n1"].reason = "rolling run aaaaaaaa: x"
			}
		}
		run, _ := w.start(t.Context(), r)
		assert.Contains(t, run.Nodes[0].Detail, "run aaaaaaaa has taken it")

		r.Extend = func(flow provision.Workflow) (provision.Workflow, error) {
			return flow.After(provision.StageSlurmd, w.restarting("kexec"))
		}
		_, err := r.Plan(t.Context(), change.Gate{}, w.nodes)
		assert.ErrorContains(t, err, `must come before "wait for slurmd"`)
	})
}

// Version 1 took the stages "reboot" and "reset" for restarts, and no other.
func TestRestartsInAJournalOfVersion1(t *testing.T) {
	journal := func(stage, facts string) string {
		return `{"v":1,"id":"k7qm2xfa","time":"2000-01-01T00:00:00Z","cluster":"model","operator":"root","nodes":"n1",` +
			`"options":{"task":"custom"},"stages":["` + stage + `","wait for slurmd"],"irreversible":["` + stage + `"]}
{"time":"2000-01-01T00:00:00Z","event":"drain","node":"n1"}
{"time":"2000-01-01T00:00:00Z","event":"drained","node":"n1"}
{"time":"2000-01-01T00:00:00Z","event":"out","node":"n1"}
{"time":"2000-01-01T00:00:00Z","event":"begin","node":"n1","stage":"` + stage + `"` + facts + `}
{"time":"2000-01-01T00:00:00Z","event":"end","node":"n1","stage":"` + stage + `"}
`
	}
	for name, facts := range map[string]string{"kexec": "", "reset": `,"facts":{"slurmd started":"946681200"}`} {
		inWorld(t, 1, func(t *testing.T, w *world) {
			s := w.restarting(name)
			s.Restarts = name == "kexec"
			w.machines["n1"].reason = "rolling run k7qm2xfa: maintenance"
			if s.Restarts {
				w.machines["n1"].slurmd = time.Now().Add(time.Minute)
			}
			r := w.withStage(s)
			plant(t, r.Journals, journal(name, facts))
			run, err := w.resume(r, storedID)
			require.NoError(t, err, name)
			assert.Equal(t, []string{"back 0"}, w.endState(run))
		})
	}
}

func TestTheStagesOfARunPassItsOwnGuard(t *testing.T) {
	t.Parallel()
	s := newSite(t, 1)
	r, err := s.Rolling(t.Context(), provision.RollingOptions{Task: provision.TaskCustom})
	require.NoError(t, err)
	guarded := stage("guarded", func(ctx context.Context) error {
		_, err := change.NewGuard(t.Context(), s.Checks(), change.Stops, s.nodes)
		assert.ErrorContains(t, err, "holds exe0001", "for anyone else")
		_, err = change.NewGuard(ctx, s.Checks(), change.Stops, s.nodes)
		return err
	})
	r.Extend = func(w provision.Workflow) (provision.Workflow, error) {
		return w.Before(provision.StageSlurmd, guarded)
	}
	_, err = finish(t.Context(), r, s.nodes)
	assert.NoError(t, err)
}

func TestARunTakesItsIDOutOfAReasonThatSomeoneHasPutOnTop(t *testing.T) {
	const failed = "failed 1 fan (before: rolling run ID failed at "
	for moment, want := range map[string]string{
		"waiting":                "skipped 0 fan",
		provision.StageBootID:    "skipped 0 fan",
		provision.StageAwaitBoot: failed + "check: reboot)",
		provision.StageCheck:     failed + "resume: reboot)",
	} {
		inWorld(t, 1, func(t *testing.T, w *world) {
			cover := func(m *machine) { m.reason = "fan (before: " + m.reason + ")" }
			r := w.rolling(limits(1, 0))
			r.Watch = func(n provision.RunNode) {
				w.mu.Lock()
				defer w.mu.Unlock()
				if n.State == provision.NodeOut && n.Stage == moment {
					cover(w.machines["n1"])
				}
			}
			if moment == "waiting" {
				w.machines["n1"].jobsEnd = time.Now().Add(time.Hour)
				w.after(time.Minute, "n1", cover)
			}
			run, _ := w.start(t.Context(), r)
			assert.Equal(t, []string{want}, w.endState(run))
			assert.Empty(t, change.HoldingRun(w.machines["n1"].reason, ""))
		})
	}
}

func TestAHealthCheckCannotResumeANodeInTheMiddleOfTheWork(t *testing.T) {
	const sick = "NHC: /scratch (nfs) is missing"
	for bad, want := range map[bool]string{
		false: "back 1 " + sick,
		true:  "failed 1 rolling run ID failed at check: reboot (before: " + sick + ")",
	} {
		inWorld(t, 1, func(t *testing.T, w *world) {
			w.machines["n1"].reason = sick
			w.machines["n1"].bad = bad
			w.onReboot = func(m *machine) { assert.Regexp(t, `^rolling run \w+: reboot \(before: NHC: `, m.reason) }
			run := w.interrupted(w.rolling(limits(1, 0)), time.Minute)
			run, _ = w.resume(w.rolling(limits(1, 0)), run.ID)
			assert.Equal(t, []string{want}, w.endState(run))
		})
	}
}

func TestOnlyAHealthChecksReasonGetsTheRunsInFront(t *testing.T) {
	for reason, fromCheck := range map[string]bool{
		"nhc check_fs_mount failed":  true,
		"[HC] gpu_count":             true,
		"Health check failed: ib0":   true,
		"node-healthcheck: no /home": true,
		"ticket: 4711":               false,
		"HCA to be replaced":         false,
		"disk looks unhealthy":       false,
	} {
		inWorld(t, 1, func(t *testing.T, w *world) {
			w.machines["n1"].reason = reason
			w.onReboot = func(m *machine) { assert.Equal(t, fromCheck, strings.HasPrefix(m.reason, "rolling run"), reason) }
			run, err := w.start(t.Context(), w.rolling(limits(1, 0)))
			require.NoError(t, err)
			assert.Equal(t, []string{"back 1 " + reason}, w.endState(run))
		})
	}
}

func TestAnEarlierReasonThatIsNotUTF8OutlastsAResume(t *testing.T) {
	inWorld(t, 2, func(t *testing.T, w *world) {
		const reason = "L\xfc\xfcfter"
		w.machines["n1"].reason = reason
		w.machines["n2"].reason = reason
		run := w.interrupted(w.rolling(limits(1, 0)), time.Minute)
		run, err := w.resume(w.rolling(limits(1, 0)), run.ID)
		require.NoError(t, err)
		assert.Equal(t, []string{"back 1 " + reason, "back 1 " + reason}, w.endState(run))
	})
}

// runnerFunc is a [transport.Runner].
type runnerFunc func(context.Context, transport.Target, transport.Command) (int, error)

func (f runnerFunc) Run(ctx context.Context, t transport.Target, c transport.Command) (int, error) {
	return f(ctx, t, c)
}

func TestAWaitForBootStaysClearOfTheServersPenalties(t *testing.T) {
	for refusal, penalty := range map[error]time.Duration{fault.ErrTrust: time.Second, fault.ErrAuth: 5 * time.Second} {
		inWorld(t, 1, func(t *testing.T, w *world) {
			r := w.rolling(limits(1, 0))
			inner := r.Shell.Runner
			var tries []time.Time
			r.Shell.Runner = runnerFunc(func(ctx context.Context, target transport.Target, c transport.Command) (int, error) {
				if w.machines["n1"].reboots == 0 {
					return inner.Run(ctx, target, c)
				}
				tries = append(tries, time.Now())
				return 0, fault.Mark(fault.Errorf(fault.Unreachable, "refused"), refusal, fault.ErrNotSent)
			})
			run, _ := w.start(t.Context(), r)
			assert.Equal(t, []string{"failed 1 rolling run ID failed at wait for boot: reboot"}, w.endState(run))
			for i := 1; i < len(tries); i++ {
				assert.Greater(t, tries[i].Sub(tries[i-1]), penalty)
			}
			if errors.Is(refusal, fault.ErrTrust) {
				assert.Equal(t, 30*time.Second, tries[len(tries)-1].Sub(tries[0]))
				assert.Contains(t, run.Nodes[0].Detail, "run: clusterctl hostkey refresh n1")
			}
		})
	}
}

func TestACommandIsWaitedForWhileItRuns(t *testing.T) {
	for name, c := range map[string]struct {
		limit      time.Duration
		silentFrom time.Duration
		want       provision.NodeState
	}{
		"by default":       {0, 24 * time.Hour, provision.NodeBack},
		"with a limit":     {time.Hour, 24 * time.Hour, provision.NodeFailed},
		"on a silent node": {0, 2 * time.Hour, provision.NodeFailed},
	} {
		inWorld(t, 1, func(t *testing.T, w *world) {
			r := w.rolling(limits(1, 0))
			r.Task = provision.TaskExec
			r.Command = []string{"update"}
			r.WaitTimeout = c.limit
			began := time.Now()
			r.Shell.Runner = runnerFunc(func(_ context.Context, _ transport.Target, command transport.Command) (int, error) {
				status := "running"
				if time.Since(began) > c.silentFrom {
					return 0, errNoAnswer
				}
				if time.Since(began) > 5*time.Hour {
					status = "0"
				}
				_, err := command.Stdout.Write([]byte(status))
				return 0, err
			})
			run, _ := w.start(t.Context(), r)
			assert.Equal(t, c.want, run.Nodes[0].State, name)
		})
	}
}

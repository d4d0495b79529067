package provision_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/change"
	"github.com/clusterctl/clusterctl/pkg/fault"
	"github.com/clusterctl/clusterctl/pkg/statefile"
	"github.com/clusterctl/clusterctl/provision"
	"github.com/clusterctl/clusterctl/testdata/lab"
)

// A team is people who share a directory, and flash the nodes of a world.
type team struct {
	*world
	shared string
	// notes are the consequences of the directory's errors.
	notes sync.Map
	// flashes counts the irreversible stages that were sent.
	flashes atomic.Int32
}

func inTeam(t *testing.T, nodes int, test func(t *testing.T, m *team)) {
	inWorld(t, nodes, func(t *testing.T, w *world) { test(t, &team{world: w, shared: lab.TeamDir(t)}) })
}

// as returns a new process of a person. All people use one account, as they do under sudo.
func (m *team) as(person string) provision.Rolling {
	r := m.flashing(func(context.Context) error {
		m.flashes.Add(1)
		return nil
	})
	r.Journals.Dir += "-" + person
	r.Journals.Team = statefile.NewShared(m.shared, 0)
	r.Journals.Operator = statefile.Operator(person)
	r.Journals.TakeOver = true
	r.Journals.OnTeamError = func(_ error, consequence string) { m.notes.Store(consequence, true) }
	return r
}

// extend adds a stage before the flash.
func extend(r provision.Rolling, step provision.Step) provision.Rolling {
	withFlash := r.Extend
	prepare := func(ctx context.Context, _ nodeset.Set) (provision.Step, error) { return step, ctx.Err() }
	r.Extend = func(w provision.Workflow) (provision.Workflow, error) {
		w, err := withFlash(w)
		if err != nil {
			return w, err
		}
		return w.Before("flash", provision.Stage{Name: "arm", Prepare: prepare})
	}
	return r
}

// meanwhile returns a run that calls work before its first flash.
func meanwhile(r provision.Rolling, work func()) provision.Rolling {
	once := sync.OnceFunc(work)
	return extend(r, provision.Step{Each: func(context.Context, *provision.Node) error {
		once()
		return nil
	}})
}

func (m *team) onlyRun(person string) provision.Run {
	runs, err := m.as(person).Journals.List()
	require.NoError(m.t, err)
	require.Len(m.t, runs, 1)
	return runs[0]
}

func (m *team) wasNoted(text string) (found bool) {
	for note := range m.notes.Range {
		found = found || strings.Contains(note.(string), text)
	}
	return found
}

// rewrite puts an edited copy in the place of a file, which no process then holds.
func rewrite(t *testing.T, path, pattern, replacement string) {
	text, err := os.ReadFile(path)
	require.NoError(t, err)
	require.Regexp(t, pattern, string(text))
	require.NoError(t, statefile.Replace(path, regexp.MustCompile(pattern).ReplaceAll(text, []byte(replacement)), 0o640))
}

// moveAway makes the first process of a run one on another machine, whose locks are not seen here,
// and whose last write is that old by the file server's clock.
func (m *team) moveAway(id string, silence time.Duration) {
	path := filepath.Join(m.shared, id+".1.jsonl")
	rewrite(m.t, path, `"machine":"[^"]*"(,"boot":"[^"]*")?}`, `"machine":"laptop","boot":"other"}`)
	info, err := os.Stat(path)
	require.NoError(m.t, err)
	require.NoError(m.t, os.Chtimes(path, time.Time{}, info.ModTime().Add(-silence)))
}

func TestAColleagueTakesOverWhereverARunIsCutOff(t *testing.T) {
	t.Parallel()
	for moment, cut := 1, true; cut; moment++ {
		inTeam(t, 1, func(t *testing.T, m *team) {
			first := m.as("first")
			cut = false
			cutAt(&first, moment, func() {
				cut = true
				first.Scheduler.(*process).dead.Store(true)
			})
			_, _ = m.start(t.Context(), first)
			left := m.onlyRun("second")
			run, _ := finish(t.Context(), m.as("second"), m.nodes)

			assert.Equal(t, provision.RunFinished, run.Status, "at %d", moment)
			assert.Equal(t, 1, m.machines["n1"].drains)
			assert.LessOrEqual(t, m.flashes.Load(), int32(1))
			if run.Nodes[0].State == provision.NodeBack {
				assert.EqualValues(t, 1, m.flashes.Load())
			} else {
				assert.Equal(t, "interrupted: out flash", states(left))
			}
			assert.Equal(t, run, m.onlyRun("first"))
			assert.True(t, cut || moment > 15, "too few writes were tried")
		})
	}
}

func TestAColleaguesRunNeedsATakeOverWhichShowsWhatIsStored(t *testing.T) {
	inTeam(t, 2, func(t *testing.T, m *team) {
		m.machines["n2"].jobsEnd = time.Now().Add(time.Hour)
		first := m.as("first")
		first.SkipIf = "is bad"
		plan, err := first.Plan(t.Context(), change.Gate{Note: "ticket 1"}, m.nodes)
		require.NoError(t, err)
		ctx, cancel := context.WithTimeout(t.Context(), 7*time.Second)
		defer cancel()
		run, _ := plan.Apply(ctx, change.Yes)

		second := m.as("second")
		second.Journals.TakeOver = false
		_, err = second.PlanResume(t.Context(), change.Gate{}, run.ID)
		assert.ErrorIs(t, err, provision.ErrColleaguesRun)
		_, err = second.Plan(t.Context(), change.Gate{}, m.nodes)
		assert.ErrorContains(t, err, "provision resume "+run.ID+" --take-over")

		var records []change.Record
		gate := change.Gate{Audit: func(_ context.Context, r change.Record) error {
			records = append(records, r)
			return nil
		}}
		abort, err := m.as("second").PlanAbort(t.Context(), gate, run.ID)
		require.NoError(t, err)
		assert.Subset(t, abort.Preview().Actions, []change.Action{
			{Via: "stored skip-if script", Text: "'is bad'"},
			{Via: "stored check script", Text: "healthy"},
		})
		_, err = abort.Apply(t.Context(), change.Yes)
		require.NoError(t, err)
		assert.Equal(t, "ticket 1", records[0].Note)
		assert.NotContains(t, strings.Join(records[0].Notes, ""), "healthy")

		run = m.onlyRun("third")
		want := []string{statefile.Operator("first"), statefile.Operator("second"), "ticket 1"}
		assert.Equal(t, want, []string{run.Operator, run.Owner, run.Note})
	})
}

func TestARunThatLivesIsNotTakenOverAndKeepsItsNodes(t *testing.T) {
	inTeam(t, 2, func(t *testing.T, m *team) {
		refused := func(cause string) {
			run := m.onlyRun("second")
			assert.Equal(t, provision.RunRunning, run.Status)
			_, err := m.as("second").PlanAbort(t.Context(), change.Gate{}, run.ID)
			assert.ErrorContains(t, err, cause)
			assert.Equal(t, fault.Usage, fault.Of(err))
			_, err = m.as("second").Plan(t.Context(), change.Gate{}, nodeset.MustParse("n2"))
			assert.ErrorContains(t, err, "which is running, has yet to finish n2")
		}
		_, err := m.start(t.Context(), meanwhile(m.as("first"), func() {
			refused("is running in another process")
			id := m.onlyRun("second").ID
			size := func() int64 {
				info, err := os.Stat(filepath.Join(m.shared, id+".1.jsonl"))
				require.NoError(t, err)
				return info.Size()
			}
			before := size()
			time.Sleep(11 * time.Second)
			assert.EqualValues(t, 2, size()-before, "heartbeats")

			// The bubble's clock is decades off that of the files.
			m.moveAway(id, 0)
			refused("on laptop")
		}))
		require.NoError(t, err)
	})
}

// stopping is a scheduler that calls stop after it has read nodes for a change.
type stopping struct {
	*process
	stop func()
}

func (s stopping) Recheck(ctx context.Context, nodes nodeset.Set) (map[string]provision.SchedulerNode, error) {
	defer s.stop()
	return s.process.Recheck(ctx, nodes)
}

func TestAnOwnerThatWakesAfterATakeOverSendsNothing(t *testing.T) {
	for stopAt, moment := range []string{"before the drain", "when armed", "before the resume"} {
		inTeam(t, 1, func(t *testing.T, m *team) {
			undos := 0
			arming := func(r provision.Rolling, armed func()) provision.Rolling {
				return extend(r, provision.Step{
					Each: func(context.Context, *provision.Node) error {
						armed()
						return nil
					},
					Undo: func(context.Context, []*provision.Node) error {
						undos++
						return nil
					},
				})
			}
			var sent [2]int
			moments := 0
			stop := func() {
				moments++
				if moments-1 != stopAt {
					return
				}
				time.Sleep(2 * time.Second)
				id := m.onlyRun("second").ID
				m.moveAway(id, time.Minute)
				_, err := m.resume(arming(m.as("second"), func() {}), id)
				assert.NoError(t, err)
				sent = [2]int{m.changes, undos}
			}
			first := arming(m.as("first"), stop)
			first.Scheduler = stopping{first.Scheduler.(*process), stop}

			_, err := m.start(t.Context(), first)
			assert.ErrorIs(t, err, provision.ErrTakenOver, moment)
			sentByNow := [2]int{m.changes, undos}
			assert.Equal(t, sent, sentByNow, moment)
			assert.EqualValues(t, 1, m.flashes.Load(), moment)
			assert.Equal(t, "finished: back", states(m.onlyRun("first")), moment)
		})
	}
}

func TestOfSeveralTakeOversOneWins(t *testing.T) {
	inTeam(t, 2, func(t *testing.T, m *team) {
		run, _ := m.start(t.Context(), dieIn(m.as("first"), provision.StageCheck))
		var plans []*change.Plan[provision.Run]
		for _, person := range []string{"first", "second", "third", "fourth"} {
			plan, err := m.as(person).PlanResume(t.Context(), change.Gate{}, run.ID)
			require.NoError(t, err)
			plans = append(plans, plan)
		}
		var refusals atomic.Int32
		var group sync.WaitGroup
		for _, plan := range plans {
			group.Go(func() {
				if _, err := plan.Apply(t.Context(), change.Yes); err != nil {
					assert.Equal(t, fault.Usage, fault.Of(err), err)
					assert.ErrorIs(t, err, fault.ErrNotSent)
					refusals.Add(1)
				}
			})
		}
		group.Wait()
		assert.EqualValues(t, 3, refusals.Load())
		assert.EqualValues(t, 2, m.flashes.Load())
	})
}

// plantTeamJournals copies the stored journals into the team's directory.
func (m *team) plantTeamJournals() {
	require.NoError(m.t, os.CopyFS(m.shared, os.DirFS("testdata/journals/team-v1")))
	paths, _ := filepath.Glob(m.shared + "/*")
	for _, path := range paths {
		require.NoError(m.t, os.Chmod(path, 0o640))
	}
	m.machines["n1"].reason = "rolling run k7qm2xfa: maintenance"
}

func TestSharedJournalsOfVersion1AreReadAndResumed(t *testing.T) {
	inTeam(t, 2, func(t *testing.T, m *team) {
		m.plantTeamJournals()
		runs, err := m.as("first").Journals.List()
		require.NoError(t, err)
		var listed []string
		for _, run := range runs {
			listed = append(listed, strings.Join([]string{run.Owner, run.Machine, run.Note, states(run)}, "|"))
		}
		assert.Equal(t, []string{
			statefile.Operator("guest") + "|admin2|ticket 1|interrupted: out flash, pending",
			statefile.Operator("") + "|admin1|ticket 2|interrupted: out boot link",
		}, listed)

		run, err := m.resume(m.as("first"), storedID)
		require.NoError(t, err)
		assert.Equal(t, "finished: back, back", states(run))
		assert.EqualValues(t, 1, m.flashes.Load())
	})
}

func TestASharedJournalIsNotTrusted(t *testing.T) {
	for cause, spoil := range map[string]func(t *testing.T, first, second string){
		"was changed after": func(t *testing.T, first, _ string) { rewrite(t, first, "healthy", "rm -r /") },
		"has version 2":     func(t *testing.T, _, second string) { rewrite(t, second, `"v":1`, `"v":2`) },
		"is damaged":        func(t *testing.T, _, second string) { rewrite(t, second, `\[4\]`, "[4,4,4]") },
		"another run":       func(t *testing.T, first, second string) { require.NoError(t, os.Rename(second, first)) },
		"author is unknown": func(t *testing.T, _, second string) { require.NoError(t, os.Chmod(second, 0o660)) },
		"which no run writes": func(t *testing.T, _, second string) {
			rewrite(t, second, `"event":"end"`, `"event":"end","facts":{"reboot mark":"/etc/passwd"}`)
		},
		"is a link": func(t *testing.T, _, second string) {
			require.NoError(t, os.Rename(second, second+".real"))
			require.NoError(t, os.Symlink(second+".real", second))
		},
		"in a private journal": func(t *testing.T, _, second string) {
			require.NoError(t, os.WriteFile(strings.Replace(second, ".2.jsonl", ".3.jsonl", 1), nil, 0o640))
		},
	} {
		inTeam(t, 2, func(t *testing.T, m *team) {
			m.plantTeamJournals()
			spoil(t, m.shared+"/k7qm2xfa.1.jsonl", m.shared+"/k7qm2xfa.2.jsonl")
			_, err := m.as("first").PlanResume(t.Context(), change.Gate{}, storedID)
			assert.ErrorContains(t, err, cause)
			assert.Equal(t, fault.Usage, fault.Of(err), cause)
		})
	}
}

func TestAJournalThatChangesAfterThePreviewIsNotTakenOver(t *testing.T) {
	inTeam(t, 1, func(t *testing.T, m *team) {
		run, _ := m.start(t.Context(), dieIn(m.as("first"), provision.StageCheck))
		plan, err := m.as("second").PlanResume(t.Context(), change.Gate{}, run.ID)
		require.NoError(t, err)
		rewrite(t, filepath.Join(m.shared, run.ID+".1.jsonl"), "healthy", "rm -r /")
		_, err = plan.Apply(t.Context(), change.Yes)
		assert.ErrorContains(t, err, "has moved on")
	})
}

func TestAPrivateRunStaysVisibleAndResumable(t *testing.T) {
	inTeam(t, 1, func(t *testing.T, m *team) {
		require.NoError(t, os.Remove(m.shared))
		run, _ := m.start(t.Context(), dieIn(m.as("first"), provision.StageCheck))
		assert.True(t, m.wasNoted("private journal"))
		assert.False(t, m.onlyRun("first").Shared)

		require.NoError(t, os.Rename(lab.TeamDir(t), m.shared))
		_, err := m.as("second").Journals.Get(run.ID)
		assert.ErrorContains(t, err, "there is no run")
		first := m.as("first")
		first.Journals.TakeOver = false
		_, err = m.resume(first, run.ID)
		require.NoError(t, err)
		assert.EqualValues(t, 1, m.flashes.Load())
	})
}

func TestARunStopsWhenItCannotTellWhetherItWasTakenOver(t *testing.T) {
	inTeam(t, 1, func(t *testing.T, m *team) {
		run, err := m.start(t.Context(), meanwhile(m.as("first"), func() { assert.NoError(t, os.Rename(m.shared, m.shared+"-away")) }))
		assert.ErrorContains(t, err, "nothing more was sent")
		assert.Zero(t, m.flashes.Load())

		require.NoError(t, os.Rename(m.shared+"-away", m.shared))
		_, err = m.resume(meanwhile(m.as("second"), func() {}), run.ID)
		require.NoError(t, err)
		assert.EqualValues(t, 1, m.flashes.Load())
	})
}

func TestARunDoesNotGoOnInAnEmptyMountPoint(t *testing.T) {
	inTeam(t, 1, func(t *testing.T, m *team) {
		run, err := m.start(t.Context(), meanwhile(m.as("first"), func() {
			assert.NoError(t, os.Rename(m.shared, m.shared+"-away"))
			assert.NoError(t, os.Mkdir(m.shared, 0o700))
		}))
		assert.ErrorContains(t, err, "nothing more was sent")

		// The colleague's machine still has the file system.
		second := meanwhile(m.as("second"), func() {})
		second.Journals.Team = statefile.NewShared(m.shared+"-away", 0)
		_, err = m.resume(second, run.ID)
		require.NoError(t, err)
		assert.EqualValues(t, 1, m.flashes.Load())
	})
}

func TestARunWhoseJournalIsDeletedGoesOnPrivately(t *testing.T) {
	inTeam(t, 1, func(t *testing.T, m *team) {
		run, err := m.start(t.Context(), meanwhile(m.as("first"), func() {
			assert.NoError(t, os.Remove(filepath.Join(m.shared, m.onlyRun("first").ID+".1.jsonl")))
		}))
		require.NoError(t, err)
		assert.True(t, m.wasNoted("private journal"))
		assert.Equal(t, run, m.onlyRun("first"))
	})
}

func TestAColleagueAbortsAReinstallWhoseOwnerThenSendsNothing(t *testing.T) {
	t.Parallel()
	shared := lab.TeamDir(t)
	s := newSite(t, 2, "team.dir="+shared, "team.timeout=1m")
	oldKeys := s.recordedKeys()
	var changes int
	_, err := s.apply(t.Context(), s.beforeReset(func(ctx context.Context) error {
		run := s.onlyRun()
		path := filepath.Join(shared, "runs", run.ID+".1.reinstall.jsonl")
		rewrite(t, path, `"operator":"[^"]*"`, `"operator":"guest as root"`)
		require.NoError(t, os.Chtimes(path, time.Time{}, time.Now().Add(-time.Hour)))
		r, err := s.Rolling(ctx, run.Options)
		require.NoError(t, err)
		_, err = r.PlanAbort(ctx, s.Gate(), run.ID)
		assert.ErrorIs(t, err, provision.ErrColleaguesRun)

		r.Journals.TakeOver = true
		plan, err := r.PlanAbort(ctx, s.Gate(), run.ID)
		require.NoError(t, err)
		_, err = plan.Apply(t.Context(), change.Yes)
		changes = len(s.sim.Changes())
		return err
	}))
	assert.ErrorIs(t, err, provision.ErrTakenOver)
	assert.Len(t, s.sim.Changes(), changes)
	assert.Equal(t, "aborted: skipped, skipped", states(s.onlyRun()))
	s.assertResetOrAsBefore(oldKeys)
}

func TestAnOwnRunIsAbortedWhileTheDirectoryIsAway(t *testing.T) {
	abort := func(t *testing.T, r provision.Rolling, id string) (provision.Run, string) {
		plan, err := r.PlanAbort(t.Context(), change.Gate{}, id)
		require.NoError(t, err)
		run, err := plan.Apply(t.Context(), change.Yes)
		require.NoError(t, err)
		return run, strings.Join(plan.Preview().Notes, "\n")
	}
	for _, leavesMountPoint := range []bool{false, true} {
		inTeam(t, 1, func(t *testing.T, m *team) {
			goAway := func() { assert.NoError(t, os.Rename(m.shared, m.shared+"-away")) }
			run, _ := m.start(t.Context(), meanwhile(m.as("first"), goAway))
			assert.Equal(t, run.ID, m.onlyRun("first").ID)
			if leavesMountPoint {
				require.NoError(t, os.Mkdir(m.shared, 0o700))
			}
			require.NotEmpty(t, m.machines["n1"].reason)

			_, err := meanwhile(m.as("first"), func() {}).PlanResume(t.Context(), change.Gate{}, run.ID)
			assert.ErrorContains(t, err, "a colleague may have taken it over")
			_, err = m.as("second").PlanAbort(t.Context(), change.Gate{}, run.ID)
			assert.Equal(t, fault.Usage, fault.Of(err))
			run, notes := abort(t, meanwhile(m.as("first"), func() {}), run.ID)
			assert.Contains(t, notes, "your private copy")
			assert.Equal(t, provision.RunAborted, run.Status)
			assert.Empty(t, m.machines["n1"].reason)

			changes := m.changes
			require.NoError(t, os.RemoveAll(m.shared))
			require.NoError(t, os.Rename(m.shared+"-away", m.shared))
			abort(t, meanwhile(m.as("first"), func() {}), run.ID)
			assert.Equal(t, provision.RunAborted, m.onlyRun("second").Status)
			assert.Equal(t, changes, m.changes)
			assert.Zero(t, m.flashes.Load())
		})
	}
}

func TestAReinstallIsAbortedWhileTheDirectoryIsAway(t *testing.T) {
	t.Parallel()
	shared := lab.TeamDir(t)
	s := newSite(t, 1, "team.dir="+shared, "team.timeout=1m")
	oldKeys := s.recordedKeys()
	const whenArmed = 6
	goAway := func() { assert.NoError(t, os.RemoveAll(shared)) }
	require.Error(t, reinstallCutAt(t.Context(), s.Cluster, s.nodes, whenArmed, goAway))
	require.Equal(t, provision.RunInterrupted, s.onlyRun().Status)

	run, err := abort(t.Context(), s.Cluster, s.onlyRun())
	require.NoError(t, err)
	assert.Equal(t, "aborted: skipped", states(run))
	assert.Empty(t, s.resets("exe0001"))
	s.assertResetOrAsBefore(oldKeys)
	assert.NoDirExists(t, shared)
}

func TestAResumeAfterAnAbortFromTheSpareCopySparesANodeInService(t *testing.T) {
	inTeam(t, 1, func(t *testing.T, m *team) {
		goAway := func() { assert.NoError(t, os.Rename(m.shared, m.shared+"-away")) }
		run, _ := m.start(t.Context(), meanwhile(m.as("first"), goAway))
		m.abort(meanwhile(m.as("first"), func() {}), run.ID)

		require.NoError(t, os.Rename(m.shared+"-away", m.shared))
		run, _ = m.resume(meanwhile(m.as("second"), func() {}), run.ID)
		assert.Equal(t, provision.RunFinished, run.Status)
		assert.Zero(t, m.flashes.Load())
		assert.Empty(t, m.machines["n1"].reason)
	})
}

func TestASpareCopyIsNotUsedOnceATakeOverIsKnown(t *testing.T) {
	inTeam(t, 1, func(t *testing.T, m *team) {
		run, _ := m.start(t.Context(), dieIn(m.as("first"), provision.StageCheck))
		_, err := m.resume(m.as("second"), run.ID)
		require.NoError(t, err)
		m.onlyRun("first")

		require.NoError(t, os.Rename(m.shared, m.shared+"-away"))
		_, err = m.as("first").PlanAbort(t.Context(), change.Gate{}, run.ID)
		assert.ErrorIs(t, err, statefile.ErrMissing)
	})
}

func TestTheRefusalNamesAnOwnerThatIsStopped(t *testing.T) {
	inTeam(t, 1, func(t *testing.T, m *team) {
		_, err := m.start(t.Context(), meanwhile(m.as("first"), func() {
			id := m.onlyRun("second").ID
			assert.NoError(t, os.Chtimes(filepath.Join(m.shared, id+".1.jsonl"), time.Time{}, time.Unix(1e9, 0)))
			_, err := m.as("second").PlanAbort(t.Context(), change.Gate{}, id)
			assert.ErrorContains(t, err, fmt.Sprint("kill -KILL ", os.Getpid()))
		}))
		require.NoError(t, err)
	})
}

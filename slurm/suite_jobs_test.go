package slurm_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/clusterctl/clusterctl/slurm"
)

func ids(jobs slurm.Jobs) []string {
	ids := []string{}
	for _, j := range jobs {
		ids = append(ids, j.ID)
	}
	return ids
}

func (s site) ownAccount(t *testing.T) string {
	return s.table(t, "user", "where", "Name="+s.user, "Format=DefaultAccount")[0]
}

func testQueue(t *testing.T, s site) {
	running := s.start(t, "--job-name=a|b", "--nodelist=exe[0001-0002]", "--nodes=2", "--ntasks=4", "--time=1-02:00:00")
	names := []string{"a\n99|RUNNING|root\n", "\x1b[2J\x1f\xff", strings.Repeat("n", 300)}
	var waiting []string
	for _, name := range names {
		waiting = append(waiting, s.submit(t, "true", "--hold", "--job-name="+name))
	}
	var tasks []string
	for i := range 30 {
		tasks = append(tasks, fmt.Sprint(100+i*i))
	}
	array := s.submit(t, "true", "--hold", "--partition=debug", "--array="+strings.Join(tasks[2:], ",")+"%2")
	waiting = append(waiting, array+"_["+strings.Join(tasks[2:], ",")+"%2]")

	jobs, err := s.Jobs(t.Context(), slurm.JobFilter{})
	require.NoError(t, err)
	require.Equal(t, append([]string{running}, waiting...), ids(jobs))
	first := jobs[0]
	assert.WithinDuration(t, time.Now(), first.Start, 10*time.Minute)
	assert.Equal(t, slurm.Job{
		ID:        running,
		Count:     1,
		State:     slurm.JobRunning,
		User:      s.user,
		Account:   s.ownAccount(t),
		Partition: "main",
		NodeCount: 2,
		CPUs:      4,
		Nodes:     set("exe[0001-0002]"),
		Submit:    first.Submit,
		Start:     first.Start,
		End:       first.Start.Add(26 * time.Hour),
		Elapsed:   first.Elapsed,
		TimeLimit: 26 * time.Hour,
		Name:      "a|b",
	}, first)
	for i, name := range names {
		assert.Equal(t, []any{name, "JobHeldUser", true}, []any{jobs[i+1].Name, jobs[i+1].Reason, jobs[i+1].Start.IsZero()})
	}
	assert.Equal(t, []slurm.JobCount{
		{User: s.user, Account: s.ownAccount(t), Partition: "debug", Pending: 28, Total: 28},
		{User: s.user, Account: s.ownAccount(t), Partition: "main", Running: 1, Pending: 3, Total: 4, CPUs: 4},
	}, jobs.Summary())

	for _, c := range []struct {
		filter slurm.JobFilter
		want   []string
	}{
		{slurm.JobFilter{States: []slurm.JobState{slurm.JobPending}}, waiting},
		{slurm.JobFilter{States: []slurm.JobState{slurm.JobRunning}, Users: []string{s.user, s.logins[0]}}, []string{running}},
		{slurm.JobFilter{Users: []string{s.logins[0]}}, []string{}},
		{slurm.JobFilter{Users: []string{"54321"}}, []string{}}, // as of a user who has left
		{slurm.JobFilter{Partitions: []string{"debug"}}, waiting[3:]},
		{slurm.JobFilter{Nodes: new(set("exe0002"))}, []string{running}},
		{slurm.JobFilter{Nodes: new(set("exe0002,nosuch"))}, []string{running}},
		{slurm.JobFilter{Nodes: new(set("exe0003"))}, []string{}},
		{slurm.JobFilter{Nodes: new(set(""))}, []string{}},
	} {
		jobs, err := s.Jobs(t.Context(), c.filter)
		require.NoError(t, err)
		assert.Equal(t, c.want, ids(jobs), "%+v", c.filter)
	}
	_, err = s.Jobs(t.Context(), slurm.JobFilter{Users: []string{"a,b"}})
	requireRefusal(t, err, "no user name")
	_, err = s.Jobs(t.Context(), slurm.JobFilter{Users: []string{s.user, s.logins[0], "nosuch"}})
	requireRefusal(t, err, "knows no user nosuch;")
	_, err = s.Jobs(t.Context(), slurm.JobFilter{Partitions: []string{"mian"}})
	requireRefusal(t, err, "it has debug, main")
	_, err = s.Jobs(t.Context(), slurm.JobFilter{States: []slurm.JobState{"busy"}})
	requireRefusal(t, err, "no job state")
}

func testJobCheck(t *testing.T, s site) {
	job := s.start(t, "--nodelist=exe0001")
	suspended := s.start(t, "--nodelist=exe0002")
	await(t, "the job is suspended", func() bool {
		_, err := s.try("scontrol", "suspend", suspended)
		return err == nil
	})
	require.Equal(t, "idle", s.node(t, "exe0002", "StateComplete"))
	s.sh(t, "scontrol", "update", "NodeName=exe[0001,0004]", "State=DRAIN", "Reason=fan")

	status, err := s.Status(t.Context(), set("exe[0001-0005]"))
	require.NoError(t, err)
	assert.Equal(t, []string{"exe[0001-0004]", "exe[0001-0002]", "exe0005"},
		[]string{status.Nodes.Set().String(), status.Busy.String(), status.Unlisted.String()})
	assert.Equal(t, []string{suspended}, ids(status.Jobs.On("exe0002")))

	check := slurm.JobCheck{Client: s.Client}
	notes, err := check.Check(t.Context(), set("exe[0003-0004]"))
	require.NoError(t, err)
	assert.Empty(t, notes)
	_, err = check.Check(t.Context(), set("exe[0001,0003]"))
	requireRefusal(t, err, "exe0001 has jobs ("+job+" of "+s.user+")")
	_, err = check.Check(t.Context(), set("exe0002"))
	requireRefusal(t, err, "exe0002 has jobs")
	_, err = check.Check(t.Context(), set("exe0003,new[1-2]"))
	requireRefusal(t, err, "does not list new[1-2]; check the names")
	require.ErrorIs(t, err, slurm.ErrNotListed)

	check.NotInSlurm = true
	notes, err = check.Check(t.Context(), set("exe0003,new[1-2]"))
	require.NoError(t, err)
	assert.Equal(t, []string{"--not-in-slurm: Slurm does not list new[1-2]"}, notes)
	_, err = check.Check(t.Context(), set("exe0001,new1"))
	requireRefusal(t, err, "exe0001 has jobs")
	for _, twin := range []string{"EXE0001", "exe1", "exe0001.demo.test"} {
		_, err = check.Check(t.Context(), set(twin))
		requireRefusal(t, err, "Slurm has "+twin+" in other case, padding or domain")
	}

	notes, err = slurm.JobCheck{Client: s.Client, LoseJobs: true}.Check(t.Context(), set("exe0001,new1"))
	require.NoError(t, err)
	assert.Equal(t, []string{"--lose-jobs: exe0001 has jobs (" + job + " of " + s.user + ")", "--lose-jobs: Slurm does not list new1"}, notes)
	assert.Empty(t, s.calls.changes())
}

func testHistory(t *testing.T, s site) {
	failed := s.submit(t, "exit 3", "--job-name=x|y\n7|z", "--nodelist=exe0003", "--time=5")
	cancelled := s.start(t, "--nodelist=exe0004")
	s.sh(t, "scancel", cancelled)

	var jobs slurm.Jobs
	history := func(f slurm.HistoryFilter) []string {
		var err error
		jobs, err = s.History(t.Context(), f)
		require.NoError(t, err)
		return ids(jobs)
	}
	await(t, "the database has both ends", func() bool {
		history(slurm.HistoryFilter{IDs: []string{failed, cancelled}})
		// The end of a short job may be stored before its partition and name.
		return len(jobs) == 2 && jobs[0].State == slurm.JobFailed && jobs[1].State == slurm.JobCancelled &&
			jobs[0].Partition != "" && jobs[1].Partition != "" && time.Since(jobs[0].End) > time.Second
	})
	j := jobs[0]
	assert.WithinDuration(t, time.Now(), j.End, 10*time.Minute)
	assert.Equal(t, slurm.Job{
		ID:        failed,
		Count:     1,
		State:     slurm.JobFailed,
		User:      s.user,
		Account:   s.ownAccount(t),
		Partition: "main",
		NodeCount: 1,
		CPUs:      1,
		Nodes:     set("exe0003"),
		Submit:    j.Submit,
		Start:     j.Start,
		End:       j.End,
		Elapsed:   j.End.Sub(j.Start),
		TimeLimit: 5 * time.Minute,
		Name:      "x|y\n7|z",
		ExitCode:  3,
	}, j)

	onlyFailed := slurm.JobFilter{States: []slurm.JobState{slurm.JobFailed}}
	assert.Subset(t, history(slurm.HistoryFilter{}), []string{failed, cancelled})
	assert.Equal(t, []string{failed}, history(slurm.HistoryFilter{JobFilter: onlyFailed}))
	assert.Equal(t, []string{failed}, history(slurm.HistoryFilter{JobFilter: onlyFailed, LookBack: slurm.Unlimited}))
	assert.Equal(t, []string{failed}, history(slurm.HistoryFilter{JobFilter: onlyFailed, IDs: []string{failed, cancelled}}))
	assert.NotContains(t, history(slurm.HistoryFilter{JobFilter: slurm.JobFilter{States: []slurm.JobState{slurm.JobRunning}}}), cancelled)
	assert.Equal(t, []string{failed}, history(slurm.HistoryFilter{
		JobFilter: slurm.JobFilter{Nodes: new(set("exe0003,nosuch"))},
		IDs:       []string{failed, cancelled},
	}))
	assert.Empty(t, history(slurm.HistoryFilter{JobFilter: slurm.JobFilter{Users: []string{s.logins[0]}}}))
	await(t, "the job is older than the period", func() bool {
		return len(history(slurm.HistoryFilter{JobFilter: onlyFailed, LookBack: time.Second})) == 0
	})
	_, err := s.History(t.Context(), slurm.HistoryFilter{IDs: []string{"1-99"}})
	requireRefusal(t, err, "no job ID")
	_, err = s.History(t.Context(), slurm.HistoryFilter{JobFilter: slurm.JobFilter{Users: []string{"nosuch"}}})
	requireRefusal(t, err, "knows no user nosuch;")
	_, err = s.History(t.Context(), slurm.HistoryFilter{LookBack: -time.Hour})
	requireRefusal(t, err, "cannot look back")
}

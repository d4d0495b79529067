package record

import (
	"bufio"
	"bytes"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/change"
	"github.com/clusterctl/clusterctl/pkg/statefile"
	"github.com/clusterctl/clusterctl/testdata/lab"
)

var me = statefile.Operator("")

// teamLog returns a log with a team, and its notes.
func teamLog(t testing.TB) (Log, *[]string) {
	var notes []string
	return Log{
		Dir:       t.TempDir(),
		Team:      statefile.NewShared(lab.TeamDir(t), time.Minute),
		Note:      func(message string) { notes = append(notes, message) },
		OnPrivate: func(cause error) { notes = append(notes, "private: "+cause.Error()) },
	}, &notes
}

func recordAt(second int64, id string, phase change.Phase) change.Record {
	return change.Record{Time: time.Unix(second, 0).UTC(), ID: id, Phase: phase, User: me, Nodes: nodeset.MustParse("n1")}
}

func summary(t *testing.T, log Log, f Filter) []string {
	t.Helper()
	changes, err := log.History(t.Context(), f)
	require.NoError(t, err)
	var lines []string
	for _, c := range changes {
		lines = append(lines, fmt.Sprint(c.ID, " ", c.Phase, " ", c.Time.Unix()))
	}
	return lines
}

func TestTeamLogOfVersion1(t *testing.T) {
	log, notes := teamLog(t)
	stored, err := os.ReadFile("testdata/team-audit-v1.jsonl")
	require.NoError(t, err)
	require.NoError(t, log.Team.Create(t.Context(), "somebody@host.jsonl", stored))

	changes, err := log.History(t.Context(), Filter{Context: "mine", Cluster: "c"})
	require.NoError(t, err)
	require.Len(t, changes, 2, "the cluster counts, and not the name of the context")
	assert.Equal(t, []string{"admin as " + me, "ticket 4711", "ECC errors"}, []string{changes[0].User, changes[0].Note, changes[0].Reason})
	assert.Equal(t, change.OK, changes[0].Outcome("exe02"))
	assert.Equal(t, me, changes[1].User, "the owner, whatever the record and the file's name say")
	assert.Empty(t, *notes)

	for user, want := range map[string]int{"admin": 1, me: 3, "admin as " + me: 1, "somebody": 0, "adm": 0} {
		assert.Len(t, summary(t, log, Filter{AllContexts: true, Users: []string{user}}), want, user)
	}
	for action, want := range map[string]int{"drain": 1, "power": 1, "Power-Off": 1, "power on": 0, "rain": 0} {
		assert.Len(t, summary(t, log, Filter{AllContexts: true, Actions: []string{action}}), want, action)
	}
}

func TestAStoredRecordSaysWhatWasRestarted(t *testing.T) {
	log, _ := teamLog(t)
	stored, err := os.ReadFile("testdata/team-audit-v1-restarted.jsonl")
	require.NoError(t, err)
	require.NoError(t, log.Team.Create(t.Context(), "somebody@host.jsonl", stored))

	changes, err := log.History(t.Context(), Filter{Cluster: "c"})
	require.NoError(t, err)
	require.Len(t, changes, 2)
	assert.Equal(t, "exe02", changes[0].Restarted.String())
	require.NotNil(t, changes[1].Restarted, "no restart differs from no word on restarts")
	assert.True(t, changes[1].Restarted.IsEmpty())
}

func TestChangesAreJoinedAcrossAnOutage(t *testing.T) {
	log, notes := teamLog(t)
	private := Log{Dir: log.Dir}
	outage := log
	outage.Team = statefile.NewShared(filepath.Join(t.TempDir(), "missing"), time.Minute)
	ctx := t.Context()
	require.NoError(t, private.Append(ctx, recordAt(1, "before", change.Refused)))
	require.NoError(t, log.Append(ctx, recordAt(2, "a", change.Started)))
	require.NoError(t, outage.Append(ctx, recordAt(3, "b", change.Started)))
	require.NoError(t, outage.Append(ctx, recordAt(4, "a", change.Finished)))
	require.NoError(t, log.Append(ctx, recordAt(5, "b", change.Finished)))
	// A write that was given up may arrive after all.
	require.NoError(t, outage.Append(ctx, recordAt(6, "twice", change.Refused)))
	require.NoError(t, log.Append(ctx, recordAt(6, "twice", change.Refused)))
	assert.Len(t, *notes, 3)

	assert.Equal(t, []string{"before refused 1", "a finished 2", "b finished 3", "twice refused 6"}, summary(t, log, Filter{}))
	assert.Equal(t, []string{"b finished 3", "twice refused 6"}, summary(t, log, Filter{Last: 2}))
	assert.Len(t, summary(t, outage, Filter{}), 4)
	assert.Contains(t, (*notes)[3], "left out the team's changes")
}

func TestAnOddFileCostsOnlyItself(t *testing.T) {
	log, notes := teamLog(t)
	require.NoError(t, log.Append(t.Context(), recordAt(1, "a", change.Refused)))
	outside := logOf(t, lineOf(t, "outside", change.Refused, "n1"))
	require.NoError(t, os.Symlink(outside.path(), log.Team.Path("link.jsonl")))
	require.NoError(t, log.Team.Create(t.Context(), "open.jsonl", []byte(lineOf(t, "open", change.Refused, "n1"))))
	require.NoError(t, os.Chmod(log.Team.Path("open.jsonl"), 0o660))
	require.NoError(t, log.Team.Create(t.Context(), "torn.jsonl", []byte(lineOf(t, "b", change.Refused, "n1")+`{"v":1,"ti`)))

	assert.Equal(t, []string{"a refused 1", "b refused 1000000000"}, summary(t, log, Filter{}))
	assert.Regexp(t, "link.jsonl is a link.*\n.*open.jsonl .* author is unknown.*\n.*torn.jsonl:2: damaged", strings.Join(*notes, "\n"))
}

func TestAHugeFileOfZerosIsNotReadToItsEnd(t *testing.T) {
	log, notes := teamLog(t)
	require.NoError(t, log.Team.Create(t.Context(), "huge.jsonl", []byte(lineOf(t, "a", change.Refused, "n1"))))
	if err := os.Truncate(log.Team.Path("huge.jsonl"), 1<<40); err != nil {
		t.Skip("no sparse files:", err)
	}
	assert.Equal(t, []string{"a refused 1000000000"}, summary(t, log, Filter{}))
	assert.Regexp(t, "left out the end of .*huge.jsonl", strings.Join(*notes, "\n"))
}

func TestAnUnsafeDirectoryIsRefused(t *testing.T) {
	log, _ := teamLog(t)
	require.NoError(t, os.Chmod(log.Team.Path(), 0o777))
	assert.ErrorIs(t, log.Append(t.Context(), recordAt(1, "a", change.Started)), statefile.ErrUnsafe)
	_, err := log.History(t.Context(), Filter{})
	assert.ErrorIs(t, err, statefile.ErrUnsafe)
	assert.Equal(t, []string{"a refused 1"}, summary(t, Log{Dir: log.Dir}, Filter{}))
}

// randomLog returns the records of that many changes, a minute apart, some of which last long
// or never end. Most are about a few of 10,000 nodes.
func randomLog(t testing.TB, seed uint64, changes int) []byte {
	random := rand.New(rand.NewPCG(seed, 1))
	actions := []string{"drain", "resume", "power cycle", "run uptime on", `run "quoted" on`}
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	var running []change.Record
	for i := range changes {
		now := time.Unix(1e9+60*int64(i), int64(seed)).UTC()
		first := 1 + random.IntN(9900)
		nodes := fmt.Sprintf("exe[%04d-%04d]", first, first+random.IntN(2)*random.IntN(100))
		started := change.Record{
			Time: now, ID: fmt.Sprintf("%08d%08d", seed, i), Phase: change.Started, User: []string{me, "admin as " + me}[i%2],
			Context: "prod", Cluster: "c", Action: actions[random.IntN(len(actions))], Nodes: nodeset.MustParse(nodes),
			Trace: "773eb9ff9b1e30e944bb301dba347828", Note: `ticket 4711, "nodes":"other"`,
		}
		require.NoError(t, encoder.Encode(line{Version: version, Record: started}))
		running = append(running, started)
		for len(running) > 0 && random.IntN(3) > 0 {
			j := random.IntN(len(running))
			finished := running[j]
			running = slices.Delete(running, j, j+1)
			finished.Time = now.Add(time.Second)
			finished.Phase = change.Finished
			finished.Outcomes = map[change.Outcome]nodeset.Set{change.OK: finished.Nodes}
			require.NoError(t, encoder.Encode(line{Version: version, Record: finished}))
		}
	}
	return text.Bytes()
}

func TestTheSieveChangesNoAnswer(t *testing.T) {
	text := randomLog(t, 1, 150)
	// With a space in front, no line has the form that the sieve judges.
	unsieved := bytes.ReplaceAll(text, []byte(`{"v":`), []byte(` {"v":`))
	filters := []Filter{
		{Nodes: new(nodeset.MustParse("exe[1000-4000]"))},
		{Users: []string{"admin"}, Actions: []string{"run", "drain"}},
		{Actions: []string{`"quoted"`}},
	}
	for minute := range 15 {
		filters = append(filters, Filter{Since: time.Unix(1e9+600*int64(minute), 0)})
	}
	for _, f := range filters {
		f.AllContexts = true
		want, err := readChanges(t.Context(), bufio.NewReader(bytes.NewReader(unsieved)), query{Filter: f})
		require.NoError(t, err)
		got, err := readChanges(t.Context(), bufio.NewReader(bytes.NewReader(text)), query{Filter: f})
		require.NoError(t, err)
		require.NotEmpty(t, want.changes)
		assert.Equal(t, want.changes, got.changes, "%+v", f)
	}
}

func cpuTime(b *testing.B) time.Duration {
	var usage unix.Rusage
	require.NoError(b, unix.Getrusage(unix.RUSAGE_SELF, &usage))
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

func BenchmarkTeamOf20WithAMillionRecords(b *testing.B) {
	const writers, changes = 20, 25_000
	log, _ := teamLog(b)
	for writer := range writers {
		require.NoError(b, log.Team.Create(b.Context(), fmt.Sprint(writer, ".jsonl"), randomLog(b, uint64(writer), changes)))
	}
	for name, f := range map[string]Filter{
		"one node":   {Nodes: new(nodeset.MustParse("exe0707"))},
		"last 20":    {Last: 20},
		"last hours": {Since: time.Unix(1e9+60*(changes-120), 0)},
	} {
		f.Cluster = "c"
		b.Run(name, func(b *testing.B) {
			before := cpuTime(b)
			for b.Loop() {
				found, err := log.History(b.Context(), f)
				require.NoError(b, err)
				require.NotEmpty(b, found)
			}
			b.ReportMetric((cpuTime(b)-before).Seconds()/float64(b.N), "cpu-s/op")
		})
	}
}

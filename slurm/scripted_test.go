package slurm_test

import (
	"context"
	"errors"
	"fmt"
	"io"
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
	"github.com/clusterctl/clusterctl/slurm"
)

// An answer is what a scripted program gives. In out, ¦ stands for the marker.
type answer struct {
	out, said string
	exit      int
	err       error
}

// scripted is a Slurm that says what neither the real nor the simulated one can
// be made to.
type scripted func(argv []string) answer

var marker = regexp.MustCompile(`<\w+>`)

func (s scripted) Run(_ context.Context, _ transport.Target, c transport.Command) (int, error) {
	if err := c.Check(); err != nil {
		return 0, err
	}
	a := s(withoutEnvironment(c.Argv))
	_, _ = io.WriteString(c.Stdout, strings.ReplaceAll(a.out, "¦", marker.FindString(strings.Join(c.Argv, " "))))
	_, _ = io.WriteString(c.Stderr, a.said)
	return a.exit, a.err
}

func (s scripted) client() *slurm.Client { return clientWith(slurm.Options{Runner: s, Target: login}) }

// prints returns a client of which one program prints something.
func prints(program, out string) *slurm.Client {
	return scripted(func(argv []string) answer {
		switch command := strings.Join(argv, " "); {
		case strings.Contains(command, "show config"):
			return answer{out: "ClusterName = lab\n"}
		case argv[0] == program && !strings.Contains(command, "NodeHost"):
			return answer{out: out}
		}
		return answer{}
	}).client()
}

func nodeRow(name, state, reason string) string {
	return name + "¦" + state + "¦main¦0/2/0/2¦1000¦(null)¦(null)¦root¦1700000000¦" + reason + "¦(null)¦(null)¦\n"
}

func jobRow(id, nodes string) string {
	return id + "¦RUNNING¦user01¦proj¦main¦1¦64¦" + nodes + "¦1700000000¦1700000060¦1700086460¦5:03¦1-00:00:00¦simulation¦None¦" +
		"cpu=64¦N/A¦N/A¦N/A¦1¦\n"
}

func TestLongValuesAreWhole(t *testing.T) {
	nodes, err := prints("sinfo", nodeRow("gpu-h100-rack12-node0007", "idle", "x")).Nodes(t.Context(), slurm.NodeFilter{})
	require.NoError(t, err)
	assert.Equal(t, "gpu-h100-rack12-node0007", nodes[0].Name)

	many := set("gpu-h100-rack[01-30]-node0007")
	require.Greater(t, len(many.Hostlist()), 600)
	jobs, err := prints("squeue", jobRow("7", many.Hostlist())).Jobs(t.Context(), slurm.JobFilter{})
	require.NoError(t, err)
	assert.True(t, many.Equal(jobs[0].Nodes))
}

func TestJobsAreSortedAndCounted(t *testing.T) {
	var out strings.Builder
	for _, id := range []string{"100", "9_[20-29,40-60:10%3]", "9_10", "9_2", "12+1", "12+0"} {
		out.WriteString(jobRow(id, ""))
	}
	jobs, err := prints("squeue", out.String()).Jobs(t.Context(), slurm.JobFilter{})
	require.NoError(t, err)
	assert.Equal(t, []string{"9_2", "9_10", "9_[20-29,40-60:10%3]", "12+0", "12+1", "100"}, ids(jobs))
	assert.Equal(t, 13, jobs[2].Count)
	assert.Equal(t, 5*time.Minute+3*time.Second, jobs[0].Elapsed)
}

func TestUnreadableRowsAreErrors(t *testing.T) {
	good := jobRow("1", "exe1")
	for _, out := range []string{
		good + good[:len(good)/2],
		strings.TrimSuffix(good, "\n"),
		"Welcome!\n" + good,
		good + "Goodbye\n",
		strings.Replace(good, "¦64¦", "¦1K¦", 1),
		strings.Replace(good, "¦5:03¦", "¦5¦", 1),
		strings.Replace(good, "¦1700000000¦", "¦Ystday 10:00¦", 1),
		strings.Replace(good, "¦None", "", 1) + good,
		jobRow("1", "exe[1-"),
		jobRow("x", ""),
		jobRow("1_[1-3,...]", ""),
	} {
		jobs, err := prints("squeue", out).Jobs(t.Context(), slurm.JobFilter{})
		require.ErrorContains(t, err, "cannot read what squeue on login01 printed: row ", out)
		assert.Empty(t, jobs)
	}
}

func TestReservationCommentForgesNoRow(t *testing.T) {
	row := func(name, mark string) string {
		return "ReservationName=" + name + " StartTime=1700000000" + mark + " EndTime=1700003600" + mark +
			" Duration=01:00:00 Nodes=exe[1-2] NodeCnt=2 Flags=MAINT Users=root Accounts=(null) State=ACTIVE"
	}
	out := row("a b", "¦") + " Comment=x Nodes=exe9\n" + row("forged", "") + "\n" + row("c", "¦") + "\n"
	found, err := prints("scontrol", out).Reservations(t.Context())
	require.NoError(t, err)
	require.Len(t, found, 2)
	assert.Equal(t, []string{"a b", "exe[1-2]", "c"}, []string{found[0].Name, found[0].Nodes.String(), found[1].Name})

	_, err = prints("scontrol", row("a", "")+"\n").Reservations(t.Context())
	require.ErrorContains(t, err, "is no reservation")
}

func TestDescriptionThatImitatesARowIsAnError(t *testing.T) {
	const description = "x|a|a\nroot||forged|root|root|forged|root|root\na||o|a|a|y"
	_, err := scripted(func(argv []string) answer {
		switch command := strings.Join(argv, " "); {
		case strings.Contains(command, "show config"):
			return answer{out: "ClusterName = lab\n"}
		case strings.Contains(command, "show account"):
			return answer{out: "a||o|a|a|" + description + "|a|a\n"}
		}
		return answer{}
	}).client().Accounts(t.Context())
	require.ErrorContains(t, err, "cannot be told apart")
}

func TestJobCheckFailsClosed(t *testing.T) {
	for state, refusal := range map[string]string{
		"idle": "", "idle+drain": "", "down+not_responding": "", "IDLE+DYNAMIC_NORM+PLANNED": "", "down~": "",
		"allocated": "has jobs", "MIXED+DRAIN": "has jobs", "mixed-": "has jobs", "idle+completing": "has jobs",
		"down+completing": "has jobs", "draining": "has jobs", "failing": "has jobs", "allocated+maintenance": "has jobs",
		"IDLE+NEWFLAG": "does not rule out", "unknown": "does not rule out", "error": "does not rule out", "": "does not rule out",
	} {
		check := slurm.JobCheck{Client: prints("sinfo", nodeRow("exe1", state, "x")), NotInSlurm: true}
		notes, err := check.Check(t.Context(), set("exe1"))
		assert.Empty(t, notes)
		if refusal == "" {
			require.NoError(t, err, state)
			continue
		}
		requireRefusal(t, err, refusal)
		check.LoseJobs = true
		notes, err = check.Check(t.Context(), set("exe1"))
		require.NoError(t, err)
		assert.Contains(t, strings.Join(notes, "\n"), "exe1")
	}

	lost := fault.Mark(fault.Errorf(fault.Unreachable, "fell silent"), fault.ErrOutcomeUnknown)
	for _, a := range []answer{{err: lost}, {exit: 127, said: "sinfo: not found"}, {out: "garbage\n"}} {
		_, err := slurm.JobCheck{
			Client:     scripted(func([]string) answer { return a }).client(),
			NotInSlurm: true,
		}.Check(t.Context(), set("exe1"))
		requireRefusal(t, err, "Slurm cannot say whether exe1 has jobs")
		assert.NoError(t, fault.Delivery(err), "no change was under way")
	}
	interrupted := scripted(func([]string) answer { return answer{err: context.Canceled} }).client()
	_, err := slurm.JobCheck{Client: interrupted, LoseJobs: true}.Check(t.Context(), set("exe1"))
	assert.Equal(t, fault.Interrupted, fault.Of(err))
	_, err = slurm.JobCheck{}.Check(t.Context(), set("exe1"))
	requireRefusal(t, err, "no Slurm client")
}

func TestFailedDrainIsReadBack(t *testing.T) {
	refused := answer{exit: 1, said: "slurm_update error: Invalid node name specified"}
	timedOut := answer{exit: 1, said: "slurm_update error: Socket timed out on send/recv operation"}
	half := answer{out: nodeRow("exe1", "idle+drain", "a test") + nodeRow("exe2", "idle+drain", "older")}
	for name, c := range map[string]struct {
		update, after answer
		want          map[change.Outcome]string
	}{
		"part way":          {refused, half, map[change.Outcome]string{change.OK: "exe1", change.Failed: "exe2"}},
		"no second look":    {refused, timedOut, map[change.Outcome]string{change.Unknown: "exe[1-2]"}},
		"still to come":     {timedOut, half, map[change.Outcome]string{change.OK: "exe1", change.Unknown: "exe2"}},
		"a lost connection": {answer{err: errors.New("EOF")}, half, map[change.Outcome]string{change.OK: "exe1", change.Unknown: "exe2"}},
		"no program":        {answer{exit: 127}, half, map[change.Outcome]string{change.NotSent: "exe[1-2]"}},
	} {
		updates := 0
		client := scripted(func(argv []string) answer {
			switch {
			case argv[0] == "scontrol":
				updates++
				return c.update
			case updates > 0:
				return c.after
			}
			return answer{out: nodeRow("exe1", "idle", "") + nodeRow("exe2", "idle", "")}
		}).client()
		got := map[change.Outcome]string{}
		gate := change.Gate{Audit: func(_ context.Context, r change.Record) error {
			for outcome, nodes := range r.Outcomes {
				got[outcome] = nodes.String()
			}
			return nil
		}}
		plan, err := client.PlanDrain(t.Context(), gate, set("exe[1-2]"), "a test")
		require.NoError(t, err)
		_, err = plan.Apply(t.Context(), change.Yes)
		require.ErrorContains(t, err, "scontrol on login01", name)
		assert.Equal(t, c.want, got, name)
		assert.Equal(t, 1, updates, name)
	}
}

// unfoldable returns nodes whose list takes over 50 bytes for each.
func unfoldable(count int) nodeset.Set {
	return set(fmt.Sprintf("a-name-that-slurm-cannot-fold-[1-%d]-because-of-its-suffix", count))
}

func TestLongListStopsAtTheFirstFailure(t *testing.T) {
	nodes := unfoldable(5000)
	var listing strings.Builder
	for name := range nodes.All() {
		listing.WriteString(nodeRow(name, "idle", ""))
	}
	updates := 0
	client := scripted(func(argv []string) answer {
		if argv[0] == "sinfo" {
			return answer{out: listing.String()}
		}
		updates++
		return answer{exit: updates - 1}
	}).client()
	plan, err := client.PlanDrain(t.Context(), change.Gate{}, nodes, "a test")
	require.NoError(t, err)
	parts := plan.Preview().Actions
	require.Len(t, parts, 3)
	assert.True(t, nodes.Equal(parts[0].Nodes.Union(parts[1].Nodes, parts[2].Nodes)))

	results, err := plan.Apply(t.Context(), change.Yes)
	require.Error(t, err)
	assert.Equal(t, 2, updates)
	assert.True(t, results.Failed().Equal(parts[1].Nodes.Union(parts[2].Nodes)))
	assert.Equal(t, fault.ErrNotTried, fault.Delivery(results[len(results)-1].Err))
}

func TestHalfDoneUserIsNotCalledUnsent(t *testing.T) {
	_, ssh := simulate(t, 4)
	c := clientWith(slurm.Options{
		Target: login,
		Runner: intercept{ssh, "modify", answer{exit: 1, said: "error: failed to open persistent connection"}},
	})
	plan, err := c.PlanAddUser(t.Context(), change.Gate{}, slurm.NewUser{Name: "demo", DefaultAccount: "root", Account: "root"})
	require.NoError(t, err)
	_, err = plan.Apply(t.Context(), change.Yes)
	require.ErrorContains(t, err, "add user Name=demo Cluster=demo Account=root was done, but then")
	assert.NoError(t, fault.Delivery(err))
}

// intercept answers itself for the commands that have a word.
type intercept struct {
	transport.Runner
	word string
	with answer
}

func (i intercept) Run(ctx context.Context, t transport.Target, c transport.Command) (int, error) {
	if strings.Contains(strings.Join(c.Argv, " "), i.word) {
		return scripted(func([]string) answer { return i.with }).Run(ctx, t, c)
	}
	return i.Runner.Run(ctx, t, c)
}

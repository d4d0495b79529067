package slurm_test

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/change"
	"github.com/clusterctl/clusterctl/pkg/fault"
	"github.com/clusterctl/clusterctl/pkg/transport"
	"github.com/clusterctl/clusterctl/slurm"
)

var set = nodeset.MustParse

// A site is a Slurm for the suite, real or simulated: exe[0001-0004], the partitions
// main and debug (the last two nodes), and an administrator in the account proj.
// The suite sets it up and reads it back with Slurm's clients.
type site struct {
	*slurm.Client
	traits
	direct transport.Runner
	calls  *recorder
	target transport.Target
}

// traits are what differs between sites.
type traits struct {
	cluster      string
	user         string    // who runs the clients
	admin        string    // in proj
	logins       [2]string // that Slurm does not know yet
	cpus, memory int       // of a node
}

func clientWith(o slurm.Options) *slurm.Client {
	client, err := slurm.New(o)
	if err != nil {
		panic(err)
	}
	return client
}

// with returns the site with a client that has more options.
func (s site) with(o slurm.Options) site {
	o.Runner = s.calls
	o.Target = s.target
	s.Client = clientWith(o)
	return s
}

func newSite(t *testing.T, r transport.Runner, target transport.Target, has traits) site {
	calls := &recorder{Runner: r}
	s := site{clientWith(slurm.Options{Runner: calls, Target: target}), has, r, calls, target}
	t.Cleanup(func() { s.reset(t) })
	return s
}

type behaviour struct {
	name string
	test func(*testing.T, site)
}

// These two suites are what the real Slurm and the simulated one share.
var controllerSuite = []behaviour{
	{"nodes", testNodes},
	{"foreign reasons", testForeignReasons},
	{"drain and resume", testDrainAndResume},
	{"earlier reasons", testEarlierReasons},
	{"reasons that change after the preview", testReasonChangesAfterPreview},
	{"comments", testComments},
	{"reasons read back", testReasonsReadBack},
	{"refused drains", testRefusedDrains},
	{"a resume that fails part way", testPartialResume},
	{"queue", testQueue},
	{"job check", testJobCheck},
	{"history", testHistory},
	{"partitions", testPartitions},
	{"reservations", testReservations},
}

var databaseSuite = []behaviour{
	{"accounts", testAccounts},
	{"foreign descriptions", testForeignDescriptions},
	{"users", testUsers},
	{"refused accounting", testRefusedAccounting},
}

func (s site) try(argv ...string) (string, error) {
	output, err := transport.Output(context.Background(), s.direct, s.target, argv[0], transport.Command{Argv: argv})
	return strings.TrimSuffix(string(output), "\n"), err
}

func (s site) sh(t *testing.T, argv ...string) string {
	t.Helper()
	output, err := s.try(argv...)
	require.NoError(t, err)
	return output
}

// node returns one of sinfo's fields.
func (s site) node(t *testing.T, name, field string) string {
	t.Helper()
	return s.sh(t, "sinfo", "--noheader", "--Node", "--partition=main", "--nodes="+name, "--Format="+field+":")
}

// table returns what sacctmgr shows.
func (s site) table(t *testing.T, what ...string) []string {
	t.Helper()
	rows := strings.Split(s.sh(t, append([]string{"sacctmgr", "--noheader", "--parsable2", "show"}, what...)...), "\n")
	slices.Sort(rows)
	return rows
}

func (s site) submit(t *testing.T, script string, options ...string) string {
	t.Helper()
	return s.sh(t, append([]string{"sbatch", "--parsable", "--output=/dev/null", "--chdir=/", "--wrap=" + script}, options...)...)
}

// start returns the ID of a job that runs until the test ends.
func (s site) start(t *testing.T, options ...string) string {
	t.Helper()
	id := s.submit(t, "exec sleep 600", options...)
	await(t, "job "+id+" runs", func() bool {
		return s.sh(t, "squeue", "--noheader", "--jobs="+id, "--Format=State:") == "RUNNING"
	})
	return id
}

// tasks returns the option for as many tasks as fill so many nodes.
func (s site) tasks(nodes int) string { return fmt.Sprint("--ntasks=", nodes*s.cpus) }

// reset ends all jobs and puts every node back into service.
func (s site) reset(t *testing.T) {
	s.sh(t, "scancel", "--user="+s.user)
	await(t, "all nodes are idle", func() bool {
		_, _ = s.try("scontrol", "update", "NodeName=exe[0001-0004]", "State=RESUME") // fails for those in service
		queue := s.sh(t, "squeue", "--noheader", "--Format=State:")
		return queue == "" && s.node(t, "exe[0001-0004]", "StateComplete") == "idle\nidle\nidle\nidle"
	})
}

func await(t *testing.T, what string, condition func() bool) {
	t.Helper()
	for deadline := time.Now().Add(2 * time.Minute); !condition(); time.Sleep(50 * time.Millisecond) {
		require.True(t, time.Now().Before(deadline), "gave up waiting until %s", what)
	}
}

// apply returns what applies a change that must succeed, given the results of planning it.
func apply[T any](t *testing.T) func(*change.Plan[T], error) T {
	return func(plan *change.Plan[T], err error) T {
		t.Helper()
		require.NoError(t, err)
		result, err := plan.Apply(t.Context(), change.Yes)
		require.NoError(t, err)
		return result
	}
}

func requireRefusal(t *testing.T, err error, phrase string) {
	t.Helper()
	require.ErrorContains(t, err, phrase)
	require.Equal(t, fault.Usage, fault.Of(err), "%v", err)
}

// A recorder keeps the commands that pass through it, without their environment.
type recorder struct {
	transport.Runner
	mu       sync.Mutex
	commands [][]string
}

func withoutEnvironment(argv []string) []string {
	return argv[slices.IndexFunc(argv, func(word string) bool {
		return strings.HasPrefix(word, "SLURM_BITSTR_LEN=")
	})+1:]
}

func (r *recorder) Run(ctx context.Context, t transport.Target, c transport.Command) (int, error) {
	r.mu.Lock()
	r.commands = append(r.commands, withoutEnvironment(c.Argv))
	r.mu.Unlock()
	return r.Runner.Run(ctx, t, c)
}

// changes returns the commands so far that were not reads.
func (r *recorder) changes() [][]string {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(r.commands), func(argv []string) bool {
		return argv[0] != "scontrol" && argv[0] != "sacctmgr" || slices.Contains(argv, "show")
	})
}

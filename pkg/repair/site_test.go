package repair_test

import (
	"context"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/change"
	"github.com/clusterctl/clusterctl/pkg/check"
	"github.com/clusterctl/clusterctl/pkg/cluster"
	"github.com/clusterctl/clusterctl/pkg/clustertest"
	"github.com/clusterctl/clusterctl/pkg/repair"
	"github.com/clusterctl/clusterctl/pkg/transport"
	"github.com/clusterctl/clusterctl/slurm"
)

// A site is a simulated cluster with one check, whose findings the test decides.
type site struct {
	*cluster.Cluster
	t       *testing.T
	sim     *clustertest.Cluster
	slurm   *slurm.Client
	options cluster.Options

	mu     sync.Mutex
	faults map[string]nodeFault
}

// A nodeFault is a finding that lasts until the node has had a change whose text holds curedBy.
type nodeFault struct {
	finding check.Finding
	curedBy string
}

func newSite(t *testing.T, nodes int) *site {
	sim, err := clustertest.Start(clustertest.Options{Nodes: nodes, RebootTime: time.Millisecond, SignHostKeys: true})
	require.NoError(t, err)
	t.Cleanup(func() { _ = sim.Close() })
	s := &site{t: t, sim: sim, faults: map[string]nodeFault{}}
	s.options = cluster.Options{Paths: []string{sim.ConfigDir()}, LoopbackOnly: true, StateDir: t.TempDir() + "/state"}
	s.open()
	return s
}

// open opens the site anew, with more settings.
func (s *site) open(settings ...string) {
	s.options.Set = append(s.options.Set, settings...)
	opened, err := cluster.Open(s.t.Context(), s.options)
	require.NoError(s.t, err)
	s.t.Cleanup(func() { _ = opened.Close() })
	s.Cluster = opened
	s.slurm, err = opened.Slurm()
	require.NoError(s.t, err)
}

func (s *site) drain(nodes, reason string) {
	require.NoError(s.t, s.slurm.SetReason(s.t.Context(), nodeset.MustParse(nodes), reason))
}

// fail drains a node, and has its check fail.
func (s *site) fail(node string, remedy check.Remedy, curedBy string) {
	s.find(node, check.Finding{Severity: check.Failed, Remedy: remedy, Evidence: "it is broken"}, curedBy)
}

func (s *site) find(node string, finding check.Finding, curedBy string) {
	s.drain(node, "NHC: broken")
	s.mu.Lock()
	defer s.mu.Unlock()
	s.faults[node] = nodeFault{finding: finding, curedBy: curedBy}
}

func (s *site) judge(output check.Output) []check.Finding {
	s.mu.Lock()
	defer s.mu.Unlock()
	fault, isFaulty := s.faults[output.Node]
	if !isFaulty || slices.Contains(s.restarts(output.Node), fault.curedBy) {
		return []check.Finding{{Severity: check.OK}}
	}
	return []check.Finding{fault.finding}
}

// restarts returns how a node was restarted so far: "reboot", "cycle" or "reset".
func (s *site) restarts(node string) []string {
	var restarts []string
	for _, c := range s.sim.Changes() {
		text := strings.ToLower(c.String())
		switch {
		case c.Kind == "slurm" || !strings.Contains(text, node):
		case strings.Contains(text, "reboot"):
			restarts = append(restarts, "reboot")
		case strings.Contains(text, "cycle"):
			restarts = append(restarts, "cycle")
		case strings.Contains(text, "restart"):
			restarts = append(restarts, "reset")
		}
	}
	return restarts
}

func (s *site) repair() repair.Repair {
	own := check.Check{Name: "own", Script: "true", Judge: s.judge}
	options := repair.Options{User: "root", Checks: []check.Check{own}, Verify: []string{"own"}, MaxRepairs: 100, WaitTimeout: time.Minute}
	return repair.Repair{Site: s.Cluster, Options: options}
}

// run returns the nodes of a repair of the whole site by their names.
func (s *site) run(ctx context.Context, r repair.Repair) (map[string]repair.Node, error) {
	plan, err := r.Plan(ctx, s.Nodes())
	require.NoError(s.t, err)
	result, err := plan.Apply(ctx, change.Yes)
	nodes := map[string]repair.Node{}
	for _, n := range result.Nodes {
		nodes[n.Name] = n
	}
	return nodes, err
}

// reasons returns the reason of each node that is out of service.
func (s *site) reasons() map[string]string {
	nodes, err := s.slurm.Nodes(s.t.Context(), slurm.NodeFilter{})
	require.NoError(s.t, err)
	reasons := map[string]string{}
	for _, n := range nodes {
		if n.State.OutOfService() {
			reasons[n.Name] = n.Reason.Text
		}
	}
	return reasons
}

// onLogin runs one of Slurm's clients.
func (s *site) onLogin(argv ...string) {
	s.on("login01", argv...)
}

func (s *site) on(host string, argv ...string) {
	target := s.Target(host, cluster.Access{User: "root"})
	_, err := transport.Output(s.t.Context(), s.Runner(), target, argv[0], transport.Command{Argv: argv})
	require.NoError(s.t, err)
}

package provision_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/clusterctl/clusterctl/bmc"
	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/change"
	"github.com/clusterctl/clusterctl/pkg/cluster"
	"github.com/clusterctl/clusterctl/pkg/clustertest"
	"github.com/clusterctl/clusterctl/pkg/fault"
	"github.com/clusterctl/clusterctl/pkg/transport"
	"github.com/clusterctl/clusterctl/provision"
)

func TestReinstallResetsOneNodeAndPowersOnTheOther(t *testing.T) {
	s := newSite(t, 2)
	_, err := s.serviceProcessor("exe0002").SetPower(t.Context(), bmc.PowerRequest{Action: bmc.PowerOff})
	require.NoError(t, err)
	old := s.recordedKey("exe0001")

	_, err = s.apply(t.Context(), s.workflow(wholeReinstall))
	require.NoError(t, err)
	assert.Equal(t, []string{"reset 1 ForceRestart"}, s.resets("exe0001"))
	assert.Equal(t, []string{"reset 1 ForceOff", "reset 1 On"}, s.resets("exe0002"))
	assert.NotContains(t, []string{old, ""}, s.recordedKey("exe0001"))
	for node := range s.nodes.All() {
		assert.True(t, s.hasSecret(node))
		assert.False(t, s.armed(node))
		assert.Contains(t, s.sim.Changes(), clustertest.Change{Host: node, Kind: clustertest.CincRan})
	}
}

func TestReinstallSendsNothingToAnUnknownKey(t *testing.T) {
	for _, keep := range []bool{false, true} {
		s := newSite(t, 1)
		old := s.recordedKey("exe0001")
		results, err := s.apply(t.Context(), s.workflow(provision.ReinstallOptions{Wait: true, KeepHostKeys: keep}))
		require.ErrorIs(t, err, fault.ErrTrust)
		assert.Equal(t, provision.StageRecordKey, results[0].Value.StoppedAt)
		assert.ErrorContains(t, results[0].Err, "SHA256:")
		assert.Empty(t, s.sim.Host("exe0001").Commands())
		assert.Equal(t, map[bool]string{true: old}[keep], s.recordedKey("exe0001"))
	}
}

// stage does some work for all nodes at once.
func stage(name string, work func(context.Context) error) provision.Stage {
	return provision.Stage{
		Name: name,
		Prepare: func(context.Context, nodeset.Set) (provision.Step, error) {
			return provision.Step{All: func(ctx context.Context, _ []*provision.Node) error { return work(ctx) }}, nil
		},
	}
}

func TestReinstallTrustsAKeyThatIsOnFile(t *testing.T) {
	s := newSite(t, 1)
	w, err := s.workflow(provision.ReinstallOptions{
		Wait:         true,
		KeepHostKeys: true,
	}).After(provision.StageWait, stage("learn the key", func(ctx context.Context) error {
		keys, err := s.SSH().ScanKeys(ctx, s.Target("exe0001", cluster.Access{}))
		return errors.Join(err, s.SSH().RecordKeys(ctx, keys))
	}))
	require.NoError(t, err)
	_, err = s.apply(t.Context(), w)
	require.NoError(t, err)
	assert.True(t, s.hasSecret("exe0001"))
}

func TestReinstallDoesNotTakeTheOldSystemForTheNew(t *testing.T) {
	for _, keep := range []bool{false, true} {
		s := newSite(t, 1)
		o := wholeReinstall
		o.KeepHostKeys = keep
		o.WaitTimeout = 300 * time.Millisecond
		w, err := s.workflow(o).Before(provision.StageReset, stage("firmware drops the override", func(ctx context.Context) error {
			_, err := s.serviceProcessor("exe0001").SetBoot(ctx, bmc.BootRequest{Source: bmc.BootNone})
			return err
		}))
		require.NoError(t, err)
		results, err := s.apply(t.Context(), w)
		require.ErrorIs(t, err, fault.ErrTimeout)
		assert.Equal(t, provision.StageWait, results[0].Value.StoppedAt)
		assert.ErrorContains(t, results[0].Err, "clusterctl boot unset exe0001", "its link is still there")
		assert.False(t, s.hasSecret("exe0001"))
	}
}

func TestReinstallRefusesAllForOneNode(t *testing.T) {
	for want, setting := range map[string]string{
		"exe0002 has no boot path":  "bootPaths=[{nodes: exe0001, path: compute.ipxe}]",
		"exe0002 matches two rules": "bootPaths=[{nodes: '@compute', path: compute.ipxe}, {nodes: exe2, path: rescue.ipxe}]",
		"of exe0002, is not a file": "bootPaths=[{nodes: exe0001, path: compute.ipxe}, {nodes: exe0002, path: gone.ipxe}]",
		"cannot be written":         "services.pxesrv.root=/opt",
		"no-such-password":          "credentials.bmc.password={file: /no-such-password}",
		"no-such-secret":            "services.cinc.secrets=[{source: /no-such-secret, target: /etc/x, nodes: exe0002}]",
		"protected":                 "safety.protectedHosts=[exe0002]",
	} {
		s := newSite(t, 2, setting)
		_, err := s.workflow(wholeReinstall).Plan(t.Context(), s.Gate(), s.nodes)
		assert.ErrorContains(t, err, want)
		assert.Equal(t, fault.Usage, fault.Of(err), want)
		assert.Empty(t, s.sim.Changes(), want)
	}
}

// sabotaged calls trouble before or after the work of one stage, where it concerns exe0002.
func sabotaged(w provision.Workflow, i int, after bool, trouble func() error) provision.Workflow {
	around := func(work func() error) error {
		if after {
			if err := work(); err != nil {
				return err
			}
			return trouble()
		}
		if err := trouble(); err != nil {
			return err
		}
		return work()
	}
	prepare := w.Stages[i].Prepare
	w.Stages[i].Prepare = func(ctx context.Context, nodes nodeset.Set) (provision.Step, error) {
		step, err := prepare(ctx, nodes)
		all := step.All
		each := step.Each
		if all != nil {
			step.All = func(ctx context.Context, nodes []*provision.Node) error {
				return around(func() error { return all(ctx, nodes) })
			}
		} else {
			step.Each = func(ctx context.Context, n *provision.Node) error {
				if n.Name != "exe0002" {
					return each(ctx, n)
				}
				return around(func() error { return each(ctx, n) })
			}
		}
		return step, err
	}
	return w
}

func TestReinstallFaultsAtEveryStage(t *testing.T) {
	stages := newSite(t, 1).workflow(wholeReinstall).Stages
	require.Len(t, stages, 11)
	for i, broken := range stages {
		for _, how := range []struct{ interrupt, after bool }{{false, false}, {false, true}, {true, false}, {true, true}} {
			t.Run(fmt.Sprintf("%s interrupt=%t after=%t", broken.Name, how.interrupt, how.after), func(t *testing.T) {
				t.Parallel()
				s := newSite(t, 3, "safety.powerOnBatch=2", "safety.powerOnStagger=1ms")
				keys := map[string]string{}
				for node := range s.nodes.All() {
					keys[node] = s.recordedKey(node)
				}
				ctx, interrupt := context.WithCancel(t.Context())
				defer interrupt()
				results, err := s.apply(ctx, sabotaged(s.workflow(wholeReinstall), i, how.after, func() error {
					if !how.interrupt {
						return errors.New("broken")
					}
					interrupt()
					return nil
				}))
				if finished := how.interrupt && how.after && broken.Name == provision.StageCheck; !finished {
					require.Error(t, err)
				}
				for _, r := range results {
					resets := len(s.resets(r.Node))
					assert.LessOrEqual(t, resets, 1, r.Node)
					assert.False(t, s.armed(r.Node), r.Node)
					if resets == 0 {
						assert.Equal(t, keys[r.Node], s.recordedKey(r.Node), r.Node)
						assert.Error(t, r.Err, r.Node)
					} else {
						assert.NotErrorIs(t, r.Err, fault.ErrNotSent, "%s must not look safe to repeat", r.Node)
					}
					if r.Err == nil {
						assert.True(t, s.hasSecret(r.Node), r.Node)
					}
				}
			})
		}
	}
}

func TestReinstallNeverRepeatsAResetThatGotNoAnswer(t *testing.T) {
	s := newSite(t, 3, "safety.powerOnBatch=1", "safety.powerOnStagger=1ms")
	s.sim.BMC("exe0002").SetFault("POST", clustertest.BMCDrops)
	old := s.recordedKey("exe0003")
	results, err := s.apply(t.Context(), s.workflow(provision.ReinstallOptions{}))
	assert.Equal(t, fault.Unreachable, fault.Of(err))
	for i, want := range []change.Outcome{change.OK, change.Unknown, change.NotTried} {
		assert.Equal(t, want, change.OutcomeOf(results[i].Err))
		assert.False(t, s.armed(results[i].Node))
	}
	assert.Len(t, s.resets("exe0002"), 1)
	assert.Empty(t, s.resets("exe0003"))
	assert.Equal(t, old, s.recordedKey("exe0003"))
}

// jobsOn is a job check that goes by a function.
type jobsOn func(node string) bool

func (busy jobsOn) Check(_ context.Context, nodes nodeset.Set) ([]string, error) {
	return nil, busyNodes{nodes.Filter(busy)}.For(nodes)
}

// busyNodes is a [change.Refusal].
type busyNodes struct{ nodes nodeset.Set }

func (b busyNodes) Error() string { return b.nodes.String() + " has jobs" }

func (b busyNodes) For(nodes nodeset.Set) error {
	if found := b.nodes.Intersect(nodes); !found.IsEmpty() {
		return fault.Wrap(fault.Usage, busyNodes{found})
	}
	return nil
}

// guardMemory is longer than the guard shares an answer.
const guardMemory = 1100 * time.Millisecond

func TestReinstallSparesAJobThatStartsWhileTheQuestionWaits(t *testing.T) {
	t.Parallel()
	s := newSite(t, 3)
	r, err := s.Reinstall(cluster.Access{}, provision.ReinstallOptions{})
	require.NoError(t, err)
	busy := ""
	r.Jobs = jobsOn(func(node string) bool { return node == busy })
	w, err := r.Workflow()
	require.NoError(t, err)
	plan, err := w.Plan(t.Context(), s.Gate(), s.nodes)
	require.NoError(t, err)
	busy = "exe0002"
	results, _ := plan.Apply(t.Context(), change.Yes)
	for i, want := range []change.Outcome{change.OK, change.NotSent, change.OK} {
		assert.Equal(t, want, change.OutcomeOf(results[i].Err))
	}
	assert.Empty(t, s.sim.BMC("exe0002").Stats().Changes, "it is not even armed")
}

func TestAReinstallWithNoJobCheckSaysSo(t *testing.T) {
	s := newSite(t, 1)
	r, err := s.Reinstall(cluster.Access{}, provision.ReinstallOptions{})
	require.NoError(t, err)
	r.Jobs = nil
	w, err := r.Workflow()
	require.NoError(t, err)
	plan, err := w.Plan(t.Context(), s.Gate(), s.nodes)
	require.NoError(t, err)
	assert.Equal(t, []string{"whether jobs run on these nodes"}, plan.Preview().Unchecked)
}

func TestReinstallSparesAJobThatStartsWhileItsBatchWaits(t *testing.T) {
	t.Parallel()
	s := newSite(t, 3, "safety.powerOnBatch=1", "safety.powerOnStagger="+guardMemory.String())
	old := s.recordedKey("exe0002")
	r, err := s.Reinstall(cluster.Access{}, provision.ReinstallOptions{})
	require.NoError(t, err)
	r.Jobs = jobsOn(func(node string) bool { return node == "exe0002" && len(s.resets("exe0001")) > 0 })
	w, err := r.Workflow()
	require.NoError(t, err)
	results, _ := s.apply(t.Context(), w)
	for i, want := range []change.Outcome{change.OK, change.NotSent, change.OK} {
		assert.Equal(t, want, change.OutcomeOf(results[i].Err))
		assert.False(t, s.armed(results[i].Node))
	}
	assert.ErrorContains(t, results[1].Err, "exe0002 has jobs")
	assert.Empty(t, s.resets("exe0002"))
	assert.Equal(t, old, s.recordedKey("exe0002"))
}

func TestReinstallNamesTheNodesThatStayArmed(t *testing.T) {
	s := newSite(t, 3)
	w, err := s.workflow(provision.ReinstallOptions{}).Before(provision.StageReset, stage("outage", func(context.Context) error {
		s.sim.BMC("exe0002").SetFault("", clustertest.BMCBusy)
		return errors.Join(errors.New("the switch is down"), s.sim.Host("mgmt01").SetFault(clustertest.Down))
	}))
	require.NoError(t, err)
	_, err = s.apply(t.Context(), w)
	assert.ErrorContains(t, err, "run: clusterctl boot unset 'exe[0001-0003]'")
	assert.ErrorContains(t, err, "run: clusterctl bmc boot unset exe0002;")

	s.sim.BMC("exe0002").SetFault("", clustertest.BMCHealthy)
	require.NoError(t, s.sim.Host("mgmt01").SetFault(clustertest.Healthy))
	s = s.reopened()
	for node := range s.nodes.All() {
		assert.NotEmpty(t, s.links(node).Once)
		assert.Equal(t, node == "exe0002", s.overridden(node))
		assert.Empty(t, s.resets(node))
	}
}

func TestReinstallPutsAPersistentLinkBack(t *testing.T) {
	s := newSite(t, 2, "bootPaths=[{nodes: '@compute', path: compute.ipxe, static: true}]")
	pxe, err := s.PXE()
	require.NoError(t, err)
	plan, err := pxe.PlanSet(t.Context(), s.Gate(), nodeset.MustParse("exe0001"), provision.BootFile{Path: "rescue.ipxe", Persistent: true})
	require.NoError(t, err)
	_, err = plan.Apply(t.Context(), change.Yes)
	require.NoError(t, err)

	w, err := s.workflow(provision.ReinstallOptions{}).Before(provision.StageReset, stage("no", func(context.Context) error {
		return errors.New(s.links("exe0001").Persistent)
	}))
	require.NoError(t, err)
	results, _ := s.apply(t.Context(), w)
	assert.ErrorContains(t, results[0].Err, "compute.ipxe")
	assert.Equal(t, "/srv/pxesrv/boot/rescue.ipxe", s.links("exe0001").Persistent)
	assert.Empty(t, s.links("exe0002").Persistent)
}

// crash runs exe0001 until the work of a stage is done and not yet journalled, and
// returns the journal.
func (s *site) crash(at string) (options provision.NodeRunOptions) {
	prepared, err := s.workflow(wholeReinstall).Prepare(s.t.Context(), s.nodes)
	require.NoError(s.t, err)
	var facts []byte
	dead := make(chan struct{})
	go func() {
		defer close(dead)
		_, _ = prepared.Run(s.t.Context(), provision.NodeRunOptions{ // it never returns
			Node: "exe0001",
			Before: func(_ context.Context, n *provision.Node, _ provision.Stage) (err error) {
				facts, err = json.Marshal(n.Facts)
				return err
			},
			After: func(_ context.Context, _ *provision.Node, done provision.Stage, _ error) error {
				if done.Name == at {
					runtime.Goexit()
				}
				return nil
			},
		})
	}()
	<-dead
	require.NoError(s.t, json.Unmarshal(facts, &options.Facts))
	options.Node = "exe0001"
	options.From = at
	return options
}

func TestReinstallGoesOnInAnotherProcess(t *testing.T) {
	for _, at := range newSite(t, 1).workflow(wholeReinstall).Stages {
		t.Run(at.Name, func(t *testing.T) {
			t.Parallel()
			s := newSite(t, 2)
			options := s.crash(at.Name)
			if at.Irreversible {
				options.From = provision.StageWait
			}
			prepared, err := s.reopened().workflow(wholeReinstall).Prepare(t.Context(), s.nodes)
			require.NoError(t, err)
			_, err = prepared.Run(t.Context(), options)
			require.NoError(t, err)
			assert.Len(t, s.resets("exe0001"), 1)
			assert.True(t, s.hasSecret("exe0001"))
			assert.Empty(t, s.sim.BMC("exe0002").Stats().Changes)
		})
	}
}

func TestReinstallIsUndoneInAnotherProcess(t *testing.T) {
	s := newSite(t, 1)
	old := s.recordedKey("exe0001")
	options := s.crash(provision.StageForgetKeys)
	require.Empty(t, s.recordedKey("exe0001"))
	require.True(t, s.armed("exe0001"))

	prepared, err := s.reopened().workflow(wholeReinstall).Prepare(t.Context(), s.nodes)
	require.NoError(t, err)
	_, err = prepared.Undo(t.Context(), options)
	require.NoError(t, err)
	assert.Equal(t, old, s.recordedKey("exe0001"))
	assert.False(t, s.armed("exe0001"))
}

// planCost plans in a new process, and returns the connections and calls of the boot
// host and of Slurm's.
func (s *site) planCost(nodes nodeset.Set) (connections, calls [2]int) {
	count := func(sign int) {
		for i, host := range []string{"mgmt01", "login01"} {
			connections[i] += sign * s.sim.Host(host).Connections()
			calls[i] += sign * len(s.sim.Host(host).Commands())
		}
	}
	count(-1)
	fresh := s.reopened()
	r, err := fresh.Reinstall(cluster.Access{}, wholeReinstall)
	require.NoError(s.t, err)
	jobs := fresh.JobCheck()
	jobs.LoseJobs = true // the demo has some
	r.Jobs = jobs
	w, err := r.Workflow()
	require.NoError(s.t, err)
	_, err = w.Plan(s.t.Context(), fresh.Gate(), nodes)
	require.NoError(s.t, err)
	count(+1)
	return connections, calls
}

func TestPlanningCostsTheSameForAThousandNodes(t *testing.T) {
	s := newSite(t, 1000)
	_, few := s.planCost(nodeset.MustParse("exe[0001,0050]"))
	connections, many := s.planCost(s.nodes)
	assert.Equal(t, [2]int{1, 1}, connections)
	assert.Equal(t, few, many)
	assert.Equal(t, 1, many[0])
	for node := range s.nodes.All() {
		assert.Zero(t, s.sim.Host(node).Connections()+s.sim.BMC(node).Stats().Connections, node)
	}
}

func BenchmarkPlanReinstall1000(b *testing.B) {
	s := newSite(b, 1000)
	var connections, calls [2]int
	for b.Loop() {
		connections, calls = s.planCost(s.nodes)
	}
	b.ReportMetric(float64(connections[0]+connections[1]), "connections")
	b.ReportMetric(float64(calls[0]+calls[1]), "calls")
}

// A recordingRunner keeps the commands that it passes on, which must come one at a time.
type recordingRunner struct {
	transport.Runner
	commands []transport.Command
}

func (r *recordingRunner) Run(ctx context.Context, target transport.Target, c transport.Command) (int, error) {
	r.commands = append(r.commands, c)
	return r.Runner.Run(ctx, target, c)
}

func (r *recordingRunner) find(t *testing.T, text string) transport.Command {
	i := slices.IndexFunc(r.commands, func(c transport.Command) bool {
		return strings.Contains(strings.Join(c.Argv, " "), text)
	})
	require.GreaterOrEqual(t, i, 0, text)
	return r.commands[i]
}

func TestNoLimitKillsWhatAReinstallChanges(t *testing.T) {
	s := newSite(t, 1)
	r, err := s.Reinstall(cluster.Access{User: "root"}, wholeReinstall)
	require.NoError(t, err)
	sent := &recordingRunner{Runner: s.Runner()}
	r.Shell.Runner = sent
	r.Cinc.Runner = sent
	r.Booter.(*provision.PXE).Runner = sent
	w, err := r.Workflow()
	require.NoError(t, err)
	_, err = s.apply(t.Context(), w)
	require.NoError(t, err)

	for _, text := range []string{"cinc-solo", wholeReinstall.Check, "ln -sfT"} {
		assert.True(t, sent.find(t, text).RunToEnd, text)
	}
	assert.Zero(t, sent.find(t, "cinc-solo").Timeout)
	assert.NotZero(t, sent.find(t, "readlink").Timeout, "reads stay bounded")
}

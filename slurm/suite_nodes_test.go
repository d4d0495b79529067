package slurm_test

import (
	"context"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/clusterctl/clusterctl/fanout"
	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/change"
	"github.com/clusterctl/clusterctl/slurm"
)

type effects = fanout.Results[slurm.NodeChange]

func (s site) inState(t *testing.T, state string) string {
	t.Helper()
	filter, err := slurm.ParseStateFilter(state)
	require.NoError(t, err)
	nodes, err := s.Nodes(t.Context(), slurm.NodeFilter{State: filter})
	require.NoError(t, err)
	return nodes.Set().String()
}

func testNodes(t *testing.T, s site) {
	s.start(t, "--nodelist=exe0001", "--ntasks=1")
	s.start(t, "--nodelist=exe0002", s.tasks(1))
	s.sh(t, "scontrol", "update", "NodeName=exe[0001,0004]", "State=DRAIN", "Reason=fan")

	nodes, err := s.Nodes(t.Context(), slurm.NodeFilter{})
	require.NoError(t, err)
	require.Len(t, nodes, 4, "one row a node, whatever its partitions")
	assert.WithinDuration(t, time.Now(), nodes[0].Reason.Time, 10*time.Minute)
	assert.Equal(t, slurm.Node{
		Name:       "exe0001",
		State:      slurm.State{Base: slurm.Mixed, Flags: []slurm.Flag{slurm.Drain}},
		Partitions: []string{"main"},
		CPUs:       slurm.Usage{Allocated: 1, Other: s.cpus - 1, Total: s.cpus},
		MemoryMiB:  s.memory,
		Reason:     slurm.Reason{Text: "fan", User: s.user, Time: nodes[0].Reason.Time},
	}, nodes[0])
	assert.Equal(t, slurm.Node{
		Name:       "exe0003",
		State:      slurm.State{Base: slurm.Idle},
		Partitions: []string{"debug", "main"},
		CPUs:       slurm.Usage{Idle: s.cpus, Total: s.cpus},
		MemoryMiB:  s.memory,
	}, nodes[2])

	for state, want := range map[string]string{
		"alloc": "exe[0001-0002]", "idle": "exe0003", "drain": "exe[0001,0004]", "down": "", "defect": "exe[0001,0004]",
		"DRAINED": "exe0004", "drng": "exe0001", "mixed": "exe0001", "idle,allocated": "exe[0002-0003]", "idle+drain": "exe0004",
	} {
		assert.Equal(t, want, s.inState(t, state), state)
	}
	none, err := s.Nodes(t.Context(), slurm.NodeFilter{Nodes: new(set(""))})
	require.NoError(t, err)
	assert.Empty(t, none, "an empty selection is not every node")
	some, err := s.Nodes(t.Context(), slurm.NodeFilter{Nodes: new(set("exe[0002-0003],nosuch")), Partitions: []string{"debug"}})
	require.NoError(t, err)
	assert.Equal(t, "exe0003", some.Set().String())
	assert.Equal(t, []string{"debug", "main"}, some[0].Partitions)
}

func testForeignReasons(t *testing.T, s site) {
	reasons := []string{"fan 2 | ticket=41", "x\nexe0009|idle|main\n", "none", strings.Repeat("long ", 400) + "end"}
	for i, reason := range reasons {
		s.sh(t, "scontrol", "update", "NodeName=exe000"+string(rune('1'+i)), "State=DRAIN", "Reason="+reason)
	}
	nodes, err := s.Nodes(t.Context(), slurm.NodeFilter{})
	require.NoError(t, err)
	require.Len(t, nodes, 4)
	for i, n := range nodes {
		assert.Equal(t, reasons[i], n.Reason.Text)
	}
}

func testDrainAndResume(t *testing.T, s site) {
	job := s.start(t, "--nodelist=exe0001", s.tasks(1))
	s.sh(t, "scontrol", "update", "NodeName=exe0002", "State=DRAIN", "Reason=awaiting part")
	var records []change.Record
	gate := change.Gate{Audit: func(_ context.Context, r change.Record) error {
		records = append(records, r)
		return nil
	}}

	plan, err := s.PlanDrain(t.Context(), gate, set("exe[0001-0002]"), "kernel update")
	require.NoError(t, err)
	again, err := s.PlanDrain(t.Context(), gate, set("exe[0001-0002]"), "kernel update")
	require.NoError(t, err)
	assert.Equal(t, plan.Preview(), again.Preview())
	assert.Equal(t, []string{"the jobs on exe0001 run on until they end",
		"this keeps the earlier reason of exe0002, which a resume puts back: awaiting part"}, plan.Preview().Notes)
	assert.Empty(t, s.calls.changes(), "planning changes nothing")

	assert.Equal(t, effects{
		{Node: "exe0001", Value: slurm.NodeChange{Effect: slurm.Changed, Reason: "kernel update"}},
		{Node: "exe0002", Value: slurm.NodeChange{Effect: slurm.Changed, Reason: "kernel update (before: awaiting part)"}},
	}, apply[effects](t)(plan, nil))
	assert.Len(t, s.calls.changes(), 2)
	apply[effects](t)(s.PlanDrainReplacing(t.Context(), gate, set("exe[0001-0002]"), "kernel update"))
	assert.Equal(t, "exe[0001-0002]", records[1].Outcomes[change.OK].String())
	assert.Equal(t, "allocated+drain\nidle+drain\nidle\nidle", s.node(t, "exe[0001-0004]", "StateComplete"))
	assert.Equal(t, "RUNNING", s.sh(t, "squeue", "--noheader", "--jobs="+job, "--Format=State:"))

	s.sh(t, "scontrol", "update", "NodeName=exe0004", "State=DOWN", "Reason=no power")
	assert.Equal(t, "exe0004", s.inState(t, "down"))
	nodes, err := s.Nodes(t.Context(), slurm.NodeFilter{})
	require.NoError(t, err)
	groups := nodes.Reasons()
	require.Len(t, groups, 2)
	assert.Equal(t, "exe[0001-0002]", groups[0].Nodes.String())
	assert.Equal(t, "kernel update", groups[0].Reason)
	assert.Equal(t, []string{s.user}, groups[0].Users)

	assert.Equal(t, effects{
		{Node: "exe0002", Value: slurm.NodeChange{Effect: slurm.Changed}},
		{Node: "exe0003", Value: slurm.NodeChange{Effect: slurm.Unchanged}},
		{Node: "exe0004", Value: slurm.NodeChange{Effect: slurm.Changed}},
	}, apply[effects](t)(s.PlanResume(t.Context(), gate, set("exe[0002-0004]"))))
	assert.Equal(t, "kernel update\nnone\nnone\nnone", s.node(t, "exe[0001-0004]", "Reason"))
	assert.Equal(t, "exe[0002-0004]", s.inState(t, "idle"))

	assert.Equal(t, effects{{Node: "exe0003", Value: slurm.NodeChange{Effect: slurm.Unchanged}}},
		apply[effects](t)(s.PlanResume(t.Context(), gate, set("exe0003"))))
	assert.Len(t, s.calls.changes(), 4, "a node in service gets nothing")
}

func testReasonsReadBack(t *testing.T, s site) {
	for _, reason := range []string{
		`"quoted"`, `ends "q"`, `"`, `it's $(bad) ; \n %s * ` + "`x`", " padded ", "State=RESUME NodeName=ALL", "Lüfter 故障 🔥",
		"-h", "none", "INC-4711", "exe0001 lost a fan", strings.Repeat("ü", 200),
	} {
		apply[effects](t)(s.PlanDrainReplacing(t.Context(), change.Gate{}, set("exe0003"), reason))
		assert.Equal(t, reason, s.node(t, "exe0003", "Reason"))
	}
	assert.Equal(t, "exe0003", s.inState(t, "drain"))
}

func testRefusedDrains(t *testing.T, s site) {
	for reason, phrase := range map[string]string{
		"": "needs a reason", " \t": "needs a reason", strings.Repeat("x", 201): "201 characters", "a|b": `'|'`,
		"a\nb": `'\n'`, "a\x1b[2J": `'\x1b'`, "a\u0085b": "control", "a\u202eb": "control", "a\xffb": "UTF-8",
		"exe0001": "reads as nodes", "EXE2": "reads as nodes", "gpu[1-4]": "reads as nodes", "@rack1": "reads as nodes",
		"exe0001,exe0002": "reads as nodes", "exe0001 exe0002": "reads as nodes", "exe*": "reads as nodes", "ALL": "reads as nodes",
	} {
		_, err := s.PlanDrain(t.Context(), change.Gate{}, set("exe0003"), reason)
		requireRefusal(t, err, phrase)
	}
	for _, nodes := range []string{"ALL", "all", "pair", "main", "exe1", "exe[0003-0005]"} {
		_, err := s.PlanDrain(t.Context(), change.Gate{}, set(nodes), "a test")
		requireRefusal(t, err, "Slurm lists no node")
		_, err = s.PlanResume(t.Context(), change.Gate{}, set(nodes))
		requireRefusal(t, err, "Slurm lists no node")
	}
	_, err := s.PlanDrain(t.Context(), change.Gate{}, nodeset.Set{}, "a test")
	requireRefusal(t, err, "is empty")
	_, err = s.PlanDrain(t.Context(), change.Gate{Known: set("exe0001")}, set("exe0002"), "a test")
	requireRefusal(t, err, "not in the inventory")
	assert.Empty(t, s.calls.changes())
}

func testPartialResume(t *testing.T, s site) {
	s.sh(t, "scontrol", "update", "NodeName=exe[0001-0003]", "State=DRAIN", "Reason=fan")
	// Someone else is quicker, so scontrol fails, and yet all three are in service.
	quicker := func() { s.sh(t, "scontrol", "update", "NodeName=exe0002", "State=RESUME") }
	client := clientWith(slurm.Options{Runner: beforeUpdate{s.calls, quicker}, Target: s.target})
	plan, err := client.PlanResume(t.Context(), change.Gate{}, set("exe[0001-0003]"))
	require.NoError(t, err)
	assert.Len(t, apply[effects](t)(plan, nil), 3)
	assert.Empty(t, s.inState(t, "drain"))
	assert.Equal(t, "sinfo", s.calls.commands[len(s.calls.commands)-2][0], "the nodes were read back")
	assert.Len(t, s.calls.changes(), 1)
}

func testPartitions(t *testing.T, s site) {
	s.start(t, "--nodelist=exe0003", "--ntasks=1")
	s.sh(t, "scontrol", "update", "NodeName=exe0004", "State=DRAIN", "Reason=fan")
	partitions, err := s.Partitions(t.Context())
	require.NoError(t, err)
	require.Len(t, partitions, 2)
	assert.Equal(t, "exe[0003-0004]", partitions[0].Nodes.String())
	assert.Equal(t, slurm.Partition{
		Name:         "debug",
		Availability: slurm.PartitionUp,
		Nodes:        partitions[0].Nodes,
		MaxTime:      30 * time.Minute,
		MinNodes:     1,
		NodeUsage:    slurm.Usage{Allocated: 1, Other: 1, Total: 2},
		CPUs: slurm.Usage{
			Allocated: 1,
			Idle:      s.cpus - 1,
			Other:     s.cpus,
			Total:     2 * s.cpus,
		},
	}, partitions[0])

	partitions, err = s.Partitions(t.Context(), "main")
	require.NoError(t, err)
	require.Len(t, partitions, 1)
	assert.True(t, partitions[0].Default)
	assert.Equal(t, slurm.Unlimited, partitions[0].MaxTime)
	_, err = s.Partitions(t.Context(), "mian")
	requireRefusal(t, err, "it has debug, main")
}

func testReservations(t *testing.T, s site) {
	none, err := s.Reservations(t.Context())
	require.NoError(t, err)
	assert.Empty(t, none)
	job := s.start(t, "--nodelist=exe0001")
	s.start(t, "--nodelist=exe0002", "--time=10")

	start := time.Now().Add(48 * time.Hour).Truncate(time.Minute).UTC()
	window := slurm.NewReservation{Name: "power-work", Nodes: set("exe[0001-0002]"), Start: start, Duration: 25*time.Hour + time.Second}
	plan, err := s.PlanCreateReservation(t.Context(), change.Gate{}, window)
	require.NoError(t, err)
	assert.Contains(t, plan.Preview().Notes, "jobs on exe0001 may still run then ("+job+" of "+s.user+")")
	assert.Equal(t, slurm.Changed, apply[slurm.Effect](t)(plan, nil))
	assert.Contains(t, s.sh(t, "scontrol", "--oneliner", "show", "reservation"), " Duration=1-01:01:00 Nodes=exe[0001-0002] ")
	assert.Equal(t, slurm.Unchanged, apply[slurm.Effect](t)(s.PlanCreateReservation(t.Context(), change.Gate{}, window)))
	apply[slurm.Effect](t)(s.PlanCreateReservation(t.Context(), change.Gate{}, slurm.NewReservation{
		Name:     "today",
		Nodes:    set("exe0004"),
		Duration: time.Hour,
	}))

	found, err := s.Reservations(t.Context())
	require.NoError(t, err)
	require.Len(t, found, 2)
	assert.Equal(t, []any{"today", true}, []any{found[0].Name, found[0].Active})
	assert.Equal(t, slurm.Reservation{
		Name:  "power-work",
		Start: start,
		End:   start.Add(25*time.Hour + time.Minute),
		Nodes: set("exe[0001-0002]"),
		Flags: []string{"MAINT", "IGNORE_JOBS", "SPEC_NODES"},
		Users: []string{"root"},
	}, found[1])
	await(t, "exe0004 is in maintenance", func() bool { return s.inState(t, "maint") == "exe0004" })

	for phrase, spoil := range map[string]func(*slurm.NewReservation){
		"another reservation is named": func(w *slurm.NewReservation) { w.Nodes = set("exe0003") },
		"Slurm lists no node ALL": func(w *slurm.NewReservation) {
			w.Name = "new"
			w.Nodes = set("ALL")
		},
		"is no reservation name": func(w *slurm.NewReservation) { w.Name = "a Users=lab" },
		"cannot last": func(w *slurm.NewReservation) {
			w.Name = "new"
			w.Duration = 0
		},
		"has passed": func(w *slurm.NewReservation) {
			w.Name = "new"
			w.Start = time.Now().Add(-time.Hour)
		},
	} {
		bad := window
		spoil(&bad)
		_, err := s.PlanCreateReservation(t.Context(), change.Gate{}, bad)
		requireRefusal(t, err, phrase)
	}
	_, err = s.PlanDeleteReservation(t.Context(), change.Gate{}, "power")
	requireRefusal(t, err, "no reservation")
	_, err = s.PlanDeleteReservation(t.Context(), change.Gate{Known: set("exe0001")}, "today")
	requireRefusal(t, err, "exe0004 is not in the inventory")
	assert.Len(t, s.calls.changes(), 2)

	for _, name := range []string{"power-work", "today"} {
		assert.Equal(t, slurm.Changed, apply[slurm.Effect](t)(s.PlanDeleteReservation(t.Context(), change.Gate{}, name)))
	}
	assert.Equal(t, "No reservations in the system", s.sh(t, "scontrol", "--oneliner", "show", "reservation"))
}

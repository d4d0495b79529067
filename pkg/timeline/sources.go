package timeline

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/clusterctl/clusterctl/bmc"
	"github.com/clusterctl/clusterctl/fanout"
	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/cluster"
	"github.com/clusterctl/clusterctl/pkg/record"
	"github.com/clusterctl/clusterctl/slurm"
)

// failedStates leaves out jobs that were cancelled or ran out of time, which says nothing of a node.
var failedStates = []slurm.JobState{slurm.JobFailed, slurm.JobNodeFail, slurm.JobOutOfMemory, "boot_fail"}

// A reader is the state of one [Read]. Its sources run at once.
type reader struct {
	site *cluster.Cluster
	// timeline has the nodes and the period.
	timeline Timeline

	mu     sync.Mutex
	events []Event
	gaps   []Gap
}

func (r *reader) add(events ...Event) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.events = append(r.events, events...)
}

// noteGap records the error of a source, unless that is nil.
func (r *reader) noteGap(source Source, nodes nodeset.Set, err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if err != nil {
		r.gaps = append(r.gaps, Gap{Source: source, Nodes: nodes, Err: err})
	}
}

func (r *reader) readChanges(ctx context.Context) {
	nodes := r.timeline.Nodes
	changes, err := r.site.History(ctx, record.Filter{Nodes: &nodes, Since: r.timeline.Since})
	r.noteGap(Changes, nodes, err)
	for _, c := range changes {
		r.add(Event{Time: c.Time, Source: Changes, Nodes: c.Nodes.Intersect(nodes), Change: &c})
	}
}

func (r *reader) readSlurm(ctx context.Context) {
	nodes := r.timeline.Nodes
	client, err := r.site.Slurm()
	if err != nil {
		r.noteGap(Slurm, nodes, err)
		r.noteGap(Jobs, nodes, err)
		return
	}
	// Only the controller knows other names. While it is down, the database still has the usual ones.
	aliases, _ := client.Aliases(ctx, nodes)
	names := newSlurmNames(nodes, aliases)

	var both sync.WaitGroup
	both.Go(func() { r.readStates(ctx, client, names) })
	both.Go(func() { r.readJobs(ctx, client, names) })
	both.Wait()
}

// slurmNames are the names that Slurm may have for some machines.
type slurmNames struct {
	all      nodeset.Set
	machines nodeset.Set
	byAlias  map[string]string
}

func newSlurmNames(machines nodeset.Set, aliases map[string]nodeset.Set) slurmNames {
	names := slurmNames{machines: machines, byAlias: map[string]string{}}
	var all nodeset.Builder
	all.AddSet(machines)
	for machine, others := range aliases {
		all.AddSet(others)
		for alias := range others.All() {
			names.byAlias[alias] = machine
		}
	}
	names.all = all.Set()
	return names
}

// machinesOf returns those of the machines that Slurm has under one of the names.
func (n slurmNames) machinesOf(names nodeset.Set) nodeset.Set {
	var aliased []string
	for alias := range names.Intersect(n.all).Difference(n.machines).All() {
		aliased = append(aliased, n.byAlias[alias])
	}
	return names.Intersect(n.machines).Union(nodeset.OfValid(aliased...))
}

// A folder gathers the nodes that have had the same event.
type folder[E comparable] struct {
	order []E // as they first came
	nodes map[E][]string
}

func (f *folder[E]) add(event E, node string) {
	if f.nodes == nil {
		f.nodes = map[E][]string{}
	}
	if f.nodes[event] == nil {
		f.order = append(f.order, event)
	}
	f.nodes[event] = append(f.nodes[event], node)
}

// readStates makes one event of what Slurm has for each node of a set that was drained at once.
func (r *reader) readStates(ctx context.Context, client *slurm.Client, names slurmNames) {
	states, err := client.NodeEvents(ctx, names.all, time.Since(r.timeline.Since))
	r.noteGap(Slurm, names.machines, err)
	var alike folder[slurm.NodeEvent]
	for _, state := range states {
		node := state.Node
		state.Node = ""
		alike.add(state, node)
	}
	for _, state := range alike.order {
		nodes := alike.nodes[state]
		state.Node = nodes[0]
		r.add(Event{Time: state.Start, Source: Slurm, Nodes: names.machinesOf(nodeset.OfValid(nodes...)), State: &state})
	}
}

func (r *reader) readJobs(ctx context.Context, client *slurm.Client, names slurmNames) {
	jobs, err := client.History(ctx, slurm.HistoryFilter{
		JobFilter: slurm.JobFilter{States: failedStates, Nodes: &names.all},
		LookBack:  time.Since(r.timeline.Since),
	})
	if err == nil {
		// If the controller cannot be asked, the jobs are taken as they came.
		if hidden, _ := client.HidesJobs(ctx); hidden {
			err = slurm.ErrPrivate
		}
	}
	r.noteGap(Jobs, names.machines, err)
	for _, job := range jobs {
		r.add(Event{Time: job.End, Source: Jobs, Nodes: names.machinesOf(job.Nodes), Job: &job})
	}
}

func (r *reader) readBMCs(ctx context.Context) {
	nodes := r.timeline.Nodes.Filter(func(node string) bool { return r.site.BMCAddress(node) != "" })
	if nodes.IsEmpty() {
		return
	}
	entries := r.liveEntries(ctx, nodes)
	r.addSavedEntries(ctx, nodes, entries)
	var alike folder[bmc.LogEntry]
	for node := range nodes.All() {
		for _, entry := range entries[node] {
			entry.Time = entry.Time.UTC()
			alike.add(entry, node)
		}
	}
	for _, entry := range alike.order {
		r.add(Event{Time: entry.Time, Source: BMC, Nodes: nodeset.OfValid(alike.nodes[entry]...), Entry: &entry})
	}
}

// liveEntries returns what the BMCs hold now, by node.
func (r *reader) liveEntries(ctx context.Context, nodes nodeset.Set) map[string][]bmc.LogEntry {
	entries := map[string][]bmc.LogEntry{}
	client, err := r.site.BMC()
	if err != nil {
		r.noteGap(BMC, nodes, err)
		return entries
	}
	results := client.Log(ctx, nodes, bmc.LogFilter{Since: r.timeline.Since})
	for _, result := range results {
		entries[result.Node] = result.Value
	}
	failed := slices.DeleteFunc(results, func(result fanout.Result[[]bmc.LogEntry]) bool { return result.Err == nil })
	for _, group := range fanout.GroupBy(failed, func(result fanout.Result[[]bmc.LogEntry]) string { return result.Err.Error() }) {
		r.noteGap(BMC, group.Nodes, group.First.Err)
	}
	return entries
}

// addSavedEntries adds what the logs held before they were cleared. An entry that is also on the
// BMC, or in two files, is added once.
func (r *reader) addSavedEntries(ctx context.Context, nodes nodeset.Set, entries map[string][]bmc.LogEntry) {
	logs, err := r.site.ReadSavedLogs(ctx, nodes, r.timeline.Since)
	if err != nil {
		r.noteGap(BMC, nodes, fmt.Errorf("the logs that were saved: %w", err))
	}
	type key struct {
		node, id, message string
		second            int64
	}
	seen := map[key]bool{}
	for node, live := range entries {
		for _, e := range live {
			seen[key{node: node, id: e.ID, message: e.Message, second: e.Time.Unix()}] = true
		}
	}
	for _, log := range logs {
		for node := range log.Nodes.Intersect(nodes).All() {
			for _, e := range log.Entries {
				k := key{node: node, id: e.ID, message: e.Message, second: e.Time.Unix()}
				if seen[k] || (!e.Time.IsZero() && e.Time.Before(r.timeline.Since)) {
					continue
				}
				seen[k] = true
				entry := bmc.LogEntry{ID: e.ID, Time: e.Time, Message: e.Message, Log: e.Log}
				_ = entry.Severity.UnmarshalText([]byte(e.Severity)) // an unknown word leaves it unrated
				entries[node] = append(entries[node], entry)
			}
		}
	}
}

package slurm

import (
	"context"
	"fmt"
	"slices"
	"sync"

	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/change"
)

// jobFindings are what one reading of Slurm has shown about the nodes of a [JobCheck].
type jobFindings struct {
	// unanswered is why Slurm gave no answer. If it is set, the other fields are empty.
	unanswered error
	status     Status
	// jobsByNode has each node's jobs, as indexes into status.Jobs. A guard asks about one
	// node after another, and must not search all jobs for each.
	jobsByNode func() map[string][]int
	// unclear are the nodes whose state does not rule out jobs, labelled with that state.
	unclear []labelledNodes
	// held are the nodes of other rolling runs, labelled with the run's id.
	held []labelledNodes
	// renamed are the nodes that Slurm lists only under an alias.
	renamed nodeset.Set
	// respelled are the nodes that Slurm lists only in other case, padding or domain.
	respelled nodeset.Set
	// unknown are the nodes that Slurm knows nothing of.
	unknown nodeset.Set
}

type labelledNodes struct {
	label string
	nodes nodeset.Set
}

// labelled groups the nodes by their own label, or by that of an alias. It leaves out the
// nodes for which label returns false.
func (s Status) labelled(label func(Node) (_ string, keep bool)) []labelledNodes {
	var groups []labelledNodes
	for _, members := range s.withAliases.group(label) {
		text, _ := label(members[0])
		groups = append(groups, labelledNodes{label: text, nodes: s.machinesOf(members.Set())})
	}
	return groups
}

// findJobs asks Slurm about the nodes, and sorts them by what speaks against taking them down.
func (c *Client) findJobs(ctx context.Context, nodes nodeset.Set) (jobFindings, error) {
	status, err := c.Status(ctx, nodes)
	if err != nil {
		return jobFindings{}, err
	}
	found := jobFindings{status: status, jobsByNode: sync.OnceValue(status.Jobs.indexByNode)}
	found.unclear = status.labelled(func(n Node) (string, bool) {
		return n.State.String(), !n.State.isKnown() && !status.Busy.Contains(n.Name)
	})
	ownRun := change.RunOf(ctx)
	found.held = status.labelled(func(n Node) (string, bool) {
		id := change.HoldingRun(n.Reason.Text, n.Comment)
		return id, id != "" && id != ownRun
	})

	unlisted := status.Unlisted.Difference(status.Busy.Union(status.Unseen))
	if unlisted.IsEmpty() {
		return found, nil
	}
	found.renamed = unlisted.Intersect(status.machinesOf(status.withAliases.Set()))

	// If the inventory spells names otherwise than Slurm does, its nodes must not pass as unknown.
	others := unlisted.Difference(found.renamed)
	slurmNames := withoutDomains(status.known.Difference(others))
	alike := withoutDomains(others).Alike(slurmNames)
	found.respelled = others.Filter(func(name string) bool { return alike.Contains(withoutDomain(name)) })
	found.unknown = others.Difference(found.respelled)
	return found, nil
}

// aliasesOf returns the other names that Slurm has for the nodes.
func (f jobFindings) aliasesOf(nodes nodeset.Set) nodeset.Set {
	var aliases nodeset.Builder
	for node := range nodes.All() {
		aliases.AddSet(f.status.Aliases[node])
	}
	return aliases.Set()
}

// name returns the nodes with their aliases, such as "exe5 (cn5 in Slurm)".
func (f jobFindings) name(nodes nodeset.Set) string {
	aliases := f.aliasesOf(nodes)
	switch {
	case aliases.IsEmpty():
		return nodes.String()
	case nodes.Difference(f.status.Unlisted).IsEmpty():
		return fmt.Sprintf("%v (%v in Slurm)", nodes, aliases)
	}
	return fmt.Sprintf("%v (with %v in Slurm)", nodes, aliases)
}

// risks returns the reasons not to take some of the nodes down, and the mark whose remedy the
// refusal is to name. Nodes that Slurm knows nothing of are left to the caller.
func (f jobFindings) risks(nodes nodeset.Set) (risks []string, cause error) {
	if f.unanswered != nil {
		// The error becomes text. Its marks are about the question, and would be taken for the change's.
		have := plural(nodes, "has", "have")
		risk := fmt.Sprintf("Slurm cannot say whether %v %s jobs (%v)", nodes, have, f.unanswered)
		return []string{risk}, ErrJobsUnknown
	}

	cause = ErrMayHaveJobs
	if busy := nodes.Intersect(f.status.Busy); !busy.IsEmpty() {
		risks = append(risks, f.describeJobs(busy))
	}
	if unseen := nodes.Intersect(f.status.Unseen); !unseen.IsEmpty() {
		risks = append(risks, f.name(unseen)+" may have suspended jobs, which PrivateData hides from this account")
		cause = ErrJobsHidden
	}
	for _, state := range f.unclear {
		if unclear := nodes.Intersect(state.nodes); !unclear.IsEmpty() {
			risk := fmt.Sprintf("the state of %s, %s, does not rule out jobs", f.name(unclear), state.label)
			risks = append(risks, risk)
		}
	}
	if respelled := nodes.Intersect(f.respelled); !respelled.IsEmpty() {
		risk := fmt.Sprintf("Slurm has %v in other case, padding or domain, so jobs there would go unseen", respelled)
		risks = append(risks, risk)
	}
	for _, run := range f.held {
		if held := nodes.Intersect(run.nodes); !held.IsEmpty() {
			risks = append(risks, fmt.Sprintf("rolling run %s holds %v", run.label, held))
			cause = ErrHeldByRun
		}
	}
	return risks, cause
}

// refusals returns the risks as typed errors, each with its nodes.
func (f jobFindings) refusals(nodes nodeset.Set, passUnknown bool) []error {
	if f.unanswered != nil {
		return []error{&change.JobsError{Nodes: nodes}}
	}
	var refusals []error
	doubted := []nodeset.Set{f.status.Busy, f.status.Unseen, f.respelled}
	if !passUnknown {
		doubted = append(doubted, f.unknown)
	}
	for _, state := range f.unclear {
		doubted = append(doubted, state.nodes)
	}
	var mayHaveJobs nodeset.Builder
	for _, set := range doubted {
		mayHaveJobs.AddSet(nodes.Intersect(set))
	}
	if refused := mayHaveJobs.Set(); !refused.IsEmpty() {
		refusals = append(refusals, &change.JobsError{Nodes: refused, Busy: nodes.Intersect(f.status.Busy)})
	}

	held := &change.HeldError{}
	for _, run := range f.held {
		if ofRun := nodes.Intersect(run.nodes); !ofRun.IsEmpty() {
			held.Nodes = held.Nodes.Union(ofRun)
			held.Runs = append(held.Runs, run.label)
		}
	}
	if !held.Nodes.IsEmpty() {
		refusals = append(refusals, held)
	}
	return refusals
}

// describeJobs says that the nodes have jobs, and names the first few of those.
func (f jobFindings) describeJobs(busy nodeset.Set) string {
	inSlurm := busy.Union(f.aliasesOf(busy))
	var indexes []int
	for node := range inSlurm.All() {
		indexes = append(indexes, f.jobsByNode()[node]...)
	}
	slices.Sort(indexes)
	var jobs Jobs
	for _, i := range slices.Compact(indexes) {
		jobs = append(jobs, f.status.Jobs[i])
	}
	return fmt.Sprintf("%s %s jobs%s", f.name(busy), plural(busy, "has", "have"), jobs.nameFirstFew())
}

// indexByNode returns the indexes of each node's jobs.
func (jobs Jobs) indexByNode() map[string][]int {
	indexes := map[string][]int{}
	for i, job := range jobs {
		for node := range job.Nodes.All() {
			indexes[node] = append(indexes[node], i)
		}
	}
	return indexes
}

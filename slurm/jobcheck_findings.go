package slurm

import (
	"context"
	"fmt"
	"slices"

	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/change"
)

// jobFindings are what one look at Slurm has shown.
type jobFindings struct {
	// unanswered is why Slurm has said nothing. The other fields are then empty.
	unanswered error
	status     Status
	// odd are the nodes whose state does not rule out jobs, by that state.
	odd []labelledNodes
	// held are the nodes of other rolling runs, by the run's id.
	held []labelledNodes
	// renamed are the nodes that Slurm lists only as aliases.
	renamed nodeset.Set
	// twins are the nodes that Slurm lists only under another spelling.
	twins nodeset.Set
	// strangers are the nodes that Slurm knows nothing of.
	strangers nodeset.Set
}

type labelledNodes struct {
	label string
	nodes nodeset.Set
}

// labelled groups the nodes by a label of theirs or of an alias. It leaves out those that
// label does not keep.
func (s Status) labelled(label func(Node) (_ string, keep bool)) []labelledNodes {
	var groups []labelledNodes
	for _, members := range s.withAliases.group(label) {
		text, _ := label(members[0])
		groups = append(groups, labelledNodes{label: text, nodes: s.machinesOf(members.Set())})
	}
	return groups
}

func (j JobCheck) look(ctx context.Context, nodes nodeset.Set) (jobFindings, error) {
	status, err := j.Client.Status(ctx, nodes)
	if err != nil {
		return jobFindings{}, err
	}
	found := jobFindings{status: status}
	found.odd = status.labelled(func(n Node) (string, bool) {
		return n.State.String(), !n.State.understood() && !status.Busy.Contains(n.Name)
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
	// A site whose inventory spells names otherwise than Slurm must not take all
	// its nodes for new ones.
	others := unlisted.Difference(found.renamed)
	alike := withoutDomains(others).Alike(withoutDomains(status.known.Difference(others)))
	found.twins = others.Filter(func(name string) bool { return alike.Contains(withoutDomain(name)) })
	found.strangers = others.Difference(found.twins)
	return found, nil
}

// aliasesOf returns the other names that Slurm has for the nodes.
func (f jobFindings) aliasesOf(nodes nodeset.Set) nodeset.Set {
	var aliases []nodeset.Set
	for node, names := range f.status.Aliases {
		if nodes.Contains(node) {
			aliases = append(aliases, names)
		}
	}
	return nodeset.Set{}.Union(aliases...)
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

// risks returns the reasons not to take some of the nodes down, and what the operator
// can do about them. Nodes that Slurm does not list are left to the caller.
func (f jobFindings) risks(nodes nodeset.Set) (risks []string, remedy string) {
	if f.unanswered != nil {
		// The error is not wrapped: its marks are about the question, and would pass for the change's.
		risk := fmt.Sprintf("Slurm cannot say whether %v %s jobs (%v)", nodes, plural(nodes, "has", "have"), f.unanswered)
		return []string{risk}, "give --lose-jobs to go on without knowing"
	}
	remedy = "drain and wait, or give --lose-jobs"
	if busy := nodes.Intersect(f.status.Busy); !busy.IsEmpty() {
		inSlurm := busy.Union(f.aliasesOf(busy))
		jobs := slices.DeleteFunc(slices.Clone(f.status.Jobs), func(job Job) bool {
			return inSlurm.Intersect(job.Nodes).IsEmpty()
		})
		risks = append(risks, fmt.Sprintf("%s %s jobs%s", f.name(busy), plural(busy, "has", "have"), jobs.brief()))
	}
	if unseen := nodes.Intersect(f.status.Unseen); !unseen.IsEmpty() {
		risks = append(risks, f.name(unseen)+" may have suspended jobs, which PrivateData hides from this account")
		remedy = "set sudo: true on the role of slurm.role, use a Slurm operator's account, or give --lose-jobs"
	}
	for _, state := range f.odd {
		if odd := nodes.Intersect(state.nodes); !odd.IsEmpty() {
			risks = append(risks, fmt.Sprintf("the state of %s, %s, does not rule out jobs", f.name(odd), state.label))
		}
	}
	if twins := nodes.Intersect(f.twins); !twins.IsEmpty() {
		risks = append(risks, fmt.Sprintf("Slurm has %v in other case, padding or domain, so jobs there would go unseen", twins))
	}
	for _, run := range f.held {
		if held := nodes.Intersect(run.nodes); !held.IsEmpty() {
			risks = append(risks, fmt.Sprintf("rolling run %s holds %v", run.label, held))
			remedy = "wait for the run, have its operator abort it, or give --lose-jobs"
		}
	}
	return risks, remedy
}

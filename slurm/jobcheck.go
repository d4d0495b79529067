package slurm

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/change"
	"github.com/clusterctl/clusterctl/pkg/fault"
)

// Status is what Slurm knows of a set of nodes.
type Status struct {
	Nodes Nodes
	// Jobs have at least one of the nodes. Under PrivateData, an account that is
	// no operator sees only its own.
	Jobs Jobs
	// Busy are the nodes with jobs, by their state or by the queue: a node whose
	// jobs are suspended looks idle.
	Busy nodeset.Set
	// Unlisted are the nodes that Slurm does not list.
	Unlisted nodeset.Set
}

// Status returns the states and jobs of the nodes. It is cheap enough to poll.
func (c *Client) Status(ctx context.Context, nodes nodeset.Set) (Status, error) {
	if nodes.IsEmpty() {
		return Status{}, nil
	}
	listed, err := c.Nodes(ctx, NodeFilter{Nodes: &nodes})
	if err != nil {
		return Status{}, err
	}
	jobs, err := c.Jobs(ctx, JobFilter{Nodes: &nodes})
	if err != nil {
		return Status{}, err
	}
	byState := listed.Where(func(n Node) bool { return n.State.RunsJobs() || n.CPUs.Allocated > 0 })
	return Status{listed, jobs, byState.Union(jobs.Nodes().Intersect(nodes)), nodes.Difference(listed.Set())}, nil
}

// A JobCheck keeps a node from being taken down if it may have jobs, or if a rolling run
// holds it. A [change.Guard] asks it.
type JobCheck struct {
	Client *Client
	// LoseJobs passes every node, and names those that would have been refused.
	LoseJobs bool
	// NotInSlurm passes the nodes that a Slurm which answered does not list.
	NotInSlurm bool
	// Off, if not empty, is why Slurm is not asked. Check then only says so.
	Off string
}

// RefusesNothing makes a JobCheck a [change.Advisory].
func (j JobCheck) RefusesNothing() bool { return j.LoseJobs || j.Off != "" }

// Check returns an error of class [fault.Usage] unless Slurm says that the nodes are free
// of jobs, and that no rolling run holds them other than that of [change.WithinRun]. The
// error is a [change.Refusal]. The notes are for the operator, and name what was let through.
func (j JobCheck) Check(ctx context.Context, nodes nodeset.Set) (notes []string, err error) {
	if j.Off != "" {
		return []string{"Slurm was not asked about jobs: " + j.Off}, nil
	}
	if j.Client == nil {
		return nil, fault.Errorf(fault.Usage, "the job check has no Slurm client")
	}
	found, err := j.look(ctx, nodes)
	if fault.Of(err) == fault.Interrupted {
		return nil, err
	}
	found.unanswered = err
	notes, err = j.judge(found, nodes)
	if err != nil {
		return nil, &jobRefusal{error: err, check: j, found: found}
	}
	return notes, nil
}

// A jobRefusal is a [change.Refusal].
type jobRefusal struct {
	error
	check JobCheck
	found jobFindings
}

func (r *jobRefusal) Unwrap() error { return r.error }

func (r *jobRefusal) For(nodes nodeset.Set) error {
	_, err := r.check.judge(r.found, nodes)
	return err
}

// jobFindings are what one look at Slurm has shown.
type jobFindings struct {
	// unanswered is why Slurm has said nothing. The other fields are then empty.
	unanswered error
	jobs       Jobs
	busy       nodeset.Set
	// odd are the nodes whose state does not rule out jobs, by that state.
	odd []labelledNodes
	// held are the nodes of other rolling runs, by the run's id.
	held []labelledNodes
	// twins are the nodes that Slurm lists only under another spelling.
	twins nodeset.Set
	// strangers are the nodes that Slurm knows nothing of.
	strangers nodeset.Set
}

type labelledNodes struct {
	label string
	nodes nodeset.Set
}

// labelled groups the nodes by a label, and leaves out those that label does not keep.
func (nodes Nodes) labelled(label func(Node) (_ string, keep bool)) []labelledNodes {
	var groups []labelledNodes
	for _, members := range nodes.group(label) {
		text, _ := label(members[0])
		groups = append(groups, labelledNodes{label: text, nodes: members.Set()})
	}
	return groups
}

func (j JobCheck) look(ctx context.Context, nodes nodeset.Set) (jobFindings, error) {
	status, err := j.Client.Status(ctx, nodes)
	if err != nil {
		return jobFindings{}, err
	}
	found := jobFindings{jobs: status.Jobs, busy: status.Busy, strangers: status.Unlisted.Difference(status.Busy)}
	found.odd = status.Nodes.labelled(func(n Node) (string, bool) {
		return n.State.String(), !n.State.understood() && !status.Busy.Contains(n.Name)
	})
	ownRun := change.RunOf(ctx)
	found.held = status.Nodes.labelled(func(n Node) (string, bool) {
		id := change.HoldingRun(n.Reason.Text, n.Comment)
		return id, id != "" && id != ownRun
	})
	if found.strangers.IsEmpty() {
		return found, nil
	}
	// A site whose inventory spells names otherwise than Slurm must not take all
	// its nodes for new ones.
	all, err := j.Client.Nodes(ctx, NodeFilter{})
	if err != nil {
		return jobFindings{}, err
	}
	alike := withoutDomains(found.strangers).Alike(withoutDomains(all.Set()))
	found.twins = found.strangers.Filter(func(name string) bool { return alike.Contains(withoutDomain(name)) })
	found.strangers = found.strangers.Difference(found.twins)
	return found, nil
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
	if busy := nodes.Intersect(f.busy); !busy.IsEmpty() {
		jobs := slices.DeleteFunc(slices.Clone(f.jobs), func(job Job) bool { return busy.Intersect(job.Nodes).IsEmpty() })
		risks = append(risks, fmt.Sprintf("%v %s jobs%s", busy, plural(busy, "has", "have"), jobs.brief()))
	}
	for _, state := range f.odd {
		if odd := nodes.Intersect(state.nodes); !odd.IsEmpty() {
			risks = append(risks, fmt.Sprintf("the state of %v, %s, does not rule out jobs", odd, state.label))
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

// judge applies the operator's choices to the findings about some of the nodes.
func (j JobCheck) judge(found jobFindings, nodes nodeset.Set) (notes []string, err error) {
	risks, remedy := found.risks(nodes)
	if strangers := nodes.Intersect(found.strangers); !strangers.IsEmpty() {
		finding := fmt.Sprintf("Slurm does not list %v", strangers)
		switch {
		case j.NotInSlurm:
			notes = append(notes, "--not-in-slurm: "+finding)
		case len(risks) == 0:
			risks = []string{finding}
			remedy = "check the names, or give --not-in-slurm"
		default:
			risks = append(risks, finding)
		}
	}
	if len(risks) > 0 && !j.LoseJobs {
		return nil, fault.Errorf(fault.Usage, "refused: %s; %s", strings.Join(risks, "; "), remedy)
	}
	for _, risk := range risks {
		notes = append(notes, "--lose-jobs: "+risk)
	}
	return notes, nil
}

func withoutDomain(name string) string {
	if short, _, _ := strings.Cut(name, "."); short != "" {
		return short
	}
	return name
}

func withoutDomains(nodes nodeset.Set) nodeset.Set {
	var names []string
	for name := range nodes.All() {
		names = append(names, withoutDomain(name))
	}
	short, _ := nodeset.Of(names...) // parts of names
	return short
}

// brief names the first few jobs, in parentheses.
func (jobs Jobs) brief() string {
	const most = 5
	var names []string
	for _, j := range jobs[:min(len(jobs), most)] {
		names = append(names, j.ID+" of "+j.User)
	}
	if len(jobs) > most {
		names = append(names, fmt.Sprintf("and %d more", len(jobs)-most))
	}
	if len(names) == 0 {
		return ""
	}
	return " (" + strings.Join(names, ", ") + ")"
}

func plural(nodes nodeset.Set, one, many string) string {
	if nodes.Len() == 1 {
		return one
	}
	return many
}

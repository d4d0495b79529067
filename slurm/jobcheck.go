package slurm

import (
	"context"
	"fmt"
	"strings"

	"github.com/clusterctl/clusterctl/nodeset"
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

// A JobCheck keeps a node that may have jobs from being taken down.
type JobCheck struct {
	Client *Client
	// LoseJobs passes every node, and names those that would have been refused.
	LoseJobs bool
	// NotInSlurm passes the nodes that a Slurm which answered does not list.
	NotInSlurm bool
	// Off, if not empty, is why Slurm is not asked. Check then only says so.
	Off string
}

// Check returns an error of class [fault.Usage] unless Slurm says that the nodes
// are free of jobs. The notes are for the operator, and name what was let through.
func (j JobCheck) Check(ctx context.Context, nodes nodeset.Set) (notes []string, err error) {
	if j.Off != "" {
		return []string{"Slurm was not asked about jobs: " + j.Off}, nil
	}
	if j.Client == nil {
		return nil, fault.Errorf(fault.Usage, "the job check has no Slurm client")
	}
	risks, strangers, err := j.look(ctx, nodes)
	remedy := "drain and wait, or give --lose-jobs"
	if fault.Of(err) == fault.Interrupted {
		return nil, err
	} else if err != nil {
		// Not wrapped: its marks are about the question, and would pass for the change's.
		risks = []string{fmt.Sprintf("Slurm cannot say whether %v %s jobs (%v)", nodes, plural(nodes, "has", "have"), err)}
		remedy = "give --lose-jobs to go on without knowing"
	}
	switch finding := fmt.Sprintf("Slurm does not list %v", strangers); {
	case strangers.IsEmpty():
	case j.NotInSlurm:
		notes = append(notes, "--not-in-slurm: "+finding)
	case len(risks) == 0:
		risks, remedy = []string{finding}, "check the names, or give --not-in-slurm"
	default:
		risks = append(risks, finding)
	}
	if len(risks) > 0 && !j.LoseJobs {
		return nil, fault.Errorf(fault.Usage, "refused: %s; %s", strings.Join(risks, "; "), remedy)
	}
	for _, risk := range risks {
		notes = append(notes, "--lose-jobs: "+risk)
	}
	return notes, nil
}

// look returns the reasons to fear for jobs, and the nodes that Slurm knows nothing of.
func (j JobCheck) look(ctx context.Context, nodes nodeset.Set) (risks []string, strangers nodeset.Set, err error) {
	status, err := j.Client.Status(ctx, nodes)
	if err != nil {
		return nil, strangers, err
	}
	if !status.Busy.IsEmpty() {
		risks = append(risks, fmt.Sprintf("%v %s jobs%s", status.Busy, plural(status.Busy, "has", "have"), status.Jobs.brief()))
	}
	for _, odd := range status.Nodes.group(func(n Node) (string, bool) {
		return n.State.String(), !n.State.understood() && !status.Busy.Contains(n.Name)
	}) {
		risks = append(risks, fmt.Sprintf("the state of %v, %v, does not rule out jobs", odd.Set(), odd[0].State))
	}
	if strangers = status.Unlisted.Difference(status.Busy); strangers.IsEmpty() {
		return risks, strangers, nil
	}
	// A site whose inventory spells names otherwise than Slurm must not take all
	// its nodes for new ones.
	all, err := j.Client.Nodes(ctx, NodeFilter{})
	if err != nil {
		return nil, nodeset.Set{}, err
	}
	alike := withoutDomains(strangers).Alike(withoutDomains(all.Set()))
	if twins := strangers.Filter(func(name string) bool { return alike.Contains(withoutDomain(name)) }); !twins.IsEmpty() {
		risks = append(risks, fmt.Sprintf("Slurm has %v in other case, padding or domain, so jobs there would go unseen", twins))
		strangers = strangers.Difference(twins)
	}
	return risks, strangers, nil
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

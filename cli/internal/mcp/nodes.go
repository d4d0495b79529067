package mcp

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/clusterctl/clusterctl/cli/internal/view"
	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/cluster"
	"github.com/clusterctl/clusterctl/pkg/fault"
	"github.com/clusterctl/clusterctl/slurm"
)

const (
	// maxDescribed is the most nodes that describe_nodes takes.
	maxDescribed = 64
	// maxJobs bounds the jobs of one description, since a node can run hundreds.
	maxJobs = 100

	// seeGroups is the advice for a node set that cannot be resolved.
	seeGroups = `read_command ["node","groups"] lists the groups, and ["node","list","-o","nodeset"] the nodes`
)

type nodesInput struct {
	Nodes string `json:"nodes" jsonschema:"A node set, such as exe[1-4] or @compute"`
}

// resolve opens the cluster and selects the nodes. It refuses more than limit nodes.
func (in nodesInput) resolve(ctx context.Context, c *call, limit int) (*cluster.Cluster, nodeset.Set, error) {
	site, err := c.site(ctx)
	if err != nil {
		return nil, nodeset.Set{}, err
	}
	if strings.TrimSpace(in.Nodes) == "" {
		return nil, nodeset.Set{}, advise(fault.Errorf(fault.Usage, "nodes is empty"), seeGroups)
	}
	nodes, err := site.Select(ctx, in.Nodes)
	if err != nil {
		return nil, nodeset.Set{}, advise(err, seeGroups)
	}
	if nodes.Len() > limit {
		err := fault.Errorf(fault.Usage, "that is %d nodes, and this tool takes %d", nodes.Len(), limit)
		return nil, nodeset.Set{}, advise(err, "name fewer, or call query_slurm for the state of many")
	}
	return site, nodes, nil
}

type selection struct {
	Nodes     nodeset.Set `json:"nodes"`
	Count     int         `json:"count"`
	Protected nodeset.Set `json:"protected"`
	Unknown   nodeset.Set `json:"unknown" jsonschema:"Not in the inventory"`
	remarks
}

// selectNodes is the tool select_nodes.
func selectNodes(ctx context.Context, c *call, in nodesInput) (*selection, error) {
	site, nodes, err := in.resolve(ctx, c, cluster.MaxNodes)
	if err != nil {
		return nil, err
	}
	protected, err := site.Gate().Protected(ctx, nodes)
	if err != nil {
		protected = nodes // while the gate cannot tell, it protects every node
	}
	return &selection{
		Nodes:     nodes,
		Count:     nodes.Len(),
		Protected: protected,
		Unknown:   nodes.Difference(site.Nodes()),
	}, err
}

type description struct {
	quotation
	Nodes []describedNode `json:"nodes"`
	Jobs  []view.SlurmJob `json:"jobs" jsonschema:"The jobs on these nodes"`
	remarks
}

type describedNode struct {
	Node      string                `json:"node"`
	Inventory *view.NodeDescription `json:"inventory,omitempty" jsonschema:"Absent if the inventory does not have the node"`
	Slurm     *view.SlurmNode       `json:"slurm,omitempty" jsonschema:"Absent if Slurm does not list the node, or could not be asked"`
	JobCount  *int                  `json:"jobCount,omitempty" jsonschema:"Absent if it is not known"`
}

// describeNodes is the tool describe_nodes. It returns what it could read, together
// with the errors of what it could not read.
func describeNodes(ctx context.Context, c *call, in nodesInput) (*description, error) {
	site, nodes, err := in.resolve(ctx, c, maxDescribed)
	if err != nil {
		return nil, err
	}
	if nodes.IsEmpty() {
		return &description{}, nil
	}
	out := &description{quotation: foreign}
	for name := range nodes.All() {
		out.Nodes = append(out.Nodes, describedNode{Node: name})
	}

	described, inventoryErr := site.Describe(ctx, nodes)
	for _, row := range view.NodeDescriptions(described).Value.([]view.NodeDescription) {
		out.node(row.Node).Inventory = &row
	}
	client, err := site.Slurm()
	if err != nil {
		// A site need not have Slurm, so this is only a note.
		c.note(view.ErrorText(err))
		return out, inventoryErr
	}
	slurmErr := c.describeInSlurm(ctx, client, nodes, out)
	return out, errors.Join(inventoryErr, slurmErr)
}

// node returns the entry of a node that is being described.
func (d *description) node(name string) *describedNode {
	i := slices.IndexFunc(d.Nodes, func(n describedNode) bool { return n.Node == name })
	return &d.Nodes[i]
}

// describeInSlurm adds the nodes' Slurm states and jobs to out.
func (c *call) describeInSlurm(ctx context.Context, client *slurm.Client, nodes nodeset.Set, out *description) error {
	states, err := client.Nodes(ctx, slurm.NodeFilter{Nodes: &nodes})
	if err != nil {
		return err
	}
	for _, state := range states {
		out.node(state.Name).Slurm = new(view.NewSlurmNode(state))
	}

	jobs, err := client.Jobs(ctx, slurm.JobFilter{Nodes: &nodes})
	if err != nil {
		return err
	}
	for _, job := range jobs[:min(len(jobs), maxJobs)] {
		out.Jobs = append(out.Jobs, view.NewSlurmJob(job))
	}
	if len(jobs) > maxJobs {
		c.note("only " + view.Count(maxJobs, "job") + " are listed; query_slurm has the rest")
	}

	// The jobs are counted only if Slurm shows all of them.
	hidden, err := client.HidesJobs(ctx)
	if err != nil {
		return err
	}
	if hidden {
		c.note(slurm.HiddenJobsNote)
		return nil
	}
	for _, state := range states {
		out.node(state.Name).JobCount = new(len(jobs.On(state.Name)))
	}
	return nil
}

package mcp

import (
	"context"
	"errors"
	"strings"

	"github.com/clusterctl/clusterctl/cli/internal/view"
	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/cluster"
	"github.com/clusterctl/clusterctl/pkg/fault"
	"github.com/clusterctl/clusterctl/slurm"
)

const (
	maxDescribed = 64
	// maxJobs bounds the jobs of one description, since a node can run hundreds.
	maxJobs = 100

	seeGroups = `read_command ["node","groups"] lists the groups, and ["node","list","-o","nodeset"] the nodes`
)

type nodesInput struct {
	Nodes string `json:"nodes" jsonschema:"A node set, such as exe[1-4] or @compute"`
}

// resolve refuses a set of more than limit nodes.
func (in nodesInput) resolve(ctx context.Context, c *call, limit int) (*cluster.Cluster, nodeset.Set, error) {
	site, err := c.site(ctx, false)
	if err != nil {
		return nil, nodeset.Set{}, err
	}
	nodes, err := site.Select(ctx, in.Nodes)
	switch {
	case strings.TrimSpace(in.Nodes) == "":
		err = fault.Errorf(fault.Usage, "nodes is empty")
	case err == nil && nodes.Len() > limit:
		err = advise(fault.Errorf(fault.Usage, "that is %d nodes, and this tool takes %d", nodes.Len(), limit),
			"name fewer, or call query_slurm for the state of many")
	}
	return site, nodes, advise(err, seeGroups)
}

type selection struct {
	Nodes     nodeset.Set `json:"nodes"`
	Count     int         `json:"count"`
	Protected nodeset.Set `json:"protected"`
	Unknown   nodeset.Set `json:"unknown" jsonschema:"Not in the inventory"`
	remarks
}

func selectNodes(ctx context.Context, c *call, in nodesInput) (*selection, error) {
	site, nodes, err := in.resolve(ctx, c, cluster.MaxNodes)
	if err != nil {
		return nil, err
	}
	protected, err := site.Gate().Protected(ctx, nodes)
	if err != nil {
		protected = nodes // as the gate has it while it cannot tell
	}
	return &selection{Nodes: nodes, Count: nodes.Len(), Protected: protected, Unknown: nodes.Difference(site.Nodes())}, err
}

type description struct {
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

func describeNodes(ctx context.Context, c *call, in nodesInput) (*description, error) {
	site, nodes, err := in.resolve(ctx, c, maxDescribed)
	if err != nil {
		return nil, err
	} else if nodes.IsEmpty() {
		return &description{}, nil
	}
	out, byName := &description{Nodes: make([]describedNode, 0, nodes.Len())}, map[string]*describedNode{}
	for name := range nodes.All() {
		out.Nodes = append(out.Nodes, describedNode{Node: name})
		byName[name] = &out.Nodes[len(out.Nodes)-1]
	}
	described, err := site.Describe(ctx, nodes)
	for _, row := range view.NodeDescriptions(described).Value.([]view.NodeDescription) {
		byName[row.Node].Inventory = &row
	}
	client, noSlurm := site.Slurm()
	if noSlurm != nil {
		c.note(noSlurm.Error())
		return out, err
	}
	states, statesErr := client.Nodes(ctx, slurm.NodeFilter{Nodes: &nodes})
	if statesErr != nil {
		return out, errors.Join(err, statesErr)
	}
	jobs, jobsErr := client.Jobs(ctx, slurm.JobFilter{Nodes: &nodes})
	var hidden bool
	if jobsErr == nil {
		hidden, jobsErr = client.HidesJobs(ctx)
	}
	if hidden {
		c.note(slurm.HiddenJobsNote)
	}
	for _, state := range states {
		node := byName[state.Name]
		node.Slurm = new(view.NewSlurmNode(state))
		if jobsErr == nil && !hidden {
			node.JobCount = new(len(jobs.On(state.Name)))
		}
	}
	for _, job := range jobs[:min(len(jobs), maxJobs)] {
		out.Jobs = append(out.Jobs, view.NewSlurmJob(job))
	}
	if len(jobs) > maxJobs {
		c.note("only " + view.Count(maxJobs, "job") + " are listed; query_slurm has the rest")
	}
	return out, errors.Join(err, jobsErr)
}

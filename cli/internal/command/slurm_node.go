package command

import (
	"context"
	"slices"

	"github.com/clusterctl/clusterctl/cli/internal/render"
	"github.com/clusterctl/clusterctl/cli/internal/view"
	"github.com/clusterctl/clusterctl/pkg/change"
	"github.com/clusterctl/clusterctl/pkg/fault"
	"github.com/clusterctl/clusterctl/slurm"
)

type slurmNodeCommands struct {
	List    slurmNodeList    `cmd:"" help:"List nodes with their state and reason"`
	Nodeset slurmNodeNodeset `cmd:"" help:"Print the nodes in a state, folded"`
	Reasons slurmNodeReasons `cmd:"" help:"Group drained and down nodes by reason"`
	Drain   slurmNodeDrain   `cmd:"" help:"Keep new jobs off nodes"`
	Resume  slurmNodeResume  `cmd:"" help:"Put drained and down nodes back into service"`
}

const slurmStatesHelp = `A state is alloc (runs jobs), idle (and not drained), drain, down, defect (unusable for any
reason), or one of Slurm's own, such as mixed, draining or maint. A comma between states means or, and a plus means and.`

// listNodes returns the nodes of a listing. If state is not nil, it returns only those in that state.
func (f partitionFlags) listNodes(
	ctx context.Context, s *session, argument *setArgument, state *string,
) (slurm.Nodes, error) {
	stateFilter, err := parseOptionalState(state)
	if err != nil {
		return nil, err
	}
	scope, err := f.scope(ctx, s, argument)
	if err != nil {
		return nil, err
	}
	nodes, err := scope.Nodes(ctx, slurm.NodeFilter{Nodes: scope.nodes, State: stateFilter, Partitions: scope.partitions})
	if err != nil {
		return nil, err
	}

	isFiltered := state != nil || len(scope.partitions) > 0
	switch {
	case scope.nodes == nil:
		// Selecting nodes applies --exclude, but here none were selected.
		return s.withoutExcludedNodes(ctx, nodes)
	case !isFiltered:
		return nodes, scope.explainUnlisted(s, nodes)
	case len(nodes) < scope.nodes.Len():
		// A missing node may be unlisted, or only filtered out. That takes another question.
		return nodes, scope.checkNames(ctx, s)
	}
	return nodes, nil
}

// parseOptionalState returns a filter that picks all nodes if state is nil.
func parseOptionalState(state *string) (slurm.StateFilter, error) {
	if state == nil {
		return slurm.StateFilter{}, nil
	}
	return slurm.ParseStateFilter(*state)
}

// withoutExcludedNodes applies --exclude to a listing of Slurm's nodes.
func (s *session) withoutExcludedNodes(ctx context.Context, nodes slurm.Nodes) (slurm.Nodes, error) {
	if len(s.Exclude) == 0 {
		return nodes, nil
	}
	kept, err := s.exclude(ctx, s.opened, nodes.Set())
	if err != nil {
		return nil, err
	}
	return slices.DeleteFunc(nodes, func(n slurm.Node) bool { return !kept.Contains(n.Name) }), nil
}

type slurmNodeList struct {
	setArgument
	State *string `placeholder:"STATE" help:"Only nodes in this state"`
	partitionFlags
}

func (*slurmNodeList) Help() string { return "CPUS are those allocated, of all. " + slurmStatesHelp }

func (*slurmNodeList) Examples() string {
	return `clusterctl slurm node list 'exe[55-60]'
clusterctl slurm node list --state defect`
}

func (c *slurmNodeList) Read(ctx context.Context, s *session) (render.Result, error) {
	nodes, err := c.listNodes(ctx, s, &c.setArgument, c.State)
	if err != nil {
		return render.Result{}, err
	}
	return view.SlurmNodes(nodes), nil
}

type slurmNodeNodeset struct {
	State string `arg:"" help:"The state"`
	partitionFlags
}

func (*slurmNodeNodeset) Help() string {
	return "It prints nothing if there are none. In any set, @state:STATE stands for such nodes.\n\n" + slurmStatesHelp
}

func (*slurmNodeNodeset) Examples() string { return "clusterctl slurm node nodeset idle" }

func (c *slurmNodeNodeset) Read(ctx context.Context, s *session) (render.Result, error) {
	nodes, err := c.listNodes(ctx, s, nil, &c.State)
	if err != nil {
		return render.Result{}, err
	}
	return view.SlurmNodeSet(nodes.Set()), nil
}

type slurmNodeReasons struct {
	setArgument
	partitionFlags
}

func (*slurmNodeReasons) Help() string {
	return "The oldest reason comes first. Its age is that of the node that has had it longest."
}

func (*slurmNodeReasons) Examples() string { return "clusterctl slurm node reasons" }

func (c *slurmNodeReasons) Read(ctx context.Context, s *session) (render.Result, error) {
	nodes, err := c.listNodes(ctx, s, &c.setArgument, nil)
	if err != nil {
		return render.Result{}, err
	}
	return view.SlurmReasons(nodes.Reasons()), nil
}

type slurmNodeDrain struct {
	Reason string `arg:"" help:"Why, in up to 200 characters"`
	setArgument
	Replace bool `help:"Drop the earlier reason of a node that is already drained or down"`
}

func (*slurmNodeDrain) Help() string {
	return `Running jobs go on. A node that is already drained or down keeps its earlier reason too, as in
"power work (before: DIMM dead)", and a resume puts that back. The reason may not hold | or a control
character, nor read as nodes.`
}

func (*slurmNodeDrain) Examples() string {
	return `clusterctl slurm node drain 'fan 2 failed' exe7
clusterctl slurm node drain 'new firmware' -n @rack:r02 --dry-run
clusterctl slurm node drain 'DIMM B2 is ordered' exe60 --replace`
}

func (c *slurmNodeDrain) Plan(ctx context.Context, s *session) (pending, error) {
	site, client, err := s.slurm(ctx)
	if err != nil {
		return pending{}, err
	}
	_, nodes, err := s.hosts(ctx, c.NodeSet)
	if err != nil {
		return pending{}, c.blameReason(ctx, site.Gate(), err)
	}
	planDrain := client.PlanDrain
	if c.Replace {
		planDrain = client.PlanDrainReplacing
	}
	plan, err := planDrain(ctx, site.Gate(), nodes, c.Reason)
	return planned(plan, c.blameReason(ctx, site.Gate(), err), view.SlurmNodeChanges)
}

// blameReason replaces a usage error by the reason's own error, if the reason has one. If the
// operator forgets the reason, the nodes take its place, and err would only say that nodes are missing.
func (c *slurmNodeDrain) blameReason(ctx context.Context, gate change.Gate, err error) error {
	if fault.Of(err) != fault.Usage {
		return err
	}
	reasonErr := slurm.CheckReason(ctx, gate, c.Reason)
	// If both say the same, err is kept, because it shows that the gate has recorded the refusal.
	if reasonErr == nil || reasonErr.Error() == err.Error() {
		return err
	}
	return reasonErr
}

type slurmNodeResume struct{ setArgument }

func (*slurmNodeResume) Help() string {
	return `The preview shows the reasons that this clears. A node whose reason holds an earlier one, as in
"power work (before: DIMM dead)", gets that one back and stays drained; a further resume frees it.
A node that is in service is left unchanged.`
}

func (*slurmNodeResume) Examples() string { return "clusterctl slurm node resume exe60" }

func (c *slurmNodeResume) Plan(ctx context.Context, s *session) (pending, error) {
	site, client, err := s.slurm(ctx)
	if err != nil {
		return pending{}, err
	}
	_, nodes, err := s.hosts(ctx, c.NodeSet)
	if err != nil {
		return pending{}, err
	}
	plan, err := client.PlanResume(ctx, site.Gate(), nodes)
	return planned(plan, err, view.SlurmNodeChanges)
}

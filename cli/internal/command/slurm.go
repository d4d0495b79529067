package command

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/clusterctl/clusterctl/cli/internal/render"
	"github.com/clusterctl/clusterctl/cli/internal/view"
	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/change"
	"github.com/clusterctl/clusterctl/pkg/cluster"
	"github.com/clusterctl/clusterctl/slurm"
)

type slurmCommands struct {
	Node        slurmNodeCommands        `cmd:"" help:"List, drain and resume nodes"`
	Job         slurmJobCommands         `cmd:"" help:"Show the queue and past jobs"`
	Partition   slurmPartition           `cmd:"" help:"Show partitions with their nodes and limits"`
	Account     slurmAccountCommands     `cmd:"" help:"Show and add accounts, and set their shares"`
	User        slurmUserCommands        `cmd:"" help:"Show users, and add them to accounts"`
	Reservation slurmReservationCommands `cmd:"" help:"Show, create and delete maintenance windows"`
}

// slurm returns the site and its Slurm.
func (s *session) slurm(ctx context.Context) (*cluster.Cluster, *slurm.Client, error) {
	site, err := s.site(ctx)
	if err != nil {
		return nil, nil, err
	}
	client, err := site.Slurm()
	return site, client, err
}

// slurmWithoutNodes is for commands that -n would not narrow, whatever one may hope.
func (s *session) slurmWithoutNodes(ctx context.Context) (*cluster.Cluster, *slurm.Client, error) {
	if len(s.Nodes) > 0 {
		return nil, nil, usagef("%s takes no nodes; leave out -n", s.name())
	}
	return s.slurm(ctx)
}

// readSlurm is a command that asks Slurm one thing, which is not about nodes.
func readSlurm[T any](ctx context.Context, s *session, read func(*slurm.Client) (T, error), show func(T) render.Result) (render.Result, error) {
	_, client, err := s.slurmWithoutNodes(ctx)
	if err != nil {
		return render.Result{}, err
	}
	value, err := read(client)
	if err != nil {
		return render.Result{}, err
	}
	return show(value), nil
}

type slurmPlan = *change.Plan[slurm.Effect]

// changeSlurm is a command that changes one thing, and is given no nodes.
func changeSlurm(ctx context.Context, s *session, prepare func(*slurm.Client, change.Gate) (slurmPlan, error)) (pending, error) {
	site, client, err := s.slurmWithoutNodes(ctx)
	if err != nil {
		return pending{}, err
	}
	return plannedEffect(prepare(client, site.Gate()))
}

func plannedEffect(plan slurmPlan, err error) (pending, error) {
	return planned(plan, err, func(effect slurm.Effect) render.Result { return view.SlurmEffect(plan.Preview(), effect) })
}

// nameList is a flag of names with commas. An empty one is refused, where Kong
// would take it for no filter at all.
type nameList []string

func (l *nameList) UnmarshalText(text []byte) error {
	names := strings.Split(string(text), ",")
	if slices.Contains(names, "") {
		return errors.New("a name is empty; was it an unset variable?")
	}
	*l = append(*l, names...)
	return nil
}

// partitionFlags are embedded by listings of nodes and jobs.
type partitionFlags struct {
	Partition     nameList `xor:"partitions" placeholder:"NAME,..." help:"Only these partitions (default: slurm.partitions)"`
	AllPartitions bool     `xor:"partitions" help:"All partitions, whatever slurm.partitions says"`
}

// A slurmScope is the part of the cluster that a listing is about.
type slurmScope struct {
	*slurm.Client
	nodes      *nodeset.Set // nil for all
	partitions []string
}

// scope narrows a listing to the nodes of -n or of the argument. CLUSTERCTL_NODES
// counts only for a command that has a set for its argument.
func (f partitionFlags) scope(ctx context.Context, s *session, argument *setArgument) (slurmScope, error) {
	site, client, err := s.slurm(ctx)
	if err != nil {
		return slurmScope{}, err
	}
	scope := slurmScope{Client: client, partitions: f.Partition}
	expr, given := "", false
	if argument != nil {
		expr, given, err = s.expression(argument.NodeSet)
	} else if len(s.Nodes) > 0 {
		expr, given, err = s.expression(nil)
	}
	if given {
		scope.nodes = new(nodeset.Set)
		*scope.nodes, err = s.selectNodes(ctx, site, expr)
	} else if len(f.Partition) == 0 && !f.AllPartitions {
		scope.partitions = site.UsualPartitions()
	}
	return scope, err
}

// checkNames keeps a misspelt node from passing for one that has nothing to list.
func (scope slurmScope) checkNames(ctx context.Context, s *session) error {
	if scope.nodes == nil {
		return nil
	}
	listed, err := scope.Nodes(ctx, slurm.NodeFilter{Nodes: scope.nodes})
	if err != nil {
		return err
	}
	return scope.explainUnlisted(s, listed)
}

func (scope slurmScope) explainUnlisted(s *session, listed slurm.Nodes) error {
	if scope.nodes == nil {
		return nil
	}
	switch unlisted := scope.nodes.Difference(listed.Set()); {
	case unlisted.IsEmpty():
	case len(listed) == 0:
		return usagef("Slurm does not list %v; check the names", unlisted)
	default:
		s.note("Slurm does not list %v", unlisted)
	}
	return nil
}

type slurmPartition struct {
	Names         []string `arg:"" optional:"" name:"name" help:"The partitions (default: slurm.partitions)"`
	AllPartitions bool     `help:"All partitions, whatever slurm.partitions says"`
}

func (*slurmPartition) Help() string {
	return "A/I/O/T are allocated, idle, other and total. Hidden partitions are shown too."
}

func (*slurmPartition) Examples() string {
	return `clusterctl slurm partition
clusterctl slurm partition debug -o nodeset`
}

func (c *slurmPartition) Read(ctx context.Context, s *session) (render.Result, error) {
	site, err := s.open(ctx)
	if err != nil {
		return render.Result{}, err
	}
	return readSlurm(ctx, s, func(client *slurm.Client) ([]slurm.Partition, error) {
		if len(c.Names) == 0 && !c.AllPartitions {
			return client.Partitions(ctx, site.UsualPartitions()...)
		}
		return client.Partitions(ctx, c.Names...)
	}, view.SlurmPartitions)
}

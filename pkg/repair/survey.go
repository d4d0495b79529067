package repair

import (
	"context"
	"errors"
	"fmt"

	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/change"
	"github.com/clusterctl/clusterctl/pkg/cluster"
	"github.com/clusterctl/clusterctl/pkg/fault"
	"github.com/clusterctl/clusterctl/provision"
)

// A survey finds out which nodes want repair. It changes nothing.
type survey struct {
	site     *cluster.Cluster
	rolling  provision.Rolling
	climb    *climb
	patterns reasonPatterns

	polled map[string]provision.SchedulerNode
	// outOfService are the nodes that Slurm has drained or down, and wanting those of them that want repair.
	outOfService nodeset.Set
	wanting      nodeset.Set
	nodes        map[string]Node
	charts       map[string]chart
}

func (s *survey) run(ctx context.Context, nodes nodeset.Set) error {
	polled, err := s.rolling.Scheduler.Poll(ctx, nodes, nodeset.Set{})
	if err != nil {
		return fmt.Errorf("asking Slurm: %w", err)
	}
	if len(polled) == 0 {
		// A timer with a misspelt set would otherwise find nothing to do for ever.
		return fault.Errorf(fault.Usage, "refused: Slurm lists none of %v, and a repair takes its nodes from Slurm", nodes)
	}
	s.polled = polled
	s.outOfService = nodes.Filter(func(name string) bool { return polled[name].Drained || polled[name].Down })
	s.wanting = s.outOfService
	s.nodes = map[string]Node{}
	s.charts = map[string]chart{}

	// Each step asks only about the nodes that are left, so a quiet cluster costs one poll.
	steps := []func(context.Context) error{s.dropOtherRuns, s.dropByState, s.dropProtected, s.dropArmed, s.examine}
	for _, step := range steps {
		if s.wanting.IsEmpty() {
			break
		}
		if err := step(ctx); err != nil {
			return err
		}
		s.wanting = s.wanting.Filter(func(name string) bool { return s.nodes[name].Outcome != LeftAlone })
	}
	return nil
}

// leaveAlone notes that a node is not the repair's. The error is nil unless a person must act.
func (s *survey) leaveAlone(name, why string, err error) {
	s.nodes[name] = Node{Name: name, Reason: s.polled[name].Reason, Outcome: LeftAlone, Why: why, Err: err}
}

// dropOtherRuns leaves alone the nodes that another run holds, or is about to take.
func (s *survey) dropOtherRuns(context.Context) error {
	// A journal that cannot be read stops no repair. The reasons in Slurm still guard its nodes.
	runs, _ := s.rolling.Journals.List()
	cutOff := map[string]bool{}
	for _, run := range runs {
		isStalled := run.Status == provision.RunInterrupted || run.Status == provision.RunStopped
		cutOff[run.ID] = isStalled && run.Options.Task == provision.TaskRepair
		if run.Status != provision.RunRunning {
			continue
		}
		for name := range run.In(provision.NodePending, provision.NodeDraining, provision.NodeOut).Intersect(s.wanting).All() {
			s.leaveAlone(name, fmt.Sprintf("run %s holds it", run.ID), nil)
		}
	}
	for name := range s.wanting.All() {
		id := change.HoldingRun(s.polled[name].Reason, s.polled[name].Comment)
		switch {
		case cutOff[id]:
			err := fault.Errorf(fault.Failed, "run %s was cut off, and still holds it; "+
				"to go on, run: clusterctl provision resume %[1]s; to end it: clusterctl provision abort %[1]s", id)
			s.leaveAlone(name, err.Error(), err)
		case id != "":
			s.leaveAlone(name, fmt.Sprintf("run %s holds it", id), nil)
		}
	}
	return nil
}

// dropByState leaves alone the nodes whose reason or state in Slurm forbids a repair.
func (s *survey) dropByState(context.Context) error {
	for name := range s.wanting.All() {
		n := s.polled[name]
		objection := s.patterns.objection(n.Reason)
		switch {
		case objection != "":
			s.leaveAlone(name, objection, nil)
		case s.site.WithholdsNHC() && hasLayer(n.Reason, nhcPrefix):
			s.leaveAlone(name, "only NHC can tell whether it is cured, and NHC is not run for an agent", nil)
		case n.HandsOff != "":
			s.leaveAlone(name, n.HandsOff, nil)
		case n.KnownAs != "":
			s.leaveAlone(name, fmt.Sprintf("Slurm also knows it as %s, and may start jobs there", n.KnownAs), nil)
		}
	}
	return nil
}

// dropProtected leaves the protected hosts alone. The gate would refuse the whole repair for one of them.
func (s *survey) dropProtected(ctx context.Context) error {
	gate := s.climb.gate
	if gate.Protected == nil || gate.Force {
		return nil
	}
	protected, err := gate.Protected(ctx, s.wanting)
	if err != nil {
		return fault.Errorf(fault.Usage, "no change is made while the protected hosts are unknown: %w", err)
	}
	for name := range protected.Intersect(s.wanting).All() {
		s.leaveAlone(name, "it is protected", nil)
	}
	return nil
}

// dropArmed leaves alone the nodes that someone has armed for a reinstall. If the boot service cannot
// be asked, the run's preview says so.
func (s *survey) dropArmed(ctx context.Context) error {
	checks := change.Checks{Armed: s.rolling.Armed, IfArmed: change.RefuseArmed}
	_, err := change.NewGuard(ctx, checks, change.Starts, s.wanting)
	armed, isRefusal := errors.AsType[*change.ArmedError](err)
	if !isRefusal {
		return err
	}
	for _, link := range armed.Links {
		s.leaveAlone(link.Node, "it is armed for a reinstall", nil)
	}
	return nil
}

// examine runs the checks, and decides on each node's first rung. The run does both again once the
// node's jobs have ended.
func (s *survey) examine(ctx context.Context) error {
	repairs, err := recentRepairs(ctx, s.site, s.wanting)
	if err != nil {
		return err
	}
	examinations, err := s.climb.examine(ctx, s.polled, s.wanting)
	if err != nil {
		return err
	}
	for name, e := range examinations {
		reason := s.polled[name].Reason
		c := chart{Reason: reason, Repairs: repairs[name], IsStuck: hasLayer(reason, killTaskFailed)}
		c.note(e, s.climb.upTo)
		n := Node{Name: name, Reason: reason, Found: findingsOf(c.Found), Outcome: c.Next.Outcome, Why: c.Next.Why}
		switch n.Outcome {
		case Resumed:
			n.First = CheckOnly
		case LeftAlone:
			n.Err = e.accessErr
		case LeftDrained:
		default:
			n.First = c.Next.Rung
			n.Outcome = Unfinished
		}
		s.nodes[name] = n
		c.Next = decision{}
		s.charts[name] = c
	}
	return nil
}

// list returns what is known of the nodes, in the order of the set.
func (s *survey) list(nodes nodeset.Set) []Node {
	var listed []Node
	for name := range nodes.All() {
		listed = append(listed, s.nodes[name])
	}
	return listed
}

// firstRungs says for the preview what would be done first to which nodes.
func (s *survey) firstRungs() []change.Action {
	var actions []change.Action
	for _, group := range nodeset.GroupBy(s.wanting, func(name string) Rung { return s.nodes[name].First }) {
		text := "as it stands, " + string(group.Key)
		switch group.Key {
		case "":
			text = "as it stands, leave drained"
		case CheckOnly:
			text = "as it stands, resume with no restart"
		default:
		}
		actions = append(actions, change.Action{Nodes: group.Nodes, Text: text})
	}
	return actions
}

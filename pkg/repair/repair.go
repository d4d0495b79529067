package repair

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/clusterctl/clusterctl/fanout"
	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/change"
	"github.com/clusterctl/clusterctl/pkg/check"
	"github.com/clusterctl/clusterctl/pkg/cluster"
	"github.com/clusterctl/clusterctl/pkg/fault"
	"github.com/clusterctl/clusterctl/provision"
)

// A Repair repairs the nodes of one site, through the site's gate. Only Site must be set.
type Repair struct {
	Site *cluster.Cluster
	Options
	// Watch is as in [provision.Rolling], and Explain as in [provision.Journals].
	Watch   func(provision.RunNode)
	Explain func(error) string
	// Launch is for a program that applies the repair in the background.
	Launch provision.Launch
}

// A Plan is a repair that waits for a yes.
type Plan struct {
	// Nodes are those of the set that Slurm has drained or down, with what was found and what would
	// be done first. That includes the nodes which are left alone.
	Nodes []Node
	// Run is nil if no node wants repair. Apply it through [Plan.Apply].
	Run *change.Plan[provision.Run]
}

// Plan finds the nodes of the set that want repair, runs the checks on them, and changes nothing. It
// refuses with [ErrSharedCause] if too many do.
func (r Repair) Plan(ctx context.Context, nodes nodeset.Set) (*Plan, error) {
	s, err := r.newSurvey(ctx)
	if err != nil {
		return nil, err
	}
	gate := s.climb.gate
	nodes, err = gate.Identify(nodes)
	if err != nil {
		return nil, err
	}
	if err := s.run(ctx, nodes); err != nil {
		return nil, fault.Mark(err, fault.ErrNotSent)
	}
	plan := &Plan{Nodes: s.list(s.outOfService)}
	if s.wanting.IsEmpty() {
		return plan, nil
	}

	limits := breaker{total: nodes.Len(), racks: r.Site.Racks(), maxRepairs: r.MaxRepairs}
	if err := limits.check(s.list(s.wanting)); err != nil {
		return nil, refuse(ctx, gate, s.wanting, err)
	}
	rolling := s.rolling
	rolling.Repair.Reasons = map[string]string{}
	rolling.Repair.Facts = map[string]map[string]string{}
	for name := range s.wanting.All() {
		rolling.Repair.Reasons[name] = s.charts[name].Reason
		rolling.Repair.Facts[name] = map[string]string{factChart: s.charts[name].String()}
	}
	s.climb.firstRungs = s.firstRungs()
	plan.Run, err = rolling.Plan(ctx, gate, s.wanting)
	if err != nil {
		return nil, err
	}
	return plan, nil
}

// refuse has the gate record a refusal.
func refuse(ctx context.Context, gate change.Gate, nodes nodeset.Set, cause error) error {
	request := change.Request{Verb: "repair", Nodes: nodes}
	_, err := change.Prepare(ctx, gate, request, func(context.Context, nodeset.Set) (change.Work[Result], error) {
		return change.Work[Result]{}, cause
	})
	return err
}

// Err is the error of the nodes that are left alone although they want repair: those that cannot be
// checked with this account, and those of a repair that was cut off.
func (p *Plan) Err() error {
	var results fanout.Results[Outcome]
	for _, n := range p.Nodes {
		if n.Err != nil {
			results = append(results, fanout.Result[Outcome]{Node: n.Name, Err: n.Err})
		}
	}
	return results.Err()
}

// Apply asks, and then repairs. It returns when every node is resumed or left. Its error is nil if
// each node that wanted repair is back in service. If no node wants repair, it asks nothing.
func (p *Plan) Apply(ctx context.Context, confirm change.Confirm) (Result, error) {
	if p.Run == nil {
		return Result{Nodes: slices.Clone(p.Nodes)}, p.Err()
	}
	run, err := p.Run.Apply(ctx, confirm)
	if run.ID == "" {
		return Result{}, err
	}
	worked := map[string]Node{}
	for _, n := range ResultOf(run).Nodes {
		worked[n.Name] = n
	}
	result := Result{RunID: run.ID, Nodes: slices.Clone(p.Nodes)}
	for i, n := range result.Nodes {
		if outcome, wasTaken := worked[n.Name]; wasTaken {
			result.Nodes[i] = outcome
		}
	}
	return result, errors.Join(err, p.Err())
}

// Rolling sets up a repair that has begun, so that the result's PlanResume or PlanAbort can take it
// over. Give it the [provision.Run.Options] of that run. Of the Repair's own options it uses only Checks.
func (r Repair) Rolling(ctx context.Context, options provision.RollingOptions) (provision.Rolling, error) {
	if options.Task != provision.TaskRepair {
		return provision.Rolling{}, fault.Errorf(fault.Usage, "the task %s is no repair", options.Task)
	}
	rolling, _, err := r.newRolling(ctx, options)
	return rolling, err
}

// newSurvey checks the options, and contacts nothing.
func (r Repair) newSurvey(ctx context.Context) (*survey, error) {
	if err := r.check(); err != nil {
		return nil, err
	}
	patterns, err := compileReasons(r.reasons())
	if err != nil {
		return nil, err
	}
	checker, err := r.Site.Checker(cluster.Access{User: r.User, Sudo: r.Sudo})
	if err != nil {
		return nil, err
	}
	checks, err := checker.Select(check.Request{Only: r.Verify, Extra: r.Checks})
	if err != nil {
		return nil, err
	}
	if len(checks) == 0 {
		return nil, fault.Errorf(fault.Usage, "all checks are off, and no node is resumed without one")
	}
	rolling, climb, err := r.newRolling(ctx, r.forRun(checks))
	if err != nil {
		return nil, err
	}
	return &survey{site: r.Site, rolling: rolling, climb: climb, patterns: patterns}, nil
}

func (r Repair) reasons() []string {
	if r.DrainedFor != nil {
		return r.DrainedFor
	}
	if reasons := r.Site.RepairReasons(); reasons != nil {
		return reasons
	}
	return defaultReasons()
}

// newRolling returns the site's rolling run, with the ladder as its workflow.
func (r Repair) newRolling(ctx context.Context, options provision.RollingOptions) (provision.Rolling, *climb, error) {
	rolling, err := r.Site.Rolling(ctx, options)
	if err != nil {
		return provision.Rolling{}, nil, err
	}
	scheduler, hasSlurm := rolling.Scheduler.(slurmScheduler)
	if !hasSlurm {
		return provision.Rolling{}, nil, fault.Errorf(fault.Usage, "a repair takes its nodes from Slurm, and slurm.role is not set")
	}
	access := cluster.Access{User: options.User, Sudo: options.Sudo}
	c := &climb{upTo: Rung(options.Settings[settingUpTo]), gate: r.Site.Gate(), armed: rolling.Armed}
	c.settleTime = min(cmp.Or(options.WaitTimeout, longestSettling), longestSettling)
	c.request = check.Request{Only: strings.Split(options.Settings[settingChecks], ","), Extra: r.Checks}
	c.checker, err = r.Site.Checker(access)
	if err != nil {
		return provision.Rolling{}, nil, err
	}
	c.named = strings.Split(options.Settings[settingNamed], ",")
	c.bmcs, err = r.Site.BMC()
	if err != nil {
		return provision.Rolling{}, nil, err
	}
	if c.upTo == Reinstall {
		rolling.Reinstall, err = r.Site.Reinstall(access, provision.ReinstallOptions{})
		if err != nil {
			return provision.Rolling{}, nil, err
		}
	}
	rolling.Scheduler = repairScheduler{slurmScheduler: scheduler, began: time.Now()}
	rolling.Power.Switches = toleratingMissingBMCs(rolling.Power.Switches)
	rolling.Watch = r.Watch
	rolling.Launch = r.Launch
	rolling.Journals.Explain = r.Explain
	rolling.Repair = provision.Repair{Workflow: c.workflow, FailReason: reasonOfLeftNode}
	return rolling, c, nil
}

package status

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/clusterctl/clusterctl/bmc"
	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/fault"
	"github.com/clusterctl/clusterctl/pkg/progress"
	"github.com/clusterctl/clusterctl/pkg/transport"
	"github.com/clusterctl/clusterctl/slurm"
)

// A Goal is a state that nodes can be waited for.
type Goal string

// The goals.
const (
	ForSSH     Goal = "ssh"     // a login works
	ForSlurm   Goal = "slurm"   // slurmd responds, though the node may be drained or down
	ForIdle    Goal = "idle"    // Slurm has it as idle and no job is on it, though it may be drained
	ForHealthy Goal = "healthy" // its verdict is [Healthy], and its checks have run to their end
	ForOff     Goal = "off"     // its BMC says that it is off
)

// A position says how a node stands to a goal.
type position struct {
	// err is why the node is not there. It is nil for a node that is there.
	err error
	// hopeless says that asking again would not help, or could lock an account.
	hopeless bool
}

func notYet(format string, args ...any) position { return position{err: fmt.Errorf(format, args...)} }

// failedSource returns the position of a node whose source has failed.
func failedSource(err error) position {
	return position{err: err, hopeless: fault.Of(err) == fault.Usage}
}

// A question returns the position of each node. Its error ends the whole wait.
type question func(context.Context, nodeset.Set) (map[string]position, error)

// question returns how to ask about a goal. It refuses a goal whose source the site lacks.
func (r *reader) question(goal Goal) (question, error) {
	switch goal {
	case ForSSH:
		return r.questionOf((*collector).askLogins, sshPosition), nil
	case ForSlurm:
		_, err := r.site.Slurm()
		return r.questionOf((*collector).askSlurm, slurmdPosition), err
	case ForIdle:
		_, err := r.site.Slurm()
		return r.askIdle, err
	case ForHealthy:
		return r.askHealthy, nil
	case ForOff:
		client, err := r.site.BMC()
		return func(ctx context.Context, nodes nodeset.Set) (map[string]position, error) {
			return powerPositions(ctx, client, nodes), nil
		}, err
	}
	return nil, fault.Errorf(fault.Usage, "%q cannot be waited for; the goals are ssh, slurm, idle, healthy and off", goal)
}

// questionOf returns the question that asks one source.
func (r *reader) questionOf(source func(*collector, context.Context), positionOf func(*Node) position) question {
	return func(ctx context.Context, nodes nodeset.Set) (map[string]position, error) {
		c, err := r.newCollector(nodes)
		if err != nil {
			return nil, err
		}
		source(c, progress.With(ctx, c.clock.listen))
		positions := make(map[string]position, nodes.Len())
		for name, node := range c.nodes {
			positions[name] = positionOf(node)
		}
		return positions, nil
	}
}

func sshPosition(n *Node) position {
	if n.SSH.Err != nil {
		return failedSource(n.SSH.Err)
	}
	// A refused login may pass, as while the node boots. A refusal by sudo will not.
	err := n.SSH.Value.Err
	_, sudoRefused := errors.AsType[*transport.SudoError](err)
	return position{err: err, hopeless: sudoRefused}
}

func slurmdPosition(n *Node) position {
	if n.Slurm.Err != nil {
		return failedSource(n.Slurm.Err)
	}
	if n.Slurm.Value == nil {
		return position{err: errors.New("not in Slurm"), hopeless: true}
	}
	state := n.Slurm.Value.State
	notStarted := state.Base == slurm.Unknown || state.Base == slurm.Future
	asleep := state.Has(slurm.PoweredDown) || state.Has(slurm.PoweringDown) || state.Has(slurm.PoweringUp)
	if notStarted || asleep || state.Has(slurm.NotResponding) || state.RebootPending() {
		return notYet("%v in Slurm", state)
	}
	return position{}
}

func idlePosition(n *Node) position {
	if n.Slurm.Value == nil {
		return slurmdPosition(n)
	}
	state := n.Slurm.Value.State
	if state.Base != slurm.Idle || state.RunsJobs() || state.Has(slurm.NotResponding) {
		return notYet("%v in Slurm", state)
	}
	return position{}
}

// askIdle also reads the queue for the nodes that look idle, as those with suspended jobs do.
func (r *reader) askIdle(ctx context.Context, nodes nodeset.Set) (map[string]position, error) {
	positions, err := r.questionOf((*collector).askSlurm, idlePosition)(ctx, nodes)
	if err != nil {
		return nil, err
	}
	lookIdle := nodes.Filter(func(name string) bool { return positions[name].err == nil })
	if lookIdle.IsEmpty() {
		return positions, nil
	}
	client, err := r.site.Slurm()
	if err != nil {
		return nil, err
	}
	queue, err := client.Status(ctx, lookIdle)
	for name := range lookIdle.Difference(queue.Free()).All() {
		switch {
		case err != nil:
			positions[name] = failedSource(err)
		case queue.Busy.Contains(name):
			positions[name] = notYet("idle in Slurm, but a job is still on it")
		case queue.Unseen.Contains(name):
			positions[name] = position{err: errors.New("idle in Slurm, but its jobs are hidden from this account"), hopeless: true}
		default:
			positions[name] = notYet("its state in Slurm is not known to be free of jobs")
		}
	}
	return positions, nil
}

func (r *reader) askHealthy(ctx context.Context, nodes nodeset.Set) (map[string]position, error) {
	results, err := r.read(ctx, nodes)
	if results == nil {
		return nil, err
	}
	positions := make(map[string]position, len(results))
	for _, result := range results {
		node := result.Value
		switch {
		case node.Verdict == Healthy && node.Checks.Err != nil:
			// The verdict passes over that. But a check may hang until the wait itself cuts it short.
			positions[result.Node] = failedSource(fmt.Errorf("its checks did not finish: %w", node.Checks.Err))
		case node.Verdict == Healthy:
			positions[result.Node] = position{}
		case r.refusedByBMC[result.Node] != nil:
			positions[result.Node] = position{err: fmt.Errorf("BMC: %w", node.Power.Err), hopeless: true}
		default:
			positions[result.Node] = notYet("%s", node.Summary)
		}
	}
	return positions, nil
}

func powerPositions(ctx context.Context, client *bmc.Client, nodes nodeset.Set) map[string]position {
	positions := make(map[string]position, nodes.Len())
	for _, r := range client.Power(ctx, nodes) {
		switch {
		case errors.Is(r.Err, fault.ErrAuth), errors.Is(r.Err, fault.ErrTrust):
			positions[r.Node] = position{err: r.Err, hopeless: true}
		case r.Err != nil:
			positions[r.Node] = failedSource(r.Err)
		case r.Value.State != bmc.Off:
			positions[r.Node] = notYet("its power is %s", strings.ToLower(string(r.Value.State)))
		default:
			positions[r.Node] = position{}
		}
	}
	return positions
}

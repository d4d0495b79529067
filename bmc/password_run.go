package bmc

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync/atomic"

	"github.com/clusterctl/clusterctl/fanout"
	"github.com/clusterctl/clusterctl/pkg/fault"
)

// mostPassedOver is how many BMCs that cannot be reached may give up the first place, one after
// another. If more are silent, the fault is likely not theirs.
const mostPassedOver = 3

// A passwordRun changes the passwords of a fleet. This file decides the order of the BMCs.
type passwordRun struct {
	fleet *fleet
	// renewed has, by node, each BMC as it is reached with the new password.
	renewed map[string]*BMC
	// leaders are the nodes under whose names the BMCs are changed, one for each BMC.
	leaders         fanout.Results[*BMC]
	leaderByAddress map[string]*BMC

	// outcomes are by the leader's name.
	outcomes map[string]fanout.Result[PasswordChange]
	// lostNode is a node that its change has left with neither password. No change follows that.
	lostNode atomic.Pointer[string]
}

// apply changes the passwords, and returns a result for every node of the fleet.
func (r *passwordRun) apply(ctx context.Context) fanout.Results[PasswordChange] {
	r.outcomes = map[string]fanout.Result[PasswordChange]{}
	r.changeInOrder(ctx)

	var results fanout.Results[PasswordChange]
	for _, located := range r.fleet.bmcs {
		leader := r.leaderByAddress[located.Value.address()].node
		result := r.outcomes[leader]
		result.Node = located.Node
		result.Value.Has = cmp.Or(result.Value.Has, UntouchedPassword)
		if leader != located.Node {
			result.Value.SharedWith = leader
		}
		results = append(results, result)
	}
	return results
}

// changeInOrder takes one BMC at a time until a change has worked, and then all the others.
func (r *passwordRun) changeInOrder(ctx context.Context) {
	waiting := r.leaders
	passedOver := 0
	isSurveyed := false
	for len(waiting) > 0 {
		first := r.runOn(ctx, waiting[:1], "change the first BMC password", r.change)[0]
		waiting = waiting[1:]
		switch {
		case first.Value.Changed:
			r.runOn(ctx, waiting, "change the BMC password", r.change)
			return
		case first.Err == nil && !isSurveyed:
			// An earlier run has been here. To look for the rest one by one would take long.
			waiting = r.withOldPassword(ctx, waiting)
			isSurveyed = true
		case first.Err == nil, errors.Is(first.Err, ErrMayLock):
		case isUnreached(first.Err) && passedOver < mostPassedOver:
			passedOver++
		default:
			r.leaveOut(ctx, waiting, first.Node)
			return
		}
	}
}

// isUnreached reports whether a BMC has given no answer, and so has said nothing about either password.
func isUnreached(err error) bool {
	return wasNotSent(err) && fault.Of(err) == fault.Unreachable && !errors.Is(err, fault.ErrAuth)
}

// withOldPassword logs in to the BMCs, and returns those that are yet to be changed.
func (r *passwordRun) withOldPassword(ctx context.Context, bmcs fanout.Results[*BMC]) fanout.Results[*BMC] {
	var old fanout.Results[*BMC]
	for i, result := range r.runOn(ctx, bmcs, "find the BMC password", r.survey) {
		if result.Value.Has == OldPassword {
			old = append(old, bmcs[i])
		}
	}
	return old
}

// leaveOut fails the BMCs that were waiting for a first node that has failed.
func (r *passwordRun) leaveOut(ctx context.Context, bmcs fanout.Results[*BMC], firstNode string) {
	err := fault.Mark(fmt.Errorf("%s went first and failed; mend it, or leave it out", firstNode), fault.ErrNotTried)
	if ctx.Err() != nil {
		err = notSent(ctx.Err())
	}
	for _, located := range bmcs {
		outcome := r.outcomes[located.Node]
		outcome.Err = err
		r.outcomes[located.Node] = outcome
	}
}

// runOn does an operation on some of the leaders, and keeps the results.
func (r *passwordRun) runOn(
	ctx context.Context,
	bmcs fanout.Results[*BMC],
	name string,
	op operation[PasswordChange],
) fanout.Results[PasswordChange] {
	if len(bmcs) == 0 {
		return nil
	}
	nodes := bmcs.Nodes(func(fanout.Result[*BMC]) bool { return true })
	results := runAll(ctx, &fleet{client: r.fleet.client, nodes: nodes, bmcs: bmcs}, fanout.Options{Name: name}, op)
	for _, result := range results {
		r.outcomes[result.Node] = result
	}
	return results
}

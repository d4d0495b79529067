// Package change is the safety gate that every change to a cluster passes.
//
// [Prepare] turns names into machines, refuses protected and unknown hosts, lets
// the action make its own read-only checks, and returns a [Plan]. That is all a
// dry run does. [Plan.Apply] asks, writes the audit record, does the work once
// and records each node's outcome. The work is private to the plan, so there is
// no way around the gate.
package change

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/fault"
)

// ErrNotAdmitted marks the refusal of protected or unknown hosts. [Gate.Force] lets them through.
var ErrNotAdmitted = errors.New("protected or unknown hosts")

// A Gate holds a site's rules. The zero Gate lets everything through, and keeps
// no record.
type Gate struct {
	// Cluster names the cluster in previews and records.
	Cluster string
	// Identify maps every spelling of a machine to one name. Nil keeps names.
	Identify func(nodeset.Set) (nodeset.Set, error)
	// Protected returns those of the nodes that are protected. Its error refuses
	// the change, with Force too. Nil protects none.
	Protected func(ctx context.Context, nodes nodeset.Set) (nodeset.Set, error)
	// Addresses returns where a change to the node would be sent, such as its host name
	// and that of its BMC. [Preview.Digest] covers them. Nil gives none.
	Addresses func(node string) []string
	// Known are the inventory's nodes; others are refused. Empty refuses none.
	Known nodeset.Set
	// Force lets protected and unknown hosts through. The preview names them.
	Force bool
	// CountAbove is the most hosts for which a plain yes will do. If it is zero,
	// [Preview.Answer] always wants their number.
	CountAbove int
	// DryRun makes plans that cannot be applied, and keeps no record of refusals.
	DryRun bool
	// Audit stores a record. An error for the one that precedes the work stops it.
	Audit func(context.Context, Record) error
}

// A Request says what is to be done to whom.
type Request struct {
	// Verb completes "About to ...", before the hosts: "power off", "run uname
	// on". It goes to the audit log, so it holds no argument and no secret.
	Verb string
	// Subject is the thing that the verb names, if it names one: the program of a command.
	Subject string
	Nodes   nodeset.Set
	// AllowEmpty is for a change that needs no node, such as a new account. Without it
	// an empty set is refused, as a selection that went wrong.
	AllowEmpty bool
}

// Prepare checks a request and plans it. Once the nodes have passed the gate it
// calls plan with their proper names; plan may look at the cluster, but must
// change nothing. Any error is recorded as a refusal.
func Prepare[T any](ctx context.Context, g Gate, r Request, plan func(ctx context.Context, nodes nodeset.Set) (Work[T], error)) (*Plan[T], error) {
	p := &Plan[T]{gate: g, preview: Preview{Cluster: g.Cluster, Verb: r.Verb, Subject: r.Subject, Nodes: r.Nodes, addresses: g.Addresses}}
	err := g.admit(ctx, &p.preview)
	if err == nil && r.Nodes.IsEmpty() && !r.AllowEmpty {
		err = fault.Errorf(fault.Usage, "the set of nodes is empty")
	}
	if err == nil {
		p.work, err = plan(ctx, p.preview.Nodes)
	}
	if err == nil && p.work.Do == nil {
		err = fault.Errorf(fault.Usage, "the work of this plan has no Do")
	}
	if err != nil {
		return nil, p.refuse(ctx, err)
	}
	p.preview.Actions, p.preview.Notes, p.preview.Unchecked = p.work.Actions, p.work.Notes, p.work.Unchecked
	p.preview.NeedsCount = p.preview.Nodes.Len() > g.CountAbove
	return p, nil
}

func (g Gate) admit(ctx context.Context, p *Preview) error {
	if g.Identify != nil {
		nodes, err := g.Identify(p.Nodes)
		if err != nil {
			return err
		}
		p.Nodes = nodes
	}
	if g.Protected != nil {
		protected, err := g.Protected(ctx, p.Nodes)
		if err != nil && fault.Of(err) == fault.Interrupted {
			return err
		} else if err != nil {
			return fault.Errorf(fault.Usage, "no change is made while the protected hosts are unknown: %w", err)
		}
		p.Protected = protected.Intersect(p.Nodes)
	}
	if !g.Known.IsEmpty() {
		p.Unknown = p.Nodes.Difference(g.Known).Difference(p.Protected)
	}
	var reasons []string
	if !p.Protected.IsEmpty() {
		reasons = append(reasons, fmt.Sprintf("%s protected (safety.protectedHosts)", subject(p.Protected)))
	}
	if !p.Unknown.IsEmpty() {
		reasons = append(reasons, fmt.Sprintf("%s not in the inventory", subject(p.Unknown)))
	}
	if len(reasons) == 0 || g.Force {
		return nil
	}
	err := fault.Errorf(fault.Usage, "refused: %s; check the set", strings.Join(reasons, ", and "))
	return fault.Mark(err, ErrNotAdmitted)
}

func subject(nodes nodeset.Set) string {
	if nodes.Len() == 1 {
		return nodes.String() + " is"
	}
	return nodes.String() + " are"
}

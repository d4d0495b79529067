package change

import (
	"context"
	"errors"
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
	// Identify maps every spelling of a machine to one name. Nil keeps the names.
	Identify func(nodeset.Set) (nodeset.Set, error)
	// Protected returns those of the nodes that are protected. Its error refuses
	// the change, with Force too. Nil protects no node.
	Protected func(ctx context.Context, nodes nodeset.Set) (nodeset.Set, error)
	// Addresses returns where a change to the node would be sent, such as the node's host
	// name and that of its BMC. [Preview.Digest] covers the addresses. It may be nil.
	Addresses func(node string) []string
	// Known are the inventory's nodes. Other nodes are refused, unless Known is empty.
	Known nodeset.Set
	// Force lets protected and unknown hosts through. The preview names them.
	Force bool
	// CountAbove is the most hosts for which a plain yes will do. If it is zero,
	// [Preview.Answer] always wants the number of hosts.
	CountAbove int
	// DryRun makes plans that cannot be applied, and keeps no record of refusals.
	DryRun bool
	// Note goes into the record of each change. It is the operator's text, such as a ticket's number.
	Note string
	// Audit stores a record. If the record that precedes the work cannot be stored, the
	// work is not done.
	Audit func(context.Context, Record) error
}

// A Request says what is to be done to which nodes.
type Request struct {
	// Verb completes "About to ...", before the hosts: "power off", "run uname
	// on". It goes to the audit log, so it holds no argument and no secret.
	Verb string
	// Subject is the thing that the verb names, if there is one, such as a command's program.
	Subject string
	// Reason is why the change is made, if it has a reason of its own, as a drain has. It goes
	// to the audit log.
	Reason string
	// Nodes are the targets, in any spelling that [Gate.Identify] knows.
	Nodes nodeset.Set
	// AllowEmpty is for a change that needs no node, such as a new account. Without it
	// an empty set is refused, as a selection that went wrong.
	AllowEmpty bool
}

// Prepare checks a request and plans it. Once the nodes have passed the gate, Prepare
// calls plan with their proper names. That function may look at the cluster, but must
// change nothing. Any error is recorded as a refusal.
func Prepare[T any](
	ctx context.Context,
	g Gate,
	r Request,
	plan func(ctx context.Context, nodes nodeset.Set) (Work[T], error),
) (*Plan[T], error) {
	p := &planState{gate: g, reason: r.Reason}
	p.preview = Preview{
		Cluster:   g.Cluster,
		Verb:      r.Verb,
		Subject:   r.Subject,
		Nodes:     r.Nodes,
		addresses: g.Addresses,
	}
	if err := g.admit(ctx, &p.preview); err != nil {
		return nil, p.refuse(ctx, err)
	}
	if r.Nodes.IsEmpty() && !r.AllowEmpty {
		return nil, p.refuse(ctx, fault.Errorf(fault.Usage, "the set of nodes is empty"))
	}

	work, err := plan(ctx, p.preview.Nodes)
	if err != nil {
		return nil, p.refuse(ctx, err)
	}
	if work.Do == nil {
		return nil, p.refuse(ctx, fault.Errorf(fault.Usage, "the work of this plan has no Do"))
	}
	p.restarted = work.Restarted
	p.preview.Actions = work.Actions
	p.preview.Notes = work.Notes
	p.preview.Unchecked = work.Unchecked
	p.preview.NeedsCount = p.preview.Nodes.Len() > g.CountAbove
	return &Plan[T]{state: p, do: work.Do}, nil
}

// admit gives the preview's nodes their proper names, fills in which of them are protected
// or unknown, and refuses those unless Force is set.
func (g Gate) admit(ctx context.Context, p *Preview) error {
	if g.Identify != nil {
		nodes, err := g.Identify(p.Nodes)
		if err != nil {
			return err
		}
		p.Nodes = nodes
	}
	protected, err := g.protectedAmong(ctx, p.Nodes)
	if err != nil {
		return err
	}
	p.Protected = protected
	if !g.Known.IsEmpty() {
		p.Unknown = p.Nodes.Difference(g.Known).Difference(p.Protected)
	}
	if g.Force {
		return nil
	}

	var causes []error
	if !p.Protected.IsEmpty() {
		causes = append(causes, &ProtectedError{Nodes: p.Protected})
	}
	if !p.Unknown.IsEmpty() {
		causes = append(causes, &UnknownError{Nodes: p.Unknown})
	}
	if len(causes) == 0 {
		return nil
	}
	var reasons []string
	for _, cause := range causes {
		reasons = append(reasons, cause.Error())
	}
	err = fault.Errorf(fault.Usage, "refused: %s; check the set", strings.Join(reasons, ", and "))
	return fault.Mark(err, append(causes, ErrNotAdmitted)...)
}

// protectedAmong returns those of the nodes that are protected.
func (g Gate) protectedAmong(ctx context.Context, nodes nodeset.Set) (nodeset.Set, error) {
	if g.Protected == nil {
		return nodeset.Set{}, nil
	}
	protected, err := g.Protected(ctx, nodes)
	if fault.Of(err) == fault.Interrupted {
		return nodeset.Set{}, err
	}
	if err != nil {
		return nodeset.Set{}, fault.Errorf(fault.Usage, "no change is made while the protected hosts are unknown: %w", err)
	}
	return protected.Intersect(nodes), nil
}

// nodesAre begins a sentence about nodes: "exe1 is" or "exe[1-2] are".
func nodesAre(nodes nodeset.Set) string {
	if nodes.Len() == 1 {
		return nodes.String() + " is"
	}
	return nodes.String() + " are"
}

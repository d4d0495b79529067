package cluster

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/clusterctl/clusterctl/fanout"
	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/change"
	"github.com/clusterctl/clusterctl/pkg/fault"
	"github.com/clusterctl/clusterctl/pkg/secrets"
	"github.com/clusterctl/clusterctl/pkg/transport"
	"github.com/clusterctl/clusterctl/provision"
)

// Placements is what came of each secret on each node.
type Placements = fanout.Results[[]secrets.Placement]

// PlanSecrets plans to push the files of services.cinc.secrets, having decrypted
// all that the nodes get.
func (c *Cluster) PlanSecrets(ctx context.Context, nodes nodeset.Set, a Access) (*change.Plan[Placements], error) {
	return change.Prepare(ctx, c.Gate(), change.Request{Verb: "push secrets to", Nodes: nodes},
		func(ctx context.Context, nodes nodeset.Set) (change.Work[Placements], error) {
			p, err := c.openSecrets(ctx, nodes, a)
			if err == nil && len(p.actions) == 0 {
				err = cmp.Or(c.RequireSite(), fault.Errorf(fault.Usage, "no entry of services.cinc.secrets is for %v; see: clusterctl secrets list", nodes))
			}
			return change.Work[Placements]{
				Actions: p.actions, Notes: p.notes,
				Do: func(ctx context.Context) (Placements, error) { return c.place(ctx, nodes, "push secrets", p.push) },
			}, err
		})
}

// CompareSecrets finds out which files a push would change, and changes nothing.
func (c *Cluster) CompareSecrets(ctx context.Context, nodes nodeset.Set, a Access) (Placements, error) {
	p, err := c.openSecrets(ctx, nodes, a)
	if err != nil {
		return nil, err
	}
	return c.place(ctx, nodes, "compare", p.compare)
}

func (c *Cluster) place(ctx context.Context, nodes nodeset.Set, name string, f fanout.Func[[]secrets.Placement]) (Placements, error) {
	done := fanout.Map(ctx, nodes, fanout.Options{Name: name, Limit: c.settings.Fanout.Max}, f)
	return done, done.Err()
}

// secretsStep decrypts all that the nodes get, and returns the step of a workflow
// that pushes it to each. A node that gets nothing passes it untouched.
func (c *Cluster) secretsStep(ctx context.Context, nodes nodeset.Set, a Access) (provision.Step, error) {
	p, err := c.openSecrets(ctx, nodes, a)
	return provision.Step{Actions: p.actions, Each: func(ctx context.Context, n *provision.Node) error {
		_, err := p.push(ctx, n.Name)
		return err
	}}, err
}

// A secretPush is decrypted and ready to go.
type secretPush struct {
	cluster  *Cluster
	delivery secrets.Delivery // without its Runner
	actions  []change.Action
	notes    []string
}

func (p secretPush) push(ctx context.Context, node string) ([]secrets.Placement, error) {
	return p.inTurn(ctx, node, secrets.Delivery.Push)
}

func (p secretPush) compare(ctx context.Context, node string) ([]secrets.Placement, error) {
	return p.inTurn(ctx, node, secrets.Delivery.Compare)
}

// inTurn starts the delivery once the node has its turn, so that the wait does not count as a stall.
func (p secretPush) inTurn(
	ctx context.Context, node string, deliver func(secrets.Delivery, context.Context, string) ([]secrets.Placement, error),
) (placed []secrets.Placement, err error) {
	err = p.cluster.InTurn(ctx, func(runner transport.Runner) error {
		p.delivery.Runner = runner
		placed, err = deliver(p.delivery, ctx, node)
		return err
	})
	return placed, err
}

func (c *Cluster) openSecrets(ctx context.Context, nodes nodeset.Set, a Access) (p secretPush, err error) {
	ctx = secrets.ShareFailures(ctx)
	entries := c.nodeSecrets()
	receivers, err := c.assignSecrets(ctx, entries, nodes)
	if err = cmp.Or(a.check(), err); err != nil {
		return p, err
	}
	files := make(map[string][]secrets.File, nodes.Len())
	var problems problemList
	for i, s := range entries {
		for node := range receivers[i].All() {
			content, err := c.decrypt(ctx, s.Source.of(node))
			if problems.add(err); fault.Of(err) == fault.Interrupted {
				return p, err
			}
			files[node] = append(files[node], secrets.File{Content: content, Path: s.Target, Mode: s.Mode, Owner: s.Owner, Group: s.Group})
		}
		if !receivers[i].IsEmpty() {
			text := fmt.Sprintf("%v to %s, mode %04o", s.Source, s.Target, s.Mode)
			if owner := strings.TrimSuffix(s.Owner+":"+s.Group, ":"); owner != "" {
				text += ", owner " + owner
			}
			p.actions = append(p.actions, change.Action{Nodes: receivers[i], Via: c.describe(a), Text: text})
		}
	}
	if without := nodes.Filter(func(node string) bool { return files[node] == nil }); !without.IsEmpty() {
		p.notes = []string{fmt.Sprintf("no secret is for %v", without)}
	}
	p.cluster = c
	p.delivery = secrets.Delivery{
		Target:       c.targets(a),
		StallTimeout: c.stallTimeout(0),
		Files:        func(node string) []secrets.File { return files[node] },
	}
	return p, problems.err()
}

// assignSecrets returns which of the nodes get each entry, and refuses two for one file.
func (c *Cluster) assignSecrets(ctx context.Context, entries []Secret, nodes nodeset.Set) (receivers []nodeset.Set, err error) {
	receivers = make([]nodeset.Set, len(entries))
	for i, s := range entries {
		if receivers[i], err = c.receivers(ctx, s, nodes); err != nil {
			return nil, err
		}
		for j, earlier := range entries[:i] {
			if both := receivers[i].Intersect(receivers[j]); earlier.Target == s.Target && !both.IsEmpty() {
				return nil, fault.Errorf(fault.Usage, "both %v and %v are to be %s on %v; in services.cinc.secrets, drop one or give them other nodes",
					earlier.Source, s.Source, s.Target, both)
			}
		}
	}
	return receivers, nil
}

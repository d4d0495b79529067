package cluster

import (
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
	prepare := func(ctx context.Context, nodes nodeset.Set) (change.Work[Placements], error) {
		var work change.Work[Placements]
		opened, err := c.openSecrets(ctx, nodes, a)
		if err != nil {
			return work, err
		}
		if len(opened.actions) == 0 {
			const format = "no entry of services.cinc.secrets is for %v; see: clusterctl secrets list"
			return work, c.missingSetting(format, nodes)
		}
		work.Actions = opened.actions
		if without := nodes.Filter(opened.hasNothingFor); !without.IsEmpty() {
			work.Notes = []string{fmt.Sprintf("no secret is for %v", without)}
		}
		work.Do = func(ctx context.Context) (Placements, error) {
			return c.placeOnEach(ctx, nodes, "push secrets", opened.push)
		}
		return work, nil
	}
	return change.Prepare(ctx, c.Gate(), change.Request{Verb: "push secrets to", Nodes: nodes}, prepare)
}

// CompareSecrets finds out which files a push would change, and changes nothing.
func (c *Cluster) CompareSecrets(ctx context.Context, nodes nodeset.Set, a Access) (Placements, error) {
	opened, err := c.openSecrets(ctx, nodes, a)
	if err != nil {
		return nil, err
	}
	return c.placeOnEach(ctx, nodes, "compare", opened.compare)
}

// placeOnEach calls place for each node. The name is for the progress display.
func (c *Cluster) placeOnEach(
	ctx context.Context, nodes nodeset.Set, name string, place fanout.Func[[]secrets.Placement],
) (Placements, error) {
	done := fanout.Map(ctx, nodes, fanout.Options{Name: name, Limit: c.settings.Fanout.Max}, place)
	return done, done.Err()
}

// secretsStep decrypts all that the nodes get, and returns the step of a workflow
// that pushes it to each. A node that gets nothing passes the step untouched.
func (c *Cluster) secretsStep(ctx context.Context, nodes nodeset.Set, a Access) (provision.Step, error) {
	opened, err := c.openSecrets(ctx, nodes, a)
	if err != nil {
		return provision.Step{}, err
	}
	push := func(ctx context.Context, node *provision.Node) error {
		_, err := opened.push(ctx, node.Name)
		return err
	}
	return provision.Step{Actions: opened.actions, Each: push}, nil
}

// openedSecrets are the decrypted files of some nodes, ready to be sent.
type openedSecrets struct {
	cluster     *Cluster
	access      Access
	filesByNode map[string][]secrets.File
	// actions are for the preview: one for each entry that a node gets.
	actions []change.Action
}

// openSecrets decrypts all that the nodes get. Its error tells each problem once.
func (c *Cluster) openSecrets(ctx context.Context, nodes nodeset.Set, a Access) (*openedSecrets, error) {
	if err := a.check(); err != nil {
		return nil, err
	}
	ctx = secrets.ShareFailures(ctx)
	entries := c.nodeSecrets()
	receivers, err := c.assignSecrets(ctx, entries, nodes)
	if err != nil {
		return nil, err
	}

	opened := &openedSecrets{
		cluster:     c,
		access:      a,
		filesByNode: make(map[string][]secrets.File, nodes.Len()),
	}
	var problems problemList
	for i, entry := range entries {
		if receivers[i].IsEmpty() {
			continue
		}
		for node := range receivers[i].All() {
			content, err := c.decrypt(ctx, entry.Source.forNode(node))
			if fault.Of(err) == fault.Interrupted {
				return nil, err
			}
			problems.add(err)
			opened.filesByNode[node] = append(opened.filesByNode[node], entry.file(content))
		}
		action := change.Action{Nodes: receivers[i], Via: c.describe(a), Text: entry.describe()}
		opened.actions = append(opened.actions, action)
	}
	return opened, problems.err()
}

// file returns the secret as it is to be on a node.
func (s Secret) file(content secrets.Value) secrets.File {
	return secrets.File{
		Content: content,
		Path:    s.Target,
		Mode:    s.Mode,
		Owner:   s.Owner,
		Group:   s.Group,
	}
}

// describe says where a secret comes from and goes to, for a preview.
func (s Secret) describe() string {
	text := fmt.Sprintf("%v to %s, mode %04o", s.Source, s.Target, s.Mode)
	if owner := strings.TrimSuffix(s.Owner+":"+s.Group, ":"); owner != "" {
		text += ", owner " + owner
	}
	return text
}

func (s *openedSecrets) hasNothingFor(node string) bool {
	return len(s.filesByNode[node]) == 0
}

func (s *openedSecrets) push(ctx context.Context, node string) ([]secrets.Placement, error) {
	return s.inTurn(ctx, func(delivery secrets.Delivery) ([]secrets.Placement, error) {
		return delivery.Push(ctx, node)
	})
}

func (s *openedSecrets) compare(ctx context.Context, node string) ([]secrets.Placement, error) {
	return s.inTurn(ctx, func(delivery secrets.Delivery) ([]secrets.Placement, error) {
		return delivery.Compare(ctx, node)
	})
}

// inTurn calls deliver once fanout.max allows one more node, so that the wait does
// not count as a stall.
func (s *openedSecrets) inTurn(
	ctx context.Context, deliver func(secrets.Delivery) ([]secrets.Placement, error),
) ([]secrets.Placement, error) {
	var placed []secrets.Placement
	err := s.cluster.InTurn(ctx, func(runner transport.Runner) error {
		var err error
		placed, err = deliver(secrets.Delivery{
			Runner:       runner,
			Target:       s.cluster.targets(s.access),
			StallTimeout: s.cluster.stallTimeout(0),
			Files:        func(node string) []secrets.File { return s.filesByNode[node] },
		})
		return err
	})
	return placed, err
}

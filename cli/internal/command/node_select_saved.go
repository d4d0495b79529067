package command

import (
	"context"

	"github.com/clusterctl/clusterctl/cli/internal/render"
	"github.com/clusterctl/clusterctl/cli/internal/view"
	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/cluster"
)

// saveSet stores the nodes for --save.
func (s *session) saveSet(ctx context.Context, site *cluster.Cluster, name string, nodes nodeset.Set) error {
	if nodes.IsEmpty() && !s.AllowEmpty {
		return usagef("no node is selected, so nothing is saved; to save an empty set, give --allow-empty")
	}
	if err := site.SaveSet(ctx, name, nodes, s.Force); err != nil {
		return err
	}
	s.note("%s %s as @saved:%s", s.inDryRun("would save", "saved"), view.Count(nodes.Len(), "node"), name)
	return nil
}

// forgetSet is the whole of a command with --forget, which takes no other input.
func (s *session) forgetSet(ctx context.Context, name string) (render.Result, error) {
	for _, value := range s.given {
		switch input := inputName(value); input {
		case "SET", "NODE", "--nodes", "--exclude", "--save", "--slice", "--pick", "--split", "--contiguous":
			return render.Result{}, usagef("--forget removes the whole set of that name; leave out %s", input)
		}
	}
	site, err := s.open(ctx)
	if err != nil {
		return render.Result{}, err
	}
	nodes, err := site.ForgetSet(ctx, name)
	if err != nil {
		return render.Result{}, err
	}
	s.note("%s @saved:%s, which had %q", s.inDryRun("would forget", "forgot"), name, nodes)
	return render.Result{Value: view.NewSelection(nodes, true), Nodes: &nodes}, nil
}

// inDryRun returns the first text in a dry run, and otherwise the second.
func (s *session) inDryRun(dry, otherwise string) string {
	if s.DryRun {
		return dry
	}
	return otherwise
}

// savedNames completes the name of a saved set.
func savedNames(ctx context.Context, c *completer, word string) offer {
	site, err := c.open(ctx)
	if err != nil {
		return offerOf(word, nil)
	}
	return offerOf(word, site.GroupNames(ctx)["saved"])
}

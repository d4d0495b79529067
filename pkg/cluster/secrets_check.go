package cluster

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/clusterctl/clusterctl/pkg/fault"
	"github.com/clusterctl/clusterctl/pkg/secrets"
)

// A SecretCheck says whether a secret can be used.
type SecretCheck struct {
	Secret
	Err error
}

// CheckSecrets looks for each of [Cluster.Secrets], for all of the inventory's nodes
// that get it, and with decrypt also opens it. Secret documents that nothing uses
// follow, each with a Source that has no key. No host is asked, except for a group.
// The error tells each problem once, two secrets for one file among them.
func (c *Cluster) CheckSecrets(ctx context.Context, decrypt bool) ([]SecretCheck, error) {
	ctx = secrets.ShareFailures(ctx)
	all := c.Secrets()
	for _, name := range slices.Sorted(maps.Keys(c.store.Secrets)) {
		if !slices.ContainsFunc(all, func(s Secret) bool { return s.Source.Document == name }) {
			all = append(all, Secret{Source: SecretSource{Document: name}})
		}
	}
	checks := make([]SecretCheck, len(all))
	var problems problemList
	for i, s := range all {
		found := c.checkSecret(ctx, s, decrypt)
		if err := errors.Join(found...); fault.Of(err) == fault.Interrupted {
			return nil, err
		}
		var own problemList
		for _, err := range found {
			own.add(err)
			problems.add(err)
		}
		checks[i] = SecretCheck{s, own.err()}
	}
	_, err := c.assignSecrets(ctx, c.nodeSecrets(), c.Nodes())
	problems.add(err)
	return checks, problems.err()
}

func (c *Cluster) checkSecret(ctx context.Context, s Secret, decrypt bool) (problems []error) {
	sources := []SecretSource{s.Source}
	if s.Target != "" && strings.Contains(s.Source.String(), nodePlaceholder) {
		nodes, err := c.receivers(ctx, s, c.Nodes())
		if err != nil {
			return []error{err}
		}
		sources = nil
		for node := range nodes.All() {
			sources = append(sources, s.Source.of(node))
		}
	}
	for _, source := range sources {
		var err error
		switch {
		case decrypt:
			_, err = c.decrypt(ctx, source)
		case source.File != "":
			err = secrets.CheckAge(ctx, source.File)
		default:
			err = c.sops.Check(c.secretDocument(source.Document), source.Key)
		}
		if problems = append(problems, err); fault.Of(err) == fault.Interrupted {
			break
		}
	}
	return problems
}

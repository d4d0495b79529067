package command

import (
	"context"
	"errors"

	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/cluster"
)

// exclusions returns the sets of --exclude, for a command that is about to heed them.
func (s *session) exclusions() []string {
	s.excluded = true
	return s.Exclude
}

// checkExcluded refuses an --exclude that the command has not heeded, since the
// operator counts on those nodes being left out.
func (s *session) checkExcluded() error {
	if len(s.Exclude) == 0 || s.excluded {
		return nil
	}
	return usagef("%s was given no nodes that --exclude could be taken from; "+
		"if it takes nodes, name them, such as -n '@*'", s.name())
}

// selectNodes resolves an expression for a listing, without the nodes of --exclude.
func (s *session) selectNodes(ctx context.Context, site *cluster.Cluster, expr string) (nodeset.Set, error) {
	nodes, err := site.Select(ctx, expr, s.exclusions()...)
	return nodes, withSelectionHint(err)
}

// selectHosts is selectNodes for nodes that the command is to reach.
func (s *session) selectHosts(ctx context.Context, site *cluster.Cluster, expr string) (nodeset.Set, error) {
	choose := site.SelectHosts
	if _, reads := s.command().(reader); reads {
		choose = site.SelectHostsToRead
	}
	nodes, err := choose(ctx, expr, s.exclusions()...)
	return nodes, withSelectionHint(err)
}

// exclude takes the nodes of --exclude out of a set.
func (s *session) exclude(ctx context.Context, site *cluster.Cluster, nodes nodeset.Set) (nodeset.Set, error) {
	nodes, err := site.Exclude(ctx, nodes, s.exclusions()...)
	return nodes, withSelectionHint(err)
}

// withSelectionHint adds the flag that does what the operator may have meant.
func withSelectionHint(err error) error {
	if errors.Is(err, nodeset.ErrAmbiguous) {
		return usagef("%w; give a list that is to be left out to --exclude, and put any other list first", err)
	}
	if named, ok := errors.AsType[*cluster.AccountInNameError](err); ok {
		return usagef("%w; name the hosts alone, and give -u %s", err, named.Account)
	}
	return err
}

package command

import (
	"context"
	"errors"
	"strings"

	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/cluster"
)

// nodesVariable gives the nodes if neither -n nor an argument does.
const nodesVariable = "CLUSTERCTL_NODES"

var (
	errNoNodes  = usagef("no nodes are given; name them, such as -n 'exe[1-4]' or -n @compute")
	errEmptySet = usagef("the node set is empty; was it an unset variable?")
)

// setArgument is embedded by commands whose one argument is the nodes.
type setArgument struct {
	NodeSet *string `arg:"" optional:"" name:"set" help:"The nodes, unless -n gives them"`
}

// expression returns the nodes as the argument, -n or CLUSTERCTL_NODES gives them, and
// reports whether any of these does.
func (s *session) expression(argument *string) (expr string, given bool, err error) {
	s.usedNodes = true
	switch {
	case argument != nil && len(s.Nodes) > 0:
		return "", false, usagef("the nodes are given twice, as %q and with -n; keep one", *argument)
	case argument != nil:
		expr = *argument
	case len(s.Nodes) > 0:
		expr = s.Nodes[0]
	default:
		s.usedEnvironmentNodes = true
		expr = s.getenv(nodesVariable)
		return expr, !isBlank(expr), nil
	}
	if isBlank(expr) {
		return "", false, errEmptySet
	}
	return expr, true, nil
}

func isBlank(text string) bool { return strings.TrimSpace(text) == "" }

// hosts returns the nodes that a command is to reach. There is at least one.
func (s *session) hosts(ctx context.Context, argument *string) (*cluster.Cluster, nodeset.Set, error) {
	expr, given, err := s.expression(argument)
	if err != nil {
		return nil, nodeset.Set{}, err
	}
	if !given {
		return nil, nodeset.Set{}, errNoNodes
	}
	site, err := s.open(ctx)
	if err != nil {
		return nil, nodeset.Set{}, err
	}
	nodes, err := s.selectHosts(ctx, site, expr)
	return site, nodes, err
}

// hostsForRounds is hosts for a command that asks the nodes again and again. Their connections stay
// open until the command has ended.
func (s *session) hostsForRounds(ctx context.Context, argument *string) (*cluster.Cluster, nodeset.Set, error) {
	before := s.keepOpen
	s.keepOpen = true
	defer func() { s.keepOpen = before }()
	return s.hosts(ctx, argument)
}

// siteHosts is hosts for a command that needs a configuration.
func (s *session) siteHosts(ctx context.Context, argument *string) (*cluster.Cluster, nodeset.Set, error) {
	if _, err := s.site(ctx); err != nil {
		return nil, nodeset.Set{}, err
	}
	return s.hosts(ctx, argument)
}

// siteNodes returns the nodes that a listing is about: all, unless some are given.
func (s *session) siteNodes(ctx context.Context, argument *string) (*cluster.Cluster, nodeset.Set, error) {
	expr, given, err := s.expression(argument)
	if err != nil {
		return nil, nodeset.Set{}, err
	}
	site, err := s.site(ctx)
	if err != nil {
		return nil, nodeset.Set{}, err
	}
	if !given {
		nodes, err := s.exclude(ctx, site, site.Nodes())
		return site, nodes, err
	}
	nodes, err := s.selectNodes(ctx, site, expr)
	return site, nodes, err
}

// serviceFor is service with the nodes that the command is to reach.
func serviceFor[T any](
	ctx context.Context, s *session, argument *string, get func(*cluster.Cluster) (T, error),
) (T, nodeset.Set, error) {
	site, nodes, err := s.siteHosts(ctx, argument)
	if err != nil {
		var none T
		return none, nodes, err
	}
	found, err := get(site)
	return found, nodes, err
}

// selectNodes resolves an expression for a listing, without the nodes of --exclude.
func (s *session) selectNodes(ctx context.Context, site *cluster.Cluster, expr string) (nodeset.Set, error) {
	nodes, err := site.Select(ctx, expr, s.exclusions()...)
	return nodes, withSelectionHint(err)
}

// selectHosts is selectNodes for nodes that the command is to reach.
func (s *session) selectHosts(ctx context.Context, site *cluster.Cluster, expr string) (nodeset.Set, error) {
	choose := site.SelectHosts
	if _, onlyReads := s.command().(reader); onlyReads {
		choose = site.SelectHostsToRead
	}
	nodes, err := choose(ctx, expr, s.exclusions()...)
	switch {
	case !errors.Is(err, cluster.ErrEmptySelection):
		return nodes, withSelectionHint(err)
	case s.AllowEmpty:
		return nodes, allowedEmpty{err}
	}
	return nodes, usagef("%w; if that is no mistake, give --allow-empty", err)
}

// exclude takes the nodes of --exclude out of a set.
func (s *session) exclude(ctx context.Context, site *cluster.Cluster, nodes nodeset.Set) (nodeset.Set, error) {
	nodes, err := site.Exclude(ctx, nodes, s.exclusions()...)
	return nodes, withSelectionHint(err)
}

// exclusions returns the sets of --exclude, for a command that is about to heed them.
func (s *session) exclusions() []string {
	s.usedExclude = true
	return s.Exclude
}

// checkHeeded refuses -n and --exclude if the command has not heeded them.
func (s *session) checkHeeded() error {
	if err := s.checkExcluded(); err != nil {
		return err
	}
	return s.checkNodes()
}

// checkNodes refuses a -n that the command has not looked at. The operator would take a
// change, or a list of nodes that goes on to a change, for limited to those nodes.
func (s *session) checkNodes() error {
	if len(s.Nodes) == 0 || s.usedNodes {
		return nil
	}
	return usagef("%s takes no nodes; leave out -n", s.name())
}

// checkExcluded refuses an --exclude that the command has not heeded, since the
// operator counts on those nodes being left out.
func (s *session) checkExcluded() error {
	if len(s.Exclude) == 0 || s.usedExclude {
		return nil
	}
	return usagef("%s was given no nodes that --exclude could be taken from; "+
		"if it takes nodes, name them, such as -n '@*'", s.name())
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

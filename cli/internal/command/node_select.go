package command

import (
	"context"
	"io"
	"strings"

	"github.com/clusterctl/clusterctl/cli/internal/render"
	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/cluster"
	"github.com/clusterctl/clusterctl/pkg/textfile"
)

type nodeSelect struct {
	Sets []string `arg:"" optional:"" name:"set" help:"Node sets, which are joined; - reads them from stdin"`
	formFlags
	partFlags
	Save   nonBlank `xor:"parts" placeholder:"NAME" help:"Store the nodes as @saved:NAME; replacing a set needs --force"`
	Forget nonBlank `placeholder:"NAME" help:"Remove @saved:NAME"`
}

func (*nodeSelect) Help() string {
	return `A comma or a space joins sets, ! takes away, & intersects and ^ keeps what is in just one, strictly
from left to right. A # starts a comment. No configuration is needed.

Slurm gives @slurm:PARTITION, @state:STATE, @job:ID, @user:NAME, @reservation:NAME, @feature:NAME and
@reason:PATTERN. The previous command gives @last:failed, and after grouped output @last:odd.`
}

func (*nodeSelect) Examples() string {
	return `clusterctl node select exe1 exe2 exe3 exe7
clusterctl node select '@compute!exe[5-8]' --count
clusterctl node select @compute --split 4
clusterctl node select '@reason:*ECC*' --save bad-memory`
}

func (c *nodeSelect) Read(ctx context.Context, s *session) (render.Result, error) {
	if c.Forget != "" {
		return s.forgetSet(ctx, string(c.Forget))
	}
	expressions, err := c.expressions(s)
	if err != nil {
		return render.Result{}, err
	}
	site, err := s.open(ctx)
	if err != nil {
		return render.Result{}, err
	}
	var sets []nodeset.Set
	for _, expr := range expressions {
		nodes, err := c.resolve(ctx, s, site, expr)
		if err != nil {
			return render.Result{}, err
		}
		sets = append(sets, nodes)
	}
	nodes, err := s.exclude(ctx, site, sets[0].Union(sets[1:]...))
	if err != nil {
		return render.Result{}, err
	}
	return c.finish(ctx, s, site, nodes)
}

// expressions returns the arguments, or else the one set of -n or CLUSTERCTL_NODES.
func (c *nodeSelect) expressions(s *session) ([]string, error) {
	if len(c.Sets) > 0 {
		_, _, err := s.expression(&c.Sets[0]) // refuses -n beside the arguments
		return c.Sets, err
	}
	expr, given, err := s.expression(nil)
	if err != nil {
		return nil, err
	}
	if !given {
		return nil, errNoNodes
	}
	return []string{expr}, nil
}

// resolve returns the nodes of one expression, which for - is read from stdin.
func (*nodeSelect) resolve(ctx context.Context, s *session, site *cluster.Cluster, expr string) (nodeset.Set, error) {
	if isBlank(expr) {
		return nodeset.Set{}, errEmptySet
	}
	if strings.HasPrefix(expr, "#") && !strings.Contains(expr, "\n") {
		// The shell has split a host file, and the words that follow may belong to the comment.
		return nodeset.Set{}, usagef("%q is only a comment; put a host file in quotes, or give it on stdin with -", expr)
	}
	if expr == "-" {
		text, err := readStdin(ctx, s, readNames)
		if err != nil {
			return nodeset.Set{}, err
		}
		expr = text
	}
	nodes, err := site.Select(ctx, expr)
	return nodes, withSelectionHint(err)
}

// finish narrows, divides, saves and shows the nodes. Saving comes after all that may be refused.
func (c *nodeSelect) finish(ctx context.Context, s *session, site *cluster.Cluster, selected nodeset.Set) (render.Result, error) {
	nodes, err := c.narrow(selected)
	if err != nil {
		return render.Result{}, err
	}
	parts, err := c.divide(nodes)
	if err != nil {
		return render.Result{}, err
	}
	write, err := c.writer(ctx, s, site, nodes, c.divides())
	if err == nil && c.Save != "" {
		err = s.saveSet(ctx, site, string(c.Save), nodes)
	}
	if err != nil {
		return render.Result{}, err
	}
	return c.show(ctx, nodes, parts, c.divides(), write), nil
}

func readNames(stdin io.Reader) (string, error) { return textfile.Read(stdin, "stdin") }

package command

import (
	"context"
	"io"
	"strconv"
	"strings"

	"github.com/clusterctl/clusterctl/cli/internal/render"
	"github.com/clusterctl/clusterctl/cli/internal/view"
	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/textfile"
)

type nodeSelect struct {
	Sets   []string `arg:"" optional:"" name:"set" help:"Node sets, which are joined; - reads them from stdin"`
	Expand bool     `xor:"form" help:"Print one name a line"`
	Count  bool     `xor:"form" help:"Print how many there are"`
}

func (*nodeSelect) Help() string {
	return `A comma or a space joins sets, ! takes away, & intersects and ^ keeps what is in just one, strictly
from left to right. A # starts a comment. No configuration is needed.`
}

func (*nodeSelect) Examples() string {
	return `clusterctl node select exe1 exe2 exe3 exe7
clusterctl node select '@compute!exe[5-8]' --count`
}

func (c *nodeSelect) Read(ctx context.Context, s *session) (render.Result, error) {
	var first *string
	if len(c.Sets) > 0 {
		first = &c.Sets[0]
	}
	expr, given, err := s.expression(first)
	if err != nil {
		return render.Result{}, err
	} else if !given {
		return render.Result{}, errNoNodes
	}
	site, err := s.open(ctx)
	if err != nil {
		return render.Result{}, err
	}
	var sets []nodeset.Set
	for _, expr := range append([]string{expr}, c.Sets[min(1, len(c.Sets)):]...) {
		if strings.TrimSpace(expr) == "" {
			return render.Result{}, errEmptySet
		} else if strings.HasPrefix(expr, "#") && !strings.Contains(expr, "\n") {
			// The shell has split a host file, and the words that follow may belong to the comment.
			return render.Result{}, usagef("%q is only a comment; put a host file in quotes, or give it on stdin with -", expr)
		} else if expr == "-" {
			if expr, err = readStdin(ctx, s, readNames); err != nil {
				return render.Result{}, err
			}
		}
		nodes, err := site.Select(ctx, expr)
		if err != nil {
			return render.Result{}, withSelectionHint(err)
		}
		sets = append(sets, nodes)
	}
	nodes, err := s.exclude(ctx, site, sets[0].Union(sets[1:]...))
	if err != nil {
		return render.Result{}, err
	}
	return render.Result{Value: view.NewSelection(nodes, !c.Count), Nodes: &nodes, Text: func(p *render.Printer) {
		switch {
		case c.Count:
			p.Line(strconv.Itoa(nodes.Len()))
		case c.Expand:
			p.Names(ctx, nodes)
		default:
			p.Folded(nodes)
		}
	}}, nil
}

func readNames(stdin io.Reader) (string, error) { return textfile.Read(stdin, "stdin") }

package command

import (
	"context"
	"slices"
	"strconv"
	"strings"

	"github.com/clusterctl/clusterctl/cli/internal/render"
	"github.com/clusterctl/clusterctl/cli/internal/view"
	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/cluster"
)

// partFlags are those of node select that take some of a set, or divide it.
type partFlags struct {
	Slice      nonBlank `placeholder:"RANGE" help:"Only the nodes at these positions, from 0: 0, 0-9 or 0-99/2"`
	Pick       count    `placeholder:"N" help:"Only N nodes, chosen at random"`
	Split      count    `xor:"parts" placeholder:"N" help:"Print N parts of about one size, one a line"`
	Contiguous bool     `xor:"parts" help:"Print each range without a gap on its own line"`
}

// narrow applies --slice and then --pick.
func (f partFlags) narrow(nodes nodeset.Set) (nodeset.Set, error) {
	if f.Slice != "" {
		sliced, err := nodes.At(string(f.Slice))
		if err != nil {
			return sliced, usagef("--slice takes positions from 0, such as 0, 2-5,9 or 0-99/2, and not %q", f.Slice)
		}
		nodes = sliced
	}
	if f.Pick == 0 {
		return nodes, nil
	}
	if f.Pick > cluster.MaxNodes {
		return nodes, usagef("--pick takes at most %d", cluster.MaxNodes)
	}
	return nodes.Pick(int(f.Pick)), nil
}

func (f partFlags) divides() bool { return f.Split > 0 || f.Contiguous }

// divide returns the parts, or the whole set if none are asked for.
func (f partFlags) divide(nodes nodeset.Set) ([]nodeset.Set, error) {
	tooMany := usagef("that is more than %d parts; take fewer nodes with --slice", cluster.MaxNodes)
	switch {
	case min(int(f.Split), nodes.Len()) > cluster.MaxNodes:
		return nil, tooMany
	case f.Split > 0:
		return nodes.Split(int(f.Split)), nil
	case !f.Contiguous:
		return []nodeset.Set{nodes}, nil
	}
	var parts []nodeset.Set
	for part := range nodes.Contiguous() {
		if len(parts) == cluster.MaxNodes {
			return nil, tooMany
		}
		parts = append(parts, part)
	}
	return parts, nil
}

// formFlags are those of node select that say how a set is written.
type formFlags struct {
	Expand    bool    `xor:"form" help:"Print one name a line"`
	Count     bool    `xor:"form,count" help:"Print how many there are"`
	Regroup   bool    `xor:"form,regroup" help:"Print the set in terms of groups, as far as they fit"`
	Slurm     bool    `xor:"form,slurm" help:"Print the set in the form that Slurm reads"`
	Separator *string `xor:"count,regroup,slurm" placeholder:"S" help:"Print the names with S between them; \\n and \\t are understood"`
}

// separatorEscapes are what an operator can hardly type otherwise.
var separatorEscapes = strings.NewReplacer(`\n`, "\n", `\t`, "\t", `\\`, `\`)

// writer returns what writes a part as one text, or nil if the part is to be listed name by name.
func (f formFlags) writer(
	ctx context.Context, s *session, site *cluster.Cluster, nodes nodeset.Set, divided bool,
) (func(nodeset.Set) string, error) {
	joinsNames := f.Separator != nil || (f.Expand && divided)
	if (joinsNames || f.Slurm) && nodes.Len() > cluster.MaxNodes {
		return nil, usagef("more than %d names are not put on one line; use --expand alone", cluster.MaxNodes)
	}
	switch {
	case joinsNames:
		separator := " "
		if f.Separator != nil {
			separator = separatorEscapes.Replace(*f.Separator)
		}
		return func(part nodeset.Set) string { return strings.Join(slices.Collect(part.All()), separator) }, nil
	case f.Expand:
		return nil, nil
	case f.Count:
		return func(part nodeset.Set) string { return strconv.Itoa(part.Len()) }, nil
	case f.Slurm:
		return nodeset.Set.Hostlist, nil
	case f.Regroup:
		groups, err := site.GroupsForRegroup(ctx)
		if err != nil && ctx.Err() == nil {
			s.note("some groups are left out: %s", view.ErrorText(err))
		}
		return func(part nodeset.Set) string { return nodeset.Regroup(part, groups) }, ctx.Err()
	}
	return nodeset.Set.String, nil
}

// show returns the result for the parts of a set. The JSON of a divided set is a list.
func (f formFlags) show(
	ctx context.Context, nodes nodeset.Set, parts []nodeset.Set, divided bool, write func(nodeset.Set) string,
) render.Result {
	selections := make([]view.Selection, len(parts))
	for i, part := range parts {
		selections[i] = view.NewSelection(part, !f.Count)
		if f.Regroup || f.Slurm {
			selections[i].Text = write(part)
		}
	}
	result := render.Result{Value: selections, Nodes: &nodes}
	if !divided {
		result.Value = selections[0]
	}
	result.Text = func(p *render.Printer) {
		if write == nil {
			p.Names(ctx, nodes)
			return
		}
		for _, part := range parts {
			for line := range strings.Lines(write(part)) {
				p.Line(strings.TrimSuffix(line, "\n"))
			}
		}
	}
	return result
}

package command

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/clusterctl/clusterctl/bmc"
	"github.com/clusterctl/clusterctl/cli/internal/render"
	"github.com/clusterctl/clusterctl/cli/internal/view"
	"github.com/clusterctl/clusterctl/fanout"
	"github.com/clusterctl/clusterctl/nodeset"
)

// bmcDiff is embedded by commands that group nodes by equal value only on request.
type bmcDiff struct {
	Diff bool `help:"Show only where nodes differ; -o nodeset then gives those outside the majority"`
}

// bmcCompare is embedded by commands that group nodes by equal value.
type bmcCompare struct {
	setArgument
	Diff bool `help:"Show only where nodes differ; -o nodeset then gives those outside the majority"`
}

// show returns the result for the comparisons, with the headers of its two main columns.
func (c *bmcCompare) show(
	s *session,
	results fanout.Results[[]bmc.Setting],
	comparisons []bmc.Comparison,
	nameHeader, valueHeader string,
) render.Result {
	noteFailures(s, results, view.ErrorText)
	answered := results.Nodes(func(r fanout.Result[[]bmc.Setting]) bool { return r.Err == nil })

	// These are the nodes that -o nodeset prints.
	var nodes nodeset.Set
	switch {
	case c.Diff:
		comparisons = slices.DeleteFunc(comparisons, func(c bmc.Comparison) bool { return !c.Differs() })
		var outliers nodeset.Builder
		for _, comparison := range comparisons {
			outliers.AddSet(comparison.Outliers())
		}
		nodes = outliers.Set()
		if len(comparisons) == 0 && !answered.IsEmpty() && s.format.ForPeople() {
			s.note("no differences among %s", view.Count(answered.Len(), "host"))
		}
	case len(comparisons) > 0:
		nodes = answered
	}

	result := view.Comparisons(comparisons, nameHeader, valueHeader)
	result.Nodes = &nodes
	result.Outcomes = results.Errors()
	result.Groups = groupsAlike(results, comparisons)
	return result
}

// differencesView returns the view for --diff of a read whose values are no settings.
func differencesView[T any](
	s *session,
	compare func(fanout.Results[T]) []bmc.Comparison,
	nameHeader, valueHeader string,
) func(fanout.Results[T]) render.Result {
	return func(results fanout.Results[T]) render.Result {
		outcomes := make(fanout.Results[[]bmc.Setting], len(results))
		for i, r := range results {
			outcomes[i] = fanout.Result[[]bmc.Setting]{Node: r.Node, Err: r.Err}
		}
		onlyDifferences := bmcCompare{Diff: true}
		return onlyDifferences.show(s, outcomes, compare(results), nameHeader, valueHeader)
	}
}

// groupsAlike gathers the nodes that agree in all the comparisons, for @last:odd. Nodes that failed stay apart.
func groupsAlike(results fanout.Results[[]bmc.Setting], comparisons []bmc.Comparison) []nodeset.Set {
	keys := map[string][]byte{}
	for i, comparison := range comparisons {
		if !comparison.Differs() {
			continue
		}
		for j, variant := range comparison.Values {
			for node := range variant.Nodes.All() {
				keys[node] = fmt.Appendf(keys[node], "%d=%d ", i, j)
			}
		}
	}
	return view.NodesOfGroups(fanout.GroupBy(results, func(r fanout.Result[[]bmc.Setting]) string {
		return fmt.Sprintf("%t %s", r.Err == nil, keys[r.Node])
	}))
}

type bmcFirmware struct{ bmcCompare }

func (*bmcFirmware) Examples() string { return "clusterctl bmc firmware -n @compute --diff" }

func (c *bmcFirmware) Read(ctx context.Context, s *session) (render.Result, error) {
	t, err := s.bmcs(ctx, c.NodeSet)
	if err != nil {
		return render.Result{}, err
	}
	results := t.Firmware(ctx, t.nodes)
	return c.show(s, results, bmc.Compare(results), "COMPONENT", "VERSION"), results.Err()
}

type bmcBIOS struct {
	Pattern *string `arg:"" optional:"" help:"A part of the settings' names, or a glob for the whole, in any case"`
	bmcCompare
	Pending bool `help:"Show only what waits for a restart; -o nodeset then gives the nodes that need one"`
}

func (*bmcBIOS) Help() string {
	return `Passwords and hashes are hidden, and so never differ. A lone argument is the nodes, unless they are given otherwise.`
}

func (*bmcBIOS) Examples() string {
	return `clusterctl bmc bios -n @compute --diff
clusterctl bmc bios 'numa*' 'exe[1-4]'
clusterctl bmc bios -n @compute --pending`
}

func (c *bmcBIOS) Read(ctx context.Context, s *session) (render.Result, error) {
	if c.NodeSet == nil && !nodesAreGivenOtherwise(s) {
		c.NodeSet = c.Pattern
		c.Pattern = nil
	}
	pattern, err := c.namePattern()
	if err != nil {
		return render.Result{}, err
	}
	t, err := s.bmcs(ctx, c.NodeSet)
	if err != nil {
		return render.Result{}, err
	}

	if c.Pending {
		return c.readPending(ctx, s, t, pattern)
	}
	results := t.BIOS(ctx, t.nodes)
	all := bmc.Compare(results)
	wanted := pattern.Filter(all)
	var noMatch error
	if len(wanted) == 0 && len(all) > 0 {
		noMatch = fmt.Errorf("none of the %d settings matches %q", len(all), pattern)
	}
	return c.show(s, results, wanted, "SETTING", "VALUE"), errors.Join(noMatch, results.Err())
}

func (c *bmcBIOS) namePattern() (bmc.NamePattern, error) {
	if c.Pattern == nil {
		return bmc.NamePattern{}, nil
	}
	return bmc.ParseNamePattern(*c.Pattern)
}

// nodesAreGivenOtherwise reports whether -n or the environment gives the nodes.
func nodesAreGivenOtherwise(s *session) bool {
	if len(s.Nodes) > 0 {
		return true
	}
	_, given, _ := s.expression(nil) // the environment causes no error
	return given
}

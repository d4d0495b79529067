package command

import (
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/clusterctl/clusterctl/bmc"
	"github.com/clusterctl/clusterctl/cli/internal/render"
	"github.com/clusterctl/clusterctl/cli/internal/view"
	"github.com/clusterctl/clusterctl/fanout"
	"github.com/clusterctl/clusterctl/nodeset"
)

// bmcCompare is embedded by commands that group nodes by equal value.
type bmcCompare struct {
	setArgument
	Diff bool `help:"Show only where nodes differ; -o nodeset then gives those outside the majority"`
}

func (c *bmcCompare) show(s *session, results fanout.Results[[]bmc.Setting], comparisons []bmc.Comparison, nameHeader, valueHeader string) render.Result {
	noteFailures(s, results, view.ErrorText)
	nodes := results.Nodes(func(r fanout.Result[[]bmc.Setting]) bool { return r.Err == nil })
	if c.Diff {
		comparisons = slices.DeleteFunc(comparisons, func(c bmc.Comparison) bool { return !c.Differs() })
		var odd nodeset.Set
		for _, comparison := range comparisons {
			odd = odd.Union(comparison.Outliers())
		}
		if len(comparisons) == 0 && !nodes.IsEmpty() && s.format.ForPeople() {
			s.note("no differences among %s", view.Count(nodes.Len(), "host"))
		}
		nodes = odd
	} else if len(comparisons) == 0 { // no name matched, so no node has a row
		nodes = nodeset.Set{}
	}
	result := view.Comparisons(comparisons, nameHeader, valueHeader)
	result.Nodes, result.Outcomes = &nodes, results.Errors()
	return result
}

type bmcFirmware struct{ bmcCompare }

func (*bmcFirmware) Examples() string { return "clusterctl bmc firmware -n @compute --diff" }

func (c *bmcFirmware) Read(ctx context.Context, s *session) (render.Result, error) {
	return readBMCs(ctx, s, bmcSet{setArgument: c.setArgument}, (*bmc.Client).Firmware, func(results fanout.Results[[]bmc.Setting]) render.Result {
		return c.show(s, results, bmc.Compare(results), "COMPONENT", "VERSION")
	})
}

type bmcBIOS struct {
	Pattern *string `arg:"" optional:"" help:"A part of the settings' names, or a glob for the whole, in any case"`
	bmcCompare
}

func (*bmcBIOS) Help() string {
	return `Passwords and hashes are hidden, and so never differ. A lone argument is the nodes, unless they are given otherwise.`
}

func (*bmcBIOS) Examples() string {
	return `clusterctl bmc bios -n @compute --diff
clusterctl bmc bios 'numa*' 'exe[1-4]'`
}

func (c *bmcBIOS) Read(ctx context.Context, s *session) (render.Result, error) {
	if _, given, _ := s.expression(c.NodeSet); !given && len(s.Nodes) == 0 && c.NodeSet == nil { // targets reports its error
		c.Pattern, c.NodeSet = nil, c.Pattern
	}
	glob := "*"
	if c.Pattern != nil {
		if glob = strings.ToLower(*c.Pattern); !strings.ContainsAny(glob, "*?[") {
			glob = "*" + glob + "*"
		}
	}
	// To path.Match a slash is special, and names may hold one.
	matches := func(name string) (bool, error) {
		return path.Match(strings.ReplaceAll(glob, "/", " "), strings.ReplaceAll(strings.ToLower(name), "/", " "))
	}
	if _, err := matches(""); err != nil {
		return render.Result{}, usagef("%q is not a glob; close its bracket", *c.Pattern)
	}
	var noMatch error
	result, err := readBMCs(ctx, s, bmcSet{setArgument: c.setArgument}, (*bmc.Client).BIOS, func(results fanout.Results[[]bmc.Setting]) render.Result {
		all := bmc.Compare(results)
		wanted := slices.DeleteFunc(slices.Clone(all), func(c bmc.Comparison) bool {
			matched, _ := matches(c.Name) // the glob has been checked
			return !matched
		})
		if len(wanted) == 0 && len(all) > 0 {
			noMatch = fmt.Errorf("none of the %d settings matches %q", len(all), glob)
		}
		return c.show(s, results, wanted, "SETTING", "VALUE")
	})
	return result, errors.Join(noMatch, err)
}

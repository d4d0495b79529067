package cluster

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/clusterctl/clusterctl/fanout"
	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/check"
	"github.com/clusterctl/clusterctl/pkg/fault"
	"github.com/clusterctl/clusterctl/slurm"
)

// Checker returns a client that checks nodes and reads their facts, with the site's own
// checks and facts beside the built-in ones. It dials nothing yet. The client only reads,
// so it is not behind the gate.
func (c *Cluster) Checker(a Access) (*check.Client, error) {
	if err := a.check(); err != nil {
		return nil, err
	}
	options := check.Options{
		Runner: c.Runner(),
		Target: c.targets(a),
		Fanout: c.withFanout(fanout.Options{Timeout: c.ReadTimeout()}, a),
		Checks: c.nodeChecks(),
		Facts:  c.nodeFacts(),

		HideCredentials: c.options.Restricted,
	}
	if c.settings.Slurm.Role != "" {
		options.Slurm = c.expectedBySlurm
	}
	return check.New(options)
}

// nodeChecks returns the built-in checks as the site has set them, and then its own by name.
func (c *Cluster) nodeChecks() []check.Check {
	checks := check.BuiltIn()
	for _, name := range slices.Sorted(maps.Keys(c.settings.Checks)) {
		if settings := c.settings.Checks[name]; settings.Script != "" {
			remedy, _ := check.ParseRemedy(cmp.Or(settings.Remedy, "inspect")) // Open has checked it
			checks = append(checks, check.Check{
				Name:        name,
				Description: "the site's script exits 0",
				Script:      settings.Script,
				Remedy:      remedy,
			})
		}
	}
	for i := range checks {
		c.configureCheck(&checks[i])
	}
	return checks
}

// configureCheck applies the settings that all checks have.
func (c *Cluster) configureCheck(each *check.Check) {
	settings := c.settings.Checks[each.Name]
	each.Description = cmp.Or(settings.Description, each.Description)
	each.Nodes = c.selector(settings.Nodes)
	switch {
	case each.Name == "nhc" && c.options.Restricted:
		each.Off = fault.Mark(errors.New("a site's NHC may kill processes, so it is not for an agent"), fault.ErrForbidden)
	case settings.Enabled == nil:
	case *settings.Enabled:
		each.Off = nil
	default:
		each.Off = fmt.Errorf("checks.%s.enabled is false", each.Name)
	}
}

func (c *Cluster) nodeFacts() []check.Fact {
	var facts []check.Fact
	for _, name := range slices.Sorted(maps.Keys(c.settings.Facts)) {
		settings := c.settings.Facts[name]
		facts = append(facts, check.Fact{Name: name, Script: settings.Script, Nodes: c.selector(settings.Nodes)})
	}
	return facts
}

// selector returns the function that resolves an expression, or nil for an empty one.
func (c *Cluster) selector(expr string) func(context.Context) (nodeset.Set, error) {
	if expr == "" {
		return nil
	}
	return func(ctx context.Context) (nodeset.Set, error) { return c.Select(ctx, expr) }
}

// expectedBySlurm is [check.Options.Slurm].
func (c *Cluster) expectedBySlurm(ctx context.Context, nodes nodeset.Set) (map[string]check.Expected, error) {
	client, err := c.Slurm()
	if err != nil {
		return nil, err
	}
	listed, err := client.Nodes(ctx, slurm.NodeFilter{})
	if err != nil {
		return nil, err
	}
	expected := map[string]check.Expected{}
	for _, n := range listed {
		expected[n.Name] = check.Expected{MemoryMiB: n.MemoryMiB, GRES: n.GRES}
	}

	// Slurm may have a machine under another name. One that it has under several is
	// shared out among them, and no single node's figures apply.
	unlisted := nodes.Difference(listed.Set())
	if unlisted.IsEmpty() {
		return expected, nil
	}
	aliases, err := client.Aliases(ctx, unlisted)
	if err != nil {
		return nil, err
	}
	for machine, names := range aliases {
		expected[machine] = check.Expected{}
		if names.Len() == 1 {
			expected[machine] = expected[names.String()]
		}
	}
	return expected, nil
}

package mcp

import (
	"context"
	"slices"
	"strings"

	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/cluster"
	"github.com/clusterctl/clusterctl/pkg/fault"
)

// An action is a change that an agent may plan. It chooses the nodes and, for a
// drain, the reason; the rest of the command is fixed.
type action struct {
	name    string
	command string
	// current reads the state that the action would change.
	current func(context.Context, *cluster.Cluster, nodeset.Set) ([]nodeState, error)
}

// actions with a dash in their name need it in mcp.allow, or the word before the dash.
var actions = []action{
	{"drain", "slurm node drain", schedulerState},
	{"resume", "slurm node resume", schedulerState},
	{"power-on", "bmc power on", powerState},
	{"power-off", "bmc power off", powerState},
	{"power-soft", "bmc power soft", powerState},
	{"power-cycle", "bmc power cycle", powerState},
	{"power-reset", "bmc power reset", powerState},
	{"boot-pxe", "bmc boot set pxe", bootState},
	{"boot-http", "bmc boot set http", bootState},
	{"boot-disk", "bmc boot set disk", bootState},
	{"boot-cd", "bmc boot set cd", bootState},
	{"boot-usb", "bmc boot set usb", bootState},
	{"boot-bios", "bmc boot set bios", bootState},
	{"boot-unset", "bmc boot unset", bootState},
	{"identify-on", "bmc identify on", powerState},
	{"identify-off", "bmc identify off", powerState},
}

// args keeps the agent's words from being read as flags.
func (a action) args(nodes, reason string) []string {
	args := append(strings.Fields(a.command), "--nodes="+nodes)
	switch {
	case a.name != "drain":
		return args
	case strings.HasPrefix(reason, "-"):
		return append(args, "--", reason)
	}
	return append(args, reason)
}

func (a action) listedAs(entry string) bool {
	family, _, _ := strings.Cut(a.name, "-")
	return entry == a.name || entry == family
}

func actionNames(actions []action) (names []string) {
	for _, a := range actions {
		names = append(names, a.name)
	}
	return names
}

func allowedActions(site *cluster.Cluster) []action {
	entries := append(site.AgentActions(), "drain", "resume")
	return slices.DeleteFunc(slices.Clone(actions), func(a action) bool {
		return !slices.ContainsFunc(entries, a.listedAs)
	})
}

// allowedAction returns the action of that name, if the site lets an agent plan it.
func allowedAction(site *cluster.Cluster, name string) (action, error) {
	allowed := allowedActions(site)
	named := func(a action) bool { return a.name == name }
	if i := slices.IndexFunc(allowed, named); i >= 0 {
		return allowed[i], nil
	}
	if slices.ContainsFunc(actions, named) {
		return action{}, advise(fault.Errorf(fault.Usage, "refused: %s is not in mcp.allow", name), "leave this change to the user")
	}
	return action{}, advise(fault.Errorf(fault.Usage, "there is no action %q", fault.Excerpt(name, 100)),
		"call plan_change with one of "+strings.Join(actionNames(allowed), ", "))
}

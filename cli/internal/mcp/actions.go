package mcp

import (
	"context"
	"slices"
	"strings"

	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/cluster"
	"github.com/clusterctl/clusterctl/pkg/fault"
)

// An action is a change that an agent may plan. The agent chooses the nodes and,
// for a drain, the reason. The rest of the command is fixed.
type action struct {
	name    string
	command string
	// current reads the state that the action would change.
	current func(context.Context, *cluster.Cluster, nodeset.Set) ([]nodeState, error)
}

// actions are all the actions that there are. Every site allows drain and resume. For
// any other action, mcp.allow must list its name or the word before its dash.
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

// args returns the action's command line, in which the agent's words cannot be read as flags.
func (a action) args(nodes, reason string) []string {
	args := strings.Fields(a.command)
	args = append(args, "--nodes="+nodes)
	if a.name != "drain" {
		return args
	}
	if strings.HasPrefix(reason, "-") {
		args = append(args, "--")
	}
	return append(args, reason)
}

// listedAs reports whether an entry of mcp.allow covers the action.
func (a action) listedAs(entry string) bool {
	family, _, _ := strings.Cut(a.name, "-")
	return entry == a.name || entry == family
}

// actionNames lists the names of actions, with commas.
func actionNames(actions []action) string {
	var names []string
	for _, a := range actions {
		names = append(names, a.name)
	}
	return strings.Join(names, ", ")
}

// allowedActions returns the actions that the site lets an agent plan.
func allowedActions(site *cluster.Cluster) []action {
	entries := append(site.AgentActions(), "drain", "resume")
	var allowed []action
	for _, a := range actions {
		if slices.ContainsFunc(entries, a.listedAs) {
			allowed = append(allowed, a)
		}
	}
	return allowed
}

// allowedAction returns the action of that name, if the site lets an agent plan it.
func allowedAction(site *cluster.Cluster, name string) (action, error) {
	allowed := allowedActions(site)
	named := func(a action) bool { return a.name == name }
	if i := slices.IndexFunc(allowed, named); i >= 0 {
		return allowed[i], nil
	}
	if slices.ContainsFunc(actions, named) {
		return action{}, advise(refusal("%s is not in mcp.allow", name), "leave this change to the user")
	}
	err := fault.Errorf(fault.Usage, "there is no action %q", fault.Excerpt(name, maxName))
	return action{}, advise(err, "call plan_change with one of "+actionNames(allowed))
}

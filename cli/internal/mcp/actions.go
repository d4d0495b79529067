package mcp

import (
	"context"
	"slices"
	"strings"

	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/cluster"
	"github.com/clusterctl/clusterctl/pkg/fault"
)

// An action is a change that an agent may plan. The agent chooses the nodes, the reason
// of a drain, and whether a run goes through sudo. The rest of the command is fixed.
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
	{"reboot", "provision rolling reboot --verify=all", schedulerState},
	{"repair", "provision repair", schedulerState},
}

// runExplanations has the actions that are rolling runs, with what the agent is told of each.
var runExplanations = map[string]string{
	"reboot": "reboot takes one node at a time: it drains it, waits for its jobs, reboots, checks and resumes it.",
	"repair": "repair takes the nodes that Slurm or NHC took out of service, never those that a person drained: " +
		"it checks each, reboots it as needed, and resumes those that pass. " +
		"It power-cycles a node only if power-cycle is among the actions.",
}

// isRun reports whether the action is a rolling run, which outlasts the call that applies it.
func (a action) isRun() bool { return runExplanations[a.name] != "" }

// explanations returns a sentence for each of the actions that needs one, each after a space.
func explanations(actions []action) string {
	var text strings.Builder
	for _, a := range actions {
		if a.isRun() {
			text.WriteString(" " + runExplanations[a.name])
		}
	}
	return text.String()
}

// args returns the action's command line, in which the agent's words cannot be read as flags.
func (a action) args(in planInput) []string {
	args := strings.Fields(a.command)
	args = append(args, "--nodes="+in.Nodes)
	switch {
	case a.isRun() && in.Sudo:
		args = append(args, "--sudo")
	case a.isRun():
		args = append(args, "--root")
	}
	switch {
	case a.name == "reboot" && strings.TrimSpace(in.Reason) != "":
		return append(args, "--reason="+in.Reason)
	case a.name == "drain" && strings.HasPrefix(in.Reason, "-"):
		return append(args, "--", in.Reason)
	case a.name == "drain":
		return append(args, in.Reason)
	}
	return args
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

// allowedActions returns the actions that the site lets an agent plan. A site that does not let an
// agent cycle power does not let its repair do so either.
func allowedActions(site *cluster.Cluster) []action {
	entries := append(site.AgentActions(), "drain", "resume")
	mayCyclePower := slices.ContainsFunc(entries, action{name: "power-cycle"}.listedAs)
	var allowed []action
	for _, a := range actions {
		if a.name == "repair" && !mayCyclePower {
			a.command += " --up-to=reboot"
		}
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

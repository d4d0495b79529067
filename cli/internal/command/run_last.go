package command

import (
	"slices"
	"strings"

	"github.com/alecthomas/kong"

	"github.com/clusterctl/clusterctl/pkg/cluster"
)

// withoutOutcomes are the commands that take nodes and never set @last. An entry
// also stands for the commands below it.
var withoutOutcomes = []string{
	"node select", "node list", "node describe", "node attrs", "node groups", "node fqdn",
	"history", "hostkey list", "dhcp", "cinc shell",
	"slurm node list", "slurm node reasons", "slurm job", "slurm reservation",
}

// setsLast reports whether a command would set @last if it ran.
func setsLast(node *kong.Node) bool {
	name := strings.Join(pathOf(node), " ")
	if slices.ContainsFunc(withoutOutcomes, func(entry string) bool { return strings.HasPrefix(name+" ", entry+" ") }) {
		return false
	}
	takesSet := slices.ContainsFunc(node.Positional, func(argument *kong.Positional) bool { return argument.Name == "set" })
	return takesSet || name == "copy" || name == "boot grub set"
}

// withdrawLast has @last refused, if this command would set it and has not. The
// operator would otherwise take an earlier command's nodes for this one's. A command
// that used @last keeps it, so that it can be corrected and run again.
func (s *session) withdrawLast() {
	args := s.args
	if dashes := slices.Index(args, "--"); dashes >= 0 {
		args = args[:dashes]
	}
	// The words are looked at, since a line with a mistake has no parsed flags.
	words := strings.Join(args, " ")
	if s.usedEnvironmentNodes {
		words += " " + s.getenv("CLUSTERCTL_NODES")
	}
	mistyped := len(s.node.Children) > 0 && s.node.Parent != nil && slices.ContainsFunc(s.node.Leaves(true), setsLast)
	if s.remembered || strings.Contains(words, "@last:") || !setsLast(s.node) && !mistyped {
		return
	}
	o := cluster.Options{Env: s.env.Environ, Terminal: terminalID(), DryRun: s.DryRun || slices.Contains(args, "--dry-run")}
	if s.opened != nil {
		o.Context = s.opened.Context()
	}
	if s.Demo || slices.Contains(args, "--demo") {
		o.StateDir = demoStateDir(o.Env)
	}
	if err := o.RememberRefusal(s.name()); err != nil {
		s.note("@last may still stand for an earlier command: %v", err)
	}
}

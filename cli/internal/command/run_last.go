package command

import (
	"slices"
	"strings"

	"github.com/alecthomas/kong"

	"github.com/clusterctl/clusterctl/cli/internal/render"
	"github.com/clusterctl/clusterctl/pkg/cluster"
)

// withoutOutcomes are the commands that take nodes and never set @last. An entry
// also stands for the commands below it.
var withoutOutcomes = []string{
	"node select", "node list", "node describe", "node attrs", "node groups", "node fqdn",
	"node history", "history", "hostkey list", "dhcp", "cinc shell",
	"slurm node list", "slurm node reasons", "slurm job", "slurm reservation",
}

// setsLast reports whether a command would set @last if it ran.
func setsLast(node *kong.Node) bool {
	name := nameOf(node)
	for _, entry := range withoutOutcomes {
		if name == entry || strings.HasPrefix(name, entry+" ") {
			return false
		}
	}
	return hasArgument(node, "set") || name == "copy" || name == "boot grub set"
}

// remember gives @last the outcome of each node, if the result has one.
func (s *session) remember(result render.Result) {
	if result.Outcomes == nil || s.opened == nil {
		return
	}
	s.remembered = true
	description := strings.TrimSpace(s.name() + " " + s.subject)
	if result.Groups == nil {
		result.Groups = render.Alike(result, s.format.Wide())
	}
	if err := s.opened.RememberGrouped(description, result.Outcomes, result.Changed, result.Groups); err != nil {
		s.note("@last will not know of this command: %v", err)
	}
}

// withdrawLast has @last refused, if this command would set it and has not. The
// operator would otherwise take an earlier command's nodes for this one's. A command
// that used @last keeps it, so that the command can be corrected and run again.
//
// It looks at the words of the line as well, since a line with a mistake has no parsed flags.
func (s *session) withdrawLast() {
	if s.remembered || !s.wouldSetLast() || s.mentionsLast() {
		return
	}
	words := s.ownWords()
	o := cluster.Options{
		Env:      s.env.Environ,
		Terminal: terminalID(),
		DryRun:   s.DryRun || slices.Contains(words, "--dry-run"),
	}
	if s.opened != nil {
		o.Context = s.opened.Context()
	}
	if s.Demo || slices.Contains(words, "--demo") {
		o.StateDir = demoStateDir(o.Env)
	}
	if err := o.RememberRefusal(s.name()); err != nil {
		s.note("@last may still stand for an earlier command: %v", err)
	}
}

// wouldSetLast is setsLast for the session's command. A line that stops at a group
// has a mistyped command, which may have been any of the group's.
func (s *session) wouldSetLast() bool {
	if isGroup(s.node) {
		return s.node.Parent != nil && slices.ContainsFunc(s.node.Leaves(true), setsLast)
	}
	return setsLast(s.node)
}

// mentionsLast reports whether the command was given a group of @last.
func (s *session) mentionsLast() bool {
	given := strings.Join(s.ownWords(), " ")
	if s.usedEnvironmentNodes {
		given += " " + s.getenv(nodesVariable)
	}
	return strings.Contains(given, "@last:")
}

// ownWords returns the words of the line before --, after which a remote command may follow.
func (s *session) ownWords() []string {
	if dashes := slices.Index(s.args, "--"); dashes >= 0 {
		return s.args[:dashes]
	}
	return s.args
}

package groups

import (
	"context"
	"regexp"
	"strings"

	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/fault"
	"github.com/clusterctl/clusterctl/slurm"
)

// reasonSource has the nodes whose reason matches a glob.
type reasonSource struct {
	tableSource
	slurm slurmNodes
}

func newReasonSource(s slurmNodes) reasonSource {
	return reasonSource{tableSource: s.byReason, slurm: s}
}

// Resolve matches the whole reason, in any letter case. A node without a reason never matches.
func (s reasonSource) Resolve(ctx context.Context, glob string) (string, error) {
	expression := strings.NewReplacer(`\*`, ".*", `\?`, ".").Replace(regexp.QuoteMeta(glob))
	pattern, err := regexp.Compile("(?is)^" + expression + "$")
	if err != nil {
		return "", fault.Errorf(fault.Usage, "the pattern is too long or is not UTF-8")
	}
	nodes, err := s.slurm.client.Nodes(ctx, slurm.NodeFilter{})
	matches := func(n slurm.Node) bool { return n.Reason.Text != "" && pattern.MatchString(n.Reason.Text) }
	return nodes.Where(matches).String(), err
}

// unwritable matches a character of a reason that has a meaning in a node set.
var unwritable = regexp.MustCompile(`[\pZ\pC,!&^\[\]*]`)

// byReason names each reason by a pattern that matches it.
func (s slurmNodes) byReason(ctx context.Context) (table, error) {
	nodes, err := s.client.Nodes(ctx, slurm.NodeFilter{})
	t := table{}
	for _, n := range nodes {
		if n.Reason.Text != "" {
			t.add(unwritable.ReplaceAllString(n.Reason.Text, "?"), nodeset.OfValid(n.Name))
		}
	}
	return t, err
}

var (
	// comment matches a comment that does not touch a name. Within a group's name a # is text.
	comment = regexp.MustCompile(`(?m)(^|\s)#.*$`)
	// spaceAfterReason matches white space anywhere after @reason:. A set has one kind more than \s.
	spaceAfterReason = regexp.MustCompile(`@reason:\S*[\s\v]`)
	// wildcardAfterReason matches a pattern that a comma cuts in two, such as ECC,*.
	wildcardAfterReason = regexp.MustCompile(`@reason:[^,!&^]*[,^][*?]`)
)

// CheckReasons refuses an expression in which a pattern of @reason seems to go on after a space
// or a comma. Both are unions, so "@reason:ECC *" would be every node. A site's own source of
// that name takes no patterns, and is not checked.
func (r *Resolver) CheckReasons(expr string) error {
	if !strings.Contains(expr, "@reason:") {
		return nil
	}
	cat, _ := r.catalog() // its error shows when the group is resolved
	if _, builtIn := cat.sources["reason"].Source.(reasonSource); !builtIn {
		return nil
	}
	written := strings.TrimRight(comment.ReplaceAllString(expr, "$1"), "\r\n")
	switch {
	case spaceAfterReason.MatchString(written):
		return fault.Errorf(fault.Usage, "node set %q: white space after @reason: would end the pattern and add other nodes; "+
			"write ? for a space in the reason, as in @reason:ECC?*, and join sets with a comma", fault.Excerpt(expr, 200))
	case wildcardAfterReason.MatchString(written):
		return fault.Errorf(fault.Usage, "node set %q: a comma or ^ ends the pattern of @reason:, and the wildcard after it "+
			"would add other nodes; write ? for that character", fault.Excerpt(expr, 200))
	}
	return nil
}

package slurm

import (
	"context"
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/change"
	"github.com/clusterctl/clusterctl/pkg/fault"
)

// maxText is the most characters in a name, a reason or a description.
const maxText = 200

// plainName matches a name that Slurm cannot take for a list, a range or an option.
var plainName = regexp.MustCompile(`^[A-Za-z0-9._@][A-Za-z0-9._@-]*$`)

// checkNames refuses what Slurm would read as a list, a range or an option.
func checkNames(kind string, names ...string) error {
	for _, name := range names {
		if len(name) > maxText {
			return fault.Errorf(fault.Usage, "the %s name has %d characters; the most is %d", kind, len(name), maxText)
		}
		if !plainName.MatchString(name) {
			const remedy = "use letters, digits and ._@- and do not start with -"
			return fault.Errorf(fault.Usage, "%q is no %s name; %s", name, kind, remedy)
		}
	}
	return nil
}

// checkText refuses free text that would break the output of Slurm's clients.
func checkText(kind, text, forbidden string) error {
	if !utf8.ValidString(text) {
		return fault.Errorf(fault.Usage, "the %s is not valid UTF-8", kind)
	}
	if n := utf8.RuneCountInString(text); n > maxText {
		return fault.Errorf(fault.Usage, "the %s has %d characters; the most is %d", kind, n, maxText)
	}
	for _, r := range text {
		isControl := unicode.In(r, unicode.Cc, unicode.Bidi_Control, unicode.Zl, unicode.Zp)
		if isControl || strings.ContainsRune(forbidden, r) {
			return fault.Errorf(fault.Usage, "the %s holds %q; leave out control characters and %s", kind, r, forbidden)
		}
	}
	return nil
}

// CheckReason refuses a reason for a drain that is blank, has over 200 characters,
// holds | or a control character, or reads as nodes, as it does when the reason
// was forgotten. The gate says which names are nodes. [Client.PlanDrain] makes
// this check too, and knows Slurm's nodes as well.
func CheckReason(ctx context.Context, g change.Gate, reason string) error {
	words := strings.Fields(reason)
	if len(words) == 0 {
		return fault.Errorf(fault.Usage, `a drain needs a reason, such as "fan 2 failed"`)
	}
	if err := checkText("reason", reason, "|"); err != nil {
		return err
	}
	for _, word := range words {
		if !readsAsNodes(ctx, g, word) {
			return nil
		}
	}
	const remedy = `give the reason first, such as "fan 2 failed", and then the nodes`
	return fault.Errorf(fault.Usage, "the reason %q reads as nodes; %s", reason, remedy)
}

// readsAsNodes reports whether the word is a group, a range, or the name of a node that the gate knows.
func readsAsNodes(ctx context.Context, g change.Gate, word string) bool {
	names, err := nodeset.Resolve(ctx, word, anyGroup{g.Known})
	if err != nil {
		return false
	}
	if word[0] == '@' || strings.Contains(word, "[") || strings.EqualFold(word, "all") {
		return true
	}
	if g.Identify != nil {
		if machines, err := g.Identify(names); err == nil {
			names = machines
		}
	}
	return !names.Alike(g.Known).IsEmpty()
}

// anyGroup resolves every group to the same nodes, so that parsing a word asks no group source.
type anyGroup struct{ nodes nodeset.Set }

func (a anyGroup) Resolve(context.Context, string, string) (string, error) {
	return a.nodes.String(), nil
}

func (a anyGroup) All(context.Context, string) (string, error) { return a.nodes.String(), nil }

// checkOptionalName is like checkNames, but accepts an empty name.
func checkOptionalName(kind, name string) error {
	if name == "" {
		return nil
	}
	return checkNames(kind, name)
}

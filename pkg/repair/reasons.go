package repair

import (
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/clusterctl/clusterctl/pkg/fault"
	"github.com/clusterctl/clusterctl/slurm"
)

// leftPrefix starts the reason of a node that a repair has left drained.
const leftPrefix = "repair:"

// killTaskFailed starts the reason of a node with a job that Slurm cannot end.
const killTaskFailed = "Kill task failed"

// nhcPrefix starts the reason of a node that NHC has drained.
const nhcPrefix = "NHC:"

// defaultReasons returns the patterns for Slurm's own messages, and for those of NHC. They are
// narrow, since a person may well write "Not responding, board ordered".
func defaultReasons() []string {
	return []string{
		"Not responding",
		"Node unexpectedly rebooted",
		killTaskFailed,
		killTaskFailed + " (JobId=*)",
		"Prolog error",
		"Prolog error (JobId=*)",
		"Epilog error",
		"Epilog error (JobId=*)",
		nhcPrefix + "*",
	}
}

// reasonPatterns tell a machine's reason from a person's.
type reasonPatterns []*regexp.Regexp

// defaultPatterns returns defaultReasons, compiled.
var defaultPatterns = sync.OnceValue(func() reasonPatterns {
	patterns, _ := compileReasons(defaultReasons()) // they are valid
	return patterns
})

func compileReasons(patterns []string) (reasonPatterns, error) {
	var compiled reasonPatterns
	for _, pattern := range patterns {
		if strings.Trim(pattern, "* ") == "" {
			return nil, fault.Errorf(fault.Usage,
				"the pattern %q would match a person's drain too, or nothing; name how the reason starts, as in NHC:*", pattern)
		}
		expression := strings.ReplaceAll(regexp.QuoteMeta(pattern), `\*`, ".*")
		matcher, err := regexp.Compile("(?s)^" + expression + "$")
		if err != nil {
			return nil, fault.Errorf(fault.Usage, "the pattern %q cannot be used: %w", pattern, err)
		}
		compiled = append(compiled, matcher)
	}
	return compiled, nil
}

// objection says why a node with this reason must not be touched, or is empty. Every layer of the
// reason must match, since a machine's reason on top of a person's is still a person's drain.
func (p reasonPatterns) objection(reason string) string {
	layers := slurm.Reason{Text: reason}.Layers()
	switch {
	case hasLayer(reason, leftPrefix):
		return "an earlier repair has left it for a person"
	case p.matchAll(layers):
		return ""
	case defaultPatterns().matchAll(layers):
		return "its reason is not among those to repair"
	}
	return "its reason is not a machine's"
}

// matchAll reports whether there are layers, and each matches a pattern.
func (p reasonPatterns) matchAll(layers []string) bool {
	isUnmatched := func(layer string) bool {
		return !slices.ContainsFunc(p, func(pattern *regexp.Regexp) bool { return pattern.MatchString(layer) })
	}
	return len(layers) > 0 && !slices.ContainsFunc(layers, isUnmatched)
}

// hasLayer reports whether one of the reasons in a text starts with the prefix.
func hasLayer(reason, prefix string) bool {
	layers := slurm.Reason{Text: reason}.Layers()
	return slices.ContainsFunc(layers, func(layer string) bool { return strings.HasPrefix(layer, prefix) })
}

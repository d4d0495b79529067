package check

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/clusterctl/clusterctl/pkg/fault"
)

// A Severity says how bad a finding is. The zero value is Unknown, so that nothing
// passes by omission.
type Severity int

// The severities, in rising order. Only Failed makes a node unfit.
const (
	OK      Severity = iota - 1 // it was read, and is as it should be
	Unknown                     // it could not be read
	Warning                     // it is worth a look, and jobs can run
	Failed                      // the node is not fit for jobs
)

// String returns "ok", "unknown", "warning" or "failed".
func (s Severity) String() string {
	switch s {
	case OK:
		return "ok"
	case Unknown:
		return "unknown"
	case Warning:
		return "warning"
	case Failed:
		return "failed"
	}
	return fmt.Sprintf("Severity(%d)", int(s))
}

// A Remedy is what is likely to clear a finding.
type Remedy int

// The remedies, in rising order.
const (
	Nothing Remedy = iota
	Reboot
	PowerCycle
	Inspect // a person must look, since no restart will help
)

var remedyNames = []string{Nothing: "nothing", Reboot: "reboot", PowerCycle: "power-cycle", Inspect: "inspect"}

// String returns "nothing", "reboot", "power-cycle" or "inspect".
func (r Remedy) String() string {
	if r < Nothing || r > Inspect {
		return fmt.Sprintf("Remedy(%d)", int(r))
	}
	return remedyNames[r]
}

// ParseRemedy is the reverse of [Remedy.String].
func ParseRemedy(name string) (Remedy, error) {
	i := slices.Index(remedyNames, name)
	if i < 0 {
		return Nothing, fault.Errorf(fault.Usage, "%q is no remedy; there are %s", name, strings.Join(remedyNames, ", "))
	}
	return Remedy(i), nil
}

// A Finding is one thing that a check has seen on a node. Findings can be compared,
// and nodes with the same trouble get equal ones.
type Finding struct {
	// Check is the name of the check.
	Check    string
	Severity Severity
	// Evidence is what was seen, or for Unknown why nothing could be. It is one line of
	// printable text, at most 400 bytes long.
	Evidence string
	Remedy   Remedy
	// Hung says that the check failed because it got no answer in time.
	Hung bool
	// NeedsRoot says that the finding is Unknown for want of privilege.
	NeedsRoot bool
}

// String returns the check's name and the evidence.
func (f Finding) String() string { return f.Check + ": " + f.Evidence }

// A Report is what the checks have found on one node.
type Report struct {
	// Findings come in the order of the checks, and within a check the worst first. A check
	// that passed has one finding, which is OK. A check that does not apply has none.
	Findings []Finding
}

// Verdict returns the worst severity of what could be read: OK, Warning or Failed. It is
// Unknown only if nothing could be read, or if no check applies.
func (r Report) Verdict() Severity {
	known := r.With(OK, Warning, Failed)
	if len(known) == 0 {
		return Unknown
	}
	verdict := OK
	for _, f := range known {
		verdict = max(verdict, f.Severity)
	}
	return verdict
}

// With returns the findings that have one of the severities.
func (r Report) With(severities ...Severity) []Finding {
	return slices.DeleteFunc(slices.Clone(r.Findings), func(f Finding) bool {
		return !slices.Contains(severities, f.Severity)
	})
}

// Of returns the part of the report that one check has made.
func (r Report) Of(check string) Report {
	findings := slices.DeleteFunc(slices.Clone(r.Findings), func(f Finding) bool { return f.Check != check })
	return Report{Findings: findings}
}

// Passed reports whether some check applies, everything could be read, and nothing
// failed. Ask this, and not [Report.Err], for proof that a fault is gone.
func (r Report) Passed() bool {
	return len(r.Findings) > 0 && len(r.With(Unknown, Failed)) == 0
}

// Remedy returns the greatest remedy among the findings that failed.
func (r Report) Remedy() Remedy {
	remedy := Nothing
	for _, f := range r.With(Failed) {
		remedy = max(remedy, f.Remedy)
	}
	return remedy
}

// Err is nil unless a check has failed. The error has the class [fault.Failed], and
// names the checks.
func (r Report) Err() error {
	var names []string
	for _, f := range r.With(Failed) {
		names = append(names, f.Check)
	}
	names = slices.Compact(names)
	switch len(names) {
	case 0:
		return nil
	case 1:
		return fault.Errorf(fault.Failed, "the check %s failed", names[0])
	}
	return fault.Errorf(fault.Failed, "the checks %s failed", strings.Join(names, ", "))
}

func passed(format string, args ...any) Finding {
	return Finding{Severity: OK, Evidence: fmt.Sprintf(format, args...)}
}

func unknown(format string, args ...any) Finding {
	return Finding{Severity: Unknown, Evidence: fmt.Sprintf(format, args...)}
}

func needsRoot(format string, args ...any) Finding {
	return Finding{Severity: Unknown, NeedsRoot: true, Evidence: fmt.Sprintf(format, args...)}
}

func warning(remedy Remedy, format string, args ...any) Finding {
	return Finding{Severity: Warning, Remedy: remedy, Evidence: fmt.Sprintf(format, args...)}
}

func failure(remedy Remedy, format string, args ...any) Finding {
	return Finding{Severity: Failed, Remedy: remedy, Evidence: fmt.Sprintf(format, args...)}
}

// The bounds of what one check reports of one node.
const (
	maxEvidence = 400 - len("…")
	maxFindings = 32
)

// tidy makes what a judge has returned into what [Report.Findings] promises.
func tidy(check string, findings []Finding) []Finding {
	var kept []Finding
	seen := map[Finding]bool{}
	for _, f := range findings {
		f.Check = check
		f.Evidence = printable(f.Evidence, maxEvidence)
		if !seen[f] {
			seen[f] = true
			kept = append(kept, f)
		}
	}
	slices.SortStableFunc(kept, func(a, b Finding) int {
		if a.Severity != b.Severity {
			return int(b.Severity - a.Severity)
		}
		return int(b.Remedy - a.Remedy)
	})
	if firstOK := slices.IndexFunc(kept, func(f Finding) bool { return f.Severity == OK }); firstOK >= 0 {
		kept = kept[:max(firstOK, 1)]
	}
	if len(kept) > maxFindings {
		rest := &kept[maxFindings-1]
		rest.Evidence = fmt.Sprintf("%d more findings", len(kept)-maxFindings+1)
		kept = kept[:maxFindings]
	}
	return kept
}

// printable returns a node's text as one short line that is safe on a terminal.
func printable(text string, limit int) string {
	var out strings.Builder
	for _, r := range strings.TrimSpace(text) {
		switch {
		case r == '\t':
			out.WriteByte(' ')
		case unicode.IsPrint(r):
			out.WriteRune(r)
		default:
			out.WriteString(strings.Trim(strconv.QuoteRune(r), "'"))
		}
	}
	return fault.Excerpt(out.String(), limit)
}

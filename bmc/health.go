package bmc

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/clusterctl/clusterctl/fanout"
	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/fault"
)

// A Severity says how bad something is. Greater is worse.
type Severity int

// The severities.
const (
	Unrated Severity = iota // the BMC does not say, or could not be read
	OK
	Warning
	Critical
)

var severityNames = []string{Unrated: "Unknown", OK: "OK", Warning: "Warning", Critical: "Critical"}

// String returns Unknown, OK, Warning or Critical.
func (s Severity) String() string {
	if s < Unrated || s > Critical {
		return fmt.Sprintf("Severity(%d)", int(s))
	}
	return severityNames[s]
}

// MarshalText writes what String returns.
func (s Severity) MarshalText() ([]byte, error) { return []byte(s.String()), nil }

// UnmarshalText reads what MarshalText writes, in any case.
func (s *Severity) UnmarshalText(text []byte) error {
	for i, name := range severityNames {
		if strings.EqualFold(name, string(text)) {
			*s = Severity(i)
			return nil
		}
	}
	return fault.Errorf(fault.Usage, "%q is not a severity; use ok, warning or critical", text)
}

// Health is what is wrong with a node.
type Health struct {
	// Severity is that of the worst problem. Without one it is OK, or Unrated if a part of
	// the health could not be read.
	Severity Severity
	// Problems has the worst first. Among equals, leaks and then GPUs come first.
	Problems []Problem
	// Notes tell of what is odd, and is no fault.
	Notes []string
	// ServiceConditions counts the warnings and critical conditions that the BMC keeps in the
	// resource of that name. They may be long past, and so do not count as problems.
	ServiceConditions int
	// Unasked counts the pages that were left out, since they held nothing when all were last read,
	// at most a day ago. [Client.Thorough] reads them.
	Unasked  int
	Protocol Protocol
}

// Err returns an error of class [fault.Failed] that lists the problems, or nil if there are none.
// Nil alone does not mean healthy: an [Unrated] health has no problems either, and comes with the
// error of its read.
func (h Health) Err() error {
	if h.Severity <= OK {
		return nil
	}
	texts := make([]string, len(h.Problems))
	for i, problem := range h.Problems {
		texts[i] = problem.String()
	}
	return fault.Errorf(fault.Failed, "not healthy: %s", strings.Join(texts, "; "))
}

// A Problem is something that is not OK.
type Problem struct {
	Severity  Severity
	Component string // "CPU Temp"
	Text      string // "97 C, above the critical limit of 90 C"
}

// String returns the component and the text, such as "Fan 2: 0 RPM".
func (p Problem) String() string { return p.Component + ": " + p.Text }

// Health reads what is wrong with each node. A result's error says only that the BMC could
// not be read, or with [ErrIncomplete] that a part could not. To count an unhealthy node as
// failed too, use [Health.Err].
func (c *Client) Health(ctx context.Context, nodes nodeset.Set) fanout.Results[Health] {
	return readAll(ctx, c.locateAll(nodes), "health", overAnyProtocol(driver.health))
}

// Health is [Client.Health] for this node.
func (b *BMC) Health(ctx context.Context) (Health, error) {
	return runOne(ctx, b, overAnyProtocol(driver.health))
}

func healthOf(problems []Problem, protocol Protocol) Health {
	slices.SortStableFunc(problems, func(a, b Problem) int { return cmp.Compare(b.Severity, a.Severity) })
	health := Health{Severity: OK, Problems: problems, Protocol: protocol}
	if len(problems) > 0 {
		health.Severity = problems[0].Severity
	}
	return health
}

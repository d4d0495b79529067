package check

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/fault"
	"github.com/clusterctl/clusterctl/pkg/progress"
)

const (
	// The pause between two tries is a share of the time that has passed, within these bounds.
	verifyPauseShare    = 4
	shortestVerifyPause = 500 * time.Millisecond
	longestVerifyPause  = 15 * time.Second

	// slurmAnswerLifetime is how long the nodes of a Verifier share one answer of Slurm.
	slurmAnswerLifetime = 30 * time.Second
	// shownFindings is the most findings that the error of a node quotes.
	shownFindings = 5
)

// ErrNeedsRoot marks the error of a node on which a check could not be read for want of privilege.
var ErrNeedsRoot = errors.New("a check needs root")

// A Verifier proves that nodes are fit, one node at a time. Unlike [Client.Run], it takes what cannot be
// read for a failure, and gives a node that has just started time to settle. It is safe for concurrent use.
type Verifier struct {
	client *Client
	nodes  nodeset.Set
	// named are the names that the request gave.
	named  []string
	checks []Check
	scopes []scope // of each check
	// scriptTimeout bounds the scripts of one try.
	scriptTimeout time.Duration
	// slots limits the tries at once. Nil is no limit.
	slots chan struct{}

	// slurmLock guards the last answer of Slurm, and is held while Slurm is asked. It is a channel so
	// that a wait for it can be cancelled.
	slurmLock   chan struct{}
	inSlurm     map[string]Expected
	slurmErr    error
	slurmReadAt time.Time
}

// Verifier returns a Verifier of the request's checks, for any of the nodes. It refuses what
// [Client.Select] refuses, and a request that leaves no check. It runs nothing on a node.
func (c *Client) Verifier(ctx context.Context, nodes nodeset.Set, r Request) (*Verifier, error) {
	checks, err := c.Select(r)
	if err != nil {
		return nil, err
	}
	if len(checks) == 0 {
		return nil, fault.Errorf(fault.Usage, "every check is turned off, so nothing could be verified")
	}
	v := &Verifier{client: c, nodes: nodes, named: slices.Clone(r.Only), checks: checks, scriptTimeout: timeoutOf(r.Timeout)}
	v.slurmLock = make(chan struct{}, 1)
	for _, check := range checks {
		scope, err := resolveScope(ctx, check.Nodes)
		if err = errors.Join(err, scope.err); err != nil {
			return nil, fault.Errorf(fault.Of(err), "the nodes of the check %s: %w", check.Name, err)
		}
		v.scopes = append(v.scopes, scope)
	}
	if limit := c.options.Fanout.Limit; limit > 0 {
		v.slots = make(chan struct{}, limit)
	}
	return v, nil
}

// Names returns the names of the checks.
func (v *Verifier) Names() []string {
	names := make([]string, len(v.checks))
	for i, check := range v.checks {
		names[i] = check.Name
	}
	return names
}

// Exempt returns the nodes that [Check.Nodes] leaves out of every check. They pass without a login.
func (v *Verifier) Exempt() nodeset.Set {
	return v.nodes.Filter(v.isExempt)
}

func (v *Verifier) isExempt(node string) bool {
	return !slices.ContainsFunc(v.scopes, func(s scope) bool { return s.has(node) })
}

// Verify runs the checks on a node until [Report.Passed] holds, and returns the last report. It gives up
// after the timeout, or at once on a finding that waiting cannot clear. The error quotes the findings.
//
// A check that does not apply is left out. But if the request names it, and its [Check.Nodes] has the
// node, then the node has lost what the check looks at, and the check is Unknown.
func (v *Verifier) Verify(ctx context.Context, node string, timeout time.Duration) (Report, error) {
	if v.isExempt(node) {
		return Report{}, nil
	}
	began := time.Now()
	for {
		report, err := v.try(ctx, node)
		if ctx.Err() != nil {
			return report, ctx.Err()
		}
		if err == nil && report.Passed() {
			return report, nil
		}
		mayClear := mayClearByItself(report, err)
		if err == nil {
			err = v.unfitError(report)
		}
		waited := time.Since(began)
		if !mayClear || timeout <= 0 {
			return report, err
		}
		if waited >= timeout {
			return report, fmt.Errorf("gave up after %v: %w", timeout, err)
		}

		progress.From(ctx).Update(fmt.Sprintf("waiting up to %v for %s", timeout, awaited(report)))
		pause := min(max(waited/verifyPauseShare, shortestVerifyPause), longestVerifyPause, timeout-waited)
		if err := progress.Sleep(ctx, pause); err != nil {
			return report, err
		}
	}
}

// try runs the checks once.
func (v *Verifier) try(ctx context.Context, node string) (Report, error) {
	if v.slots != nil {
		select {
		case v.slots <- struct{}{}:
			defer func() { <-v.slots }()
		case <-ctx.Done():
			return Report{}, ctx.Err()
		}
	}
	run := &checkRun{
		client:  v.client,
		checks:  v.checks,
		scopes:  v.scopes,
		timeout: v.scriptTimeout,
		slurm:   func() (map[string]Expected, error) { return v.expected(ctx) },
	}
	report, err := run.checkNode(ctx, node)
	if err != nil {
		return Report{}, err
	}
	for i, check := range v.checks {
		mustApply := slices.Contains(v.named, check.Name) && v.scopes[i].nodes.Contains(node)
		if mustApply && len(report.Of(check.Name).Findings) == 0 {
			absent := unknown("it is set for this node, and finds nothing to check")
			report.Findings = append(report.Findings, tidy(check.Name, []Finding{absent})...)
		}
	}
	return report, nil
}

// expected returns what Slurm expects of the nodes. Hundreds of nodes that wait must not each ask Slurm.
// A failure goes to all that have waited for it, or each would wait out a silent Slurm in its turn.
func (v *Verifier) expected(ctx context.Context) (map[string]Expected, error) {
	wantedAt := time.Now()
	select {
	case v.slurmLock <- struct{}{}:
		defer func() { <-v.slurmLock }()
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	isFresh := v.slurmErr == nil && time.Since(v.slurmReadAt) < slurmAnswerLifetime
	if isFresh || v.slurmReadAt.After(wantedAt) {
		return v.inSlurm, v.slurmErr
	}
	inSlurm, err := v.client.askSlurm(ctx, v.nodes, v.checks, v.scriptTimeout)()
	if ctx.Err() != nil { // this node's interrupt says nothing of Slurm
		return nil, ctx.Err()
	}
	v.inSlurm = inSlurm
	v.slurmErr = err
	v.slurmReadAt = time.Now()
	return inSlurm, err
}

// mayClearByItself reports whether a later try could pass. The error is that of a node that gave no report.
func mayClearByItself(report Report, err error) bool {
	if err != nil {
		// A server may lock out a client that repeats these.
		return !errors.Is(err, fault.ErrAuth) && !errors.Is(err, fault.ErrTrust) && fault.Of(err) != fault.Usage
	}
	isLasting := func(f Finding) bool {
		// The kernel's log and the memory's errors only grow until the next boot.
		isSinceBoot := f.Check == "kernel" || f.Check == "memory"
		return f.NeedsRoot || isSinceBoot && f.Severity == Failed && !f.Hung
	}
	return len(report.Findings) > 0 && !slices.ContainsFunc(report.Findings, isLasting)
}

// awaited names the checks that keep a node from passing.
func awaited(report Report) string {
	var names []string
	for _, f := range report.With(Failed, Unknown) {
		names = append(names, f.Check)
	}
	if len(names) == 0 {
		return "an answer"
	}
	return strings.Join(slices.Compact(names), ", ")
}

// unfitError says why a report has not passed.
func (v *Verifier) unfitError(report Report) error {
	if len(report.Findings) == 0 {
		return fault.Errorf(fault.Failed, "nothing was verified, since no check applies to it among %s; "+
			"name more checks, or set the nodes of these in the configuration", strings.Join(v.Names(), ", "))
	}
	var texts []string
	for _, f := range report.With(Failed) {
		texts = append(texts, f.String())
	}
	for _, f := range report.With(Unknown) {
		texts = append(texts, f.Check+" is unknown: "+f.Evidence)
	}
	if more := len(texts) - shownFindings; more > 0 {
		texts = append(texts[:shownFindings], fmt.Sprintf("and %d more", more))
	}
	err := fault.Wrap(fault.Failed, findingsError{text: strings.Join(texts, "; "), checks: awaited(report)})
	if slices.ContainsFunc(report.Findings, func(f Finding) bool { return f.NeedsRoot }) {
		return fault.Mark(err, ErrNeedsRoot)
	}
	return err
}

// A findingsError quotes what a node has printed.
type findingsError struct {
	text   string
	checks string
}

func (e findingsError) Error() string { return e.text }

// Redacted leaves out the evidence, for logs.
func (e findingsError) Redacted() string { return "not passed: " + e.checks }

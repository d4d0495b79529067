package check

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/clusterctl/clusterctl/fanout"
	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/fault"
	"github.com/clusterctl/clusterctl/pkg/redact"
	"github.com/clusterctl/clusterctl/pkg/transport"
)

// DefaultTimeout is how long a script may take unless a request says otherwise.
const DefaultTimeout = 30 * time.Second

// Options configure a [Client]. Only Runner must be set.
type Options struct {
	Runner transport.Runner
	// Target says how to reach a node. If it is nil, a node's name is its host name.
	Target func(node string) transport.Target
	// Fanout limits the nodes at once. Its Timeout is only for [Client.Hardware].
	Fanout fanout.Options
	// Checks are the checks to choose from. Nil stands for [BuiltIn].
	Checks []Check
	// Facts are the site's own facts, which join the built-in ones.
	Facts []Fact
	// Slurm, if set, returns what Slurm expects of those nodes that it has. It is called
	// once for each run, while the scripts are running.
	Slurm func(ctx context.Context, nodes nodeset.Set) (map[string]Expected, error)
	// HideCredentials hides what looks like a credential in the entries of logs, in evidence and in facts.
	// A [LogQuery.Pattern] is then matched on this machine, against what is left of the newest entries.
	HideCredentials bool
}

// A Client reads nodes. It changes nothing, is safe for concurrent use, and needs no closing.
type Client struct{ options Options }

// New checks the options. It runs nothing.
func New(o Options) (*Client, error) {
	if o.Runner == nil {
		return nil, fault.Errorf(fault.Usage, "a client for checks needs a Runner")
	}
	if o.Checks == nil {
		o.Checks = BuiltIn()
	}
	if err := validate(o.Checks); err != nil {
		return nil, err
	}
	if err := validateFacts(o.Facts); err != nil {
		return nil, err
	}
	return &Client{options: o}, nil
}

// Options returns the client's options, from which a changed client can be made.
func (c *Client) Options() Options {
	o := c.options
	o.Checks = slices.Clone(o.Checks)
	o.Facts = slices.Clone(o.Facts)
	return o
}

// validate refuses checks that cannot run, or cannot be told apart.
func validate(checks []Check) error {
	seen := map[string]bool{}
	for _, check := range checks {
		if err := CheckName(check.Name); err != nil {
			return err
		}
		switch {
		case seen[check.Name]:
			return fault.Errorf(fault.Usage, "two checks are named %s", check.Name)
		case strings.TrimSpace(check.Script) == "" && check.Off == nil:
			return fault.Errorf(fault.Usage, "the check %s has no script", check.Name)
		}
		seen[check.Name] = true
	}
	return nil
}

// A Request says which checks to run. The zero value runs all that are not off.
type Request struct {
	// Only names the checks to run. The name "all" stands for all that are not off.
	Only []string
	// Extra are checks of the caller's own, which join those of the client.
	Extra []Check
	// Timeout is how long the scripts may take on a node, after the login. A check that
	// has no answer by then fails as hung. Zero is [DefaultTimeout].
	Timeout time.Duration
}

// Select returns the checks that the request would run. It refuses a name that no check
// has, and that of a check which is off.
func (c *Client) Select(r Request) ([]Check, error) {
	checks := slices.Concat(c.options.Checks, r.Extra)
	if err := validate(checks); err != nil {
		return nil, err
	}
	var names []string
	for _, check := range checks {
		names = append(names, check.Name)
	}
	for _, name := range r.Only {
		i := slices.Index(names, name)
		switch {
		case name == "all":
		case i < 0:
			return nil, fault.Errorf(fault.Usage, "no check is named %q; there are %s", name, strings.Join(names, ", "))
		case checks[i].Off != nil:
			return nil, fault.Errorf(fault.Usage, "the check %s does not run: %w", name, checks[i].Off)
		}
	}
	wantsAll := len(r.Only) == 0 || slices.Contains(r.Only, "all")
	return slices.DeleteFunc(checks, func(check Check) bool {
		return check.Off != nil || !wantsAll && !slices.Contains(r.Only, check.Name)
	}), nil
}

// Run checks the nodes, with one session on each.
//
// A node's result has an error only if the node could not be asked. Whether it is fit is
// in its [Report]. The error that Run returns is that of the results, or with no results
// that of a bad request.
func (c *Client) Run(ctx context.Context, nodes nodeset.Set, r Request) (fanout.Results[Report], error) {
	checks, err := c.Select(r)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	run := &checkRun{client: c, checks: checks, timeout: timeoutOf(r.Timeout)}
	for _, check := range checks {
		scope, err := resolveScope(ctx, check.Nodes)
		if err != nil {
			return nil, fault.Errorf(fault.Of(err), "the nodes of the check %s: %w", check.Name, err)
		}
		run.scopes = append(run.scopes, scope)
	}
	run.slurm = c.askSlurm(ctx, nodes, checks, run.timeout)

	results := fanout.Map(ctx, nodes, c.fanout("check nodes"), run.checkNode)
	// If no node has answered, the question to Slurm may still be open. It must not outlast this call.
	cancel()
	_, _ = run.slurm()
	return results, results.Err()
}

func timeoutOf(given time.Duration) time.Duration { return cmp.Or(max(given, 0), DefaultTimeout) }

// fanout returns the options of one step over the nodes.
func (c *Client) fanout(name string) fanout.Options {
	o := c.options.Fanout
	o.Name = name
	o.Timeout = 0 // the node keeps the time
	return o
}

func (c *Client) target(node string) transport.Target {
	if c.options.Target == nil {
		return transport.Target{Name: node}
	}
	return c.options.Target(node)
}

// askSlurm starts to ask Slurm if a check needs that. It returns the function that
// waits for the answer.
func (c *Client) askSlurm(
	ctx context.Context, nodes nodeset.Set, checks []Check, timeout time.Duration,
) func() (map[string]Expected, error) {
	if c.options.Slurm == nil || !slices.ContainsFunc(checks, func(check Check) bool { return check.usesSlurm }) {
		return func() (map[string]Expected, error) { return nil, nil }
	}
	var expected map[string]Expected
	var err error
	answered := make(chan struct{})
	go func() {
		defer close(answered)
		// A short timeout is meant for the nodes, and must not fail a busy controller.
		ctx, cancel := context.WithTimeout(ctx, max(timeout, minSlurmTimeout))
		defer cancel()
		expected, err = c.options.Slurm(ctx, nodes)
	}()
	return func() (map[string]Expected, error) {
		<-answered
		return expected, err
	}
}

const minSlurmTimeout = 10 * time.Second

// A scope is the nodes that a check or a fact is for.
type scope struct {
	all   bool
	nodes nodeset.Set
	// err is why the nodes are not known, as when the source of a group is down.
	err error
}

// resolveScope returns an error only for a mistake in the configuration, or an interrupt.
func resolveScope(ctx context.Context, nodes func(context.Context) (nodeset.Set, error)) (scope, error) {
	if nodes == nil {
		return scope{all: true}, nil
	}
	set, err := nodes(ctx)
	if class := fault.Of(err); class == fault.Usage || class == fault.Interrupted {
		return scope{}, err
	}
	return scope{nodes: set, err: err}, nil
}

func (s scope) has(node string) bool { return s.err == nil && (s.all || s.nodes.Contains(node)) }

// A checkRun holds what the nodes of one [Client.Run] share.
type checkRun struct {
	client  *Client
	checks  []Check
	scopes  []scope // of each check
	timeout time.Duration
	slurm   func() (map[string]Expected, error)
}

func (r *checkRun) checkNode(ctx context.Context, node string) (Report, error) {
	var probes []probe
	for i, check := range r.checks {
		if r.scopes[i].has(node) {
			probes = append(probes, check.probe())
		}
	}
	output := Output{Node: node, timeout: r.timeout, sent: time.Now()}
	answers, err := r.client.runProbes(ctx, node, probes, r.timeout)
	if err != nil {
		return Report{}, err
	}
	inSlurm, err := r.slurm()
	output.slurmAnswered = r.client.options.Slurm != nil && err == nil
	output.slurmErr = err
	if expected, found := inSlurm[node]; found {
		output.slurm = &expected
	}

	var report Report
	for i, check := range r.checks {
		var findings []Finding
		if answer := answers[check.probe().name]; answer != nil {
			findings = check.findings(answer, output)
		} else if err := r.scopes[i].err; err != nil {
			findings = []Finding{unknown("the nodes that it is for are not known: %v", err)}
		}
		if r.client.options.HideCredentials {
			findings = withoutCredentials(findings)
		}
		report.Findings = append(report.Findings, tidy(check.Name, findings)...)
	}
	return report, nil
}

func withoutCredentials(findings []Finding) []Finding {
	findings = slices.Clone(findings) // a judge may return the same slice for every node
	for i := range findings {
		findings[i].Evidence = redact.Credentials(findings[i].Evidence)
	}
	return findings
}

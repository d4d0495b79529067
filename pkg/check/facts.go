package check

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/clusterctl/clusterctl/fanout"
	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/fault"
	"github.com/clusterctl/clusterctl/pkg/redact"
	"github.com/clusterctl/clusterctl/pkg/transport"
)

// A Fact is a site's own script that prints a value.
type Fact struct {
	// Name is as [Check.Name].
	Name string
	// Script is run by sh, with no input, and must only read. The last line of its stdout
	// is the value. If it prints none, the node does not have the fact. If it fails, the
	// fact is unknown.
	Script string
	// Nodes, if set, returns the only nodes that the fact is for.
	Nodes func(context.Context) (nodeset.Set, error)
}

// Facts are the values that were read on one node. A fact that the node does not have,
// such as gpu.model without a GPU, is in neither map.
type Facts struct {
	// Values has one printable line for each name.
	Values map[string]string
	// Unknown says why a fact could not be read.
	Unknown map[string]string

	// packages has the versions by package, if they were asked for. Nodes with equal
	// packages share the map.
	packages map[string]string
	// asked are the facts that were looked for on the node, and request is what chose them.
	asked   []string
	request FactRequest
}

// PackagePrefix starts the name of the fact that is a package's version.
const PackagePrefix = "package."

// A FactRequest says which facts to read. The zero value reads all but the single packages.
type FactRequest struct {
	// Pattern is a part of the facts' names, or a glob for the whole, in any case.
	Pattern string
	// Packages reads the version of each package too, for [Compare] and [Facts.Package].
	Packages bool
	// Timeout is as [Request.Timeout]. A fact that has no answer by then is unknown.
	Timeout time.Duration
}

// Package returns the version of an installed package, if the request has asked for packages.
func (f Facts) Package(name string) (version string, isInstalled bool) {
	version, isInstalled = f.packages[name]
	return version, isInstalled
}

// A factSource is a probe, and the way to read facts from its output.
type factSource struct {
	probe probe
	names []string
	read  func(Output, *Facts)
	nodes func(context.Context) (nodeset.Set, error)
}

// source returns the fact's probe. Its stderr is kept out of the value, and is the reason of a failure.
func (f Fact) source() factSource {
	const wrapper = `{ _said=$({ eval "$CLUSTERCTL_FACT"; } 2>&1 >&4 4>&-); _exit=$?; } 4>&1
[ $_exit = 0 ] || printf '\n%s\n' "$_said"
exit $_exit`
	script := "CLUSTERCTL_FACT=" + transport.Quote(f.Script) + "\n" + wrapper
	return factSource{
		probe: probe{name: "fact " + f.Name, script: script, lastLineOnly: true},
		names: []string{f.Name},
		nodes: f.Nodes,
		read: func(o Output, facts *Facts) {
			if o.Exit != 0 {
				facts.setUnknown(cmp.Or(o.LastLine(), fmt.Sprintf("exit %d", o.Exit)), f.Name)
				return
			}
			facts.set(f.Name, o.LastLine())
		},
	}
}

// maxValue leaves room for a kernel's command line.
const maxValue = 2000

// set records a value, unless it is empty.
func (f *Facts) set(name, value string) {
	if value = printable(value, maxValue); value != "" {
		f.Values[name] = value
	}
}

func (f *Facts) setUnknown(reason string, names ...string) {
	for _, name := range names {
		f.Unknown[name] = printable(reason, maxEvidence)
	}
}

// builtInFactNames returns the names of the facts that come with the package.
func builtInFactNames() []string {
	var names []string
	for _, source := range builtInSources(nil) {
		names = append(names, source.names...)
	}
	return names
}

// FactNames returns the names of the built-in facts and of the client's own, in order.
func (c *Client) FactNames() []string {
	names := builtInFactNames()
	for _, fact := range c.options.Facts {
		names = append(names, fact.Name)
	}
	slices.Sort(names)
	return names
}

// CheckFactName refuses a text that cannot be the name of a site's own fact.
func CheckFactName(name string) error {
	if slices.Contains(builtInFactNames(), name) || strings.HasPrefix(name, PackagePrefix) {
		return fault.Errorf(fault.Usage, "%s is the name of a built-in fact; choose another", name)
	}
	return CheckName(name)
}

func validateFacts(facts []Fact) error {
	for i, fact := range facts {
		if err := CheckFactName(fact.Name); err != nil {
			return err
		}
		switch {
		case slices.ContainsFunc(facts[:i], func(other Fact) bool { return other.Name == fact.Name }):
			return fault.Errorf(fault.Usage, "two facts are named %s", fact.Name)
		case strings.TrimSpace(fact.Script) == "":
			return fault.Errorf(fault.Usage, "the fact %s has no script", fact.Name)
		}
	}
	return nil
}

// Matches reports whether the request's pattern picks a name. A malformed glob picks none.
func (r FactRequest) Matches(name string) bool {
	pattern := strings.ToLower(r.Pattern)
	name = strings.ToLower(name)
	if !strings.ContainsAny(pattern, "*?[") {
		return strings.Contains(name, pattern)
	}
	matchesWhole, _ := path.Match(pattern, name)
	matchesPackage, _ := path.Match(PackagePrefix+pattern, name)
	return matchesWhole || matchesPackage
}

// Facts reads facts of the nodes, with one session on each. Only the scripts whose facts
// match the pattern are run. Errors are as those of [Client.Run].
func (c *Client) Facts(ctx context.Context, nodes nodeset.Set, r FactRequest) (fanout.Results[Facts], error) {
	if _, err := path.Match(r.Pattern, ""); err != nil {
		return nil, fault.Errorf(fault.Usage, "%q is not a glob; close its bracket", r.Pattern)
	}
	run := &factRun{client: c, request: r}
	var lists *packageLists
	if r.Packages {
		lists = &packageLists{matches: r.Matches}
	}
	sources := builtInSources(lists)
	for _, fact := range c.options.Facts {
		sources = append(sources, fact.source())
	}
	for _, source := range sources {
		listsPackages := r.Packages && slices.Contains(source.names, packagesFact)
		if !listsPackages && !slices.ContainsFunc(source.names, r.Matches) {
			continue
		}
		scope, err := resolveScope(ctx, source.nodes)
		if err != nil {
			return nil, fmt.Errorf("the nodes of the %s: %w", source.probe.name, err)
		}
		run.sources = append(run.sources, source)
		run.scopes = append(run.scopes, scope)
	}
	if len(run.sources) == 0 {
		return nil, fault.Errorf(fault.Usage, "no fact matches %q; there are %s", r.Pattern, strings.Join(c.FactNames(), ", "))
	}

	results := fanout.Map(ctx, nodes, c.fanout("read facts"), run.readNode)
	return results, results.Err()
}

// A factRun holds what the nodes of one [Client.Facts] share.
type factRun struct {
	client  *Client
	request FactRequest
	sources []factSource
	scopes  []scope // of each source
}

func (r *factRun) readNode(ctx context.Context, node string) (Facts, error) {
	var probes []probe
	for i, source := range r.sources {
		if r.scopes[i].has(node) {
			probes = append(probes, source.probe)
		}
	}
	timeout := timeoutOf(r.request.Timeout)
	answers, err := r.client.runProbes(ctx, node, probes, timeout)
	if err != nil {
		return Facts{}, err
	}

	facts := Facts{Values: map[string]string{}, Unknown: map[string]string{}, request: r.request}
	for i, source := range r.sources {
		answer := answers[source.probe.name]
		switch {
		case r.scopes[i].err != nil:
			facts.setUnknown("the nodes that it is for are not known: "+r.scopes[i].err.Error(), source.names...)
		case answer == nil: // the source is for other nodes
		case answer.ending != exited:
			facts.setUnknown(answer.trouble(timeout), source.names...)
		default:
			source.read(Output{Node: node, Lines: answer.lines, Exit: answer.exit}, &facts)
			facts.asked = append(facts.asked, source.names...)
		}
	}
	facts.dropUnwanted()
	if r.client.options.HideCredentials {
		facts.hideCredentials()
	}
	return facts, nil
}

// hideCredentials hides the credentials within values, and the whole value of a fact that is named like one.
func (f *Facts) hideCredentials() {
	for name, value := range f.Values {
		f.Values[name] = redact.Value(name, value)
	}
	for name, reason := range f.Unknown {
		f.Unknown[name] = redact.Credentials(reason)
	}
}

// dropUnwanted drops the facts that only share their script with those of the request.
func (f *Facts) dropUnwanted() {
	isUnwanted := func(name string) bool { return !f.request.Matches(name) }
	f.asked = slices.DeleteFunc(f.asked, isUnwanted)
	maps.DeleteFunc(f.Values, func(name, _ string) bool { return isUnwanted(name) })
	maps.DeleteFunc(f.Unknown, func(name, _ string) bool {
		explainsPackages := f.request.Packages && name == packagesFact
		return isUnwanted(name) && !explainsPackages
	})
}

// packageLists keeps each distinct list of packages once.
type packageLists struct {
	matches  func(name string) bool
	byDigest sync.Map
}

// share returns the one map of the packages with that digest, without those that were not asked for.
func (l *packageLists) share(digest string, versions map[string]string) map[string]string {
	maps.DeleteFunc(versions, func(name, _ string) bool { return !l.matches(PackagePrefix + name) })
	shared, _ := l.byDigest.LoadOrStore(digest, versions)
	return shared.(map[string]string)
}

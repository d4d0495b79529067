package command

import (
	"context"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/clusterctl/clusterctl/cli/internal/render"
	"github.com/clusterctl/clusterctl/cli/internal/view"
	"github.com/clusterctl/clusterctl/fanout"
	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/check"
	"github.com/clusterctl/clusterctl/pkg/cluster"
	"github.com/clusterctl/clusterctl/pkg/fault"
	"github.com/clusterctl/clusterctl/pkg/textfile"
)

type factResults = fanout.Results[check.Facts]

type nodeFacts struct {
	setArgument
	Pattern *string `arg:"" optional:"" help:"A part of the facts' names, or a glob for the whole, in any case"`
	accountFlags
	Sudo     bool     `help:"Read through sudo"`
	Diff     bool     `help:"Show only where nodes differ; -o nodeset then gives those outside the majority"`
	Against  nonBlank `placeholder:"NODE|FILE" help:"Show only where nodes differ from that node, or from an earlier -o json"`
	Packages bool     `help:"Show the packages that differ, or with a pattern those that match"`
	Timeout  timeout  `placeholder:"D" help:"A fact that has no answer after this long is unknown (default: 30s)"`
}

func (*nodeFacts) Help() string {
	return `Reads the kernel and its command line, the OS, BIOS, CPUs and their microcode, memory, GPUs,
InfiniBand adapters, slurmd's version, a digest of the packages, and the site's own facts.

With -n, a lone argument is the pattern. A difference does not change the exit code.`
}

func (*nodeFacts) Examples() string {
	return `clusterctl node facts @compute --diff
clusterctl node facts 'exe[61-64]' gpu
# Which packages has exe42 that exe1 has not?
clusterctl node facts exe42 --against exe1 --packages`
}

func (c *nodeFacts) Read(ctx context.Context, s *session) (render.Result, error) {
	if c.Pattern == nil && c.NodeSet != nil && c.loneArgumentIsPattern(ctx, s) {
		c.Pattern = c.NodeSet
		c.NodeSet = nil
	}
	request := check.FactRequest{Packages: c.Packages, Timeout: scriptTimeout(c.Timeout)}
	if c.Pattern != nil {
		request.Pattern = *c.Pattern
	}
	checker, nodes, err := s.checker(ctx, c.NodeSet, c.access(c.Sudo))
	if err != nil {
		return render.Result{}, err
	}
	baseline, model, err := c.readAgainst(ctx, s, s.opened)
	if err != nil {
		return render.Result{}, err
	}

	all, err := checker.Facts(ctx, nodes.Union(model), request)
	if all == nil {
		return render.Result{}, err
	}
	results := slices.DeleteFunc(slices.Clone(all), func(r fanout.Result[check.Facts]) bool { return !nodes.Contains(r.Node) })
	noteFailures(s, results, view.ErrorText)
	noteUnknownFacts(s, all)
	if i := slices.IndexFunc(all, func(r fanout.Result[check.Facts]) bool { return model.Contains(r.Node) }); i >= 0 {
		if all[i].Err != nil {
			return render.Result{}, fmt.Errorf("%v, which --against names: %w", model, all[i].Err)
		}
		baseline = check.Model(all[i], results)
	}

	var result render.Result
	if c.Against != "" {
		result = c.showDifferences(s, results, baseline)
	} else {
		result = c.showValues(s, results)
		result.Groups = view.NodesOfGroups(fanout.GroupBy(results, func(r fanout.Result[check.Facts]) string {
			return fmt.Sprintf("%t %q", r.Err == nil, r.Value.Values)
		}))
	}
	result.Outcomes = results.Errors()
	return result, results.Err()
}

// loneArgumentIsPattern reports whether the nodes are given otherwise. The argument takes
// the place of the environment's nodes, as for every command, unless it picks a fact.
func (c *nodeFacts) loneArgumentIsPattern(ctx context.Context, s *session) bool {
	if len(s.Nodes) > 0 {
		return true
	}
	if isBlank(s.getenv(nodesVariable)) {
		return false
	}
	site, err := s.open(ctx)
	return err == nil && slices.ContainsFunc(factNames(site), check.FactRequest{Pattern: *c.NodeSet}.Matches)
}

// readAgainst returns the facts of the file that --against names, or else the node that it names.
func (c *nodeFacts) readAgainst(
	ctx context.Context, s *session, site *cluster.Cluster,
) (baseline []check.Comparison, model nodeset.Set, err error) {
	name := string(c.Against)
	isFile := strings.Contains(name, "/") || strings.HasSuffix(name, ".json")
	switch {
	case name == "":
		return nil, model, nil
	case s.forAgent && isFile:
		return nil, model, forbidden("an agent reads no file of this machine; give --against a node")
	case !s.forAgent && !isFile && !site.Nodes().Contains(name):
		info, err := os.Stat(name)
		isFile = err == nil && info.Mode().IsRegular()
	}
	if isFile {
		baseline, err = readFactsFile(name)
		return baseline, model, err
	}
	model, err = site.SelectHostsToRead(ctx, name)
	if err == nil && model.Len() != 1 {
		err = usagef("--against takes one node or a file, and %s is %s", name, view.Count(model.Len(), "node"))
	}
	return nil, model, err
}

func readFactsFile(name string) ([]check.Comparison, error) {
	text, err := textfile.ReadFile(name)
	if err != nil {
		return nil, fault.Wrap(fault.Usage, err)
	}
	baseline, err := view.ParseFacts(text)
	if err != nil {
		return nil, usagef("%s is not what node facts -o json prints without --against: %v", name, err)
	}
	return baseline, nil
}

func (c *nodeFacts) showValues(s *session, results factResults) render.Result {
	comparisons := check.Compare(results)
	onlyDifferences := c.Diff || c.Packages && c.Pattern == nil
	nodes := results.Nodes(func(r fanout.Result[check.Facts]) bool { return r.Err == nil })
	switch {
	case onlyDifferences:
		comparisons = slices.DeleteFunc(comparisons, func(each check.Comparison) bool {
			isOtherFact := c.Packages && !c.Diff && !strings.HasPrefix(each.Name, check.PackagePrefix)
			return isOtherFact || !each.Differs()
		})
		if len(comparisons) == 0 && !nodes.IsEmpty() && s.format.ForPeople() {
			s.note("no differences among %s", view.Count(nodes.Len(), "host"))
		}
		var outliers nodeset.Builder
		for _, each := range comparisons {
			outliers.AddSet(each.Outliers())
		}
		nodes = outliers.Set()
	case len(comparisons) == 0 && !nodes.IsEmpty():
		s.note("no host has such a fact")
		nodes = nodeset.Set{}
	}
	result := view.Facts(comparisons)
	result.Nodes = &nodes
	return result
}

func (c *nodeFacts) showDifferences(s *session, results factResults, baseline []check.Comparison) render.Result {
	differences, unmatched := check.Differences(results, baseline)
	if len(unmatched) > 0 {
		const limit = 200
		s.note("not compared, as %s has no value for them: %s", c.Against, fault.Excerpt(strings.Join(unmatched, ", "), limit))
	}
	if len(differences) == 0 && results.Failed().Len() < len(results) && s.format.ForPeople() {
		s.note("no differences from %s", c.Against)
	}
	return view.FactDifferences(differences)
}

// noteUnknownFacts says what could not be read, which would otherwise look like no difference.
func noteUnknownFacts(s *session, results factResults) {
	describe := func(r fanout.Result[check.Facts]) string {
		namesByReason := map[string][]string{}
		for _, name := range slices.Sorted(maps.Keys(r.Value.Unknown)) {
			reason := r.Value.Unknown[name]
			namesByReason[reason] = append(namesByReason[reason], name)
		}
		var parts []string
		for _, reason := range slices.Sorted(maps.Keys(namesByReason)) {
			parts = append(parts, strings.Join(namesByReason[reason], ", ")+" unknown: "+reason)
		}
		return strings.Join(parts, "; ")
	}
	for _, group := range fanout.GroupBy(results, describe) {
		if len(group.First.Value.Unknown) > 0 {
			s.note("%v: %s", group.Nodes, describe(group.First))
		}
	}
}

// factNames returns the facts that can be read.
func factNames(site *cluster.Cluster) []string {
	checker, err := site.Checker(cluster.Access{})
	if err != nil {
		return nil
	}
	return checker.FactNames()
}

// nodeOrFile completes a node, or a file once the word looks like a path.
func nodeOrFile(ctx context.Context, c *completer, word string) offer {
	if strings.ContainsAny(word, "/~") || strings.HasPrefix(word, ".") {
		return offer{kind: offerFiles}
	}
	return nodeSets(ctx, c, word)
}

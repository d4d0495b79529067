package command

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/alecthomas/kong"

	"github.com/clusterctl/clusterctl/pkg/cluster"
)

// A valueSource offers the values of a flag or an argument.
type valueSource func(ctx context.Context, c *completer, word string) offer

// valueSources are found by command and name, or else by name or placeholder alone.
// The name of a flag has its dashes, and that of an argument is in upper case.
func valueSources() map[string]valueSource {
	nodeStates := listOf(fixed("idle", "mixed", "allocated", "down", "drain", "drained", "draining"))
	jobStates := listOf(fixed("pending", "running", "suspended", "completing", "completed", "failed", "cancelled", "timeout"))
	return map[string]valueSource{
		"SET": nodeSets, "NODE": nodeSets, "FILE": shellPaths(offerFiles), "DIR": shellPaths(offerDirectories),
		"ROLE": fromSite((*cluster.Cluster).Roles), "RACK": fromSite(rackNames),
		"--config": shellPaths(offerFiles), "--context": contextNames, "--set": settingPaths("="),
		"--output":   fixed("table", "wide", "json", "yaml", "nodeset", "name", "jq="),
		"--progress": fixed("auto", "tty", "counter", "plain", "none"),

		"help COMMAND": helpTopics, "completion SHELL": fixed(shells...), "copy PATH": shellPaths(offerFiles),
		"login NAME":           fromSite(func(c *cluster.Cluster) []string { return slices.AppendSeq(c.Roles(), c.Nodes().All()) }),
		"node groups --source": listOf(groupSources),
		"tunnel start NAME":    fromSite((*cluster.Cluster).TunnelNames), "tunnel stop NAME": fromSite((*cluster.Cluster).TunnelNames),
		"tunnel status NAME":  fromSite((*cluster.Cluster).TunnelNames),
		"config explain PATH": settingPaths(""), "config use-context NAME": contextNames, "config schema KIND": fixed(cluster.Kinds()...),
		"bmc boot set SOURCE": fixed("pxe", "disk", "cd", "usb", "http", "bios"), "bmc boot set --mode": fixed("uefi", "legacy"),
		"bmc log --severity":      fixed("ok", "warning", "critical"),
		"slurm node list --state": nodeStates, "slurm node nodeset STATE": nodeStates,
		"slurm job list --state": jobStates, "slurm job summary --state": jobStates, "slurm job history --state": jobStates,
	}
}

func (c *completer) offerValue(ctx context.Context, value *kong.Value, word string) offer {
	name, placeholder := strings.ToUpper(value.Name), ""
	if value.Flag != nil {
		name, placeholder = "--"+value.Name, value.Flag.PlaceHolder
	}
	if value.Enum != "" {
		return offerOf(word, value.EnumSlice())
	}
	sources := valueSources()
	for _, key := range []string{c.name() + " " + name, name, placeholder} {
		if source := sources[key]; source != nil {
			return source(ctx, c, word)
		}
	}
	return offer{kind: offerWords}
}

func offerOf(stem string, candidates []string) offer {
	return offer{kind: offerWords, stem: stem, candidates: candidates}
}

func fixed(candidates ...string) valueSource {
	return func(_ context.Context, _ *completer, word string) offer { return offerOf(word, candidates) }
}

func shellPaths(kind offerKind) valueSource {
	return func(context.Context, *completer, string) offer { return offer{kind: kind} }
}

// listOf completes what follows the last comma.
func listOf(source valueSource) valueSource {
	return func(ctx context.Context, c *completer, word string) offer {
		start := strings.LastIndex(word, ",") + 1
		o := source(ctx, c, word[start:])
		o.lead = word[:start]
		return o
	}
}

// fromSite offers nothing while the configuration has a problem.
func fromSite(names func(*cluster.Cluster) []string) valueSource {
	return func(ctx context.Context, c *completer, word string) offer {
		site, err := c.open(ctx)
		if err != nil {
			return offerOf(word, nil)
		}
		return offerOf(word, names(site))
	}
}

func rackNames(site *cluster.Cluster) (names []string) {
	for _, rack := range site.Racks() {
		names = append(names, rack.Name)
	}
	return names
}

func groupSources(ctx context.Context, c *completer, word string) offer {
	return fromSite(func(site *cluster.Cluster) []string {
		groups := site.GroupNames(ctx)
		delete(groups, "")
		return slices.Sorted(maps.Keys(groups))
	})(ctx, c, word)
}

func contextNames(ctx context.Context, c *completer, word string) offer {
	var names []string
	if o, err := c.options(); err == nil {
		contexts, _ := cluster.Contexts(ctx, o)
		for _, each := range contexts {
			names = append(names, each.Name)
		}
	}
	return offerOf(word, names)
}

// settingPaths goes on by one key at a time.
func settingPaths(ending string) valueSource {
	return func(ctx context.Context, c *completer, word string) offer {
		return fromSite(func(site *cluster.Cluster) (next []string) {
			for _, path := range site.SettingPaths() {
				if rest, ok := strings.CutPrefix(path+ending, word); ok {
					next = append(next, word+strings.SplitAfter(rest, ".")[0])
				}
			}
			return slices.Compact(next)
		})(ctx, c, word)
	}
}

func helpTopics(_ context.Context, c *completer, word string) offer {
	node := fullTree()
	for _, topic := range c.arguments {
		if node = childNamed(node, topic); node == nil {
			return offerOf(word, nil)
		}
	}
	return offerCommands(node, word)
}

// nodeSets completes the last operand of an expression.
func nodeSets(ctx context.Context, c *completer, word string) offer {
	if strings.Count(word, "[") > strings.Count(word, "]") {
		return offer{kind: offerWords}
	}
	start := strings.LastIndexAny(word, ",!&^ ") + 1
	stem := word[start:]
	o := fromSite(func(site *cluster.Cluster) (names []string) {
		if stem == "" || stem[0] == '@' {
			names = groupWords(site.GroupNames(ctx), stem)
		}
		if !strings.HasPrefix(stem, "@") {
			names = slices.AppendSeq(names, site.Nodes().All())
		}
		return names
	})(ctx, c, stem)
	o.lead = word[:start]
	return o
}

// groupWords names the groups of a source only once that has been typed.
func groupWords(groups map[string][]string, stem string) (words []string) {
	for source, names := range groups {
		prefix := strings.Replace("@"+source+":", "@:", "@", 1)
		if source != "" && !strings.HasPrefix(stem, prefix) {
			words, names = append(words, prefix), nil
		}
		for _, name := range names {
			words = append(words, prefix+name)
		}
	}
	slices.Sort(words)
	return slices.Compact(words)
}

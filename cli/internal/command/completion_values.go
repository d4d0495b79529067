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

// valueSources returns the source of each input that has one. A key is a command and an
// inputName, or for all commands an inputName or a flag's placeholder.
func valueSources() map[string]valueSource {
	nodeStates := listOf(fixed("idle", "mixed", "allocated", "down", "drain", "drained", "draining"))
	jobStates := listOf(fixed(
		"pending", "running", "suspended", "completing", "completed", "failed", "cancelled", "timeout",
	))
	tunnels := fromSite((*cluster.Cluster).TunnelNames)
	return map[string]valueSource{
		"SET":  nodeSets,
		"NODE": nodeSets,
		"FILE": shellPaths(offerFiles),
		"DIR":  shellPaths(offerDirectories),
		"ROLE": fromSite((*cluster.Cluster).Roles),
		"RACK": fromSite(rackNames),

		"--forget":     savedNames,
		"--credential": fromSite((*cluster.Cluster).CredentialNames),
		"--verify":     listOf(fromSite(checksToVerify)),
		"--max-per":    listOf(fromSite(limitsByAttribute)),

		"--config":   shellPaths(offerFiles),
		"--context":  contextNames,
		"--set":      settingPaths("="),
		"--output":   fixed("table", "wide", "csv", "json", "yaml", "nodeset", "name", "prometheus", "jq="),
		"--progress": fixed("auto", "tty", "counter", "plain", "none"),

		"bmc boot set SOURCE":       fixed("pxe", "disk", "cd", "usb", "http", "bios"),
		"bmc boot set --mode":       fixed("uefi", "legacy"),
		"bmc set-password --to":     fromSite((*cluster.Cluster).CredentialNames),
		"bmc log --severity":        fixed("ok", "warning", "critical"),
		"completion SHELL":          fixed(shells...),
		"config explain PATH":       settingPaths(""),
		"config schema KIND":        fixed(cluster.Kinds()...),
		"config use-context NAME":   contextNames,
		"copy PATH":                 shellPaths(offerFiles),
		"help COMMAND":              helpTopics,
		"history --action":          listOf(fixed("drain", "resume", "power", "power-off", "power-on", "run", "reinstall", "reboot", "upload")),
		"login NAME":                fromSite(rolesAndNodes),
		"node logs --unit":          fixed("slurmd", "munge", "sshd", "chronyd"),
		"node check --only":         listOf(fromSite(checkNames)),
		"node facts PATTERN":        fromSite(factNames),
		"node facts --against":      nodeOrFile,
		"node groups --source":      listOf(groupSources),
		"provision repair --verify": listOf(fromSite(checkNames)),
		"slurm job history --state": jobStates,
		"slurm job list --state":    jobStates,
		"slurm job summary --state": jobStates,
		"slurm node list --state":   nodeStates,
		"slurm node nodeset STATE":  nodeStates,
		"tunnel start NAME":         tunnels,
		"tunnel status NAME":        tunnels,
		"tunnel stop NAME":          tunnels,
	}
}

// offerValue offers the values of a flag or an argument.
func (c *completer) offerValue(ctx context.Context, value *kong.Value, word string) offer {
	if value.Enum != "" {
		return offerOf(word, value.EnumSlice())
	}
	name := inputName(value)
	keys := []string{c.name() + " " + name, name}
	if value.Flag != nil {
		keys = append(keys, value.Flag.PlaceHolder)
	}
	sources := valueSources()
	for _, key := range keys {
		if source := sources[key]; source != nil {
			return source(ctx, c, word)
		}
	}
	return offer{kind: offerWords}
}

func offerOf(stem string, candidates []string) offer {
	return offer{kind: offerWords, stem: stem, candidates: candidates}
}

// fixed offers the same words at every site.
func fixed(candidates ...string) valueSource {
	return func(_ context.Context, _ *completer, word string) offer { return offerOf(word, candidates) }
}

// shellPaths leaves it to the shell to find files or directories.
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

// fromSite offers names that the configuration has, and nothing while it has a problem.
func fromSite(names func(*cluster.Cluster) []string) valueSource {
	return func(ctx context.Context, c *completer, word string) offer {
		site, err := c.open(ctx)
		if err != nil {
			return offerOf(word, nil)
		}
		return offerOf(word, names(site))
	}
}

func rolesAndNodes(site *cluster.Cluster) []string {
	return slices.AppendSeq(site.Roles(), site.Nodes().All())
}

func rackNames(site *cluster.Cluster) []string {
	var names []string
	for _, rack := range site.Racks() {
		names = append(names, rack.Name)
	}
	return names
}

func groupSources(ctx context.Context, c *completer, word string) offer {
	site, err := c.open(ctx)
	if err != nil {
		return offerOf(word, nil)
	}
	groups := site.GroupNames(ctx)
	delete(groups, "")
	return offerOf(word, slices.Sorted(maps.Keys(groups)))
}

func contextNames(ctx context.Context, c *completer, word string) offer {
	o, err := c.options()
	if err != nil {
		return offerOf(word, nil)
	}
	contexts, _ := cluster.Contexts(ctx, o) // after an error there is nothing to offer
	var names []string
	for _, each := range contexts {
		names = append(names, each.Name)
	}
	return offerOf(word, names)
}

// settingPaths completes the path of a setting by one key at a time. The ending follows a whole path.
func settingPaths(ending string) valueSource {
	return func(ctx context.Context, c *completer, word string) offer {
		site, err := c.open(ctx)
		if err != nil {
			return offerOf(word, nil)
		}
		var candidates []string
		for _, path := range site.SettingPaths() {
			if rest, matches := strings.CutPrefix(path+ending, word); matches {
				throughNextDot := strings.SplitAfter(rest, ".")[0]
				candidates = append(candidates, word+throughNextDot)
			}
		}
		return offerOf(word, slices.Compact(candidates))
	}
}

func helpTopics(_ context.Context, c *completer, word string) offer {
	node := fullTree()
	for _, topic := range c.arguments {
		node = childNamed(node, topic)
		if node == nil {
			return offerOf(word, nil)
		}
	}
	return offerCommands(node, word)
}

// nodeSets completes the last operand of an expression.
func nodeSets(ctx context.Context, c *completer, word string) offer {
	insideBrackets := strings.Count(word, "[") > strings.Count(word, "]")
	if insideBrackets {
		return offer{kind: offerWords}
	}
	start := strings.LastIndexAny(word, ",!&^ ") + 1
	o := offer{kind: offerWords, lead: word[:start], stem: word[start:]}
	site, err := c.open(ctx)
	if err != nil {
		return o
	}
	isGroupName := strings.HasPrefix(o.stem, "@")
	if isGroupName || o.stem == "" {
		o.candidates = groupWords(site.GroupNames(ctx), o.stem)
	}
	if !isGroupName {
		o.candidates = slices.AppendSeq(o.candidates, site.Nodes().All())
	}
	return o
}

// groupWords returns the groups as they are written in a set. A source is offered as
// @source:, and its groups only once that has been typed.
func groupWords(groupsBySource map[string][]string, stem string) []string {
	var words []string
	for source, names := range groupsBySource {
		prefix := "@"
		if source != "" {
			prefix = "@" + source + ":"
		}
		if source != "" && !strings.HasPrefix(stem, prefix) {
			words = append(words, prefix)
			continue
		}
		for _, name := range names {
			words = append(words, prefix+name)
		}
	}
	slices.Sort(words)
	return slices.Compact(words)
}

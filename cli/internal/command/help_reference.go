package command

import (
	"slices"
	"strings"

	"github.com/alecthomas/kong"
)

// A Page describes a command, or a group of them, for the manual.
type Page struct {
	// Line is the words that call it, from "clusterctl" on.
	Line           string
	Aliases        []string
	Summary, Usage string
	// Shape is read, change or interactive, and empty for a group.
	Shape      string
	Paragraphs []string
	// Flags are the global ones at the root, and elsewhere all the others.
	Arguments, Flags []Input
	Examples         []string
	Commands         []Page
}

// An Input is an argument or a flag.
type Input struct {
	// Name is as the help shows it: SET, or "-u, --user USER".
	Name, Help, Default string
	Values              []string
	Required, Repeats   bool
}

// Reference describes the whole tree.
func Reference() Page { return pageOf(fullTree(), nil) }

func pageOf(node *kong.Node, inherited []Input) Page {
	page := Page{
		Line: commandLine(node), Aliases: node.Aliases, Summary: strings.TrimSuffix(node.Help, "."), Usage: usageOf(node),
		Shape: shapeOf(node), Flags: slices.Clone(inherited),
	}
	for paragraph := range strings.SplitSeq(node.Detail, "\n\n") {
		if words := strings.Fields(paragraph); len(words) > 0 {
			page.Paragraphs = append(page.Paragraphs, strings.Join(words, " "))
		}
	}
	for _, argument := range node.Positional {
		page.Arguments = append(page.Arguments, inputOf(strings.ToUpper(argument.Name), argument))
	}
	for _, flag := range node.Flags {
		if !flag.Hidden {
			page.Flags = append(page.Flags, inputOf(strings.TrimSpace(flagName(flag)), flag.Value))
		}
	}
	examples := firstExamples
	if node.Parent != nil {
		examples, inherited = examplesOf(node), page.Flags
	}
	for line := range strings.Lines(strings.TrimSpace(examples)) {
		page.Examples = append(page.Examples, strings.TrimSpace(line))
	}
	for _, child := range visible(node.Children) {
		page.Commands = append(page.Commands, pageOf(child, inherited))
	}
	return page
}

func shapeOf(node *kong.Node) string {
	switch node.Target.Addr().Interface().(type) {
	case reader:
		return "read"
	case planner:
		return "change"
	case interactive:
		return "interactive"
	}
	return ""
}

func inputOf(name string, value *kong.Value) Input {
	input := Input{Name: name, Help: value.Help, Default: value.Default, Required: value.Required, Repeats: value.IsCumulative()}
	if value.Enum != "" {
		input.Values = value.EnumSlice()
	}
	return input
}

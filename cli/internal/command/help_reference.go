package command

import (
	"slices"
	"strings"

	"github.com/alecthomas/kong"
)

// A Page describes a command, or a group of them, for the manual.
type Page struct {
	// Line is the words that call the command, from "clusterctl" on.
	Line    string
	Aliases []string
	Summary string
	Usage   string
	// Shape is read, change or interactive, and empty for a group.
	Shape      string
	Paragraphs []string
	Arguments  []Input
	// Flags are the global ones at the root, and elsewhere all the others.
	Flags    []Input
	Examples []string
	Commands []Page
}

// An Input is an argument or a flag.
type Input struct {
	// Name is as the help shows it: SET, or "-u, --user USER".
	Name    string
	Help    string
	Default string
	// Values are all that are allowed, if the input is limited to a list.
	Values   []string
	Required bool
	Repeats  bool
}

// Reference describes the whole tree.
func Reference() Page { return pageOf(fullTree(), nil) }

// pageOf describes a node and all below it. The inherited flags are those of its groups.
func pageOf(node *kong.Node, inherited []Input) Page {
	page := Page{
		Line:       commandLine(node),
		Aliases:    node.Aliases,
		Summary:    strings.TrimSuffix(node.Help, "."),
		Usage:      usageOf(node),
		Shape:      shapeOf(node),
		Paragraphs: paragraphsOf(node),
		Flags:      slices.Clone(inherited),
		Examples:   exampleTextOf(node),
	}
	for _, argument := range node.Positional {
		page.Arguments = append(page.Arguments, inputOf(strings.ToUpper(argument.Name), argument))
	}
	for _, flag := range node.Flags {
		if !flag.Hidden {
			page.Flags = append(page.Flags, inputOf(strings.TrimSpace(flagName(flag)), flag.Value))
		}
	}
	if node.Parent != nil { // the global flags are not repeated on each page
		inherited = page.Flags
	}
	for _, child := range visible(node.Children) {
		page.Commands = append(page.Commands, pageOf(child, inherited))
	}
	return page
}

func shapeOf(node *kong.Node) string {
	switch commandOf(node).(type) {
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
	input := Input{
		Name:     name,
		Help:     value.Help,
		Default:  value.Default,
		Required: value.Required,
		Repeats:  value.IsCumulative(),
	}
	if value.Enum != "" {
		input.Values = value.EnumSlice()
	}
	return input
}

package command

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/alecthomas/kong"

	"github.com/clusterctl/clusterctl/cli/internal/render"
)

const helpWidth = 80

// firstExamples are those of the root.
const firstExamples = `
# Try it out, with no cluster and no configuration
clusterctl --demo exec -n @compute -b -- uname -r
# Learn more of one command
clusterctl help exec`

type helpCommand struct {
	Topic []string `arg:"" optional:"" name:"command" help:"The command to explain"`
}

func (*helpCommand) Examples() string { return "clusterctl help node select" }

func (c *helpCommand) Read(context.Context, *session) (render.Result, error) {
	node := fullTree()
	for _, word := range c.Topic {
		child := childNamed(node, word)
		if child == nil {
			return render.Result{}, unknownCommand(node, word)
		}
		node = child
	}
	return render.Lines(helpOf(node)), nil
}

func printHelp(w io.Writer, node *kong.Node) {
	fmt.Fprintln(w, strings.Join(helpOf(node), "\n"))
}

// helpOf returns the lines of a node's help. Kong's own would bury a command's few
// flags among the global ones.
func helpOf(node *kong.Node) []string {
	summary := strings.TrimSuffix(node.Help, ".") + "."
	lines := wrap(summary, helpWidth)
	lines = append(lines, "", "Usage: "+usageOf(node))
	for _, paragraph := range paragraphsOf(node) {
		lines = append(lines, "")
		lines = append(lines, wrap(paragraph, helpWidth)...)
	}
	lines = slices.Concat(lines, commandsSection(node), argumentsSection(node), flagsSection(node))

	lines = append(lines, "", "Examples:")
	for _, example := range exampleTextOf(node) {
		lines = append(lines, "  "+example)
	}
	if node.Parent != nil {
		lines = append(lines, "", "For -n, -o, -y, --dry-run and the other flags of every command: clusterctl help")
	}
	return lines
}

// paragraphsOf returns the text of a command's Help method, each paragraph on one line.
func paragraphsOf(node *kong.Node) []string {
	var paragraphs []string
	for paragraph := range strings.SplitSeq(node.Detail, "\n\n") {
		if words := strings.Fields(paragraph); len(words) > 0 {
			paragraphs = append(paragraphs, strings.Join(words, " "))
		}
	}
	return paragraphs
}

// exampleTextOf returns the lines of a node's examples, comments included.
func exampleTextOf(node *kong.Node) []string {
	examples := firstExamples
	if node.Parent != nil {
		examples = examplesOf(node)
	}
	var lines []string
	for line := range strings.Lines(strings.TrimSpace(examples)) {
		lines = append(lines, strings.TrimSpace(line))
	}
	return lines
}

// examplesOf returns the examples of a command, or of a group's first command.
func examplesOf(node *kong.Node) string {
	if command, ok := commandOf(node).(documented); ok {
		return command.Examples()
	}
	return examplesOf(node.Children[0])
}

// usageOf returns the line that shows how a node is called. A command can write the
// part after its name itself, with a method Usage.
func usageOf(node *kong.Node) string {
	line := commandLine(node)
	if len(node.Children) > 0 {
		return line + " COMMAND [flags]"
	}
	if custom, ok := commandOf(node).(interface{ Usage() string }); ok {
		return line + " " + custom.Usage()
	}
	for _, argument := range node.Positional {
		word := strings.ToUpper(argument.Name)
		if argument.IsSlice() {
			word += "..."
		}
		if !argument.Required {
			word = "[" + word + "]"
		}
		line += " " + word
	}
	return line + " [flags]"
}

// flagName returns a flag as the help shows it, such as "-u, --user USER".
func flagName(flag *kong.Flag) string {
	name := "    --" + flag.Name
	if flag.Short != 0 {
		name = fmt.Sprintf("-%c, --%s", flag.Short, flag.Name)
	}
	if flag.IsBool() {
		return name
	}
	return name + " " + cmp.Or(flag.PlaceHolder, strings.ToUpper(flag.Name))
}

// A helpEntry is a command, argument or flag with its explanation.
type helpEntry struct {
	name string
	text string
}

func commandsSection(node *kong.Node) []string {
	var entries []helpEntry
	for _, child := range visible(node.Children) {
		names := append([]string{child.Name}, child.Aliases...)
		entries = append(entries, helpEntry{name: strings.Join(names, ", "), text: child.Help})
	}
	return section("Commands", entries)
}

func argumentsSection(node *kong.Node) []string {
	var entries []helpEntry
	for _, argument := range node.Positional {
		entries = append(entries, helpEntry{name: strings.ToUpper(argument.Name), text: argument.Help})
	}
	return section("Arguments", entries)
}

func flagsSection(node *kong.Node) []string {
	var entries []helpEntry
	for _, flag := range flagsOf(node) {
		if !flag.Hidden {
			entries = append(entries, helpEntry{name: flagName(flag), text: flag.Help})
		}
	}
	return section("Flags", entries)
}

// section lays out entries in two columns under a title. Without entries it has no lines.
func section(title string, entries []helpEntry) []string {
	if len(entries) == 0 {
		return nil
	}
	nameWidth := 0
	for _, entry := range entries {
		nameWidth = max(nameWidth, len(entry.name))
	}
	const gaps = 4 // two spaces before each column
	lines := []string{"", title + ":"}
	for _, entry := range entries {
		name := entry.name
		for _, text := range wrap(entry.text, helpWidth-nameWidth-gaps) {
			lines = append(lines, fmt.Sprintf("  %-*s  %s", nameWidth, name, text))
			name = ""
		}
	}
	return lines
}

// wrap breaks a text between words. It returns at least one line.
func wrap(text string, width int) []string {
	var lines []string
	line := ""
	for word := range strings.FieldsSeq(text) {
		switch {
		case line == "":
			line = word
		case len(line)+1+len(word) <= width:
			line += " " + word
		default:
			lines = append(lines, line)
			line = word
		}
	}
	return append(lines, line)
}

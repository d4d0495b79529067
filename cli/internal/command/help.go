package command

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/alecthomas/kong"

	"github.com/clusterctl/clusterctl/cli/internal/render"
)

const helpWidth = 80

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

// unknownCommand suggests the nearest command of the group, or one of that name further down.
func visible(nodes []*kong.Node) []*kong.Node {
	return slices.DeleteFunc(slices.Clone(nodes), func(n *kong.Node) bool { return n.Hidden })
}

// helpOf is ours rather than Kong's, which buries a command's few flags among the global ones.
func helpOf(node *kong.Node) []string {
	lines := append(wrap(strings.TrimSuffix(node.Help, ".")+".", helpWidth), "", "Usage: "+usageOf(node))
	for paragraph := range strings.SplitSeq(strings.TrimSpace(node.Detail), "\n\n") {
		if paragraph != "" {
			lines = append(append(lines, ""), wrap(paragraph, helpWidth)...)
		}
	}
	var commands, arguments, flags [][2]string
	for _, child := range visible(node.Children) {
		commands = append(commands, [2]string{strings.Join(append([]string{child.Name}, child.Aliases...), ", "), child.Help})
	}
	for _, argument := range node.Positional {
		arguments = append(arguments, [2]string{strings.ToUpper(argument.Name), argument.Help})
	}
	for _, flag := range node.Flags {
		if !flag.Hidden {
			flags = append(flags, [2]string{flagName(flag), flag.Help})
		}
	}
	lines = slices.Concat(lines, section("Commands", commands), section("Arguments", arguments), section("Flags", flags))

	examples := firstExamples
	if node.Parent != nil {
		examples = examplesOf(node)
	}
	lines = append(lines, "", "Examples:")
	for line := range strings.Lines(strings.TrimSpace(examples)) {
		lines = append(lines, "  "+strings.TrimSpace(line))
	}
	if node.Parent != nil {
		lines = append(lines, "", "For -n, -o, -y, --dry-run and the other flags of every command: clusterctl help")
	}
	return lines
}

// examplesOf a group are those of its first command.
func examplesOf(node *kong.Node) string {
	if command, ok := node.Target.Addr().Interface().(documented); ok {
		return command.Examples()
	}
	return examplesOf(node.Children[0])
}

func usageOf(node *kong.Node) string {
	words := []string{commandLine(node)}
	if len(node.Children) > 0 {
		return words[0] + " COMMAND [flags]"
	}
	if custom, ok := node.Target.Addr().Interface().(interface{ Usage() string }); ok {
		return words[0] + " " + custom.Usage()
	}
	for _, argument := range node.Positional {
		word := strings.ToUpper(argument.Name)
		if argument.IsSlice() {
			word += "..."
		}
		if !argument.Required {
			word = "[" + word + "]"
		}
		words = append(words, word)
	}
	return strings.Join(words, " ") + " [flags]"
}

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

func section(title string, entries [][2]string) []string {
	if len(entries) == 0 {
		return nil
	}
	width := 0
	for _, entry := range entries {
		width = max(width, len(entry[0]))
	}
	lines := []string{"", title + ":"}
	for _, entry := range entries {
		for _, text := range wrap(entry[1], helpWidth-width-4) {
			lines, entry[0] = append(lines, fmt.Sprintf("  %-*s  %s", width, entry[0], text)), ""
		}
	}
	return lines
}

func wrap(text string, width int) []string {
	lines := []string{""}
	for word := range strings.FieldsSeq(text) {
		if last := &lines[len(lines)-1]; *last == "" {
			*last = word
		} else if len(*last)+1+len(word) <= width {
			*last += " " + word
		} else {
			lines = append(lines, word)
		}
	}
	return lines
}

package main

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/clusterctl/clusterctl/cli/internal/command"
	"github.com/clusterctl/clusterctl/testdata/generated"
)

const commandsIntroduction = `# Commands

<!-- Made from the command tree by "just generate". Change the help texts in cli/internal/command. -->

This page has what ` + "`clusterctl help`" + ` and the man pages say. Each command is of one kind. A *read* changes nothing, and so runs
in a dry run too. A *change* is checked and previewed first; see [safety.md](safety.md). An *interactive* command gets the terminal.
[scripting.md](scripting.md) has the output formats and exit codes. The flags in the first section go with every command.
`

func TestGeneratedCommandReference(t *testing.T) {
	b := &strings.Builder{}
	b.WriteString(commandsIntroduction)
	for _, page := range pagesFrom(command.Reference()) {
		fmt.Fprintf(b, "\n%s %s\n", strings.Repeat("#", min(max(len(strings.Fields(page.Line)), 2), 3)), page.Line)
		for _, paragraph := range description(page) {
			fmt.Fprintf(b, "\n%s\n", generated.Markdown(paragraph))
		}
		if len(page.Commands) > 0 {
			b.WriteString("\n| Command | Kind | Does |\n|---|---|---|\n")
		} else {
			fmt.Fprintf(b, "\n```text\n%s\n```\n", page.Usage)
		}
		for _, child := range page.Commands {
			name := strings.TrimPrefix(child.Line, "clusterctl ")
			shape := cmp.Or(child.Shape, "group")
			fmt.Fprintf(b, "| [%s](#%s) | %s | %s |\n", name, manName(child.Line), shape, generated.Markdown(child.Summary))
		}
		for i, input := range slices.Concat(page.Arguments, page.Flags) {
			if i == 0 {
				b.WriteString("\n| Argument or flag | Meaning |\n|---|---|\n")
			}
			fmt.Fprintf(b, "| %s | %s |\n", generated.Code(input.Name), generated.Markdown(meaning(input)))
		}
		if len(page.Commands) == 0 {
			fmt.Fprintf(b, "\n```sh\n%s\n```\n", strings.Join(page.Examples, "\n"))
		}
	}
	generated.Check(t, "../../../docs/commands.md", b.String())
}

// The list has what scripts depend on, and no help text, so that any change to it deserves a look.
func TestGeneratedListOfCommands(t *testing.T) {
	var lines []string
	for _, page := range pagesFrom(command.Reference()) {
		lines = append(lines, page.Line+": "+cmp.Or(page.Shape, "group"))
		for _, alias := range page.Aliases {
			lines = append(lines, page.Line+": alias "+alias)
		}
		for i, argument := range page.Arguments {
			lines = append(lines, fmt.Sprintf("%s: argument %d %s", page.Line, i+1, promiseOf(argument)))
		}
		for _, flag := range page.Flags {
			lines = append(lines, page.Line+": flag "+promiseOf(flag))
		}
	}
	slices.Sort(lines)
	generated.Check(t, "../../../testdata/commands.txt", strings.Join(lines, "\n")+"\n")
}

func promiseOf(input command.Input) string {
	text := input.Name
	if input.Required {
		text += "; required"
	}
	if input.Repeats {
		text += "; a list"
	}
	if input.Values != nil {
		text += "; one of " + strings.Join(input.Values, " ")
	}
	if input.Default != "" {
		text += "; default " + input.Default
	}
	return text
}

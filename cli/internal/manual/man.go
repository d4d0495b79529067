package main

import (
	"fmt"
	"strings"

	"github.com/clusterctl/clusterctl/cli/internal/command"
)

// programSections end the page of the program itself.
const programSections = `.SH EXIT STATUS
.TP
.B 0
All went well.
.TP
.B 1
A host answered and said no.
.TP
.B 2
A mistake in the command line or the configuration, or a refused safety check.
.TP
.B 3
A host was not resolved, reached, trusted or logged in to.
.TP
.B 130
Interrupted, or the question was declined.
.SH FILES
.TP
.IR /etc/clusterctl ", " $XDG_CONFIG_HOME/clusterctl
The configuration.
.TP
.I $XDG_STATE_HOME/clusterctl
The audit log and other state.
.TP
.I $XDG_CACHE_HOME/clusterctl
The cache.
.TP
.I /usr/share/doc/clusterctl
The manual and an example site, where a package installed them.
`

// roffEscapes keep typesetters from replacing characters by look-alikes, which would
// not work when pasted into a shell.
var roffEscapes = strings.NewReplacer(
	`\`, `\e`,
	"-", `\-`,
	"'", `\(aq`,
	"`", `\(ga`,
	`"`, `\(dq`,
	"~", `\(ti`,
	"^", `\(ha`,
)

// roff escapes a line of text, including a dot at its start.
func roff(text string) string {
	text = roffEscapes.Replace(text)
	if strings.HasPrefix(text, ".") {
		return `\&` + text
	}
	return text
}

// manName returns the name of a command's page, such as clusterctl-bmc-power.
func manName(line string) string { return strings.ReplaceAll(line, " ", "-") }

// manPage returns the man page of a command, in roff.
func manPage(page command.Page, version, date string) string {
	b := &strings.Builder{}
	name := roff(manName(page.Line))
	fmt.Fprintf(b, ".TH %s 1 %s \"clusterctl %s\" \"clusterctl manual\"\n", strings.ToUpper(name), date, version)
	b.WriteString(".nh\n.ad l\n") // no hyphenation, and a ragged right margin
	fmt.Fprintf(b, ".SH NAME\n%s \\- %s\n", name, roff(page.Summary))
	usage := strings.TrimPrefix(page.Usage, page.Line+" ")
	fmt.Fprintf(b, ".SH SYNOPSIS\n.B %s\n%s\n", roff(page.Line), roff(usage))
	manDescription(b, description(page))
	manCommands(b, page.Commands)
	manInputs(b, "ARGUMENTS", page.Arguments)
	manInputs(b, "OPTIONS", page.Flags)
	manExamples(b, page.Examples)

	isSubcommand := strings.Contains(page.Line, " ")
	if isSubcommand {
		b.WriteString(".SH SEE ALSO\n.BR clusterctl (1)\nfor the flags of every command, and the exit status.\n")
	} else {
		b.WriteString(programSections)
	}
	return b.String()
}

func manDescription(b *strings.Builder, paragraphs []string) {
	b.WriteString(".SH DESCRIPTION\n")
	for i, paragraph := range paragraphs {
		if i > 0 {
			b.WriteString(".PP\n")
		}
		b.WriteString(roff(paragraph) + "\n")
	}
}

func manCommands(b *strings.Builder, commands []command.Page) {
	if len(commands) > 0 {
		b.WriteString(".SH COMMANDS\n")
	}
	for _, child := range commands {
		fmt.Fprintf(b, ".TP\n.BR %s (1)\n%s\n", roff(manName(child.Line)), roff(child.Summary))
	}
}

func manExamples(b *strings.Builder, lines []string) {
	b.WriteString(".SH EXAMPLES\n.nf\n")
	for _, line := range lines {
		b.WriteString(roff(line) + "\n")
	}
	b.WriteString(".fi\n")
}

func manInputs(b *strings.Builder, title string, inputs []command.Input) {
	if len(inputs) > 0 {
		b.WriteString(".SH " + title + "\n")
	}
	for _, input := range inputs {
		fmt.Fprintf(b, ".TP\n.B %s\n%s\n", roff(input.Name), roff(meaning(input)))
	}
}

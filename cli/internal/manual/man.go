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

// roffEscapes keep typesetters from turning what must be pasted into look-alikes.
var roffEscapes = strings.NewReplacer(`\`, `\e`, "-", `\-`, "'", `\(aq`, "`", `\(ga`, `"`, `\(dq`, "~", `\(ti`, "^", `\(ha`)

// roff makes one line of text safe, also at the start of a line.
func roff(text string) string {
	text = roffEscapes.Replace(text)
	if strings.HasPrefix(text, ".") {
		return `\&` + text
	}
	return text
}

func manName(line string) string { return strings.ReplaceAll(line, " ", "-") }

func manPage(page command.Page, version, date string) string {
	b := &strings.Builder{}
	name := roff(manName(page.Line))
	fmt.Fprintf(b, ".TH %s 1 %s \"clusterctl %s\" \"clusterctl manual\"\n.nh\n.ad l\n", strings.ToUpper(name), date, version)
	fmt.Fprintf(b, ".SH NAME\n%s \\- %s\n", name, roff(page.Summary))
	fmt.Fprintf(b, ".SH SYNOPSIS\n.B %s\n%s\n", roff(page.Line), roff(strings.TrimPrefix(page.Usage, page.Line+" ")))
	b.WriteString(".SH DESCRIPTION\n")
	for i, paragraph := range description(page) {
		if i > 0 {
			b.WriteString(".PP\n")
		}
		b.WriteString(roff(paragraph) + "\n")
	}
	if len(page.Commands) > 0 {
		b.WriteString(".SH COMMANDS\n")
	}
	for _, child := range page.Commands {
		fmt.Fprintf(b, ".TP\n.BR %s (1)\n%s\n", roff(manName(child.Line)), roff(child.Summary))
	}
	manInputs(b, "ARGUMENTS", page.Arguments)
	manInputs(b, "OPTIONS", page.Flags)
	b.WriteString(".SH EXAMPLES\n.nf\n")
	for _, line := range page.Examples {
		b.WriteString(roff(line) + "\n")
	}
	b.WriteString(".fi\n")
	if strings.Contains(page.Line, " ") {
		b.WriteString(".SH SEE ALSO\n.BR clusterctl (1)\nfor the flags of every command, and the exit status.\n")
	} else {
		b.WriteString(programSections)
	}
	return b.String()
}

func manInputs(b *strings.Builder, title string, inputs []command.Input) {
	if len(inputs) > 0 {
		b.WriteString(".SH " + title + "\n")
	}
	for _, input := range inputs {
		fmt.Fprintf(b, ".TP\n.B %s\n%s\n", roff(input.Name), roff(meaning(input)))
	}
}

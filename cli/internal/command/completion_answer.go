package command

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"slices"
	"strings"
	"unicode"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"

	"github.com/clusterctl/clusterctl/pkg/fault"
)

// completeWord starts the calls of the scripts, which are no command for people.
const completeWord = "__complete"

// An offerKind says who finds the candidates: we, or for paths the shell.
type offerKind string

const (
	offerWords       offerKind = "words"
	offerFiles       offerKind = "files"
	offerDirectories offerKind = "directories"
)

// An offer is how the word that is being typed can go on.
type offer struct {
	kind offerKind
	// lead is the start of the word, which stays. In --nodes=exe1,gp it is all but gp.
	lead string
	// stem is the rest of the word, which a candidate replaces.
	stem       string
	candidates []string
	// help explains each candidate. It may be nil.
	help map[string]string
}

// complete answers a script. The arguments are the shell, the line up to the cursor
// and, from bash, the end of the line that a candidate replaces. The answer is a line
// each for the kind, the lead and the stem, and then the candidates.
func complete(ctx context.Context, args []string, env Env) int {
	shell, line := args[0], args[1]
	o := offerForLine(ctx, line, env.Environ)
	if strings.Contains(o.lead+o.stem, "\n") {
		return 0
	}
	out := bufio.NewWriter(env.Stdout)
	fmt.Fprintf(out, "%s\n%s\n%s\n", o.kind, o.lead, o.stem)
	for _, candidate := range o.candidates {
		rest, matches := strings.CutPrefix(candidate, o.stem)
		if !matches || strings.ContainsFunc(candidate, needsQuotes) {
			continue
		}
		switch {
		case shell == "bash" && len(args) > 2:
			replaced := args[2]
			fmt.Fprintln(out, replaced+rest)
		case o.help != nil:
			fmt.Fprintln(out, candidate+"\t"+o.help[candidate])
		default:
			fmt.Fprintln(out, candidate)
		}
	}
	return fault.Of(out.Flush()).ExitCode()
}

// offerForLine returns the offer for the last word of a line.
func offerForLine(ctx context.Context, line string, environ []string) offer {
	words, ok := splitLine(line, environ)
	// Assignments before the program's name are part of its environment.
	for len(words) > 1 && strings.Contains(words[0], "=") {
		environ = append(slices.Clip(environ), words[0])
		words = words[1:]
	}
	if !ok || len(words) < 2 {
		return offer{kind: offerFiles} // as after a >
	}
	s := newSession(&invocation{}, Env{Stdout: io.Discard, Stderr: io.Discard, Environ: environ})
	defer func() { _ = s.close() }() // the command itself will report what is wrong
	c := &completer{session: s}
	last := len(words) - 1
	return c.offerFor(ctx, words[1:last], words[last])
}

// needsQuotes reports whether a shell might take a character for syntax. Names come
// from files, and a name with such a character is kept off the command line.
func needsQuotes(r rune) bool {
	return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("._-:@/=+", r)
}

// splitLine returns the words as the program would get them, but runs and globs nothing.
// The last word is the one being typed, which may be empty or lack its closing quote.
// It reports false for a line that is more than words.
func splitLine(line string, environ []string) ([]string, bool) {
	config := &expand.Config{
		Env:       expand.ListEnviron(environ...),
		CmdSubst:  func(io.Writer, *syntax.CmdSubst) error { return nil },
		ProcSubst: func(*syntax.ProcSubst) (string, error) { return "", nil },
	}
	// The first ending adds an empty last word after a space. The others close a quote.
	for _, ending := range []string{`""`, `'`, `"`} {
		if words, err := expandWords(line+ending, config); err == nil {
			return words, true
		}
	}
	return nil, false
}

func expandWords(line string, config *expand.Config) ([]string, error) {
	var words []string
	for word, err := range syntax.NewParser().WordsSeq(strings.NewReader(line)) {
		if err != nil {
			return nil, err
		}
		fields, _ := expand.Fields(config, word) // what cannot be known counts as empty
		words = append(words, strings.Join(fields, " "))
	}
	return words, nil
}

package command

import (
	"bufio"
	"context"
	"embed"
	"fmt"
	"io"
	"slices"
	"strings"
	"unicode"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"

	"github.com/clusterctl/clusterctl/cli/internal/render"
	"github.com/clusterctl/clusterctl/pkg/fault"
)

// completeWord starts the calls of the scripts, which are no command for people.
const completeWord = "__complete"

//go:embed completion
var completionScripts embed.FS

var shells = []string{"bash", "zsh", "fish"}

type completionCommand struct {
	Shell string `arg:"" help:"bash, zsh or fish"`
}

func (*completionCommand) Help() string {
	return `Completes commands, flags, settings, roles, contexts, tunnels, groups and nodes. It heeds a --config,
--context or --demo on the line, and connects to nothing.`
}

func (*completionCommand) Examples() string {
	return `# In ~/.bashrc, or with zsh in ~/.zshrc after compinit
source <(clusterctl completion bash)
# In ~/.config/fish/config.fish
clusterctl completion fish | source`
}

func (c *completionCommand) Read(context.Context, *session) (render.Result, error) {
	if !slices.Contains(shells, c.Shell) {
		return render.Result{}, usagef("there is no completion for %q; did you mean bash, zsh or fish?", c.Shell)
	}
	script, err := completionScripts.ReadFile("completion/" + c.Shell)
	return render.Lines(strings.Split(strings.TrimSuffix(string(script), "\n"), "\n")), err
}

// An offerKind says who finds the candidates: we, or for paths the shell.
type offerKind string

const (
	offerWords       offerKind = "words"
	offerFiles       offerKind = "files"
	offerDirectories offerKind = "directories"
)

// An offer is how a word can go on. The word is lead and stem, and the candidates
// are for the stem: in --nodes=exe1,gp that is gp.
type offer struct {
	kind       offerKind
	lead, stem string
	candidates []string
	// help, if there is any, explains each candidate.
	help map[string]string
}

// complete answers a script. The arguments are the shell, the line up to the cursor
// and, from bash, the end of it that a candidate replaces. The answer is a line each
// for the kind, the lead and the stem, and then the candidates.
func complete(ctx context.Context, args []string, env Env) int {
	words, ok := splitLine(args[1], env.Environ)
	for len(words) > 1 && strings.Contains(words[0], "=") {
		env.Environ, words = append(slices.Clip(env.Environ), words[0]), words[1:]
	}
	o := offer{kind: offerFiles} // as after a >
	if ok && len(words) > 1 {
		s := newSession(&invocation{}, Env{Stdout: io.Discard, Stderr: io.Discard, Environ: env.Environ})
		defer func() { _ = s.close() }() // the command itself will report what is wrong
		o = (&completer{session: s}).offerFor(ctx, words[1:len(words)-1], words[len(words)-1])
	}
	if strings.Contains(o.lead+o.stem, "\n") {
		return 0
	}
	out := bufio.NewWriter(env.Stdout)
	fmt.Fprintf(out, "%s\n%s\n%s\n", o.kind, o.lead, o.stem)
	for _, candidate := range o.candidates {
		switch rest, matches := strings.CutPrefix(candidate, o.stem); {
		case !matches || strings.ContainsFunc(candidate, needsQuotes):
		case args[0] == "bash" && len(args) > 2:
			fmt.Fprintln(out, args[2]+rest)
		case o.help != nil:
			fmt.Fprintln(out, candidate+"\t"+o.help[candidate])
		default:
			fmt.Fprintln(out, candidate)
		}
	}
	return fault.Of(out.Flush()).ExitCode()
}

// needsQuotes keeps names from files off the command line unless they stay text there.
func needsQuotes(r rune) bool {
	return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("._-:@/=+", r)
}

// splitLine gives the words as the program would get them, but runs and globs
// nothing. The last is the one being typed, which may be empty or lack its closing quote.
func splitLine(line string, environ []string) (words []string, ok bool) {
	config := &expand.Config{
		Env:       expand.ListEnviron(environ...),
		CmdSubst:  func(io.Writer, *syntax.CmdSubst) error { return nil },
		ProcSubst: func(*syntax.ProcSubst) (string, error) { return "", nil },
	}
	for _, ending := range []string{`""`, `'`, `"`} {
		words, ok = nil, true
		for word, err := range syntax.NewParser().WordsSeq(strings.NewReader(line + ending)) {
			if ok = err == nil; !ok {
				break
			}
			fields, _ := expand.Fields(config, word) // what cannot be known counts as empty
			words = append(words, strings.Join(fields, " "))
		}
		if ok {
			break
		}
	}
	return words, ok
}

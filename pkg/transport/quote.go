package transport

import (
	"fmt"
	"path"
	"slices"
	"strings"
)

// Quote joins words into a line that a POSIX shell splits into the same words.
func Quote(words ...string) string {
	quoted := make([]string, len(words))
	for i, word := range words {
		// A first word with = would be read as an assignment.
		if word == "" || strings.ContainsFunc(word, needsQuotes) || i == 0 && strings.Contains(word, "=") {
			word = "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
		}
		quoted[i] = word
	}
	return strings.Join(quoted, " ")
}

func needsQuotes(r rune) bool {
	return (r < 'a' || r > 'z') && (r < 'A' || r > 'Z') && (r < '0' || r > '9') && !strings.ContainsRune("_-./:,+@=%", r)
}

// fileReaders change no file, whatever a pattern turns into.
var fileReaders = []string{
	"ls", "cat", "head", "tail", "grep", "du", "stat", "wc", "echo",
	"cksum", "sum", "md5sum", "sha1sum", "sha224sum", "sha256sum", "sha384sum", "sha512sum", "b2sum",
}

// OnlyReads reports whether program is on the short list of those for which
// [Command.Glob] does no harm. For others it can: expanding the pattern in
// find /x ! -path '/x/keep/*' -delete destroys data.
func OnlyReads(program string) bool { return slices.Contains(fileReaders, path.Base(program)) }

// HasGlob reports whether [Command.Glob] would try to expand the argument.
func HasGlob(arg string) bool {
	return strings.HasPrefix(arg, "~/") || strings.HasPrefix(arg, "/") && strings.ContainsAny(arg, "*?[")
}

// words returns the command as sh must read it.
func (c Command) words() string {
	words := make([]string, len(c.Argv))
	for i, arg := range c.Argv {
		if words[i] = Quote(arg); c.Glob && i > 0 && HasGlob(arg) {
			words[i] = quotePattern(arg)
		}
	}
	return strings.Join(words, " ")
}

// quotePattern quotes all but a leading ~ and the syntax of globs.
func quotePattern(pattern string) string {
	var out strings.Builder
	for i := 0; i < len(pattern); i++ {
		c := pattern[i : i+1]
		if i > 0 && c[0] < 0x80 && !strings.Contains("*?[]!^=", c) {
			c = Quote(c)
		}
		out.WriteString(c)
	}
	return out.String()
}

// loginQuoter leaves the quotes for what csh and fish read even within them.
var loginQuoter = strings.NewReplacer(`'`, `'\''`, `!`, `'\!'`, `\`, `'\\'`)

// quoteForLogin quotes printable ASCII for sh, bash, zsh, tcsh and fish alike.
func quoteForLogin(text string) string { return "'" + loginQuoter.Replace(text) + "'" }

func unprintable(r rune) bool { return r < ' ' || r > '~' }

// encodeForPrintf writes text in printable ASCII, for printf %b to restore. No
// way of quoting a newline works in both sh and csh.
func encodeForPrintf(text string) string {
	var out strings.Builder
	for _, c := range []byte(text) {
		switch {
		case c == '\\':
			out.WriteString(`\\`)
		case c == '\n':
			out.WriteString(`\n`)
		case unprintable(rune(c)):
			fmt.Fprintf(&out, `\0%03o`, c)
		default:
			out.WriteByte(c)
		}
	}
	return out.String()
}

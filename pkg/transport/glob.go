package transport

import (
	"path"
	"slices"
	"strings"
	"unicode/utf8"
)

// fileReaders are programs that change no file, whatever a pattern turns into.
var fileReaders = []string{
	"ls", "cat", "head", "tail", "grep", "du", "stat", "wc", "echo",
	"cksum", "sum", "md5sum", "sha1sum", "sha224sum", "sha256sum", "sha384sum", "sha512sum", "b2sum",
}

// OnlyReads reports whether program is on the short list of programs for which
// [Command.Glob] does no harm. For another program it can do harm. Expanding the
// pattern in find /x ! -path '/x/keep/*' -delete destroys data.
func OnlyReads(program string) bool { return slices.Contains(fileReaders, path.Base(program)) }

// HasGlob reports whether [Command.Glob] would try to expand the argument.
func HasGlob(arg string) bool {
	if strings.HasPrefix(arg, "~/") {
		return true
	}
	return strings.HasPrefix(arg, "/") && strings.ContainsAny(arg, "*?[")
}

// quotePattern quotes each character of the pattern but the first, which is / or ~,
// and those that make up a glob.
func quotePattern(pattern string) string {
	var out strings.Builder
	for i := range len(pattern) {
		c := pattern[i : i+1]
		isASCII := c[0] < utf8.RuneSelf
		if i > 0 && isASCII && !strings.Contains("*?[]!^=", c) {
			c = Quote(c)
		}
		out.WriteString(c)
	}
	return out.String()
}

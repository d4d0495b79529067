package transport

import (
	"path"
	"slices"
	"strings"
)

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

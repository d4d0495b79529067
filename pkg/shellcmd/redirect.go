package shellcmd

import (
	"strconv"
	"strings"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"
)

// redirected calls run with the stdin that the redirections give it, and sends its
// output where they say.
func (sh *shell) redirected(redirections []*syntax.Redirect, stdin stream, run func(stdin stream) stream) stream {
	input := stdin
	file := ""
	for _, r := range redirections {
		descriptor := ""
		if r.N != nil {
			descriptor = r.N.Value
		}
		isInput := strings.HasPrefix(r.Op.String(), "<")
		switch {
		case isInput && (descriptor == "" || descriptor == "0"):
			input = sh.input(r, stdin)
		case !isInput && (descriptor == "" || descriptor == "1"):
			file = sh.outputFile(r, stdin)
		}
	}
	stdout := run(input)
	if file == "" || file == "/dev/stdout" {
		return stdout
	}
	sh.write(file, stdout)
	return stream{}
}

// outputFile returns the file that a redirection of stdout names. For >&2 that is /dev/fd/2.
func (sh *shell) outputFile(r *syntax.Redirect, stdin stream) string {
	word := sh.literal(r.Word, stdin)
	sh.found.notePath(word)
	_, err := strconv.Atoi(word)
	isDescriptor := err == nil || word == "-"
	if r.Op == syntax.DplOut && isDescriptor {
		return "/dev/fd/" + word
	}
	return word
}

// input returns what a redirection of stdin delivers.
func (sh *shell) input(r *syntax.Redirect, stdin stream) stream {
	if r.Op == syntax.Hdoc || r.Op == syntax.DashHdoc {
		// A quoted document is one literal, which keeps its dollar signs here.
		text, err := expand.Document(sh.expansion(stdin), r.Hdoc)
		if err != nil {
			return stream{}
		}
		return stream{text: text}
	}
	word := sh.literal(r.Word, stdin)
	switch {
	case r.Op == syntax.WordHdoc:
		return stream{text: word + "\n"}
	case r.Op == syntax.DplIn && word == "0", word != "-" && isStdin(word):
		return stdin
	}
	sh.found.notePath(word)
	return stream{}
}

// write notes that the data goes into the file.
func (sh *shell) write(file string, data stream) {
	if strings.HasSuffix(file, "/sysrq-trigger") || file == "sysrq-trigger" {
		sh.found.power = max(sh.found.power, powerOfSysRq(data.text))
	}
	if !keepsData(file) {
		return
	}
	sh.found.mayChange = true
	if hasMarker(data.text) && len(sh.found.written[file]) < maxScript {
		sh.found.written[file] += data.text
	}
	if data.inherited && sh.found.stdinWriter == "" {
		sh.found.stdinWriter = data.reader
	}
}

func isStdin(file string) bool {
	return file == "-" || file == "/dev/stdin" || file == "/dev/fd/0" || file == "/proc/self/fd/0"
}

// keepsData is false for the names that only pass data on, or drop it.
func keepsData(file string) bool {
	switch file {
	case "/dev/null", "/dev/stdout", "/dev/stderr", "/dev/tty":
		return false
	}
	return !strings.HasPrefix(file, "/dev/fd/") && !strings.HasPrefix(file, "/proc/self/fd/")
}

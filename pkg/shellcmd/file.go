package shellcmd

import (
	"fmt"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/clusterctl/clusterctl/pkg/internal/lazy"
	"mvdan.cc/sh/v3/syntax"
)

// MaxFileSize is the size of the largest [File] whose effects are seen.
const MaxFileSize = maxScript

// A File is a script that travels within its command. On the host, the program of its #!
// line reads it, or sh if it has no such line. The script is never executed as a file, so
// a file system that is mounted noexec is no obstacle.
type File struct {
	// Name is for people, and for the audit log.
	Name string
	// Text is the whole script. It holds no NUL byte.
	Text string
	// Args are the script's arguments.
	Args []string
}

// The parts of the script that runs a File. Its $0 is the file's name. Its arguments are the
// text, the number of words in the #! line, these words, and the file's own arguments.
const (
	// fileMark tells the command of a File from any other. Journals hold it, so it must stay as it is.
	fileMark = ": script file\n"

	textFromArgument = `text=$1` + "\n"
	// The dot keeps the newlines at the end of the text.
	textFromStdin = `text=$(dd bs="$1" count=1 2>/dev/null && echo .) || exit; text=${text%.}` + "\n"

	// storeText leaves the text in $file, which has no name in any directory if /proc can stand in for one.
	storeText = `for dir in /dev/shm "${TMPDIR:-/tmp}" /var/tmp ""; do
[ -n "$dir" ] || { echo "$0: /dev/shm, /tmp and /var/tmp have no room for the script" >&2; exit 126; }
file=$(mktemp "$dir/clusterctl-script.XXXXXX" 2>/dev/null) || continue
printf %s "$text" 2>/dev/null >"$file" && break
rm -f "$file"
done
exec 9<"$file"
if [ "/proc/$$/fd/9" -ef "$file" ] 2>/dev/null; then rm -f "$file"; file=/proc/$$/fd/9; fi
program=$3 option=$4
if [ "$2" = 2 ]; then shift 4; set -- "$program" "$option" "$file" "$@"; else shift 3; set -- "$program" "$file" "$@"; fi
`

	// A new sh waits for the script, so that pkill -f does not find the text among its arguments.
	// That sh keeps the descriptor open, since some interpreters close all of theirs.
	awaitStart = `exec sh -c 'case $0 in /proc/*) ;; *) trap "rm -f \"\$0\"" EXIT; trap "exit 143" HUP INT TERM ;; esac; `
	awaitEnd   = `(exec "$@" 9<&-); exit' "$file" "$@"`
	// restOfStdin is a pipe, since /dev/stdin would open a stored input at its start again.
	restOfStdin = `cat | `
)

// Argv returns the command that runs the script. [FileOf] reverses it, and the functions
// of this package see into it.
func (f File) Argv() []string {
	return f.argv(fileMark+textFromArgument+storeText+awaitStart+awaitEnd, f.Text)
}

// ArgvForStdin is [File.Argv] for a text that is too long for a command line. The command's
// stdin must be a regular file that starts with the text. The script reads the rest.
func (f File) ArgvForStdin() []string {
	return f.argv(textFromStdin+storeText+awaitStart+restOfStdin+awaitEnd, strconv.Itoa(len(f.Text)))
}

func (f File) argv(loader, source string) []string {
	interpreter := f.interpreter()
	head := []string{"sh", "-c", loader, f.Name, source, strconv.Itoa(len(interpreter))}
	return slices.Concat(head, interpreter, f.Args)
}

// FileOf returns the script of a command that [File.Argv] has made, and false for any other command.
func FileOf(argv []string) (File, bool) {
	const headSize = 6
	if len(argv) <= headSize || argv[0] != "sh" || argv[1] != "-c" || !strings.HasPrefix(argv[2], fileMark) {
		return File{}, false
	}
	file := File{Name: argv[3], Text: argv[4]}
	file.Args = argv[min(len(argv), headSize+len(file.interpreter())):]
	return file, true
}

// Describe returns a command for people to read, with its words joined by quote. A [File]
// appears by its name, and not by the script that loads it.
func Describe(argv []string, quote func(words ...string) string) string {
	file, isFile := FileOf(argv)
	if !isFile {
		return quote(argv...)
	}
	call := quote(append([]string{file.Name}, file.Args...)...)
	interpreter := strings.Join(file.interpreter(), " ")
	return fmt.Sprintf("%s (a script of %d bytes, for %s)", call, len(file.Text), interpreter)
}

// interpreter returns the program of the #! line. As in Linux, the rest of that line is one argument.
func (f File) interpreter() []string {
	const blanks = " \t"
	line, _, _ := strings.Cut(f.Text, "\n")
	line, hasInterpreter := strings.CutPrefix(line, "#!")
	line = strings.Trim(line, blanks)
	if !hasInterpreter || line == "" {
		return []string{"sh"}
	}
	end := strings.IndexAny(line, blanks)
	if end < 0 {
		return []string{line}
	}
	return []string{line[:end], strings.TrimLeft(line[end:], blanks)}
}

// file walks through a script file.
func (sh *shell) file(f File, stdin stream) stream {
	script := sh.child(f.Args)
	sh.found.noteArguments(append([]string{"script"}, f.Args...))
	if !slices.ContainsFunc(strings.Fields(strings.Join(f.interpreter(), " ")), isShell) {
		sh.found.mayChange = true
		script.foreignLines(f.Text)
		return stream{}
	}
	stdout := script.script(f.Text, stdin)
	if _, complete := parse(f.Text, syntax.LangBash); !complete {
		script.eachLine(f.Text)
	}
	return stdout
}

func isShell(program string) bool {
	return isPOSIXShell(program) || slices.Contains([]string{"zsh", "csh", "tcsh", "fish"}, path.Base(program))
}

func isPOSIXShell(program string) bool {
	return slices.Contains([]string{"sh", "bash", "dash", "ash", "ksh", "mksh"}, path.Base(program))
}

// beforeCommand matches what may stand before a command in a line of a larger statement, in csh and fish too.
var beforeCommand = lazy.Regexp(`^\s*(((else\s+)?if\s*\([^()]*\)|then|else|do|and|or)\s+)+`)

// eachLine walks through each line of a script that cannot be parsed as a whole, such as one for csh.
func (sh *shell) eachLine(text string) {
	for line := range strings.Lines(text) {
		statements, _ := parse(beforeCommand().ReplaceAllString(line, ""), syntax.LangBash)
		sh.statements(statements, stream{})
	}
}

var (
	// startsProgram matches the usual ways in which Python, Perl and Ruby start a program, with the rest of the line.
	startsProgram = lazy.Regexp("(?m)^[^#\n]*?(\\b(system|exec[lvpe]*|[Pp]open|run|call|check_call|check_output)\\b.*|`.*`)")
	quotedText    = lazy.Regexp("\"[^\"]*\"|'[^']*'|`[^`]*`")
)

// foreignLines walks through the commands that a script in another language spells out on one line.
func (sh *shell) foreignLines(text string) {
	for _, match := range startsProgram().FindAllStringSubmatch(text, -1) {
		var words []string
		for _, quoted := range quotedText().FindAllString(match[1], -1) {
			words = append(words, quoted[1:len(quoted)-1])
		}
		sh.eachLine(strings.Join(words, " "))
	}
}

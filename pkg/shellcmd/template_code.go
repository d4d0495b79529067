package shellcmd

import (
	"slices"
	"strings"

	"github.com/clusterctl/clusterctl/pkg/internal/lazy"
)

// readAsCode notes text that a shell or another interpreter will parse, after the outermost script.
func (f *findings) readAsCode(texts ...string) {
	for _, text := range texts {
		if hasMarker(text) {
			f.code = append(f.code, text)
		}
		if strings.Contains(text, unknown) {
			f.evaluates = true
		}
	}
}

// reparsers are programs that make code of their arguments or their input, in ways that are not followed.
var reparsers = strings.Fields(`alias at batch clush expect parallel pdsh pssh rsh script sg tmux`)

// noteCode notes the text that one call hands to an interpreter, beyond the scripts that are followed.
func (sh *shell) noteCode(argv []string, program string, stdin stream) {
	args := argv[1:]
	found := sh.found
	found.readAsCode(found.written[argv[0]])
	_, isLauncher := launchers[program]
	switch {
	case slices.Contains(reparsers, program):
		found.readAsCode(append(slices.Clone(args), stdin.text)...)
	case isLauncher:
		a := parseLeadingOptions(args, launchers[program].valued)
		if program == "systemd-run" || program == "sudo" && a.has("s shell i login") {
			found.readAsCode(args...) // these expand variables in the arguments
		}
		if program == "env" {
			found.readAsCode(a.value("S split-string"))
		}
	case isShell(program), program == ".", program == "source":
		sh.noteShellInput(args, stdin)
	case program == "su", program == "runuser": // their scripts are followed
	case program == "sbatch":
		found.readAsCode(parseOptions(args, "wrap").value("wrap"), stdin.text)
	case filters[program] == awk:
		found.readAsCode(parseOptions(args, awk.valued).operand(0))
	case strings.HasPrefix(program, "python"), program == "perl", program == "ruby":
		a := parseLeadingOptions(args, "c e E")
		found.readAsCode(a.value("c e E"))
		if !a.has("c e E") && (len(a.operands) == 0 || isStdin(a.operand(0))) {
			found.readAsCode(stdin.text)
		}
	default:
		sh.noteHiddenShell(argv, stdin)
	}
}

// likeShell matches a program that may be a shell, by its name or since its name is not visible.
var likeShell = lazy.Regexp(`sh[0-9.]*$|\p{Co}`)

// noteHiddenShell notes the script of a shell that is not followed. Any program may start one, as srun and podman do.
func (sh *shell) noteHiddenShell(argv []string, stdin stream) {
	for i, word := range argv {
		if !isShell(word) && (i > 0 || !likeShell().MatchString(word)) {
			continue
		}
		a := parseLeadingOptions(argv[i+1:], shellValued)
		if a.has("c") {
			sh.found.readAsCode(a.operand(0))
		}
		if isShell(word) {
			sh.noteShellInput(argv[i+1:], stdin)
			return
		}
	}
}

// noteShellInput notes where a shell with these arguments takes its script from, unless that is -c.
func (sh *shell) noteShellInput(args []string, stdin stream) {
	a := parseLeadingOptions(args, shellValued)
	source := a.operand(0)
	switch {
	case a.has("c"):
	case strings.HasPrefix(source, "+"): // an option that is not followed
		sh.found.readAsCode(args...)
	case source == "" || a.has("s") || isStdin(source) || strings.HasPrefix(source, "/dev/fd/"):
		sh.found.evaluates = true
		sh.found.readAsCode(stdin.text)
	default:
		sh.found.readAsCode(sh.found.written[source])
	}
}

package shellcmd

import (
	"slices"
	"strings"
)

// A launcher is a program that runs its last arguments as a command.
type launcher struct {
	valued   string // the options that take a value
	inert    string // the options with which it runs nothing
	operands int    // how many stand before the command
	detaches bool   // the command gets neither its stdin nor its stdout
}

var launchers = map[string]launcher{
	"builtin": {},
	"busybox": {},
	"chroot":  {valued: "userspec groups", operands: 1},
	"chrt":    {inert: "p pid", operands: 1},
	"command": {},
	"doas":    {valued: "u C"},
	"env":     {valued: "u unset C chdir S split-string"},
	"exec":    {valued: "a"},
	"flock":   {valued: "w wait timeout E conflict-exit-code", operands: 1},
	"ionice":  {valued: "c class n classdata", inert: "p pid"},
	"nice":    {valued: "n adjustment"},
	"nohup":   {},
	"nsenter": {valued: "t target S setuid G setgid"},
	"numactl": {valued: "i interleave m membind N cpunodebind C physcpubind p preferred"},
	"pkexec":  {valued: "user"},
	"run0":    {valued: "u user g group D chdir unit setenv"},
	"screen":  {valued: "S c t", detaches: true},
	"setsid":  {},
	"sshpass": {valued: "f d p P"},
	"stdbuf":  {valued: "i input o output e error"},
	"strace":  {valued: "e o p s u E"},
	"sudo": {
		valued: "u user g group h host p prompt C close-from D chdir R chroot T command-timeout U other-user r role t type",
		inert:  "l list v validate e edit V K",
	},
	"systemd-cat":     {valued: "t identifier p priority"},
	"systemd-inhibit": {valued: "what who why mode", inert: "list"},
	"systemd-run": {
		valued: "u unit p property E setenv description slice uid gid nice service-type working-directory " +
			"on-active on-boot on-startup on-calendar on-unit-active on-unit-inactive timer-property",
		inert:    "H host M machine",
		detaches: true,
	},
	"taskset": {inert: "p pid", operands: 1},
	"time":    {valued: "f format o output"},
	"timeout": {valued: "k kill-after s signal", operands: 1},
	"toybox":  {},
	"unshare": {valued: "S setuid G setgid R root w wd"},
	"xargs":   {valued: "a arg-file d delimiter E I L n max-args P max-procs s max-chars", detaches: true},
}

// launch follows a program that runs a command or a script. It reports false for any other.
func (sh *shell) launch(program string, args []string, stdin stream) (stdout stream, ok bool) {
	if l, ok := launchers[program]; ok {
		return sh.runLauncher(program, l, parseLeadingOptions(args, l.valued), stdin), true
	}
	if isShell(program) {
		return sh.runShell(program, args, stdin), true
	}
	if valued, ok := parallelShells[program]; ok {
		sh.runElsewhere(parseLeadingOptions(args, valued).operands, stdin)
		return stream{}, true
	}
	switch program {
	case "ssh":
		sh.runSSH(args, stdin)
	case "su", "runuser":
		return sh.runSu(args, stdin), true
	case "at", "batch":
		if !parseOptions(args, "q t").has("f l r d c") {
			sh.child(nil).script(stdin.text, stream{})
		}
	case "watch":
		words := parseLeadingOptions(args, "n interval").operands
		sh.child(nil).script(strings.Join(words, " "), stream{})
	case "tmux":
		subcommand := parseLeadingOptions(args, "L S f")
		if strings.HasPrefix(subcommand.operand(0), "new") {
			words := parseLeadingOptions(subcommand.after(1), "s n c e t").operands
			sh.child(nil).script(strings.Join(words, " "), stream{})
		}
	case "find":
		sh.found.mayChange = true
		if i := slices.Index(args, "-exec"); i >= 0 {
			sh.call(args[i+1:], stream{})
		}
	default:
		return stream{}, false
	}
	return stream{}, true
}

// runLauncher follows the command that a launcher starts.
func (sh *shell) runLauncher(program string, l launcher, a arguments, stdin stream) stream {
	argv := a.after(l.operands)
	switch {
	case a.onlyInforms() || a.has(l.inert):
		return stream{}
	case program == "command" && a.has("v V"):
		return stream{text: strings.Join(argv, "\n")}
	case program == "env":
		split := strings.Fields(a.value("S split-string"))
		argv = withoutAssignments(slices.Concat(split, argv))
	case program == "sudo" && len(argv) == 0 && a.has("s shell i login"):
		argv = []string{"sh"}
	case program == "sudo":
		argv = withoutAssignments(argv)
	case program == "flock" && len(argv) > 1 && (argv[0] == "-c" || argv[0] == "--command"):
		argv = []string{"sh", "-c", argv[1]}
	case program == "xargs":
		argv = append(slices.Clone(argv), unknown)
	}
	keepsStreams := a.has("pipe scope") // options of systemd-run
	if l.detaches && !keepsStreams {
		sh.call(argv, stream{})
		return stream{}
	}
	return sh.call(argv, stdin)
}

// withoutAssignments drops what env and sudo take before the command.
func withoutAssignments(argv []string) []string {
	for len(argv) > 0 && (argv[0] == "-" || strings.Contains(argv[0], "=")) {
		argv = argv[1:]
	}
	return argv
}

// shellValued are the options of a shell that take a value.
const shellValued = "o O rcfile init-file"

// runShell follows a shell whose script is an argument, or comes on stdin.
func (sh *shell) runShell(program string, args []string, stdin stream) stream {
	a := parseLeadingOptions(args, shellValued)
	switch {
	case a.onlyInforms() || a.has("n"):
		return stream{}
	case a.has("c"):
		if sh.found.expansions == 0 && isPOSIXShell(program) {
			sh.found.outerScript = a.operand(0)
		}
		return sh.child(a.after(2)).script(a.operand(0), stdin)
	}
	// A script that comes from a file or from stdin may have parts that are not visible.
	sh.found.mayChange = true
	switch {
	case a.has("s") || len(a.operands) == 0:
		return sh.child(a.operands).script(stdin.text, stream{})
	case isStdin(a.operand(0)):
		return sh.child(a.after(1)).script(stdin.text, stream{})
	}
	return stream{}
}

// runSu follows su and runuser, whose command is in the operands, in -c or on stdin.
func (sh *shell) runSu(args []string, stdin stream) stream {
	const valued = "c command session-command s shell g group G supp-group u user w whitelist-environment"
	if a := parseLeadingOptions(args, valued); a.has("u user") {
		return sh.call(a.operands, stdin)
	}
	if script := parseOptions(args, valued).value("c command session-command"); script != "" {
		return sh.child(nil).script(script, stdin)
	}
	sh.found.mayChange = true
	return sh.child(nil).script(stdin.text, stream{})
}

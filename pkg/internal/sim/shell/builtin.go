package shell

import (
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"strconv"
	"strings"

	"mvdan.cc/sh/v3/expand"

	"github.com/clusterctl/clusterctl/pkg/internal/sim/vfs"
)

// builtinNamed returns a built-in that works on the shell's own state, or nil.
func builtinNamed(name string) func(sh *shell, args []string) int {
	switch name {
	case ":":
		return func(*shell, []string) int { return 0 }
	case "eval":
		return func(sh *shell, args []string) int {
			sh.eval(strings.Join(args, " "))
			return sh.status
		}
	case "exit":
		return leave(jumpExit)
	case "return":
		return leave(jumpReturn)
	case "break":
		return leaveLoop(jumpBreak)
	case "continue":
		return leaveLoop(jumpContinue)
	case ".", "source":
		return (*shell).dot
	case "exec":
		return (*shell).exec
	case "set":
		return (*shell).setBuiltin
	case "shift":
		return (*shell).shift
	case "unset":
		return (*shell).unset
	case "cd":
		return (*shell).cd
	case "command":
		return (*shell).commandBuiltin
	case "read":
		return (*shell).read
	case "trap":
		return (*shell).trap
	case "wait":
		return (*shell).wait
	case "umask":
		return (*shell).umask
	case "ulimit":
		return (*shell).ulimit
	}
	return nil
}

// unsupportedUse reports that a built-in does not simulate these arguments.
func (sh *shell) unsupportedUse(name string, args []string) int {
	sh.Fail(notSimulated(strings.Join(append([]string{name}, args...), " ")))
	return StatusUsage
}

// number reads the only argument of a built-in, and ends the shell if it is bad.
func (sh *shell) number(args []string, absent int) (n int, ok bool) {
	if len(args) == 0 {
		return absent, true
	}
	n, err := strconv.Atoi(args[0])
	if err != nil || n < 0 {
		sh.abort(fmt.Errorf("illegal number: %s", args[0]))
		return StatusUsage, false
	}
	return n, true
}

// leave returns the built-in exit or return.
func leave(how jump) func(*shell, []string) int {
	return func(sh *shell, args []string) int {
		status, ok := sh.number(args, sh.status)
		if ok {
			sh.jump = how
		}
		return status & 0xff
	}
}

// leaveLoop returns the built-in break or continue.
func leaveLoop(how jump) func(*shell, []string) int {
	return func(sh *shell, args []string) int {
		n, ok := sh.number(args, 1)
		if !ok {
			return StatusUsage
		}
		if sh.loops > 0 {
			sh.jump = how
			sh.loopsToLeave = min(n, sh.loops)
		}
		return 0
	}
}

func (sh *shell) dot(args []string) int {
	if len(args) != 1 {
		return sh.unsupportedUse(".", args)
	}
	return sh.source(args[0])
}

func (sh *shell) exec(args []string) int {
	if len(args) == 0 {
		sh.keepStreams = true
		return 0
	}
	sh.jump = jumpExit
	sh.onExit = ""
	return sh.child().Exec(args...)
}

// setOptions reads the options of set and of sh, and returns the other arguments.
func (sh *shell) setOptions(args []string, more map[rune]*bool) ([]string, error) {
	letters := map[rune]*bool{'e': &sh.errexit, 'u': &sh.nounset, 'f': &sh.noglob, 'x': &sh.xtrace}
	maps.Copy(letters, more)
	for len(args) > 0 && len(args[0]) > 1 && strings.Contains("-+", args[0][:1]) {
		word := args[0]
		args = args[1:]
		if word == "--" {
			break
		}
		for _, letter := range word[1:] {
			option := letters[letter]
			if letter == 'o' && len(args) > 0 {
				names := map[string]*bool{
					"errexit":  &sh.errexit,
					"nounset":  &sh.nounset,
					"noglob":   &sh.noglob,
					"xtrace":   &sh.xtrace,
					"pipefail": &sh.pipefail,
				}
				option = names[args[0]]
				args = args[1:]
			}
			if option == nil {
				return nil, notSimulated("the option " + word)
			}
			*option = word[0] == '-'
		}
	}
	return args, nil
}

func (sh *shell) setBuiltin(args []string) int {
	if len(args) == 0 {
		return sh.unsupportedUse("set", args)
	}
	params, err := sh.setOptions(args, nil)
	if err != nil {
		sh.abort(err)
		return StatusUsage
	}
	if len(params) > 0 || args[len(args)-1] == "--" {
		sh.params = params
	}
	return 0
}

func (sh *shell) shift(args []string) int {
	n, ok := sh.number(args, 1)
	if !ok || n > len(sh.params) {
		return 1
	}
	sh.params = sh.params[n:]
	return 0
}

func (sh *shell) unset(args []string) int {
	functions := len(args) > 0 && args[0] == "-f"
	for _, name := range args {
		switch {
		case functions:
			delete(sh.functions, name)
		case sh.vars[name].ReadOnly:
			return sh.Failf("unset: %s: is read only", name)
		case sh.vars[name].Declared():
			sh.restore(map[string]expand.Variable{name: {}})
		}
	}
	return 0
}

func withoutDashes(args []string) []string {
	if len(args) > 0 && args[0] == "--" {
		return args[1:]
	}
	return args
}

func (sh *shell) cd(args []string) int {
	dir := sh.vars["HOME"].Str
	args = withoutDashes(args)
	if len(args) > 1 || len(args) == 1 && strings.HasPrefix(args[0], "-") {
		return sh.unsupportedUse("cd", args)
	}
	if len(args) == 1 {
		dir = args[0]
	}
	info, err := sh.Files.Stat(dir + "/.")
	if err != nil {
		return sh.Failf("cd: %s", strings.Replace(vfs.Describe(err), "/.: ", ": ", 1))
	}
	sh.vars["OLDPWD"] = exported(sh.Files.Dir)
	sh.vars["PWD"] = exported(info.Path)
	sh.Files.Dir = info.Path
	return 0
}

func (sh *shell) commandBuiltin(args []string) int {
	if len(args) == 0 || args[0] != "-v" {
		args = withoutDashes(args)
		if len(args) == 0 {
			return 0
		}
		return sh.call(args)
	}
	status := 1
	for _, name := range withoutDashes(args[1:]) {
		var err error
		if builtinNamed(name) == nil && Builtins[name] == nil && sh.functions[name] == nil {
			name, err = sh.child().LookPath(name)
		}
		if err == nil {
			status = sh.Printf("%s\n", name)
		}
	}
	return status
}

func (sh *shell) read(args []string) int {
	names := args
	raw := len(args) > 0 && args[0] == "-r"
	if raw {
		names = args[1:]
	}
	if len(names) == 0 || strings.HasPrefix(names[0], "-") {
		return sh.unsupportedUse("read", args)
	}
	line, err := sh.ReadLine()
	values := expand.ReadFields(sh.expansion(), line, len(names), raw)
	for i, name := range names {
		values = append(values, "")
		sh.set(name, text(values[i]))
	}
	return statusOf(err == nil)
}

// trap keeps only the action for EXIT, since signals cannot be caught.
func (sh *shell) trap(args []string) int {
	args = withoutDashes(args)
	if len(args) < 2 {
		return sh.unsupportedUse("trap", args)
	}
	if slices.Contains(args[1:], "EXIT") || slices.Contains(args[1:], "0") {
		sh.onExit = strings.TrimPrefix(args[0], "-")
	}
	return 0
}

func (sh *shell) wait(args []string) int {
	await := func(pid int) int {
		j, ok := sh.jobs[pid]
		if !ok {
			return StatusNotFound
		}
		delete(sh.jobs, pid)
		<-j.done
		return j.status
	}
	if len(args) == 0 {
		for pid := range sh.jobs {
			await(pid)
		}
	}
	status := 0
	for _, arg := range args {
		pid, err := strconv.Atoi(arg)
		if err != nil {
			return sh.unsupportedUse("wait", args)
		}
		status = await(pid)
	}
	return status
}

func (sh *shell) umask(args []string) int {
	if len(args) == 0 {
		return sh.Printf("%04o\n", uint32(sh.Files.Umask))
	}
	mask, err := strconv.ParseUint(args[0], 8, 9)
	if err != nil {
		return sh.unsupportedUse("umask", args)
	}
	sh.Files.Umask = fs.FileMode(mask)
	return 0
}

func (sh *shell) ulimit(args []string) int {
	limits := map[string]string{
		"":   "unlimited",
		"-l": "unlimited",
		"-s": "8192",
		"-n": "1024",
		"-c": "0",
		"-u": strconv.Itoa(maxTasks),
	}
	if limit, ok := limits[strings.Join(args, " ")]; ok {
		return sh.Printf("%s\n", limit)
	}
	return sh.unsupportedUse("ulimit", args)
}

// Builtins are the programs that the shell also has built in.
var Builtins = map[string]Program{
	"true":   func(*Process) int { return 0 },
	"false":  func(*Process) int { return 1 },
	"pwd":    func(p *Process) int { return p.Printf("%s\n", p.Files.Dir) },
	"echo":   echo,
	"printf": printf,
	"test":   test,
	"[":      test,
	"kill":   kill,
}

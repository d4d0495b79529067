package shell

import (
	"errors"
	"fmt"
	"io"
	"maps"
	"strings"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"
)

// A jump is a way of leaving statements early.
type jump int

const (
	noJump jump = iota
	jumpBreak
	jumpContinue
	jumpReturn
	jumpExit
)

// options are what the built-in set turns on and off.
type options struct {
	errexit  bool
	nounset  bool
	noglob   bool
	pipefail bool
	xtrace   bool
}

// shell is the state of one shell or subshell.
type shell struct {
	Process
	options
	pid       int
	params    []string
	vars      map[string]expand.Variable
	varBytes  int
	shadowed  map[string]expand.Variable // by the locals of the running function
	functions map[string]*syntax.Stmt
	onExit    string
	jobs      map[int]*job
	lastJob   int

	status       int
	substitution int // the status of the last command substitution
	jump         jump
	loops        int  // that enclose the running statement
	loopsToLeave int  // by a break or continue
	tested       bool // a failure is being tested for, so errexit does not apply
	keepStreams  bool // exec has made the statement's redirections last
}

// newShell returns a shell for the process. Until release is called, kill can find the shell.
func newShell(p *Process) (sh *shell, release func()) {
	sh = &shell{
		Process:   *p,
		vars:      make(map[string]expand.Variable, len(p.Env)+8),
		functions: map[string]*syntax.Stmt{},
	}
	sh.pid, release = p.session.register(&sh.Process)
	for name, value := range p.Env {
		sh.vars[name] = exported(value)
	}
	sh.vars["IFS"] = text(" \t\n")
	sh.vars["PWD"] = exported(p.Files.Dir)
	return sh, release
}

func (sh *shell) subshell() *shell {
	sub := *sh
	sub.vars = maps.Clone(sh.vars)
	sub.functions = maps.Clone(sh.functions)
	sub.shadowed = maps.Clone(sh.shadowed)
	sub.onExit = ""
	sub.jobs = nil
	sub.loops = 0
	return &sub
}

// finish runs the EXIT trap, and returns the status of the shell.
func (sh *shell) finish() int {
	if trap := sh.onExit; trap != "" {
		status := sh.status
		sh.onExit = ""
		sh.jump = noJump
		sh.eval(trap)
		if sh.jump != jumpExit {
			sh.status = status
		}
	}
	return sh.statusUnlessKilled(sh.status)
}

// Sh is the program sh. It runs the text after -c, a file, or its input.
func Sh(p *Process) int {
	sh, release := newShell(p)
	defer release()
	var inline, fromStdin bool
	args, err := sh.setOptions(p.Args[1:], map[rune]*bool{'c': &inline, 's': &fromStdin, 'l': new(bool)})
	switch {
	case err != nil:
		sh.abort(err)
	case inline && len(args) == 0:
		sh.abort(errors.New("-c requires an argument"))
	case inline:
		if len(args) > 1 {
			sh.Args = args[1:2]
			sh.params = args[2:]
		}
		sh.eval(args[0])
	case len(args) > 0 && !fromStdin:
		sh.Args = args[:1]
		sh.params = args[1:]
		sh.status = sh.source(args[0])
	default:
		sh.params = args
		sh.readCommands("")
	}
	return sh.finish()
}

// Interactive returns a shell that prompts for each line, and goes on after errors.
func Interactive(prompt string) Program {
	return func(p *Process) int {
		sh, release := newShell(p)
		defer release()
		sh.readCommands(prompt)
		return sh.finish()
	}
}

// readCommands runs the commands on stdin, each as soon as it is complete. Without a prompt, a syntax
// error ends the shell.
func (sh *shell) readCommands(prompt string) {
	pending := ""
	for !sh.stopped() {
		if pending == "" && prompt != "" {
			fmt.Fprint(sh.Stdout(), prompt)
		}
		line, readErr := sh.ReadLine()
		pending += line + "\n"
		file, err := parse(pending)
		switch {
		case readErr == nil && (syntax.IsIncomplete(err) || err == nil && strings.HasSuffix(line, `\`)):
			continue
		case err == nil:
			sh.stmts(file.Stmts)
		case prompt == "":
			sh.abort(err)
		default:
			sh.status = sh.Fail(err)
		}
		pending = ""
		if readErr != nil {
			return
		}
	}
}

// source runs a file in this shell, and returns its status.
func (sh *shell) source(name string) int {
	file, err := sh.Open(name)
	if err != nil {
		return sh.Fail(err)
	}
	script, err := io.ReadAll(io.LimitReader(file, maxScript+1))
	if err != nil {
		return sh.Fail(err)
	}
	sh.eval(string(script))
	if sh.jump == jumpReturn {
		sh.jump = noJump
	}
	return sh.status
}

func (sh *shell) eval(script string) {
	file, err := parse(script)
	if err != nil {
		sh.abort(err)
		return
	}
	sh.stmts(file.Stmts)
	if len(file.Stmts) == 0 {
		sh.status = 0
	}
}

// abort ends the shell for an error in the script.
func (sh *shell) abort(err error) {
	sh.Fail(err)
	sh.status = StatusUsage
	sh.jump = jumpExit
}

package shellcmd

import (
	"maps"
	"path"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// maxExpansions is how many functions and inner scripts are followed each time that
// they occur. Beyond that number each is followed only once more, which ends recursion.
const maxExpansions = 1000

// maxRounds is how many words of for loops are followed in all.
const maxRounds = 64

// A shell walks through a script as sh would, and notes what it finds.
// Its methods take a command's stdin and return its stdout.
type shell struct {
	found     *findings
	params    []string // $1 and on
	variables map[string]string
	arrays    map[string]array // a variable of the same name hides an array
	functions map[string]*syntax.Stmt
	running   map[string]bool // the functions that have been entered
}

func newShell(found *findings, params []string) *shell {
	return &shell{
		found:     found,
		params:    params,
		variables: map[string]string{},
		arrays:    map[string]array{},
		functions: map[string]*syntax.Stmt{},
		running:   map[string]bool{},
	}
}

// child returns a new shell that knows the variables of this one, as if all were exported.
func (sh *shell) child(params []string) *shell {
	child := newShell(sh.found, params)
	maps.Copy(child.variables, sh.variables)
	maps.Copy(child.arrays, sh.arrays)
	return child
}

// script walks through the text. It uses the statements before a syntax error,
// since a shell runs those too.
func (sh *shell) script(text string, stdin stream) stream {
	isOuter := sh.found.expansions == 0 && text == sh.found.outerScript
	if !isOuter {
		sh.found.readAsCode(text)
	}
	if len(text) > 2*maxScript || !sh.found.follows(text) {
		sh.found.mayChange = true
		return stream{}
	}
	statements, complete := parse(text, syntax.LangBash)
	if !complete {
		sh.found.mayChange = true
		// What is an error in bash may be valid in a plain sh.
		plain, _ := parse(text, syntax.LangPOSIX)
		if len(plain) > len(statements) {
			statements = plain
		}
	}
	return sh.statements(statements, stdin)
}

// follows reports whether a function or script is to be followed once more.
func (f *findings) follows(text string) bool {
	f.expansions++
	if f.expansions <= maxExpansions {
		return true
	}
	if f.followed[text] || len(f.followed) >= maxExpansions {
		return false
	}
	f.followed[text] = true
	return true
}

// parse returns the statements before the first syntax error, and whether there was no error.
func parse(text string, language syntax.LangVariant) (statements []*syntax.Stmt, complete bool) {
	parser := syntax.NewParser(syntax.Variant(language))
	for statement, err := range parser.StmtsSeq(strings.NewReader(text)) {
		if err != nil {
			return statements, false
		}
		statements = append(statements, statement)
	}
	return statements, true
}

func (sh *shell) statements(list []*syntax.Stmt, stdin stream) stream {
	var stdout stream
	for i, statement := range list {
		if isBareExec(statement) {
			rest := func(stdin stream) stream { return sh.statements(list[i+1:], stdin) }
			return stdout.then(sh.redirected(statement.Redirs, stdin, rest))
		}
		stdout = stdout.then(sh.statement(statement, stdin))
	}
	return stdout
}

// isBareExec reports whether the statement only redirects the rest of its script.
func isBareExec(statement *syntax.Stmt) bool {
	call, ok := statement.Cmd.(*syntax.CallExpr)
	return ok && len(call.Args) == 1 && call.Args[0].Lit() == "exec"
}

func (sh *shell) statement(statement *syntax.Stmt, stdin stream) stream {
	if statement == nil {
		return stream{}
	}
	run := func(stdin stream) stream { return sh.command(statement.Cmd, stdin) }
	return sh.redirected(statement.Redirs, stdin, run)
}

// forLoop walks through the body with each word of the loop, since a word may be a command. A last
// round with an unknown word stands for what the words may expand to on the node.
func (sh *shell) forLoop(clause *syntax.ForClause, stdin stream) stream {
	if loop, ok := clause.Loop.(*syntax.WordIter); ok {
		for _, word := range sh.fields(loop.Items, stdin) {
			if sh.found.rounds >= maxRounds || sh.found.roundExpansions >= maxExpansions {
				break
			}
			sh.round(clause.Do, loop.Name.Value, word, stdin)
		}
		sh.variables[loop.Name.Value] = unknown
	}
	return sh.statements(clause.Do, stdin)
}

// round walks through the body of a loop with one word. What it follows is counted apart, so that a long
// loop does not keep the rest of the script from being followed.
func (sh *shell) round(body []*syntax.Stmt, variable, word string, stdin stream) {
	inner := sh.child(sh.params)
	inner.functions = sh.functions
	inner.running = sh.running
	inner.variables[variable] = word

	before := sh.found.expansions
	sh.found.rounds++
	inner.statements(body, stdin)
	sh.found.roundExpansions += sh.found.expansions - before
	sh.found.expansions = before
}

// command walks through a command of any kind. It takes every branch, and a while loop once.
func (sh *shell) command(command syntax.Command, stdin stream) stream {
	switch c := command.(type) {
	case *syntax.CallExpr:
		return sh.simple(c, stdin)
	case *syntax.BinaryCmd:
		first := sh.statement(c.X, stdin)
		if c.Op == syntax.Pipe || c.Op == syntax.PipeAll {
			return sh.statement(c.Y, first)
		}
		return first.then(sh.statement(c.Y, stdin))
	case *syntax.Block:
		return sh.statements(c.Stmts, stdin)
	case *syntax.Subshell:
		return sh.statements(c.Stmts, stdin)
	case *syntax.IfClause:
		var branches []*syntax.Stmt
		for clause := c; clause != nil; clause = clause.Else {
			branches = slices.Concat(branches, clause.Cond, clause.Then)
		}
		return sh.statements(branches, stdin)
	case *syntax.WhileClause:
		return sh.statements(slices.Concat(c.Cond, c.Do), stdin)
	case *syntax.ForClause:
		return sh.forLoop(c, stdin)
	case *syntax.CaseClause:
		var branches []*syntax.Stmt
		for _, item := range c.Items {
			branches = append(branches, item.Stmts...)
		}
		return sh.statements(branches, stdin)
	case *syntax.TimeClause:
		return sh.statement(c.Stmt, stdin)
	case *syntax.CoprocClause:
		sh.statement(c.Stmt, stream{})
	case *syntax.DeclClause:
		sh.assign(c.Args, stdin)
	case *syntax.FuncDecl:
		if c.Name != nil {
			sh.functions[c.Name.Value] = c.Body
		}
	}
	return stream{}
}

// simple walks through a call of a function or program, with its assignments.
func (sh *shell) simple(call *syntax.CallExpr, stdin stream) stream {
	argv := sh.fields(call.Args, stdin)
	sh.assign(call.Assigns, stdin)
	if len(argv) == 0 {
		return stream{}
	}
	name := argv[0]
	if sh.functions[name] != nil && !sh.running[name] {
		return sh.function(name, argv[1:], stdin)
	}
	return sh.call(argv, stdin)
}

// function walks through the body of a function, with args as its parameters.
func (sh *shell) function(name string, args []string, stdin stream) stream {
	if !sh.found.follows(name + "()") {
		sh.found.mayChange = true
		return stream{}
	}
	sh.running[name] = true
	defer delete(sh.running, name)
	outer := sh.params
	sh.params = args
	defer func() { sh.params = outer }()
	return sh.statement(sh.functions[name], stdin)
}

// call notes what one program does with its arguments.
func (sh *shell) call(argv []string, stdin stream) stream {
	if len(argv) == 0 {
		return stream{}
	}
	program := path.Base(argv[0])
	args := argv[1:]
	sh.found.noteArguments(argv)
	if program == unknown { // a variable such as $SUDO, which may start its arguments
		sh.noteCode(argv, program, stdin)
		sh.found.mayChange = true
		return sh.call(args, stdin)
	}
	sh.noteCode(argv, program, stdin)
	if stdout, ok := sh.builtin(program, args, stdin); ok {
		return stdout
	}
	if stdout, ok := sh.launch(program, args, stdin); ok {
		return stdout
	}
	sh.found.power = max(sh.found.power, powerOf(program, args))
	sh.found.remotePower = max(sh.found.remotePower, remotePowerOf(program, args))
	if !observes(program, args) {
		sh.found.mayChange = true
	}
	return sh.filter(program, args, stdin)
}

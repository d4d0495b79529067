package shell

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"syscall"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"
)

// stopped reports whether the remaining statements are to be skipped, after a jump or a kill.
func (sh *shell) stopped() bool { return sh.jump != noJump || sh.Context.Err() != nil }

// setStatus sets the status, unless the shell is already ending with another.
func (sh *shell) setStatus(status int) {
	if !sh.stopped() {
		sh.status = status
	}
}

func statusOf(ok bool) int {
	if ok {
		return 0
	}
	return 1
}

func (sh *shell) stmts(list []*syntax.Stmt) {
	for _, st := range list {
		switch {
		case sh.stopped():
			return
		case st.Background:
			sh.background(st)
		default:
			sh.stmt(st)
		}
	}
}

// succeeds runs statements whose failure is no error.
func (sh *shell) succeeds(list ...*syntax.Stmt) bool {
	tested := sh.tested
	sh.tested = true
	sh.stmts(list)
	sh.tested = tested
	return sh.status == 0
}

// background starts a statement that ends in &.
func (sh *shell) background(st *syntax.Stmt) {
	sub := sh.subshell()
	sub.SetStdin(strings.NewReader(""))
	pid, release := sh.session.register(&sub.Process)
	if sh.jobs == nil {
		sh.jobs = map[int]*job{}
	}
	sh.jobs[pid] = sh.session.start(func() int {
		defer release()
		sub.stmt(st)
		return sub.finish()
	})
	sh.lastJob = pid
	sh.status = 0
}

func (sh *shell) stmt(st *syntax.Stmt) {
	defer func() { sh.depth-- }()
	if !sh.enterLevel() {
		return
	}
	streams := sh.streams
	tested := sh.tested
	sh.tested = tested || st.Negated
	redirected := sh.redirect(st.Redirs)
	if redirected {
		sh.command(st.Cmd)
	}
	if len(st.Redirs) > 0 && !sh.keepStreams {
		sh.streams = streams
	}
	sh.keepStreams = false
	sh.tested = tested
	if st.Negated {
		sh.setStatus(statusOf(sh.status != 0))
	} else if sh.errexit && !tested && sh.status != 0 && !sh.stopped() && (!redirected || failsOnItsOwn(st.Cmd)) {
		sh.jump = jumpExit
	}
}

// failsOnItsOwn reports whether errexit applies to the status of a command. It does not apply to a
// compound command, whose parts errexit has already seen.
func failsOnItsOwn(command syntax.Command) bool {
	switch command := command.(type) {
	case *syntax.BinaryCmd:
		return command.Op == syntax.Pipe || command.Op == syntax.PipeAll
	case *syntax.Block, *syntax.IfClause, *syntax.WhileClause, *syntax.ForClause, *syntax.CaseClause:
		return false
	}
	return true
}

func (sh *shell) command(command syntax.Command) {
	switch command := command.(type) {
	case nil:
		sh.status = 0
	case *syntax.CallExpr:
		sh.simpleCommand(command)
	case *syntax.Block:
		sh.stmts(command.Stmts)
	case *syntax.Subshell:
		sub := sh.subshell()
		sub.stmts(command.Stmts)
		sh.status = sub.finish()
	case *syntax.BinaryCmd:
		if command.Op == syntax.Pipe || command.Op == syntax.PipeAll {
			sh.pipeline(command)
		} else if sh.succeeds(command.X) == (command.Op == syntax.AndStmt) && !sh.stopped() {
			sh.stmt(command.Y)
		}
	case *syntax.IfClause:
		for ; command != nil; command = command.Else {
			if len(command.Cond) == 0 || sh.succeeds(command.Cond...) {
				sh.stmts(command.Then)
				return
			}
		}
		sh.setStatus(0)
	case *syntax.WhileClause:
		sh.loop(command.Do, func() bool { return sh.succeeds(command.Cond...) != command.Until })
	case *syntax.ForClause:
		sh.forLoop(command)
	case *syntax.CaseClause:
		sh.caseClause(command)
	case *syntax.FuncDecl:
		sh.functions[command.Name.Value] = command.Body
		sh.status = 0
	case *syntax.DeclClause:
		sh.declare(command)
	case *syntax.ArithmCmd:
		sh.setStatus(statusOf(sh.arithmetic(command.X) != 0))
	case *syntax.TestClause:
		sh.setStatus(statusOf(sh.extendedTest(command.X)))
	default:
		sh.abort(notSimulated("the command at " + command.Pos().String()))
	}
}

func (sh *shell) pipeline(command *syntax.BinaryCmd) {
	between := newPipe()
	left := sh.subshell()
	right := sh.subshell()
	left.streams[1] = stream{writer: between}
	right.streams[0] = stream{reader: between}
	if command.Op == syntax.PipeAll {
		left.streams[2] = left.streams[1]
	}
	writer := sh.session.start(func() int {
		defer close(between.noWriter)
		left.stmt(command.X)
		return left.finish()
	})
	right.stmt(command.Y)
	sh.status = right.finish()
	close(between.noReader)
	<-writer.done
	if sh.pipefail {
		sh.status = cmp.Or(sh.status, writer.status)
	}
}

// loop runs body for as long as again returns true, and handles break and continue.
func (sh *shell) loop(body []*syntax.Stmt, again func() bool) {
	sh.loops++
	status := 0
	for !sh.stopped() && (again() || sh.stopped()) {
		sh.stmts(body)
		status = sh.status
		if sh.jump != jumpBreak && sh.jump != jumpContinue {
			continue
		}
		sh.loopsToLeave--
		if sh.loopsToLeave > 0 {
			break
		}
		leave := sh.jump == jumpBreak
		sh.jump = noJump
		if leave {
			break
		}
	}
	sh.loops--
	sh.setStatus(status)
}

func (sh *shell) forLoop(clause *syntax.ForClause) {
	switch loop := clause.Loop.(type) {
	case *syntax.CStyleLoop:
		step := loop.Init
		sh.loop(clause.Do, func() bool {
			sh.arithmetic(step)
			step = loop.Post
			return sh.arithmetic(loop.Cond) != 0
		})
	case *syntax.WordIter:
		if clause.Select {
			sh.abort(notSimulated("select"))
			return
		}
		items := sh.params
		if loop.InPos.IsValid() {
			items = sh.fields(loop.Items...)
		}
		sh.loop(clause.Do, func() bool {
			if len(items) == 0 {
				return false
			}
			sh.set(loop.Name.Value, text(items[0]))
			items = items[1:]
			return true
		})
	}
}

func (sh *shell) caseClause(clause *syntax.CaseClause) {
	subject := sh.literal(clause.Word)
	for _, item := range clause.Items {
		if !slices.ContainsFunc(item.Patterns, func(word *syntax.Word) bool { return sh.matches(word, subject) }) {
			continue
		}
		if item.Op != syntax.Break {
			sh.abortOn(notSimulated(item.Op.String()))
		}
		sh.stmts(item.Stmts)
		if len(item.Stmts) > 0 {
			return
		}
		break
	}
	sh.setStatus(0)
}

// simpleCommand runs a command that consists of assignments and words.
func (sh *shell) simpleCommand(call *syntax.CallExpr) {
	sh.substitution = 0
	argv := sh.fields(call.Args...)
	if len(argv) == 0 {
		for _, assign := range call.Assigns {
			sh.set(assign.Name.Value, text(sh.assignedValue(assign)))
		}
		sh.setStatus(sh.substitution)
		return
	}
	saved := map[string]expand.Variable{}
	defer sh.restore(saved)
	for _, assign := range call.Assigns {
		if _, ok := saved[assign.Name.Value]; !ok {
			saved[assign.Name.Value] = sh.vars[assign.Name.Value]
		}
		sh.set(assign.Name.Value, exported(sh.assignedValue(assign)))
	}
	if sh.stopped() {
		return
	}
	sh.session.Observe(sh.Files.User, argv)
	if sh.xtrace {
		fmt.Fprintln(sh.Stderr(), "+", strings.Join(argv, " "))
	}
	if body, ok := sh.functions[argv[0]]; ok {
		sh.callFunction(body, argv[1:])
	} else {
		sh.status = sh.call(argv)
	}
}

func (sh *shell) callFunction(body *syntax.Stmt, args []string) {
	params := sh.params
	shadowed := sh.shadowed
	sh.params = args
	sh.shadowed = map[string]expand.Variable{}
	sh.stmt(body)
	if sh.jump == jumpReturn {
		sh.jump = noJump
	}
	sh.restore(sh.shadowed)
	sh.params = params
	sh.shadowed = shadowed
}

// call runs a built-in or a program.
func (sh *shell) call(argv []string) int {
	if builtin := builtinNamed(argv[0]); builtin != nil {
		return builtin(sh, argv[1:])
	}
	program, ok := Builtins[argv[0]]
	if !ok {
		return sh.child().Exec(argv...)
	}
	p := sh.Process
	p.Args = argv
	status := program(&p)
	if status == statusSignalled+int(syscall.SIGPIPE) {
		sh.jump = jumpExit // the signal would have hit the shell itself
	}
	return status
}

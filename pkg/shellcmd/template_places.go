package shellcmd

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/clusterctl/clusterctl/pkg/internal/lazy"
	"mvdan.cc/sh/v3/syntax"
)

// placeSlots finds out how each value has to be written, and where only a plain one is safe.
func (t *Template) placeSlots(stdin []byte) error {
	found := analyse(t.argv, scriptOn(stdin))
	t.placeInArguments(found)
	if hasMarker(found.outerScript) && slices.Contains(t.argv, found.outerScript) {
		if err := t.placeInScript(found); err != nil {
			return err
		}
	} else {
		found.readAsCode(found.outerScript)
	}

	var err error
	for _, code := range found.code {
		t.eachSlot(code, func(s *slot, offset int) {
			s.restrict(readAgain)
			before, after := code[:offset], code[offset+len(string(firstMarker)):]
			isDescriptor := endsInSeparator().MatchString(before) && strings.IndexAny(after, "<>") == 0
			if isDescriptor || endsInVariable().MatchString(before) {
				err = fmt.Errorf("{%s} touches a variable or a redirection in text that is read as code; "+
					"put a space after it, or write the variable as ${NAME}", s.key)
			}
		})
	}
	return err
}

var (
	endsInVariable  = lazy.Regexp(`\$[A-Za-z_]\w*$`)
	endsInSeparator = lazy.Regexp(`(^|[\s;&|(])\d*$`)
)

// A placer walks through the script of the outermost sh -c.
type placer struct {
	*Template
	found  *findings
	script string
	// path leads from the root of the script to the current node.
	path []syntax.Node
	// placed has the slots that the walk has come across.
	placed map[*slot]bool
	// storers are the commands that put their arguments into variables: the functions so far, and set.
	storers []string
	err     error
}

func (t *Template) placeInScript(found *findings) error {
	p := &placer{Template: t, found: found, script: found.outerScript, placed: map[*slot]bool{}}
	p.storers = []string{"set"}
	parser := syntax.NewParser(syntax.Variant(syntax.LangBash), syntax.KeepComments(true))
	file, err := parser.Parse(strings.NewReader(p.script), "")
	if err != nil {
		// The parser's words are left out, since they quote the script.
		where := ""
		if parseErr, ok := errors.AsType[syntax.ParseError](err); ok {
			where = fmt.Sprintf(" in line %d", parseErr.Pos.Line())
		}
		return fmt.Errorf("no value can be filled in safely, since the script has a syntax error%s; "+
			"if a placeholder is the cause, set a variable to it first", where)
	}
	syntax.Walk(file, p.visit)
	t.eachSlot(p.script, func(s *slot, _ int) {
		if !p.placed[s] {
			p.reject(s)
		}
	})
	for i := range t.slots {
		s := &t.slots[i]
		isArgument := !p.placed[s]
		if found.evaluates && (s.isPassedOn || isArgument) {
			s.restrict(mayBeEvaluated)
		}
	}
	return p.err
}

// reject refuses a slot whatever its value is.
func (p *placer) reject(s *slot) {
	p.err = fmt.Errorf("{%s} stands where the shell wants a name of its own, so it cannot be text; "+
		"use a fixed name there", s.key)
}

func (p *placer) visit(node syntax.Node) bool {
	if node == nil {
		p.path = p.path[:len(p.path)-1]
		return true
	}
	p.path = append(p.path, node)
	switch n := node.(type) {
	case *syntax.Comment:
		p.eachSlot(n.Text, func(s *slot, _ int) {
			p.placed[s] = true
			s.quoting = untouched
		})
	case *syntax.Lit:
		p.placeAll(n.Value)
		if p.isArithmetic() && strings.ContainsFunc(n.Value, isNameLetter) {
			p.found.evaluates = true
		}
	case *syntax.SglQuoted:
		p.placeAll(n.Value)
	case *syntax.ParamExp:
		// The prompt expansion of bash runs commands, and so does an index that a value holds.
		isIndirect := n.Excl || n.Exp != nil && n.Exp.Op == syntax.OtherParamOps
		if isIndirect || p.isArithmetic() || p.isOperandOf("eval") {
			p.found.evaluates = true
		}
	case *syntax.CmdSubst:
		// The analysis does not expand every word, so it may have missed this command.
		newShell(p.found, nil).statements(n.Stmts, stream{})
		if p.isArithmetic() {
			p.found.evaluates = true
		}
	case *syntax.FuncDecl:
		if n.Name != nil {
			p.storers = append(p.storers, n.Name.Value)
		}
	case *syntax.DeclClause:
		if slices.ContainsFunc(n.Args, isOption) {
			p.found.evaluates = true // declare -i makes arithmetic of each assignment
		}
	}
	return true
}

func isNameLetter(r rune) bool { return r == '_' || 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' }

func isOption(a *syntax.Assign) bool {
	return a.Naked && a.Value != nil && strings.HasPrefix(a.Value.Lit(), "-")
}

// placeAll places the slots in the text of the current node.
func (p *placer) placeAll(text string) {
	p.eachSlot(text, func(s *slot, offset int) {
		p.placed[s] = true
		s.quoting = p.quoting()
		p.heedSurroundings(s)

		before := text[:offset]
		backslashes := len(before) - len(strings.TrimRight(before, `\`))
		isEscaped := backslashes%2 == 1
		marker := text[offset : offset+len(string(firstMarker))]
		scriptBefore, _, _ := strings.Cut(p.script, marker)
		followsVariable := endsInVariable().MatchString(strings.ReplaceAll(scriptBefore, "\\\n", ""))
		switch {
		case isEscaped && s.quoting == inWord:
			s.quoting = untouched
		case isEscaped && (s.quoting == inDoubleQuotes || s.quoting == inDocument):
			s.prefix = `\`
		case followsVariable && s.quoting == inDoubleQuotes:
			s.prefix = `""`
		case followsVariable && s.quoting == inDocument:
			s.prefix = `${0:+}` // expands to nothing
		case (isEscaped || followsVariable) && s.quoting == asItIs && s.hazard != nil:
			p.reject(s)
		}
	})
}

// innermost returns the part of the path that lies within the nearest statement. A command
// substitution starts afresh, whatever quotes are around it.
func (p *placer) innermost() []syntax.Node {
	for i, node := range slices.Backward(p.path) {
		if _, isStatement := node.(*syntax.Stmt); isStatement {
			return p.path[i:]
		}
	}
	return p.path
}

// isArithmetic reports whether the shell evaluates the current node as a number.
func (p *placer) isArithmetic() bool {
	path := p.innermost()
	for i, node := range path[:len(path)-1] {
		child := path[i+1]
		switch n := node.(type) {
		case *syntax.ArithmExp, *syntax.ArithmCmd, *syntax.LetClause, *syntax.CStyleLoop:
			return true
		case *syntax.BinaryTest:
			if slices.Contains([]string{"-eq", "-ne", "-lt", "-le", "-gt", "-ge"}, n.Op.String()) {
				return true
			}
		case *syntax.Assign:
			if child == n.Index {
				return true
			}
		case *syntax.ArrayElem:
			if child == n.Index {
				return true
			}
		case *syntax.ParamExp:
			if child == n.Index || n.Slice != nil && (child == n.Slice.Offset || child == n.Slice.Length) {
				return true
			}
		}
	}
	return false
}

// isOperandOf reports whether the current node is part of a call of one of the commands.
func (p *placer) isOperandOf(commands ...string) bool {
	return slices.ContainsFunc(p.innermost(), func(node syntax.Node) bool {
		call, isCall := node.(*syntax.CallExpr)
		return isCall && len(call.Args) > 0 && slices.Contains(commands, call.Args[0].Lit())
	})
}

// quoting returns how a value is written within the current node.
func (p *placer) quoting() quoting {
	if p.isArithmetic() {
		return inArithmetic
	}
	quoting := inWord
	path := p.innermost()
	for i, node := range path {
		switch n := node.(type) {
		case *syntax.ParamExp, *syntax.ExtGlob:
			return asItIs
		case *syntax.DblQuoted:
			quoting = inDoubleQuotes
		case *syntax.SglQuoted:
			quoting = inSingleQuotes
		case *syntax.Redirect:
			if path[i+1] != n.Hdoc {
				continue
			}
			quoting = inDocument
			if delimiter := n.Word.Lit(); delimiter == "" || strings.Contains(delimiter, `\`) {
				quoting = asItIs // a quoted delimiter turns expansion off
			}
		}
	}
	return quoting
}

// heedSurroundings notes what the nodes around a slot demand of its value.
func (p *placer) heedSurroundings(s *slot) {
	for i, node := range p.path[:len(p.path)-1] {
		child := p.path[i+1]
		switch n := node.(type) {
		case *syntax.CmdSubst:
			s.isPassedOn = true
			if n.Backquotes {
				s.restrict(inBackquotes)
			}
		case *syntax.Assign:
			s.isPassedOn = true
			if n.Naked {
				s.restrict(inOtherPlace)
			}
		case *syntax.WordIter, *syntax.ProcSubst:
			s.isPassedOn = true
		case *syntax.BinaryCmd:
			if child == n.X && (n.Op == syntax.Pipe || n.Op == syntax.PipeAll) {
				s.isPassedOn = true
			}
		case *syntax.ParamExp, *syntax.ExtGlob:
			s.restrict(inOtherPlace)
		case *syntax.UnaryTest:
			if n.Op == syntax.TsVarSet {
				s.restrict(inOtherPlace)
			}
		case *syntax.FuncDecl:
			if child == n.Name {
				p.reject(s)
			}
		case *syntax.Redirect:
			p.heedRedirection(s, n, child)
		}
	}
	if quoted, ok := p.path[len(p.path)-1].(*syntax.SglQuoted); ok && quoted.Dollar {
		s.restrict(inOtherPlace) // shells differ in how they read $'...'
	}
	if p.isOperandOf(p.storers...) || p.isOperandOf("printf") && strings.Contains(p.script, "printf -v") {
		s.isPassedOn = true
	}
	if p.isOperandOf("read", "unset", "getopts", "mapfile") {
		s.restrict(inOtherPlace) // bash evaluates an index in the name of a variable
	}
}

// heedRedirection is heedSurroundings for a slot within the child of a redirection.
func (p *placer) heedRedirection(s *slot, r *syntax.Redirect, child syntax.Node) {
	switch {
	case child == r.Hdoc:
		s.isPassedOn = true
		s.delimiters = append(s.delimiters, newShell(p.found, nil).literal(r.Word, stream{}))
	case r.Op == syntax.Hdoc || r.Op == syntax.DashHdoc:
		p.reject(s)
	case r.Op == syntax.WordHdoc:
		s.isPassedOn = true
	case r.Op == syntax.DplOut || r.Op == syntax.DplIn:
		s.restrict(inOtherPlace) // bash expands this word twice
	}
}

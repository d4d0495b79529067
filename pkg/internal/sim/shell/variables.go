package shell

import (
	"fmt"
	"strconv"
	"strings"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"
)

const (
	maxVarBytes = 32 << 20
	varOverhead = 128
)

func text(value string) expand.Variable {
	return expand.Variable{Set: true, Kind: expand.String, Str: value}
}

func exported(value string) expand.Variable {
	variable := text(value)
	variable.Exported = true
	return variable
}

// Get implements [expand.Environ].
func (sh *shell) Get(name string) expand.Variable {
	switch name {
	case "@", "*":
		return expand.Variable{Set: true, Kind: expand.Indexed, List: append([]string{}, sh.params...)}
	case "#":
		return text(strconv.Itoa(len(sh.params)))
	case "?":
		return text(strconv.Itoa(sh.status))
	case "$":
		return text(strconv.Itoa(sh.pid))
	case "0":
		return text(sh.Args[0])
	}
	if name == "!" && sh.lastJob != 0 {
		return text(strconv.Itoa(sh.lastJob))
	}
	// Without an answer for ~user, the real machine's accounts would be searched.
	if account, ok := strings.CutPrefix(name, "HOME "); ok {
		for _, user := range sh.Users() {
			if user.Name == account {
				return text(user.Home)
			}
		}
		return text("~" + account)
	}
	if variable, ok := sh.vars[name]; ok {
		return variable
	}
	if n, err := strconv.Atoi(name); err == nil && n >= 1 && n <= len(sh.params) {
		return text(sh.params[n-1])
	}
	return expand.Variable{}
}

// Each implements [expand.Environ].
func (sh *shell) Each(yield func(string, expand.Variable) bool) {
	for name, variable := range sh.vars {
		if !yield(name, variable) {
			return
		}
	}
}

// Set implements [expand.WriteEnviron].
func (sh *shell) Set(name string, variable expand.Variable) error {
	old, existed := sh.vars[name]
	if old.ReadOnly {
		return fmt.Errorf("%s: is read only", name)
	}
	if variable.Kind == expand.Indexed || variable.Kind == expand.Associative {
		return notSimulated("an array")
	}
	sh.varBytes += len(variable.Str) - len(old.Str)
	if !existed {
		sh.varBytes += len(name) + varOverhead
	}
	if sh.varBytes > maxVarBytes {
		return fmt.Errorf("the variables take more than %d MiB", maxVarBytes>>20)
	}
	variable.Exported = variable.Exported || old.Exported
	sh.vars[name] = variable
	return nil
}

// restore undoes assignments that were only for a command or a function.
func (sh *shell) restore(saved map[string]expand.Variable) {
	for name, variable := range saved {
		sh.varBytes += len(variable.Str) - len(sh.vars[name].Str)
		sh.vars[name] = variable
	}
}

func (sh *shell) set(name string, variable expand.Variable) { sh.abortOn(sh.Set(name, variable)) }

// child returns the process for a program that the shell starts.
func (sh *shell) child() *Process {
	p := sh.Process
	p.Env = make(map[string]string, len(sh.vars))
	for name, variable := range sh.vars {
		if variable.Exported && variable.Set {
			p.Env[name] = variable.Str
		}
	}
	return &p
}

func (sh *shell) assignedValue(assign *syntax.Assign) string {
	if assign.Array != nil || assign.Index != nil {
		sh.abortOn(notSimulated("an array"))
	}
	var value string
	if assign.Value != nil {
		var err error
		value, err = expand.AssignValue(sh.expansion(), assign.Value)
		sh.abortOn(err)
	}
	if assign.Append {
		return sh.vars[assign.Name.Value].Str + value
	}
	return value
}

// declare runs export, readonly and local.
func (sh *shell) declare(clause *syntax.DeclClause) {
	kind := clause.Variant.Value
	inFunction := sh.shadowed != nil
	supported := kind == "export" || kind == "readonly" || (kind == "local" && inFunction)
	if !supported || len(clause.Args) == 0 {
		sh.abort(notSimulated("this use of " + kind))
		return
	}
	declareOne := func(name, value string, hasValue bool) {
		if !syntax.ValidName(name) {
			sh.abortOn(fmt.Errorf("%s: %s: bad variable name", kind, name))
			return
		}
		variable := sh.vars[name]
		if _, saved := sh.shadowed[name]; kind == "local" && !saved {
			sh.shadowed[name] = variable
		}
		if hasValue {
			variable = text(value)
		}
		variable.Exported = kind == "export"
		variable.ReadOnly = kind == "readonly"
		sh.set(name, variable)
	}
	for _, assign := range clause.Args {
		if assign.Name != nil {
			declareOne(assign.Name.Value, sh.assignedValue(assign), !assign.Naked)
			continue
		}
		for _, field := range sh.fields(assign.Value) {
			declareOne(strings.Cut(field, "="))
		}
	}
	sh.setStatus(0)
}

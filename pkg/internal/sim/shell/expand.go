package shell

import (
	"errors"
	"io"
	"io/fs"
	"regexp"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/pattern"
	"mvdan.cc/sh/v3/syntax"
)

func notSimulated(what string) error { return errors.New(what + " is not simulated") }

// abortOn ends the shell if err is not nil, unless the shell is ending already.
func (sh *shell) abortOn(err error) {
	if err != nil && !sh.stopped() {
		sh.abort(err)
	}
}

// expansion returns the settings with which package expand works for this shell.
func (sh *shell) expansion() *expand.Config {
	config := &expand.Config{Env: sh, NoUnset: sh.nounset, CmdSubst: sh.substitute, ProcSubst: refuseProcSubst}
	if !sh.noglob {
		config.ReadDir2 = sh.readDir
	}
	return config
}

func refuseProcSubst(*syntax.ProcSubst) (string, error) {
	return "", notSimulated("process substitution")
}

// substitute runs the command of $(...), and writes its output to w.
func (sh *shell) substitute(w io.Writer, command *syntax.CmdSubst) error {
	output := newSharedWriter(w)
	defer output.close()
	sub := sh.subshell()
	sub.streams[1] = stream{writer: output}
	list := command.Stmts
	if len(list) == 1 && list[0].Cmd == nil && len(list[0].Redirs) == 1 && list[0].Redirs[0].Op == syntax.RdrIn {
		sub.status = sub.child().Exec("cat", "--", sub.literal(list[0].Redirs[0].Word))
	} else {
		sub.stmts(list)
	}
	sh.substitution = sub.finish()
	return sh.Context.Err()
}

func (sh *shell) readDir(name string) ([]fs.DirEntry, error) {
	if err := sh.Context.Err(); err != nil {
		return nil, err
	}
	infos, err := sh.Files.ReadDir(name)
	entries := make([]fs.DirEntry, len(infos))
	for i, info := range infos {
		entries[i] = fs.FileInfoToDirEntry(info)
	}
	return entries, err
}

func (sh *shell) fields(words ...*syntax.Word) []string {
	fields, err := expand.Fields(sh.expansion(), words...)
	sh.abortOn(err)
	return fields
}

func (sh *shell) literal(word *syntax.Word) string {
	value, err := expand.Literal(sh.expansion(), word)
	sh.abortOn(err)
	return value
}

// arithmetic evaluates an expression. A missing expression is true, as in "for ((;;))".
func (sh *shell) arithmetic(expr syntax.ArithmExpr) int {
	if expr == nil {
		return 1
	}
	n, err := expand.Arithm(sh.expansion(), expr)
	sh.abortOn(err)
	return n
}

// matches reports whether subject matches the pattern in word.
func (sh *shell) matches(word *syntax.Word, subject string) bool {
	glob, err := expand.Pattern(sh.expansion(), word)
	sh.abortOn(err)
	expr, err := pattern.Regexp(escapeBytes(glob), pattern.EntireString)
	if err != nil {
		return glob == subject
	}
	matched, err := regexp.MatchString(expr, escapeBytes(subject))
	sh.abortOn(err)
	return matched
}

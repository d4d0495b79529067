package shell

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strconv"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"github.com/clusterctl/clusterctl/pkg/internal/sim/vfs"
)

func test(p *Process) int {
	args := p.Args[1:]
	if strings.HasSuffix(p.Args[0], "[") {
		if len(args) == 0 || args[len(args)-1] != "]" {
			p.Fail(errors.New("missing ]"))
			return StatusUsage
		}
		args = args[:len(args)-1]
	}
	holds, err := p.condition(args)
	if err != nil {
		p.Fail(err)
		return StatusUsage
	}
	return statusOf(holds)
}

// condition evaluates the arguments of test.
func (p *Process) condition(args []string) (bool, error) {
	operator := slices.Index(args, "-o")
	if operator < 0 {
		operator = slices.Index(args, "-a")
	}
	switch {
	case len(args) < 2:
		return len(args) == 1 && args[0] != "", nil
	case len(args) == 3 && comparisons[args[1]] != nil:
		return compare(args[0], args[1], args[2])
	case operator > 0 && !slices.Contains(args, "("):
		left, err := p.condition(args[:operator])
		if err != nil || left == (args[operator] == "-o") {
			return left, err
		}
		return p.condition(args[operator+1:])
	case args[0] == "!":
		holds, err := p.condition(args[1:])
		return !holds, err
	case len(args) == 2:
		return p.unaryCondition(args[0], args[1])
	}
	return false, notSimulated("the condition " + strings.Join(args, " "))
}

// comparisons gives the results of [cmp.Compare] for which each operator holds.
var comparisons = map[string][]int{
	"=": {0}, "==": {0}, "!=": {-1, 1}, "<": {-1}, ">": {1},
	"-eq": {0}, "-ne": {-1, 1}, "-lt": {-1}, "-le": {-1, 0}, "-gt": {1}, "-ge": {0, 1},
}

func compare(left, op, right string) (bool, error) {
	if comparisons[op] == nil {
		return false, notSimulated("the operator " + op)
	}
	order := cmp.Compare(left, right)
	if op[0] == '-' {
		x, errX := strconv.Atoi(strings.TrimSpace(left))
		y, errY := strconv.Atoi(strings.TrimSpace(right))
		if errX != nil || errY != nil {
			return false, fmt.Errorf("%s %s %s: integer expression expected", left, op, right)
		}
		order = cmp.Compare(x, y)
	}
	return slices.Contains(comparisons[op], order), nil
}

// fileTypes holds the type of file that each operator tests for.
var fileTypes = map[string]fs.FileMode{
	"-f": 0,
	"-d": fs.ModeDir,
	"-c": fs.ModeDevice | fs.ModeCharDevice,
	"-b": fs.ModeDevice,
	"-p": fs.ModeNamedPipe,
	"-S": fs.ModeSocket,
}

func (p *Process) unaryCondition(op, arg string) (bool, error) {
	switch op {
	case "-n":
		return arg != "", nil
	case "-z":
		return arg == "", nil
	case "-t":
		return false, nil
	case "-L", "-h":
		info, err := p.Files.Lstat(arg)
		return err == nil && info.IsLink(), nil
	case "-r":
		return p.Files.Access(arg, vfs.Read) == nil, nil
	case "-w":
		return p.Files.Access(arg, vfs.Write) == nil, nil
	case "-x":
		return p.Files.Access(arg, vfs.Execute) == nil, nil
	case "-e", "-s":
		info, err := p.Files.Stat(arg)
		return err == nil && (op == "-e" || info.Size() > 0), nil
	}
	want, ok := fileTypes[op]
	if !ok {
		return false, notSimulated("the operator " + op)
	}
	info, err := p.Files.Stat(arg)
	return err == nil && info.Mode().Type() == want, nil
}

// extendedTest evaluates what stands in [[ ]].
func (sh *shell) extendedTest(expr syntax.TestExpr) bool {
	var holds bool
	var err error
	switch expr := expr.(type) {
	case *syntax.Word:
		return sh.literal(expr) != ""
	case *syntax.ParenTest:
		return sh.extendedTest(expr.X)
	case *syntax.UnaryTest:
		if expr.Op == syntax.TsNot {
			return !sh.extendedTest(expr.X)
		}
		holds, err = sh.unaryCondition(expr.Op.String(), sh.literal(expr.X.(*syntax.Word)))
	case *syntax.BinaryTest:
		switch expr.Op {
		case syntax.AndTest:
			return sh.extendedTest(expr.X) && sh.extendedTest(expr.Y)
		case syntax.OrTest:
			return sh.extendedTest(expr.X) || sh.extendedTest(expr.Y)
		case syntax.TsMatch, syntax.TsMatchShort, syntax.TsNoMatch:
			subject := sh.literal(expr.X.(*syntax.Word))
			matched := sh.matches(expr.Y.(*syntax.Word), subject)
			if expr.Op == syntax.TsNoMatch {
				return !matched
			}
			return matched
		}
		left := sh.literal(expr.X.(*syntax.Word))
		right := sh.literal(expr.Y.(*syntax.Word))
		holds, err = compare(left, expr.Op.String(), right)
	}
	sh.abortOn(err)
	return holds
}

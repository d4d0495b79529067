// Package coreutils simulates the common programs that work alike on every host.
// Each takes the options that people use most, and refuses the others by name.
package coreutils

import (
	"fmt"
	"io"
	"maps"

	"github.com/clusterctl/clusterctl/pkg/internal/sim/shell"
)

// Programs holds the programs by name. An entry gives the program's options, the
// fewest and the most operands that it takes, and its main function.
var Programs = map[string]shell.Program{
	"sh":   shell.Sh,
	"bash": shell.Sh,

	"env":     command("+ i,ignore-environment u,unset=", 0, shell.Many, env),
	"timeout": command("+ k,kill-after=", 2, shell.Many, timeout),
	"sleep":   command("", 1, 1, sleep),
	"xargs":   command("+ 0,null r,no-run-if-empty n,max-args=", 0, shell.Many, xargs),
	"date":    command("u,utc", 0, 1, date),
	"id":      command("u,user g,group n,name", 0, 1, id),
	"whoami":  command("", 0, 0, whoami),
	"getent":  command("", 1, shell.Many, getent),

	"cat":       command("", 0, shell.Many, cat),
	"head":      withBareCount(command("n,lines= c,bytes=", 0, shell.Many, head)),
	"tail":      withBareCount(command("n,lines= c,bytes=", 0, shell.Many, tail)),
	"dd":        command("", 0, shell.Many, dd),
	"wc":        command("l,lines w,words c,bytes", 0, shell.Many, wc),
	"tee":       command("a,append", 0, shell.Many, tee),
	"sha256sum": command("z,zero", 0, shell.Many, sha256sum),
	"seq":       command("", 1, 3, seq),
	"yes":       command("", 0, shell.Many, yes),
	"grep":      command("E F a i v c q n l o w x h H e= m=", 0, shell.Many, grep),
	"sort":      command("n,numeric-sort r,reverse u,unique", 0, shell.Many, sort),
	"uniq":      command("c,count d,repeated", 0, 1, uniq),
	"cut":       command("d,delimiter= f,fields= c,b,characters=", 0, shell.Many, cut),
	"tr":        command("d,delete s,squeeze-repeats", 1, 2, tr),

	"ls":       command("1 l a,all A d,directory", 0, shell.Many, ls),
	"stat":     command("c,format=", 1, shell.Many, stat),
	"mkdir":    command("p,parents m,mode=", 1, shell.Many, mkdir),
	"rm":       command("r,R,recursive f,force no-preserve-root", 0, shell.Many, rm),
	"mv":       command("f,force T,no-target-directory", 2, shell.Many, mv),
	"cp":       command(cpOptions, 2, shell.Many, cp),
	"ln":       command("s,symbolic f,force T,no-target-directory", 2, shell.Many, ln),
	"readlink": command("f,canonicalize", 1, shell.Many, readlink),
	"touch":    command("", 1, shell.Many, touch),
	"mktemp":   command("d,directory p=", 0, 1, mktemp),
	"chmod":    command("R,recursive", 2, shell.Many, chmod),
	"chown":    command("R,recursive h,no-dereference", 2, shell.Many, chown),
}

func init() { maps.Copy(Programs, shell.Builtins) }

// A mainFunc runs a program whose arguments have been parsed, and returns its exit status.
type mainFunc func(*shell.Process, shell.Flags) int

// command returns a program that parses its arguments as [shell.Process.Flags] does.
func command(spec string, minOperands, maxOperands int, main mainFunc) shell.Program {
	return func(p *shell.Process) int {
		flags, ok := p.Flags(spec, minOperands, maxOperands)
		if !ok {
			return shell.StatusUsage
		}
		return main(p, flags)
	}
}

// forEach calls do for each operand, and returns the program's status. It reports an operand that
// fails, and goes on with the next.
func forEach(p *shell.Process, operands []string, do func(operand string) error) int {
	status := 0
	for _, operand := range operands {
		if err := do(operand); err != nil {
			status = p.Fail(err)
		}
	}
	return status
}

// forEachInput is like forEach for the files to read, which are stdin if none is named.
func forEachInput(p *shell.Process, names []string, do func(name string, r io.Reader) error) int {
	if len(names) == 0 {
		names = []string{"-"}
	}
	return forEach(p, names, func(name string) error {
		r, err := p.Open(name)
		if err != nil {
			return err
		}
		return do(name, r)
	})
}

// maxHeld is how much input a program keeps in memory.
const maxHeld = 16 << 20

func readAll(r io.Reader) (string, error) {
	data, err := io.ReadAll(io.LimitReader(r, maxHeld+1))
	if len(data) > maxHeld {
		return "", fmt.Errorf("more than %d MiB of input is not simulated", maxHeld>>20)
	}
	return string(data), err
}

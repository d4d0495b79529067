// Package coreutils simulates the common programs that work alike on every host.
// Each takes the options that people use most, and refuses the others by name.
package coreutils

import (
	"maps"

	"github.com/clusterctl/clusterctl/pkg/internal/sim/shell"
)

// Programs holds them by name.
var Programs = map[string]shell.Program{
	"sh": shell.Sh, "bash": shell.Sh,

	"env":     command("+ i,ignore-environment u,unset=", 0, shell.Many, env),
	"timeout": command("+ k,kill-after=", 2, shell.Many, timeout),
	"sleep":   command("", 1, 1, sleep),
	"xargs":   command("+ 0,null r,no-run-if-empty n,max-args=", 0, shell.Many, xargs),
	"date":    command("u,utc", 0, 1, date),
	"id":      command("u,user g,group n,name", 0, 1, id),
	"whoami":  command("", 0, 0, whoami),
	"getent":  command("", 1, shell.Many, getent),
}

func init() { maps.Copy(Programs, shell.Builtins) }

// command returns a program that parses its arguments as [shell.Process.Flags] does.
func command(spec string, minOperands, maxOperands int, main func(*shell.Process, shell.Flags) int) shell.Program {
	return func(p *shell.Process) int {
		flags, ok := p.Flags(spec, minOperands, maxOperands)
		if !ok {
			return shell.StatusUsage
		}
		return main(p, flags)
	}
}

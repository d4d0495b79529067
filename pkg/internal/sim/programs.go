package sim

import (
	"github.com/clusterctl/clusterctl/pkg/internal/sim/coreutils"
	"github.com/clusterctl/clusterctl/pkg/internal/sim/shell"
)

// program returns what an executable file of the host runs.
func (h *Host) program(name string) shell.Program {
	if program, ok := h.installed.Load(name); ok {
		return program.(shell.Program)
	}
	if program, ok := systemPrograms[name]; ok {
		return func(p *shell.Process) int { return program(h, p) }
	}
	if name == sftpServerPath {
		return sftpServer
	}
	return coreutils.Programs[name]
}

// systemPrograms holds the programs that describe the host or act on it.
// Programs that need only files and streams belong in package coreutils.
var systemPrograms map[string]func(*Host, *shell.Process) int

// The map is filled in init to avoid an initialization cycle: a reboot starts a
// server, which looks programs up in the map.
func init() {
	systemPrograms = map[string]func(*Host, *shell.Process) int{
		"df":         (*Host).df,
		"dmesg":      (*Host).dmesg,
		"slurmd":     (*Host).slurmd,
		"stat":       (*Host).stat,
		"free":       (*Host).free,
		"hostname":   (*Host).hostname,
		"journalctl": (*Host).journalctl,
		"nproc":      (*Host).nproc,
		"reboot":     (*Host).rebootProgram,
		"rpm":        (*Host).rpm,
		"setsid":     (*Host).setsid,
		"sudo":       (*Host).sudo,
		"systemctl":  (*Host).systemctl,
		"uname":      (*Host).uname,
		"uptime":     (*Host).uptime,
	}
}

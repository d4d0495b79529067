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

// systemPrograms are those that tell of the host or act on it.
var systemPrograms map[string]func(*Host, *shell.Process) int

// An initializer would be a cycle, since a reboot starts a server that runs programs.
func init() {
	systemPrograms = map[string]func(*Host, *shell.Process) int{
		"uname": (*Host).uname, "hostname": (*Host).hostname, "uptime": (*Host).uptime, "nproc": (*Host).nproc,
		"free": (*Host).free, "df": (*Host).df, "rpm": (*Host).rpm,
		"sudo": (*Host).sudo, "reboot": (*Host).rebootProgram, "systemctl": (*Host).systemctl, "setsid": (*Host).setsid,
	}
}

package sim

import (
	"slices"
	"strings"

	"github.com/clusterctl/clusterctl/pkg/internal/sim/shell"
	"github.com/clusterctl/clusterctl/pkg/internal/sim/vfs"
)

const needsRoot = "Access denied: only root may do that"

func (h *Host) rebootProgram(p *shell.Process) int {
	if _, ok := p.Flags("f,force", 0, 0); !ok {
		return shell.StatusUsage
	}
	return h.requestReboot(p)
}

// requestReboot reboots the host if the process runs as root.
func (h *Host) requestReboot(p *shell.Process) int {
	if p.Files.User != vfs.Root {
		return p.Failf(needsRoot)
	}
	h.Record("reboot", "")
	h.reboot(p.SessionDone())
	return 0
}

var services = []string{"chronyd", "munge", "slurmd", "sshd"}

func (h *Host) systemctl(p *shell.Process) int {
	flags, ok := p.Flags("q,quiet no-pager no-block", 1, shell.Many)
	if !ok {
		return 1
	}
	verb := flags.Operands[0]
	units := flags.Operands[1:]
	switch {
	case verb == "reboot":
		return h.requestReboot(p)
	case verb == "is-system-running":
		return p.Printf("running\n")
	case !slices.Contains([]string{"is-active", "is-enabled", "status", "start", "stop", "restart"}, verb) || len(units) == 0:
		return p.Failf("only is-active, is-enabled, status, start, stop and restart of a unit, " +
			"is-system-running and reboot are simulated")
	}
	status := 0
	for _, unit := range units {
		name := strings.TrimSuffix(unit, ".service")
		status = max(status, h.controlService(p, flags, verb, name))
	}
	return status
}

// controlService applies a verb of systemctl to one unit, and returns the exit status for that unit.
func (h *Host) controlService(p *shell.Process, flags shell.Flags, verb, unit string) int {
	const (
		statusInactive = 3
		statusNoUnit   = 4
	)
	state := "active"
	status := 0
	known := slices.Contains(services, unit)
	if _, stopped := h.stopped.Load(unit); stopped || !known {
		state = "inactive"
		status = statusInactive
	}
	switch {
	case verb == "is-active" && flags.Has("q"):
	case verb == "is-active":
		p.Printf("%s\n", state)
	case !known:
		p.Failf("Unit %s.service could not be found.", unit)
		return statusNoUnit
	case verb == "is-enabled":
		return p.Printf("enabled\n")
	case verb == "status":
		p.Printf("* %s.service\n     Loaded: loaded\n     Active: %s\n", unit, state)
	case p.Files.User != vfs.Root:
		return p.Failf(needsRoot)
	default:
		h.Record(verb, unit)
		if verb == "stop" {
			h.stopped.Store(unit, true)
		} else {
			h.stopped.Delete(unit)
		}
		return 0
	}
	return status
}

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
	return h.rebootFor(p)
}

func (h *Host) rebootFor(p *shell.Process) int {
	if p.Files.User != vfs.Root {
		return p.Failf(needsRoot)
	}
	h.Record("reboot", "")
	h.reboot(p.SessionDone())
	return 0
}

var services = []string{"chronyd", "munge", "slurmd", "sshd"}

func (h *Host) systemctl(p *shell.Process) (status int) {
	flags, ok := p.Flags("q,quiet no-pager no-block", 1, shell.Many)
	if !ok {
		return 1
	}
	switch verb, units := flags.Operands[0], flags.Operands[1:]; {
	case verb == "reboot":
		return h.rebootFor(p)
	case verb == "is-system-running":
		return p.Printf("running\n")
	case !slices.Contains([]string{"is-active", "status", "start", "stop", "restart"}, verb) || len(units) == 0:
		return p.Failf("only is-active, status, start, stop and restart of a unit, is-system-running and reboot are simulated")
	default:
		for _, unit := range units {
			status = max(status, h.controlService(p, verb, strings.TrimSuffix(unit, ".service"), flags.Has("q")))
		}
	}
	return status
}

func (h *Host) controlService(p *shell.Process, verb, unit string, quiet bool) int {
	const statusInactive, statusNoUnit = 3, 4
	state := "active"
	status := 0
	known := slices.Contains(services, unit)
	if _, stopped := h.stopped.Load(unit); stopped || !known {
		state = "inactive"
		status = statusInactive
	}
	switch {
	case verb == "is-active" && quiet:
	case verb == "is-active":
		p.Printf("%s\n", state)
	case !known:
		p.Failf("Unit %s.service could not be found.", unit)
		return statusNoUnit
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

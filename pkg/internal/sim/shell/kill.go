package shell

import (
	"maps"
	"slices"
	"strconv"
	"strings"
	"syscall"
)

var signals = map[string]syscall.Signal{
	"HUP":  syscall.SIGHUP,
	"INT":  syscall.SIGINT,
	"QUIT": syscall.SIGQUIT,
	"ABRT": syscall.SIGABRT,
	"KILL": syscall.SIGKILL,
	"SEGV": syscall.SIGSEGV,
	"TERM": syscall.SIGTERM,
}

// kill ends processes of its own session, and can reach no others. The ids 0 and -1 stand for the
// whole session.
func kill(p *Process) int {
	args := p.Args[1:]
	name := "TERM"
	if len(args) > 1 && args[0] == "-s" {
		name = args[1]
		args = args[2:]
	} else if len(args) > 0 && args[0] != "--" && strings.HasPrefix(args[0], "-") {
		name = args[0][1:]
		args = args[1:]
	}
	signal, known := signals[strings.TrimPrefix(name, "SIG")]
	if n, err := strconv.Atoi(name); err == nil {
		signal = syscall.Signal(n)
		known = n == 0 || slices.Contains(slices.Collect(maps.Values(signals)), signal)
	}
	args = withoutDashes(args)
	if !known || len(args) == 0 {
		return p.Fail(notSimulated(strings.Join(p.Args, " ")))
	}
	status := 0
	for _, arg := range args {
		pid, err := strconv.Atoi(arg)
		p.session.mu.Lock()
		end := p.session.running[pid]
		p.session.mu.Unlock()
		if err == nil && (pid == 0 || pid == -1) {
			end = p.session.end
		}
		if end == nil {
			status = p.Failf("(%s) - No such process", arg)
		} else if signal != 0 {
			end(Signal(signal))
		}
	}
	return status
}

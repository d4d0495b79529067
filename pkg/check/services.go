package check

import (
	"cmp"
	"slices"
	"strings"
)

// servicesScript looks for the processes only if systemd does not say that both units run.
const servicesScript = `
if [ -d /run/systemd/system ] && _has systemctl; then
	down=
	for unit in slurmd munge; do
		state=$(systemctl is-active $unit 2>/dev/null) || {
			down=yes
			echo "$unit enabled: $(systemctl is-enabled $unit 2>/dev/null)"
		}
		echo "$unit state: $state"
	done
	[ -n "$down" ] || return 0
elif [ $_slurm != true ]; then
	# Nothing could say that they should run.
	return 0
fi
! _has slurmd || echo "slurmd installed: yes"
! _has munged || echo "munge installed: yes"
[ ! -e /etc/slurm/slurm.key ] || echo "slurm.key: yes"
[ -r /proc/1/stat ] || echo "hidden: yes"
grep -h -o -E '\((slurmd|munged)\) [^ZT]' /proc/[0-9]*/stat 2>/dev/null`

func servicesCheck() Check {
	return Check{
		Name:        "services",
		Description: "slurmd and munge run, on a node that Slurm has or where systemd is to start them",
		Script:      servicesScript,
		Judge:       judgeServices,
		Remedy:      Reboot,
		builtIn:     true,
		usesSlurm:   true,
	}
}

// A service is what a node says of one daemon.
type service struct {
	name string
	// state is systemd's word, or "" without systemd.
	state       string
	isRunning   bool
	isEnabled   bool
	isInstalled bool
}

func readService(o Output, name, process string) service {
	state := o.value(name + " state:")
	hasProcess := slices.ContainsFunc(o.Lines, func(line string) bool { return strings.HasPrefix(line, "("+process+") ") })
	return service{
		name:        name,
		state:       state,
		isRunning:   state == "active" || state == "reloading" || hasProcess,
		isEnabled:   strings.HasPrefix(o.value(name+" enabled:"), "enabled") || state == "failed",
		isInstalled: o.value(name+" installed:") != "",
	}
}

func judgeServices(o Output) []Finding {
	slurmd := readService(o, "slurmd", "slurmd")
	munge := readService(o, "munge", "munged")
	inSlurm := o.slurm != nil
	// A login node may share the image of the compute nodes, with a slurmd that cannot start.
	needsSlurmd := inSlurm || slurmd.isEnabled && !o.slurmAnswered
	// With a key of its own, Slurm does without MUNGE.
	needsMunge := munge.isEnabled || (inSlurm || slurmd.isRunning) && munge.isInstalled && o.value("slurm.key:") == ""

	var findings []Finding
	var running []string
	judge := func(s service, isNeeded bool) {
		switch {
		case s.isRunning:
			running = append(running, s.name)
		case isNeeded && s.state == "" && o.value("hidden:") != "":
			findings = append(findings, needsRoot("seeing whether %s runs needs root", s.name))
		case isNeeded:
			findings = append(findings, failure(Reboot, "%s is %s", s.name, cmp.Or(s.state, "not running")))
		case s.isInstalled && o.slurmErr != nil:
			findings = append(findings, unknown("%s is not running, and Slurm cannot say whether it should: %v", s.name, o.slurmErr))
		}
	}
	judge(slurmd, needsSlurmd)
	judge(munge, needsMunge)
	if len(running) > 0 {
		findings = append(findings, passed("%s running", strings.Join(running, " and ")))
	}
	return findings
}

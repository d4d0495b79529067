package shellcmd

import (
	"slices"
	"strings"

	"github.com/clusterctl/clusterctl/pkg/internal/lazy"
)

// RemotePowerEffect says whether the command takes some other host down: through ssh or a
// parallel shell, with ipmitool -H and its like, or with a Redfish reset. Stdin is as for [PowerEffect].
func RemotePowerEffect(argv []string, stdin []byte) Power {
	return analyse(argv, scriptOn(stdin)).remotePower
}

// runSSH follows the command that ssh gives to another host's shell.
func (sh *shell) runSSH(args []string, stdin stream) {
	const valued = "B b c D E e F I i J L l m O o P p Q R S W w"
	afterHost := parseLeadingOptions(args, valued).after(1)
	sh.runElsewhere(parseLeadingOptions(afterHost, valued).operands, stdin)
}

// parallelShells has the options that take a value, for the programs that are like ssh for many hosts.
var parallelShells = map[string]string{
	"clush":        "w x g group X l user f fanout t connect_timeout u command_timeout o options O option s groupsource R worker",
	"pdsh":         "w x g X l f t u R M F",
	"pssh":         "H host h hosts l user p par t timeout o outdir e errdir O option x extra-args X extra-arg",
	"parallel-ssh": "H host h hosts l user p par t timeout o outdir e errdir O option x extra-args X extra-arg",
}

// runElsewhere follows words that another host's shell gets as one line. With no words it reads stdin.
func (sh *shell) runElsewhere(words []string, stdin stream) {
	script := strings.Join(words, " ")
	if script == "" {
		script = stdin.text
	}
	found := sh.found
	ownPower := found.power
	found.power = NoEffect
	newShell(found, nil).script(script, stream{text: stdin.text})
	found.remotePower = max(found.remotePower, found.power)
	found.power = ownPower
	found.mayChange = true
}

// remotePowerOf says what one program does to the host whose BMC or systemd it talks to.
func remotePowerOf(program string, args []string) Power {
	switch program {
	case "ipmitool":
		return powerOf(program, withoutOption(args, "-H"))
	case "systemctl":
		if parseOptions(args, "H host").has("H host") {
			return powerOf(program, withoutOption(withoutOption(args, "--host"), "-H"))
		}
	case "racadm", "idracadm7":
		return powerOf("racadm", withoutOption(args, "-r"))
	case "ipmi-chassis":
		return powerOf(program, withoutOption(withoutOption(args, "--hostname"), "-h"))
	case "ipmipower", "ipmi-power":
		return powerOfOptions(parseOptions(args, "h u p k W D a l I"), "c cycle r reset", "f off soft")
	case "powerman", "pm":
		return powerOfOptions(parseOptions(args, "h x"), "c cycle r reset", "0 off")
	case "rpower":
		return powerVerbs[parseOptions(args, "").operand(1)]
	case "wwctl":
		if a := parseOptions(args, ""); a.operand(0) == "power" && !a.has("s show") {
			return powerVerbs[a.operand(1)]
		}
	case "ilorest":
		if slices.Contains(args, "reboot") {
			return powerOfResetType(strings.Join(args, " "))
		}
	case "redfishtool":
		if slices.Contains(args, "Systems") && slices.Contains(args, "reset") {
			return powerOfResetType(strings.Join(args, " "))
		}
		return powerOfRedfishRequest(strings.Join(args, " "))
	case "curl", "wget":
		return powerOfRedfishRequest(strings.Join(args, " "))
	}
	return NoEffect
}

// powerVerbs are the words of xCAT's rpower and of Warewulf's wwctl power.
var powerVerbs = map[string]Power{
	"off": Stop, "soft": Stop, "softoff": Stop, "boot": Restart, "cycle": Restart, "reset": Restart,
}

// powerOfOptions is for a program that has an option for each action.
func powerOfOptions(a arguments, restarting, stopping string) Power {
	switch {
	case a.has(restarting):
		return Restart
	case a.has(stopping):
		return Stop
	}
	return NoEffect
}

// withoutOption drops an option and its value from the arguments.
func withoutOption(args []string, option string) []string {
	i := slices.IndexFunc(args, func(arg string) bool { return strings.HasPrefix(arg, option) })
	if i < 0 {
		return args
	}
	end := i + 1
	if args[i] == option {
		end++
	}
	return slices.Concat(args[:i], args[min(end, len(args)):])
}

// powerOfRedfishRequest finds the reset of a system or of a chassis.
func powerOfRedfishRequest(request string) Power {
	if strings.Contains(request, "ComputerSystem.Reset") || strings.Contains(request, "Chassis.Reset") {
		return powerOfResetType(request)
	}
	return NoEffect
}

var (
	stoppingType = lazy.Regexp(`\b(ForceOff|GracefulShutdown)\b`)
	startingType = lazy.Regexp(`(^|[" ])(Force)?On($|[" ])`)
)

// powerOfResetType takes a reset whose type is not visible for a restart.
func powerOfResetType(request string) Power {
	switch {
	case stoppingType().MatchString(request):
		return Stop
	case startingType().MatchString(request):
		return NoEffect
	}
	return Restart
}

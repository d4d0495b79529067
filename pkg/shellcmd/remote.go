package shellcmd

import (
	"slices"
	"strings"
)

// RemotePowerEffect says whether the command takes some other host down: through ssh, with
// ipmitool -H and its like, or with a Redfish reset. Stdin is as for [PowerEffect].
func RemotePowerEffect(argv []string, stdin []byte) Power {
	return analyse(argv, scriptOn(stdin)).remotePower
}

// runSSH follows the command that ssh gives to another host's shell.
func (sh *shell) runSSH(args []string, stdin stream) {
	const valued = "B b c D E e F I i J L l m O o P p Q R S W w"
	afterHost := parseLeadingOptions(args, valued).after(1)
	script := strings.Join(parseLeadingOptions(afterHost, valued).operands, " ")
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

// remotePowerOf says what one program does to the host whose BMC it talks to.
func remotePowerOf(program string, args []string) Power {
	switch program {
	case "ipmitool":
		return powerOf(program, withoutOption(args, "-H"))
	case "racadm":
		return powerOf(program, withoutOption(args, "-r"))
	case "ipmi-chassis":
		return powerOf(program, withoutOption(withoutOption(args, "--hostname"), "-h"))
	case "ipmipower":
		a := parseOptions(args, "h u p k W D a l I")
		if a.has("c cycle r reset") {
			return Restart
		}
		if a.has("f off soft") {
			return Stop
		}
	case "curl", "wget":
		return powerOfRedfishReset(strings.Join(args, " "))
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

// powerOfRedfishReset takes a reset whose type is not visible for a restart.
func powerOfRedfishReset(request string) Power {
	has := func(word string) bool { return strings.Contains(request, word) }
	switch {
	case !has("ComputerSystem.Reset"), has(`"On"`), has(`"ForceOn"`):
		return NoEffect
	case has("ForceOff"), has("GracefulShutdown"):
		return Stop
	}
	return Restart
}

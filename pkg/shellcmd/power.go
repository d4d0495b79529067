package shellcmd

import (
	"slices"
	"strconv"
	"strings"
)

// powerOf says what one program does to its host.
func powerOf(program string, args []string) Power {
	if asksForHelp(args) {
		return NoEffect
	}
	switch program {
	case "reboot", "halt", "poweroff":
		return powerOfHalt(program, parseOptions(args, ""))
	case "shutdown":
		return powerOfShutdown(parseOptions(args, "t"))
	case "init", "telinit":
		return runlevels[parseOptions(args, "t e").operand(0)]
	case "systemctl", "loginctl":
		return powerOfSystemctl(args)
	case "kexec":
		return powerOfKexec(parseOptions(args, "t type append command-line initrd ramdisk dtb"))
	case "ipmitool":
		return powerOfIpmitool(args)
	case "ipmi-chassis":
		a := parseOptions(args, "chassis-control")
		if !a.has("h hostname") {
			return chassisActions[strings.ToLower(a.value("chassis-control"))]
		}
	case "racadm":
		a := parseOptions(args, "r u p")
		if !a.has("r") && a.operand(0) == "serveraction" {
			return chassisActions[a.operand(1)]
		}
	case "dnf", "dnf5", "yum":
		return powerOfDNF(args)
	case "busctl", "dbus-send", "gdbus":
		return powerOfBusCall(args)
	}
	return NoEffect
}

var runlevels = map[string]Power{"0": Stop, "1": Stop, "s": Stop, "S": Stop, "6": Restart}

// powerOfDNF finds the subcommands that install updates during a reboot, which they start.
func powerOfDNF(args []string) Power {
	isOffline := slices.ContainsFunc(args, func(arg string) bool {
		return arg == "system-upgrade" || strings.HasPrefix(arg, "offline")
	})
	if isOffline && slices.Contains(args, "reboot") {
		return Restart
	}
	return NoEffect
}

// powerOfHalt is for reboot, halt and poweroff, which share their options.
func powerOfHalt(program string, a arguments) Power {
	switch {
	case a.has("w wtmp-only"):
		return NoEffect
	case a.has("reboot"), program == "reboot" && !a.has("p poweroff halt"):
		return Restart
	}
	return Stop
}

func powerOfShutdown(a arguments) Power {
	switch {
	case a.has("c k show"):
		return NoEffect
	case a.has("r reboot"):
		return Restart
	}
	return Stop
}

// systemdActions are verbs of systemctl, and the names of the units behind them.
var systemdActions = map[string]Power{
	"reboot": Restart, "kexec": Restart, "ctrl-alt-del": Restart, "runlevel6": Restart,
	"poweroff": Stop, "halt": Stop, "shutdown": Stop, "runlevel0": Stop,
	"soft-reboot": Stop, "rescue": Stop, "emergency": Stop, "runlevel1": Stop,
	"sleep": Stop, "suspend": Stop, "hibernate": Stop, "hybrid-sleep": Stop, "suspend-then-hibernate": Stop,
}

func powerOfSystemctl(args []string) Power {
	a := parseOptions(args, "H host M machine t type p property P s signal n lines o output state root job-mode "+
		"when message check-inhibitors boot-loader-entry boot-loader-menu reboot-argument")
	when := a.value("when")
	if a.has("h dry-run user H host M machine") || when == "cancel" || when == "show" {
		return NoEffect
	}
	verb := a.operand(0)
	if verb != "start" && verb != "restart" && verb != "isolate" {
		return systemdActions[verb]
	}
	effect := NoEffect
	for _, unit := range a.after(1) {
		name, isTarget := strings.CutSuffix(unit, ".target")
		name, isSystemds := strings.CutPrefix(strings.TrimSuffix(name, ".service"), "systemd-")
		if isTarget || isSystemds || verb == "isolate" {
			effect = max(effect, systemdActions[name])
		}
	}
	return effect
}

// powerOfKexec heeds that kexec boots a kernel at once unless it is told only to load it.
func powerOfKexec(a arguments) Power {
	switch {
	case a.has("e exec f force"):
		return Restart
	case a.has("l load p load-panic u unload S status h v load-preserve-context"), len(a.operands) == 0:
		return NoEffect
	}
	return Restart
}

// chassisActions are the words of ipmitool, ipmi-chassis and racadm.
var chassisActions = map[string]Power{
	"off": Stop, "down": Stop, "soft": Stop, "cycle": Restart, "reset": Restart, "diag": Restart,
	"power-down": Stop, "soft-shutdown": Stop, "power-cycle": Restart, "hard-reset": Restart,
	"powerdown": Stop, "graceshutdown": Stop, "powercycle": Restart, "hardreset": Restart,
}

// chassisControls are the arguments of IPMI's raw Chassis Control request.
var chassisControls = map[uint64]Power{0: Stop, 2: Restart, 3: Restart, 4: Restart, 5: Stop}

// powerOfIpmitool counts only requests to the host's own BMC.
func powerOfIpmitool(args []string) Power {
	a := parseOptions(args, "I H U P f p L C A d D k y K t b T B l m N R o O S e z")
	if a.has("H h V") {
		return NoEffect
	}
	words := a.operands
	if a.operand(0) == "chassis" {
		words = a.after(1)
	}
	if len(words) >= 2 && words[0] == "power" {
		return chassisActions[words[1]]
	}
	if len(words) >= 1 && words[0] == "raw" {
		return powerOfRawIPMI(words[1:])
	}
	return NoEffect
}

// powerOfRawIPMI reads the bytes of a raw request: the network function, the command and its data.
func powerOfRawIPMI(words []string) Power {
	var request [3]uint64
	if len(words) != len(request) {
		return NoEffect
	}
	for i, word := range words {
		number, err := strconv.ParseUint(word, 0, 8)
		if err != nil {
			return NoEffect
		}
		request[i] = number
	}
	const netFnChassis = 0
	const chassisControl = 2
	if request[0] != netFnChassis || request[1] != chassisControl {
		return NoEffect
	}
	return chassisControls[request[2]]
}

var busMethods = map[string]Power{"Reboot": Restart, "KExec": Restart, "PowerOff": Stop, "Halt": Stop}

// powerOfBusCall finds the methods of systemd in a call over D-Bus.
func powerOfBusCall(args []string) Power {
	effect := NoEffect
	for _, arg := range args {
		method := arg[strings.LastIndexByte(arg, '.')+1:]
		effect = max(effect, busMethods[method])
	}
	return effect
}

// powerOfSysRq says what writing the text to /proc/sysrq-trigger does. The kernel
// takes its first letter, or all of them after an underscore.
func powerOfSysRq(text string) Power {
	if text == "" || strings.Contains(text, unknown) {
		return Restart
	}
	keys := text[:1]
	if keys == "_" {
		keys = text
	}
	switch {
	case strings.ContainsAny(keys, "bc"): // boot, crash
		return Restart
	case strings.ContainsAny(keys, "oei"): // off, and the two that end all processes
		return Stop
	}
	return NoEffect
}

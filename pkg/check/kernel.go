package check

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/clusterctl/clusterctl/pkg/internal/lazy"
)

// kernelEvents match the part of a line that says what happened. Times, sectors and the
// like stay out, so that an event which has flooded the log is sent once.
var kernelEvents = []string{
	`^(dmesg|journalctl)[: ].*`,
	`Linux version `,
	`NVRM: Xid \([^)]*\): (154,.*|(14[4-9]|150),.*[Ff]atal|[0-9]+)`,
	`SXid \([^)]*\): [0-9]+(, Fatal|, Non-fatal)?`,
	`fallen off the bus`,
	// Without the brace it is the firmware's record of an earlier boot.
	`[}]\[Hardware Error\]: event severity: [a-z]+`,
	`\[Hardware Error\]: (Machine check events logged|Corrected error|Deferred error|Uncorrected|System Fatal error)`,
	`Machine Check( Exception)?: [0-9a-f]+ Bank [0-9]+: [0-9a-f]+`,
	`Uncorrected hardware memory error`,
	`INFO: task .* blocked for more than`,
	`(I/O|critical medium) error, dev [^ ,]+`,
	`Buffer I/O error on dev(ice)? [^ ,]+`,
	`(EXT[234]-fs|BTRFS) error \(device [^ )]+`,
	`XFS \([^)]+\): (Corruption|metadata I/O error|Filesystem has been shut down)`,
}

// kernelScript asks the journal too if dmesg is refused, or no longer has the start of the boot.
// It prints what dmesg has before that, since a large journal may outlast the timeout.
var kernelScript = `
events() {
	{ "$@"; printf '\n%s exit %s\n' "$1" $?; } 2>&1 | grep -a -o -E '` + strings.Join(kernelEvents, "|") + `'
}
newline='
'
seen=$newline
print_new() {
	for line in $1; do
		case $seen in *"$newline$line$newline"*) continue ;; esac
		seen=$seen$line$newline
		printf '%s\n' "$line"
	done
}
set -f
IFS=$newline
print_new "$(events dmesg)"
case $seen in *"Linux version "*) return 0 ;; esac
! _has journalctl || print_new "$(events journalctl -k -b -q --no-pager -o cat)"`

func kernelCheck() Check {
	return Check{
		Name:        "kernel",
		Description: "the kernel has logged no Xid that needs action, machine check, hung task or I/O error since boot",
		Script:      kernelScript,
		Judge:       judgeKernelLog,
		Remedy:      Reboot,
		builtIn:     true,
		judgesHangs: true,
	}
}

func judgeKernelLog(o Output) []Finding {
	findings := judgeXids(o.Lines)
	hasXid79 := slices.ContainsFunc(findings, func(f Finding) bool { return strings.HasPrefix(f.Evidence, "Xid 79 ") })
	if !hasXid79 && slices.Contains(o.Lines, "fallen off the bus") {
		findings = append(findings, failure(Reboot, "a GPU has fallen off the bus"))
	}
	for _, line := range o.Lines {
		findings = append(findings, judgeSXid(line)...)
		findings = append(findings, judgeMachineCheck(line)...)
		findings = append(findings, judgeStorageError(line)...)
		if match := hungTask().FindStringSubmatch(line); match != nil {
			findings = append(findings, failure(Reboot, "hung task %s", match[1]))
		}
	}

	// The journal answers an account that may not read it with nothing, and exits 0.
	complaint := o.value("dmesg:")
	hasDmesg := o.value("dmesg exit") == "0"
	hasJournal := o.value("journalctl exit") == "0"
	switch {
	case o.hung && hasDmesg: // the kernel answers, and the journal may only be large
		return append(findings, unknown("the journal, which has the older messages, gave no answer within %v", o.timeout))
	case o.hung:
		return append(findings, hung(Reboot, "no answer within %v", o.timeout))
	case (hasDmesg || hasJournal) && slices.Contains(o.Lines, "Linux version "):
		return append(findings, passed("nothing since boot"))
	case hasDmesg:
		return append(findings, passed("nothing in the log, which no longer reaches back to the boot"))
	case containsAny(complaint, "not permitted", "ermission denied"):
		return append(findings, needsRoot("reading the kernel's log needs root; dmesg: %s", complaint))
	case o.value("dmesg exit") == strconv.Itoa(exitNotFound):
		return append(findings, unknown("dmesg is not installed"))
	}
	return append(findings, unknown("dmesg failed: %s", cmp.Or(complaint, "exit "+o.value("dmesg exit"))))
}

var (
	hungTask     = lazy.Regexp(`^INFO: task (.*):[0-9]+ blocked`)
	machineCheck = lazy.Regexp(`^Machine Check( Exception)?: \w+ Bank [0-9]+: ([[:xdigit:]]+)`)
	blockError   = lazy.Regexp(`^(?:Buffer I/O|I/O|critical medium) error(?:,| on) dev(?:ice)? (\S+)`)
	fsError      = lazy.Regexp(`^(?:\S+ error \(device |XFS \()([^ )]+)`)
	// Probing an empty drive gives errors, and so does a job that removes an image in use.
	removableDevice = lazy.Regexp(`^(fd|sr|loop|nbd)[0-9]`)
)

// uncorrectedBit is set in the status of a machine-check bank whose error was not corrected.
const uncorrectedBit = 1 << 61

func judgeMachineCheck(line string) []Finding {
	corrected := []Finding{warning(Inspect, "machine check: a corrected hardware error")}
	uncorrected := []Finding{failure(Inspect, "machine check: an uncorrected hardware error")}
	if match := machineCheck().FindStringSubmatch(line); match != nil {
		status, _ := strconv.ParseUint(match[2], 16, 64) // one that is too long has all bits set
		if match[1] != "" || status&uncorrectedBit != 0 {
			return uncorrected
		}
		return corrected
	}
	switch {
	case !containsAny(line, "[Hardware Error]", "hardware memory error"):
		return nil
	case containsAny(line, "Uncorrected", "Fatal", "Deferred", "severity: fatal", "severity: recoverable"):
		return uncorrected
	case strings.Contains(line, "events logged"):
		return []Finding{warning(Inspect, "machine check events were logged")}
	case strings.Contains(line, "severity: info"):
		return nil
	}
	return corrected
}

func judgeStorageError(line string) []Finding {
	if match := blockError().FindStringSubmatch(line); match != nil && !removableDevice().MatchString(match[1]) {
		return []Finding{failure(Inspect, "I/O errors on %s", match[1])}
	}
	if match := fsError().FindStringSubmatch(line); match != nil && !removableDevice().MatchString(match[1]) {
		return []Finding{failure(Inspect, "file system errors on %s", match[1])}
	}
	return nil
}

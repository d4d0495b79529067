package shellcmd

import (
	"slices"
	"strings"
)

// observers are the programs that leave nothing half done when they are ended.
// The list need not be complete, since any other program is taken for a change.
var observers = strings.Fields(`
	: [ test true false cd exit break continue wait sleep yes seq date
	cat head tail less more grep egrep fgrep awk gawk mawk cut tr sort uniq wc column jq od xxd hexdump
	ls stat df du cksum md5sum sha1sum sha256sum sha512sum
	uname hostname id whoami pwd printenv nproc uptime w who last ps pgrep lsof lscpu lsblk lsmod lspci ibstat
	journalctl dmesg inotifywait ping ping6 mtr tcpdump ss netstat
	top free vmstat iostat mpstat pidstat nfsiostat sar dstat dool turbostat iotop sensors sinfo squeue`)

// observes reports whether one program only looks at its host.
func observes(program string, args []string) bool {
	switch program {
	case "sed":
		return !parseOptions(args, filters["sed"].valued).has("i in-place")
	case "ip", "udevadm":
		return slices.Contains(args, "monitor")
	case "nvidia-smi", "dcgmi":
		a := parseOptions(args, "")
		return a.operand(0) == "dmon" || a.operand(0) == "pmon" || a.has("loop loop-ms") ||
			slices.Contains(args, "-l") || slices.Contains(args, "-lms")
	}
	return slices.Contains(observers, program)
}

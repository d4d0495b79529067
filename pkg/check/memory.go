package check

import "path"

const memoryScript = `
_show /proc/meminfo /sys/devices/system/edac/mc/mc*/ue_count /sys/devices/system/edac/mc/mc*/ce_count`

// manyCorrectedErrors is the count from which a memory controller gets a warning. A few
// corrected errors are normal in months of uptime.
const manyCorrectedErrors = 1000

func memoryCheck() Check {
	return Check{
		Name:        "memory",
		Description: "the memory is at least Slurm's RealMemory, and EDAC has counted no uncorrected error",
		Script:      memoryScript,
		Judge:       judgeMemory,
		Remedy:      Inspect,
		builtIn:     true,
		usesSlurm:   true,
	}
}

func judgeMemory(o Output) []Finding {
	findings := []Finding{judgeMemorySize(o)}
	for file, content := range o.files("/sys/devices/system/edac/mc/*/ue_count") {
		if n, _ := leadingNumber(content); n > 0 {
			findings = append(findings, failure(Inspect, "EDAC %s: %s", path.Base(path.Dir(file)), counted(n, "uncorrected error")))
		}
	}
	for file, content := range o.files("/sys/devices/system/edac/mc/*/ce_count") {
		if n, _ := leadingNumber(content); n >= manyCorrectedErrors {
			findings = append(findings, warning(Inspect, "EDAC %s: %d corrected errors", path.Base(path.Dir(file)), n))
		}
	}
	return findings
}

// judgeMemorySize compares as slurmctld does, which drains a node that has less than RealMemory.
func judgeMemorySize(o Output) Finding {
	kib, ok := leadingNumber(o.value("/proc/meminfo:MemTotal:"))
	switch {
	case !ok:
		return unknown("/proc/meminfo has no MemTotal")
	case o.slurmErr != nil:
		return unknown("Slurm's RealMemory is not known: %v", o.slurmErr)
	case o.slurm != nil && kib>>10 < int64(o.slurm.MemoryMiB):
		return failure(Inspect, "%d MiB, and Slurm's RealMemory is %d", kib>>10, o.slurm.MemoryMiB)
	}
	return passed("%s", wholeGiB(kib))
}

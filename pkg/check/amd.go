package check

import "strings"

// amdFile returns how the lines of one of a device's files start in the output of gpuScript.
func amdFile(d pciDevice, name string) string { return amdDir(d) + name + ":" }

func amdDir(d pciDevice) string { return "/sys/bus/pci/devices/" + d.name + "/" }

func (n gpuNode) judgeAMD() []Finding {
	return judgeEach(n.bus.amd, n.judgeAMDDevice, pciDevice.address)
}

// judgeAMDDevice reads what amdgpu's RAS support has counted. A card without ECC has no such files.
func (n gpuNode) judgeAMDDevice(d pciDevice) []Finding {
	var findings []Finding
	hasCounts := false
	for line := range n.after(amdDir(d) + "ras/") {
		file, text, _ := strings.Cut(line, ":")
		block, isCount := strings.CutSuffix(file, "_err_count")
		count, isUncorrected := strings.CutPrefix(text, "ue:")
		switch {
		case isCount && isUncorrected:
			errors, ok := leadingNumber(count)
			hasCounts = hasCounts || ok
			if errors > 0 {
				findings = append(findings, failure(Reboot, "%s in %s", counted(errors, "uncorrected error"), block))
			}
		// A bad page reads "ADDRESS : SIZE : FLAG", where R says that it is retired.
		case !isCount && strings.HasSuffix(text, ": P"):
			findings = append(findings, failure(Reboot, "a retirement of memory pages is pending"))
		case !isCount && strings.HasSuffix(text, ": F"):
			findings = append(findings, failure(Inspect, "a bad page of its memory could not be retired"))
		}
	}
	switch {
	case hasCounts || len(findings) > 0 || d.drivesDisplay():
		return findings
	case d.driver != "amdgpu":
		return []Finding{failure(Reboot, "it is on the bus, and not in the driver amdgpu")}
	}
	return []Finding{unknown("amdgpu gives no count of errors")}
}

// amdPartitions returns the most GPUs that AMD's devices can appear as.
func (n gpuNode) amdPartitions() int {
	partitions := map[string]int{"DPX": 2, "TPX": 3, "QPX": 4, "CPX": 8}
	total := 0
	for _, d := range n.bus.amd {
		total += max(1, partitions[n.value(amdFile(d, "current_compute_partition"))])
	}
	return total
}

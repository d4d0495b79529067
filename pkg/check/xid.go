package check

import (
	"slices"
	"strconv"
	"strings"

	"github.com/clusterctl/clusterctl/pkg/internal/lazy"
)

// The Xids by the immediate action in NVIDIA's catalogue. A reset of the GPU counts as a
// reboot, which needs no idle GPU and always resets it.
var (
	// xidsToIgnore includes 45, which only cleans up after another Xid.
	xidsToIgnore = []int{37, 38, 43, 44, 45, 63, 66, 67, 92, 93, 106, 107, 121, 137, 141, 152, 153, 157, 160, 161}
	// xidsOfApplications end a job, and leave the GPU usable.
	xidsOfApplications = []int{
		8, 11, 13, 25, 31, 32, 39, 40, 41, 60, 68, 69, 70, 71, 72, 75, 76, 77, 80, 82, 83, 84, 85, 86, 88, 89, 94,
		96, 97, 98, 99, 100, 101, 102, 103, 104, 105, 126, 127, 128, 129, 130, 131, 132, 133, 134, 135, 139,
	}
	xidsToReboot  = []int{46, 48, 62, 64, 74, 79, 95, 109, 110, 119, 120, 136, 140, 143, 151, 155, 156, 158, 159}
	xidsToInspect = []int{54, 78, 142}
)

// The Xids whose line says how bad they are.
const (
	firstNVLinkXid = 144
	lastNVLinkXid  = 150
	recoveryXid    = 154
)

// xidMeanings explains the Xids that are met most.
var xidMeanings = map[int]string{
	13:  "graphics engine exception",
	31:  "memory page fault",
	48:  "double-bit ECC error",
	54:  "auxiliary power is not connected",
	62:  "a microcontroller has halted",
	64:  "a memory row could not be remapped",
	74:  "NVLink error",
	79:  "fallen off the bus",
	94:  "contained ECC error",
	95:  "uncontained ECC error",
	109: "context switch timeout",
	119: "GSP timeout",
	120: "GSP error",
	140: "unrecovered ECC error",
	143: "the GPU failed to initialise",
}

var (
	xidLine        = lazy.Regexp(`^NVRM: Xid \((?:PCI:)?([^)]*)\): ([0-9]+)(.*)`)
	sxidLine       = lazy.Regexp(`^SXid \((?:PCI:)?[^)]*\): ([0-9]+)(.*)`)
	recoveryAction = lazy.Regexp(` to 0x[[:xdigit:]]+ \(([^)]*)\)`)
)

// judgeXids returns one finding for each kind of Xid, with the GPUs that had it.
func judgeXids(lines []string) []Finding {
	var findings []Finding
	addresses := map[Finding][]string{}
	for _, line := range lines {
		match := xidLine().FindStringSubmatch(line)
		if match == nil {
			continue
		}
		number, _ := strconv.Atoi(match[2]) // one that is too long is not in the catalogue
		f := judgeXid(number, match[3])
		if f.Severity == OK {
			continue
		}
		if addresses[f] == nil {
			findings = append(findings, f)
		}
		addresses[f] = append(addresses[f], pciAddress(match[1]))
	}
	for i, f := range findings {
		slices.Sort(addresses[f])
		findings[i].Evidence += " on " + nameGPUs(slices.Compact(addresses[f]), 0)
	}
	return findings
}

// judgeXid judges one Xid, given the rest of its line.
func judgeXid(number int, rest string) Finding {
	name := "Xid " + strconv.Itoa(number)
	if meaning := xidMeanings[number]; meaning != "" {
		name += " (" + meaning + ")"
	}
	switch {
	case slices.Contains(xidsToIgnore, number):
		return passed("")
	case slices.Contains(xidsOfApplications, number):
		return warning(Nothing, "%s", name)
	case slices.Contains(xidsToReboot, number):
		return failure(Reboot, "%s", name)
	case slices.Contains(xidsToInspect, number):
		return failure(Inspect, "%s", name)
	case number >= firstNVLinkXid && number <= lastNVLinkXid:
		if containsAny(strings.ToLower(rest), "nonfatal", "non-fatal") {
			return warning(Nothing, "%s (nonfatal NVLink error)", name)
		}
		return failure(Reboot, "%s (fatal NVLink error)", name)
	case number == recoveryXid:
		action := "a recovery is needed"
		if match := recoveryAction().FindStringSubmatch(rest); match != nil {
			action = match[1]
		}
		if action == "None" {
			return passed("")
		}
		return failure(Reboot, "%s (%s)", name, action)
	}
	return warning(Inspect, "%s (no action is known for it)", name)
}

// judgeSXid judges a line about an NVSwitch. One event takes several lines, of which one says how bad it is.
func judgeSXid(line string) []Finding {
	match := sxidLine().FindStringSubmatch(line)
	if match == nil {
		return nil
	}
	number, _ := strconv.Atoi(match[1]) // one that is too long is judged by its line
	isAlwaysFatal := slices.Contains([]int{10003, 12020, 22003, 22011}, number) || number >= 23001 && number <= 23017
	switch {
	case isAlwaysFatal || strings.HasPrefix(match[2], ", Fatal"):
		return []Finding{failure(Reboot, "SXid %s (fatal NVSwitch error)", match[1])}
	case strings.HasPrefix(match[2], ", Non-fatal"):
		return []Finding{warning(Nothing, "SXid %s (nonfatal NVSwitch error)", match[1])}
	}
	return nil
}

package slurm

import (
	"cmp"
	"regexp"
	"strconv"
	"strings"
)

// GPUUsage says how the GPUs of a node are used.
type GPUUsage struct {
	Allocated int
	Total     int
}

// gresDetail matches the sockets or indexes behind a GRES, which may have commas and colons.
var gresDetail = regexp.MustCompile(`\([^)]+\)`)

// countGPUs counts the GPUs in a list of GRES, such as gpu:h100:4(S:0-1),nic:1. Slurm writes those
// of a job as gres:gpu:4, gres/gpu:4 or gres/gpu=4, by its version. A GRES with no count is one.
func countGPUs(gres string) int {
	if !strings.Contains(gres, "gpu") {
		return 0 // as for most jobs of a long queue
	}
	total := 0
	for item := range strings.SplitSeq(gresDetail.ReplaceAllString(gres, ""), ",") {
		words := strings.FieldsFunc(item, func(r rune) bool { return strings.ContainsRune(":/=", r) })
		if len(words) > 0 && words[0] == "gres" {
			words = words[1:]
		}
		if len(words) == 0 || words[0] != "gpu" {
			continue
		}
		count, err := strconv.Atoi(words[len(words)-1])
		if err != nil {
			count = 1
		}
		total += count
	}
	return total
}

// trackedGPUs counts the GPUs in a list of TRES. Slurm has them there only if AccountingStorageTRES
// names them, and then may have both their sum and the count of each type.
func trackedGPUs(tres string) int {
	if !strings.Contains(tres, "gres/gpu") {
		return 0
	}
	return cmp.Or(countGPUs("gpu:"+cmp.Or(tresValue(tres, "gres/gpu"), "0")), countGPUs(tres))
}

// tresValue returns one value of a list such as cpu=4,mem=8000M, or "".
func tresValue(tres, name string) string {
	for item := range strings.SplitSeq(tres, ",") {
		if value, found := strings.CutPrefix(item, name+"="); found {
			return value
		}
	}
	return ""
}

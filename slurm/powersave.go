package slurm

import (
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/slurm/internal/report"
)

// PowerSaving says when Slurm suspends idle nodes. It is zero without a SuspendProgram.
type PowerSaving struct {
	// SuspendTime is how long a node may be idle. It is [Unlimited] for never.
	SuspendTime time.Duration
	// PartitionSuspendTimes has the partitions with a time of their own, which
	// replaces SuspendTime. Of a node's partitions, the longest such time counts.
	PartitionSuspendTimes map[string]time.Duration
	// ExcNodes is SuspendExcNodes as Slurm writes it, such as "exe[1-4],gpu[1-8]:2".
	ExcNodes string
	// ExcParts is SuspendExcParts.
	ExcParts []string
	// ExcStates is SuspendExcStates in lower case, such as "drain".
	ExcStates []string
}

// Enabled reports whether Slurm may suspend any node.
func (p PowerSaving) Enabled() bool {
	for _, idle := range p.PartitionSuspendTimes {
		if idle != Unlimited {
			return true
		}
	}
	return p.SuspendTime != Unlimited && p.SuspendTime != 0
}

func readPowerSaving(settings report.Settings, partitions []report.Settings) PowerSaving {
	if settings.Get("SuspendProgram") == "" {
		return PowerSaving{}
	}
	saving := PowerSaving{
		SuspendTime:           readSuspendTime(settings.Get("SuspendTime")),
		PartitionSuspendTimes: map[string]time.Duration{},
		ExcNodes:              settings.Get("SuspendExcNodes"),
		ExcStates:             lowerList(settings.Get("SuspendExcStates")),
	}
	if names := settings.Get("SuspendExcParts"); names != "" {
		saving.ExcParts = strings.Split(names, ",")
	}
	// In slurm.conf, the partition DEFAULT sets the time of those after it.
	var inherited string
	for _, partition := range partitions {
		name := partition.Get("PartitionName")
		value := partition.Get("SuspendTime")
		if value == "" {
			value = inherited
		}
		if strings.EqualFold(name, "DEFAULT") {
			inherited = value
		} else if value != "" && value != "GLOBAL" {
			saving.PartitionSuspendTimes[name] = readSuspendTime(value)
		}
	}
	return saving
}

// readSuspendTime reads seconds, as in "600" or "600 sec". Slurm has several words
// for never: INFINITE, NONE, -1, and no value.
func readSuspendTime(value string) time.Duration {
	seconds, err := strconv.ParseUint(strings.TrimSuffix(value, " sec"), 10, 31)
	if err != nil {
		return Unlimited
	}
	// Zero suspends a node as soon as Slurm looks, which it does every second or slower.
	return time.Duration(max(seconds, 1)) * time.Second
}

// SuspendableIfDrained returns those of the nodes that Slurm may suspend while they are drained.
// A drained node counts as idle, and a drain does not restart its clock.
func (p PowerSaving) SuspendableIfDrained(nodes Nodes) nodeset.Set {
	if !p.Enabled() || slices.Contains(p.ExcStates, string(Drain)) {
		return nodeset.Set{}
	}
	exempt := parseExemptions(p.ExcNodes).certain()
	if exempt.Contains("ALL") {
		return nodeset.Set{}
	}
	return nodes.Where(p.suspendsInPartitionsOf).Difference(exempt)
}

// suspendsInPartitionsOf reports whether the node's partitions let Slurm suspend it. One exempt
// partition is enough to prevent that.
func (p PowerSaving) suspendsInPartitionsOf(n Node) bool {
	hasOwnTime := false
	for _, partition := range n.Partitions {
		idle, isSet := p.PartitionSuspendTimes[partition]
		if slices.Contains(p.ExcParts, partition) || idle == Unlimited {
			return false
		}
		hasOwnTime = hasOwnTime || isSet
	}
	return hasOwnTime || p.SuspendTime != Unlimited
}

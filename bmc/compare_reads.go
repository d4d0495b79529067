package bmc

import (
	"slices"
	"strings"

	"github.com/clusterctl/clusterctl/fanout"
	"github.com/clusterctl/clusterctl/nodeset"
)

// CompareBoots groups nodes by the source, the scope and the mode of their boot overrides. All
// nodes without an override are alike, whatever source and mode their BMCs have kept. A scope or
// a mode that a BMC does not tell is no difference.
func CompareBoots(results fanout.Results[Boot]) []Comparison {
	comparisons := compareBy(results, func(b Boot) []Setting {
		if b.Scope == Disabled || b.Source == BootNone {
			b = Boot{Source: BootNone, Scope: Disabled}
		}
		return []Setting{
			{Name: "source", Value: string(b.Source)},
			{Name: "enabled", Value: string(b.Scope)},
			{Name: "mode", Value: string(b.Mode)},
		}
	})
	for i := range comparisons {
		comparisons[i].Absent = nodeset.Set{}
	}
	return comparisons
}

// CompareInfo groups nodes by each field of their [Info]. It leaves out the serial number and the
// path, which name one machine, and ignores the order of lists.
func CompareInfo(results fanout.Results[Info]) []Comparison {
	return compareBy(results, func(info Info) []Setting {
		return []Setting{
			{Name: "power", Value: string(info.Power)},
			{Name: "health", Value: info.Health.String()},
			{Name: "manufacturer", Value: info.Manufacturer},
			{Name: "model", Value: info.Model},
			{Name: "bios", Value: info.BIOS},
			{Name: "reset types", Value: sortedList(info.ResetTypes)},
			{Name: "boot sources", Value: sortedList(info.BootSources)},
		}
	})
}

// compareBy is [Compare] for the settings of each value. An empty setting counts as absent.
func compareBy[T any](results fanout.Results[T], settingsOf func(T) []Setting) []Comparison {
	settings := make(fanout.Results[[]Setting], len(results))
	for i, r := range results {
		told := slices.DeleteFunc(settingsOf(r.Value), func(s Setting) bool { return s.Value == "" })
		settings[i] = fanout.Result[[]Setting]{Node: r.Node, Value: told, Err: r.Err}
	}
	return Compare(settings)
}

func sortedList[Word ~string](words []Word) string {
	texts := make([]string, len(words))
	for i, word := range words {
		texts[i] = string(word)
	}
	slices.Sort(texts)
	return strings.Join(texts, ",")
}

package redfish

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	schema "github.com/stmcginnis/gofish/redfish"
)

// A Condition is the Status property of a resource.
type Condition struct {
	State        string
	Health       string
	HealthRollup string // the health of the resource and of its parts
	Conditions   []Cause
}

// A Cause is an entry of Status.Conditions. It is gofish's type without its decoder, in which
// one mistyped field would end the decoding of the whole resource.
type Cause schema.Condition

// A Part is anything that has a condition.
type Part struct {
	Name   string
	Status Condition
}

// IsAbsent reports whether the resource stands for an empty slot.
func (c Condition) IsAbsent() bool { return c.State == "Absent" }

// IsFaulty reports whether the health, the rollup or a cause is Warning or Critical.
func (c Condition) IsFaulty() bool { return c.badness() > 0 }

// badness is 2 if anything in the status is Critical, 1 for Warning, and otherwise 0.
func (c Condition) badness() int {
	worst := max(badnessOf(c.Health), badnessOf(c.HealthRollup))
	for _, cause := range c.Conditions {
		worst = max(worst, badnessOf(string(cause.Severity)))
	}
	return worst
}

func badnessOf(health string) int {
	return slices.Index([]string{"warning", "critical"}, strings.ToLower(health)) + 1
}

// vendorRollups is the Oem property of a system. HPE and Dell name a failed subsystem only there.
type vendorRollups struct {
	Hpe  struct{ AggregateHealthStatus map[string]Part }
	Dell struct{ DellSystem map[string]any }
}

var (
	// dellNames spell out Dell's abbreviations.
	dellNames = map[string]string{
		"CPU": "Processors", "SysMem": "Memory", "PS": "Power supplies", "Fan": "Fans", "Temp": "Temperatures", "Volt": "Voltages",
	}
	// dellHealths has Redfish's word for those of Dell that differ.
	dellHealths = map[string]string{"Error": "Critical", "Degraded": "Warning"}
)

// Rollups returns the health of each of the system's subsystems, such as Memory or Storage.
func (s *System) Rollups() []Part {
	parts := []Part{
		{Name: "Processors", Status: s.ProcessorSummary.Status},
		{Name: "Memory", Status: s.MemorySummary.Status},
	}
	hpe := s.Oem.Hpe.AggregateHealthStatus
	for _, name := range slices.Sorted(maps.Keys(hpe)) {
		parts = append(parts, Part{Name: name, Status: hpe[name].Status})
	}
	dell := s.Oem.Dell.DellSystem
	for _, property := range slices.Sorted(maps.Keys(dell)) {
		name := strings.TrimSuffix(strings.TrimSuffix(property, "RollupStatus"), "PrimaryStatus")
		health, _ := dell[property].(string)
		// An old entry in the log, or a licence, is no fault of a system that is rated OK.
		isNoHardware := name == "SEL" || name == "Licensing"
		if name == property || (isNoHardware && !s.Status.IsFaulty()) {
			continue
		}
		status := Condition{Health: cmp.Or(dellHealths[health], health)}
		parts = append(parts, Part{Name: cmp.Or(dellNames[name], name), Status: status})
	}
	return parts
}

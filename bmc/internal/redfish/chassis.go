package redfish

import (
	"cmp"
	"context"
	"slices"
	"strings"
)

// A Chassis is an enclosure, with links to its sensors.
type Chassis struct {
	Version
	Light
	Part
	chassisHardware
	ChassisType string
	LogServices Link
	PCIeDevices Link
	Links       struct {
		ComputerSystems []Link
		Drives          []Link
		ContainedBy     Link
	}

	// The classic model of sensors, which Redfish had up to 2020.
	Thermal Link
	Power   Link

	// The model of sensors since then.
	Sensors            Link
	ThermalSubsystem   Link
	PowerSubsystem     Link
	EnvironmentMetrics Link
	LeakDetectors      Link
}

// partTypes are the types of chassis that are one part of a machine.
var partTypes = []string{"Component", "Module", "Card", "Cartridge"}

// IsPart reports whether the chassis is one part, such as a GPU or a card, and no enclosure of many.
func (c Chassis) IsPart() bool { return slices.Contains(partTypes, c.ChassisType) }

// isBlank reports whether the chassis has neither a health nor a link to anything that has one.
func (c Chassis) isBlank() bool {
	links := cmp.Or(c.Thermal, c.Power, c.Sensors, c.ThermalSubsystem, c.PowerSubsystem, c.LeakDetectors)
	return links.Path == "" && c.Status.Health == "" && c.Status.HealthRollup == "" && !c.Status.IsFaulty()
}

// Chassis reads the chassis of a system. It leaves out a chassis that is not there.
func (c *Conn) Chassis(ctx context.Context, s *System) ([]Chassis, error) {
	links, err := c.chassisLinks(ctx, s)
	if err != nil {
		return nil, err
	}
	var found []Chassis
	for _, link := range links {
		var chassis Chassis
		err := c.readVersion(ctx, link.Path, &chassis, &chassis.Version)
		if Absent(err) {
			continue
		}
		if err != nil {
			return nil, err
		}
		found = append(found, chassis)
	}
	return found, nil
}

// chassisLinks returns the chassis that a system names, or else the one that has the
// system's id, or else all.
func (c *Conn) chassisLinks(ctx context.Context, s *System) ([]Link, error) {
	if len(s.Links.Chassis) > 0 {
		return s.Links.Chassis, nil
	}
	all, err := c.links(ctx, Root+"/Chassis")
	if err != nil {
		return nil, IgnoreAbsent(err)
	}
	for _, link := range all {
		if strings.EqualFold(link.Base(), s.Base()) {
			return []Link{link}, nil
		}
	}
	return all, nil
}

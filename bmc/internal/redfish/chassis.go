package redfish

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
)

// A Chassis is an enclosure, with links to its sensors.
type Chassis struct {
	Version
	Light
	Part
	Thermal, Power                                                Link // up to 2020
	Sensors, ThermalSubsystem, PowerSubsystem, EnvironmentMetrics Link // since then
}

// A Reading is a sensor, or a fan or supply that may have no value.
type Reading struct {
	Part
	Value                       *float64
	Unit                        string // as the firmware spells it
	LowerCritical, LowerWarning *float64
	UpperWarning, UpperCritical *float64
}

// Chassis returns those that a system names, or else the one with its id, or
// else all.
func (c *Conn) Chassis(ctx context.Context, s *System) ([]Chassis, error) {
	links := s.Links.Chassis
	if len(links) == 0 {
		var err error
		if links, err = c.Links(ctx, Root+"/Chassis"); err != nil && !Absent(err) {
			return nil, err
		}
		if i := slices.IndexFunc(links, func(l Link) bool { return strings.EqualFold(l.Base(), s.Base()) }); i >= 0 {
			links = links[i : i+1]
		}
	}
	var found []Chassis
	for _, link := range links {
		var chassis Chassis
		if err := c.ReadVersion(ctx, link.Path, &chassis); err == nil {
			found = append(found, chassis)
		} else if !Absent(err) {
			return nil, err
		}
	}
	return found, nil
}

// Readings returns the sensors of a chassis, from whichever model it has.
func (c *Conn) Readings(ctx context.Context, chassis Chassis) ([]Reading, error) {
	w := walk{ctx: ctx, conn: c}
	if w.classic(chassis); len(w.readings) == 0 {
		w.subsystems(chassis)
	}
	return w.readings, w.err
}

// walk gathers readings, passes over links that lead nowhere, and stops at the
// first other error.
type walk struct {
	ctx      context.Context
	conn     *Conn
	readings []Reading
	err      error
}

func (w *walk) read(link Link, v any) {
	if w.err == nil && link.Path != "" {
		if w.err = w.conn.Read(w.ctx, link.Path, v); Absent(w.err) {
			w.err = nil
		}
	}
}

func (w *walk) members(link Link) (sensors []sensor) {
	if w.err == nil && link.Path != "" {
		if sensors, w.err = Members[sensor](w.ctx, w.conn, link.Path); Absent(w.err) {
			w.err = nil
		}
	}
	return sensors
}

// sensor has the properties of every kind of sensor in both models.
type sensor struct {
	Part
	FanName, DeviceName, DataSourceURI, ReadingUnits string

	Reading, ReadingCelsius, ReadingVolts, SpeedRPM           *float64
	PowerInputWatts, LastPowerOutputWatts, PowerConsumedWatts *float64

	LowerThresholdFatal, LowerThresholdCritical, LowerThresholdNonCritical *float64
	UpperThresholdFatal, UpperThresholdCritical, UpperThresholdNonCritical *float64

	Thresholds struct {
		LowerCritical, LowerCaution, UpperCaution, UpperCritical struct{ Reading *float64 }
	}
}

func (w *walk) add(kind, unit string, sensors []sensor) {
	for i, s := range sensors {
		r := Reading{
			Part:          s.Part,
			Unit:          cmp.Or(s.ReadingUnits, unit),
			Value:         cmp.Or(s.Reading, s.ReadingCelsius, s.ReadingVolts, s.PowerInputWatts, s.LastPowerOutputWatts, s.PowerConsumedWatts),
			LowerCritical: cmp.Or(s.LowerThresholdCritical, s.LowerThresholdFatal, s.Thresholds.LowerCritical.Reading),
			LowerWarning:  cmp.Or(s.LowerThresholdNonCritical, s.Thresholds.LowerCaution.Reading),
			UpperWarning:  cmp.Or(s.UpperThresholdNonCritical, s.Thresholds.UpperCaution.Reading),
			UpperCritical: cmp.Or(s.UpperThresholdCritical, s.UpperThresholdFatal, s.Thresholds.UpperCritical.Reading),
		}
		if r.Value == nil && s.SpeedRPM != nil {
			if r.Value, r.Unit = s.SpeedRPM, "RPM"; strings.HasSuffix(s.DataSourceURI, "_PWM") {
				r.Unit = "%" // OpenBMC puts a fan's duty cycle there too
			}
		}
		if s.DataSourceURI != "" {
			r.Name = cmp.Or(r.Name, Link{s.DataSourceURI}.Base())
		}
		r.Name = cmp.Or(r.Name, s.FanName, s.DeviceName)
		// Firmware leaves names out, or gives all its supplies the same.
		if r.Name == "" || r.Name == "nil" || len(sensors) > 1 && s.Name != "" && s.Name == sensors[(i+1)%len(sensors)].Name {
			if r.Name = kind; len(sensors) > 1 {
				r.Name = fmt.Sprintf("%s %d", kind, i+1)
			}
		}
		if r.Status.State != "Absent" && (r.Value != nil || r.Status.Health != "") {
			w.readings = append(w.readings, r)
		}
	}
}

func (w *walk) classic(chassis Chassis) {
	var thermal struct{ Temperatures, Fans, Redundancy []sensor }
	var power struct{ Voltages, PowerControl, PowerSupplies, Redundancy []sensor }
	w.read(chassis.Thermal, &thermal)
	w.read(chassis.Power, &power)
	w.add("Temperature", "Cel", thermal.Temperatures)
	w.add("Fan", "RPM", thermal.Fans)
	w.add("Fan redundancy", "", thermal.Redundancy)
	w.add("Voltage", "V", power.Voltages)
	w.add("Power consumed", "W", power.PowerControl)
	w.add("Power supply", "W", power.PowerSupplies)
	w.add("Power supply redundancy", "", power.Redundancy)
}

func (w *walk) subsystems(chassis Chassis) {
	var thermal struct{ Fans, ThermalMetrics Link }
	var power struct{ PowerSupplies Link }
	w.read(chassis.ThermalSubsystem, &thermal)
	w.read(chassis.PowerSubsystem, &power)
	// The summaries repeat the sensors, without their thresholds.
	if w.add("Sensor", "", w.members(chassis.Sensors)); len(w.readings) == 0 {
		var metrics struct {
			TemperatureReadingsCelsius, FanSpeedsPercent []sensor
			PowerWatts                                   sensor
		}
		w.read(thermal.ThermalMetrics, &metrics)
		w.read(chassis.EnvironmentMetrics, &metrics)
		w.add("Temperature", "Cel", metrics.TemperatureReadingsCelsius)
		w.add("Fan", "%", metrics.FanSpeedsPercent)
		w.add("Power consumed", "W", []sensor{metrics.PowerWatts})
	}
	w.add("Fan", "", w.members(thermal.Fans))
	w.add("Power supply", "W", w.members(power.PowerSupplies))
}

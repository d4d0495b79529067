package redfish

import (
	"cmp"
	"context"
	"fmt"
	"strings"
)

// A Reading is a sensor, or a fan or supply that may have no value. What it lacks is nil.
type Reading struct {
	Part
	Value         *float64
	Unit          string // as the firmware spells it
	LowerCritical *float64
	LowerWarning  *float64
	UpperWarning  *float64
	UpperCritical *float64
}

// Readings returns the sensors of a chassis, from whichever model of sensors it has.
func (c *Conn) Readings(ctx context.Context, chassis Chassis) ([]Reading, error) {
	collector := readingCollector{ctx: ctx, conn: c}
	collector.addClassic(chassis)
	if len(collector.readings) == 0 {
		collector.addSubsystems(chassis)
	}
	return collector.readings, collector.err
}

// A readingCollector gathers readings. It passes over links that lead nowhere, and sends no
// further request after any other error.
type readingCollector struct {
	ctx      context.Context
	conn     *Conn
	readings []Reading
	err      error
}

func (c *readingCollector) addClassic(chassis Chassis) {
	var thermal struct{ Temperatures, Fans, Redundancy []sensor }
	var power struct{ Voltages, PowerControl, PowerSupplies, Redundancy []sensor }
	c.read(chassis.Thermal, &thermal)
	c.read(chassis.Power, &power)
	c.add("Temperature", "Cel", thermal.Temperatures)
	c.add("Fan", "RPM", thermal.Fans)
	c.add("Fan redundancy", "", thermal.Redundancy)
	c.add("Voltage", "V", power.Voltages)
	c.add("Power consumed", "W", power.PowerControl)
	c.add("Power supply", "W", power.PowerSupplies)
	c.add("Power supply redundancy", "", power.Redundancy)
}

func (c *readingCollector) addSubsystems(chassis Chassis) {
	var thermal struct{ Fans, ThermalMetrics Link }
	var power struct{ PowerSupplies Link }
	c.read(chassis.ThermalSubsystem, &thermal)
	c.read(chassis.PowerSubsystem, &power)
	c.add("Sensor", "", c.members(chassis.Sensors))
	if len(c.readings) == 0 {
		// The metrics only repeat the sensors, without their thresholds.
		c.addMetrics(thermal.ThermalMetrics, chassis.EnvironmentMetrics)
	}
	c.add("Fan", "", c.members(thermal.Fans))
	c.add("Power supply", "W", c.members(power.PowerSupplies))
}

func (c *readingCollector) addMetrics(thermal, environment Link) {
	var metrics struct {
		TemperatureReadingsCelsius []sensor
		FanSpeedsPercent           []sensor
		PowerWatts                 sensor
	}
	c.read(thermal, &metrics)
	c.read(environment, &metrics)
	c.add("Temperature", "Cel", metrics.TemperatureReadingsCelsius)
	c.add("Fan", "%", metrics.FanSpeedsPercent)
	c.add("Power consumed", "W", []sensor{metrics.PowerWatts})
}

func (c *readingCollector) read(link Link, v any) {
	if c.err == nil && link.Path != "" {
		c.err = IgnoreAbsent(c.conn.Read(c.ctx, link.Path, v))
	}
}

func (c *readingCollector) members(link Link) []sensor {
	if c.err != nil || link.Path == "" {
		return nil
	}
	sensors, err := Members[sensor](c.ctx, c.conn, link.Path)
	c.err = IgnoreAbsent(err)
	return sensors
}

// add keeps those of the sensors that are present and say something. The kind names the
// sensors that have no name of their own, and defaultUnit serves those that give no unit.
func (c *readingCollector) add(kind, defaultUnit string, sensors []sensor) {
	for i, s := range sensors {
		r := s.reading(defaultUnit)
		if r.Status.State == "Absent" || (r.Value == nil && r.Status.Health == "") {
			continue
		}
		// Firmware leaves names out, or gives all its supplies the same name.
		next := sensors[(i+1)%len(sensors)]
		sharesName := len(sensors) > 1 && s.Name != "" && s.Name == next.Name
		if r.Name == "" || r.Name == "nil" || sharesName {
			r.Name = kind
			if len(sensors) > 1 {
				r.Name = fmt.Sprintf("%s %d", kind, i+1)
			}
		}
		c.readings = append(c.readings, r)
	}
}

// A sensor has the properties of every kind of sensor in both models.
type sensor struct {
	Part
	FanName       string
	DeviceName    string
	DataSourceURI string
	ReadingUnits  string

	Reading              *float64
	ReadingCelsius       *float64
	ReadingVolts         *float64
	SpeedRPM             *float64
	PowerInputWatts      *float64
	LastPowerOutputWatts *float64
	PowerConsumedWatts   *float64

	LowerThresholdFatal       *float64
	LowerThresholdCritical    *float64
	LowerThresholdNonCritical *float64
	UpperThresholdNonCritical *float64
	UpperThresholdCritical    *float64
	UpperThresholdFatal       *float64

	Thresholds struct {
		LowerCritical threshold
		LowerCaution  threshold
		UpperCaution  threshold
		UpperCritical threshold
	}
}

type threshold struct{ Reading *float64 }

// reading takes each field from whichever property the firmware has for it.
func (s sensor) reading(defaultUnit string) Reading {
	watts := cmp.Or(s.PowerInputWatts, s.LastPowerOutputWatts, s.PowerConsumedWatts)
	r := Reading{
		Part:          Part{Name: s.name(), Status: s.Status},
		Unit:          cmp.Or(s.ReadingUnits, defaultUnit),
		Value:         cmp.Or(s.Reading, s.ReadingCelsius, s.ReadingVolts, watts),
		LowerCritical: cmp.Or(s.LowerThresholdCritical, s.LowerThresholdFatal, s.Thresholds.LowerCritical.Reading),
		LowerWarning:  cmp.Or(s.LowerThresholdNonCritical, s.Thresholds.LowerCaution.Reading),
		UpperWarning:  cmp.Or(s.UpperThresholdNonCritical, s.Thresholds.UpperCaution.Reading),
		UpperCritical: cmp.Or(s.UpperThresholdCritical, s.UpperThresholdFatal, s.Thresholds.UpperCritical.Reading),
	}
	if r.Value == nil && s.SpeedRPM != nil {
		r.Value = s.SpeedRPM
		r.Unit = "RPM"
		if strings.HasSuffix(s.DataSourceURI, "_PWM") {
			r.Unit = "%" // OpenBMC puts a fan's duty cycle into SpeedRPM too
		}
	}
	return r
}

func (s sensor) name() string {
	if s.Name == "" && s.DataSourceURI != "" {
		return Link{Path: s.DataSourceURI}.Base()
	}
	return cmp.Or(s.Name, s.FanName, s.DeviceName)
}

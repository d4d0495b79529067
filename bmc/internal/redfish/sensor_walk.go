package redfish

import (
	"context"
	"slices"
	"strings"
)

// A sensorWalk gathers the readings and the leak detectors of a node's chassis.
type sensorWalk struct {
	survey    *Survey
	chassis   []*chassisReadings
	detectors []LeakDetector
	// subsystems are the thermal and power subsystems that are not OK.
	subsystems []Part
	// visited has the keys of the subsystems' pages that have been read.
	visited map[string]bool
	// useful are those of the pages that hold anything.
	useful []subsystemPage
}

// chassisReadings are the readings of a chassis, by where they come from. The sources overlap.
type chassisReadings struct {
	Chassis
	classic []Reading // from Thermal and Power
	sensors []Reading // from the Sensors collection
	units   []Reading // fans, pumps and supplies from the subsystems
	// listed is the number of members in the Sensors collection.
	listed         int
	thermalMetrics Link
}

func (s *Survey) newSensorWalk(all []Chassis) *sensorWalk {
	w := &sensorWalk{survey: s, visited: map[string]bool{}}
	for _, chassis := range all {
		w.chassis = append(w.chassis, &chassisReadings{Chassis: chassis})
	}
	return w
}

// Sensors returns all readings and leak detectors of a node.
func (s *Survey) Sensors(ctx context.Context, scope *Scope) ([]Reading, []LeakDetector) {
	w := s.newSensorWalk(scope.Chassis)
	for _, c := range w.chassis {
		w.readClassic(ctx, c)
		w.readSensors(ctx, c)
		w.readSubsystems(ctx, c)
		// The metrics only repeat the sensors, without their thresholds.
		if len(c.classic) == 0 && len(c.sensors) == 0 {
			w.readMetrics(ctx, c)
		}
	}
	return w.readings(), w.detectors
}

func (w *sensorWalk) readClassic(ctx context.Context, c *chassisReadings) {
	var thermal struct {
		Status                         Condition
		Temperatures, Fans, Redundancy []sensor
	}
	var power struct {
		Status                                            Condition
		Voltages, PowerControl, PowerSupplies, Redundancy []sensor
	}
	w.survey.Read(ctx, c.Thermal, &thermal)
	w.survey.Read(ctx, c.Power, &power)
	w.rate(c, thermalPage, thermal.Status)
	w.rate(c, powerPage, power.Status)
	c.classic = slices.Concat(
		readingsOf("Temperature", "Cel", thermal.Temperatures),
		readingsOf("Fan", "RPM", thermal.Fans),
		readingsOf("Fan redundancy", "", thermal.Redundancy),
		readingsOf("Voltage", "V", power.Voltages),
		readingsOf("Power consumed", "W", power.PowerControl),
		readingsOf("Power supply", "W", power.PowerSupplies),
		readingsOf("Power supply redundancy", "", power.Redundancy))
}

func (w *sensorWalk) readSensors(ctx context.Context, c *chassisReadings) {
	members, _ := w.survey.list(ctx, c.Sensors)
	c.listed = len(members)
	c.sensors = readingsOf("Sensor", "", readMembers[sensor](ctx, w.survey, members))
}

func (w *sensorWalk) readMetrics(ctx context.Context, c *chassisReadings) {
	var metrics struct {
		TemperatureReadingsCelsius []sensor
		FanSpeedsPercent           []sensor
		PowerWatts                 sensor
	}
	w.survey.Read(ctx, c.thermalMetrics, &metrics)
	w.survey.Read(ctx, c.EnvironmentMetrics, &metrics)
	// An excerpt of a sensor that another chassis lists would show that sensor twice.
	isElsewhere := func(s sensor) bool {
		source := Link{Path: s.DataSourceURI}
		return slices.ContainsFunc(w.chassis, func(other *chassisReadings) bool {
			return other != c && other.Sensors.Path != "" && other.Sensors.holds(source)
		})
	}
	c.sensors = slices.Concat(
		readingsOf("Temperature", "Cel", slices.DeleteFunc(metrics.TemperatureReadingsCelsius, isElsewhere)),
		readingsOf("Fan", "%", slices.DeleteFunc(metrics.FanSpeedsPercent, isElsewhere)),
		readingsOf("Power consumed", "W", slices.DeleteFunc([]sensor{metrics.PowerWatts}, isElsewhere)))
}

// merged returns the readings of a chassis, each sensor once. It keeps those that are absent.
func (c *chassisReadings) merged() []Reading {
	readings := slices.Clone(c.classic)
	for _, r := range c.sensors {
		hasLongName := func(classic Reading) bool {
			return r.longName != "" && classic.Value != nil && strings.HasPrefix(classic.Name, r.longName)
		}
		isRepeat := !r.isFaulty() && slices.ContainsFunc(c.classic, hasLongName)
		if !mergeInto(readings[:len(c.classic)], r) && !isRepeat {
			readings = append(readings, r)
		}
	}
	measured := len(readings)
	for _, r := range c.units {
		// Beside the classic pages, a healthy fan or supply is a second row under another name.
		isRepeat := len(c.classic) > 0 && !r.isFaulty()
		if !isRepeat && !mergeInto(readings[:measured], r) {
			readings = append(readings, r)
		}
	}
	return readings
}

// mergeInto looks for another reading of the same sensor, and reports whether there is one.
// That reading then gets the worse status of the two.
func mergeInto(readings []Reading, r Reading) bool {
	for i := range readings {
		known := &readings[i]
		if known.Name != r.Name {
			continue
		}
		switch {
		case r.Status.IsAbsent():
			if known.Value == nil {
				known.Status = r.Status // the classic pages rate an empty slot as Critical
			}
		case known.Status.IsAbsent():
			*known = r
		case r.Status.badness() > known.Status.badness():
			known.Status = r.Status
			if r.Value != nil {
				*known = r
			}
		case len(known.Status.Conditions) == 0:
			known.Status.Conditions = r.Status.Conditions
		}
		return true
	}
	return false
}

// repeatsAll reports whether outer has the name of each reading in inner. A single name in
// common, such as Temp, proves nothing.
func repeatsAll(outer, inner []Reading) bool {
	isOnlyInner := func(r Reading) bool {
		return !r.Status.IsAbsent() && !slices.ContainsFunc(outer, func(o Reading) bool { return o.Name == r.Name })
	}
	return len(inner) > 1 && !slices.ContainsFunc(inner, isOnlyInner)
}

// readings returns the sensors that are present, each once and under a name of its own.
func (w *sensorWalk) readings() []Reading {
	byChassis := make([][]Reading, len(w.chassis))
	for i, c := range w.chassis {
		byChassis[i] = c.merged()
	}
	// A chassis may repeat the sensors of the boards in it.
	for i, c := range w.chassis {
		container := slices.IndexFunc(w.chassis, func(other *chassisReadings) bool { return other.is(c.Links.ContainedBy) })
		if container >= 0 && container != i && repeatsAll(byChassis[container], byChassis[i]) {
			byChassis[i] = slices.DeleteFunc(byChassis[i], func(r Reading) bool { return mergeInto(byChassis[container], r) })
		}
	}

	chassisWith := map[string]map[int]bool{} // by the name of a sensor
	for i := range byChassis {
		byChassis[i] = slices.DeleteFunc(byChassis[i], func(r Reading) bool {
			return r.Status.IsAbsent() || (r.Value == nil && r.Status.Health == "" && !r.isFaulty())
		})
		for _, r := range byChassis[i] {
			if chassisWith[r.Name] == nil {
				chassisWith[r.Name] = map[int]bool{}
			}
			chassisWith[r.Name][i] = true
		}
	}
	var all []Reading
	for i, readings := range byChassis {
		for _, r := range readings {
			if len(chassisWith[r.Name]) > 1 {
				r.Name = w.chassis[i].Base() + " " + r.Name
			}
			all = append(all, r)
		}
	}
	return all
}

package redfish

import (
	"cmp"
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

	// longName is the name and the type of a member of Sensors, such as "CPU0 Temperature".
	// The classic pages of some firmware name the same sensor so.
	longName string
}

// typeUnits are for sensors that give a type and no unit.
var typeUnits = map[string]string{"Temperature": "Cel", "Voltage": "V", "Current": "A", "Power": "W"}

func (r Reading) isFaulty() bool { return r.Status.IsFaulty() }

// readingsOf returns the readings of those sensors that say something, which may be that they
// are absent. The kind names the sensors that have no name of their own, and defaultUnit
// serves those that give no unit.
func readingsOf(kind, defaultUnit string, sensors []sensor) []Reading {
	uses := map[string]int{}
	for _, s := range sensors {
		uses[s.Name]++
	}
	var readings []Reading
	for i, s := range sensors {
		r := s.reading(defaultUnit)
		if r.Value == nil && r.Status.Health == "" && !r.Status.IsAbsent() && !r.isFaulty() {
			continue
		}
		// Firmware leaves names out, or gives all its supplies the same name.
		hasOwnName := r.Name != "" && r.Name != "nil" && (s.Name == "" || uses[s.Name] == 1)
		switch {
		case hasOwnName:
		case s.ReadingType != "" && s.ID != "":
			r.Name = s.ID
		case len(sensors) > 1:
			r.Name = fmt.Sprintf("%s %d", kind, i+1)
		default:
			r.Name = kind
		}
		readings = append(readings, r)
	}
	return readings
}

// A sensor has the properties of every kind of sensor in both models.
type sensor struct {
	Part
	ID            string
	ReadingType   string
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
		Unit:          cmp.Or(s.ReadingUnits, typeUnits[s.ReadingType], defaultUnit),
		Value:         cmp.Or(s.Reading, s.ReadingCelsius, s.ReadingVolts, watts),
		LowerCritical: cmp.Or(s.LowerThresholdCritical, s.LowerThresholdFatal, s.Thresholds.LowerCritical.Reading),
		LowerWarning:  cmp.Or(s.LowerThresholdNonCritical, s.Thresholds.LowerCaution.Reading),
		UpperWarning:  cmp.Or(s.UpperThresholdNonCritical, s.Thresholds.UpperCaution.Reading),
		UpperCritical: cmp.Or(s.UpperThresholdCritical, s.UpperThresholdFatal, s.Thresholds.UpperCritical.Reading),
	}
	if s.ReadingType != "" {
		r.longName = s.Name + " " + s.ReadingType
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

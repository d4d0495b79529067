package bmc

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/clusterctl/clusterctl/fanout"
	"github.com/clusterctl/clusterctl/nodeset"
)

// A Sensor is a measurement, or a part such as a power supply that has only a state.
type Sensor struct {
	Name     string
	Value    *float64 // nil if the sensor measures nothing
	Unit     string   // C, RPM, V, W, A, %, or as the BMC spells it
	State    string   // in words, if the sensor has a state
	Severity Severity

	// A threshold is nil where the BMC has none.
	LowerCritical *float64
	LowerWarning  *float64
	UpperWarning  *float64
	UpperCritical *float64
}

// Sensors reads the sensors of each node. A result with [ErrIncomplete] has those that could be read.
func (c *Client) Sensors(ctx context.Context, nodes nodeset.Set) fanout.Results[[]Sensor] {
	return readAll(ctx, c.locateAll(nodes), "sensors", overAnyProtocol(driver.sensors))
}

// Sensors is [Client.Sensors] for this node.
func (b *BMC) Sensors(ctx context.Context) ([]Sensor, error) {
	return runOne(ctx, b, overAnyProtocol(driver.sensors))
}

// units has our spelling of each unit, by that of Redfish or IPMI in lower case.
var units = map[string]string{
	"cel":         "C",
	"degrees c":   "C",
	"volts":       "V",
	"watts":       "W",
	"amps":        "A",
	"percent":     "%",
	"rpm":         "RPM",
	"unspecified": "",
}

// normalized gives both protocols' sensors one spelling. If the BMC has not rated the
// sensor, it rates the value by the thresholds.
func (s Sensor) normalized() Sensor {
	if unit, ok := units[strings.ToLower(s.Unit)]; ok {
		s.Unit = unit
	}
	s.Value = rounded(s.Value)
	s.LowerCritical = rounded(s.LowerCritical)
	s.LowerWarning = rounded(s.LowerWarning)
	s.UpperWarning = rounded(s.UpperWarning)
	s.UpperCritical = rounded(s.UpperCritical)
	if s.Value == nil {
		s.Unit = ""
		return s
	}
	hasThreshold := cmp.Or(s.LowerCritical, s.LowerWarning, s.UpperWarning, s.UpperCritical) != nil
	if s.Severity == Unrated && hasThreshold {
		s.Severity, _ = s.worstThreshold()
	}
	return s
}

// rounded returns a number with three decimals, or nil unless it is finite.
func rounded(number *float64) *float64 {
	if number == nil {
		return nil
	}
	result := math.Round(*number*1000) / 1000
	if math.IsNaN(result) || math.IsInf(result, 0) {
		return nil
	}
	return &result
}

// worstThreshold returns the worst threshold that the value has reached, and its severity.
// The severity is OK if the value has reached none.
func (s Sensor) worstThreshold() (Severity, float64) {
	value := *s.Value
	// Firmware writes zero for a threshold that it does not have.
	isSet := func(limit *float64) bool { return limit != nil && *limit != 0 }
	switch {
	case isSet(s.UpperCritical) && value >= *s.UpperCritical:
		return Critical, *s.UpperCritical
	case isSet(s.LowerCritical) && value <= *s.LowerCritical:
		return Critical, *s.LowerCritical
	case isSet(s.UpperWarning) && value >= *s.UpperWarning:
		return Warning, *s.UpperWarning
	case isSet(s.LowerWarning) && value <= *s.LowerWarning:
		return Warning, *s.LowerWarning
	default:
		return OK, 0
	}
}

// sensorProblems returns a problem for each sensor that is not OK.
func sensorProblems(sensors []Sensor) []Problem {
	var problems []Problem
	for _, s := range sensors {
		if s.Severity > OK {
			problems = append(problems, Problem{Severity: s.Severity, Component: s.Name, Text: s.problemText()})
		}
	}
	return problems
}

// problemText says what is wrong with a sensor that is not OK.
func (s Sensor) problemText() string {
	state := cmp.Or(s.State, "health is "+s.Severity.String())
	if s.Value == nil {
		return state
	}
	value := *s.Value
	severity, limit := s.worstThreshold()
	if severity == OK {
		return state + ", at " + s.withUnit(value)
	}
	side := "at"
	if value < limit {
		side = "below"
	} else if value > limit {
		side = "above"
	}
	kind := strings.ToLower(severity.String())
	return fmt.Sprintf("%s, %s the %s limit of %s", s.withUnit(value), side, kind, s.withUnit(limit))
}

func (s Sensor) withUnit(value float64) string {
	return strings.TrimSpace(strconv.FormatFloat(value, 'f', -1, 64) + " " + s.Unit)
}

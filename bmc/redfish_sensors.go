package bmc

import (
	"context"

	"github.com/clusterctl/clusterctl/bmc/internal/redfish"
)

func (d *redfishDriver) sensors(ctx context.Context) ([]Sensor, error) {
	survey, scope, err := d.survey(ctx)
	if err != nil {
		return nil, err
	}
	readings, detectors := survey.Sensors(ctx, scope)
	var sensors []Sensor
	for _, reading := range readings {
		sensors = append(sensors, sensorFromRedfish(reading))
	}
	for _, detector := range detectors {
		if sensor, isPresent := sensorFromDetector(detector); isPresent {
			sensors = append(sensors, sensor)
		}
	}
	switch {
	case len(sensors) > 0:
		return sensors, incomplete(survey.Err())
	case survey.Err() != nil:
		return nil, survey.Err()
	default:
		return nil, unsupported("this BMC offers no sensors over Redfish")
	}
}

// isInUse is false for a sensor whose health firmware leaves at any value.
func isInUse(c redfish.Condition) bool { return !c.IsAbsent() && c.State != "Disabled" }

func sensorFromRedfish(r redfish.Reading) Sensor {
	severity := severityOf(r.Status.Health)
	for _, cause := range r.Status.Conditions {
		severity = max(severity, severityOf(string(cause.Severity)))
	}
	if !isInUse(r.Status) && severity > OK {
		severity = Unrated
	}
	s := Sensor{
		Name:          r.Name,
		Value:         r.Value,
		Unit:          r.Unit,
		Severity:      severity,
		LowerCritical: r.LowerCritical,
		LowerWarning:  r.LowerWarning,
		UpperWarning:  r.UpperWarning,
		UpperCritical: r.UpperCritical,
	}.normalized()
	if state := r.Status.State; state != "" && state != "Enabled" {
		s.State = state
		s.Severity = severity // the value of a sensor at rest must not be judged by its thresholds
	}
	return s
}

// sensorFromDetector returns false for a detector that is not fitted. A leak counts in any other state.
func sensorFromDetector(d redfish.LeakDetector) (_ Sensor, isPresent bool) {
	wetness := severityOf(string(d.DetectorState))
	health := severityOf(d.Status.Health)
	s := Sensor{Name: "Leak detector " + d.ID, Severity: max(wetness, health)}
	switch {
	case !d.IsFitted():
		return Sensor{}, false
	case wetness > OK:
		s.State = "a leak is detected"
	case d.DetectorState == "Unavailable":
		s.State = "unavailable, so a leak would go unseen"
		s.Severity = max(health, Warning)
	case wetness == OK && health <= OK:
		s.State = "dry"
	}
	return s, true
}

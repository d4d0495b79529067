package bmc

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/clusterctl/clusterctl/bmc/internal/redfish"
)

// severityOf reads a Redfish health. Any word but OK, Warning and Critical is Unrated.
func severityOf(health string) Severity {
	var s Severity
	if err := s.UnmarshalText([]byte(health)); err != nil {
		return Unrated
	}
	return s
}

// sensorSeverity ignores the health of a sensor that is not in use, which firmware leaves
// at any value.
func sensorSeverity(c redfish.Condition) Severity {
	severity := severityOf(c.Health)
	if c.State == "Absent" || (c.State == "Disabled" && severity > OK) {
		return Unrated
	}
	return severity
}

// enclosures returns the chassis that hold the sensors of a system.
func (d *redfishDriver) enclosures(ctx context.Context, s *redfish.System) ([]redfish.Chassis, error) {
	own, err := d.conn.Chassis(ctx, s)
	if err != nil {
		return nil, err
	}
	sharesBMC := d.bmc.endpoint.System != ""
	namesNoChassis := len(s.Links.Chassis) == 0
	if sharesBMC || namesNoChassis || slices.ContainsFunc(own, redfish.Chassis.HasClassicSensors) {
		return own, nil
	}
	// The newer model has a chassis for each board, and the system names only one of them.
	all, err := redfish.Members[redfish.Chassis](ctx, d.conn, redfish.Root+"/Chassis")
	if redfish.Absent(err) {
		return own, nil
	}
	return all, err
}

func (d *redfishDriver) sensors(ctx context.Context) ([]Sensor, error) {
	s, err := d.system(ctx)
	if err != nil {
		return nil, err
	}
	enclosures, err := d.enclosures(ctx, s)
	if err != nil {
		return nil, err
	}
	sensors, err := d.sensorsOf(ctx, enclosures)
	if err != nil {
		return nil, err
	}
	if len(sensors) == 0 {
		return nil, unsupported("this BMC offers no sensors over Redfish")
	}
	return sensors, nil
}

func (d *redfishDriver) sensorsOf(ctx context.Context, enclosures []redfish.Chassis) ([]Sensor, error) {
	var sensors []Sensor
	for _, chassis := range enclosures {
		readings, err := d.conn.Readings(ctx, chassis)
		if err != nil {
			return nil, err
		}
		for _, reading := range readings {
			sensors = append(sensors, sensorFromRedfish(reading))
		}
	}
	return sensors, nil
}

func sensorFromRedfish(r redfish.Reading) Sensor {
	severity := sensorSeverity(r.Status)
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

func (d *redfishDriver) problems(ctx context.Context) ([]Problem, error) {
	s, err := d.system(ctx)
	if err != nil {
		return nil, err
	}
	enclosures, err := d.enclosures(ctx, s)
	if err != nil {
		return nil, err
	}
	sensors, err := d.sensorsOf(ctx, enclosures)
	if err != nil {
		return nil, err
	}

	problems := sensorProblems(sensors)
	problems = append(problems, conditionProblems("Processors", s.ProcessorSummary.Status)...)
	problems = append(problems, conditionProblems("Memory", s.MemorySummary.Status)...)
	subsystems := s.Oem.Hpe.AggregateHealthStatus
	for _, name := range slices.Sorted(maps.Keys(subsystems)) {
		problems = append(problems, conditionProblems(name, subsystems[name].Status)...)
	}
	for _, chassis := range enclosures {
		problems = append(problems, conditionProblems("Chassis "+chassis.Base(), chassis.Status)...)
	}
	problems = append(problems, conditionProblems("System", s.Status)...)

	isRated := s.Status.Health != "" || s.Status.HealthRollup != ""
	if !isRated && len(sensors) == 0 && len(problems) == 0 {
		return nil, unsupported("this BMC reports no health over Redfish")
	}
	return slices.Compact(problems), nil
}

// conditionProblems returns what the status of a component says is wrong. Unlike
// sensorSeverity it ignores the state: a system that is off counts as disabled, and its
// health still matters.
func conditionProblems(component string, c redfish.Condition) []Problem {
	var problems []Problem
	add := func(severity Severity, text string) {
		problems = append(problems, Problem{Severity: severity, Component: component, Text: text})
	}
	for _, condition := range c.Conditions {
		if severity := severityOf(condition.Severity); severity > OK {
			add(severity, cmp.Or(condition.Message, condition.MessageID))
		}
	}
	own := severityOf(c.Health)
	rollup := severityOf(c.HealthRollup)
	switch {
	case own > OK && own >= rollup:
		add(own, "health is "+own.String())
	case rollup > OK:
		add(rollup, "the health of a part is "+rollup.String())
	}
	return problems
}

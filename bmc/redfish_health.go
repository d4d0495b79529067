package bmc

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/clusterctl/clusterctl/bmc/internal/redfish"
)

func severityOf(health string) (s Severity) {
	_ = s.UnmarshalText([]byte(health)) // any other word rates nothing
	return s
}

// rating ignores the health of what is not in use, which firmware leaves at any value.
func rating(c redfish.Condition) Severity {
	if c.State == "Absent" || c.State == "Disabled" && severityOf(c.Health) > OK {
		return Unrated
	}
	return severityOf(c.Health)
}

// enclosures returns the chassis that hold the node's sensors.
func (d *redfishDriver) enclosures(ctx context.Context) ([]redfish.Chassis, error) {
	s, err := d.system(ctx)
	if err != nil {
		return nil, err
	}
	own, err := d.conn.Chassis(ctx, s)
	classic := slices.ContainsFunc(own, func(c redfish.Chassis) bool { return c.Thermal.Path != "" || c.Power.Path != "" })
	if err != nil || classic || d.bmc.endpoint.System != "" || len(s.Links.Chassis) == 0 {
		return own, err
	}
	// The newer model spreads them over a chassis for each board, and the system names only one.
	all, err := redfish.Members[redfish.Chassis](ctx, d.conn, redfish.Root+"/Chassis")
	if redfish.Absent(err) {
		return own, nil
	}
	return all, err
}

func (d *redfishDriver) sensors(ctx context.Context) ([]Sensor, error) {
	enclosures, err := d.enclosures(ctx)
	if err != nil {
		return nil, err
	}
	sensors, err := d.sensorsOf(ctx, enclosures)
	if err == nil && len(sensors) == 0 {
		err = unsupported("this BMC offers no sensors over Redfish")
	}
	return sensors, err
}

func (d *redfishDriver) sensorsOf(ctx context.Context, enclosures []redfish.Chassis) (sensors []Sensor, _ error) {
	for _, chassis := range enclosures {
		readings, err := d.conn.Readings(ctx, chassis)
		if err != nil {
			return nil, err
		}
		for _, r := range readings {
			s := Sensor{
				Name: r.Name, Value: r.Value, Unit: r.Unit, Severity: rating(r.Status),
				LowerCritical: r.LowerCritical, LowerWarning: r.LowerWarning, UpperWarning: r.UpperWarning, UpperCritical: r.UpperCritical,
			}.normalized()
			if r.Status.State != "Enabled" {
				s.State = r.Status.State
			}
			if s.State != "" {
				s.Severity = rating(r.Status) // the value of a sensor at rest means nothing
			}
			sensors = append(sensors, s)
		}
	}
	return sensors, nil
}

func (d *redfishDriver) problems(ctx context.Context) ([]Problem, error) {
	enclosures, err := d.enclosures(ctx)
	if err != nil {
		return nil, err
	}
	sensors, err := d.sensorsOf(ctx, enclosures)
	if err != nil {
		return nil, err
	}
	s, problems := d.read, sensorProblems(sensors)
	add := func(component string, c redfish.Condition) {
		for _, condition := range c.Conditions {
			if severity := severityOf(condition.Severity); severity > OK {
				problems = append(problems, Problem{severity, component, cmp.Or(condition.Message, condition.MessageID)})
			}
		}
		// A system that is off counts as disabled, and its health still matters.
		if own, rollup := severityOf(c.Health), severityOf(c.HealthRollup); own > OK && own >= rollup {
			problems = append(problems, Problem{own, component, "health is " + own.String()})
		} else if rollup > OK {
			problems = append(problems, Problem{rollup, component, "the health of a part is " + rollup.String()})
		}
	}
	add("Processors", s.ProcessorSummary.Status)
	add("Memory", s.MemorySummary.Status)
	subsystems := s.Oem.Hpe.AggregateHealthStatus
	for _, name := range slices.Sorted(maps.Keys(subsystems)) {
		add(name, subsystems[name].Status)
	}
	for _, chassis := range enclosures {
		add("Chassis "+chassis.Base(), chassis.Status)
	}
	add("System", s.Status)
	if len(sensors) == 0 && len(problems) == 0 && cmp.Or(s.Status.Health, s.Status.HealthRollup) == "" {
		return nil, unsupported("this BMC reports no health over Redfish")
	}
	return slices.Compact(problems), nil
}

func (d *redfishDriver) log(ctx context.Context) ([]LogEntry, error) {
	s, err := d.system(ctx)
	if err != nil {
		return nil, err
	}
	events, err := d.conn.Events(ctx, s)
	entries := make([]LogEntry, len(events))
	for i, e := range events {
		entries[i] = LogEntry{ID: e.ID, Severity: severityOf(e.Severity), Message: strings.TrimSpace(cmp.Or(e.Message, e.MessageID))}
		for _, layout := range []string{time.RFC3339, "2006-01-02T15:04:05Z0700", "2006-01-02T15:04:05", "2006-01-02T15:04Z07:00"} {
			// A clock that was never set starts in 1970.
			if t, err := time.Parse(layout, cmp.Or(e.Created, e.EventTimestamp)); err == nil && t.Year() > 1990 {
				entries[i].Time = t.UTC()
			}
		}
	}
	slices.SortStableFunc(entries, func(a, b LogEntry) int {
		first, _ := strconv.Atoi(a.ID) // ids that are no numbers keep their order
		second, _ := strconv.Atoi(b.ID)
		return cmp.Or(a.Time.Compare(b.Time), cmp.Compare(first, second))
	})
	return entries, err
}

package bmc

import (
	"context"
	"strconv"

	"github.com/clusterctl/clusterctl/bmc/internal/ipmi"
)

// An ipmiDriver is the driver for IPMI.
type ipmiDriver struct {
	link     ipmi.Link
	username string
}

var ipmiControls = map[PowerAction]ipmi.Control{
	PowerOn:    ipmi.On,
	PowerOff:   ipmi.Off,
	PowerSoft:  ipmi.Soft,
	PowerCycle: ipmi.Cycle,
	PowerReset: ipmi.Reset,
}

var ipmiSeverities = map[ipmi.Level]Severity{ipmi.OK: OK, ipmi.Warning: Warning, ipmi.Critical: Critical}

func (d ipmiDriver) power(ctx context.Context) (PowerState, error) {
	on, err := d.link.PowerIsOn(ctx)
	if err != nil {
		return "", err
	}
	if on {
		return On, nil
	}
	return Off, nil
}

func (ipmiDriver) canCycle(context.Context) (bool, error) { return true, nil }

func (d ipmiDriver) sendPower(ctx context.Context, action PowerAction, admit func(context.Context) error) error {
	return d.link.Control(ctx, ipmiControls[action], admit)
}

func (d ipmiDriver) identify(ctx context.Context, on bool) error {
	return ipmi.Identify(ctx, d.link, on)
}

func (d ipmiDriver) sensors(ctx context.Context) ([]Sensor, error) {
	found, err := d.link.Sensors(ctx)
	sensors := make([]Sensor, len(found))
	for i, s := range found {
		sensors[i] = Sensor{
			Name:          s.Name,
			Value:         s.Value,
			Unit:          s.Unit,
			State:         s.State,
			Severity:      ipmiSeverities[s.Level],
			LowerCritical: s.LowerCritical,
			LowerWarning:  s.LowerWarning,
			UpperWarning:  s.UpperWarning,
			UpperCritical: s.UpperCritical,
		}.normalized()
	}
	return sensors, err
}

func (d ipmiDriver) health(ctx context.Context) (Health, error) {
	faults, err := ipmi.Faults(ctx, d.link)
	if err != nil {
		return Health{}, err
	}
	sensors, err := d.sensors(ctx)
	if err != nil {
		return Health{}, err
	}
	problems := sensorProblems(sensors)
	for _, text := range faults {
		problems = append(problems, Problem{Severity: Critical, Component: "Chassis", Text: text})
	}
	return healthOf(problems, IPMI), nil
}

func (d ipmiDriver) log(ctx context.Context) ([]LogEntry, error) {
	events, err := d.link.Events(ctx)
	entries := make([]LogEntry, len(events))
	for i, event := range events {
		entries[i] = LogEntry{
			ID:       strconv.Itoa(int(event.ID)),
			Time:     event.Time,
			Severity: ipmiSeverities[event.Level],
			Message:  event.Message,
		}
	}
	return entries, err
}

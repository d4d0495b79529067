package bmc

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/clusterctl/clusterctl/bmc/internal/redfish"
)

// A diagnosis sorts what a BMC has said into causes, and sums that only repeat them.
type diagnosis struct {
	// causes name a part or a subsystem, or say what is wrong.
	causes []Problem
	// sums say that a system or an enclosure is not OK, and not why.
	sums  []sum
	notes []string
}

// A sum is a problem that the problems of parts may explain.
type sum struct {
	Problem
	// isOuter is true for the node's own system and chassis, which are listed even if explained.
	isOuter bool
}

func (p Problem) severity() Severity { return p.Severity }

func worstOf[P interface{ severity() Severity }](problems []P) Severity {
	worst := OK
	for _, p := range problems {
		worst = max(worst, p.severity())
	}
	return worst
}

func diagnose(found redfish.Inspection) *diagnosis {
	d := new(diagnosis)
	d.addSensors(found)
	for _, chassis := range found.Chassis {
		isOuter := found.Names(chassis.Link)
		switch {
		case chassis.Status.IsAbsent():
		case chassis.IsPart() && !isOuter:
			d.addPart(chassis.Base(), chassis.Status)
		default:
			d.addWhole("Chassis "+chassis.Base(), chassis.Status, isOuter)
		}
	}
	for _, link := range found.Missing {
		d.notes = append(d.notes, fmt.Sprintf("Chassis %s is listed, and is not there", link.Base()))
	}
	for _, system := range found.Systems {
		for _, rollup := range system.Rollups() {
			d.causes = append(d.causes, conditionProblems(rollup.Name, rollup.Status)...)
		}
	}
	for _, device := range found.Devices {
		d.addDevice(device)
	}
	for _, subsystem := range found.Subsystems {
		d.addWhole(subsystem.Name, subsystem.Status, false)
	}
	for _, controller := range found.Controllers {
		d.addController(controller)
	}
	for _, board := range found.Systems[1:] {
		d.addWhole("Board "+board.Base(), board.Status, false)
	}
	d.addWhole("System", found.Systems[0].Status, true)
	return d
}

func (d *diagnosis) addSensors(found redfish.Inspection) {
	add := func(sensor Sensor, status redfish.Condition) {
		told := causeProblems(sensor.Name, status.Conditions)
		d.causes = append(d.causes, told...)
		if sensor.Severity > worstOf(told) || sensor.State != "" {
			d.causes = append(d.causes, sensorProblems([]Sensor{sensor})...)
		}
	}
	for _, detector := range found.Detectors {
		if sensor, isPresent := sensorFromDetector(detector); isPresent {
			add(sensor, detector.Status)
		}
	}
	for _, reading := range found.Readings {
		if isInUse(reading.Status) {
			add(sensorFromRedfish(reading), reading.Status)
		}
	}
}

// addPart adds a chassis that is one part. If only its rollup is not OK, the cause lies further in.
func (d *diagnosis) addPart(name string, status redfish.Condition) {
	if severityOf(status.Health) <= OK && !namesGPU(name) {
		d.addWhole(name, status, false)
		return
	}
	d.causes = append(d.causes, conditionProblems(name, status)...)
}

// addWhole adds something that consists of parts.
func (d *diagnosis) addWhole(name string, status redfish.Condition, isOuter bool) {
	d.causes = append(d.causes, causeProblems(name, status.Conditions)...)
	for _, problem := range ratingProblems(name, status) {
		d.sums = append(d.sums, sum{Problem: problem, isOuter: isOuter})
	}
}

// addDevice goes by the device's rating. Firmware keeps past conditions on a device that it
// rates as OK, so these are only notes.
func (d *diagnosis) addDevice(device redfish.Device) {
	if device.Status.IsAbsent() {
		return
	}
	name := device.Base()
	isTelling := namesGPU(name) || strings.Contains(strings.ToLower(name), strings.ToLower(string(device.Kind)))
	if !isTelling {
		name = string(device.Kind) + " " + name
	}
	if label := device.PhysicalLocation.PartLocation.ServiceLabel; label != "" {
		name += " (" + label + ")"
	}
	problems := conditionProblems(name, device.Status)
	if severityOf(device.Status.Health) != OK || severityOf(device.Status.HealthRollup) > OK {
		d.causes = append(d.causes, problems...)
		return
	}
	for _, problem := range problems {
		if !slices.ContainsFunc(d.causes, func(p Problem) bool { return p.Text == problem.Text }) {
			d.notes = append(d.notes, fmt.Sprintf("%s is rated OK, and reports: %s", name, problem.Text))
		}
	}
}

// addController adds a manager. One that is starting rates itself as Critical until it is done.
func (d *diagnosis) addController(c redfish.Controller) {
	name := "Manager " + c.Base()
	own := severityOf(c.Status.Health)
	switch {
	case own <= OK || !isInUse(c.Status):
	case c.Status.State == "Starting" || c.Status.State == "Updating":
		d.notes = append(d.notes, fmt.Sprintf("%s is %s, and rates itself as %v", name, strings.ToLower(c.Status.State), own))
	default:
		// Some managers repeat the health of the whole machine, so this explains no other sum.
		d.addWhole(name, c.Status, false)
	}
}

// problems lists leaks first, then GPUs, the other causes, and the sums that still say something.
func (d *diagnosis) problems() []Problem {
	rank := func(p Problem) int {
		switch {
		case strings.HasPrefix(p.Component, "Leak "):
			return 0
		case namesGPU(p.Component):
			return 1
		default:
			return 2
		}
	}
	all := slices.Clone(d.causes)
	slices.SortStableFunc(all, func(a, b Problem) int { return cmp.Compare(rank(a), rank(b)) })
	for _, s := range d.sums {
		onlyRepeats := !s.isOuter && s.Severity <= worstOf(d.causes) && strings.HasPrefix(s.Text, rollupText)
		if !onlyRepeats {
			all = append(all, s.Problem)
		}
	}
	var problems []Problem
	seen := map[Problem]bool{}
	for _, p := range all {
		if !seen[p] {
			problems = append(problems, p)
			seen[p] = true
		}
	}
	return problems
}

func namesGPU(name string) bool { return strings.Contains(strings.ToUpper(name), "GPU") }

// conditionProblems returns what the status of a part says is wrong. Its rating is left out
// where a condition tells more.
func conditionProblems(component string, c redfish.Condition) []Problem {
	problems := causeProblems(component, c.Conditions)
	if rating := ratingProblems(component, c); worstOf(rating) > worstOf(problems) {
		return append(problems, rating...)
	}
	return problems
}

func causeProblems(component string, causes []redfish.Cause) []Problem {
	var problems []Problem
	for _, cause := range causes {
		if severity := severityOf(string(cause.Severity)); severity > OK {
			text := cmp.Or(cause.Message, cause.MessageID, "a condition is "+severity.String())
			problems = append(problems, Problem{Severity: severity, Component: component, Text: text})
		}
	}
	return problems
}

const rollupText = "the health of a part is "

// ratingProblems returns at most one problem, for the health or the rollup. It ignores the
// state: a system that is off counts as disabled, and its health still matters.
func ratingProblems(component string, c redfish.Condition) []Problem {
	own := severityOf(c.Health)
	rollup := severityOf(c.HealthRollup)
	switch {
	case own > OK && own >= rollup:
		return []Problem{{Severity: own, Component: component, Text: "health is " + own.String()}}
	case rollup > OK:
		return []Problem{{Severity: rollup, Component: component, Text: rollupText + rollup.String()}}
	default:
		return nil
	}
}

package redfish

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	schema "github.com/stmcginnis/gofish/redfish"
)

// A pageKind says what a resource below a chassis is. Layouts store these words.
type pageKind string

const (
	thermalPage   pageKind = "thermal"
	powerPage     pageKind = "power"
	leaksPage     pageKind = "leaks"
	detectorsPage pageKind = "detectors"
	fansPage      pageKind = "fans"
	pumpsPage     pageKind = "pumps"
	suppliesPage  pageKind = "supplies"
)

// unitNames name the members of a collection that have no names of their own.
var unitNames = map[pageKind]string{fansPage: "Fan", pumpsPage: "Pump", suppliesPage: "Power supply"}

// A subsystemPage is a resource in the thermal or the power subsystem of a chassis.
type subsystemPage struct {
	Kind pageKind `json:"kind"`
	Path string   `json:"path"`
	// Unread says that the page has failed or was not there, so that nobody knows what it holds.
	Unread bool `json:"unread,omitempty"`
	// Detectors is the most leak detectors that the page has shown as fitted.
	Detectors int `json:"detectors,omitempty"`
}

// A LeakDetector senses coolant.
type LeakDetector struct {
	schema.LeakDetector
	Status Condition // gofish's lacks the conditions
}

// IsFitted is false for the empty place of a detector.
func (d LeakDetector) IsFitted() bool { return !d.Status.IsAbsent() && d.DetectorState != "Absent" }

// A subsystem has the properties of ThermalSubsystem, PowerSubsystem and LeakDetection.
type subsystem struct {
	Status                               Condition
	Fans, Pumps, PowerSupplies           Link
	LeakDetection, LeakDetectors         Link
	ThermalMetrics                       Link
	FanRedundancy, PowerSupplyRedundancy []sensor
	LeakDetectorGroups                   []struct {
		Status    Condition
		Detectors []schema.LeakDetectorArrayExcerpt
	}
}

// readSubsystems reads the fans, pumps, supplies and leak detectors of a chassis.
func (w *sensorWalk) readSubsystems(ctx context.Context, c *chassisReadings) {
	w.readPage(ctx, c, detectorsPage, c.LeakDetectors)
	w.readPage(ctx, c, thermalPage, c.ThermalSubsystem)
	w.readPage(ctx, c, powerPage, c.PowerSubsystem)
}

// readPage reads a page and those below it. It notes the page in w.useful if a later run should read it too.
func (w *sensorWalk) readPage(ctx context.Context, c *chassisReadings, kind pageKind, link Link) {
	if link.Path == "" || w.visited[link.key()] {
		return
	}
	w.visited[link.key()] = true
	failuresBefore := len(w.survey.failures)
	page := subsystemPage{Kind: kind, Path: link.Path}
	var isUseful bool
	switch kind {
	case thermalPage, powerPage, leaksPage:
		isUseful = w.readSubsystem(ctx, c, kind, link)
	case detectorsPage:
		var isListed bool
		page.Detectors, isListed = w.readDetectors(ctx, link)
		// A BMC that is starting lists none yet. So an enclosure's are asked for until some are found.
		isUseful = isListed || (!c.IsPart() && len(w.detectors) == 0)
	default:
		units := Collect[sensor](ctx, w.survey, link)
		c.units = append(c.units, readingsOf(unitNames[kind], "W", units)...)
		isUseful = len(units) > 0
	}
	// A link that leads nowhere may do so only while the BMC is starting.
	isDangling := Absent(w.survey.answers[link.Path].err)
	hasFailedMember := unitNames[kind] != "" && len(w.survey.failures) > failuresBefore
	isUnread := isDangling || hasFailedMember || w.survey.hasFailed(link.Path)
	if isUseful || isUnread {
		page.Unread = !isUseful
		w.useful = append(w.useful, page)
	}
}

// readSubsystem reports whether the subsystem says anything that the pages below it do not.
func (w *sensorWalk) readSubsystem(ctx context.Context, c *chassisReadings, kind pageKind, link Link) bool {
	var s subsystem
	if !w.survey.Read(ctx, link, &s) {
		return false
	}
	if s.ThermalMetrics.Path != "" {
		c.thermalMetrics = s.ThermalMetrics
	}
	w.readPage(ctx, c, leaksPage, s.LeakDetection)
	w.readPage(ctx, c, detectorsPage, s.LeakDetectors)
	w.readPage(ctx, c, fansPage, s.Fans)
	w.readPage(ctx, c, pumpsPage, s.Pumps)
	w.readPage(ctx, c, suppliesPage, s.PowerSupplies)

	groups := slices.Concat(
		readingsOf("Fan redundancy", "", s.FanRedundancy),
		readingsOf("Power supply redundancy", "", s.PowerSupplyRedundancy))
	c.units = append(c.units, groups...)
	// A subsystem that has parts rates them as a whole. Only for fans does the classic page stand in.
	var isUseful bool
	switch kind {
	case leaksPage:
		isUseful = w.hasMembers(s.LeakDetectors)
	case powerPage:
		isUseful = len(groups) > 0 || w.hasMembers(s.PowerSupplies)
	default:
		hasParts := len(groups) > 0 || w.hasMembers(s.Fans)
		isUseful = (hasParts && c.Thermal.Path == "") || w.hasMembers(s.Pumps) || slices.ContainsFunc(groups, Reading.isFaulty)
	}

	statuses := []Condition{s.Status}
	for _, group := range s.LeakDetectorGroups {
		statuses = append(statuses, group.Status)
	}
	if s.LeakDetectors.Path == "" && len(s.LeakDetectorGroups) > 0 {
		w.addExcerpts(s)
		isUseful = true
	}
	for _, status := range statuses {
		if status.IsFaulty() {
			w.rate(c, kind, status)
			isUseful = true
		}
	}
	return isUseful
}

// hasMembers reports whether a collection that has been read holds anything.
func (w *sensorWalk) hasMembers(collection Link) bool {
	return slices.ContainsFunc(w.useful, func(p subsystemPage) bool {
		return collection.is(Link{Path: p.Path}) && !p.Unread && (p.Kind != detectorsPage || p.Detectors > 0)
	})
}

// rate notes a subsystem whose status is not OK.
func (w *sensorWalk) rate(c *chassisReadings, kind pageKind, status Condition) {
	if status.IsFaulty() && !status.IsAbsent() {
		w.subsystems = append(w.subsystems, Part{Name: subsystemNames[kind] + " of " + c.Base(), Status: status})
	}
}

var subsystemNames = map[pageKind]string{thermalPage: "Cooling", powerPage: "Power", leaksPage: "Leak detection"}

// addExcerpts adds the detectors of which the BMC has only excerpts in groups.
func (w *sensorWalk) addExcerpts(s subsystem) {
	for _, group := range s.LeakDetectorGroups {
		for _, excerpt := range group.Detectors {
			var detector LeakDetector
			detector.ID = fmt.Sprint(len(w.detectors) + 1)
			if excerpt.DataSourceURI != "" {
				detector.ID = Link{Path: excerpt.DataSourceURI}.Base()
			}
			detector.DetectorState = excerpt.DetectorState
			w.detectors = append(w.detectors, detector)
		}
	}
}

// readDetectors counts the fitted detectors of a collection, and reports whether it lists any.
// One that is listed and not there counts as a failure: it may be the one that is wet.
func (w *sensorWalk) readDetectors(ctx context.Context, collection Link) (fitted int, isListed bool) {
	members, _ := w.survey.list(ctx, collection)
	for _, m := range members {
		detector, ok := readMember[LeakDetector](ctx, w.survey, m)
		if !ok {
			w.survey.fail(m.Path, fmt.Errorf("the leak detector %s is listed, and is not there", m.Path))
			continue
		}
		if detector.IsFitted() {
			fitted++
		}
		if m.Path != "" && w.visited[m.key()] {
			continue
		}
		w.visited[m.key()] = true
		detector.ID = cmp.Or(detector.ID, m.Base())
		w.detectors = append(w.detectors, detector)
	}
	return fitted, len(members) > 0
}

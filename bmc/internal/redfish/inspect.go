package redfish

import (
	"context"
	"slices"
	"time"
)

// An Inspection is all that a BMC has said about the health of a node.
type Inspection struct {
	*Scope
	Readings  []Reading
	Detectors []LeakDetector
	// Subsystems are the thermal and power subsystems that are not OK.
	Subsystems  []Part
	Devices     []Device
	Controllers []Controller
	// ServiceConditions are those that the service holds, which may be long past.
	ServiceConditions []Cause
	// Unasked counts the subsystems and other pages that were left out, since they held nothing before.
	Unasked int
	// Layout is for the next inspection.
	Layout Layout
}

// An Inspector reads the health of one node, in as few requests as it can.
type Inspector struct {
	Survey *Survey
	System *System
	// IsNamed is as for [Survey.Scope].
	IsNamed bool
	// Known is the layout from the last inspection.
	Known Layout
	// IsThorough has every page read, whatever the layout says.
	IsThorough bool
}

// A depth says how much an inspection reads.
type depth int

const (
	// knownPaths reads, of the subsystems, only the pages that the layout lists.
	knownPaths depth = iota
	// allPaths reads every subsystem, and so finds the layout.
	allPaths
	// allParts also reads what rollups cover: memory, storage and cards.
	allParts
)

// Inspect trusts the rollups of memory and storage. It trusts the layout too, unless that is
// old or the BMC shows a sign of change.
func (in Inspector) Inspect(ctx context.Context) Inspection {
	defer in.failMissing()
	if in.Known.isFresh() && !in.IsThorough {
		in.Survey.expand = in.Known.Expand
		found := in.inspect(ctx, knownPaths)
		if in.Survey.stopped != nil {
			found.Layout = in.Known // a reading that was cut short says nothing against it
		}
		if found.Layout.Shape == in.Known.Shape {
			return found
		}
	}
	return in.inspect(ctx, allPaths)
}

// InspectAll reads every part, to find the one that a rollup complains of. It asks for
// nothing that the survey has read already.
func (in Inspector) InspectAll(ctx context.Context) Inspection { return in.inspect(ctx, allParts) }

// inspect reads what matters most first, since the caller may not wait for the end.
func (in Inspector) inspect(ctx context.Context, d depth) Inspection {
	s := in.Survey
	layout := in.Known
	if d != knownPaths {
		layout = Layout{Version: layoutVersion, Found: time.Now().UTC().Truncate(time.Second)}
		layout.Conditions = s.ReadRoot(ctx).Path
	}
	found := Inspection{Scope: s.scopeWithout(ctx, in.System, in.IsNamed, layout.Skip)}

	w := s.newSensorWalk(found.Chassis)
	in.readKnownPages(ctx, w)
	// Leak detectors and supplies are nearly always those of an enclosure, and there are few of these.
	for _, c := range w.chassis {
		if d != knownPaths && !c.IsPart() {
			w.readSubsystems(ctx, c)
		}
	}
	devices := deviceWalk{survey: s, isThorough: d == allParts}
	found.Devices = devices.read(ctx, found.Scope)
	for _, c := range w.chassis {
		if slices.ContainsFunc(layout.Skip, c.Thermal.is) {
			w.readSensors(ctx, c)
		} else {
			in.readSensors(ctx, w, c, found.Scope, d)
		}
	}
	for _, c := range w.chassis {
		isUnexplained := c.Status.IsFaulty() && len(c.Status.Conditions) == 0 && !found.Names(c.Link)
		if d != knownPaths || isUnexplained {
			w.readSubsystems(ctx, c)
		}
	}
	if s.expand == "" {
		found.Controllers = s.namedControllers(ctx, found.Scope)
	} else {
		found.Controllers = s.controllers(ctx, found.Scope)
	}
	var service Condition
	s.Read(ctx, Link{Path: layout.Conditions}, &service)

	found.Readings = w.readings()
	found.Detectors = w.detectors
	found.Subsystems = w.subsystems
	found.ServiceConditions = service.Conditions

	found.Unasked = w.unasked(layout.Skip, found.Scope)

	layout.Expand = s.expand
	layout.Power = in.System.PowerState
	layout.Dangling = in.nextDangling()
	layout.Shape = w.shape(in.System, found.Controllers, service)
	layout.Pages = in.nextPages(w)
	if d != knownPaths {
		layout.Skip = slices.Concat(found.skippable(s), w.emptyClassics())
	}
	if s.hasFailed(Root) || (d != knownPaths && s.stopped != nil) {
		layout.Found = time.Time{} // the next inspection must look at everything again
	}
	found.Layout = layout
	return found
}

// readKnownPages reads the pages of the known layout, the leak detectors first.
func (in Inspector) readKnownPages(ctx context.Context, w *sensorWalk) {
	for _, wantDetectors := range []bool{true, false} {
		for _, page := range in.Known.Pages {
			if (page.Kind == detectorsPage) == wantDetectors {
				link := Link{Path: page.Path}
				w.readPage(ctx, w.chassisOf(link), page.Kind, link)
			}
		}
	}
	in.failMissingDetectors(w.useful)
}

// unasked counts the subsystems of which no page was read, and the node's own pages in skip.
func (w *sensorWalk) unasked(skip []Link, scope *Scope) int {
	count := 0
	for _, link := range skip {
		if !scope.isForeign(link) {
			count++
		}
	}
	for _, c := range w.chassis {
		for _, link := range []Link{c.ThermalSubsystem, c.PowerSubsystem} {
			holdsPage := func(p subsystemPage) bool { return link.holds(Link{Path: p.Path}) }
			if link.Path != "" && !w.visited[link.key()] && !slices.ContainsFunc(w.useful, holdsPage) {
				count++
			}
		}
	}
	return count
}

// chassisOf returns the innermost chassis below which a page lies. If that chassis could not
// be read, it returns a stand-in, so that the page still counts.
func (w *sensorWalk) chassisOf(page Link) *chassisReadings {
	var found *chassisReadings
	for _, c := range w.chassis {
		if c.holds(page) && (found == nil || found.holds(c.Link)) {
			found = c
		}
	}
	if found == nil {
		found = &chassisReadings{}
		found.Link = page
		w.chassis = append(w.chassis, found)
	}
	return found
}

// nextPages returns the pages that the next inspection reads. While the layout is fresh, a
// collection that has had members stays, since a BMC that is starting lists none.
func (in Inspector) nextPages(w *sensorWalk) []subsystemPage {
	pages := w.useful
	if in.Survey.stopped != nil {
		pages = slices.DeleteFunc(pages, func(p subsystemPage) bool { return p.Unread })
	}
	for _, known := range in.Known.Pages {
		i := slices.IndexFunc(pages, func(p subsystemPage) bool { return p.Path == known.Path })
		isCollection := known.Kind == detectorsPage || unitNames[known.Kind] != ""
		switch {
		case known.Unread:
		case i >= 0:
			pages[i].Unread = false
			if in.Known.isFresh() {
				pages[i].Detectors = max(pages[i].Detectors, known.Detectors)
			}
		case in.Survey.stopped != nil, isCollection && in.Known.isFresh():
			pages = append(pages, known)
		}
	}
	return pages
}

// readSensors reads the sensors of a chassis. Without $expand each member of Sensors costs a
// request, so there the classic pages have to do, unless they leave a doubt.
func (in Inspector) readSensors(ctx context.Context, w *sensorWalk, c *chassisReadings, scope *Scope, d depth) {
	isCheap := in.Survey.expand != "" || d == allParts
	if !isCheap && c.IsPart() && slices.ContainsFunc(scope.shared, c.is) && !c.Status.IsFaulty() {
		return // every node of the BMC would read this card, which may be another node's
	}
	w.readClassic(ctx, c)
	mayBeEmptySlot := func(r Reading) bool { return r.Value == nil && r.isFaulty() && !r.Status.IsAbsent() }
	if isCheap || len(c.classic) == 0 || slices.ContainsFunc(c.classic, mayBeEmptySlot) {
		w.readSensors(ctx, c)
	}
	if in.Survey.expand == "" {
		c.listed = 0 // a number that is not always read must not count for the shape
	}
}

// emptyClassics returns the Thermal of each part that has both models of sensors, and nothing
// in the classic one. A sensor that comes later shows in the newer model.
func (w *sensorWalk) emptyClassics() []Link {
	var empty []Link
	for _, c := range w.chassis {
		hasBoth := c.IsPart() && c.Thermal.Path != "" && c.Sensors.Path != "" && c.ThermalSubsystem.Path != ""
		if hasBoth && len(c.classic) == 0 && w.survey.expand != "" && w.survey.Err() == nil {
			empty = append(empty, c.Thermal)
		}
	}
	return empty
}

// skippable returns the systems and chassis that a later inspection need not read.
func (scope *Scope) skippable(s *Survey) []Link {
	skip := slices.DeleteFunc(slices.Clone(scope.peers), func(l Link) bool { return s.hasFailed(l.Path) })
	for _, chassis := range scope.Chassis {
		if chassis.isBlank() && s.expand == "" && !scope.IsShared() {
			skip = append(skip, chassis.Link)
		}
	}
	return skip
}

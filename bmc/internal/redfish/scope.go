package redfish

import (
	"context"
	"slices"
	"strings"
)

// A Scope is what belongs to one node, among all that its BMC serves.
type Scope struct {
	// Systems has the node's own system first, and then those of its boards, such as a tray of GPUs.
	Systems []*System
	// Chassis has the node's chassis, and those that it shares with other nodes.
	Chassis []Chassis
	// Missing are the chassis that the BMC lists, and then says are not there.
	Missing []Link

	// peers are the systems of the BMC's other nodes.
	peers []Link
	// foreign are the chassis of those nodes.
	foreign []Link
	// shared are the chassis that a BMC of several nodes assigns to none of them.
	shared []Link
}

// Scope finds what belongs to the node with that system. isNamed says that the configuration
// has named the system, so that the BMC may serve other nodes too.
func (s *Survey) Scope(ctx context.Context, own *System, isNamed bool) *Scope {
	return s.scopeWithout(ctx, own, isNamed, nil)
}

// scopeWithout is Scope, but does not read what skip lists. A system in skip is another node's.
func (s *Survey) scopeWithout(ctx context.Context, own *System, isNamed bool, skip []Link) *Scope {
	scope := &Scope{Systems: []*System{own}}
	if isNamed {
		scope.addSystems(ctx, s, isNamed, skip)
	}
	scope.addChassis(ctx, s, skip)
	namesAnotherSystem := func(c Chassis) bool {
		return slices.ContainsFunc(c.Links.ComputerSystems, func(l Link) bool { return !l.is(own.Link) })
	}
	if !isNamed && slices.ContainsFunc(scope.Chassis, namesAnotherSystem) {
		scope.addSystems(ctx, s, isNamed, skip)
	}
	if scope.IsShared() {
		scope.dropForeignChassis()
	}
	return scope
}

// IsShared reports whether the BMC serves other nodes too.
func (scope *Scope) IsShared() bool { return len(scope.peers) > 0 }

// addSystems sorts the BMC's other systems into boards of this node, and other nodes.
func (scope *Scope) addSystems(ctx context.Context, s *Survey, isNamed bool, skip []Link) {
	own := scope.Systems[0]
	members, _ := s.list(ctx, Link{Path: Root + "/Systems"})
	for _, m := range members {
		if m.is(own.Link) {
			continue
		}
		if slices.ContainsFunc(skip, m.is) {
			scope.peers = append(scope.peers, m.Link)
			continue
		}
		other, ok := readMember[System](ctx, s, m)
		switch {
		case isNamed && (s.hasFailed(m.Path) || other.isPeerOf(own)):
			scope.peers = append(scope.peers, m.Link)
		case ok:
			scope.Systems = append(scope.Systems, &other)
		}
	}
}

// isPeerOf reports whether s is a computer beside other, and not one of its boards. A board
// may have a reset, but it does not boot.
func (s *System) isPeerOf(other *System) bool {
	return s.Actions.Reset.Target != "" && (s.boots() || !other.boots())
}

func (s *System) boots() bool { return s.Bios.Path != "" || s.Boot.Enabled != "" }

// addChassis reads all chassis, but for those that have the id of another node's system.
func (scope *Scope) addChassis(ctx context.Context, s *Survey, skip []Link) {
	members, _ := s.list(ctx, Link{Path: Root + "/Chassis"})
	for _, link := range scope.Systems[0].Links.Chassis {
		if !slices.ContainsFunc(members, func(m member) bool { return m.is(link) }) {
			members = append(members, member{Link: link})
		}
	}
	for _, m := range members {
		switch {
		case !scope.Names(m.Link) && slices.ContainsFunc(scope.peers, m.hasIDOf):
			scope.foreign = append(scope.foreign, m.Link)
		case m.body != nil || !slices.ContainsFunc(skip, m.is):
			// A path that only leads to those of other chassis need not be a resource.
			isPrefix := slices.ContainsFunc(members, func(other member) bool { return m.holds(other.Link) && !m.is(other.Link) })
			chassis, ok := readMember[Chassis](ctx, s, m)
			if ok {
				scope.Chassis = append(scope.Chassis, chassis)
			} else if !isPrefix && !s.hasFailed(m.Path) {
				scope.Missing = append(scope.Missing, m.Link)
			}
		}
	}
}

func (l Link) hasIDOf(other Link) bool { return strings.EqualFold(l.Base(), other.Base()) }

// Names reports whether the node's system names a chassis as its own, by a link or by its id.
func (scope *Scope) Names(chassis Link) bool {
	own := scope.Systems[0]
	return slices.ContainsFunc(own.Links.Chassis, chassis.is) || chassis.hasIDOf(own.Link)
}

// An owner says whose a chassis is.
type owner int

const (
	severalNodes owner = iota // or none that the BMC names
	thisNode
	anotherNode
)

func (scope *Scope) dropForeignChassis() {
	var kept []Chassis
	for _, chassis := range scope.Chassis {
		switch scope.ownerOf(chassis) {
		case anotherNode:
			scope.foreign = append(scope.foreign, chassis.Link)
			continue
		case severalNodes:
			scope.shared = append(scope.shared, chassis.Link)
		}
		kept = append(kept, chassis)
	}
	scope.Chassis = kept
}

// ownerOf goes by the systems that a chassis names, or else by the chassis around it.
func (scope *Scope) ownerOf(chassis Chassis) owner {
	for range scope.Chassis { // the bound ends a ring of containers
		systems := chassis.Links.ComputerSystems
		hasOurs := scope.Names(chassis.Link) || slices.ContainsFunc(systems, scope.hasSystem)
		hasTheirs := slices.ContainsFunc(systems, scope.isForeign)
		container := chassis.Links.ContainedBy
		switch {
		case hasOurs && hasTheirs:
			return severalNodes
		case hasOurs:
			return thisNode
		case hasTheirs, scope.isForeign(container):
			return anotherNode
		}
		i := slices.IndexFunc(scope.Chassis, func(c Chassis) bool { return c.is(container) })
		if i < 0 {
			break
		}
		chassis = scope.Chassis[i]
	}
	return severalNodes
}

func (scope *Scope) hasSystem(link Link) bool {
	return slices.ContainsFunc(scope.Systems, func(s *System) bool { return s.is(link) })
}

// isForeign reports whether a resource is, or lies below, a system or a chassis of another node.
func (scope *Scope) isForeign(link Link) bool {
	holdsLink := func(l Link) bool { return l.holds(link) }
	return slices.ContainsFunc(scope.peers, holdsLink) || slices.ContainsFunc(scope.foreign, holdsLink)
}

// A Controller is a manager: the BMC itself, or a controller behind it.
type Controller struct {
	Link
	Status          Condition
	FirmwareVersion string
	LogServices     Link
	Links           struct{ ManagerForServers []Link }
}

// controllers returns the managers, but for those that serve only other nodes.
func (s *Survey) controllers(ctx context.Context, scope *Scope) []Controller {
	all := Collect[Controller](ctx, s, Link{Path: Root + "/Managers"})
	if all == nil {
		return s.namedControllers(ctx, scope)
	}
	return slices.DeleteFunc(all, func(c Controller) bool {
		served := c.Links.ManagerForServers
		return slices.ContainsFunc(served, scope.isForeign) && !slices.ContainsFunc(served, scope.hasSystem)
	})
}

// namedControllers returns the managers that the node's systems name.
func (s *Survey) namedControllers(ctx context.Context, scope *Scope) []Controller {
	var members []member
	for _, system := range scope.Systems {
		for _, link := range system.Links.ManagedBy {
			members = append(members, member{Link: link})
		}
	}
	return readMembers[Controller](ctx, s, members)
}

package redfish

import (
	"context"
	"slices"
	"strings"

	"github.com/stmcginnis/gofish/common"
)

// An Inventory is the hardware of one node.
type Inventory struct {
	Systems, Chassis, CPUs, DIMMs, GPUs, Drives, NICs, Adapters, Supplies Listing
}

// A Listing is the items of one kind.
type Listing struct {
	// Offered says that the BMC has a list of such items, which may be empty.
	Offered bool
	// Incomplete says that a request has failed which might have found more.
	Incomplete bool

	found []foundItem
}

// add takes the items of a list that the BMC offers.
func (l *Listing) add(items ...foundItem) {
	l.Offered = true
	l.found = append(l.found, items...)
}

// addNew is add for a list that may repeat, under other paths, the items of an earlier one.
func (l *Listing) addNew(items []foundItem) {
	earlier := slices.Clone(l.found)
	isRepeat := func(item foundItem) bool {
		return slices.ContainsFunc(earlier, func(known foundItem) bool {
			return item.link.is(known.link) || (item.Serial != "" && item.Serial == known.Serial)
		})
	}
	l.add(slices.DeleteFunc(items, isRepeat)...)
}

// Items returns the items in the BMC's order. Those that share a name have what differs
// in their paths added to it.
func (l Listing) Items() []Item {
	namesakes := map[string][]Link{}
	for _, found := range l.found {
		namesakes[found.Name] = append(namesakes[found.Name], found.link)
	}
	items := make([]Item, len(l.found))
	for i, found := range l.found {
		items[i] = found.Item
		if element := distinctElement(found.link, namesakes[found.Name]); element != "" {
			items[i].Name += " (" + element + ")"
		}
	}
	return items
}

// distinctElement returns the elements of a path that not all the other paths have in the same place.
func distinctElement(link Link, others []Link) string {
	var distinct []string
	for i, element := range strings.Split(strings.TrimSuffix(link.Path, "/"), "/") {
		differs := func(other Link) bool {
			elements := strings.Split(other.Path, "/")
			return i >= len(elements) || elements[i] != element
		}
		if slices.ContainsFunc(others, differs) {
			distinct = append(distinct, element)
		}
	}
	return strings.Join(distinct, "/")
}

// systemHardware has the properties of a system that only an inventory reads.
type systemHardware struct {
	PartNumber         string
	EthernetInterfaces Link
	SimpleStorage      Link
	PCIeDevices        []Link
}

// chassisHardware has the properties of a chassis that only an inventory reads.
type chassisHardware struct {
	nameplate
	Drives          Link
	NetworkAdapters Link
}

// An inventoryWalk fills an inventory.
type inventoryWalk struct {
	Inventory
	survey *Survey
	scope  *Scope
	// own is the node's system, and boards are the other systems in its scope.
	own    *System
	boards []*System
}

// Inventory reads the hardware in a scope that the survey has found. [Survey.Err] tells
// afterwards what could not be read.
func (s *Survey) Inventory(ctx context.Context, scope *Scope) Inventory {
	scopeHasGaps := len(s.failures) > 0
	w := &inventoryWalk{survey: s, scope: scope, own: scope.Systems[0], boards: scope.Systems[1:]}
	w.addNameplates()
	w.watch(ctx, w.readProcessors, &w.CPUs, &w.GPUs)
	w.watch(ctx, w.readMemory, &w.DIMMs)
	w.watch(ctx, w.readDrives, &w.Drives)
	w.watch(ctx, w.readInterfaces, &w.NICs)
	w.watch(ctx, w.readSupplies, &w.Supplies)
	w.watch(ctx, w.readAdapters, &w.Adapters)
	if len(w.GPUs.found) == 0 {
		w.watch(ctx, w.readGPUCards, &w.GPUs)
	}
	if scopeHasGaps {
		w.markScopeGaps()
	}
	return w.Inventory
}

// watch calls read, and marks the listings as incomplete if a request fails meanwhile.
func (w *inventoryWalk) watch(ctx context.Context, read func(context.Context), listings ...*Listing) {
	failuresBefore := len(w.survey.failures)
	read(ctx)
	for _, listing := range listings {
		listing.Incomplete = listing.Incomplete || len(w.survey.failures) > failuresBefore
	}
}

// markScopeGaps marks what a board or a chassis may hold that could not be read.
func (w *inventoryWalk) markScopeGaps() {
	for _, listing := range []*Listing{&w.Systems, &w.Chassis, &w.GPUs, &w.Adapters, &w.Supplies} {
		listing.Incomplete = true
	}
	// These are looked for there only if the node's own system has none.
	for _, listing := range []*Listing{&w.CPUs, &w.DIMMs, &w.Drives, &w.NICs} {
		listing.Incomplete = listing.Incomplete || len(listing.found) == 0
	}
}

// addNameplates adds the systems, and the chassis that the node's system names.
func (w *inventoryWalk) addNameplates() {
	for _, s := range w.scope.Systems {
		plate := nameplate{s.Manufacturer, s.Model, s.PartNumber, s.SerialNumber}
		found := newItem(s.Link, common.EnabledState, plate)
		if s == w.own {
			found.Name = "host" // its id may be its serial number, or its place in an enclosure
		}
		w.Systems.add(found)
	}
	for _, c := range w.scope.Chassis {
		if w.scope.Names(c.Link) {
			found := newItem(c.Link, common.EnabledState, c.nameplate)
			found.Name = "host"
			w.Chassis.add(found)
		}
	}
}

// readProcessors reads the CPUs and the GPUs. A board may list the host's CPUs again.
func (w *inventoryWalk) readProcessors(ctx context.Context) {
	for _, system := range w.scope.Systems {
		processors := Collect[typed[processorResource]](ctx, w.survey, system.Processors)
		if processors == nil {
			continue
		}
		w.GPUs.addNew(itemsOf(processors, processorItem, isGPU))
		if len(w.CPUs.found) == 0 {
			w.CPUs.add(itemsOf(processors, processorItem, isCPU)...)
		}
	}
}

// readMemory reads the DIMMs of the node's system, or else those of a board.
func (w *inventoryWalk) readMemory(ctx context.Context) {
	if modules := Collect[typed[memoryResource]](ctx, w.survey, w.own.Memory); modules != nil {
		w.DIMMs.add(itemsOf(modules, memoryItem, isDIMM)...)
	}
	if len(w.DIMMs.found) > 0 {
		return
	}
	// Of the memory of a GPU, a board may tell nothing at all.
	hasType := func(m typed[memoryResource]) bool { return m.has("MemoryDeviceType") }
	for _, board := range w.boards {
		if modules := Collect[typed[memoryResource]](ctx, w.survey, board.Memory); modules != nil {
			w.DIMMs.addNew(itemsOf(modules, memoryItem, isDIMM, hasType))
		}
	}
}

// readLinked reads the resources at the links, and leaves out those that are not there.
func readLinked[T any](ctx context.Context, s *Survey, links []Link) []T {
	members := make([]member, len(links))
	for i, link := range links {
		members[i] = member{Link: link}
	}
	return readMembers[T](ctx, s, members)
}

// readDrives reads the drives of the storage subsystems, or else those of the chassis.
func (w *inventoryWalk) readDrives(ctx context.Context) {
	subsystems := Collect[struct{ Drives []Link }](ctx, w.survey, w.own.Storage)
	if subsystems != nil {
		w.Drives.add()
	}
	for _, subsystem := range subsystems {
		w.Drives.addNew(itemsOf(readLinked[typed[driveResource]](ctx, w.survey, subsystem.Drives), driveItem))
	}
	if len(w.Drives.found) == 0 {
		w.readChassisDrives(ctx)
	}
	isBlank := func(d foundItem) bool { return !d.Absent && d.Model == "" && d.Bytes == nil }
	if len(w.Drives.found) == 0 || slices.ContainsFunc(w.Drives.found, isBlank) {
		w.readSimpleStorage(ctx)
	}
}

func (w *inventoryWalk) readChassisDrives(ctx context.Context) {
	for _, chassis := range w.scope.Chassis {
		if slices.ContainsFunc(w.scope.shared, chassis.is) {
			continue // its drives may be another node's
		}
		drives := Collect[typed[driveResource]](ctx, w.survey, chassis.Drives)
		if len(drives) == 0 {
			drives = readLinked[typed[driveResource]](ctx, w.survey, chassis.Links.Drives)
		}
		if len(drives) > 0 {
			w.Drives.addNew(itemsOf(drives, driveItem))
		}
	}
}

// readSimpleStorage reads the older list of drives. If there is a newer one, it only fills that one's blanks.
func (w *inventoryWalk) readSimpleStorage(ctx context.Context) {
	type controller struct {
		Link
		Devices []component
	}
	hasNewerList := len(w.Drives.found) > 0
	for _, c := range Collect[controller](ctx, w.survey, w.own.SimpleStorage) {
		for _, device := range c.Devices {
			device.Link = c.Link
			simple := componentItem(device)
			if hasNewerList {
				w.fillInDrive(simple.Item)
			} else {
				w.Drives.add(simple)
			}
		}
	}
}

func (w *inventoryWalk) fillInDrive(simple Item) {
	for i, drive := range w.Drives.found {
		if strings.EqualFold(drive.Name, simple.Name) && drive.Item == (Item{Name: drive.Name}) {
			w.Drives.found[i].Item = simple
		}
	}
}

// readInterfaces reads the network ports of the node's system.
func (w *inventoryWalk) readInterfaces(ctx context.Context) {
	if ports := Collect[typed[interfaceResource]](ctx, w.survey, w.own.EthernetInterfaces); ports != nil {
		w.NICs.add(itemsOf(ports, interfaceItem)...)
	}
}

// readAdapters reads the network cards. If the system lists no ports, it reads those of the cards.
func (w *inventoryWalk) readAdapters(ctx context.Context) {
	var all []component
	for _, chassis := range w.scope.Chassis {
		if adapters := Collect[component](ctx, w.survey, chassis.NetworkAdapters); adapters != nil {
			w.Adapters.add(itemsOf(adapters, componentItem)...)
			all = append(all, adapters...)
		}
	}
	if len(w.NICs.found) == 0 {
		w.NICs.Incomplete = w.NICs.Incomplete || len(w.survey.failures) > 0
		w.watch(ctx, func(ctx context.Context) { w.readAdapterPorts(ctx, all) }, &w.NICs)
	}
}

func (w *inventoryWalk) readAdapterPorts(ctx context.Context, adapters []component) {
	type function struct {
		Link
		Ethernet struct{ MACAddress, PermanentMACAddress string }
	}
	for _, adapter := range adapters {
		for _, f := range Collect[function](ctx, w.survey, adapter.NetworkDeviceFunctions) {
			name := adapter.Base() + "/" + f.Base()
			w.NICs.add(nicItem(f.Link, common.EnabledState, name, f.Ethernet.MACAddress, f.Ethernet.PermanentMACAddress))
		}
	}
}

// readSupplies reads the power supplies, in the newer model if a chassis has any there.
func (w *inventoryWalk) readSupplies(ctx context.Context) {
	for _, chassis := range w.scope.Chassis {
		if chassis.ChassisType == "Component" && !w.scope.Names(chassis.Link) {
			continue // a machine may have dozens of these, and none holds a supply
		}
		var subsystem struct{ PowerSupplies Link }
		w.survey.Read(ctx, chassis.PowerSubsystem, &subsystem)
		supplies := Collect[component](ctx, w.survey, subsystem.PowerSupplies)
		if len(supplies) == 0 {
			var power struct{ PowerSupplies []component }
			w.survey.Read(ctx, chassis.Power, &power)
			supplies = power.PowerSupplies
		}
		if supplies != nil {
			w.Supplies.addNew(itemsOf(supplies, componentItem))
		}
	}
}

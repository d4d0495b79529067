package redfish

import (
	"cmp"
	"net"
	"slices"
	"strings"

	"github.com/stmcginnis/gofish/common"
	schema "github.com/stmcginnis/gofish/redfish"
)

// An Item is a piece of hardware, or its empty slot. What the BMC does not tell is empty or nil.
type Item struct {
	Name     string
	Absent   bool
	Disabled bool

	Manufacturer string
	Model        string
	Type         string
	PartNumber   string
	Serial       string
	MAC          string

	Cores *int
	Bytes *int64
	Watts *float64
}

// A foundItem is an item with the path of its resource.
type foundItem struct {
	Item
	link Link
}

// A nameplate has the properties by which the schemas identify a product.
type nameplate struct{ Manufacturer, Model, PartNumber, SerialNumber string }

// placeholders are what firmware writes for a value that it does not have, in small letters.
var placeholders = []string{
	"n/a", "na", "nil", "null", "none", "unknown", "not available", "not specified", "no dimm", "to be filled by o.e.m.", "default string",
}

// Told returns a text without its padding, or "" if it stands for no value.
func Told(text string) string {
	text = strings.Trim(text, " \t\r\n\x00")
	if slices.Contains(placeholders, strings.ToLower(text)) {
		return ""
	}
	return text
}

// positive returns nil for zero, which no size is.
func positive[N int | int64 | float64](n N) *N {
	if n <= 0 {
		return nil
	}
	return &n
}

// newItem makes the item of a resource. It is named by the first label that has a value, or else by its path.
func newItem(link Link, state common.State, plate nameplate, labels ...string) foundItem {
	found := foundItem{link: link}
	for _, label := range append(labels, link.Base()) {
		found.Name = cmp.Or(found.Name, Told(label))
	}
	if state == common.AbsentState {
		found.Absent = true
		return found
	}
	found.Disabled = state == common.DisabledState || state == common.UnavailableOfflineState
	found.Manufacturer = Told(plate.Manufacturer)
	found.Model = Told(plate.Model)
	found.PartNumber = Told(plate.PartNumber)
	found.Serial = Told(plate.SerialNumber)
	return found
}

func processorItem(resource typed[processorResource]) foundItem {
	p := resource.value
	plate := nameplate{p.Manufacturer, p.Model, p.PartNumber, p.SerialNumber}
	if isGPU(resource) {
		p.Socket = "" // several GPUs may name the socket of one CPU
	}
	found := newItem(resource.Link, p.Status.State, plate, p.Socket, p.ID)
	if !found.Absent && !isGPU(resource) {
		found.Cores = positive(p.TotalCores)
	}
	return found
}

// isCPU takes a processor that has no type for a CPU.
func isCPU(p typed[processorResource]) bool {
	return p.value.ProcessorType == schema.CPUProcessorType || p.value.ProcessorType == ""
}

func isGPU(p typed[processorResource]) bool {
	return p.value.ProcessorType == schema.GPUProcessorType || p.value.ProcessorType == schema.AcceleratorProcessorType
}

func memoryItem(resource typed[memoryResource]) foundItem {
	m := resource.value
	// Some firmware lists an empty slot as a module of no size.
	if resource.has("CapacityMiB") && m.CapacityMiB == 0 && Told(m.SerialNumber) == "" {
		m.Status.State = common.AbsentState
	}
	plate := nameplate{m.Manufacturer, m.Model, m.PartNumber, m.SerialNumber}
	found := newItem(resource.Link, m.Status.State, plate, m.DeviceLocator, m.ID)
	if !found.Absent {
		found.Type = Told(string(m.MemoryDeviceType))
		found.Bytes = positive(int64(m.CapacityMiB) << 20)
	}
	return found
}

// isDIMM is false for the memory that is a part of a processor.
func isDIMM(m typed[memoryResource]) bool {
	kind := string(m.value.MemoryDeviceType)
	return !strings.HasPrefix(kind, "HBM") && !strings.HasPrefix(kind, "GDDR") && m.value.MemoryType != "Cache"
}

func driveItem(resource typed[driveResource]) foundItem {
	d := resource.value
	plate := nameplate{d.Manufacturer, d.Model, d.PartNumber, d.SerialNumber}
	found := newItem(resource.Link, d.Status.State, plate, d.PhysicalLocation.PartLocation.ServiceLabel, d.ID)
	if !found.Absent {
		found.Type = Told(string(d.MediaType))
		found.Bytes = positive(d.CapacityBytes)
	}
	return found
}

func interfaceItem(resource typed[interfaceResource]) foundItem {
	e := resource.value
	return nicItem(resource.Link, e.Status.State, e.ID, e.MACAddress, e.PermanentMACAddress)
}

// nicItem makes the item of a network port, with the first of the addresses that is one.
func nicItem(link Link, state common.State, name string, addresses ...string) foundItem {
	found := newItem(link, state, nameplate{}, name)
	found.Disabled = false // firmware says that of a port without a cable
	for _, address := range addresses {
		mac, err := net.ParseMAC(strings.TrimSpace(address))
		if err == nil && slices.Max(mac) > 0 && !found.Absent {
			found.MAC = mac.String()
			break
		}
	}
	return found
}

// A component has the properties of a supply, a network adapter, a PCIe device, or a device of simple storage.
type component struct {
	Link
	nameplate
	ID                 string
	MemberID           string
	Name               string
	Status             struct{ State common.State }
	PowerCapacityWatts float64
	CapacityBytes      int64

	NetworkDeviceFunctions Link
	PCIeFunctions          Link
	Links                  struct{ PCIeFunctions []Link }
}

func componentItem(c component) foundItem {
	found := newItem(c.Link, c.Status.State, c.nameplate, c.ID, c.Name, c.MemberID)
	if !found.Absent {
		found.Watts = positive(c.PowerCapacityWatts)
		found.Bytes = positive(c.CapacityBytes)
	}
	return found
}

// itemsOf makes an item of each resource that all conditions accept.
func itemsOf[T any](resources []T, newItem func(T) foundItem, conditions ...func(T) bool) []foundItem {
	var items []foundItem
	for _, resource := range resources {
		refuses := func(accepts func(T) bool) bool { return !accepts(resource) }
		if !slices.ContainsFunc(conditions, refuses) {
			items = append(items, newItem(resource))
		}
	}
	return items
}

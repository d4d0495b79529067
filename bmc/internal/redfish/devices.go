package redfish

import (
	"context"
	"fmt"
	"slices"

	schema "github.com/stmcginnis/gofish/redfish"
)

// A DeviceKind says what a device is.
type DeviceKind string

// The kinds of devices.
const (
	ProcessorDevice DeviceKind = "Processor"
	GPUDevice       DeviceKind = "GPU"
	MemoryDevice    DeviceKind = "Memory"
	StorageDevice   DeviceKind = "Storage"
	DriveDevice     DeviceKind = "Drive"
	CardDevice      DeviceKind = "Card"
)

// A Device has what tells the health of a processor, a DIMM, a storage subsystem, a drive or a
// PCIe device. gofish's types for these lack the conditions.
type Device struct {
	Link
	Kind             DeviceKind `json:"-"`
	Status           Condition
	ProcessorType    schema.ProcessorType
	Drives           []Link
	PhysicalLocation struct {
		PartLocation struct{ ServiceLabel string }
	}
}

// A deviceWalk reads the devices that no rollup can be trusted for, and those below a rollup that is not OK.
type deviceWalk struct {
	survey *Survey
	// isThorough has all devices read.
	isThorough bool
	devices    []Device
}

func (w *deviceWalk) read(ctx context.Context, scope *Scope) []Device {
	for _, system := range scope.Systems {
		w.readProcessors(ctx, system)
		if w.isThorough || system.MemorySummary.Status.IsFaulty() {
			w.add(MemoryDevice, Collect[Device](ctx, w.survey, system.Memory))
		}
		if w.isThorough || system.Oem.Hpe.AggregateHealthStatus["Storage"].Status.IsFaulty() {
			w.readStorage(ctx, system)
		}
	}
	// Some firmware lists GPUs only among the cards.
	hasGPU := slices.ContainsFunc(w.devices, func(d Device) bool { return d.Kind == GPUDevice })
	if w.isThorough || (!hasGPU && w.survey.hasExpanded) {
		for _, chassis := range scope.Chassis {
			if scope.Names(chassis.Link) {
				w.add(CardDevice, Collect[Device](ctx, w.survey, chassis.PCIeDevices))
			}
		}
	}
	return w.devices
}

// readProcessors reads the processors even if their summary is OK, since it leaves GPUs out.
// One that is listed and not there counts as a failure: it may be a GPU that has stopped answering.
func (w *deviceWalk) readProcessors(ctx context.Context, system *System) {
	members, _ := w.survey.list(ctx, system.Processors)
	for _, m := range members {
		processor, ok := readMember[Device](ctx, w.survey, m)
		if !ok {
			w.survey.fail(m.Path, fmt.Errorf("the processor %s is listed, and is not there", m.Path))
			continue
		}
		w.add(ProcessorDevice, []Device{processor})
	}
}

// readStorage adds the drives that are not OK. A storage subsystem stands in only if none of its drives is to blame.
func (w *deviceWalk) readStorage(ctx context.Context, system *System) {
	isFaulty := func(d Device) bool { return d.Status.IsFaulty() }
	subsystems := Collect[Device](ctx, w.survey, system.Storage)
	hasSuspect := slices.ContainsFunc(subsystems, isFaulty)
	for _, storage := range subsystems {
		if hasSuspect && !isFaulty(storage) {
			continue
		}
		var members []member
		for _, link := range storage.Drives {
			members = append(members, member{Link: link})
		}
		drives := readMembers[Device](ctx, w.survey, members)
		w.add(DriveDevice, drives)
		if !slices.ContainsFunc(drives, isFaulty) {
			w.add(StorageDevice, []Device{storage})
		}
	}
}

func (w *deviceWalk) add(kind DeviceKind, devices []Device) {
	for _, device := range devices {
		device.Kind = kind
		if device.ProcessorType == schema.GPUProcessorType {
			device.Kind = GPUDevice
		}
		w.devices = append(w.devices, device)
	}
}

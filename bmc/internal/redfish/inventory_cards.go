package redfish

import (
	"cmp"
	"context"
	"slices"
	"strconv"

	schema "github.com/stmcginnis/gofish/redfish"
)

// readGPUCards looks for GPUs among the PCIe devices. Some firmware does not count them as processors.
func (w *inventoryWalk) readGPUCards(ctx context.Context) {
	var devices []component
	for _, chassis := range w.scope.Chassis {
		if !slices.ContainsFunc(w.scope.shared, chassis.is) {
			devices = append(devices, Collect[component](ctx, w.survey, chassis.PCIeDevices)...)
		}
	}
	if len(devices) == 0 {
		devices = readLinked[component](ctx, w.survey, w.own.PCIeDevices)
	}
	for _, device := range devices {
		functions := Collect[pcieFunction](ctx, w.survey, device.PCIeFunctions)
		if len(functions) == 0 {
			functions = readLinked[pcieFunction](ctx, w.survey, device.Links.PCIeFunctions)
		}
		if slices.ContainsFunc(functions, pcieFunction.isGPU) {
			device.Model = cmp.Or(Told(device.Model), device.Name)
			w.GPUs.add(componentItem(device))
		}
	}
}

// A pcieFunction says what a PCIe device is.
type pcieFunction struct {
	DeviceClass schema.DeviceClass
	VendorID    string
}

// consoleVendors are the PCI ids of ASPEED, Matrox and Huawei, whose display controllers are the BMC's own screen.
var consoleVendors = []uint64{0x1a03, 0x102b, 0x19e5}

func (f pcieFunction) isGPU() bool {
	if f.DeviceClass == schema.DisplayControllerDeviceClass {
		vendor, _ := strconv.ParseUint(f.VendorID, 0, 16) // some firmware writes it in decimal
		return !slices.Contains(consoleVendors, vendor)
	}
	return f.DeviceClass == schema.ProcessingAcceleratorsDeviceClass
}

package redfish

import (
	"fmt"
	"strconv"
)

// lostDIMM is the slot that is empty in an unhealthy machine.
const lostDIMM = "B3"

// addInventory adds the processors, the memory, a drive and a network port to the system.
func (b *BMC) addInventory(resources map[string]Object) {
	system := resources[systemPath]
	addCollection := func(name string, members ...Object) {
		var paths []string
		for i, member := range members {
			path := systemPath + "/" + name + "/" + strconv.Itoa(i+1)
			resources[path] = member
			paths = append(paths, path)
		}
		resources[systemPath+"/"+name] = collection(paths...)
		system[name] = link(systemPath + "/" + name)
	}
	addCollection("Processors", b.processor(1), b.processor(2))

	var modules []Object
	for _, slot := range []string{"A1", "A2", "A3", "A4", "B1", "B2", "B3", "B4"} {
		modules = append(modules, b.memoryModule(slot))
	}
	addCollection("Memory", modules...)
	addCollection("EthernetInterfaces", Object{"MACAddress": b.options.MAC, "Status": status("OK")})

	const drivePath = systemPath + "/Storage/1/Drives/Bay1"
	addCollection("Storage", Object{"Drives": []any{link(drivePath)}, "Status": status("OK")})
	resources[drivePath] = Object{
		"Model":         "Simulated NVMe SSD",
		"MediaType":     "SSD",
		"CapacityBytes": 960_000_000_000,
		"SerialNumber":  b.options.Serial + "-D1",
		"Status":        status("OK"),
	}
}

func (b *BMC) processor(socket int) Object {
	return Object{
		"Socket":        fmt.Sprint("CPU", socket),
		"ProcessorType": "CPU",
		"Model":         "Simulated Processor",
		"TotalCores":    32,
		"SerialNumber":  fmt.Sprint(b.options.Serial, "-P", socket),
		"Status":        status("OK"),
	}
}

func (b *BMC) memoryModule(slot string) Object {
	if b.options.Unhealthy && slot == lostDIMM {
		return Object{"DeviceLocator": slot, "Status": Object{"State": "Absent"}}
	}
	return Object{
		"DeviceLocator":    slot,
		"MemoryDeviceType": "DDR5",
		"CapacityMiB":      32 << 10,
		"PartNumber":       "RDIMM-32",
		"SerialNumber":     b.options.Serial + "-" + slot,
		"Status":           status("OK"),
	}
}

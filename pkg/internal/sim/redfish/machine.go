package redfish

import (
	"path"
	"strconv"
	"time"
)

const (
	systemPath  = root + "/Systems/1"
	chassisPath = root + "/Chassis/1"
	logPath     = systemPath + "/LogServices/SEL"
	updatePath  = root + "/UpdateService/FirmwareInventory"
)

// load makes the resources, from the capture if there is one. It runs on first use, because most BMCs
// of a cluster are never asked.
func (b *BMC) load() {
	resources := b.options.Resources
	if resources == nil {
		resources = b.machine()
	}
	b.resources = map[string]Object{}
	for path, resource := range resources {
		b.resources[key(path)] = resource
		if b.options.Off && resource["PowerState"] != nil {
			resource["PowerState"] = "Off"
		}
	}
	b.findAccount()
}

func status(health string) Object { return Object{"State": "Enabled", "Health": health} }

func collection(paths ...string) Object {
	var members []any
	for _, path := range paths {
		members = append(members, link(path))
	}
	return Object{"Members": members, "Members@odata.count": len(members)}
}

// machine returns the resources of a plain two-socket server.
func (b *BMC) machine() map[string]Object {
	resources := map[string]Object{
		root: {
			"RedfishVersion":            "1.11.0",
			"Systems":                   link(root + "/Systems"),
			"Chassis":                   link(root + "/Chassis"),
			"ProtocolFeaturesSupported": Object{"ExpandQuery": Object{"NoLinks": true}},
			"Links":                     Object{"Sessions": link(sessionsPath)},
		},
	}
	b.addSystem(resources)
	b.addChassis(resources)
	b.addFirmware(resources)
	b.addInventory(resources)
	resources[path.Dir(logPath)] = collection(logPath)
	resources[logPath] = Object{"Entries": link(logPath + "/Entries")}
	resources[logPath+"/Entries"] = Object{"Members": b.events()}
	b.addRepairs(resources)
	b.addAccounts(resources)
	for where, resource := range resources {
		resource["@odata.id"] = where
		resource["Id"] = path.Base(where)
	}
	return resources
}

// addSystem adds the computer system, with its reset action and its BIOS settings.
func (b *BMC) addSystem(resources map[string]Object) {
	health := "OK"
	smt := "Disabled"
	if b.options.Unhealthy {
		health = "Critical"
		smt = "Enabled"
	}
	system := Object{
		"Manufacturer": b.options.Vendor,
		"Model":        b.options.Model,
		"SerialNumber": b.options.Serial,
		"BiosVersion":  b.options.BIOS,
		"PowerState":   "On",
		"IndicatorLED": "Off",
		"Boot":         noBootOverride(),
		"Status":       Object{"State": "Enabled", "Health": "OK", "HealthRollup": health},
		"Bios":         link(systemPath + "/Bios"),
		"LogServices":  link(path.Dir(logPath)),
		"Links":        Object{"Chassis": []any{link(chassisPath)}},
		"Actions": Object{"#ComputerSystem.Reset": Object{
			"target":              systemPath + "/Actions/ComputerSystem.Reset",
			"@Redfish.ActionInfo": systemPath + "/ResetActionInfo",
		}},
	}
	if b.has(BootInSettings) {
		system["@Redfish.Settings"] = Object{"SettingsObject": link(systemPath + "/Settings")}
		resources[systemPath+"/Settings"] = Object{"Boot": noBootOverride()}
	}
	if b.has(MistypedField) {
		system["SerialNumber"] = 4711
		system["ProcessorSummary"] = Object{"Count": "2", "Status": "OK"}
	}
	resources[root+"/Systems"] = collection(systemPath)
	resources[systemPath] = system
	resources[systemPath+"/ResetActionInfo"] = Object{"Parameters": []any{Object{
		"Name":            "ResetType",
		"AllowableValues": []any{"On", "ForceOff", "GracefulShutdown", "GracefulRestart", "ForceRestart", "PowerCycle"},
	}}}
	resources[systemPath+"/Bios"] = Object{"Attributes": Object{
		"BootMode":           "UEFI",
		"NumaNodesPerSocket": 4,
		"PowerProfile":       "Performance",
		"SMT":                smt,
		"SetupPasswordHash":  "9f86d081884c7d65",
	}}
}

func noBootOverride() Object {
	targets := []any{"None", "Pxe", "Hdd", "Cd", "Usb", "BiosSetup", "UefiHttp"}
	return Object{
		"BootSourceOverrideEnabled":                        "Disabled",
		"BootSourceOverrideTarget":                         "None",
		"BootSourceOverrideMode":                           "UEFI",
		"BootSourceOverrideTarget@Redfish.AllowableValues": targets,
	}
}

// addChassis adds the chassis, with its sensors and power supplies.
func (b *BMC) addChassis(resources map[string]Object) {
	cpuTemperature := 58
	secondFan := fan("Fan 2", 8400, "OK")
	if b.options.Unhealthy {
		cpuTemperature = 88
		secondFan = fan("Fan 2", 0, "Critical")
	}
	resources[root+"/Chassis"] = collection(chassisPath)
	resources[chassisPath] = Object{
		"Status":  status("OK"),
		"Thermal": link(chassisPath + "/Thermal"),
		"Power":   link(chassisPath + "/Power"),
	}
	resources[chassisPath+"/Thermal"] = Object{
		"Temperatures": []any{
			temperature("Inlet Temp", 22, 38, 45),
			temperature("CPU1 Temp", cpuTemperature, 85, 95),
			temperature("CPU2 Temp", 56, 85, 95),
		},
		"Fans": []any{fan("Fan 1", 8300, "OK"), secondFan},
	}
	resources[chassisPath+"/Power"] = Object{"PowerSupplies": []any{
		Object{"Name": "PSU 1", "PowerInputWatts": 212, "Status": status("OK")},
		Object{"Name": "PSU 2", "PowerInputWatts": 205, "Status": status("OK")},
	}}
}

func fan(name string, rpm int, health string) Object {
	return Object{
		"Name":                   name,
		"Reading":                rpm,
		"ReadingUnits":           "RPM",
		"LowerThresholdCritical": 600,
		"Status":                 status(health),
	}
}

func temperature(name string, celsius, warning, critical int) Object {
	health := "OK"
	if celsius >= warning {
		health = "Warning"
	}
	return Object{
		"Name":                      name,
		"ReadingCelsius":            celsius,
		"UpperThresholdNonCritical": warning,
		"UpperThresholdCritical":    critical,
		"Status":                    status(health),
	}
}

func (b *BMC) addFirmware(resources map[string]Object) {
	bmcVersion := "1.14.2"
	if b.options.Unhealthy {
		bmcVersion = "1.12.0"
	}
	resources[updatePath] = collection(updatePath+"/BIOS", updatePath+"/BMC", updatePath+"/CPLD")
	resources[updatePath+"/BIOS"] = Object{"Name": "BIOS", "Version": b.options.BIOS}
	resources[updatePath+"/BMC"] = Object{"Name": "BMC", "Version": bmcVersion}
	resources[updatePath+"/CPLD"] = Object{"Name": "CPLD", "Version": "0.9"}
}

// events returns the entries of the system event log, oldest first.
func (b *BMC) events() []any {
	var entries []any
	add := func(hoursAgo int, severity, message string) {
		entries = append(entries, Object{
			"Id":       strconv.Itoa(len(entries) + 1),
			"Severity": severity,
			"Message":  message,
			"Created":  time.Now().Add(-time.Duration(hoursAgo) * time.Hour).UTC().Format(time.RFC3339),
		})
	}
	add(720, "OK", "The log was cleared.")
	add(480, "Warning", "PSU 2 lost its input.")
	add(479, "OK", "PSU 2 has its input back.")
	add(292, "OK", "The system was powered off.")
	add(291, "OK", "The system was powered on.")
	if b.options.Unhealthy {
		add(3, "Critical", "Fan 2 is below its critical threshold.")
		add(2, "Warning", "CPU1 Temp is above its warning threshold.")
	}
	return entries
}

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
	o := b.options
	health := "OK"
	fan := status("OK")
	fanSpeed := 8400
	cpuTemperature := 58
	version := "1.14.2"
	smt := "Disabled"
	if o.Unhealthy {
		health = "Critical"
		fan = status("Critical")
		fanSpeed = 0
		cpuTemperature = 88
		version = "1.12.0"
		smt = "Enabled"
	}
	override := func() Object {
		return Object{
			"BootSourceOverrideEnabled": "Disabled", "BootSourceOverrideTarget": "None", "BootSourceOverrideMode": "UEFI",
			"BootSourceOverrideTarget@Redfish.AllowableValues": []any{"None", "Pxe", "Hdd", "Cd", "Usb", "BiosSetup", "UefiHttp"},
		}
	}
	temperature := func(name string, value, warning, critical int) Object {
		t := Object{"Name": name, "ReadingCelsius": value, "UpperThresholdNonCritical": warning, "UpperThresholdCritical": critical, "Status": status("OK")}
		if value >= warning {
			t["Status"] = status("Warning")
		}
		return t
	}
	resources := map[string]Object{
		root: {
			"RedfishVersion": "1.11.0", "Systems": link(root + "/Systems"), "Chassis": link(root + "/Chassis"),
			"ProtocolFeaturesSupported": Object{"ExpandQuery": Object{"NoLinks": true}}, "Links": Object{"Sessions": link(sessionsPath)},
		},
		root + "/Systems": collection(systemPath),
		root + "/Chassis": collection(chassisPath),
		systemPath: {
			"Manufacturer": o.Vendor, "Model": o.Model, "SerialNumber": o.Serial, "BiosVersion": o.BIOS,
			"PowerState": "On", "IndicatorLED": "Off", "Boot": override(),
			"Status": Object{"State": "Enabled", "Health": "OK", "HealthRollup": health},
			"Bios":   link(systemPath + "/Bios"), "LogServices": link(path.Dir(logPath)), "Links": Object{"Chassis": []any{link(chassisPath)}},
			"Actions": Object{"#ComputerSystem.Reset": Object{
				"target": systemPath + "/Actions/ComputerSystem.Reset", "@Redfish.ActionInfo": systemPath + "/ResetActionInfo",
			}},
		},
		systemPath + "/ResetActionInfo": {"Parameters": []any{Object{
			"Name": "ResetType", "AllowableValues": []any{"On", "ForceOff", "GracefulShutdown", "GracefulRestart", "ForceRestart", "PowerCycle"},
		}}},
		systemPath + "/Bios": {"Attributes": Object{
			"BootMode": "UEFI", "NumaNodesPerSocket": 4, "PowerProfile": "Performance", "SMT": smt, "SetupPasswordHash": "9f86d081884c7d65",
		}},
		chassisPath: {"Status": status("OK"), "Thermal": link(chassisPath + "/Thermal"), "Power": link(chassisPath + "/Power")},
		chassisPath + "/Thermal": {
			"Temperatures": []any{temperature("Inlet Temp", 22, 38, 45), temperature("CPU1 Temp", cpuTemperature, 85, 95), temperature("CPU2 Temp", 56, 85, 95)},
			"Fans": []any{
				Object{"Name": "Fan 1", "Reading": 8300, "ReadingUnits": "RPM", "LowerThresholdCritical": 600, "Status": status("OK")},
				Object{"Name": "Fan 2", "Reading": fanSpeed, "ReadingUnits": "RPM", "LowerThresholdCritical": 600, "Status": fan},
			},
		},
		chassisPath + "/Power": {"PowerSupplies": []any{
			Object{"Name": "PSU 1", "PowerInputWatts": 212, "Status": status("OK")}, Object{"Name": "PSU 2", "PowerInputWatts": 205, "Status": status("OK")},
		}},
		path.Dir(logPath):    collection(logPath),
		logPath:              {"Entries": link(logPath + "/Entries")},
		logPath + "/Entries": {"Members": b.events()},
		updatePath:           collection(updatePath+"/BIOS", updatePath+"/BMC", updatePath+"/CPLD"),
		updatePath + "/BIOS": {"Name": "BIOS", "Version": o.BIOS},
		updatePath + "/BMC":  {"Name": "BMC", "Version": version},
		updatePath + "/CPLD": {"Name": "CPLD", "Version": "0.9"},
	}
	if b.has(BootInSettings) {
		resources[systemPath]["@Redfish.Settings"] = Object{"SettingsObject": link(systemPath + "/Settings")}
		resources[systemPath+"/Settings"] = Object{"Boot": override()}
	}
	if b.has(MistypedField) {
		resources[systemPath]["SerialNumber"] = 4711
		resources[systemPath]["ProcessorSummary"] = Object{"Count": "2", "Status": "OK"}
	}
	for where, resource := range resources {
		resource["@odata.id"] = where
		resource["Id"] = path.Base(where)
	}
	return resources
}

func (b *BMC) events() (entries []any) {
	add := func(hoursAgo int, severity, message string) {
		entries = append(entries, Object{
			"Id": strconv.Itoa(len(entries) + 1), "Severity": severity, "Message": message,
			"Created": time.Now().Add(-time.Duration(hoursAgo) * time.Hour).UTC().Format(time.RFC3339),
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

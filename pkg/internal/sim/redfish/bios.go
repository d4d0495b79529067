package redfish

import (
	"fmt"
	"maps"
	"net/http"
	"path"
	"slices"
	"strings"
)

const (
	biosPath     = systemPath + "/Bios"
	registryPath = root + "/Registries/BiosAttributeRegistry"
)

// addBIOSSettings gives the plain server's BIOS its settings resource and its registry.
func (b *BMC) addBIOSSettings(resources map[string]Object) {
	pending := Object{}
	if b.options.Unhealthy {
		pending["NumaNodesPerSocket"] = 2
	}
	resources[biosPath]["AttributeRegistry"] = path.Base(registryPath) + ".v1_0_0"
	resources[biosPath]["@Redfish.Settings"] = Object{"SettingsObject": link(biosPath + "/Settings")}
	resources[biosPath+"/Settings"] = Object{"Attributes": pending}
	resources[path.Dir(registryPath)] = collection(registryPath)
	resources[registryPath] = Object{"Location": []any{Object{"Language": "en", "Uri": registryPath + "/en"}}}
	resources[registryPath+"/en"] = Object{"RegistryEntries": Object{"Attributes": []any{
		enumeration("BootMode", "UEFI", "Legacy"),
		enumeration("PowerProfile", "Performance", "Balanced", "Efficiency"),
		enumeration("SMT", "Enabled", "Disabled"),
		Object{"AttributeName": "NumaNodesPerSocket", "Type": "Integer", "LowerBound": 1, "UpperBound": 4},
		Object{"AttributeName": "SetupPasswordHash", "Type": "Password"},
	}}}
}

func enumeration(name string, values ...string) Object {
	var choices []any
	for _, value := range values {
		choices = append(choices, Object{"ValueName": value})
	}
	return Object{"AttributeName": name, "Type": "Enumeration", "Value": choices}
}

// settingsKey returns the key of the resource that holds what waits for a BIOS's next start.
func settingsKey(bios Object) string {
	return key(text(at(bios, "@Redfish.Settings", "SettingsObject"), "@odata.id"))
}

// patchBIOS stores attributes in a settings resource. Each must exist, and keep its JSON type.
func (b *BMC) patchBIOS(where string, request Object) answer {
	bios := b.resources[path.Dir(where)]
	if settingsKey(bios) != where {
		return refuse(http.StatusBadRequest, "PropertyNotWritable", "The property Attributes cannot be written.")
	}
	// Firmware that offers several times applies nothing until it is given one.
	times := list(at(bios, "@Redfish.Settings"), "SupportedApplyTimes")
	if len(times) > 1 && !slices.Contains(times, at(request, "@Redfish.SettingsApplyTime")["ApplyTime"]) {
		return refuse(http.StatusBadRequest, "PropertyMissing", "The property ApplyTime is missing.")
	}
	attributes := at(request, "Attributes")
	var words []string
	for _, name := range slices.Sorted(maps.Keys(attributes)) {
		current, has := at(bios, "Attributes")[name]
		if !has {
			return refuse(http.StatusBadRequest, "PropertyUnknown", "The property "+name+" is not supported.")
		}
		if current != nil && kindOf(current) != kindOf(attributes[name]) {
			return refuse(http.StatusBadRequest, "PropertyValueTypeError", "The value of "+name+" has the wrong type.")
		}
		words = append(words, fmt.Sprintf("%s=%v", name, attributes[name]))
	}
	if b.has(IgnoresRepairs) {
		return b.success()
	}
	settings := b.resources[where]
	if at(settings, "Attributes") == nil {
		settings["Attributes"] = Object{}
	}
	maps.Copy(at(settings, "Attributes"), attributes)
	b.record("bios %s", strings.Join(words, " "))
	if len(times) > 1 {
		return answer{status: http.StatusAccepted, location: taskPath} // a job, which waits for the next start
	}
	return b.success()
}

// kindOf names the JSON type of a value.
func kindOf(value any) string {
	if _, isInt := value.(int); isInt {
		value = 0.0
	}
	return fmt.Sprintf("%T", value)
}

// applyBIOS makes the settings that wait for a system's start the current ones.
func (b *BMC) applyBIOS(system Object) {
	bios := b.resources[key(text(at(system, "Bios"), "@odata.id"))]
	if current := at(bios, "Attributes"); current != nil {
		maps.Copy(current, at(b.resources[settingsKey(bios)], "Attributes"))
	}
}

package redfish

import (
	"maps"
	"net/http"
	"slices"
	"time"
)

// transitionTime is how long after a reset the intermediate power states can still be read.
const transitionTime = 5 * time.Second

// observe returns a resource as a GET sees it. Each read shows the next state of a power transition.
// The states pass with reads rather than with time, so that tests do not depend on the load.
func (b *BMC) observe(path string, resource Object) Object {
	steps := b.pendingStates[path]
	if len(steps) > 0 && (b.has(SlowCycle|FailsToPowerOn) || time.Since(b.since) < transitionTime) {
		resource = maps.Clone(resource)
		resource["PowerState"] = steps[0]
		b.pendingStates[path] = steps[1:]
	}
	return resource
}

// resetTypes returns the values that a reset action allows.
func (b *BMC) resetTypes(action Object) []any {
	for _, parameter := range list(b.resources[key(text(action, "@Redfish.ActionInfo"))], "Parameters") {
		return list(parameter.(Object), "AllowableValues")
	}
	return list(action, "ResetType@Redfish.AllowableValues")
}

// post carries out the reset action at target. Other actions are left to repair.
func (b *BMC) post(target string, request Object) answer {
	for path, system := range b.resources {
		action := at(system, "Actions", "#ComputerSystem.Reset")
		if action == nil || key(text(action, "target")) != target {
			continue
		}
		resetType := text(request, "ResetType")
		if !slices.Contains(b.resetTypes(action), any(resetType)) {
			message := "The reset type " + resetType + " is not supported."
			return refuse(http.StatusBadRequest, "ActionParameterNotSupported", message)
		}
		b.record("reset %s %s", text(system, "Id"), resetType)
		if !b.has(FailingResetTask) {
			b.reset(path, system, resetType)
		}
		b.taskReads = 0
		if b.has(ResetTask | FailingResetTask) {
			return answer{
				status:   http.StatusAccepted,
				location: taskPath,
				body:     Object{"@odata.id": taskPath, "TaskState": "New"},
			}
		}
		return b.success()
	}
	return b.repair(target, request)
}

// task answers a read of the reset's task, which is running at the first read and finished afterwards.
func (b *BMC) task() answer {
	task := Object{"@odata.id": taskPath, "TaskState": "Completed", "TaskStatus": "OK"}
	b.taskReads++
	if b.taskReads == 1 {
		task["TaskState"] = "Running"
	} else if b.has(FailingResetTask) {
		task["TaskState"] = "Exception"
		task["TaskStatus"] = "Critical"
		task["Messages"] = []any{Object{"Message": "The power rail did not settle."}}
	}
	return answer{status: http.StatusOK, body: task}
}

// reset changes the power of a system as the reset type and the quirks say.
func (b *BMC) reset(path string, system Object, resetType string) {
	b.pendingStates[path] = nil
	b.since = time.Now()
	switch resetType {
	case "On", "ForceOn":
		if b.has(FailsToPowerOn) {
			b.pendingStates[path] = []string{"PoweringOn"}
		} else {
			b.powerOn(system)
		}
	case "GracefulShutdown":
		if !b.has(IgnoresShutdown) {
			b.powerOff(system)
		}
	case "ForceOff", "Off":
		b.powerOff(system)
	case "PowerCycle":
		b.pendingStates[path] = []string{"PoweringOn"}
		if b.has(SlowCycle) {
			b.pendingStates[path] = []string{"On", "On", "On", "Off"}
		}
		b.powerOff(system)
		b.powerOn(system)
	case "ForceRestart", "GracefulRestart":
		b.powerOff(system)
		b.powerOn(system)
	}
}

func (b *BMC) powerOff(system Object) {
	if system["PowerState"] == "Off" {
		return
	}
	system["PowerState"] = "Off"
	if b.options.OnPower != nil {
		b.options.OnPower(false)
	}
}

// powerOn starts a system that is not on, and uses up a boot override that was set for one boot.
func (b *BMC) powerOn(system Object) {
	if system["PowerState"] == "On" {
		return
	}
	boot := at(system, "Boot")
	fromNetwork := boot["BootSourceOverrideTarget"] == "Pxe" && boot["BootSourceOverrideEnabled"] != "Disabled"
	if fromNetwork && b.options.OnNetworkBoot != nil {
		b.options.OnNetworkBoot()
	}
	b.applyBIOS(system)
	system["PowerState"] = "On"
	if b.options.OnPower != nil {
		b.options.OnPower(true)
	}
	if boot["BootSourceOverrideEnabled"] == "Once" {
		boot["BootSourceOverrideEnabled"] = "Disabled"
	}
}

// SetMains connects or cuts the machine's power supply. Without power the BMC drops every request.
// When power is back, the system is on if it was on before.
func (b *BMC) SetMains(on bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.mainsOff == !on {
		return
	}
	if b.resources == nil {
		b.load()
	}
	b.mainsOff = !on
	if b.resources[key(systemPath)]["PowerState"] == "On" && b.options.OnPower != nil {
		b.options.OnPower(on)
	}
}

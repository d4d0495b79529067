package redfish

import (
	"maps"
	"net/http"
	"slices"
	"time"
)

// stepsExpire ends a transition that nobody has looked at.
const stepsExpire = 5 * time.Second

// observe returns a resource as a GET sees it. The steps of a transition pass
// with each look, and not with time, so that tests do not depend on the load.
func (b *BMC) observe(path string, resource Object) Object {
	steps := b.upcoming[path]
	if len(steps) > 0 && (b.has(SlowCycle|FailsToPowerOn) || time.Since(b.since) < stepsExpire) {
		resource = maps.Clone(resource)
		resource["PowerState"] = steps[0]
		b.upcoming[path] = steps[1:]
	}
	return resource
}

func (b *BMC) resetTypes(action Object) []any {
	for _, parameter := range list(b.resources[key(text(action, "@Redfish.ActionInfo"))], "Parameters") {
		return list(parameter.(Object), "AllowableValues")
	}
	return list(action, "ResetType@Redfish.AllowableValues")
}

func (b *BMC) post(target string, request Object) answer {
	for path, system := range b.resources {
		action := at(system, "Actions", "#ComputerSystem.Reset")
		if action == nil || key(text(action, "target")) != target {
			continue
		}
		resetType := text(request, "ResetType")
		if !slices.Contains(b.resetTypes(action), any(resetType)) {
			return refuse(http.StatusBadRequest, "ActionParameterNotSupported", "The reset type "+resetType+" is not supported.")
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
	return refuse(http.StatusNotFound, "ActionNotSupported", "There is no such action.")
}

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

func (b *BMC) reset(path string, system Object, resetType string) {
	power := func(state string) {
		if system["PowerState"] == state {
			return
		}
		if boot := at(system, "Boot"); state == "On" && b.options.OnNetworkBoot != nil &&
			boot["BootSourceOverrideTarget"] == "Pxe" && boot["BootSourceOverrideEnabled"] != "Disabled" {
			b.options.OnNetworkBoot()
		}
		system["PowerState"] = state
		if b.options.OnPower != nil {
			b.options.OnPower(state == "On")
		}
		if boot := at(system, "Boot"); state == "On" && boot["BootSourceOverrideEnabled"] == "Once" {
			boot["BootSourceOverrideEnabled"] = "Disabled"
		}
	}
	b.upcoming[path] = nil
	b.since = time.Now()
	switch resetType {
	case "On", "ForceOn":
		if b.has(FailsToPowerOn) {
			b.upcoming[path] = []string{"PoweringOn"}
		} else {
			power("On")
		}
	case "GracefulShutdown":
		if !b.has(IgnoresShutdown) {
			power("Off")
		}
	case "ForceOff", "Off":
		power("Off")
	case "PowerCycle":
		b.upcoming[path] = []string{"PoweringOn"}
		if b.has(SlowCycle) {
			b.upcoming[path] = []string{"On", "On", "On", "Off"}
		}
		fallthrough
	case "ForceRestart", "GracefulRestart":
		power("Off")
		power("On")
	}
}

// SetMains gives or takes the machine's power supply. Without it the BMC drops
// every request, and with it back the system is on if it was before.
func (b *BMC) SetMains(on bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.noMains != on {
		return
	}
	if b.resources == nil {
		b.load()
	}
	b.noMains = !on
	if b.resources[key(systemPath)]["PowerState"] == "On" && b.options.OnPower != nil {
		b.options.OnPower(on)
	}
}

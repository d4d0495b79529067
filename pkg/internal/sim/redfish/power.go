package redfish

import (
	"maps"
	"net/http"
	"slices"
	"strings"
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

// etag returns the header, which is not always what If-Match must be.
func (b *BMC) etag(resource Object) string {
	switch {
	case b.has(WeakETag):
		return `W/"77"`
	case b.has(GzipETag):
		return `"77-gzip"`
	case b.has(UnquotedETag | RefusesETag):
		return `"77"`
	}
	return text(resource, "@odata.etag")
}

func (b *BMC) patch(path string, resource, request Object, ifMatch string) answer {
	needed := b.etag(resource)
	switch {
	case b.has(RefusesETag) && ifMatch != "":
		return refuse(http.StatusBadRequest, "HeaderInvalid", "The header If-Match is not supported.")
	case b.has(RefusesETag):
		needed = ""
	case b.has(GzipETag):
		needed = `"77"`
	case b.has(UnquotedETag):
		needed = "77"
	}
	switch {
	case needed != "" && ifMatch == "":
		return refuse(http.StatusPreconditionRequired, "PreconditionRequired", "If-Match is required.")
	case needed != "" && ifMatch != needed:
		return refuse(http.StatusPreconditionFailed, "PreconditionFailed", "The ETag does not match.")
	case len(request) == 1 && at(request, "Boot") != nil && at(resource, "Boot") != nil:
		return b.patchBoot(path, at(resource, "Boot"), at(request, "Boot"))
	}
	for name := range request {
		if _, has := resource[name]; !has || name != "IndicatorLED" && name != "LocationIndicatorActive" {
			return refuse(http.StatusBadRequest, "PropertyNotWritable", "The property "+name+" cannot be written.")
		}
	}
	for name, value := range request {
		resource[name] = value
		b.record("light %v", value)
	}
	return b.success()
}

func (b *BMC) patchBoot(path string, boot, request Object) answer {
	const mode = "BootSourceOverrideMode"
	if b.has(BootInSettings) && !strings.HasSuffix(path, "/settings") {
		return refuse(http.StatusBadRequest, "PropertyNotWritable", "The property Boot cannot be written.")
	}
	for name, value := range request {
		allowed := list(boot, name+"@Redfish.AllowableValues")
		if _, has := boot[name]; !has || name == mode && b.has(RefusesBootMode) {
			return refuse(http.StatusBadRequest, "PropertyUnknown", "The property "+name+" is not supported.")
		}
		if allowed != nil && !slices.Contains(allowed, value) {
			return refuse(http.StatusBadRequest, "PropertyValueNotInList", "The value of "+name+" is not in the list.")
		}
	}
	if !b.has(IgnoresBoot) {
		maps.Copy(boot, request)
		if request[mode] == nil && b.has(ForgetsBootMode) {
			boot[mode] = "Legacy"
		}
		b.record("boot %v %v", boot["BootSourceOverrideTarget"], boot["BootSourceOverrideEnabled"])
	}
	return b.success()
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

package redfish

import (
	"net/http"
	"path"
	"slices"
	"strings"
	"time"
)

const (
	managerPath       = root + "/Managers/BMC"
	subscriptionsPath = root + "/EventService/Subscriptions"
	// requestsWhileAway is how many requests a BMC turns away after its own restart.
	requestsWhileAway = 2
	// longestAbsence ends the restart of a BMC that nobody asks.
	longestAbsence = time.Minute
)

// A restart is the absence of a BMC after it was told to restart. It passes with requests rather
// than with time, so that tests do not depend on the load.
type restart struct {
	since        time.Time
	requestsLeft int
}

// turnsAway counts a request, and reports whether the BMC is still away.
func (r *restart) turnsAway() bool {
	if r.requestsLeft == 0 || time.Since(r.since) > longestAbsence {
		return false
	}
	r.requestsLeft--
	return true
}

// addRepairs gives the plain server what can be restarted, cleared, set and deleted.
func (b *BMC) addRepairs(resources map[string]Object) {
	resources[root]["Managers"] = link(path.Dir(managerPath))
	resources[path.Dir(managerPath)] = collection(managerPath)
	resources[managerPath] = Object{
		"ManagerType": "BMC",
		"Status":      status("OK"),
		"Actions": Object{"#Manager.Reset": Object{
			"target":                            managerPath + "/Actions/Manager.Reset",
			"ResetType@Redfish.AllowableValues": []any{"ForceRestart", "GracefulRestart"},
		}},
	}
	at(resources[systemPath], "Links")["ManagedBy"] = []any{link(managerPath)}
	resources[systemPath]["AssetTag"] = ""
	resources[logPath]["Actions"] = Object{"#LogService.ClearLog": Object{"target": logPath + "/Actions/LogService.ClearLog"}}
	resources[subscriptionsPath] = collection(subscriptionsPath + "/1")
	resources[subscriptionsPath+"/1"] = Object{"Context": "old monitoring", "Protocol": "Redfish"}
	b.addBIOSSettings(resources)
}

// repair carries out the action at target, if that restarts a manager or clears a log.
func (b *BMC) repair(target string, request Object) answer {
	for _, resource := range b.resources {
		if action := at(resource, "Actions", "#Manager.Reset"); key(text(action, "target")) == target {
			return b.restartManager(resource, action, text(request, "ResetType"))
		}
		if action := at(resource, "Actions", "#LogService.ClearLog"); key(text(action, "target")) == target {
			return b.clearLog(resource)
		}
	}
	return refuse(http.StatusNotFound, "ActionNotSupported", "There is no such action.")
}

func (b *BMC) restartManager(manager, action Object, resetType string) answer {
	if !slices.Contains(b.resetTypes(action), any(resetType)) {
		return refuse(http.StatusBadRequest, "ActionParameterNotSupported", "The reset type "+resetType+" is not supported.")
	}
	if !b.has(IgnoresRepairs) {
		b.record("restart %s %s", text(manager, "Id"), resetType)
		b.restart = restart{since: time.Now(), requestsLeft: requestsWhileAway}
		clear(b.account.sessions)
	}
	if b.has(ResetTask) {
		return answer{status: http.StatusAccepted, location: taskPath}
	}
	return b.success()
}

// clearLog empties a log. As real firmware does, it leaves an entry that tells of that.
func (b *BMC) clearLog(service Object) answer {
	if b.has(IgnoresRepairs) {
		return b.success()
	}
	entriesPath := text(at(service, "Entries"), "@odata.id")
	b.resources[key(entriesPath)] = Object{"@odata.id": entriesPath, "Members": []any{Object{
		"Id":       "1",
		"Severity": "OK",
		"Message":  "The log was cleared.",
		"Created":  time.Now().UTC().Format(time.RFC3339Nano),
	}}}
	b.record("clear %s", strings.TrimPrefix(text(service, "@odata.id"), root+"/"))
	return b.success()
}

func (b *BMC) patchAssetTag(resource Object, tag any) answer {
	if !b.has(IgnoresRepairs) {
		resource["AssetTag"] = tag
		b.record("asset tag %v", tag)
	}
	return b.success()
}

// delete removes an event subscription or an account. No other resource can be deleted.
func (b *BMC) delete(where string, resource Object, ifMatch string) answer {
	parent := path.Dir(where)
	if parent != key(subscriptionsPath) && parent != key(root+"/AccountService/Accounts") {
		return refuse(http.StatusMethodNotAllowed, "ResourceCannotBeDeleted", "The resource cannot be deleted.")
	}
	if refusal := b.checkTag(resource, ifMatch); refusal != nil {
		return *refusal
	}
	if b.has(IgnoresRepairs) {
		return b.success()
	}
	delete(b.resources, where)
	if members := b.resources[parent]; members != nil {
		left := slices.DeleteFunc(list(members, "Members"), func(member any) bool {
			return key(text(member.(Object), "@odata.id")) == where
		})
		members["Members"] = left
		members["Members@odata.count"] = len(left)
	}
	b.record("delete %s", strings.TrimPrefix(text(resource, "@odata.id"), root+"/"))
	return b.success()
}

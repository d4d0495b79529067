package redfish

import (
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"
)

const (
	root         = "/redfish/v1"
	sessionsPath = root + "/SessionService/Sessions"
	taskPath     = root + "/TaskService/Tasks/1"
	sessionSlots = 2
	pageSize     = 2
)

// An answer is an HTTP response that has not been written yet.
type answer struct {
	status   int
	body     Object
	location string
	etag     string
	token    string // of a new session
}

// encode sets the answer's headers, and returns its body.
func (a answer) encode(header http.Header) []byte {
	for name, value := range map[string]string{"Location": a.location, "ETag": a.etag, "X-Auth-Token": a.token} {
		if value != "" {
			header.Set(name, value)
		}
	}
	if a.body == nil {
		return nil
	}
	header.Set("Content-Type", "application/json")
	data, _ := json.Marshal(a.body) // it came from JSON
	return data
}

// refuse returns an answer with a Redfish error object.
func refuse(status int, id, message string) answer {
	id = "Base.1.4." + id
	return answer{
		status: status,
		body: Object{"error": Object{
			"code":                  id,
			"message":               "See ExtendedInfo.",
			"@Message.ExtendedInfo": []any{Object{"MessageId": id, "Message": message}},
		}},
	}
}

func (b *BMC) success() answer {
	if b.has(SuccessAsError) {
		return refuse(http.StatusOK, "Success", "Successfully Completed Request")
	}
	return answer{status: http.StatusNoContent}
}

func (b *BMC) record(format string, args ...any) {
	change := fmt.Sprintf(format, args...)
	if len(b.stats.Changes) < maxRecords {
		b.stats.Changes = append(b.stats.Changes, change)
	}
	if b.options.OnChange != nil {
		b.options.OnChange(change)
	}
}

// handle checks the password, and passes the request to the code for its resource. The caller holds
// b.mu.
func (b *BMC) handle(r *http.Request, body []byte) answer {
	if b.resources == nil {
		b.load()
	}
	var request Object
	if r.Method == http.MethodPost || r.Method == http.MethodPatch {
		isJSON := strings.HasPrefix(r.Header.Get("Content-Type"), "application/json")
		if err := json.Unmarshal(body, &request); err != nil || !isJSON {
			return refuse(http.StatusBadRequest, "MalformedJSON", "The body is not a JSON object.")
		}
	}
	if b.restart.turnsAway() {
		return refuse(http.StatusServiceUnavailable, "ServiceInUnknownState", "The service is starting.")
	}
	path := key(r.URL.Path)
	if refusal := b.checkLogin(r, path, request); refusal != nil {
		return *refusal
	}
	resource := b.resources[path]
	switch {
	case strings.HasPrefix(path, key(sessionsPath)) && r.Method != http.MethodGet:
		return b.session(r.Method, path)
	case r.Method == http.MethodPost:
		return b.post(path, request)
	case path == key(taskPath) && b.has(ResetTask|FailingResetTask):
		return b.task()
	case resource == nil:
		return refuse(http.StatusNotFound, "ResourceMissingAtURI", "There is no resource at "+r.URL.Path+".")
	case r.Method == http.MethodPatch:
		return b.patch(path, resource, request, r.Header.Get("If-Match"))
	case r.Method == http.MethodDelete:
		return b.delete(path, resource, r.Header.Get("If-Match"))
	case r.Method != http.MethodGet:
		return answer{status: http.StatusMethodNotAllowed}
	case resource["Members"] != nil:
		return b.collection(r, b.capturedPage(r, resource))
	}
	return answer{status: http.StatusOK, body: b.observe(path, resource), etag: b.etag(resource)}
}

// capturedPage returns the later page of a collection that the request names, if the capture has it.
// Otherwise it returns the first page.
func (b *BMC) capturedPage(r *http.Request, first Object) Object {
	if page := b.resources[key(r.URL.Path)+"?$skip="+r.URL.Query().Get("$skip")]; page != nil {
		return page
	}
	return first
}

// collection answers a GET of a collection, with the members expanded and paged as the quirks say.
func (b *BMC) collection(r *http.Request, resource Object) answer {
	page := maps.Clone(resource)
	members := slices.Clone(list(resource, "Members"))
	if b.has(ReversedSystems) && key(r.URL.Path) == key(root+"/Systems") {
		slices.Reverse(members)
	}
	expandQuery := at(b.resources[root], "ProtocolFeaturesSupported", "ExpandQuery")
	if r.URL.Query().Has("$expand") && expandQuery["NoLinks"] == true {
		for i, member := range members {
			if whole := b.resources[key(text(member.(Object), "@odata.id"))]; whole != nil {
				members[i] = whole
			}
		}
	}
	if b.has(ShortPages | PlainNextLink | RepeatedPage) {
		name := "Members@odata.nextLink"
		if b.has(PlainNextLink) {
			name = "@odata.nextLink"
		}
		from, _ := strconv.Atoi(r.URL.Query().Get("$skip")) // none is 0
		from = min(max(from, 0), len(members))
		to := min(from+pageSize, len(members))
		if to < len(members) {
			page[name] = fmt.Sprintf("%s?$skip=%d", r.URL.Path, to)
		} else if b.has(RepeatedPage) {
			page[name] = fmt.Sprintf("%s?$skip=%d", r.URL.Path, from)
		}
		members = members[from:to]
	}
	page["Members"] = members
	return answer{status: http.StatusOK, body: page}
}

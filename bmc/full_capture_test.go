package bmc_test

import (
	"encoding/json"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/clusterctl/clusterctl/bmc"
	"github.com/clusterctl/clusterctl/testdata/lab"
)

type jsonObject = map[string]any

// A replay serves a full capture. Unlike the simulated BMC it takes no changes, lets a test
// edit a resource or break a path between two runs, and decodes only what it must.
type replay struct {
	*rack

	mu        sync.Mutex
	resources map[string]json.RawMessage // by resourceKey
	broken    map[string]http.HandlerFunc
	// onExpand, if set, answers every request that has $expand.
	onExpand http.HandlerFunc
	requests []string
}

// fullCaptures has, by name, a function that loads a capture once.
var fullCaptures sync.Map

func resourceKey(path string) string {
	return strings.Trim(strings.TrimPrefix(strings.ToLower(path), "/redfish/v1"), "/")
}

func newReplay(t *testing.T, name string) *replay {
	file := lab.Data(t, "redfish-full/"+name+".json")
	load, _ := fullCaptures.LoadOrStore(name, sync.OnceValues(func() (map[string]json.RawMessage, error) {
		data, err := os.ReadFile(file)
		if err != nil {
			return nil, err
		}
		var byPath map[string]json.RawMessage
		err = json.Unmarshal(data, &byPath)
		resources := map[string]json.RawMessage{}
		for path, body := range byPath {
			resources[resourceKey(path)] = body
		}
		return resources, err
	}))
	resources, err := load.(func() (map[string]json.RawMessage, error))()
	require.NoError(t, err)

	r := &replay{rack: newRack(t, plain), resources: maps.Clone(resources), broken: map[string]http.HandlerFunc{}}
	server := httptest.NewTLSServer(r)
	t.Cleanup(server.Close)
	r.endpoints["n1"].Address = server.Listener.Addr().String()
	if name == "cray-ex4252" {
		r.endpoints["n1"].System = "Node0"
	}
	return r
}

func (r *replay) ServeHTTP(w http.ResponseWriter, request *http.Request) {
	key := resourceKey(request.URL.Path)
	query := request.URL.Query()
	if query.Has("$skip") {
		key += "?$skip=" + query.Get("$skip")
	}
	if query.Has("$skiptoken") {
		key += "?$skiptoken=" + query.Get("$skiptoken")
	}
	r.mu.Lock()
	r.requests = append(r.requests, request.URL.RequestURI())
	handler := r.broken[key]
	body := r.resources[key]
	if query.Has("$expand") && handler == nil {
		handler = r.onExpand
		body = r.expanded(body)
	}
	r.mu.Unlock()

	switch {
	case handler != nil:
		handler(w, request)
	case body == nil:
		w.WriteHeader(http.StatusNotFound)
	default:
		_, _ = w.Write(body)
	}
}

// expanded puts the members of a collection in place, if the root offers that. A broken member stays a link.
func (r *replay) expanded(body json.RawMessage) json.RawMessage {
	var page map[string]json.RawMessage
	var members []json.RawMessage
	offers := strings.Contains(string(r.resources[""]), "ExpandQuery")
	if !offers || json.Unmarshal(body, &page) != nil || json.Unmarshal(page["Members"], &members) != nil {
		return body
	}
	texts := make([]string, len(members))
	for i, member := range members {
		var link struct {
			Path string `json:"@odata.id"`
		}
		_ = json.Unmarshal(member, &link)
		texts[i] = string(member)
		if key := resourceKey(link.Path); r.resources[key] != nil && r.broken[key] == nil {
			texts[i] = string(r.resources[key])
		}
	}
	delete(page, "Members")
	page["Name"] = json.RawMessage(`"Collection"`)
	rest, _ := json.Marshal(page)
	return []byte(`{"Members":[` + strings.Join(texts, ",") + "]," + string(rest[1:]))
}

// edit changes a resource, or makes it.
func (r *replay) edit(path string, change func(jsonObject)) {
	r.mu.Lock()
	defer r.mu.Unlock()
	resource := jsonObject{"@odata.id": "/redfish/v1/" + path}
	if old := r.resources[resourceKey(path)]; old != nil {
		require.NoError(r.t, json.Unmarshal(old, &resource))
	}
	change(resource)
	body, err := json.Marshal(resource)
	require.NoError(r.t, err)
	r.resources[resourceKey(path)] = body
}

// set gives a resource the properties of a JSON object.
func (r *replay) set(path, properties string) {
	r.edit(path, func(resource jsonObject) { require.NoError(r.t, json.Unmarshal([]byte(properties), &resource)) })
}

// rate replaces the status of a resource.
func (r *replay) rate(path, health string) {
	r.set(path, `{"Status": {"State": "Enabled", "Health": "`+health+`"}}`)
}

// list adds a member to a collection.
func (r *replay) list(collection, id, properties string) {
	r.set(collection+"/"+id, properties)
	r.edit(collection, func(c jsonObject) {
		members, _ := c["Members"].([]any)
		c["Members"] = append(members, jsonObject{"@odata.id": "/redfish/v1/" + collection + "/" + id})
	})
}

// snapshot returns a function that undoes all later edits, and all that later runs remember.
func (r *replay) snapshot() (restore func()) {
	resources := maps.Clone(r.resources)
	paths, err := os.ReadFile(r.options.Redfish.SystemFile)
	require.NoError(r.t, err)
	return func() {
		r.mu.Lock()
		defer r.mu.Unlock()
		r.resources = maps.Clone(resources)
		require.NoError(r.t, os.WriteFile(r.options.Redfish.SystemFile, paths, 0o600))
	}
}

// breakPath has a handler answer for a path. A nil handler mends the path.
func (r *replay) breakPath(path string, handler http.HandlerFunc) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.broken[resourceKey(path)] = handler
}

func answerWith(status int, body string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.WriteHeader(status)
		_, _ = w.Write([]byte(body))
	}
}

func (r *replay) withoutExpand() {
	r.edit("", func(root jsonObject) { delete(root, "ProtocolFeaturesSupported") })
}

// takeRequests returns the requests since the last call.
func (r *replay) takeRequests() []string {
	r.mu.Lock()
	defer r.mu.Unlock()
	requests := r.requests
	r.requests = nil
	return requests
}

// health stands for one run of the command, which must read everything.
func (r *replay) health() bmc.Health {
	r.t.Helper()
	health, err := r.first().Health(r.t.Context())
	require.NoError(r.t, err)
	return health
}

func problemTexts(health bmc.Health) []string {
	var texts []string
	for _, problem := range health.Problems {
		texts = append(texts, problem.String())
	}
	return texts
}

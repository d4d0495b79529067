package bmc_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/clusterctl/clusterctl/pkg/change"
)

// A growingLog is a BMC whose log lists links to its entries, two on a page.
type growingLog struct {
	isNewestFirst, hasCount bool
	// growsAfter says whether an event follows a request, given all requests so far.
	growsAfter func(requests []string) bool

	mu       sync.Mutex
	ids      []string
	requests []string
	// erased are the entries that the log had when it was cleared.
	erased []string
}

func (g *growingLog) start(t *testing.T) *rack {
	g.ids = []string{"1", "2", "3"}
	return rackOfOne(t, g.ServeHTTP)
}

func (g *growingLog) ServeHTTP(w http.ResponseWriter, request *http.Request) {
	g.mu.Lock()
	defer g.mu.Unlock()
	path := resourceKey(request.URL.Path)
	var fixed map[string]json.RawMessage
	_ = json.Unmarshal(logCapture("SEL", `"Actions": {"#LogService.ClearLog": {"target": "/redfish/v1/Clear"}}`, "").Capture, &fixed)
	switch id, isEntry := strings.CutPrefix(path, "entries/"); {
	case path == "clear":
		g.erased, g.ids = g.ids, nil
	case isEntry:
		_ = json.NewEncoder(w).Encode(jsonObject{"Id": id, "Message": "event " + id})
	case path == "entries":
		skip, _ := strconv.Atoi(request.URL.Query().Get("$skip"))
		_ = json.NewEncoder(w).Encode(g.page(skip))
	case fixed[request.URL.Path] != nil:
		_, _ = w.Write(fixed[request.URL.Path])
	default:
		w.WriteHeader(http.StatusNotFound)
	}
	g.requests = append(g.requests, path)
	if g.erased == nil && g.growsAfter(g.requests) {
		g.ids = append(g.ids, strconv.Itoa(len(g.ids)+1))
	}
}

func (g *growingLog) page(skip int) jsonObject {
	ids := slices.Clone(g.ids)
	if g.isNewestFirst {
		slices.Reverse(ids)
	}
	members := []jsonObject{}
	for _, id := range ids[min(skip, len(ids)):min(skip+2, len(ids))] {
		members = append(members, jsonObject{"@odata.id": "/redfish/v1/Entries/" + id})
	}
	page := jsonObject{"Members": members}
	if g.hasCount {
		page["Members@odata.count"] = len(ids)
	}
	if skip+2 < len(ids) {
		page["Members@odata.nextLink"] = fmt.Sprint("/redfish/v1/Entries?$skip=", skip+2)
	}
	return page
}

func TestClearLogSavesWhatComesDuringItsLastRead(t *testing.T) {
	t.Parallel()
	// The first read is for the file, and the second comes just before the clearing.
	inSecondRead := func(requests []string) bool {
		last := len(requests) - 1
		return requests[last] == "entries/1" && strings.Count(fmt.Sprint(requests[:last]), "entries/1") == 1
	}
	for name, log := range map[string]*growingLog{
		"oldest first":           {hasCount: true},
		"newest first":           {hasCount: true, isNewestFirst: true},
		"oldest first, no count": {},
		"newest first, no count": {isNewestFirst: true},
	} {
		log.growsAfter = inSecondRead
		clearing := log.start(t).clearLog()[0]
		require.NoError(t, clearing.Err, name)
		var saved []string
		for _, entry := range savedLog(t, clearing.Value.File).Entries {
			saved = append(saved, entry.ID)
		}
		assert.Len(t, log.erased, 4, name)
		assert.ElementsMatch(t, log.erased, saved, name)
		assert.Equal(t, "entries", log.requests[slices.Index(log.requests, "clear")-1], name)
	}
}

func TestClearLogLeavesALogThatKeepsGrowing(t *testing.T) {
	t.Parallel()
	log := &growingLog{hasCount: true, growsAfter: func(requests []string) bool { return requests[len(requests)-1] == "entries/1" }}
	err := log.start(t).clearLog()[0].Err
	require.ErrorContains(t, err, "new entries came while the log was saved")
	assert.Equal(t, change.NotSent, change.OutcomeOf(err))
	assert.NotContains(t, log.requests, "clear")
}

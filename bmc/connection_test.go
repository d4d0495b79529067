package bmc_test

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/clusterctl/clusterctl/bmc"
	"github.com/clusterctl/clusterctl/pkg/change"
	"github.com/clusterctl/clusterctl/pkg/clustertest"
	"github.com/clusterctl/clusterctl/pkg/fault"
	"github.com/clusterctl/clusterctl/pkg/secrets"
	"github.com/clusterctl/clusterctl/testdata/lab"
)

// serveFrom has a handler play a node's BMC.
func (r *rack) serveFrom(node string, handler http.Handler) {
	server := httptest.NewTLSServer(handler)
	r.t.Cleanup(server.Close)
	r.endpoints[node].Address = server.Listener.Addr().String()
}

// rackOfOne returns a rack whose one BMC is a function, and has the system 1.
func rackOfOne(t *testing.T, serve http.HandlerFunc) *rack {
	r := newRack(t, plain)
	r.serveFrom("n1", serve)
	r.endpoints["n1"].System = "1"
	return r
}

func TestAReadFollowsRedirectsOnItsBMC(t *testing.T) {
	t.Parallel()
	other := newRack(t, plain)
	for location, isFollowed := range map[string]bool{
		"/redfish/v1/Systems/1/": true, "1/": true, "https://HOST/redfish/v1/Systems/1/": true, "//HOST/moved/": true,
		"http://HOST/moved/": false, "https://" + other.bmcs[0].Addr() + "/moved/": false, "//" + other.bmcs[0].Addr() + "/moved/": false,
		"/redfish/v1/Systems/1": false, "ever/further": false, "": false,
	} {
		var reads, posts atomic.Int32
		r := rackOfOne(t, func(w http.ResponseWriter, r *http.Request) {
			if r.Method == http.MethodPost {
				posts.Add(1)
			} else {
				reads.Add(1)
			}
			if strings.HasSuffix(r.URL.Path, "/") {
				fmt.Fprint(w, `{"PowerState": "On", "Actions": {"#ComputerSystem.Reset": {"target": "/reset"}}}`)
				return
			}
			w.Header().Set("Location", strings.Replace(location, "HOST", r.Host, 1))
			w.WriteHeader(http.StatusPermanentRedirect)
		})
		_, err := r.first().SetPower(t.Context(), bmc.PowerRequest{Action: bmc.PowerReset})
		assert.ErrorContains(t, err, "is not followed", location)
		assert.Equal(t, isFollowed, strings.HasPrefix(err.Error(), "POST /reset"), location)
		assert.LessOrEqual(t, posts.Load(), int32(1), "a change follows none")
		assert.LessOrEqual(t, reads.Load(), int32(6))
	}
	assert.Zero(t, other.bmcs[0].Stats().Connections)
}

func TestAReadWaitsForABusyBMC(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		retryAfter string
		timeout    time.Duration
		reads      int32
	}{
		"more than five seconds": {"6", time.Minute, 2},
		"no header":              {"", time.Minute, 2},
		"beyond the timeout":     {"61", time.Minute, 1},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			var reads atomic.Int32
			r := rackOfOne(t, func(w http.ResponseWriter, _ *http.Request) {
				if reads.Add(1) == 1 {
					w.Header().Set("Retry-After", c.retryAfter)
					w.WriteHeader(http.StatusServiceUnavailable)
				}
				fmt.Fprint(w, `{"PowerState": "On"}`)
			})
			r.options.Redfish.Timeout = c.timeout
			_, err := r.first().Power(t.Context())
			assert.Equal(t, c.reads == 2, err == nil, err)
			assert.Equal(t, c.reads, reads.Load())
		})
	}
}

func TestSessions(t *testing.T) {
	t.Parallel()
	const login, logout = "POST /redfish/v1/SessionService/Sessions", "DELETE /redfish/v1/SessionService/Sessions/"
	r := newRack(t, with(clustertest.SessionsOnly))
	_, err := r.first().Power(t.Context())
	assert.ErrorIs(t, err, fault.ErrAuth)
	assert.ErrorContains(t, err, "bmc.redfish.auth: session")
	assert.Len(t, r.bmcs[0].Stats().Requests, 1, "no second try")

	r.endpoints["n1"].Session = true
	_, err = r.power(t.Context(), bmc.PowerRequest{Action: bmc.PowerOff, Wait: true})
	require.NoError(t, err)
	assert.Equal(t, []int{1, 1}, []int{r.sent(login), r.sent(logout)}, "the polls share the session")

	ctx, cancel := context.WithCancel(t.Context())
	r.bmcs[0].SetFault("GET", clustertest.BMCSilent)
	go func() {
		defer cancel()
		assert.Eventually(t, func() bool { return r.sent(login) == 2 }, time.Minute, time.Millisecond)
	}()
	assert.Equal(t, fault.Interrupted, fault.Of(r.client().Power(ctx, r.nodes).Err()))
	assert.Zero(t, r.bmcs[0].Stats().Sessions, "an interrupt leaves none behind")

	r.options.Credential = bmc.Account("admin", secrets.New("wrong"))
	before := len(r.bmcs[0].Stats().Requests)
	_, err = r.first().SetPower(t.Context(), bmc.PowerRequest{Action: bmc.PowerOn})
	assert.ErrorIs(t, err, fault.ErrAuth)
	assert.Equal(t, fault.ErrNotSent, fault.Delivery(err))
	assert.Len(t, r.bmcs[0].Stats().Requests, before+1)
}

func TestACallOnOneBMCDeletesItsSession(t *testing.T) {
	t.Parallel()
	r := newRack(t, with(clustertest.SessionsOnly))
	r.endpoints["n1"].Session = true
	_, err := r.first().Power(t.Context())
	require.NoError(t, err)
	assert.Equal(t, 1, r.sent("POST /redfish/v1/SessionService/Sessions"))
	assert.Zero(t, r.bmcs[0].Stats().Sessions)
}

// Some firmware ignores $skip, and names one more page for ever.
func TestPagesThatBringNothingNewEndAWalk(t *testing.T) {
	t.Parallel()
	var fixed map[string]json.RawMessage
	require.NoError(t, json.Unmarshal(logCapture("SEL", `"Name": "SEL"`, "").Capture, &fixed))
	var pages atomic.Int32
	r := rackOfOne(t, func(w http.ResponseWriter, request *http.Request) {
		switch path := request.URL.Path; {
		case path == "/redfish/v1/Entries":
			const page = `{"Members": [{"Id": "1", "Message": "DIMM A1 failed"}], "Members@odata.nextLink": "%s?$skip=%d"}`
			fmt.Fprintf(w, page, path, pages.Add(1))
		case fixed[path] != nil:
			_, _ = w.Write(fixed[path])
		default:
			w.WriteHeader(http.StatusNotFound)
		}
	})
	entries, err := r.first().Log(t.Context(), bmc.LogFilter{})
	require.NoError(t, err)
	assert.Len(t, entries, 1)
	assert.EqualValues(t, 2, pages.Load())
}

func TestASessionIsOpenedAgainAfterARestart(t *testing.T) {
	t.Parallel()
	r := newRack(t, with(clustertest.SessionsOnly))
	r.endpoints["n1"].Session = true
	plan, err := r.client().PlanRestart(t.Context(), change.Gate{}, r.nodes, bmc.RestartRequest{Wait: true})
	require.NoError(t, err)
	_, err = plan.Apply(t.Context(), change.Yes)
	require.NoError(t, err)
	assert.Len(t, r.changes(), 1)
	assert.Equal(t, 2, r.sent("POST /redfish/v1/SessionService/Sessions"))
	assert.Zero(t, r.bmcs[0].Stats().Sessions+r.bmcs[0].Stats().RefusedPasswords)
}

func TestALostLoginIsNoLostChange(t *testing.T) {
	t.Parallel()
	r := newRack(t, plain)
	r.endpoints["n1"].Session = true
	r.bmcs[0].SetFault("POST", clustertest.BMCDrops)
	_, err := r.first().SetPower(t.Context(), bmc.PowerRequest{Action: bmc.PowerOff})
	assert.Equal(t, fault.ErrNotSent, fault.Delivery(err))
	assert.Len(t, r.bmcs[0].Stats().Requests, 1)
}

// bootFirmware returns a rack whose BMC shows the override idle until the given time after a
// write, and then shown. It also returns the body of the latest write.
func bootFirmware(t *testing.T, idle, shown string, after time.Duration) (*rack, func() string) {
	var body atomic.Value
	var writtenAt atomic.Pointer[time.Time]
	r := rackOfOne(t, func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodPatch {
			text, _ := io.ReadAll(r.Body) // a cut body fails the comparison
			body.Store(string(text))
			writtenAt.Store(new(time.Now()))
			return
		}
		words := strings.Split(idle, ",")
		if at := writtenAt.Load(); at != nil && time.Since(*at) >= after {
			words = strings.Split(shown, ",")
		}
		assert.NoError(t, json.NewEncoder(w).Encode(map[string]any{"Boot": map[string]string{
			"BootSourceOverrideTarget": words[0], "BootSourceOverrideEnabled": words[1], "BootSourceOverrideMode": words[2],
		}}))
	})
	return r, func() string { return body.Load().(string) }
}

func TestBootOverrideIsReadBack(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		idle, shown   string
		after         time.Duration
		flag, setting bmc.BootMode
		sentMode      bmc.BootMode
	}{
		"another mode":        {idle: "None,Disabled,Legacy", shown: "Pxe,Once,UEFI"},
		"late":                {idle: "None,Disabled,UEFI", shown: "Pxe,Once,UEFI", after: 2 * time.Second},
		"the setting":         {idle: "None,Disabled,Legacy", shown: "Pxe,Once,UEFI", setting: bmc.UEFI, sentMode: bmc.UEFI},
		"the request wins":    {idle: "None,Disabled,UEFI", shown: "Pxe,Once,Legacy", flag: bmc.Legacy, setting: bmc.UEFI, sentMode: bmc.Legacy},
		"a BMC with no modes": {idle: "None,Disabled,", shown: "Pxe,Once,", setting: bmc.UEFI, sentMode: bmc.UEFI},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r, body := bootFirmware(t, c.idle, c.shown, c.after)
			r.endpoints["n1"].BootMode = c.setting
			request := bmc.BootRequest{Source: bmc.BootPXE, Mode: c.flag}
			plan, err := r.client().PlanBoot(t.Context(), change.Gate{}, r.nodes, request)
			require.NoError(t, err)
			assert.Contains(t, plan.Preview().Actions[0].Text, c.sentMode)
			results, err := plan.Apply(t.Context(), change.Yes)
			require.NoError(t, err)
			got := results[0].Value
			assert.Equal(t, c.shown, fmt.Sprintf("%s,%s,%s", got.Source, got.Scope, got.Mode))
			assert.Equal(t, c.sentMode != "", strings.Contains(body(), "BootSourceOverrideMode"))
			assert.Contains(t, body(), c.sentMode)
		})
	}
}

func TestAWrongBootOverrideFails(t *testing.T) {
	t.Parallel()
	// The BMCs wait together, since each is polled for some seconds.
	r := newRack(t, plain, plain, plain)
	for node, shown := range map[string]string{"n1": "Hdd,Once,UEFI", "n2": "Pxe,Continuous,UEFI", "n3": "Pxe,Once,Legacy"} {
		one, _ := bootFirmware(t, "None,Disabled,Legacy", shown, 0)
		r.endpoints[node] = one.endpoints["n1"]
	}
	plan, err := r.client().PlanBoot(t.Context(), change.Gate{}, r.nodes, bmc.BootRequest{Source: bmc.BootPXE, Mode: bmc.UEFI})
	require.NoError(t, err)
	results, _ := plan.Apply(t.Context(), change.Yes)
	require.Len(t, results, 3)
	for _, result := range results {
		assert.ErrorContains(t, result.Err, "accepted the boot override, but reports")
	}
}

func TestTheIdleBootModeIsNotEchoed(t *testing.T) {
	t.Parallel()
	data, err := os.ReadFile(lab.Data(t, "redfish-full/gigabyte-h262.json"))
	require.NoError(t, err)
	// The BMC refuses any write that has a mode, so one write shows that none was sent.
	r := newRack(t, clustertest.BMCOptions{Capture: data, Quirks: clustertest.RefusesBootMode})
	_, err = r.first().SetBoot(t.Context(), bmc.BootRequest{Source: bmc.BootPXE})
	require.NoError(t, err)
	assert.Equal(t, 1, r.sent("PATCH"))
}

func TestFirmwareThatFallsToLegacy(t *testing.T) {
	t.Parallel()
	r := newRack(t, with(clustertest.ForgetsBootMode))
	got, err := r.first().SetBoot(t.Context(), bmc.BootRequest{Source: bmc.BootPXE})
	require.NoError(t, err)
	assert.Equal(t, bmc.Legacy, got.Mode)
	assert.Contains(t, strings.Join(r.notes, "\n"), "went from UEFI to Legacy")

	r.endpoints["n1"].BootMode = bmc.UEFI
	got, err = r.first().SetBoot(t.Context(), bmc.BootRequest{Source: bmc.BootPXE})
	require.NoError(t, err)
	assert.Equal(t, bmc.UEFI, got.Mode)
}

package bmc_test

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/clusterctl/clusterctl/bmc"
	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/change"
	"github.com/clusterctl/clusterctl/pkg/clustertest"
	"github.com/clusterctl/clusterctl/pkg/fault"
	"github.com/clusterctl/clusterctl/pkg/progress"
)

func TestRequestsAreFew(t *testing.T) {
	t.Parallel()
	r := newRack(t, with(clustertest.MistypedField))
	require.NoError(t, r.client().Power(t.Context(), r.nodes).Err())
	earlier := r.bmcs[0].Stats()

	var calls []string
	ctx := progress.With(t.Context(), func(e progress.Event) {
		if e.Kind == progress.Call && e.Type == progress.Ended {
			calls = append(calls, fmt.Sprint(e.Method, " ", e.Path, " ", e.HTTPStatus))
		}
	})
	assert.Equal(t, bmc.Power{State: bmc.On, Protocol: bmc.Redfish}, r.client().Power(ctx, r.nodes)[0].Value)
	_, err := r.first().SetPower(ctx, bmc.PowerRequest{Action: bmc.PowerOff})
	require.NoError(t, err)
	assert.Equal(t, []string{
		"GET /redfish/v1/Systems/1 200",
		"GET /redfish/v1/Systems/1 200",
		"GET /redfish/v1/Systems/1/ResetActionInfo 200",
		"POST /redfish/v1/Systems/1/Actions/ComputerSystem.Reset 204",
	}, calls)
	assert.Len(t, r.bmcs[0].Stats().Requests, len(earlier.Requests)+4)
	assert.Equal(t, earlier.Connections+2, r.bmcs[0].Stats().Connections)
	assert.Eventually(t, func() bool { return r.bmcs[0].Stats().Open == 0 }, time.Minute, time.Millisecond)
}

func TestBootOverrideOnEveryFirmware(t *testing.T) {
	t.Parallel()
	for name, quirk := range map[string]clustertest.BMCQuirk{
		"plain": 0, "weak tag": clustertest.WeakETag, "gzip tag": clustertest.GzipETag, "unquoted tag": clustertest.UnquotedETag,
		"no tag": clustertest.RefusesETag, "refuses the mode": clustertest.RefusesBootMode,
		"success as error": clustertest.SuccessAsError, "settings object": clustertest.BootInSettings,
		"several": clustertest.BootInSettings | clustertest.RefusesETag | clustertest.RefusesBootMode | clustertest.SuccessAsError,
	} {
		t.Run(name, func(t *testing.T) {
			r := newRack(t, with(quirk))
			want := bmc.Boot{Source: bmc.BootPXE, Scope: bmc.Once, Mode: bmc.UEFI, Protocol: bmc.Redfish}
			written, err := r.first().SetBoot(t.Context(), bmc.BootRequest{Source: bmc.BootPXE})
			require.NoError(t, err)
			shown, err := r.first().Boot(t.Context())
			require.NoError(t, err)
			assert.Equal(t, []bmc.Boot{want, want}, []bmc.Boot{written, shown})
			assert.Equal(t, "PATCH /redfish/v1/Systems/1", r.bmcs[0].Stats().Requests[2], "the system comes first")

			unset, err := r.first().SetBoot(t.Context(), bmc.BootRequest{Source: bmc.BootNone})
			require.NoError(t, err)
			assert.Equal(t, []any{bmc.Disabled, bmc.UEFI}, []any{unset.Scope, unset.Mode})
			assert.Equal(t, []string{"boot Pxe Once", "boot None Disabled"}, r.changes())
		})
	}
}

func TestTagsThatComeLate(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		sends, takes string
		refusal      int
	}{
		"400 for the wrong form":  {`"77-gzip"`, `"77"`, http.StatusBadRequest},
		"needs one, and has none": {"", "*", http.StatusPreconditionRequired},
	} {
		var written atomic.Int32
		server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			switch {
			case r.Method == http.MethodGet:
				w.Header().Set("ETag", c.sends)
				scope := []string{"Disabled", "Once"}[written.Load()]
				fmt.Fprintf(w, `{"Boot": {"BootSourceOverrideTarget": "Pxe", "BootSourceOverrideEnabled": %q}}`, scope)
			case r.Header.Get("If-Match") == c.takes:
				written.Add(1)
			default:
				w.WriteHeader(c.refusal)
			}
		}))
		t.Cleanup(server.Close)
		r := newRack(t, plain)
		r.endpoints["n1"].Address = server.Listener.Addr().String()
		r.endpoints["n1"].System = "1"
		_, err := r.first().SetBoot(t.Context(), bmc.BootRequest{Source: bmc.BootPXE})
		assert.NoError(t, err, name)
		assert.EqualValues(t, 1, written.Load(), name)
	}
}

func TestNoRunTakesASession(t *testing.T) {
	t.Parallel()
	r := newRack(t, plain)
	simulated := r.bmcs[0]
	for run := range 10 {
		ctx, cancel := context.WithCancel(t.Context())
		want := fault.OK
		before := len(r.changes())
		switch simulated.SetFault("POST", clustertest.BMCHealthy); run {
		case 3:
			want = fault.Failed
			simulated.SetFault("POST", clustertest.BMCBusy)
		case 6:
			want = fault.Interrupted
			simulated.SetFault("POST", clustertest.BMCSilent)
			go func() {
				defer cancel()
				assert.Eventually(t, func() bool { return len(r.changes()) > before }, time.Minute, time.Millisecond)
			}()
		}
		_, err := r.power(ctx, bmc.PowerRequest{Action: bmc.PowerReset})
		cancel()
		assert.Equal(t, want, fault.Of(err), run)
		assert.NotErrorIs(t, err, fault.ErrAuth)
	}
	assert.Equal(t, 10, r.sent("POST"), "a reset each, and no login")
	assert.Zero(t, simulated.Stats().Sessions)
	assert.Eventually(t, func() bool { return simulated.Stats().Open == 0 }, time.Minute, time.Millisecond)
}

func TestBootOverrideThatFails(t *testing.T) {
	t.Parallel()
	r := newRack(t, with(clustertest.IgnoresBoot))
	_, err := r.first().SetBoot(t.Context(), bmc.BootRequest{Source: "Floppy"})
	assert.ErrorContains(t, err, "cannot boot from Floppy, only from None, Pxe")
	_, err = r.first().SetBoot(t.Context(), bmc.BootRequest{Source: bmc.BootPXE})
	assert.ErrorContains(t, err, "reports None, Disabled")
	assert.Equal(t, 1, r.sent("PATCH"))

	r = newRack(t, plain)
	r.bmcs[0].SetFault("PATCH", clustertest.BMCDrops)
	_, err = r.first().SetBoot(t.Context(), bmc.BootRequest{Source: bmc.BootPXE})
	assert.Equal(t, fault.ErrOutcomeUnknown, fault.Delivery(err))
	assert.Equal(t, 1, r.sent("PATCH"))
}

func TestResetAnswers(t *testing.T) {
	t.Parallel()
	for quirk, failure := range map[clustertest.BMCQuirk]string{
		clustertest.SuccessAsError: "", clustertest.ResetTask: "",
		clustertest.FailingResetTask: "the task ended in Exception: The power rail did not settle.",
	} {
		r := newRack(t, with(quirk))
		_, err := r.first().SetPower(t.Context(), bmc.PowerRequest{Action: bmc.PowerReset})
		if failure == "" {
			assert.NoError(t, err)
		} else {
			assert.EqualError(t, err, failure)
			assert.Equal(t, fault.Failed, fault.Of(err))
		}
		assert.Equal(t, 1, r.sent("POST"))
		assert.Equal(t, quirk != clustertest.SuccessAsError, r.sent("GET /redfish/v1/TaskService") == 2)
	}
}

func TestFaults(t *testing.T) {
	t.Parallel()
	for name, want := range map[string]struct {
		fault        clustertest.BMCFault
		read, action fault.Class
		delivery     error
		text         string
	}{
		"lost reply": {clustertest.BMCSilent, fault.Unreachable, fault.Unreachable, fault.ErrOutcomeUnknown, "no answer"},
		"dropped":    {clustertest.BMCDrops, fault.Unreachable, fault.Unreachable, fault.ErrOutcomeUnknown, "connection was closed"},
		"endless":    {clustertest.BMCEndlessBody, fault.Unreachable, fault.Unreachable, fault.ErrOutcomeUnknown, "cut off at 32 MiB"},
		"malformed":  {clustertest.BMCMalformedBody, fault.Failed, fault.Unreachable, fault.ErrOutcomeUnknown, "not a JSON object"},
		"redirect":   {clustertest.BMCRedirects, fault.Failed, fault.Failed, nil, "is not followed"},
		"busy":       {clustertest.BMCBusy, fault.Failed, fault.Failed, nil, "The service is busy."},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := newRack(t, plain)
			fallback := startIPMI(t, 3)
			fallback.serve(r)
			if want.fault == clustertest.BMCSilent {
				r.options.Redfish.Timeout = 3 * time.Second
			}
			r.bmcs[0].SetFault("POST", want.fault)
			_, err := r.first().SetPower(t.Context(), bmc.PowerRequest{Action: bmc.PowerReset})
			assert.ErrorContains(t, err, want.text)
			assert.Equal(t, want.action, fault.Of(err))
			assert.Equal(t, want.delivery, fault.Delivery(err))
			assert.NotErrorIs(t, err, fault.ErrAuth)
			assert.Equal(t, 1, r.sent("POST"))
			assert.Zero(t, fallback.packets.Load(), "an action that may have arrived goes no further")

			r.options.Redfish.Timeout /= 10
			r.bmcs[0].SetFault("GET", want.fault)
			power, err := r.first().Power(t.Context())
			require.NoError(t, err)
			assert.Equal(t, bmc.IPMI, power.Protocol, "a read goes on")

			r.endpoints["n1"].Order = []bmc.Protocol{bmc.Redfish}
			_, err = r.first().SetPower(t.Context(), bmc.PowerRequest{Action: bmc.PowerReset})
			assert.Equal(t, want.read, fault.Of(err))
			assert.Equal(t, fault.ErrNotSent, fault.Delivery(err))
			assert.Zero(t, r.sent("POST /elsewhere")+r.bmcs[0].Stats().Sessions)
		})
	}
}

func TestLinksStayOnTheBMC(t *testing.T) {
	t.Parallel()
	other := newRack(t, plain)
	r := newRack(t, clustertest.BMCOptions{Capture: fmt.Appendf(nil, `{
		"/redfish/v1/Systems": {"Members": [{"@odata.id": "/redfish/v1/Systems/1"}]},
		"/redfish/v1/Systems/1": {"PowerState": "On", "Bios": {"@odata.id": "//%[1]s/redfish/v1/Systems/1/Bios"},
			"LogServices": {"@odata.id": "@%[1]s/"},
			"Actions": {"#ComputerSystem.Reset": {"target": "https://%[1]s/redfish/v1/Systems/1/Actions/ComputerSystem.Reset"}}}}`,
		other.bmcs[0].Addr())})
	_, err := r.first().SetPower(t.Context(), bmc.PowerRequest{Action: bmc.PowerOff})
	assert.ErrorContains(t, err, "another host")
	assert.Equal(t, fault.ErrNotSent, fault.Delivery(err))
	assert.ErrorContains(t, r.client().BIOS(t.Context(), r.nodes)[0].Err, "another host")
	assert.ErrorContains(t, r.client().Log(t.Context(), r.nodes, bmc.LogFilter{})[0].Err, "not a path")
	assert.Zero(t, other.bmcs[0].Stats().Connections)
}

func TestLog(t *testing.T) {
	t.Parallel()
	for _, quirk := range []clustertest.BMCQuirk{clustertest.ShortPages, clustertest.PlainNextLink, clustertest.RepeatedPage} {
		r := newRack(t, with(quirk))
		entries, err := r.first().Log(t.Context(), bmc.LogFilter{})
		require.NoError(t, err)
		assert.Len(t, entries, 5)
		assert.Equal(t, 3, r.sent("GET /redfish/v1/Systems/1/LogServices/SEL/Entries"))
	}
	r := newRack(t, clustertest.BMCOptions{Unhealthy: true})
	for filter, want := range map[bmc.LogFilter]string{
		{Severity: bmc.Warning}: "267", {Severity: bmc.Critical}: "6", {Since: time.Now().Add(-150 * time.Minute)}: "7",
	} {
		entries, err := r.first().Log(t.Context(), filter)
		require.NoError(t, err)
		var ids strings.Builder
		for _, e := range entries {
			ids.WriteString(e.ID)
		}
		assert.Equal(t, want, ids.String())
	}
}

func TestCompare(t *testing.T) {
	t.Parallel()
	r := newRack(t, plain, clustertest.BMCOptions{Unhealthy: true}, plain, plain)
	require.NoError(t, r.bmcs[3].Unplug())
	results := r.client().BIOS(t.Context(), r.nodes)
	results[0].Value = results[0].Value[1:]
	var differing []string
	for _, c := range bmc.Compare(results) {
		if c.Differs() {
			differing = append(differing, fmt.Sprint(c))
		}
	}
	assert.Equal(t, []string{"{BootMode [{UEFI n[2-3]}] n1}", "{SMT [{Disabled n[1,3]} {Enabled n2}] }"}, differing)
}

func TestGetAndPost(t *testing.T) {
	t.Parallel()
	ctx := t.Context()
	r := newRack(t, plain)
	results, err := r.client().Get(ctx, r.nodes, "Systems/1/Bios")
	require.NoError(t, err)
	assert.Contains(t, string(results[0].Value), `"SMT":"Disabled","SetupPasswordHash":"[hidden]"`)
	for _, path := range []string{"", "https://127.0.0.1/redfish/v1", "//127.0.0.1/x", "%zz"} {
		_, err = r.client().Get(ctx, r.nodes, path)
		assert.Equal(t, fault.Usage, fault.Of(err), path)
	}

	post := func(path, body string, jobs change.JobCheck) (change.Preview, error) {
		plan, err := r.client().PlanPost(ctx, change.Gate{}, nodeset.MustParse("n1"), bmc.PostRequest{
			Path: path,
			Body: json.RawMessage(body),
			Jobs: jobs,
		})
		if err != nil {
			return change.Preview{}, err
		}
		_, err = plan.Apply(ctx, change.Yes)
		return plan.Preview(), err
	}
	const reset = "Systems/1/Actions/ComputerSystem.Reset"
	for _, body := range []string{"", "{", "[]", "null"} {
		_, err = post(reset, body, nil)
		assert.ErrorContains(t, err, "not a JSON object")
	}
	for _, path := range []string{reset, strings.ToUpper(reset) + "/", strings.Replace(reset, "Reset", "R%65set", 1)} {
		_, err = post(path, `{}`, busy{})
		assert.ErrorIs(t, err, errBusy)
	}
	assert.Zero(t, r.sent("POST"))
	preview, _ := post("AccountService/Accounts", `{"UserName": "a:\"b", "Password": "hunter2"}`, busy{})
	assert.Equal(t, `POST /redfish/v1/AccountService/Accounts {"UserName":"a:\"b","Password":"[hidden]"}`, preview.Actions[0].Text)
	_, err = post(reset, `{"ResetType": "ForceOff"}`, nil)
	require.NoError(t, err)
	assert.Equal(t, []string{"reset 1 ForceOff"}, r.changes())
}

func TestCallersDeadline(t *testing.T) {
	t.Parallel()
	r := newRack(t, plain)
	fallback := startIPMI(t, 3)
	fallback.serve(r)
	r.bmcs[0].SetFault("", clustertest.BMCSilent)
	b := r.first()
	ctx, cancel := context.WithTimeout(t.Context(), 500*time.Millisecond)
	defer cancel()
	_, err := b.Power(ctx)
	assert.ErrorIs(t, err, context.DeadlineExceeded)
	assert.Zero(t, fallback.packets.Load())
	if r.sent("GET") > 0 {
		assert.Equal(t, fault.Unreachable, fault.Of(err))
	}
}

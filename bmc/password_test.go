package bmc_test

import (
	"context"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/clusterctl/clusterctl/bmc"
	"github.com/clusterctl/clusterctl/fanout"
	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/change"
	"github.com/clusterctl/clusterctl/pkg/clustertest"
	"github.com/clusterctl/clusterctl/pkg/fault"
	"github.com/clusterctl/clusterctl/pkg/progress"
	"github.com/clusterctl/clusterctl/pkg/secrets"
	"github.com/clusterctl/clusterctl/testdata/lab"
)

// freshPassword has characters that JSON, a shell and FreeIPMI each treat specially.
const freshPassword = `N"e\w<#$pass'9`

// Machines that lock the account as early as any capture does.
var (
	hasOld   = clustertest.BMCOptions{LockAfter: 3}
	hasNew   = clustertest.BMCOptions{LockAfter: 3, Password: freshPassword}
	hasOther = clustertest.BMCOptions{LockAfter: 3, Password: "something else"}
)

// withPasswords gives the rack the credential old, which is in use, and further ones by name.
func (r *rack) withPasswords(passwords map[string]string) *rack {
	r.options.RefusalFile = filepath.Join(r.t.TempDir(), "refusals")
	r.options.Credential = func(_ context.Context, name string) (bmc.Credential, error) {
		password, known := passwords[name]
		if !known {
			password = clustertest.BMCPassword
		}
		return bmc.Credential{Username: clustertest.BMCUsername, Password: secrets.New(password)}, nil
	}
	for _, endpoint := range r.endpoints {
		endpoint.Credential = "old"
	}
	return r
}

func passwordRack(t *testing.T, machines ...clustertest.BMCOptions) *rack {
	return newRack(t, machines...).withPasswords(map[string]string{"new": freshPassword})
}

// setPassword is one run of the command, to the credential new.
func (r *rack) setPassword(ctx context.Context) fanout.Results[bmc.PasswordChange] {
	plan, err := r.client().PlanPassword(ctx, change.Gate{}, r.nodes, "new")
	require.NoError(r.t, err)
	results, _ := plan.Apply(ctx, change.Yes)
	return results
}

// passwordsOf words each result, as "new ok changed".
func passwordsOf(results fanout.Results[bmc.PasswordChange]) []string {
	var words []string
	for _, r := range results {
		text := fmt.Sprint(r.Value.Has, " ", change.OutcomeOf(r.Err))
		if r.Value.Changed {
			text += " changed"
		}
		words = append(words, text)
	}
	return words
}

func TestPasswordOnEveryCapture(t *testing.T) {
	t.Parallel()
	for name, account := range map[string]string{
		"bluefield3": "root", "cray-ex4252": "1", "dell-r750": "2", "dgx-h100": "1", "gb200": "root",
		"gigabyte-h262": "1", "hpe-dl385": "1", "intel-s2600": "3", "lenovo-sr670": "1", "supermicro-821": "2",
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			data, err := os.ReadFile(lab.Data(t, "redfish-full/"+name+".json"))
			require.NoError(t, err)
			r := newRack(t, clustertest.BMCOptions{Capture: data, LockAfter: 3})
			// No length suits all: the Cray takes at most 12 characters, and the DGX needs 13.
			length := 13
			if name == "cray-ex4252" {
				length = 12
			}
			for i, fault := range []clustertest.BMCFault{clustertest.BMCHealthy, clustertest.BMCDrops, clustertest.BMCMalformedBody} {
				password := fmt.Sprint(i) + freshPassword[:length-1]
				r.withPasswords(map[string]string{"old": r.bmcs[0].Password(), "new": password})
				r.bmcs[0].SetFault("PATCH", fault)
				results := r.setPassword(t.Context())
				require.NoError(t, results[0].Err)
				assert.Equal(t, bmc.PasswordChange{Has: bmc.NewPassword, Credential: "new", Changed: true, Protocol: bmc.Redfish}, results[0].Value)
				assert.Equal(t, password, r.bmcs[0].Password())
				assert.Equal(t, i+1, r.sent("PATCH"))
				assert.Equal(t, i+1, r.sent("PATCH /redfish/v1/AccountService/Accounts/"+account))
			}
			assert.Zero(t, r.bmcs[0].Stats().RefusedPasswords)
			assert.Equal(t, []string{"new ok"}, passwordsOf(r.setPassword(t.Context())))
			assert.Equal(t, 3, r.sent("PATCH"))
		})
	}
}

func TestPasswordOnOddFirmware(t *testing.T) {
	t.Parallel()
	for _, quirks := range []clustertest.BMCQuirk{
		clustertest.GzipETag, clustertest.RefusesETag | clustertest.SuccessAsError, clustertest.FactoryPassword,
		clustertest.SessionsOnly, clustertest.SessionsOnly | clustertest.FactoryPassword,
	} {
		r := passwordRack(t, with(quirks))
		r.endpoints["n1"].Session = quirks&clustertest.SessionsOnly != 0
		assert.Equal(t, []string{"new ok changed"}, passwordsOf(r.setPassword(t.Context())), quirks)
		assert.Equal(t, []string{"password admin"}, r.changes())
		assert.Zero(t, r.bmcs[0].Stats().Sessions+r.bmcs[0].Stats().RefusedPasswords)
	}
}

func TestPasswordGoesOnAfterAPartialFailure(t *testing.T) {
	t.Parallel()
	r := passwordRack(t, hasOld, hasNew, hasOther, hasOld, hasNew, hasOld)
	require.NoError(t, r.bmcs[0].Unplug())
	want := []string{"untouched not sent", "new ok", "neither not sent", "new ok changed", "new ok", "new ok changed"}
	assert.Equal(t, want, passwordsOf(r.setPassword(t.Context())))

	for range 3 {
		results := r.setPassword(t.Context())
		assert.Equal(t, "n[1,3]", results.Failed().String())
		assert.ErrorIs(t, results[2].Err, bmc.ErrMayLock)
	}
	assert.Equal(t, 2, r.bmcs[2].Stats().RefusedPasswords)
	for i, want := range []int{0, 0, 0, 1, 0, 1} {
		assert.Len(t, r.bmcs[i].Stats().Changes, want)
	}
	stored, err := os.ReadFile(r.options.RefusalFile)
	require.NoError(t, err)
	assert.Equal(t, 1, strings.Count(string(stored), "admin@"), "a login drops the entry")

	// A login by another command shows that the account is safe again.
	file := r.options.RefusalFile
	r.withPasswords(map[string]string{"old": hasOther.Password, "new": freshPassword})
	r.options.RefusalFile = file
	r.nodes = nodeset.MustParse("n3")
	require.NoError(t, r.client().Power(t.Context(), r.nodes).Err())
	assert.Equal(t, []string{"new ok changed"}, passwordsOf(r.setPassword(t.Context())))
}

func TestStoredRefusalsAreRead(t *testing.T) {
	t.Parallel()
	r := passwordRack(t, hasOld)
	fixture, err := os.ReadFile("testdata/refusals-v1.json")
	require.NoError(t, err)
	const storedAt = "2026-03-01T12:00:00Z"
	for at, want := range map[string]string{time.Now().UTC().Format(time.RFC3339): "untouched not sent", storedAt: "new ok changed"} {
		text := strings.NewReplacer("bmc-exe0001", r.bmcs[0].Addr(), storedAt, at).Replace(string(fixture))
		require.NoError(t, os.WriteFile(r.options.RefusalFile, []byte(text), 0o600))
		assert.Equal(t, []string{want}, passwordsOf(r.setPassword(t.Context())))
	}

	require.NoError(t, os.WriteFile(r.options.RefusalFile, []byte("{]"), 0o600))
	_, err = r.client().PlanPassword(t.Context(), change.Gate{}, r.nodes, "new")
	assert.ErrorContains(t, err, "is damaged")
}

func TestPasswordStopsAfterTheFirstNode(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		first          clustertest.BMCOptions
		password, want string
		text           string
		patches        int
	}{
		"wrong password": {hasOther, freshPassword, "neither not sent", "takes neither", 0},
		"too short":      {hasOld, "Sh0rt!", "old not sent", "at least 8 characters", 0},
		"too long":       {hasOld, strings.Repeat("Long", 6), "old not sent", "at most 20 characters", 0},
		"quoted back":    {hasOld, `with "<a> space`, "old failed", "The value '[hidden]' of Password", 1},
		"not kept":       {with(clustertest.IgnoresRepairs), freshPassword, "old failed", "only the old one", 1},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c.first.LockAfter = 3
			r := newRack(t, c.first, hasOld).withPasswords(map[string]string{"new": c.password})
			var events strings.Builder
			var mu sync.Mutex
			results := r.setPassword(progress.With(t.Context(), func(e progress.Event) {
				mu.Lock()
				defer mu.Unlock()
				fmt.Fprintf(&events, "%+v\n", e)
			}))
			assert.Equal(t, []string{c.want, "untouched not tried"}, passwordsOf(results))
			assert.ErrorContains(t, results[0].Err, c.text)
			assert.NotContains(t, events.String()+results[0].Err.Error(), c.password)
			assert.Equal(t, c.patches, r.sent("PATCH"))
			assert.LessOrEqual(t, r.bmcs[0].Stats().RefusedPasswords, 2)
			assert.Zero(t, r.bmcs[1].Stats().Connections)
		})
	}
}

// A passwordFirmware serves one account, and leaves a PATCH of it to the test.
type passwordFirmware struct {
	password atomic.Value
	patches  atomic.Int32
	refusals atomic.Int32
	onPatch  func(w http.ResponseWriter, r *http.Request)
	// onRefusal may be nil.
	onRefusal func()
}

func (f *passwordFirmware) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	_, password, _ := r.BasicAuth()
	switch {
	case password != f.password.Load():
		f.refusals.Add(1)
		if f.onRefusal != nil {
			f.onRefusal()
		}
		w.WriteHeader(http.StatusUnauthorized)
	case r.Method == http.MethodPatch:
		f.patches.Add(1)
		f.onPatch(w, r)
	default:
		fmt.Fprint(w, `{"Accounts": {"@odata.id": "/accounts"}, "Members": [{"@odata.id": "/accounts/1"}], "UserName": "admin"}`)
	}
}

func (r *rack) withPasswordFirmware(node string) *passwordFirmware {
	f := new(passwordFirmware)
	f.password.Store(clustertest.BMCPassword)
	r.serveFrom(node, f)
	return f
}

func TestPasswordWithALateReply(t *testing.T) {
	t.Parallel()
	r := passwordRack(t, hasOld)
	r.options.Redfish.Timeout = 3 * time.Second
	r.bmcs[0].SetFault("PATCH", clustertest.BMCSilent)
	assert.Equal(t, []string{"new ok changed"}, passwordsOf(r.setPassword(t.Context())))
	assert.Equal(t, 1, r.sent("PATCH"))
}

func TestPasswordThatTakesEffectLate(t *testing.T) {
	t.Parallel()
	r := passwordRack(t, plain)
	f := r.withPasswordFirmware("n1")
	f.onPatch = func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Location", "/task")
		w.WriteHeader(http.StatusAccepted)
	}
	f.onRefusal = func() { time.AfterFunc(2*time.Second, func() { f.password.Store(freshPassword) }) }
	results := r.setPassword(t.Context())
	if f.refusals.Load() == 1 { // on a machine that stalls, the change falls between two logins
		assert.Equal(t, []string{"new ok changed"}, passwordsOf(results))
	}
	assert.LessOrEqual(t, f.refusals.Load(), int32(2))
	assert.EqualValues(t, 1, f.patches.Load())
}

func TestPasswordThatIsCutShortStopsTheRest(t *testing.T) {
	t.Parallel()
	r := passwordRack(t, hasOld, plain, hasOld)
	r.options.Redfish.MaxConcurrent = 1
	f := r.withPasswordFirmware("n2")
	f.onPatch = func(http.ResponseWriter, *http.Request) { f.password.Store(freshPassword[:8]) }
	assert.Equal(t, []string{"new ok changed", "neither outcome unknown", "old not tried"}, passwordsOf(r.setPassword(t.Context())))
	assert.EqualValues(t, 2, f.refusals.Load())
}

func TestPasswordIsProvedAfterAnInterrupt(t *testing.T) {
	t.Parallel()
	r := passwordRack(t, plain, hasOld)
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	f := r.withPasswordFirmware("n1")
	f.onPatch = func(http.ResponseWriter, *http.Request) {
		f.password.Store(freshPassword)
		cancel()
	}
	assert.Equal(t, []string{"new ok changed", "untouched not sent"}, passwordsOf(r.setPassword(ctx)))
}

func TestSharedBMCGetsOnePassword(t *testing.T) {
	t.Parallel()
	r := passwordRack(t, hasOld, plain, plain)
	for node, endpoint := range r.endpoints {
		endpoint.Address = r.bmcs[0].Addr()
		endpoint.System = node
	}
	gate := change.Gate{Known: r.nodes}
	r.nodes = nodeset.MustParse("n[1-2]")
	plan, err := r.client().PlanPassword(t.Context(), gate, r.nodes, "new")
	require.NoError(t, err)
	assert.Contains(t, plan.Preview().Notes, "this also changes the password of n3, on the same BMC")
	assert.Zero(t, r.bmcs[0].Stats().Connections, "a plan asks no BMC")
	results, err := plan.Apply(t.Context(), change.Yes)
	require.NoError(t, err)
	assert.Equal(t, []string{"new ok changed", "new ok changed"}, passwordsOf(results))
	assert.Equal(t, "n1", results[1].Value.SharedWith)
	assert.Equal(t, 1, r.sent("PATCH"))

	gate.Protected = func(context.Context, nodeset.Set) (nodeset.Set, error) { return nodeset.MustParse("n3"), nil }
	_, err = r.client().PlanPassword(t.Context(), gate, r.nodes, "new")
	assert.ErrorIs(t, err, change.ErrNotAdmitted)

	r.options.NodeCredential = func(_ context.Context, name, node string) (bmc.Credential, error) {
		return bmc.Credential{Username: strings.TrimSuffix("admin"+name, "new"), Password: secrets.New(node)}, nil
	}
	_, err = r.client().WithCredential("new").PlanPassword(t.Context(), change.Gate{}, r.nodes, "new")
	assert.ErrorContains(t, err, "n1 and n2 share the BMC")
	_, err = r.client().PlanPassword(t.Context(), change.Gate{}, r.nodes, "new")
	assert.ErrorContains(t, err, "the account in use is adminold")
	assert.Equal(t, fault.Usage, fault.Of(err))
}

func TestPasswordOfTwentyBytesOverIPMI(t *testing.T) {
	t.Parallel()
	r := ipmiRack(t, startIPMI(t, 17)).withPasswords(map[string]string{"new": "twenty bytes exactly", "long": strings.Repeat("x", 21)})
	_, err := r.client().PlanPassword(t.Context(), change.Gate{}, r.nodes, "long")
	assert.ErrorContains(t, err, "at most 20")
	results := r.setPassword(t.Context())
	assert.Equal(t, []string{"new ok changed"}, passwordsOf(results), results)
}

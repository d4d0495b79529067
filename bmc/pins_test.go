package bmc_test

import (
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/clusterctl/clusterctl/bmc"
	"github.com/clusterctl/clusterctl/pkg/change"
	"github.com/clusterctl/clusterctl/pkg/clustertest"
	"github.com/clusterctl/clusterctl/pkg/fault"
)

func TestPins(t *testing.T) {
	t.Parallel()
	ctx := t.Context()
	r := newRack(t, plain, plain)
	fallback := startIPMI(t, 3)
	fallback.serve(r)
	longLived := r.client()
	var racers sync.WaitGroup
	for range 4 {
		racers.Go(func() { assert.NoError(t, longLived.Power(ctx, r.nodes).Err()) })
	}
	racers.Wait()
	require.NoError(t, r.client().Power(ctx, r.nodes).Err())
	if notes := strings.Join(r.notes, "\n"); !strings.Contains(notes, "n[1-2]") {
		assert.Equal(t, []int{1, 1}, []int{strings.Count(notes, "n1"), strings.Count(notes, "n2")}, notes)
	}

	r.bmcs[0].ChangeCertificate()
	requests := r.sent("")
	results := r.client().Power(ctx, r.nodes)
	assert.Equal(t, "n1", results.Failed().String())
	assert.Regexp(t, `pinned SHA256:[0-9A-F:]{95}, now SHA256:[0-9A-F:]{95}; .* clusterctl bmc forget n1$`, results[0].Err)
	assert.ErrorIs(t, results[0].Err, fault.ErrTrust)
	_, err := r.first().SetPower(ctx, bmc.PowerRequest{Action: bmc.PowerOff})
	assert.Equal(t, fault.Unreachable, fault.Of(err))
	assert.Equal(t, requests, r.sent(""), "the password stays here")
	assert.Zero(t, fallback.packets.Load())

	plan, err := r.client().PlanForget(ctx, change.Gate{}, results.Failed())
	require.NoError(t, err)
	forgotten, err := plan.Apply(ctx, change.Yes)
	require.NoError(t, err)
	assert.Contains(t, results[0].Err.Error(), "pinned "+forgotten[0].Value+",")
	assert.NoError(t, longLived.Power(ctx, r.nodes).Err())
}

func TestTwoRunsAgreeOnOnePin(t *testing.T) {
	t.Parallel()
	r := newRack(t, plain, plain)
	late := r.client()
	require.NoError(t, late.Power(t.Context(), r.nodes.Filter(func(node string) bool { return node == "n2" })).Err()) // reads the file
	require.NoError(t, r.client().Power(t.Context(), r.nodes).Err())
	r.bmcs[0].ChangeCertificate()
	assert.ErrorIs(t, late.Power(t.Context(), r.nodes)[0].Err, fault.ErrTrust)
}

func TestStoresThatCannotBeUsed(t *testing.T) {
	t.Parallel()
	r := newRack(t, plain)
	for content, want := range map[string]string{"{": "is damaged", `{"version": 1, "kind": "systems"}`: "does not hold BMC pins"} {
		require.NoError(t, os.WriteFile(r.options.Redfish.PinFile, []byte(content), 0o600))
		_, err := r.first().Power(t.Context())
		assert.ErrorContains(t, err, want)
		assert.Equal(t, fault.Usage, fault.Of(err))
		assert.Zero(t, r.sent(""))
	}

	stale := `{"version": 1, "kind": "systems", "bmcs": {"` + r.bmcs[0].Addr() + `": "/redfish/v1/Systems/Gone"}}`
	require.NoError(t, os.WriteFile(r.options.Redfish.SystemFile, []byte(stale), 0o600))
	dangling := filepath.Join(t.TempDir(), "link")
	require.NoError(t, os.Symlink(filepath.Join(t.TempDir(), "no", "such", "place"), dangling))
	r.options.Redfish.PinFile = dangling
	for range 2 {
		_, err := r.first().Power(t.Context())
		require.NoError(t, err, "a store that cannot be written stops nobody")
	}
	assert.Contains(t, strings.Join(r.notes, "\n"), "could not be stored")
	assert.Equal(t, 1, r.sent("GET /redfish/v1/Systems/Gone"))
}

func TestCAFile(t *testing.T) {
	t.Parallel()
	r := newRack(t, plain)
	r.options.Redfish.CAFile = filepath.Join(t.TempDir(), "ca.pem")
	_, err := bmc.New(r.options)
	assert.Equal(t, fault.Usage, fault.Of(err))

	require.NoError(t, os.WriteFile(r.options.Redfish.CAFile, r.bmcs[0].Certificate(), 0o600))
	_, err = r.first().Power(t.Context())
	require.NoError(t, err)
	assert.NoFileExists(t, r.options.Redfish.PinFile)
	r.bmcs[0].ChangeCertificate()
	_, err = r.first().Power(t.Context())
	assert.ErrorIs(t, err, fault.ErrTrust)
}

func TestLegacyCiphers(t *testing.T) {
	t.Parallel()
	r := newRack(t, with(clustertest.RSAKeyExchange))
	_, err := r.first().Power(t.Context())
	assert.ErrorContains(t, err, "legacyCiphers")
	r.endpoints["n1"].LegacyCiphers = true
	_, err = r.first().Power(t.Context())
	require.NoError(t, err)
	r.bmcs[0].ChangeCertificate()
	_, err = r.first().Power(t.Context())
	assert.ErrorIs(t, err, fault.ErrTrust)
}

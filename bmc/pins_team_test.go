package bmc_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/clusterctl/clusterctl/bmc"
	"github.com/clusterctl/clusterctl/pkg/change"
	"github.com/clusterctl/clusterctl/pkg/fault"
	"github.com/clusterctl/clusterctl/pkg/statefile"
	"github.com/clusterctl/clusterctl/testdata/lab"
)

// A teammate has private files of their own, and shares a directory with the others.
type teammate struct {
	t    *testing.T
	rack *rack
	home string
	// team is empty for someone who works alone.
	team string
}

func newTeam(t *testing.T) (r *rack, first, second teammate) {
	t.Helper()
	r = newRack(t, plain)
	team := lab.TeamDir(t)
	return r, teammate{t, r, t.TempDir(), team}, teammate{t, r, t.TempDir(), team}
}

func (m teammate) alone() teammate {
	m.team = ""
	return m
}

func (m teammate) client() *bmc.Client {
	o := &m.rack.options.Redfish
	o.PinFile = filepath.Join(m.home, "pins.json")
	o.SystemFile = filepath.Join(m.home, "systems.json")
	o.Team = bmc.TeamOptions{}
	if m.team != "" {
		o.Team = bmc.TeamOptions{Dir: statefile.NewShared(m.team, time.Minute), PinCopyFile: filepath.Join(m.home, "copy.json")}
	}
	return m.rack.client()
}

func (m teammate) power() error { return m.client().Power(m.t.Context(), m.rack.nodes)[0].Err }

func (m teammate) forget() {
	plan, err := m.client().PlanForget(m.t.Context(), change.Gate{}, m.rack.nodes)
	require.NoError(m.t, err)
	_, err = plan.Apply(m.t.Context(), change.Yes)
	require.NoError(m.t, err)
}

func TestTeamKeepsTheLayoutOfHealthPrivate(t *testing.T) {
	t.Parallel()
	r, first, second := newTeam(t)
	readsRoot := func(m teammate) bool {
		before := len(r.bmcs[0].Stats().Requests)
		require.NoError(t, m.client().Health(t.Context(), r.nodes).Err())
		return slices.ContainsFunc(r.bmcs[0].Stats().Requests[before:], func(request string) bool {
			return strings.TrimSuffix(request, "/") == "GET /redfish/v1"
		})
	}
	assert.True(t, readsRoot(first))
	assert.False(t, readsRoot(first), "the layout is known")
	assert.True(t, readsRoot(second))
}

func TestTeamSharesPinsAndPaths(t *testing.T) {
	t.Parallel()
	r, first, second := newTeam(t)
	require.NoError(t, first.power())
	discovery := r.sent("")
	require.NoError(t, second.power())
	assert.Less(t, r.sent("")-discovery, discovery, "the path is known")
	assert.Len(t, r.notes, 1, "only one of them sees the certificate first")
	assert.NoFileExists(t, filepath.Join(first.home, "pins.json"))

	longLived := second.client()
	r.bmcs[0].ChangeCertificate()
	requests := r.sent("")
	assert.ErrorIs(t, second.power(), fault.ErrTrust)
	assert.Equal(t, requests, r.sent(""), "the password stays here")
	first.forget()
	require.NoError(t, longLived.Power(t.Context(), r.nodes).Err())
	require.NoError(t, first.power())

	// The same certificate can be pinned again after it was forgotten.
	first.forget()
	require.NoError(t, first.power())
	r.bmcs[0].ChangeCertificate()
	assert.ErrorIs(t, second.power(), fault.ErrTrust)
}

func TestPrivatePinsCountInATeam(t *testing.T) {
	t.Parallel()
	r, first, second := newTeam(t)
	require.NoError(t, first.alone().power())
	r.bmcs[0].ChangeCertificate()
	assert.ErrorContains(t, first.power(), "the certificate has changed")

	require.NoError(t, second.power())
	requests := r.sent("")
	err := first.power()
	assert.ErrorIs(t, err, fault.ErrTrust, "even though the team's pin is the right one")
	assert.Regexp(t, `pins that differ: SHA256:\S+ \(\S+\), and SHA256:\S+ \(your private one\); .* bmc forget n1$`, err)
	assert.Equal(t, requests, r.sent(""))
	first.forget()
	assert.NoError(t, first.power())
	assert.NoError(t, second.power())
}

func TestForgetRetiresAColleaguesPrivatePin(t *testing.T) {
	t.Parallel()
	r, first, second := newTeam(t)
	require.NoError(t, first.alone().power())
	require.NoError(t, first.power())
	r.bmcs[0].ChangeCertificate()
	assert.ErrorIs(t, second.power(), fault.ErrTrust, "a private pin that proved right became the team's")
	second.forget()
	assert.NoError(t, second.power())
	assert.NoError(t, first.power())

	require.NoError(t, os.RemoveAll(first.team))
	assert.NoError(t, first.power(), "the retired pin stays so without the directory")
	r.bmcs[0].ChangeCertificate()
	assert.ErrorIs(t, first.power(), fault.ErrTrust)
}

func TestPinsWithoutTheTeamsDirectory(t *testing.T) {
	t.Parallel()
	r, first, second := newTeam(t)
	require.NoError(t, first.power())
	require.NoError(t, os.Rename(first.team, filepath.Join(t.TempDir(), "away")))
	assert.NoError(t, first.power())
	assert.NoError(t, second.power())
	assert.Regexp(t, "(?s)last copy of the team's BMC pins.*stored privately", strings.Join(r.notes, "\n"))
	r.bmcs[0].ChangeCertificate()
	assert.ErrorIs(t, first.power(), fault.ErrTrust, "by the copy")
	assert.ErrorIs(t, second.power(), fault.ErrTrust, "by the private pin")
	first.forget()
	assert.NoError(t, first.power())
	assert.NoDirExists(t, first.team)
}

func TestAnEmptyMountPointEndsNoPin(t *testing.T) {
	t.Parallel()
	r, first, _ := newTeam(t)
	require.NoError(t, first.power())
	require.NoError(t, os.RemoveAll(filepath.Join(first.team, "bmc-pins")))
	r.bmcs[0].ChangeCertificate()
	requests := r.sent("")
	assert.ErrorIs(t, first.power(), fault.ErrTrust)
	assert.Equal(t, requests, r.sent(""), "the password stays here")
	first.forget()
	assert.NoError(t, first.power())
}

func TestTeamPinsThatMustNotBeUsedOrWritten(t *testing.T) {
	t.Parallel()
	r, first, _ := newTeam(t)
	r.options.Redfish.ReadOnly = true
	require.NoError(t, first.power())
	entries, err := os.ReadDir(first.team)
	require.NoError(t, err)
	assert.Empty(t, entries, "a dry run stores nothing")

	requests := r.sent("")
	require.NoError(t, os.Chmod(first.team, 0o777))
	assert.ErrorContains(t, first.power(), "can be written by others")
	require.NoError(t, os.Chmod(first.team, 0o770|os.ModeSetgid))
	require.NoError(t, statefile.NewShared(first.team, time.Minute).Sub("bmc-pins").Append(t.Context(), []byte(`{"version":2,"id":7}`)))
	assert.ErrorContains(t, first.power(), "has version 2")
	assert.Equal(t, requests, r.sent(""))
}

func TestTeamPinsOfVersion1(t *testing.T) {
	t.Parallel()
	r, first, _ := newTeam(t)
	stored, err := os.ReadFile("testdata/team-pins-v1.jsonl")
	require.NoError(t, err)
	pins := statefile.NewShared(first.team, time.Minute).Sub("bmc-pins")
	text := strings.ReplaceAll(string(stored), "bmc1.example:443", r.bmcs[0].Addr())
	require.NoError(t, pins.Create(t.Context(), "old.jsonl", []byte(text+`{"version":1,"id":"torn`)))
	pin, err := first.client().Pinned("n1")
	require.NoError(t, err)
	assert.Equal(t, "SHA256:BB:BB", pin)
}

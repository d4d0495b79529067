package penalty

import (
	"context"
	"os"
	"path/filepath"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/clusterctl/clusterctl/pkg/fault"
	"github.com/clusterctl/clusterctl/pkg/internal/cache"
	"github.com/clusterctl/clusterctl/pkg/sshclient/internal/route"
	"github.com/clusterctl/clusterctl/pkg/transport"
)

func routeTo(t *testing.T, host string) *route.Route {
	t.Helper()
	rt, err := new(route.Resolver).Resolve(transport.Target{Name: host})
	require.NoError(t, err)
	return rt
}

func TestWhichServersGivePenalties(t *testing.T) {
	for version, want := range map[string]bool{
		"SSH-2.0-OpenSSH_9.8": true, "SSH-2.0-OpenSSH_10.0p2 Debian-7": true,
		"SSH-2.0-OpenSSH_9.7": false, "SSH-2.0-OpenSSH_8.9p1": false, "SSH-2.0-dropbear_2025.88": false, "": false,
	} {
		assert.Equal(t, want, GivenBy(version), version)
	}
}

func TestPenaltiesAddUpOverRunsAndRunDown(t *testing.T) {
	dir := cache.Dir{Path: filepath.Join(t.TempDir(), "cache")}
	synctest.Test(t, func(t *testing.T) {
		rt := routeTo(t, "exe1")
		for range 10 {
			run := &Ledger{Cache: dir}
			run.Charge(rt, NoLogin)
			run.Save()
		}
		l := &Ledger{Cache: dir}
		assert.Equal(t, 2*time.Second, l.pause(rt))
		assert.Zero(t, l.pause(routeTo(t, "exe2")), "another host")

		cancelled, cancel := context.WithCancel(t.Context())
		cancel()
		assert.ErrorIs(t, l.Await(cancelled, rt), fault.ErrNotSent)
		require.NoError(t, l.Await(t.Context(), rt))
		assert.Zero(t, l.pause(rt))
	})
}

func TestFallBackLastsAsLongAsItsPenalty(t *testing.T) {
	dir := cache.Dir{Path: filepath.Join(t.TempDir(), "cache")}
	synctest.Test(t, func(t *testing.T) {
		rt := routeTo(t, "exe1")
		first := &Ledger{Cache: dir}
		first.Charge(rt, RefusedLogin)
		assert.False(t, first.FellBack(rt))
		first.NoteFallBack(rt)
		first.Save()

		second := &Ledger{Cache: dir}
		assert.True(t, second.FellBack(rt))
		assert.False(t, second.FellBack(routeTo(t, "exe2")), "another host")
		stranger := *rt
		stranger.User = "stranger"
		assert.False(t, second.FellBack(&stranger), "another account")

		time.Sleep(RefusedLogin)
		assert.False(t, second.FellBack(rt))
	})
}

func TestClockThatWasSetBackDelaysNothing(t *testing.T) {
	dir := cache.Dir{Path: filepath.Join(t.TempDir(), "cache")}
	rt := routeTo(t, "exe1")
	earlier := &Ledger{Cache: dir}
	earlier.Charge(rt, RefusedLogin)
	earlier.Save()
	synctest.Test(t, func(t *testing.T) { // its clock starts with the year 2000
		assert.Zero(t, (&Ledger{Cache: dir}).pause(rt))
	})
}

func TestStoredPenalties(t *testing.T) {
	dir := cache.Dir{Path: filepath.Join(t.TempDir(), "cache")}
	data, err := os.ReadFile("testdata/penalties-v1.json")
	require.NoError(t, err)
	synctest.Test(t, func(t *testing.T) { // its clock starts with the year 2000
		rt := routeTo(t, "exe1")
		dir.Put(cacheKey, data)
		assert.Equal(t, 4*time.Second, (&Ledger{Cache: dir}).pause(rt))
		dir.Put(cacheKey, data[:len(data)/2])
		assert.Zero(t, (&Ledger{Cache: dir}).pause(rt))
	})
}

package native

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
	"github.com/clusterctl/clusterctl/pkg/sshclient/internal/route"
	"github.com/clusterctl/clusterctl/pkg/transport"
)

func routeTo(t *testing.T, host string) *route.Route {
	t.Helper()
	rt, err := new(route.Resolver).Resolve(transport.Target{Name: host})
	require.NoError(t, err)
	return rt
}

func TestOnlyServersThatPenaliseAreWaitedFor(t *testing.T) {
	penalises := map[string]bool{
		"SSH-2.0-OpenSSH_9.8": true, "SSH-2.0-OpenSSH_10.0p2 Debian-7": true,
		"SSH-2.0-OpenSSH_9.7": false, "SSH-2.0-OpenSSH_8.9p1": false, "SSH-2.0-dropbear_2025.88": false, "": false,
	}
	synctest.Test(t, func(t *testing.T) {
		for version, want := range penalises {
			var p Penalties
			for range 2 {
				p.charge(routeTo(t, "exe1"), version, penaltyRefusedLogin)
			}
			assert.Equal(t, want, p.pause(routeTo(t, "exe1")) > 0, version)
			assert.Zero(t, p.pause(routeTo(t, "exe2")), "another host")
		}
	})
}

func TestPenaltiesAddUpOverRunsAndRunDown(t *testing.T) {
	file := filepath.Join(t.TempDir(), "cache", "penalties")
	synctest.Test(t, func(t *testing.T) {
		rt := routeTo(t, "exe1")
		for range 10 {
			run := &Penalties{File: file}
			run.charge(rt, "SSH-2.0-OpenSSH_10.0", penaltyNoLogin)
			run.save()
		}
		p := &Penalties{File: file}
		assert.Equal(t, 2*time.Second, p.pause(rt))

		cancelled, cancel := context.WithCancel(t.Context())
		cancel()
		assert.ErrorIs(t, p.await(cancelled, rt), fault.ErrNotSent)
		require.NoError(t, p.await(t.Context(), rt))
		assert.Zero(t, p.pause(rt))
	})
}

func TestStoredPenalties(t *testing.T) {
	damaged := filepath.Join(t.TempDir(), "penalties")
	require.NoError(t, os.WriteFile(damaged, []byte(`{"version":1,"ends":[`), 0o600))
	synctest.Test(t, func(t *testing.T) { // its clock starts with the year 2000
		rt := routeTo(t, "exe1")
		assert.Equal(t, 4*time.Second, (&Penalties{File: "testdata/penalties-v1.json"}).pause(rt))
		assert.Zero(t, (&Penalties{File: damaged}).pause(rt))
	})
}

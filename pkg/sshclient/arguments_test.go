package sshclient

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/clusterctl/clusterctl/pkg/fault"
	"github.com/clusterctl/clusterctl/pkg/sshclient/internal/route"
	"github.com/clusterctl/clusterctl/pkg/transport"
)

func routeWith(t *testing.T, o Options, target transport.Target) *route.Route {
	t.Helper()
	resolver, err := o.resolver()
	require.NoError(t, err)
	rt, err := resolver.Resolve(target)
	require.NoError(t, err)
	return rt
}

func TestArgumentsHaveThePrecedenceOfSSH(t *testing.T) {
	file := filepath.Join(t.TempDir(), "config")
	require.NoError(t, os.WriteFile(file, []byte("User file\nPort 1\nIdentityFile /file\n"), 0o600))
	o := Options{
		Arguments: strings.Fields("-qp2201 -oUser=first -l second -i /a -i /b -J gw -F " + file),
		Settings:  map[string]string{"Port": "2"},
	}
	rt := routeWith(t, o, transport.Target{Name: "exe1"})
	assert.Equal(t, "first@exe1:2201", rt.User+"@"+rt.Address())
	assert.Equal(t, []string{"/a", "/b", "/file"}, rt.Paths("identityfile"))
	assert.Equal(t, "file@gw:2", rt.Via.User+"@"+rt.Via.Address(), "only -F reaches a jump host")

	assert.Equal(t, "own", routeWith(t, o, transport.Target{Name: "exe1", User: "own"}).User)
}

func TestArgumentsDoNotWeakenTrust(t *testing.T) {
	lax := strings.Fields("-F none -oStrictHostKeyChecking=no -o UserKnownHostsFile=/dev/null")
	assert.Empty(t, routeWith(t, Options{Arguments: lax}, transport.Target{Name: "exe1"}).Arguments)

	other := strings.Fields("-F none -oUserKnownHostsFile=/other -oHostKeyAlias=exe2")
	rt := routeWith(t, Options{Arguments: other, KnownHostsFile: "/site"}, transport.Target{Name: "exe1"})
	assert.Equal(t, []string{"/site", os.DevNull}, rt.KnownHostsFiles())
	assert.Equal(t, "exe1", rt.KeyName())
}

func TestArgumentsThatCannotBeUsedAreRefused(t *testing.T) {
	for _, text := range []string{"-L 1:a:2", "-N", "-p", "exe1", "-oPort", "-oInclude=/x", "-F /no/such/file"} {
		_, err := New(Options{Arguments: strings.Fields(text)})
		assert.Equal(t, fault.Usage, fault.Of(err), text)
	}
}

package knownhosts

import (
	"crypto/ed25519"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/crypto/ssh"
	reference "golang.org/x/crypto/ssh/knownhosts"

	"github.com/clusterctl/clusterctl/pkg/internal/cache"
)

func TestSearchesOutlastTheRun(t *testing.T) {
	const hosts = 400
	key, err := ssh.NewPublicKey(ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize)).Public())
	require.NoError(t, err)
	lineOf := func(host int) string {
		return reference.HashHostname(fmt.Sprint("exe", host)) + " " + string(ssh.MarshalAuthorizedKey(key))
	}
	var lines []string
	for host := range hosts {
		lines = append(lines, lineOf(host))
	}
	path := filepath.Join(t.TempDir(), "known_hosts")
	place := MemoPlace{Dir: cache.Dir{Path: filepath.Join(t.TempDir(), "cache")}}
	// run returns the lines of each host, and how many hashes that took.
	run := func() (found [hosts][]int, spent int64) {
		require.NoError(t, os.WriteFile(path, []byte(strings.Join(lines, "")), 0o600))
		files := NewCache(func(string) {}, place)
		file, err := files.Load(path)
		require.NoError(t, err)
		for host := range hosts {
			for _, entry := range file.Find(fmt.Sprint("exe", host)) {
				found[host] = append(found[host], entry.Line)
			}
		}
		defer files.Save()
		return found, files.hashes.spent.Load()
	}

	first, spent := run()
	assert.Equal(t, []int{8}, first[7])
	assert.Greater(t, spent, int64(worthKeeping))
	again, spent := run()
	assert.Equal(t, first, again)
	assert.Zero(t, spent)
	entries, err := filepath.Glob(place.Dir.Path + "/*")
	require.NoError(t, err)
	require.Len(t, entries, 1)
	memoFile := entries[0]
	stored, err := os.ReadFile(memoFile)
	require.NoError(t, err)
	assert.NotContains(t, string(stored), "exe39")

	lines = slices.Concat([]string{"@revoked " + lineOf(399)}, lines[:7], lines[8:])
	edited, spent := run()
	assert.Empty(t, edited[7], "a line that was removed counts no more")
	assert.Equal(t, []int{1, 400}, edited[399], "a new line counts at once")
	assert.EqualValues(t, hosts, spent)

	stored[len(stored)/2] ^= 1
	require.NoError(t, os.WriteFile(memoFile, stored, 0o600))
	afterDamage, _ := run()
	assert.Equal(t, edited, afterDamage)
}

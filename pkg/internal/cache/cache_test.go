package cache_test

import (
	"errors"
	"os"
	"path/filepath"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/clusterctl/clusterctl/pkg/internal/cache"
)

func newDir(t *testing.T) cache.Dir {
	return cache.Dir{Path: filepath.Join(t.TempDir(), "cache")}
}

func isHit(dir cache.Dir, key cache.Key) bool {
	_, found := dir.Get(key)
	return found
}

func onlyFile(t *testing.T, dir cache.Dir) string {
	t.Helper()
	files, err := filepath.Glob(dir.Path + "/*")
	require.NoError(t, err)
	require.Len(t, files, 1)
	return files[0]
}

func TestEntryServesOnlyItsKey(t *testing.T) {
	dir := newDir(t)
	key := cache.Key{Slot: "inventory", Input: []byte("first")}
	dir.Put(key, []byte("data"))

	data, found := dir.Get(key)
	assert.True(t, found)
	assert.Equal(t, "data", string(data))
	assert.False(t, isHit(dir, cache.Key{Slot: "groups", Input: key.Input}))
	assert.False(t, isHit(dir, cache.Key{Slot: key.Slot, Input: key.Input, ThisBuild: true}))

	newer := cache.Key{Slot: key.Slot, Input: []byte("second")}
	assert.False(t, isHit(dir, newer))
	dir.Put(newer, nil)
	assert.True(t, isHit(dir, newer))
	assert.False(t, isHit(dir, key))
	onlyFile(t, dir)
}

func TestAnyDamageIsAMiss(t *testing.T) {
	dir := newDir(t)
	key := cache.Key{Slot: "slot"}
	dir.Put(key, []byte("data"))
	file := onlyFile(t, dir)
	whole, err := os.ReadFile(file)
	require.NoError(t, err)

	for i := range whole {
		flipped := append([]byte{}, whole...)
		flipped[i] ^= 1
		for _, damaged := range [][]byte{flipped, whole[:i]} {
			require.NoError(t, os.Remove(file))
			require.NoError(t, os.WriteFile(file, damaged, 0o600))
			assert.False(t, isHit(dir, key), "byte %d", i)
		}
	}
}

func TestEntryExpires(t *testing.T) {
	dir := newDir(t)
	key := cache.Key{Slot: "slot", MaxAge: time.Minute}
	dir.Put(key, nil)
	// The clock of a bubble starts in the year 2000.
	synctest.Test(t, func(t *testing.T) {
		assert.False(t, isHit(dir, key), "it is from the future")
		dir.Put(key, nil)
		time.Sleep(time.Minute - time.Nanosecond)
		assert.True(t, isHit(dir, key))
		time.Sleep(time.Nanosecond)
		assert.False(t, isHit(dir, key))
	})
}

func TestFetchKeepsOnlySuccesses(t *testing.T) {
	dir := newDir(t)
	key := cache.Key{Slot: "slot"}
	failure := errors.New("no answer")
	fail := func() ([]byte, error) { return []byte("half"), failure }

	_, err := dir.Fetch(key, fail)
	require.ErrorIs(t, err, failure)
	assert.False(t, isHit(dir, key))

	_, err = dir.Fetch(key, func() ([]byte, error) { return []byte("whole"), nil })
	require.NoError(t, err)
	data, err := dir.Fetch(key, fail)
	require.NoError(t, err)
	assert.Equal(t, "whole", string(data))
}

func TestReadOnlyAndZeroDirsStoreNothing(t *testing.T) {
	t.Chdir(t.TempDir())
	key := cache.Key{Slot: "slot"}
	for _, dir := range []cache.Dir{{}, {Path: "cache", ReadOnly: true}} {
		dir.Put(key, nil)
		assert.False(t, isHit(dir, key))
	}
	entries, err := os.ReadDir(".")
	require.NoError(t, err)
	assert.Empty(t, entries)
}

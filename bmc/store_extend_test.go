package bmc

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// largePinFile returns a file of pins that is large enough to be extended.
func largePinFile(t *testing.T) string {
	s := newStore(filepath.Join(t.TempDir(), "pins"), "pins", false)
	for i := range extendFrom {
		s.put(fmt.Sprint("old", i), "old")
	}
	require.NoError(t, s.save(t.Context(), keepStored))
	return s.path
}

func pinIn(t *testing.T, s *store, key string) string {
	pin, err := s.get(key)
	require.NoError(t, err)
	return pin
}

// pinNew offers a pin as a first handshake does, and returns the pin that then holds.
func pinNew(t *testing.T, s *store, key, pin string) string {
	pinIn(t, s, key)
	s.put(key, pin)
	require.NoError(t, s.saveKey(t.Context(), key))
	return pinIn(t, s, key)
}

func fileText(t *testing.T, path string) string {
	data, err := os.ReadFile(path)
	require.NoError(t, err)
	return string(data)
}

func TestANewPinIsStoredAtOnceWithoutRewritingALargeFile(t *testing.T) {
	path := largePinFile(t)
	s := newStore(path, "pins", false)
	want := bytes.NewBufferString(fileText(t, path))
	for _, key := range []string{"a", "b"} {
		pinNew(t, s, key, "new")
		want.WriteString(`{"version":1,"kind":"pins","bmcs":{"` + key + `":"new"}}` + "\n")
		assert.Equal(t, want.String(), fileText(t, path))
		assert.Equal(t, "new", pinIn(t, newStore(path, "pins", true), key))
	}

	s.tidy(t.Context())
	var file storeFile
	require.NoError(t, json.Unmarshal([]byte(fileText(t, path)), &file))
	assert.Len(t, file.BMCs, extendFrom+2)
}

func TestProcessesThatExtendOneFileAgree(t *testing.T) {
	path := largePinFile(t)
	one := newStore(path, "pins", false)
	other := newStore(path, "pins", false)
	pinNew(t, one, "a", "one")
	pinNew(t, other, "b", "other")
	assert.Equal(t, "other", pinNew(t, one, "b", "one"), "the first pin holds")

	_, err := other.remove(t.Context(), []string{"a"})
	require.NoError(t, err)
	pinNew(t, one, "c", "one")
	one.tidy(t.Context())
	later := newStore(path, "pins", true)
	assert.Empty(t, pinIn(t, later, "a"), "a forgotten pin does not come back")
	assert.Equal(t, "other", pinIn(t, later, "b"))
	assert.Equal(t, "one", pinIn(t, later, "c"))
}

func TestALineThatACrashCutShortCostsNoOtherPin(t *testing.T) {
	const line = `{"version":1,"kind":"pins","bmcs":{"a":"new"}}`
	for _, torn := range []string{"{", line[:20], line[:len(line)-1], "\x00\x00\x00", line} {
		path := largePinFile(t)
		require.NoError(t, os.WriteFile(path, []byte(fileText(t, path)+line+"\n"+torn), 0o600))
		pinNew(t, newStore(path, "pins", false), "b", "new")

		later := newStore(path, "pins", true)
		assert.Equal(t, "old", pinIn(t, later, "old0"))
		assert.Equal(t, "new", pinIn(t, later, "a"))
		assert.Equal(t, "new", pinIn(t, later, "b"))
	}
}

func TestADamagedFileIsNotExtended(t *testing.T) {
	path := largePinFile(t)
	s := newStore(path, "pins", false)
	pinNew(t, s, "a", "new")
	damaged := strings.Replace(fileText(t, path), `{"version"`, "{", 1)
	require.NoError(t, os.WriteFile(path, []byte(damaged), 0o600))

	s.put("b", "new")
	require.ErrorContains(t, s.saveKey(t.Context(), "b"), "is damaged")
	s.tidy(t.Context())
	assert.Equal(t, damaged, fileText(t, path))
}

package bmc

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/clusterctl/clusterctl/pkg/fault"
)

func FuzzStoreIsReadBackOrRefused(f *testing.F) {
	f.Add([]byte("\ufeff" + `{"version": 1, "kind": "pins", "bmcs": {"b1:443": "sha256:00"}}` + "\r\n"))
	f.Add([]byte(`{"version": 2, "bmcs": null}`))
	f.Fuzz(func(t *testing.T, data []byte) {
		s := &store{path: "f", kind: "pins"}
		read, err := s.parse(data)
		if err != nil {
			assert.Equal(t, fault.Usage, fault.Of(err))
			return
		}
		require.NotNil(t, read, "it is written to")
		written, err := json.Marshal(storeFile{Version: storeVersion, Kind: s.kind, BMCs: read})
		require.NoError(t, err)
		again, err := s.parse(written)
		require.NoError(t, err)
		assert.Equal(t, read, again)
	})
}

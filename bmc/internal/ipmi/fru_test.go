package ipmi

import (
	"bytes"
	"testing"

	"github.com/bougou/go-ipmi/pkg/types"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func packedFRU(t testing.TB) []byte {
	data, err := types.PackFRU(types.FRUPackConfig{
		Chassis: &types.FRUPackChassis{Serial: "C1"},
		Board:   &types.FRUPackBoard{Mfg: "Acme", Product: "X1", Serial: "B1"},
		Product: &types.FRUPackProduct{Name: "Server", Serial: "P1"},
	})
	require.NoError(t, err)
	return data
}

func TestADamagedAreaCostsOnlyItself(t *testing.T) {
	data := bytes.Replace(packedFRU(t), []byte("Acme"), []byte("Acne"), 1)
	frus, err := parseFRU("host", data)
	assert.EqualError(t, err, "its board area is damaged")
	assert.Equal(t, []FRU{{Unit: "host", Area: "chassis", Serial: "C1"}, {Unit: "host", Area: "product", Model: "Server", Serial: "P1"}}, frus)

	frus, err = parseFRU("PSU", bytes.Repeat([]byte{0xff}, 64))
	require.NoError(t, err)
	assert.Equal(t, []FRU{{Unit: "PSU"}}, frus, "a unit with a blank memory is there")
}

func FuzzFRUData(f *testing.F) {
	data := packedFRU(f)
	f.Add(data)
	f.Add(data[int(data[3])*fruBlock:])
	f.Add([]byte("\x01\x01\x00\xc0\xc0\xc2ab")) // a field runs into the checksum
	f.Fuzz(func(t *testing.T, data []byte) {
		frus, err := parseFRU("host", data)
		assert.True(t, len(frus) > 0 || err != nil)
		// A fuzzer seldom gets past the checksum, but a BMC can.
		for _, area := range fruAreas {
			area.parse(data)
		}
	})
}

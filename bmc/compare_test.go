package bmc_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/clusterctl/clusterctl/bmc"
	"github.com/clusterctl/clusterctl/pkg/fault"
)

func TestNamePattern(t *testing.T) {
	all := []bmc.Comparison{{Name: "NumaNodes"}, {Name: "SubNuma"}, {Name: "I/O Boost"}}
	assert.Equal(t, all, bmc.NamePattern{}.Filter(all))
	for text, want := range map[string][]bmc.Comparison{
		"NUMA":    all[:2],
		"numa*":   all[:1],
		"i*boost": all[2:],
		"i/o":     all[2:],
		"turbo":   {},
	} {
		pattern, err := bmc.ParseNamePattern(text)
		require.NoError(t, err, text)
		assert.Equal(t, want, pattern.Filter(all), text)
	}
	_, err := bmc.ParseNamePattern("numa[")
	assert.Equal(t, fault.Usage, fault.Of(err))
}

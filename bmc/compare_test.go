package bmc_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/clusterctl/clusterctl/bmc"
	"github.com/clusterctl/clusterctl/fanout"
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

// outliers returns, by name, the nodes outside the majority of each comparison that differs.
func outliers(comparisons []bmc.Comparison) map[string]string {
	found := map[string]string{}
	for _, c := range comparisons {
		if c.Differs() {
			found[c.Name] = c.Outliers().String()
		}
	}
	return found
}

func TestCompareBootsIgnoresWhatHasNoEffect(t *testing.T) {
	results := fanout.Results[bmc.Boot]{
		{Node: "n1", Value: bmc.Boot{Source: bmc.BootNone, Scope: bmc.Disabled, Mode: bmc.UEFI}},
		{Node: "n2", Value: bmc.Boot{Source: bmc.BootPXE, Scope: bmc.Disabled, Mode: bmc.Legacy}},
		{Node: "n3", Value: bmc.Boot{Source: bmc.BootNone, Protocol: bmc.IPMI}},
	}
	assert.Empty(t, outliers(bmc.CompareBoots(results)))

	results[0].Value = bmc.Boot{Source: bmc.BootPXE, Scope: bmc.Once, Mode: bmc.UEFI}
	results[1].Value = bmc.Boot{Source: bmc.BootPXE, Scope: bmc.Once, Mode: bmc.Legacy}
	results[2].Value = bmc.Boot{Source: bmc.BootPXE}
	assert.Equal(t, map[string]string{"mode": "n2"}, outliers(bmc.CompareBoots(results)))
}

func TestCompareInfoIgnoresWhatNamesAMachine(t *testing.T) {
	assert.Equal(t, map[string]string{"bios": "n3"}, outliers(bmc.CompareInfo(fanout.Results[bmc.Info]{
		{Node: "n1", Value: bmc.Info{Path: "/A", Serial: "A", BIOS: "2", ResetTypes: []string{"On", "ForceOff"}}},
		{Node: "n2", Value: bmc.Info{Path: "/B", Serial: "B", BIOS: "2", ResetTypes: []string{"ForceOff", "On"}}},
		{Node: "n3", Value: bmc.Info{Path: "/C", Serial: "C", ResetTypes: []string{"ForceOff", "On"}}},
	})))
}

package importer

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestTooManyValuesAreRefusedByTheirRanges(t *testing.T) {
	for name, result := range map[string]*Result{
		"genders": Genders("f", strings.Repeat("n[1-1000000] bmc=%n-ipmi\n", 1000)),
		"csv":     CSV("f", "node,rack\n"+strings.Repeat("n[1-1000000],r1\nn[1-1000000],r2\n", 500)),
	} {
		assert.ErrorContains(t, result.Problems.Err(), "at most 8388608 values", name)
		assert.Empty(t, result.Entries, name)
	}
}

func TestEachMACOfANodesRowsIsHeldOnce(t *testing.T) {
	held := 0
	for _, entry := range CSV("f", "node,mac\n"+strings.Repeat("n1,02:00:00:00:00:01\n", 100)).Entries {
		held += len(entry.MACs)
	}
	assert.Equal(t, 100, held)
}

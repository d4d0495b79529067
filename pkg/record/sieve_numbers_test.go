package record

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/clusterctl/clusterctl/nodeset"
)

func TestNumbersRuleOutOtherSets(t *testing.T) {
	wanted := numbersOf(nodeset.MustParse("exe0707,r2n7"))
	for expr, want := range map[string]bool{"exe[0001-0001,0708-0900]": true, "r[3-4]n7": true, "exe[0700-0710]": false, "r2n[1-8]": false} {
		assert.Equal(t, want, wanted.rulesOut([]byte(expr)), expr)
	}
}

func FuzzNumbersNeverRuleOutAMember(f *testing.F) {
	for _, expr := range []string{
		"exe[0001-0012,0020]", "r[1-2]n[08-11]-ib0", "exe1[0-3]", "exe[1-2]0", "exe[1-2][0-3]", "a9-3,login", "10.0.[1-3].[1-9/2]",
		"n[1- 4]", "n[999999998-1000000001]", "n123456789012345678901234567890",
	} {
		f.Add(expr)
	}
	f.Fuzz(func(t *testing.T, expr string) {
		nodes, err := nodeset.Parse(expr)
		if err != nil || nodes.Len() > 1000 {
			return
		}
		for name := range nodes.All() {
			wanted := numbersOf(nodeset.OfValid(name))
			require.False(t, wanted.rulesOut([]byte(expr)), "%s in %s", name, expr)
			require.False(t, wanted.rulesOut([]byte(nodes.String())), "%s in %v", name, nodes)
		}
	})
}

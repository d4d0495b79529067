package nodeset_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/clusterctl/clusterctl/nodeset"
)

func TestHostFilesMayHaveComments(t *testing.T) {
	for expr, want := range map[string]string{
		"exe1\n# exe2":                       "exe1",
		"#exe2\r\nexe1\r\n":                  "exe1",
		"# old\rexe1":                        "exe1",
		"exe1 # don't [touch] exe2!\nexe3":   "exe[1,3]",
		"exe[1-2]#dead\nexe3#\u00a0":         "exe[1-3]",
		"exe1, # first\nexe2":                "exe[1-2]",
		"exe[1-4]!# spared\nexe2 # and exe3": "exe[1,3-4]",
		"@login # and @gpu":                  "login1",
		"# nothing":                          "",
	} {
		got, err := nodeset.Resolve(t.Context(), expr, site)
		require.NoError(t, err, expr)
		assert.Equal(t, want, got.String(), expr)
	}
	_, err := nodeset.Parse("exe[1-4]&# nothing")
	assert.ErrorContains(t, err, "has nothing after it")
	_, err = nodeset.Resolve(t.Context(), "@login#2", site)
	assert.ErrorIs(t, err, nodeset.ErrUnknownGroup, "within a group's name it starts no comment")
	_, err = nodeset.Of("exe#1")
	assert.Error(t, err, "the folded form would not read back")
}

func TestAnOperatorBeforeAListIsAmbiguous(t *testing.T) {
	for expr, fromLeftToRight := range map[string]string{
		"exe[1-4]!exe2\nexe3":           "exe[1,3-4]",
		"exe[1-4]&exe2 exe9":            "exe[2,9]",
		"exe[1-4]^exe2\texe3":           "exe[1,3-4]",
		"exe[1-4] ! exe2 # a\n exe3":    "exe[1,3-4]",
		"exe[1-4]!exe1,exe2\nexe3":      "exe[2-4]",
		"@compute!@rack:r1\n@rack:r2\n": "exe[5-8]",
	} {
		_, err := nodeset.Resolve(t.Context(), expr, site)
		assert.ErrorIs(t, err, nodeset.ErrAmbiguous, expr)

		got, err := nodeset.Resolve(t.Context(), nodeset.WithCommas(expr), site)
		require.NoError(t, err, expr)
		assert.Equal(t, fromLeftToRight, got.String(), expr)

		defined := nodeset.MapResolver{
			Default: "own",
			Sources: map[string]map[string]string{
				"own": {"it": expr}, "rack": site.Sources["rack"],
			},
		}
		defined.Sources["own"]["compute"] = "exe[1-8]"
		got, err = nodeset.Resolve(t.Context(), "@it", defined)
		require.NoError(t, err, expr)
		assert.Equal(t, fromLeftToRight, got.String(), expr)
	}
	for expr, want := range map[string]string{
		"exe1\nexe2\nexe3!exe2\n": "exe[1,3]",
		"exe[1-4] ! exe2 ! exe3":  "exe[1,4]",
		"exe[1-4]!exe2, gpu1":     "exe[1,3-4],gpu1",
	} {
		assert.Equal(t, want, nodeset.MustParse(expr).String())
		assert.Equal(t, expr, nodeset.WithCommas(expr))
	}
}

func TestGroupBy(t *testing.T) {
	groups := nodeset.GroupBy(nodeset.MustParse("a1,b[1-3],c1"), func(node string) byte { return node[0] })
	require.Len(t, groups, 3)
	for i, want := range []string{"b[1-3]", "a1", "c1"} {
		assert.Equal(t, want[0], groups[i].Key)
		assert.Equal(t, want, groups[i].Nodes.String())
	}
	assert.Empty(t, nodeset.GroupBy(nodeset.Set{}, func(string) int { return 0 }))
}

func TestOfValidLeavesOutWhatOfRefuses(t *testing.T) {
	assert.Equal(t, "a[1-2]", nodeset.OfValid("a2", "", "@g", "b[1-2]", "a b", "a1").String())
}

package nodeset_test

import (
	"encoding/json"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/clusterctl/clusterctl/nodeset"
)

func TestFolding(t *testing.T) {
	long := strings.Repeat("1234567890", 5)
	for _, c := range []struct {
		expr, folded string
		count        int
	}{
		{"", "", 0},
		{" \n", "", 0},
		{"exe1 exe2\texe3\r\nexe7", "exe[1-3,7]", 4},
		{"exe[1-10/3]", "exe[1,4,7,10]", 4},
		{"exe[ 1 - 3 , 5 ]", "exe[1-3,5]", 4},
		{"exe1,exe01", "exe[1,01]", 2},
		{"gpu7,gpu07,gpu007,gpu08", "gpu[7,07-08,007]", 4},
		{"n[8-101]", "n[8-101]", 94},
		{"n[08-99],n100", "n[08-99,100]", 93},
		{"n04,n[98-100]", "n[04,98-99,100]", 4},
		{"n[04-05],n[98-100]", "n[04-05,98-100]", 5},
		{"r1n01 r1n02 r2n01 r2n02", "r[1-2]n[01-02]", 4},
		{"k2-[09-11]", "k2-[09-11]", 3},
		{"io1,cn[01,03],gw", "cn[01,03],gw,io1", 4},
		{"cn[5,1-2]", "cn[1-2,5]", 3},
		{"exe0[1-3]", "exe[01-03]", 3},
		{"exe[9-11]0", "exe[90,100,110]", 3},
		{"exe[1-3]-ib", "exe[1-3]-ib", 3},
		{"10.0.[1-2].[1-9]", "10.0.[1-2].[1-9]", 18},
		{"exe[1-9] ! exe5 & exe[4-6] ^ exe[6-7]", "exe[4,7]", 2},
		{"exe1!exe1,exe1", "exe1", 1},
		{"süd[1-2]", "süd[1-2]", 2},
		{"a[1-9]!a1!a2,a1", "a[1,3-9]", 8},
		{"exe[1-1000000]!exe[500-600]", "exe[1-499,601-1000000]", 999899},
		{"a[1-99999]b[1-99999]c[1-99999]!a5b[1-99999]c[1-99999]", "a[1-4,6-99999]b[1-99999]c[1-99999]", 99998 * 99999 * 99999},
		{"sn18446744073709551615 sn18446744073709551616", "sn[18446744073709551615-18446744073709551616]", 2},
		{"sn[000000000000000000000009-000000000000000000000011]", "sn[000000000000000000000009-000000000000000000000011]", 3},
		{"x" + long + "n[1-2]", "x" + long + "n[1-2]", 2},
	} {
		s, err := nodeset.Parse(c.expr)
		require.NoError(t, err, c.expr)
		assert.Equal(t, c.folded, s.String(), c.expr)
		assert.Equal(t, c.count, s.Len(), c.expr)
	}
}

func TestErrorsGiveThePositionAndTheCause(t *testing.T) {
	for _, c := range []struct {
		expr   string
		offset int
		cause  string
	}{
		{"cn[9-3]", 3, `"9-3": it runs backwards`},
		{"cn[1-3-5]", 3, `"1-3-5"`},
		{"cn[1,8-010]", 5, `"8-010": its ends are padded differently`},
		{"cn[1-5/0]", 3, "at least 1"},
		{"cn[1/2]", 3, "N-M/STEP"},
		{"cn[]", 3, `bad range ""`},
		{"cn1[8-10]", 4, "equally long"},
		{"cn[1-2", 2, "not closed"},
		{"cn[1-2]]", 7, "closes nothing"},
		{"cn[1-2][3-4]", 7, "two brackets"},
		{"cn1&", 3, "nothing after it"},
		{"cn1,,cn2", 3, "nothing after it"},
		{" !cn1", 1, "nothing before it"},
		{"cn1 \x1b[2J", 4, "cannot hold"},
		{"cn[1-9]!cn1\u00a0", 11, "invisible character U+00A0"},
		{"\u200bcn1", 0, "invisible character U+200B"},
		{"cn1,@rack", 4, "groups cannot be used"},
		{"cn*", 0, "wildcards cannot be used"},
		{"cn[1-999999999999/2]", 3, "single numbers"},
		{"cn[1-" + strings.Repeat("9", 39) + "]", 3, "at most 38 digits"},
		{strings.Repeat("a1", 65), 0, "at most 64 numbers"},
		{"a[1-9999999999]b[1-9999999999]", 0, "too many names"},
	} {
		_, err := nodeset.Parse(c.expr)
		var parseErr *nodeset.ParseError
		require.ErrorAs(t, err, &parseErr, c.expr)
		assert.Equal(t, c.offset, parseErr.Offset, c.expr)
		assert.Contains(t, parseErr.Reason, c.cause, c.expr)
	}
}

func TestAnErrorQuotesOnlyItsOwnLine(t *testing.T) {
	_, err := nodeset.Parse(strings.Repeat("exe1\n", 1000) + "exe2 cn[9-3]\nexe3")
	assert.EqualError(t, err,
		`node set "exe2 cn[9-3]", line 1001, column 9: bad range "9-3": it runs backwards; put the smaller number first`)
}

func TestNamesComeInNaturalOrderAndLazily(t *testing.T) {
	assert.Equal(t, []string{"a1b9", "a1b10", "a2b1", "exe9", "exe10", "exe1-ib"},
		slices.Collect(nodeset.MustParse("exe10 exe1-ib a2b1 exe9 a1b[9-10]").All()))
	for name := range nodeset.MustParse("n[7-999999999999999]").All() {
		assert.Equal(t, "n7", name)
		break
	}
}

func TestShuffledNamesFoldBack(t *testing.T) {
	const folded = "x[1000-1049]c[0-7]s[0-7]b[0-1]"
	names := slices.Collect(nodeset.MustParse(folded).All())
	require.Len(t, names, 6400)
	rand.New(rand.NewPCG(1, 1)).Shuffle(len(names), func(i, j int) { names[i], names[j] = names[j], names[i] })
	s, err := nodeset.Of(names...)
	require.NoError(t, err)
	assert.Equal(t, folded, s.String())
}

func scattered(count int, format string, sizes ...int) []string {
	random := rand.New(rand.NewPCG(2, 2))
	names := make([]string, count)
	for i := range names {
		numbers := make([]any, len(sizes))
		for j, size := range sizes {
			numbers[j] = random.IntN(size)
		}
		names[i] = fmt.Sprintf(format, numbers...)
	}
	return names
}

func TestScatteredNamesSurviveFolding(t *testing.T) {
	names := scattered(3000, "a%db%d", 100, 100)
	folded := nodeset.MustParse(strings.Join(names, " ")).String()
	assert.ElementsMatch(t, slices.Compact(slices.Sorted(slices.Values(names))), slices.Collect(nodeset.MustParse(folded).All()))
}

func TestOfTakesNamesLiterally(t *testing.T) {
	for _, name := range []string{"", "a,b", "a[1]", "@group", "a b", "a*", "a\x00", "a\u00a0b"} {
		_, err := nodeset.Of("fine", name)
		assert.Error(t, err, "%q", name)
	}
}

func TestLenStopsAtTheLargestInt(t *testing.T) {
	half := nodeset.MustParse("a[1-9000000000000000000]")
	assert.Equal(t, math.MaxInt, half.Union(nodeset.MustParse("b[1-9000000000000000000]")).Len())
}

func TestAlike(t *testing.T) {
	known := nodeset.MustParse("exe[0001-0012],r1n01,gw")
	typed := nodeset.MustParse("exe[5-999999999],EXE01.,R01N1,GW,gw1,exe13")
	assert.Equal(t, "EXE01.,GW,R01N1,exe[5-12]", typed.Alike(known).String())
}

func TestHostlistFoldsOnlyATrailingNumber(t *testing.T) {
	for expr, want := range map[string]string{
		"r[1-2]-7":                    "r1-7,r2-7",
		"b[1-2]-n[1,3]":               "b1-n[1,3],b2-n[1,3]",
		"cn[1-2]-bmc":                 "cn1-bmc,cn2-bmc",
		"cn[8-12/2],gw":               "cn[8,10,12],gw",
		"gpu[7,07-08]":                "gpu[7,07-08]",
		"sn[1000000000-1000000001]":   "sn1000000000,sn1000000001",
		"n[00001-20000]":              "n[00001-08192],n[08193-16384],n[16385-20000]",
		"10.0.1.[1-2],exe[0001-0004]": "10.0.1.1,10.0.1.2,exe[0001-0004]",
	} {
		s := nodeset.MustParse(expr)
		assert.Equal(t, want, s.Hostlist())
		assert.True(t, nodeset.MustParse(s.Hostlist()).Equal(s), expr)
	}
}

func TestJSON(t *testing.T) {
	var sets []nodeset.Set
	require.NoError(t, json.Unmarshal([]byte(`["exe2 exe1", ""]`), &sets))
	text, err := json.Marshal(sets)
	require.NoError(t, err)
	assert.JSONEq(t, `["exe[1-2]", ""]`, string(text))
	assert.Error(t, json.Unmarshal([]byte(`["exe["]`), &sets))
}

func BenchmarkFold(b *testing.B) {
	for name, names := range map[string][]string{
		"million":        scattered(1_000_000, "exe%07d", 1_000_000),
		"fourDimensions": scattered(100_000, "x%dc%ds%db%d", 100, 20, 20, 20),
	} {
		expr := strings.Join(names, "\n")
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				_ = nodeset.MustParse(expr).String()
			}
		})
	}
}

func BenchmarkAlternatingOperators(b *testing.B) {
	expr := strings.Join(scattered(50_000, "exe%d!exe%d", 1_000_000, 1_000_000), ",")
	for b.Loop() {
		nodeset.MustParse(expr)
	}
}

package nodeset_test

import (
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/clusterctl/clusterctl/nodeset"
)

func TestPartsAgreeWithTheListOfNames(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for range 100 {
		s := nodeset.MustParse(randomSample(random, "a#", "r#n#", "gw", "#c#s#").expr)
		names := slices.Collect(s.All())
		from := random.IntN(len(names) + 1)
		to := from + random.IntN(len(names)-from+1)
		require.True(t, s.Slice(from, to).Equal(nodeset.OfValid(names[from:to]...)), "%v from %d to %d", s, from, to)

		n := 1 + random.IntN(9)
		parts := s.Split(n)
		require.Len(t, parts, min(n, len(names)))
		var joined []string
		for _, part := range parts {
			joined = slices.AppendSeq(joined, part.All())
			require.Contains(t, []int{0, 1}, parts[0].Len()-part.Len())
		}
		require.Equal(t, names, joined)

		joined = nil
		for part := range s.Contiguous() {
			require.NotContains(t, part.String(), ",")
			joined = slices.AppendSeq(joined, part.All())
		}
		require.Len(t, joined, len(names))
		require.True(t, nodeset.OfValid(joined...).Equal(s))

		require.Equal(t, min(n, len(names)), s.Pick(n).Intersect(s).Len())
	}
}

func TestPartsOfAHugeSetAreNotSpelledOut(t *testing.T) {
	s := nodeset.MustParse("r[1-1000000]n[1-1000000]")
	assert.Equal(t, "r1n1000000,r2n1", s.Slice(999_999, 1_000_001).String())
	assert.Equal(t, "r[500001-1000000]n[1-1000000]", s.Split(2)[1].String())
	assert.Equal(t, 100, s.Pick(100).Len())
	assert.True(t, s.Slice(math.MinInt, math.MaxInt).Equal(s))
	assert.True(t, s.Slice(5, math.MinInt).IsEmpty())
}

func TestPickReachesEveryName(t *testing.T) {
	s := nodeset.MustParse("a[1-3],b")
	var seen nodeset.Set
	for range 200 {
		seen = seen.Union(s.Pick(1))
	}
	assert.True(t, seen.Equal(s))
}

func TestPositions(t *testing.T) {
	s := nodeset.MustParse("a[1-12]")
	for positions, want := range map[string]string{
		"0": "a1", "1-5/2,9,20": "a[2,4,6,10]", "01,1,8-10": "a[2,9-11]", "12": "", "11-999999999999": "a12", strings.Repeat("9", 30): "",
	} {
		got, err := s.At(positions)
		require.NoError(t, err, positions)
		assert.Equal(t, want, got.String(), positions)
	}
	for _, positions := range []string{"", "-1", "3-1", "1],b[2", "1:3", "1,", "1-4/0", strings.Repeat("9", 50)} {
		_, err := s.At(positions)
		assert.Error(t, err, positions)
	}
}

func TestRegroupUsesOnlyNamesThatCanBeReadBack(t *testing.T) {
	s := nodeset.MustParse("a[1-2]")
	assert.Equal(t, "a[1-2]", nodeset.Regroup(s, map[string]nodeset.Set{"x y": s, "x*": s, "x,y": s, "none": {}}))
	assert.Equal(t, "@z", nodeset.Regroup(s, map[string]nodeset.Set{"a:a": s, "z": s}))
	assert.Empty(t, nodeset.Regroup(nodeset.Set{}, nil))
}

func FuzzAt(f *testing.F) {
	f.Add("1-5/2,9")
	s := nodeset.MustParse("r[1-3]n[08-12],gw")
	f.Fuzz(func(t *testing.T, positions string) {
		got, _ := s.At(positions)
		assert.True(t, got.Difference(s).IsEmpty())
	})
}

func BenchmarkSplitOfScatteredNames(b *testing.B) {
	s := nodeset.MustParse("exe[1-2000000/2]")
	for b.Loop() {
		s.Split(1000)
	}
}

package nodeset_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/clusterctl/clusterctl/nodeset"
)

// A sample is a random expression, with its names worked out one by one.
type sample struct {
	expr  string
	names map[string]bool
}

func randomRanges(random *rand.Rand) (text string, numbers []string) {
	var items []string
	for range 1 + random.IntN(2) {
		first := []int{0, 5, 93}[random.IntN(3)] + random.IntN(8)
		last := first + random.IntN(7)
		step := 1
		width := []int{0, 0, 0, 2, 3}[random.IntN(5)]
		if width > 0 {
			width = max(width, len(fmt.Sprint(last)))
		}
		item := fmt.Sprintf("%0*d-%0*d", width, first, width, last)
		if random.IntN(4) == 0 {
			step = 2 + random.IntN(2)
			item += fmt.Sprint("/", step)
		}
		for n := first; n <= last; n += step {
			numbers = append(numbers, fmt.Sprintf("%0*d", width, n))
		}
		items = append(items, item)
	}
	return "[" + strings.Join(items, ",") + "]", numbers
}

func randomTerm(random *rand.Rand, shapes []string) (text string, names []string) {
	texts := strings.Split(shapes[random.IntN(len(shapes))], "#")
	text = texts[0]
	names = texts[:1]
	for _, after := range texts[1:] {
		ranges, numbers := randomRanges(random)
		if random.IntN(4) == 0 {
			ranges = numbers[0]
			numbers = numbers[:1]
		}
		var longer []string
		for _, name := range names {
			for _, number := range numbers {
				longer = append(longer, name+number+after)
			}
		}
		text = text + ranges + after
		names = longer
	}
	return text, names
}

func randomSample(random *rand.Rand, shapes ...string) sample {
	s := sample{names: map[string]bool{}}
	for i := range 1 + random.IntN(10) {
		op := ",,,!&^"[random.IntN(6)]
		if i == 0 {
			op = ','
		}
		text, names := randomTerm(random, shapes)
		operand := map[string]bool{}
		next := map[string]bool{}
		for _, name := range names {
			operand[name] = true
		}
		for _, name := range slices.AppendSeq(names, maps.Keys(s.names)) {
			left := s.names[name]
			right := operand[name]
			if map[byte]bool{',': true, '!': !right, '&': left && right, '^': left != right}[op] {
				next[name] = true
			}
		}
		s = sample{strings.TrimPrefix(s.expr+string(op)+text, ","), next}
	}
	return s
}

func sortedNames(s nodeset.Set) []string { return slices.Sorted(s.All()) }

// checkLaws holds for any set that is small enough to expand.
func checkLaws(t *testing.T, s nodeset.Set) {
	t.Helper()
	names := slices.Collect(s.All())
	require.Len(t, slices.Compact(sortedNames(s)), s.Len(), "each name comes once")
	for _, name := range names {
		require.True(t, s.Contains(name), name)
	}
	rebuilt, err := nodeset.Of(names...)
	require.NoError(t, err)
	require.True(t, rebuilt.Equal(s), "%v has one form", s)
	require.Equal(t, s.String(), rebuilt.String())
	require.True(t, nodeset.MustParse(s.String()).Equal(s), "%v reads back", s)
	require.True(t, nodeset.MustParse(s.Hostlist()).Equal(s), "%v reads back", s.Hostlist())
	require.True(t, s.Alike(s).Equal(s))
}

func checkAgainstPlainSets(t *testing.T, seed uint64) {
	random := rand.New(rand.NewPCG(seed, 0))
	shapes := [][]string{{"n#", "n#-ib", "gw"}, {"r#n#"}, {"x#c#s#", "n#0"}}[seed%3]
	a := randomSample(random, shapes...)
	b := randomSample(random, shapes...)
	s := nodeset.MustParse(a.expr)
	u := nodeset.MustParse(b.expr)
	require.Equal(t, slices.Sorted(maps.Keys(a.names)), sortedNames(s), a.expr)
	checkLaws(t, s)
	either := slices.Compact(slices.Sorted(slices.Values(slices.Concat(sortedNames(s), sortedNames(u)))))
	for name := range b.names {
		require.Equal(t, a.names[name], s.Contains(name), name)
	}
	for _, c := range []struct {
		got  nodeset.Set
		keep func(inA, inB bool) bool
	}{
		{s.Union(u), func(bool, bool) bool { return true }},
		{s.Intersect(u), func(inA, inB bool) bool { return inA && inB }},
		{s.Difference(u), func(_, inB bool) bool { return !inB }},
		{s.SymmetricDifference(u), func(inA, inB bool) bool { return inA != inB }},
	} {
		want := slices.DeleteFunc(slices.Clone(either), func(name string) bool {
			return !c.keep(a.names[name], b.names[name])
		})
		require.Equal(t, strings.Join(want, " "), strings.Join(sortedNames(c.got), " "), "%s and %s", a.expr, b.expr)
	}
}

func TestAgreesWithPlainSets(t *testing.T) {
	for seed := range uint64(400) {
		checkAgainstPlainSets(t, seed)
	}
}

func FuzzOperators(f *testing.F) {
	f.Add(uint64(1000))
	f.Fuzz(checkAgainstPlainSets)
}

func FuzzParse(f *testing.F) {
	for _, expr := range []string{"exe[1-10/2]0!exe30", "r[1-2]n[08-11]^r1n09 gw", "a[0-99999999999999999999]&a[7-9]", "0[1-2]-[3,5]"} {
		f.Add(expr)
	}
	f.Fuzz(func(t *testing.T, expr string) {
		s, err := nodeset.Parse(expr)
		var parseErr *nodeset.ParseError
		if err != nil {
			require.ErrorAs(t, err, &parseErr)
			require.Less(t, parseErr.Offset, len(expr))
			require.NotEmpty(t, err.Error())
		} else if s.Len() < 5000 {
			checkLaws(t, s)
		}
	})
}

package importer

import (
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/internal/lazy"
)

// chooseNodeColumn returns the column that names the nodes. It reports a problem, and
// false, if the cells of two columns could both be the nodes' names.
func (t *table) chooseNodeColumn(candidates []int) (int, bool) {
	if len(candidates) == 1 || len(t.rows) == 0 {
		return candidates[0], true
	}
	slices.SortStableFunc(candidates, func(a, b int) int { return t.headerRank(a) - t.headerRank(b) })
	var likely []int
	for _, i := range candidates {
		if t.holdsNodeNames(i) {
			likely = append(likely, i)
		}
	}
	if len(likely) == 0 {
		t.refuseChoice(candidates[0], candidates[1])
		return 0, false
	}
	chosen := likely[0]
	for _, other := range likely[1:] {
		if !t.isClearChoice(chosen, other) {
			t.refuseChoice(chosen, other)
			return 0, false
		}
	}
	t.noteChoice(chosen, candidates)
	return chosen, true
}

// headerRank returns the place of a column's header in nodeHeaders.
func (t *table) headerRank(column int) int {
	return slices.Index(nodeHeaders, squeeze(t.columns[column].header))
}

// isClearChoice reports whether it is safe to take the nodes' names from the column
// chosen, although the other column holds names too.
func (t *table) isClearChoice(chosen, other int) bool {
	chosenIsPlain := t.headerRank(chosen) <= slices.Index(nodeHeaders, "hostname")
	otherIsVague := t.headerRank(other) >= slices.Index(nodeHeaders, "devicename")
	if chosenIsPlain && otherIsVague {
		return true
	}
	if t.nameSameNodes(chosen, other) {
		return true
	}
	return t.repeats(other) && !t.repeats(chosen)
}

func (t *table) noteChoice(chosen int, candidates []int) {
	var others []string
	for _, i := range candidates {
		if i != chosen {
			others = append(others, strconv.Quote(t.columns[i].header))
		}
	}
	t.notef("%s: the nodes' names are taken from %q, and not from %s",
		t.at.File, t.columns[chosen].header, strings.Join(others, " or "))
}

func (t *table) refuseChoice(a, b int) {
	t.Problems.Add(t.at, "",
		"both column %d, %q, and column %d, %q, could name the nodes; rename or remove the one that does not",
		a+1, t.columns[a].header, b+1, t.columns[b].header)
}

// interfaceName matches what a list of network interfaces has under Name.
var interfaceName = lazy.Regexp(`^((eth|eno|em|ib|bond|hsn)[0-9]+|(en|ib)[ps][0-9]\w*|bmc|ipmi|idrac|ilo)$`)

// holdsNodeNames reports whether at least half of the rows have a node's name in the
// column. Half is enough, so that a typing mistake in the right column is reported as an
// error, and does not make another column win.
func (t *table) holdsNodeNames(column int) bool {
	names := 0
	for _, value := range t.valuesOf(column) {
		value = strings.ToLower(value)
		if isNodeName(value) && !interfaceName().MatchString(value) {
			names++
		}
	}
	return 2*names >= len(t.rows)
}

// nameOrSet matches the characters of host names and of their ranges.
var nameOrSet = lazy.Regexp(`^[A-Za-z0-9]([A-Za-z0-9.,-]|\[[0-9,/-]+\])*$`)

// isNodeName reports whether the text is a host name or a set of them, and no number or address.
func isNodeName(text string) bool {
	text = strings.ReplaceAll(text, ", ", ",")
	if !nameOrSet().MatchString(text) || isIPAddress(text) || !strings.ContainsFunc(text, unicode.IsLetter) {
		return false
	}
	_, err := nodeset.Parse(text)
	return err == nil
}

// nameSameNodes reports whether two columns agree, apart from case, domains and empty cells.
func (t *table) nameSameNodes(a, b int) bool {
	return !slices.ContainsFunc(t.rows, func(r row) bool {
		first, _, _ := strings.Cut(r.value(a), ".")
		second, _, _ := strings.Cut(r.value(b), ".")
		return first != "" && second != "" && !strings.EqualFold(first, second)
	})
}

// repeats reports whether a column has at most half as many different values as cells. A
// column of models or chassis does.
func (t *table) repeats(column int) bool {
	values := t.valuesOf(column)
	return 2*len(distinct(values)) <= len(values)
}

package importer

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/clusterctl/clusterctl/nodeset"
)

// chooseNodeColumn returns the column that names the nodes. It refuses to choose
// between two whose cells could both be their names.
func (t *table) chooseNodeColumn(candidates []int) (chosen int, ok bool) {
	if len(candidates) == 1 || len(t.rows) == 0 {
		return candidates[0], true
	}
	rank := func(i int) int { return slices.Index(nodeHeaders, squeeze(t.columns[i].header)) }
	slices.SortStableFunc(candidates, func(a, b int) int { return rank(a) - rank(b) })
	likely := slices.DeleteFunc(slices.Clone(candidates), func(i int) bool { return !t.holdsNodeNames(i) })
	if len(likely) == 0 {
		return 0, t.refuseChoice(candidates[0], candidates[1])
	}
	chosen = likely[0]
	for _, rival := range likely[1:] {
		outranked := rank(chosen) <= slices.Index(nodeHeaders, "hostname") && rank(rival) >= slices.Index(nodeHeaders, "devicename")
		if !outranked && !t.nameSameNodes(chosen, rival) && (!t.repeats(rival) || t.repeats(chosen)) {
			return 0, t.refuseChoice(chosen, rival)
		}
	}
	var others []string
	for _, i := range candidates {
		if i != chosen {
			others = append(others, fmt.Sprintf("%q", t.columns[i].header))
		}
	}
	t.notef("%s: the nodes' names are taken from %q, and not from %s", t.at.File, t.columns[chosen].header, strings.Join(others, " or "))
	return chosen, true
}

func (t *table) refuseChoice(a, b int) (ok bool) {
	t.Problems.Add(t.at, "", "both column %d, %q, and column %d, %q, could name the nodes; rename or remove the one that does not",
		a+1, t.columns[a].header, b+1, t.columns[b].header)
	return false
}

// interfaceName matches what a list of network interfaces has under Name.
var interfaceName = regexp.MustCompile(`^((eth|eno|em|ib|bond|hsn)[0-9]+|(en|ib)[ps][0-9]\w*|bmc|ipmi|idrac|ilo)$`)

// holdsNodeNames reports whether at least half of the rows have a node's name in the
// column. A slip in the right column so stays an error, and does not favour another.
func (t *table) holdsNodeNames(column int) bool {
	names := 0
	for _, value := range t.valuesOf(column) {
		value = strings.ToLower(value)
		if isNodeName(value) && !interfaceName.MatchString(value) {
			names++
		}
	}
	return 2*names >= len(t.rows)
}

// nameOrSet matches the characters of host names and of their ranges.
var nameOrSet = regexp.MustCompile(`^[A-Za-z0-9]([A-Za-z0-9.,-]|\[[0-9,/-]+\])*$`)

// isNodeName reports whether the text is a host name or a set of them, and no number or address.
func isNodeName(text string) bool {
	text = strings.ReplaceAll(text, ", ", ",")
	if !nameOrSet.MatchString(text) || isIPAddress(text) || !strings.ContainsFunc(text, unicode.IsLetter) {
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

// repeats reports whether a column has at most half as many values as cells, as one of models or chassis has.
func (t *table) repeats(column int) bool {
	values := t.valuesOf(column)
	return 2*len(distinct(values)) <= len(values)
}

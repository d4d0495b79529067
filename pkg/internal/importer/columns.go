package importer

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/clusterctl/clusterctl/nodeset"
)

// A role is what an import does with a column.
type role int

const (
	valueRole   role = iota // it gives the key of its meaning, or an attribute
	nodeRole                // it names the nodes
	secretRole              // it is left out, and its cells are never shown
	unnamedRole             // it has no header, and is left out
)

type column struct {
	meaning
	header string
	role   role
}

// assignRoles decides what each column is for, from its header and its cells.
// It reports whether the rows can be read.
func (t *table) assignRoles() bool {
	var candidates []int
	for i := range t.columns {
		c := &t.columns[i]
		values := t.valuesOf(i)
		c.meaning = meaningOf(c.header)
		if c.key == "" || c.needsAddresses && !areEndpoints(values) {
			c.meaning = meaning{key: attributeName(c.header)}
		}
		switch {
		case isNodeHeader(c.header):
			candidates = append(candidates, i)
		case c.key == "":
			c.role = unnamedRole
		case isSecretName(c.header):
			c.role = secretRole
		}
	}
	nodeColumn, ok := t.chooseNodeColumn(candidates)
	if !ok {
		return false
	}
	t.nodeColumn = nodeColumn
	t.columns[nodeColumn].role = nodeRole
	for i, c := range t.columns {
		isSecret := func(value string) bool { return HoldsSecret(value) || isLoginPair(c.header, value) }
		if c.role == valueRole && slices.ContainsFunc(t.valuesOf(i), isSecret) {
			t.columns[i].role = secretRole
		}
	}
	t.noteLeftOut()
	t.checkRepeats()
	return true
}

func (t *table) hasSecrets() bool {
	return slices.ContainsFunc(t.columns, func(c column) bool { return c.role == secretRole })
}

// readsAfterSecret reports whether a column that is read comes after one of secrets.
func (t *table) readsAfterSecret() bool {
	first := slices.IndexFunc(t.columns, func(c column) bool { return c.role == secretRole })
	return first >= 0 && slices.ContainsFunc(t.columns[first:], func(c column) bool {
		return c.role == valueRole || c.role == nodeRole
	})
}

func (t *table) noteLeftOut() {
	for i, c := range t.columns {
		if c.role == secretRole {
			t.notef("%s: the column %q may hold secrets, and is left out", t.at.File, c.header)
		} else if c.role == unnamedRole && len(t.valuesOf(i)) > 0 {
			t.notef("%s: column %d has no header, and is left out", t.at.File, i+1)
		}
	}
}

// checkRepeats refuses two columns for one key. Addresses are compared row by row, and MACs add up.
func (t *table) checkRepeats() {
	taken := map[string]bool{}
	for i, c := range t.columns {
		if c.role != valueRole || c.key == macsKey || c.key == addressKey || c.key == bmcKey {
			continue
		}
		if taken[c.key] {
			t.Problems.Add(t.at, "", "column %d, %q, means the same as an earlier one; rename or remove one of them", i+1, c.header)
		}
		taken[c.key] = true
	}
}

// valuesOf returns the cells of a column that have a value.
func (t *table) valuesOf(column int) []string {
	var values []string
	for _, r := range t.rows {
		if value := r.value(column); value != "" {
			values = append(values, value)
		}
	}
	return values
}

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

func distinct(values []string) []string {
	return slices.Compact(slices.Sorted(slices.Values(values)))
}

package importer

import "slices"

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

func distinct(values []string) []string {
	return slices.Compact(slices.Sorted(slices.Values(values)))
}

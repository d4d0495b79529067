package importer

import "slices"

// A role is what an import does with a column.
type role int

const (
	valueRole   role = iota // the column gives a key of the entry, or an attribute
	nodeRole                // the column names the nodes
	secretRole              // the column is left out, and its cells are never shown
	unnamedRole             // the column has no header, and is left out
)

type column struct {
	meaning
	header string
	role   role
}

// assignRoles decides what each column is for, from its header and its cells.
// It reports whether the rows can be read.
func (t *table) assignRoles() bool {
	candidates := t.readHeaders()
	nodeColumn, ok := t.chooseNodeColumn(candidates)
	if !ok {
		return false
	}
	t.nodeColumn = nodeColumn
	t.columns[nodeColumn].role = nodeRole
	t.markSecretValues()
	t.noteLeftOut()
	t.checkRepeats()
	return true
}

// readHeaders gives each column the meaning and the role that its header tells of. It
// returns the columns that could name the nodes.
func (t *table) readHeaders() []int {
	var candidates []int
	for i := range t.columns {
		c := &t.columns[i]
		c.meaning = meaningOf(c.header)
		if c.key == "" || (c.needsAddresses && !areEndpoints(t.valuesOf(i))) {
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
	return candidates
}

// markSecretValues leaves out each column in which any one cell looks like a secret.
func (t *table) markSecretValues() {
	for i, c := range t.columns {
		isSecret := func(value string) bool { return HoldsSecret(value) || isLoginPair(c.header, value) }
		if c.role == valueRole && slices.ContainsFunc(t.valuesOf(i), isSecret) {
			t.columns[i].role = secretRole
		}
	}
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

// checkRepeats refuses two columns for one key. Addresses and MACs are exempt: addresses
// are compared row by row, and MACs add up.
func (t *table) checkRepeats() {
	taken := map[string]bool{}
	for i, c := range t.columns {
		if c.role != valueRole || c.key == macsKey || c.key == addressKey || c.key == bmcKey {
			continue
		}
		if taken[c.key] {
			t.Problems.Add(t.at, "", "column %d, %q, means the same as an earlier one; rename or remove one of them",
				i+1, c.header)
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

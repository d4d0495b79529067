package importer

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/text/unicode/norm"

	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/internal/config"
	"github.com/clusterctl/clusterctl/pkg/internal/yamltree"
)

// placeholders are what people type into a cell that has no value.
var placeholders = []string{"-", "--", "–", "—", "n/a", "#n/a", "null", "nan"}

// A row is one record below the header.
type row struct {
	at    yamltree.Origin
	cells []string
}

// value returns a cell, or nothing for one that is missing or holds a placeholder.
func (r row) value(column int) string {
	if column >= len(r.cells) || slices.Contains(placeholders, strings.ToLower(r.cells[column])) {
		return ""
	}
	return r.cells[column]
}

// width is the number of cells without the empty ones at the end.
func (r row) width() int {
	width := len(r.cells)
	for width > 0 && r.cells[width-1] == "" {
		width--
	}
	return width
}

// A table turns the rows of a CSV file into entries.
type table struct {
	*Result
	at         yamltree.Origin // of the header
	columns    []column
	rows       []row // only those that stand for nodes
	nodeColumn int
	withMACs   map[string]int // the index of the entry, by node
}

func (r *Result) readTable(header row, rows []row) {
	t := &table{Result: r, at: header.at, withMACs: map[string]int{}}
	for _, cell := range header.cells {
		t.columns = append(t.columns, column{header: cell})
	}
	if !t.keepNodeRows(header, rows) || !t.assignRoles() {
		return
	}
	for _, r := range t.rows {
		t.addRow(r)
	}
	t.checkClaims(t.at.File)
}

// keepNodeRows sets aside the rows that stand for no node. It reports whether the others can be read.
func (t *table) keepNodeRows(header row, rows []row) bool {
	var nameColumns []int
	for i, cell := range header.cells {
		if isNodeHeader(cell) {
			nameColumns = append(nameColumns, i)
		}
	}

	for _, r := range rows {
		switch {
		case r.width() == 0:
		case r.repeats(header): // as in files that were joined
		case isAnotherHeader(r, header, nameColumns[0]):
			t.Problems.Add(r.at, "", "this header differs from that of line %d; import each table by itself",
				header.at.Line)
			return false
		case strings.HasPrefix(r.cells[0], "#") && (nameColumns[0] == 0 || r.width() == 1): // a comment
		case isTotal(r, nameColumns):
			t.notef("%s:%d: this row of totals is left out", r.at.File, r.at.Line)
		case isDisabledInXCAT(r, header):
			t.notef("%s:%d: this row is disabled, and is left out", r.at.File, r.at.Line)
		default:
			t.rows = append(t.rows, r)
		}
	}
	return true
}

// isAnotherHeader reports whether a second table starts at the row. Its columns may be in another order.
func isAnotherHeader(r, header row, nameColumn int) bool {
	name := r.value(nameColumn)
	if strings.EqualFold(name, header.cells[nameColumn]) {
		return r.width() > 1
	}
	if !slices.ContainsFunc(r.cells, isNodeHeader) {
		return false
	}
	for i, cell := range r.cells {
		if isSecretName(cell) && !isSecretName(header.value(i)) {
			return isNodeHeader(name) || meaningOf(name).key != "" || isSecretName(name)
		}
	}
	return false
}

// repeats reports whether the row has the same cells as another, in any letter case.
func (r row) repeats(other row) bool {
	return slices.EqualFunc(r.cells[:r.width()], other.cells[:other.width()], strings.EqualFold)
}

// isDisabledInXCAT reports whether the table comes from xCAT's tabdump, and has the row disabled.
func isDisabledInXCAT(r, header row) bool {
	last := len(header.cells) - 1
	if header.cells[0] != "#node" || header.cells[last] != "disable" {
		return false
	}
	disable := strings.ToLower(r.value(last))
	return disable == "1" || disable == "yes"
}

// isTotal reports whether the row sums up the others.
func isTotal(r row, nameColumns []int) bool {
	for _, i := range nameColumns {
		if name := r.value(i); name != "" {
			return slices.Contains([]string{"total", "totals", "sum", "grandtotal", "subtotal"}, squeeze(name))
		}
	}
	return squeeze(r.cells[0]) == "total"
}

// isSensitive reports whether a secret may be in the wrong column of the row.
func (t *table) isSensitive(r row) bool {
	mayBeShifted := t.hasSecrets() && len(r.cells) != len(t.columns)
	return mayBeShifted || HoldsSecret(r.value(t.nodeColumn))
}

// refuseCell reports a problem, without its value if that may be a secret.
func (t *table) refuseCell(r row, header string, err error) {
	if t.isSensitive(r) {
		t.Problems.Add(r.at, header,
			"this cell is not valid, and is not shown as it may be a secret; check that the row has all its cells")
		return
	}
	t.Problems.Add(r.at, header, "%v", err)
}

// addRow adds the entry for a row, or reports why the row cannot be read.
func (t *table) addRow(r row) {
	name := ""
	if t.nodeColumn < len(r.cells) {
		name = strings.ReplaceAll(r.cells[t.nodeColumn], ", ", ",")
	}
	// A separator within a password moves its end into the next column, even if the row's last cell is empty.
	width := r.width()
	if t.readsAfterSecret() {
		width = len(r.cells)
	}
	switch {
	case width > len(t.columns):
		t.Problems.Add(r.at, "",
			"this row has %d cells and the header %d; put quotes around a cell that holds the separator",
			width, len(t.columns))
	case name == "":
		t.Problems.Add(r.at, "", "this row has nothing under %q; name the node or remove the row",
			t.columns[t.nodeColumn].header)
	case t.isSensitive(r) && !isNodeName(strings.ToLower(name)):
		t.Problems.Add(r.at, "", "this row's node name is not valid, and is not shown as it may be a secret")
	case strings.Contains(name, " "):
		t.Problems.Add(r.at, "", "%q is no node name; remove the row if it is a remark, or start it with #", name)
	default:
		t.addNodes(r, name)
	}
}

// addNodes adds the entry that gives the row's values to the named nodes.
func (t *table) addNodes(r row, name string) {
	nodes, ok := t.parseNodes(r.at, name)
	if !ok {
		return
	}
	entry := config.NodeEntry{Origin: r.at, Nodes: nodes.String(), Attributes: map[string]string{}}
	entry.Address = t.chooseAddress(r, addressKey, entry.Attributes)
	entry.BMCAddress = t.chooseAddress(r, bmcKey, entry.Attributes)
	for i, c := range t.columns {
		value := r.value(i)
		if value == "" || c.role != valueRole {
			continue
		}
		switch c.key {
		case addressKey, bmcKey:
		case macsKey:
			t.addMACs(&entry, r, i)
		case cidKey:
			entry.CID = value
		case bootPathKey:
			entry.BootPath = value
		case levelKey:
			entry.Attributes[c.key] = wholeNumber(value)
		default:
			entry.Attributes[c.key] = value
		}
	}
	t.claimValues(entry, nodes)
	t.Entries = append(t.Entries, entry)
}

// claimValues records each value of an entry, so that contradicting rows are found.
func (t *table) claimValues(entry config.NodeEntry, nodes nodeset.Set) {
	values := maps.Clone(entry.Attributes)
	values[addressKey] = entry.Address
	values[bmcKey] = entry.BMCAddress
	values[cidKey] = entry.CID
	values[bootPathKey] = entry.BootPath
	for _, key := range slices.Sorted(maps.Keys(values)) {
		if values[key] != "" {
			t.addClaim(entry.Origin, nodes, key, values[key])
		}
	}
}

// wholeNumber makes 12 of 12.0, 12,00 and 1.2E+01, as a spreadsheet may format it.
// Any other text stays.
func wholeNumber(cell string) string {
	text := strings.Replace(norm.NFKC.String(cell), ",", ".", 1)
	n, err := strconv.ParseFloat(text, 64)
	switch {
	case err != nil || n != float64(int16(n)):
		return cell
	case strings.ContainsAny(text, ".eE"):
		return strconv.Itoa(int(n))
	}
	return text
}

// addMACs adds the MACs of a cell to the entry. It also moves those of the node's
// earlier rows there, since a node may have a row for each port.
func (t *table) addMACs(entry *config.NodeEntry, r row, column int) {
	if i, ok := t.withMACs[entry.Nodes]; ok && i < len(t.Entries) {
		entry.MACs = t.Entries[i].MACs
		t.Entries[i].MACs = nil
	}
	t.withMACs[entry.Nodes] = len(t.Entries)
	isSeparator := func(r rune) bool { return strings.ContainsRune(" ,;|/", r) }
	for mac := range strings.FieldsFuncSeq(r.value(column), isSeparator) {
		mac, _, _ = strings.Cut(mac, "!") // xCAT writes MAC!HOSTNAME
		if _, err := config.ParseMAC(mac); err != nil {
			t.refuseCell(r, t.columns[column].header, err)
			continue
		}
		entry.MACs = append(entry.MACs, mac)
	}
}

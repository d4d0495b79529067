package mcp

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/clusterctl/clusterctl/cli/internal/render"
	"github.com/clusterctl/clusterctl/nodeset"
)

// This file folds and divides JSON. Its functions take compact, valid JSON, and keep the order of keys.

// A member is a key of an object with its value, both as JSON.
type member struct{ key, value string }

// size includes the colon and a comma.
func (m member) size() int { return len(m.key) + len(m.value) + 2 }

func isList(value string) bool   { return value[0] == '[' }
func isObject(value string) bool { return value[0] == '{' }
func isScalar(value string) bool { return !isList(value) && !isObject(value) }

// marshal encodes a value of a type that always encodes.
func marshal(value any) string {
	text, _ := render.Marshal(value, "", "")
	return text
}

func elementsOf(list string) []string {
	var raw []json.RawMessage
	_ = json.Unmarshal([]byte(list), &raw) // the list is valid
	elements := make([]string, len(raw))
	for i, element := range raw {
		elements[i] = string(element)
	}
	return elements
}

func membersOf(object string) []member {
	decoder := json.NewDecoder(strings.NewReader(object))
	_, _ = decoder.Token() // the brace; the object is valid
	var members []member
	for decoder.More() {
		key, _ := decoder.Token()
		var value json.RawMessage
		_ = decoder.Decode(&value)
		members = append(members, member{key: marshal(key), value: string(value)})
	}
	return members
}

func listOf(elements []string) string { return "[" + strings.Join(elements, ",") + "]" }

func objectOf(members []member) string {
	texts := make([]string, len(members))
	for i, m := range members {
		texts[i] = m.key + ":" + m.value
	}
	return "{" + strings.Join(texts, ",") + "}"
}

// A document is JSON that can be divided. Its rows are its elements, or those of a list that is most of it.
type document struct {
	text   string
	folded bool
}

// newDocument returns the text as a document. If it is larger than room, its lists are folded.
func newDocument(text string, room int) document {
	if len(text) <= room {
		return document{text: text}
	}
	folded := foldLists(text)
	if len(folded) >= len(text) {
		return document{text: text}
	}
	return document{text: folded, folded: true}
}

func (d document) divide(room int) ([]string, paging) {
	var s splitter
	pieces := s.split(d.text, room)
	return pieces, paging{Folded: d.folded, Truncated: s.hasCut, Total: d.countRows()}
}

func (d document) countRows() int {
	list := d.text
	if isObject(d.text) {
		list = "[]"
		for _, m := range membersOf(d.text) {
			if isList(m.value) && len(m.value) > len(d.text)/2 {
				list = m.value
			}
		}
	}
	return len(elementsOf(list))
}

// foldLists folds a list, or each list that an object has.
func foldLists(value string) string {
	switch {
	case isList(value):
		return listOf(foldRows(elementsOf(value)))
	case isObject(value):
		members := membersOf(value)
		for i, m := range members {
			if isList(m.value) {
				members[i].value = listOf(foldRows(elementsOf(m.value)))
			}
		}
		return objectOf(members)
	}
	return value
}

// A sharedRow is a row with the nodes that have it.
type sharedRow struct {
	text  string // of the first node
	nodes []string
}

// foldRows joins the objects that differ only in their key "node", which then has a set.
func foldRows(rows []string) []string {
	places := render.NewFoldPlaces()
	var shared []sharedRow
	for _, row := range rows {
		rest, node := replaceNode(row, "")
		if _, err := nodeset.Of(node); node == "" || err != nil {
			shared = append(shared, sharedRow{text: row})
			continue
		}
		place, joins := places.Place(node, rest, len(shared))
		if !joins {
			shared = append(shared, sharedRow{text: row})
		}
		shared[place].nodes = append(shared[place].nodes, node)
	}
	folded := make([]string, len(shared))
	for i, row := range shared {
		folded[i] = row.text
		if len(row.nodes) > 1 {
			folded[i], _ = replaceNode(row.text, nodeset.OfValid(row.nodes...).String())
		}
	}
	return folded
}

// replaceNode returns the row with another text under "node", and the text that it had, if any.
func replaceNode(row, nodes string) (replaced, old string) {
	if !isObject(row) {
		return row, ""
	}
	members := membersOf(row)
	i := slices.IndexFunc(members, func(m member) bool { return m.key == `"node"` })
	if i < 0 || json.Unmarshal([]byte(members[i].value), &old) != nil {
		return row, ""
	}
	members[i].value = marshal(nodes)
	return objectOf(members), old
}

// Each level of a value is read anew when it is divided, and each piece repeats the levels around it. These
// bounds keep a jq program from costing the server gigabytes that way.
const (
	maxSplitDepth = 32
	leastPiece    = 64 // bytes
)

// A splitter divides a value into smaller values of the same shape.
type splitter struct {
	// hasCut says that a text was too long for any piece, and has lost its end.
	hasCut bool
	// depth counts the lists and objects around the value that is being divided.
	depth int
}

// split returns at least one piece. A piece is larger than room only if it cannot be divided.
func (s *splitter) split(value string, room int) []string {
	s.depth++
	defer func() { s.depth-- }()
	switch {
	case len(value) <= room:
		return []string{value}
	case !isScalar(value) && (s.depth > maxSplitDepth || room < leastPiece):
		return []string{value}
	case isList(value):
		return s.splitList(value, room)
	case isObject(value):
		return s.splitObject(value, room)
	}
	var text string
	if json.Unmarshal([]byte(value), &text) != nil { // a number
		return []string{value}
	}
	s.hasCut = true
	return []string{marshal(cutToFit(text, room))}
}

// splitList divides a list between elements. An element that is too large by itself becomes several.
func (s *splitter) splitList(list string, room int) []string {
	var pieces, current []string
	used := len("[]")
	for _, element := range elementsOf(list) {
		for _, part := range s.split(element, room-len("[],")) {
			if used+len(part)+1 > room && len(current) > 0 {
				pieces = append(pieces, listOf(current))
				current, used = nil, len("[]")
			}
			current = append(current, part)
			used += len(part) + 1
		}
	}
	return append(pieces, listOf(current))
}

// splitObject divides an object. Each piece repeats the short texts and numbers, which say whose rows it
// has. Any other key is only in the pieces that have a part of its value, and the small ones come first.
func (s *splitter) splitObject(object string, room int) []string {
	labels, small, large := sortMembers(membersOf(object), room)
	free := room - len("{}") - sizeOf(labels) - sizeOf(small)
	var pieces []string
	current := slices.Concat(labels, small)
	used := 0
	for _, m := range large {
		for i, value := range s.split(m.value, free-len(m.key)-len(":,")) {
			part := member{key: m.key, value: value}
			if used > 0 && (i > 0 || used+part.size() > free) {
				pieces = append(pieces, objectOf(current))
				current, used = slices.Clone(labels), 0
			}
			current = append(current, part)
			used += part.size()
		}
	}
	return append(pieces, objectOf(current))
}

// sortMembers sorts the members of an object by their part in splitObject. The labels and the small
// members leave at least half of room.
func sortMembers(members []member, room int) (labels, small, large []member) {
	isLabel := func(m member) bool { return isScalar(m.value) && m.size() <= room/8 }
	for _, m := range members {
		if isLabel(m) {
			labels = append(labels, m)
		}
	}
	if sizeOf(labels) > room/4 { // the object is a table, and these are its rows
		return nil, nil, members
	}
	left := room/2 - sizeOf(labels)
	for _, m := range members {
		switch {
		case isLabel(m):
		case m.size() <= left:
			small = append(small, m)
			left -= m.size()
		default:
			large = append(large, m)
		}
	}
	return labels, small, large
}

func sizeOf(members []member) int {
	size := 0
	for _, m := range members {
		size += m.size()
	}
	return size
}

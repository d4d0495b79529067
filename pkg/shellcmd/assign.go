package shellcmd

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// This file follows variables and the arrays of bash, since scripts build their commands in them.

// maxElements is the most elements of an array that is followed.
const maxElements = 256

// An array has the elements of an array of bash by their indexes, which may have gaps.
type array map[int]string

// values returns the elements in their order. The result is never nil.
func (a array) values() []string {
	values := make([]string, 0, len(a))
	for _, index := range slices.Sorted(maps.Keys(a)) {
		values = append(values, a[index])
	}
	return values
}

// end returns the index that follows the last element.
func (a array) end() int {
	end := 0
	for index := range a {
		end = max(end, index+1)
	}
	return end
}

// assign sets variables, or adds to them.
func (sh *shell) assign(assignments []*syntax.Assign, stdin stream) {
	for _, assignment := range assignments {
		switch {
		case assignment.Name == nil, assignment.Naked:
		case assignment.Array != nil:
			sh.assignArray(assignment, stdin)
		case assignment.Value == nil && !assignment.Append && assignment.Index == nil:
			sh.variables[assignment.Name.Value] = unknown
		case assignment.Index != nil, sh.isArray(assignment.Name.Value):
			sh.assignElement(assignment, stdin)
		default:
			sh.assignText(assignment, stdin)
		}
	}
}

func (sh *shell) isArray(name string) bool {
	_, isHidden := sh.variables[name]
	return sh.arrays[name] != nil && !isHidden
}

// assignText follows NAME=TEXT and NAME+=TEXT.
func (sh *shell) assignText(assignment *syntax.Assign, stdin stream) {
	name := assignment.Name.Value
	value := sh.literal(assignment.Value, stdin)
	if assignment.Append {
		value = sh.variables[name] + value
	}
	if len(value) > maxValue {
		value = unknown
	}
	sh.variables[name] = value
}

// assignElement follows NAME[INDEX]=TEXT and NAME[INDEX]+=TEXT. With no index, it sets the first element.
func (sh *shell) assignElement(assignment *syntax.Assign, stdin stream) {
	elements := sh.elementsOf(assignment.Name.Value)
	index := 0
	if assignment.Index != nil {
		index = sh.indexIn(elements, assignment.Index, stdin)
	}
	value := sh.literal(assignment.Value, stdin)
	if assignment.Append {
		value = elements[index] + value
	}
	elements[index] = value
	sh.setArray(assignment.Name.Value, elements)
}

// assignArray follows NAME=(...) and NAME+=(...).
func (sh *shell) assignArray(assignment *syntax.Assign, stdin stream) {
	elements := array{}
	if assignment.Append {
		elements = sh.elementsOf(assignment.Name.Value)
	}
	for _, element := range assignment.Array.Elems {
		if element.Value == nil || len(elements) > maxElements {
			continue
		}
		first := sh.indexIn(elements, element.Index, stdin)
		for offset, value := range sh.fields([]*syntax.Word{element.Value}, stdin) {
			elements[first+offset] = value
		}
	}
	sh.setArray(assignment.Name.Value, elements)
}

// indexIn returns the index that an expression names. If that is no plain number, it returns the end of
// the array, so that no element is forgotten.
func (sh *shell) indexIn(elements array, expression syntax.ArithmExpr, stdin stream) int {
	if word, isWord := expression.(*syntax.Word); isWord {
		if index, err := strconv.ParseUint(sh.literal(word, stdin), 10, 16); err == nil {
			return int(index)
		}
	}
	return elements.end()
}

// elementsOf returns a copy of an array. A plain variable is an array of one element.
func (sh *shell) elementsOf(name string) array {
	elements := array{}
	if value, isSet := sh.variables[name]; isSet {
		elements[0] = value
	} else {
		maps.Copy(elements, sh.arrays[name])
	}
	return elements
}

// setArray keeps an array, unless it is too large to follow.
func (sh *shell) setArray(name string, elements array) {
	if len(elements) > maxElements || len(strings.Join(elements.values(), "")) > maxValue {
		sh.variables[name] = unknown
		return
	}
	delete(sh.variables, name)
	sh.arrays[name] = elements
}

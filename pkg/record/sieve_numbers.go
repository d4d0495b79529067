package record

import (
	"math"
	"slices"

	"github.com/clusterctl/clusterctl/nodeset"
)

// wantedNumbers has the numbers in each name that a query asks for: 2 and 7 for r2n07. A set
// can hold the name only if its text has each of those numbers, or a range around it. Looking
// for that is many times faster than parsing the set.
type wantedNumbers [][]int

// numbersOf returns nil for a set that is too large for the test to be fast, or has a name
// that it cannot judge.
func numbersOf(nodes nodeset.Set) wantedNumbers {
	const maxNames = 16
	if nodes.Len() > maxNames {
		return nil
	}
	var wanted wantedNumbers
	for name := range nodes.All() {
		var numbers []int
		for rest := []byte(name); len(rest) > 0; {
			if !isDigit(rest[0]) {
				rest = rest[1:]
				continue
			}
			var number int
			number, rest = cutNumber(rest)
			if number == tooLarge {
				return nil
			}
			numbers = append(numbers, number)
		}
		wanted = append(wanted, numbers)
	}
	return wanted
}

// rulesOut reports whether the text of a set certainly has none of the names.
func (w wantedNumbers) rulesOut(expr []byte) bool {
	return len(w) > 0 && !slices.ContainsFunc(w, func(numbers []int) bool {
		return !slices.ContainsFunc(numbers, func(number int) bool { return !mayHold(expr, number) })
	})
}

// mayHold reports whether any name of a set may have the number in it.
func mayHold(expr []byte, wanted int) bool {
	for len(expr) > 0 {
		// In exe1[0-9], exe[1-2]0 and exe[1-2][0-9] one number is made of several.
		if expr[0] == ']' && len(expr) > 1 && (isDigit(expr[1]) || expr[1] == '[') {
			return true
		}
		// White space, which may stand within a range, is left to the parser.
		if expr[0] <= ' ' || expr[0] > '~' {
			return true
		}
		if !isDigit(expr[0]) {
			expr = expr[1:]
			continue
		}
		var number int
		number, expr = cutNumber(expr)
		if number == wanted || (len(expr) > 0 && expr[0] == '[') {
			return true
		}
		if number < wanted && len(expr) > 0 && expr[0] == '-' {
			if end, _ := cutNumber(expr[1:]); wanted <= end {
				return true
			}
		}
	}
	return false
}

// tooLarge stands for any number of more than nine digits.
const tooLarge = math.MaxInt32

// cutNumber returns the value of the digits at the start of text, and what follows them.
func cutNumber(text []byte) (number int, rest []byte) {
	for len(text) > 0 && isDigit(text[0]) {
		if number < 1e8 {
			number = 10*number + int(text[0]-'0')
		} else {
			number = tooLarge
		}
		text = text[1:]
	}
	return number, text
}

func isDigit(b byte) bool { return '0' <= b && b <= '9' }

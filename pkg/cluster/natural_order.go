package cluster

import (
	"cmp"
	"strings"
)

// compareNaturally compares runs of digits by their value, which puts r2 before r10.
// Names that differ only in padding are compared as text.
func compareNaturally(a, b string) int {
	restA, restB := a, b
	for restA != "" && restB != "" {
		lenA, lenB := leadingDigits(restA), leadingDigits(restB)
		if lenA == 0 || lenB == 0 { // no two numbers, so compare one byte
			lenA, lenB = 1, 1
		}
		if order := compareUnpadded(restA[:lenA], restB[:lenB]); order != 0 {
			return order
		}
		restA, restB = restA[lenA:], restB[lenB:]
		if (restA == "") != (restB == "") {
			return len(restA) - len(restB)
		}
	}
	return strings.Compare(a, b)
}

// compareUnpadded compares two numbers of any length, or two single bytes.
func compareUnpadded(a, b string) int {
	a, b = strings.TrimLeft(a, "0"), strings.TrimLeft(b, "0")
	return cmp.Or(len(a)-len(b), strings.Compare(a, b))
}

// leadingDigits counts the digits that the text starts with.
func leadingDigits(text string) int {
	count := 0
	for count < len(text) && isDigit(text[count]) {
		count++
	}
	return count
}

func isDigit(c byte) bool { return '0' <= c && c <= '9' }

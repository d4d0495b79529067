// Package view gives results their shapes: the JSON that scripts and agents rely
// on, and the tables and lines that people read.
//
// Each file holds the views of one group of commands. A view has three parts: a
// struct that is the JSON of one row, a function that makes this struct from the
// library's result, and a method cells that names the columns of the table. The
// helpers that put the parts together are in rows.go.
package view

import (
	"fmt"
)

// Count returns a text such as "1 file" or "2 files".
func Count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

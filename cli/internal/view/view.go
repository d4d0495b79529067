// Package view gives results their shapes: the JSON that scripts and agents rely
// on, and the tables and lines that people read.
package view

import (
	"fmt"
)

// Count writes 1 file or 2 files.
func Count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

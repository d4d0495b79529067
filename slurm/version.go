package slurm

import (
	"cmp"
	"fmt"
	"regexp"
	"strconv"
)

// A Version is a release of Slurm, such as 24.11.5. The zero value is an unknown
// release, which counts as older than any other.
type Version struct {
	Year  int
	Month int
	Patch int
}

var versionNumber = regexp.MustCompile(`(\d{2})\.(\d{1,2})\.(\d{1,4})`)

// findVersion returns the first version in the text, or the zero value.
func findVersion(text string) Version {
	match := versionNumber.FindStringSubmatch(text)
	if match == nil {
		return Version{}
	}
	// The pattern lets only short numbers through.
	year, _ := strconv.Atoi(match[1])
	month, _ := strconv.Atoi(match[2])
	patch, _ := strconv.Atoi(match[3])
	return Version{Year: year, Month: month, Patch: patch}
}

// AtLeast reports whether this is the given release or a later one. AtLeast(23, 2)
// asks for 23.02.
func (v Version) AtLeast(year, month int) bool {
	return cmp.Or(cmp.Compare(v.Year, year), cmp.Compare(v.Month, month)) >= 0
}

// String returns the version as Slurm writes it, or "unknown".
func (v Version) String() string {
	if v == (Version{}) {
		return "unknown"
	}
	return fmt.Sprintf("%02d.%02d.%d", v.Year, v.Month, v.Patch)
}

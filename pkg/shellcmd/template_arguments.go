package shellcmd

import (
	"path"
	"slices"
	"strings"
	"unicode"

	"github.com/clusterctl/clusterctl/pkg/internal/lazy"
)

// takeNoOptions are the words after which a leading dash does no harm.
var takeNoOptions = []string{"--", "echo", "printf", "test", "["}

// noteArguments notes the words of a call in which a value could be an option, or a part of a path.
func (f *findings) noteArguments(argv []string) {
	takesOptions := true
	for i, word := range argv {
		// What a shell does with its script and its arguments is followed.
		if slices.Contains(takeNoOptions, word) || isShell(word) {
			takesOptions = false
		}
		if i > 0 && takesOptions && hasMarker(word) {
			f.mayBeOptions = append(f.mayBeOptions, word)
		}
		f.notePath(word)
	}
}

// notePath notes a word with markers if it looks like a path.
func (f *findings) notePath(word string) {
	if hasMarker(word) && strings.Contains(word, "/") && !strings.ContainsFunc(word, unicode.IsSpace) {
		f.paths = append(f.paths, word)
	}
}

// placeInArguments tells the slots what [findings.noteArguments] has seen.
func (t *Template) placeInArguments(found *findings) {
	for _, word := range found.mayBeOptions {
		t.eachSlot(word, func(s *slot, offset int) { s.startsArgument = s.startsArgument || offset == 0 })
	}
	for _, word := range found.paths {
		t.eachSlot(word, func(s *slot, _ int) { s.isInPath = true })
	}
}

var negativeNumber = lazy.Regexp(`^-[0-9]+(\.[0-9]+)?$`)

func looksLikeOption(value string) bool {
	return strings.HasPrefix(value, "-") && !negativeNumber().MatchString(value)
}

// leavesItsPlace reports whether a value, as a part of a path, names the directory around it or one above.
func leavesItsPlace(value string) bool {
	return slices.Contains(strings.Split(value, "/"), "..") || value != "" && path.Clean("/"+value) == "/"
}

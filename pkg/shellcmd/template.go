package shellcmd

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/clusterctl/clusterctl/pkg/internal/lazy"
)

// placeholder matches what a template fills in, and a $ before it, which keeps it as it is.
var placeholder = lazy.Regexp(`\$?\{(name|host|address|bmc|rack|index|attr\.[\pL\pN_./:-]+)\}`)

// Placeholders returns the keys of the placeholders in a text, such as name and attr.class. The
// placeholders are {name}, {host}, {address}, {bmc}, {rack}, {index} and {attr.NAME}, unless a $ precedes them.
func Placeholders(text string) []string {
	var keys []string
	FillText(text, func(key string) string {
		keys = append(keys, key)
		return ""
	})
	return keys
}

// FillText replaces the [Placeholders] of a text that no shell will read.
func FillText(text string, value func(key string) string) string {
	return placeholder().ReplaceAllStringFunc(text, func(match string) string {
		if match[0] == '$' {
			return match
		}
		return value(match[1 : len(match)-1])
	})
}

// A Template is a command with [Placeholders]. Its values are always text. In the script of
// sh -c, each is quoted for the place where it stands. Where no quoting is safe, as within eval
// or a second sh -c, only a plain value is accepted. A value is refused if it would be an option,
// or lead a path elsewhere. Of a [File], only the arguments are filled in.
type Template struct {
	// argv has a marker in the place of each placeholder.
	argv  []string
	slots []slot
	// filled are the indexes of the words that have markers.
	filled []int
}

// Markers are characters for private use, which a shell reads as plain letters. Each slot has its own.
const (
	firstMarker = '\U000F0000'
	maxSlots    = 10_000
)

// slotOf returns the number of the slot that a character marks.
func slotOf(r rune) (number int, isMarker bool) {
	return int(r - firstMarker), r >= firstMarker && r < firstMarker+maxSlots
}

func hasMarker(text string) bool {
	return strings.ContainsFunc(text, func(r rune) bool {
		_, isMarker := slotOf(r)
		return isMarker
	})
}

// NewTemplate finds the placeholders of a command. Stdin is as for [PowerEffect], and is not filled in.
func NewTemplate(argv []string, stdin []byte) (*Template, error) {
	t := &Template{argv: slices.Clone(argv)}
	first := 0
	if file, isFile := FileOf(argv); isFile {
		first = len(argv) - len(file.Args)
	}
	for i := first; i < len(argv); i++ {
		if hasMarker(argv[i]) {
			return nil, errors.New("a template cannot hold the characters for private use from U+F0000 on")
		}
		t.argv[i] = FillText(argv[i], t.addSlot)
		if t.argv[i] != argv[i] {
			t.filled = append(t.filled, i)
		}
	}
	if len(t.slots) > maxSlots {
		return nil, fmt.Errorf("a template can have %d placeholders at most", maxSlots)
	}
	if len(t.slots) == 0 {
		return t, nil
	}
	return t, t.placeSlots(stdin)
}

// addSlot returns the marker of a new slot.
func (t *Template) addSlot(key string) string {
	t.slots = append(t.slots, slot{key: key})
	return string(firstMarker + rune(len(t.slots)-1))
}

// eachSlot calls do for the slots whose markers are in the text, with the offset of each marker.
func (t *Template) eachSlot(text string, do func(s *slot, offset int)) {
	for offset, r := range text {
		if number, isMarker := slotOf(r); isMarker && number < len(t.slots) {
			do(&t.slots[number], offset)
		}
	}
}

// Keys returns the keys that need a value, each once. A placeholder in a comment needs none.
func (t *Template) Keys() []string {
	var keys []string
	for _, s := range t.slots {
		if s.quoting != untouched && !slices.Contains(keys, s.key) {
			keys = append(keys, s.key)
		}
	}
	return keys
}

// Fill returns the command with the values in it. Its error is an [*UnsafeValueError].
func (t *Template) Fill(value func(key string) string) ([]string, error) {
	argv := slices.Clone(t.argv)
	for _, i := range t.filled {
		word, err := t.fillWord(t.argv[i], value)
		if err != nil {
			return nil, err
		}
		argv[i] = word
	}
	return argv, nil
}

func (t *Template) fillWord(word string, value func(key string) string) (string, error) {
	type written struct {
		slot   *slot
		offset int
	}
	var out strings.Builder
	var all []written
	var firstErr error
	done := 0
	t.eachSlot(word, func(s *slot, offset int) {
		out.WriteString(word[done:offset])
		done = offset + len(string(firstMarker))
		text, err := s.spell(value)
		if firstErr == nil {
			firstErr = err
		}
		all = append(all, written{slot: s, offset: out.Len()})
		out.WriteString(text)
	})
	if firstErr != nil {
		return "", firstErr
	}
	filled := out.String() + word[done:]
	for _, w := range all {
		if w.slot.endsDocument(filled, w.offset) {
			return "", w.slot.refuse("would end its here-document", "choose another word to end that")
		}
	}
	return filled, nil
}

// An UnsafeValueError refuses a value that a shell or a program could take for more than text. It does not quote the value.
type UnsafeValueError struct {
	// Key is that of the placeholder.
	Key string

	problem string
	fix     string
}

func (e *UnsafeValueError) Error() string {
	return fmt.Sprintf("the value of {%s} %s; %s", e.Key, e.problem, e.fix)
}

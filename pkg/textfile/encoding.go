package textfile

import (
	"fmt"
	"io"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/clusterctl/clusterctl/pkg/fault"
)

// An EncodingError says where text stops being UTF-8.
type EncodingError struct {
	File string
	Line int
}

func (e *EncodingError) Error() string {
	return fmt.Sprintf("%s:%d: this line is not UTF-8 text", e.File, e.Line)
}

// CheckUTF8 returns an [*EncodingError] of class [fault.Usage] if the text has an
// invalid byte, or a NUL as UTF-16 without a byte order mark has. The name is for the error.
func CheckUTF8(text, name string) error {
	number := 0
	for line := range strings.Lines(text) {
		number++
		if !utf8.ValidString(line) || strings.Contains(line, "\x00") {
			return fault.Wrap(fault.Usage, &EncodingError{File: name, Line: number})
		}
	}
	return nil
}

// Decode returns a reader that turns r from the named encoding into UTF-8. The
// names are those of the web, such as windows-1252, iso-8859-15 and utf-16le.
// A byte order mark overrides the name.
func Decode(r io.Reader, encoding string) (io.Reader, error) {
	named, err := htmlindex.Get(encoding)
	if err != nil {
		return nil, fault.Errorf(fault.Usage,
			"the encoding %q is not known; try windows-1252, iso-8859-15 or utf-16le", encoding)
	}
	if named == unicode.UTF8 {
		return r, nil // its decoder would hide invalid bytes from CheckUTF8
	}
	return transform.NewReader(r, unicode.BOMOverride(named.NewDecoder())), nil
}

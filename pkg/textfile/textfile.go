// Package textfile reads text as people save it: with a byte order mark, as
// UTF-16, or with the line ends of any system.
package textfile

import (
	"io"
	"os"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/clusterctl/clusterctl/pkg/fault"
)

// MaxSize is the most that is read of one file.
const MaxSize = 256 << 20

// ReadFile is [Read] for a path. Its errors are of class [fault.Usage].
func ReadFile(path string) (string, error) {
	file, err := os.Open(path)
	if err != nil {
		return "", fault.Wrap(fault.Usage, err)
	}
	defer file.Close()
	return Read(file, path)
}

// Read returns the text of r with no byte order mark and with plain newlines.
// The name is for errors.
func Read(r io.Reader, name string) (string, error) {
	var text strings.Builder
	if file, ok := r.(*os.File); ok {
		if info, err := file.Stat(); err == nil {
			if info.Size() > MaxSize {
				return "", tooLarge(name)
			}
			text.Grow(int(info.Size()))
		}
	}
	if _, err := io.Copy(&text, io.LimitReader(r, MaxSize+1)); err != nil {
		return "", fault.Errorf(fault.Usage, "reading %s: %w", name, err)
	}
	if text.Len() > MaxSize {
		return "", tooLarge(name)
	}
	return Clean(text.String()), nil
}

func tooLarge(name string) error {
	return fault.Errorf(fault.Usage, "%s is larger than %d MiB; split it", name, MaxSize>>20)
}

// Clean is [Read] for text that is in memory already.
func Clean(text string) string {
	text, _, _ = transform.String(unicode.BOMOverride(transform.Nop), text) // no decoder here can fail
	text = strings.ReplaceAll(text, "\r\n", "\n")
	text = strings.ReplaceAll(text, "\r", "\n")

	// Files that were joined with cat have a byte order mark at the start of each part.
	const byteOrderMark = "\ufeff"
	text = strings.TrimPrefix(text, byteOrderMark)
	return strings.ReplaceAll(text, "\n"+byteOrderMark, "\n")
}

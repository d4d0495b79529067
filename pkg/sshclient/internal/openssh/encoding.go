package openssh

import (
	"io/fs"
	"os"
	"strings"
	"sync"

	"github.com/clusterctl/clusterctl/pkg/fault"
	"github.com/clusterctl/clusterctl/pkg/sshclient/internal/knownhosts"
	"github.com/clusterctl/clusterctl/pkg/textfile"
)

// quirkOf names what in a file ssh would misread, though package textfile reads it,
// and then returns its plain text too. Whoever needs a file that cannot be read says so.
func quirkOf(path string) (quirk, plain string) {
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() || info.Size() > textfile.MaxSize {
		return "", ""
	}
	raw, _ := os.ReadFile(path)
	text := strings.ReplaceAll(string(raw), "\r\n", "\n")
	switch plain = textfile.Clean(string(raw)); {
	case plain == text:
		return "", ""
	case strings.Contains(text, "\x00"):
		return "is in UTF-16", plain
	case strings.Contains(text, "\r"):
		return "has lines that end in CR", plain
	}
	return "has a byte order mark", plain
}

// checkPlain refuses files that ssh would misread.
func checkPlain(paths []string) error {
	for _, path := range paths {
		if quirk, _ := quirkOf(path); quirk != "" {
			return fault.Mark(fault.Errorf(fault.Usage, "%s %s, which the ssh program misreads; save it as plain UTF-8 with LF", path, quirk), fault.ErrNotSent)
		}
	}
	return nil
}

// plainKeys is what ssh gets in place of a site's host key file that it would misread.
// It would pass over a revocation behind a byte order mark.
type plainKeys struct {
	mu   sync.Mutex
	info fs.FileInfo
	file generated
}

// of returns no file if the site's own will do.
func (k *plainKeys) of(path string) generated {
	info, err := os.Stat(path)
	if err != nil {
		return generated{}
	}
	k.mu.Lock()
	defer k.mu.Unlock()
	if !knownhosts.Unchanged(k.info, info) {
		k.info = info
		k.file = generated{}
		if quirk, plain := quirkOf(path); quirk != "" {
			k.file = generate("known-hosts", plain)
		}
	}
	return k.file
}

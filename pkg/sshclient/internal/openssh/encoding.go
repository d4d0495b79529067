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

// encodingFault says why the ssh program would misread a file that package textfile can
// read, and returns the file's plain text. Both results are empty for a file that the program
// reads well, and for a file that cannot be read: whoever needs that file reports it.
func encodingFault(path string) (reason, plain string) {
	info, err := os.Stat(path)
	if err != nil || !info.Mode().IsRegular() || info.Size() > textfile.MaxSize {
		return "", ""
	}
	raw, _ := os.ReadFile(path)
	asSSHReads := strings.ReplaceAll(string(raw), "\r\n", "\n")
	plain = textfile.Clean(string(raw))
	switch {
	case plain == asSSHReads:
		return "", ""
	case strings.Contains(asSSHReads, "\x00"):
		return "is in UTF-16", plain
	case strings.Contains(asSSHReads, "\r"):
		return "has lines that end in CR", plain
	}
	return "has a byte order mark", plain
}

// checkPlain refuses files that ssh would misread.
func checkPlain(paths []string) error {
	for _, path := range paths {
		reason, _ := encodingFault(path)
		if reason == "" {
			continue
		}
		err := fault.Errorf(fault.Usage, "%s %s, which the ssh program misreads; save it as plain UTF-8 with LF",
			path, reason)
		return fault.Mark(err, fault.ErrNotSent)
	}
	return nil
}

// plainKeys keeps a plain copy of a site's host key file that ssh would misread.
// Without the copy, ssh would pass over a revocation behind a byte order mark.
type plainKeys struct {
	mu   sync.Mutex
	info fs.FileInfo // of the site's file when it was last read
	file generatedFile
}

// of returns the plain copy of the file at path. The copy has no name if ssh can read the file itself.
func (k *plainKeys) of(path string) generatedFile {
	info, err := os.Stat(path)
	if err != nil {
		return generatedFile{}
	}
	k.mu.Lock()
	defer k.mu.Unlock()
	if knownhosts.Unchanged(k.info, info) {
		return k.file
	}
	k.info = info
	k.file = generatedFile{}
	if reason, plain := encodingFault(path); reason != "" {
		k.file = generate("known-hosts", plain)
	}
	return k.file
}

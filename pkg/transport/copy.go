package transport

import (
	"context"
	"io/fs"
)

// An Upload sends local files to a host. Each appears whole or not at all, and a
// file that is replaced keeps its owner, mode, ACL and SELinux label.
type Upload struct {
	Sources []string
	// Dest is a directory, or the new name of a single source. It may start with ~/.
	Dest      string
	Recursive bool
	// InPlace writes into existing files, where they cannot be replaced.
	InPlace bool
	// Mode, if not nil, replaces the mode of the source or of the old file.
	Mode *fs.FileMode
	// Owner is USER, USER:GROUP or :GROUP. Empty leaves the owner alone.
	Owner string
	// Compare only finds out what would change.
	Compare bool
}

// A Download fetches files from a host. It writes nothing outside Dest.
type Download struct {
	// Sources may hold globs and start with ~/.
	Sources []string
	// Dest is a directory, which is made if it ends in a slash, or else the new
	// name of a single source.
	Dest      string
	Recursive bool
	// Compare only finds out what would change.
	Compare bool
}

// A Transfer is what a copy did, or would do, for one host.
type Transfer struct {
	Files   int   // looked at
	Changed int   // files and directories that were made or altered
	Bytes   int64 // moved
}

// A Copier moves files. It is safe for concurrent use. Errors are as for [Runner].
type Copier interface {
	// Uploader reads and checks the sources once, and returns what sends them.
	Uploader(ctx context.Context, u Upload) (func(context.Context, Target) (Transfer, error), error)
	// Download fetches from one host.
	Download(ctx context.Context, t Target, d Download) (Transfer, error)
}

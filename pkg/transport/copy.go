package transport

import (
	"context"
	"io/fs"
	"regexp"
	"strings"
	"time"
	"unicode"

	"github.com/clusterctl/clusterctl/pkg/fault"
)

// DefaultStallTimeout is how long a transfer may stand still, unless its request says otherwise.
const DefaultStallTimeout = 5 * time.Minute

// A HardLinkError refuses to replace a file that has other names, since those
// would keep the old content. InPlace writes such a file.
type HardLinkError struct{ Path string }

func (e *HardLinkError) Error() string {
	return e.Path + " is untouched: it has other hard links, which would keep the old content"
}

// An Upload sends local files to a host. Each file appears whole or not at all.
// A file that is replaced keeps its owner, mode, ACL and SELinux label.
//
// A symbolic link that Sources names is followed. One within a directory is kept as a link.
type Upload struct {
	// Sources are local files or directories.
	Sources []string
	// Dest is a directory, or the new name of a single source. It may start with ~/.
	Dest string
	// DestOf, if set, gives each host a destination of its own, by the name of its target.
	// The sources are still read once. Dest must be one of these destinations.
	DestOf func(name string) string
	// Recursive allows directories as sources.
	Recursive bool
	// InPlace writes into existing files, where they cannot be replaced.
	InPlace bool
	// Mode, if not nil, replaces the mode of the source or of the old file.
	Mode *fs.FileMode
	// Owner is USER, USER:GROUP or :GROUP. Empty leaves the owner alone.
	Owner string
	// Compare only finds out what would change.
	Compare bool
	// Diff adds a [Change.Diff] to what Compare finds.
	Diff bool
	// StallTimeout ends a transfer in which nothing has moved for that long.
	// Zero is [DefaultStallTimeout].
	StallTimeout time.Duration
}

// A Download fetches files from a host. It writes nothing outside Dest.
//
// Within a directory, a symbolic link to a file is fetched as that file, and any
// other link is kept if it stays in the directory. What cannot be kept, such as a
// named pipe or a link that leads out, is an error once all the rest is fetched.
type Download struct {
	// Sources may hold globs and start with ~/.
	Sources []string
	// Dest is a directory, which is made if it ends in a slash, or else the new
	// name of a single source.
	Dest string
	// Recursive allows directories as sources.
	Recursive bool
	// InPlace writes into existing files once their content has arrived, which keeps their hard links.
	InPlace bool
	// Compare only finds out what would change.
	Compare bool
	// Diff adds a [Change.Diff] to what Compare finds.
	Diff bool
	// MakeParents makes the directories above Dest, if they are missing.
	MakeParents bool
	// StallTimeout is as for [Upload].
	StallTimeout time.Duration
}

// A Transfer is what a copy did, or would do, for one host.
type Transfer struct {
	Files   int   // looked at
	Changed int   // files and directories that were made or altered
	Bytes   int64 // moved
	// Changes names what a comparison has found, in the order of the paths, up to [MaxChanges].
	Changes []Change
}

// A Copier moves files. It is safe for concurrent use. Errors are as for [Runner].
type Copier interface {
	// Uploader reads and checks the sources once, and returns the function that sends them to a host.
	Uploader(ctx context.Context, u Upload) (func(context.Context, Target) (Transfer, error), error)
	// Download fetches from one host.
	Download(ctx context.Context, t Target, d Download) (Transfer, error)
}

// Check refuses what is wrong whatever the files are.
func (u Upload) Check() error {
	if len(u.Sources) == 0 {
		return fault.Errorf(fault.Usage, "there is nothing to upload")
	}
	if u.Owner != "" && !isOwner(u.Owner) {
		return fault.Errorf(fault.Usage, "the owner %q is not USER, USER:GROUP or :GROUP", u.Owner)
	}
	if strings.ContainsAny(u.Dest, "*?[") {
		return fault.Errorf(fault.Usage, "the destination %q is a pattern; name one file or directory", u.Dest)
	}
	return checkRemotePath(u.Dest)
}

// isOwner reports whether the text is USER, USER:GROUP or :GROUP.
func isOwner(text string) bool {
	user, group, hasGroup := strings.Cut(text, ":")
	if !hasGroup {
		return CheckUser(user) == nil
	}
	if user != "" && CheckUser(user) != nil {
		return false
	}
	return CheckUser(group) == nil
}

// Check refuses what is wrong for that many hosts, whatever the files are.
func (d Download) Check(hosts int) error {
	if len(d.Sources) == 0 || d.Dest == "" {
		return fault.Errorf(fault.Usage, "a download needs a source and a destination")
	}
	if hosts > 1 && !strings.HasSuffix(d.Dest, "/") {
		return fault.Errorf(fault.Usage, "a download from several nodes needs a directory: write %s/", d.Dest)
	}
	for _, source := range d.Sources {
		if err := checkRemotePath(source); err != nil {
			return err
		}
	}
	return nil
}

var braceExpansion = regexp.MustCompile(`\{[^{}]*(,|\.\.)[^{}]*\}`)

// checkRemotePath refuses a path that looks as if it were meant for a shell, since no
// shell will read it.
func checkRemotePath(path string) error {
	if path == "" {
		return fault.Errorf(fault.Usage, "the remote path is empty")
	}
	for _, r := range path {
		if unicode.IsSpace(r) || unicode.IsControl(r) || strings.ContainsRune("'\"`\\$;&|<>()", r) {
			return fault.Errorf(fault.Usage,
				"the remote path %q holds %q; white space, quotes and shell syntax are not allowed there", path, r)
		}
	}
	if braceExpansion.MatchString(path) {
		return fault.Errorf(fault.Usage, "the remote path %q holds a list in braces, which is shell syntax; write each path out", path)
	}
	isOwnHome := path == "~" || strings.HasPrefix(path, "~/")
	if path[0] == '~' && !isOwnHome {
		return fault.Errorf(fault.Usage, "the remote path %q names another account's home; write it out in full", path)
	}
	return nil
}

package statefile

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/clusterctl/clusterctl/pkg/internal/account"
)

// DefaultPatience is how long a [Shared] waits for its file system, unless it is told otherwise.
const DefaultPatience = 5 * time.Second

var (
	// ErrUnsafe marks the refusal of a shared directory that others can write. It is a usage
	// error, and callers stop on it. After any other error of a [Shared], work that may be a
	// rescue should go on with private state, and say so.
	ErrUnsafe = errors.New("the shared directory is unsafe")
	// ErrMissing says that the top of a shared directory does not exist, as when a file system
	// is not mounted. A top that is empty, and not both setgid and writable by its group, is taken
	// for a bare mount point. The error is not [fs.ErrNotExist], which is kept for the files within.
	ErrMissing = errors.New("does not exist")
	// ErrHung says that the file system did not answer in time. A write that ends with it may
	// still happen later.
	ErrHung = errors.New("does not answer")
)

// A Shared is a directory in which the accounts of one Unix group keep state together, on
// one machine or over NFS. It is safe for concurrent use. Its rules are:
//
//   - A file is written only by the account that made it, and on one machine. There are three
//     ways to write: [Shared.Append] for records that readers merge, [Shared.Create] and
//     [Shared.Replace] for whole files, and [Shared.CreateLog] for the journal of one process.
//   - Files get the top directory's group and mode 0640, and directories 2770, whatever the
//     umask. The top directory is never made, and the others are made by the first write.
//   - A directory that others can write is refused with [ErrUnsafe].
//   - Below the top no link is followed, and only regular files are read.
//   - The author of a file is its owner: see [SharedFile.Author]. So a file that another
//     account could have written is not read.
//   - No call waits long for a file system that hangs: see [ErrHung]. While one call is stuck,
//     all others fail at once.
//
// Any member of the group can remove or replace any file, but not in another's name. What a
// file holds was written by someone else, so bound it, check it and escape it.
type Shared struct {
	top *sharedTop
	// below are the names that lead from the top to this directory.
	below []string
}

// sharedTop is what all directories of one tree have in common.
type sharedTop struct {
	path     string
	patience time.Duration
	// stuck counts the calls that have timed out and not yet returned.
	stuck atomic.Int32
}

// NewShared returns the shared directory at a path, without touching it. A patience of zero
// means [DefaultPatience].
func NewShared(path string, patience time.Duration) *Shared {
	return &Shared{top: &sharedTop{path: path, patience: cmp.Or(patience, DefaultPatience)}}
}

// Sub returns a directory within s, without touching it. Each kind of state has its own. If s
// is nil, so is the result.
func (s *Shared) Sub(name string) *Shared {
	if s == nil {
		return nil
	}
	return &Shared{top: s.top, below: append(slices.Clone(s.below), name)}
}

// Path returns the path of the directory, or of a name in it. It is for messages: opening the
// path directly would bypass the rules.
func (s *Shared) Path(name ...string) string {
	return filepath.Join(slices.Concat([]string{s.top.path}, s.below, name)...)
}

// A SharedFile describes an entry of a [Shared].
type SharedFile struct {
	Name  string
	UID   int
	Size  int64
	IsDir bool
	// ModTime is by the file server's clock.
	ModTime time.Time
}

// Owner returns the name of the account that owns the file, or its id if it has no name.
func (f SharedFile) Owner() string { return account.UserName(f.UID) }

// Author returns who wrote the file, given the text of [Operator] that the writer stored in
// it. The account is always the file's owner. Only the person behind sudo is taken from the
// stored text, so nobody can write in another account's name.
func (f SharedFile) Author(stored string) string {
	person, _, usedSudo := strings.Cut(stored, sudoSeparator)
	if !usedSudo {
		return f.Owner()
	}
	return joinOperator(person, f.Owner())
}

const sudoSeparator = " as "

// Operator names the person at work, given the value of SUDO_USER. That is this process's
// account, or under sudo a text such as "ada as root".
func Operator(sudoUser string) string {
	return joinOperator(sudoUser, account.UserName(os.Geteuid()))
}

// IsOperator reports whether a text of [Operator] is name, or has it as its person or its account.
func IsOperator(operator, name string) bool {
	person, owner, _ := strings.Cut(operator, sudoSeparator)
	return name == operator || name == person || name == owner
}

func joinOperator(person, owner string) string {
	const longestName = 64
	if person == "" || person == owner || len(person) > longestName || strings.ContainsFunc(person, isOddInName) {
		return owner
	}
	return person + sudoSeparator + owner
}

// isOddInName reports whether r is a space or a control character, with which a person's name
// could push the owner's out of sight.
func isOddInName(r rune) bool { return r <= ' ' || (r >= 0x7f && r <= 0xa0) }

// await returns the result of work, which uses the file system. If that takes too long or
// ctx ends, await returns and leaves work running. Should work then succeed after all, its
// result goes to discard, which may be nil.
func await[T any](ctx context.Context, top *sharedTop, work func() (T, error), discard func(T)) (T, error) {
	var none T
	if ctx.Err() != nil {
		return none, context.Cause(ctx)
	}
	if top.stuck.Load() > 0 {
		return none, top.hungError()
	}
	var result T
	done := make(chan error, 1)
	go func() {
		var err error
		result, err = work()
		done <- err
	}()
	awaitLateEnd := func() {
		if <-done == nil && discard != nil {
			discard(result)
		}
	}
	// The wait has parts, so that a stop of this process, as by Ctrl-Z, uses up only one of them.
	const parts = 4
	for range parts {
		select {
		case err := <-done:
			return result, err
		case <-ctx.Done():
			go awaitLateEnd()
			return none, context.Cause(ctx)
		case <-time.After(top.patience / parts):
		}
	}
	top.stuck.Add(1)
	go func() {
		awaitLateEnd()
		top.stuck.Add(-1)
	}()
	return none, top.hungError()
}

// run is [await] for work that has no result.
func (t *sharedTop) run(ctx context.Context, work func() error) error {
	_, err := await(ctx, t, func() (struct{}, error) { return struct{}{}, work() }, nil)
	return err
}

// close calls a function that closes a file, which can hang too. The function is called even
// while the file system is known to hang, but then nobody waits for it.
func (t *sharedTop) close(closeFile func() error) error {
	done := make(chan error, 1)
	go func() { done <- closeFile() }()
	return t.run(context.Background(), func() error { return <-done })
}

func (t *sharedTop) hungError() error {
	return fmt.Errorf("%s %w within %v", t.path, ErrHung, t.patience)
}

// checkName refuses a name that could lead out of its directory, or be taken for a temporary file.
func checkName(name string) error {
	if name == "" || name[0] == '.' || strings.ContainsAny(name, "/\x00") {
		return fmt.Errorf("%q cannot name a shared file: %w", name, fs.ErrInvalid)
	}
	return nil
}

package links

import (
	"context"
	"errors"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/clusterctl/clusterctl/pkg/fault"
	"github.com/clusterctl/clusterctl/pkg/transport"
)

// A kind says what a path leads to, once links are followed. The values are those of statScript,
// which prints "o" for anything else, such as a directory that cannot be entered.
type kind string

const (
	absent      kind = "-"
	regularFile kind = "f"
	readOnlyDir kind = "d"
	writableDir kind = "w"
)

// An Entry is what was found at a path.
type Entry struct {
	// Target is where the path leads, if the path is a symbolic link. After [Host.StatResolved]
	// it is the real path, whether or not the path is a link.
	Target string
	// Linked is when the link was made, or zero if the host cannot tell. The host measures the
	// link's age, so a difference between its clock and ours does not matter.
	Linked time.Time

	kind kind
}

// IsFile reports whether the path leads to a regular file.
func (e Entry) IsFile() bool { return e.kind == regularFile }

// IsDangling reports whether the path is a link that leads to no regular file.
func (e Entry) IsDangling() bool { return e.Target != "" && !e.IsFile() }

// A Listing holds the entries of some paths on one host.
type Listing struct {
	hostname string
	entries  map[string]Entry
}

// Entry returns what was found at a path. It is zero for a path that was not looked at.
func (l Listing) Entry(path string) Entry { return l.entries[path] }

// ErrNoDirectory marks the error about a directory that does not exist.
var ErrNoDirectory = errors.New("no such directory")

// CheckReadable refuses a directory whose links cannot be read. The error names the setting
// that gives the directory.
func (l Listing) CheckReadable(dir, setting string) error {
	kind := l.entries[dir].kind
	if kind == readOnlyDir || kind == writableDir {
		return nil
	}
	err := fault.Errorf(fault.Usage, "%s on %s is not a directory that can be entered; check %s",
		dir, l.hostname, setting)
	if kind == absent {
		return fault.Mark(err, ErrNoDirectory)
	}
	return err
}

// CheckWritable is [Listing.CheckReadable] for a directory whose links are to be changed.
func (l Listing) CheckWritable(dir, setting string) error {
	if l.entries[dir].kind == readOnlyDir {
		return fault.Errorf(fault.Usage, "%s on %s cannot be written; give the role another user, or sudo: true",
			dir, l.hostname)
	}
	return l.CheckReadable(dir, setting)
}

// CheckLink refuses a path that exists and is not a link, so that nobody's file is replaced.
func (l Listing) CheckLink(path string) error {
	entry := l.entries[path]
	if entry.kind != absent && entry.Target == "" {
		return fault.Errorf(fault.Usage, "%s on %s is not a symbolic link; move it away", path, l.hostname)
	}
	return nil
}

// statScript prints three fields for each path on stdin: its kind, its target, and the time at
// which the link was made. The last field of all is the time on the host. Only a link costs
// processes, unless $1 is -f, which resolves every path.
const statScript = `while IFS= read -r p; do
	kind=- to= made=
	if [ -f "$p" ]; then kind=f
	elif [ -d "$p" ] && [ -x "$p" ]; then kind=d; if [ -w "$p" ]; then kind=w; fi
	elif [ -e "$p" ]; then kind=o; fi
	if [ -L "$p" ] || [ -n "$1" ]; then to=$(readlink $1 "$p"); fi
	if [ -L "$p" ]; then made=$(stat -c %Y "$p" 2>/dev/null); fi
	printf '%s\0%s\0%s\0' "$kind" "$to" "$made"
done
printf '%s' "$(date +%s)"`

const fieldsPerPath = 3

// Stat looks at absolute paths.
func (h Host) Stat(ctx context.Context, paths ...string) (Listing, error) {
	return h.stat(ctx, transport.Script(statScript), paths)
}

// StatResolved is [Host.Stat] that also finds the real path of each path.
func (h Host) StatResolved(ctx context.Context, paths ...string) (Listing, error) {
	return h.stat(ctx, transport.Script(statScript, "-f"), paths)
}

func (h Host) stat(ctx context.Context, script transport.Command, paths []string) (Listing, error) {
	paths = slices.Sorted(slices.Values(paths))
	paths = slices.Compact(paths)
	for _, path := range paths {
		if err := CheckPath(path); err != nil {
			return Listing{}, err
		}
	}
	script.Stdin = strings.NewReader(strings.Join(paths, "\n") + "\n")
	out, err := h.Output(ctx, "readlink", script)
	if err != nil {
		return Listing{}, err
	}
	return parseListing(h.Target.Hostname(), paths, out)
}

// parseListing reads what statScript has printed for the paths.
func parseListing(hostname string, paths []string, out string) (Listing, error) {
	fields := strings.Split(out, "\x00")
	if len(fields) != fieldsPerPath*len(paths)+1 {
		answered := len(fields) / fieldsPerPath
		return Listing{}, fault.Errorf(fault.Unreachable, "%s answered for %d of %d paths",
			hostname, answered, len(paths))
	}
	hostNow := fields[len(fields)-1]
	entries := make(map[string]Entry, len(paths))
	for i, path := range paths {
		own := fields[fieldsPerPath*i:]
		entries[path] = Entry{
			kind:   kind(own[0]),
			Target: own[1],
			Linked: localTime(own[2], hostNow),
		}
	}
	return Listing{hostname: hostname, entries: entries}, nil
}

// localTime converts a moment on a host's clock to this machine's clock. Both arguments are seconds
// since 1970 on the host. The result is zero if either is missing.
func localTime(moment, hostNow string) time.Time {
	then, err := strconv.ParseInt(moment, 10, 64)
	if err != nil {
		return time.Time{}
	}
	now, err := strconv.ParseInt(hostNow, 10, 64)
	if err != nil {
		return time.Time{}
	}
	age := time.Duration(max(now-then, 0)) * time.Second
	return time.Now().Add(-age)
}

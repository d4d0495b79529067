package secrets

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"
	"time"

	"github.com/clusterctl/clusterctl/pkg/fault"
	"github.com/clusterctl/clusterctl/pkg/internal/staging"
	"github.com/clusterctl/clusterctl/pkg/internal/stalled"
	"github.com/clusterctl/clusterctl/pkg/transport"
)

// A File is a secret and its place on a node.
type File struct {
	Content Value
	// Path starts with a slash. Missing directories are made with mode 0755.
	Path string
	// Mode is as for chmod, such as 0o400.
	Mode uint32
	// Owner and Group are names or numbers. If empty they are those of a new file.
	Owner, Group string
}

// A Placement is what came of one file on one node.
type Placement struct {
	Path string
	// Changed is false if content, mode and owner were right already.
	Changed bool
	Err     error
}

// A Delivery puts secrets on nodes. A file appears whole, with its mode and owner,
// or the old one stays. Content travels on stdin alone. A Delivery asks nobody and
// knows no protected hosts, and is safe for concurrent use.
type Delivery struct {
	Runner transport.Runner
	// Target says how to reach a node, and Files what it gets.
	Target func(node string) transport.Target
	Files  func(node string) []File
	// Timeout ends the work on one node. Zero is none.
	Timeout time.Duration
	// StallTimeout ends the work on a node that has shown no progress for that long.
	// Zero is [transport.DefaultStallTimeout].
	StallTimeout time.Duration
}

// placeScript takes the path, mode, owner and group of each file as arguments, and
// on stdin a line with its size and digest, and then its content. It prints any
// complaints, and then a verdict, for each; an empty line shows progress. Of the programs that can read a part of
// a pipe, only dd never reads ahead. It works inside a directory of its own, since the
// owner of the one around could swap a file there for a link before root's chown.
const placeScript = `exec 2>&1
umask 022
action=$1 tmp=
shift
trap '[ -z "$tmp" ] || rm -rf "$tmp"' EXIT
trap 'exit 1' HUP INT PIPE TERM
receive() {
	while [ "$left" -gt 0 ]; do
		got=$(dd bs=$((left < 65536 ? left : 65536)) count=1 2>/dev/null | tee -a "$1" | wc -c)
		[ $got -gt 0 ] || exit 1
		left=$((left - got))
		echo
	done
}
holds() { [ "$(sha256sum <"$1")" = "$digest  -" ]; }
has() { case " $(stat -c "$2" "$1") " in *" $3 "*) ;; *) false ;; esac; }
right() {
	[ -f "$1" ] && [ ! -L "$1" ] && [ -r "$1" ] && has "$1" %a "$2" && has "$1" '%U %u' "${3:-$(id -u)}" &&
		{ [ -z "$4" ] || has "$1" '%G %g' "$4"; } && holds "$1"
}
place() {
	if [ -e "$1" ] && [ ! -f "$1" ]; then echo 'it is not a regular file'; return 1; fi
	if [ -f "$1" ] && [ ! -L "$1" ] && [ "$(stat -c %h "$1")" -gt 1 ]; then
		echo 'it has other hard links, which would keep the old content; remove it or them'
		return 1
	fi
	[ "$action" = push ] || return 0
	mkdir -p "${1%/*}/" && tmp=$(mktemp -d "${1%/*}/$stage_template") && cd "$tmp" || return
	has . %u "$(id -u)" && { has . %a 700 || has . %a 2700; } || { echo 'no private directory can be made beside it'; return 1; }
	(umask 077 && : >part) || return
	receive part
	holds part || { echo 'it did not arrive whole'; return 1; }
	if command -v sync >/dev/null; then sync part || return; fi
	{ [ -z "$3$4" ] || chown -- "$3${4:+:$4}" part; } && chmod "$2" part || return
	mv -f part "$1" || return
	sync "${1%/*}/" 2>/dev/null
	restorecon "$1" >/dev/null 2>&1 || true
}
while [ $# -gt 0 ]; do
	read -r left digest || exit 1
	[ "$action" != push ] || sweep "${1%/*}"
	if right "$@"; then verdict=unchanged; elif place "$@"; then verdict=changed; else verdict=failed; fi
	cd /
	[ -z "$tmp" ] || rm -rf "$tmp"
	tmp=
	echo "=$verdict"
	receive /dev/null
	shift 4
done`

// Push sends a node its files in one command, and returns a placement for each. A
// file that fails does not hold up the others. The error is that of the command, or
// else joins those of the files.
func (d Delivery) Push(ctx context.Context, node string) ([]Placement, error) {
	return d.run(ctx, node, "push")
}

// Compare returns what [Delivery.Push] would change. It sends digests, and no content.
func (d Delivery) Compare(ctx context.Context, node string) ([]Placement, error) {
	return d.run(ctx, node, "compare")
}

func (d Delivery) run(ctx context.Context, node, action string) ([]Placement, error) {
	if d.Target == nil || d.Files == nil {
		return nil, fault.Errorf(fault.Usage, "a delivery needs Target and Files")
	}
	files := d.Files(node)
	if len(files) == 0 {
		return nil, nil
	}
	args := []string{action}
	input := []io.Reader{}
	for _, file := range files {
		if !strings.HasPrefix(file.Path, "/") || strings.HasSuffix(file.Path, "/") {
			return nil, fault.Mark(fault.Errorf(fault.Usage, "%q is not the full path of a file", file.Path), fault.ErrNotSent)
		}
		args = append(args, file.Path, strconv.FormatUint(uint64(file.Mode), 8), file.Owner, file.Group)
		content := file.Content.Reveal()
		digest := sha256.New()
		_, _ = io.WriteString(digest, content)
		if action != "push" {
			content = ""
		}
		input = append(input, strings.NewReader(fmt.Sprintf("%d %x\n", len(content), digest.Sum(nil))), strings.NewReader(content))
	}
	command := transport.Script(staging.Script+placeScript, args...)
	command.Stdin = io.MultiReader(input...)
	command.Timeout = d.Timeout

	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	watch := stalled.NewWatch(d.StallTimeout, cancel)
	defer watch.Stop()
	var runner transport.Runner // Output refuses a nil one
	if d.Runner != nil {
		runner = watchedRunner{Runner: d.Runner, watch: watch}
	}
	output, err := transport.Output(ctx, runner, d.Target(node), action+" secrets", command)
	return placements(files, string(output), err)
}

// watchedRunner counts a command's output as progress.
type watchedRunner struct {
	transport.Runner
	watch *stalled.Watch
}

func (r watchedRunner) Run(ctx context.Context, t transport.Target, c transport.Command) (int, error) {
	c.Stdout = io.MultiWriter(r.watch, c.Stdout)
	return r.Runner.Run(ctx, t, c)
}

func placements(files []File, output string, commandErr error) ([]Placement, error) {
	var placed []Placement
	var said []string
	var problems []error
	for line := range strings.Lines(output) {
		line = strings.TrimSpace(line)
		if line == "" {
			continue
		}
		if line != "=changed" && line != "=unchanged" && line != "=failed" || len(placed) == len(files) {
			said = append(said, line)
			continue
		}
		p := Placement{Path: files[len(placed)].Path, Changed: line == "=changed"}
		if line == "=failed" {
			p.Err = refusedFile(strings.Join(said, "; "))
			problems = append(problems, fmt.Errorf("%s: %w", p.Path, p.Err))
		}
		placed = append(placed, p)
		said = nil
	}
	if len(placed) == len(files) {
		return placed, errors.Join(problems...)
	}
	if exit, ok := errors.AsType[*transport.ExitError](commandErr); ok {
		exit.Said = cmp.Or(strings.Join(said, "\n"), "the transfer was cut short")
	}
	commandErr = cmp.Or(commandErr, errors.New("the node did not say what became of it"))
	for _, file := range files[len(placed):] {
		placed = append(placed, Placement{Path: file.Path, Err: commandErr})
	}
	return placed, errors.Join(append(problems, commandErr)...)
}

func refusedFile(said string) error {
	if strings.Contains(strings.ToLower(said), "permission denied") || strings.Contains(strings.ToLower(said), "not permitted") {
		said += "; try --sudo"
	}
	return fault.Errorf(fault.Failed, "%s", cmp.Or(said, "no reason was given"))
}

package secrets

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"

	"github.com/clusterctl/clusterctl/pkg/fault"
	"github.com/clusterctl/clusterctl/pkg/internal/staging"
	"github.com/clusterctl/clusterctl/pkg/transport"
)

// placeScript puts files in place on a node. Its arguments are the action, and then the
// path, mode, owner and group of each file. On stdin it reads, for each file, a line
// with the size and the digest, and then the content. For each file it prints any
// complaints, and then a verdict such as =changed. An empty line shows progress.
//
// The script reads with dd, which alone never reads ahead in a pipe. It works inside a
// directory of its own, since the owner of the target's directory could otherwise swap
// the file for a link before root's chown.
//
// Its functions are:
//
//	receive FILE                 appends the $left bytes that remain of the content to FILE
//	holds FILE                   tests that FILE has the wanted digest
//	has FILE FORMAT WORD         tests that stat prints WORD for FILE
//	right PATH MODE OWNER GROUP  tests that the file needs no change
//	place PATH MODE OWNER GROUP  checks that the file can be replaced, and for a push does so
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

// placeCommand returns the command that runs placeScript for the files.
func placeCommand(act action, files []File) (transport.Command, error) {
	args := []string{string(act)}
	var input []io.Reader
	for _, file := range files {
		if !strings.HasPrefix(file.Path, "/") || strings.HasSuffix(file.Path, "/") {
			return transport.Command{}, fault.Errorf(fault.Usage, "%q is not the full path of a file", file.Path)
		}
		mode := strconv.FormatUint(uint64(file.Mode), 8)
		args = append(args, file.Path, mode, file.Owner, file.Group)

		content := file.Content.Reveal()
		digest := sha256.New()
		_, _ = io.WriteString(digest, content) // a hash never fails
		if act == compare {
			content = ""
		}
		header := fmt.Sprintf("%d %x\n", len(content), digest.Sum(nil))
		input = append(input, strings.NewReader(header), strings.NewReader(content))
	}
	command := transport.Script(staging.Script+placeScript, args...)
	command.Stdin = io.MultiReader(input...)
	return command, nil
}

// placements reads the output of placeScript, and returns a placement for each file.
// The files for which the output has no verdict fail with the command's error.
func placements(files []File, output string, commandErr error) ([]Placement, error) {
	var placed []Placement
	var complaints []string // since the last verdict
	var errs []error
	for line := range strings.Lines(output) {
		line = strings.TrimSpace(line)
		if line == "" {
			continue
		}
		isVerdict := line == "=changed" || line == "=unchanged" || line == "=failed"
		if !isVerdict || len(placed) == len(files) {
			complaints = append(complaints, line)
			continue
		}
		p := Placement{Path: files[len(placed)].Path, Changed: line == "=changed"}
		if line == "=failed" {
			p.Err = refusedFile(strings.Join(complaints, "; "))
			errs = append(errs, fmt.Errorf("%s: %w", p.Path, p.Err))
		}
		placed = append(placed, p)
		complaints = nil
	}
	if len(placed) == len(files) {
		return placed, errors.Join(errs...)
	}

	if commandErr == nil {
		commandErr = errors.New("the node did not say what became of it")
	}
	if exit, ok := errors.AsType[*transport.ExitError](commandErr); ok {
		exit.Said = cmp.Or(strings.Join(complaints, "\n"), "the transfer was cut short")
	}
	for _, file := range files[len(placed):] {
		placed = append(placed, Placement{Path: file.Path, Err: commandErr})
	}
	errs = append(errs, commandErr)
	return placed, errors.Join(errs...)
}

// ErrNoPermission marks the error of a file that the account on the node may not write,
// or may not give its owner.
var ErrNoPermission = errors.New("no permission on the node")

// refusedFile returns the error of a file, from what the node said about it.
func refusedFile(said string) error {
	err := fault.Errorf(fault.Failed, "%s", cmp.Or(said, "no reason was given"))
	lower := strings.ToLower(said)
	if strings.Contains(lower, "permission denied") || strings.Contains(lower, "not permitted") {
		return fault.Mark(err, ErrNoPermission)
	}
	return err
}

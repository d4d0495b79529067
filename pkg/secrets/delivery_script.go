package secrets

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"github.com/clusterctl/clusterctl/pkg/fault"
	"github.com/clusterctl/clusterctl/pkg/transport"
)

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

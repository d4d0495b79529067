# Puts in place what Sources.WriteStream sends. Needs the GNU core utilities.
dest=$1 roots=$2 compare=$3 inplace=$4 mode=$5 user=$6 group=$7
files=0 changed=0 bytes=0 stage=
trap '[ -z "$stage" ] || rm -rf -- "$stage"' EXIT
trap 'exit 1' HUP INT PIPE TERM
fail() { printf '%s\n' "$*" >&2; exit 1; }
id_of() {
	case $2 in
	*[!0-9]*) getent "$1" "$2" | cut -d: -f3 | grep . || fail "the host has no $1 entry for $2" ;;
	*) echo "$2" ;;
	esac
}
digest() { sha256sum <"$1" | cut -c-64; }

# settle sets the owner first, since that clears setuid bits.
settle() {
	now=$(stat -c %u:%g -- "$1") || exit
	to=${uid:-${now%:*}}:${gid:-${now#*:}}
	[ "$to" = "$now" ] || chown -- "$to" "$1" || exit
	[ -z "$2" ] || chmod -- "$2" "$1" || exit
}

directory() {
	[ ! -d "$path" ] || return 0
	[ ! -e "$path" ] || fail "$path on the host is another kind of file"
	changed=$((changed + 1))
	[ -n "$compare" ] || { mkdir -m "$perm" -- "$path" || exit; settle "$path" ''; }
}

regular() {
	files=$((files + 1)) old= want=${mode:-$perm}
	if [ -e "$path" ]; then
		[ -f "$path" ] || fail "$path on the host is another kind of file"
		old=$(stat -c '%a %u %g %s' -- "$path") || exit
		set -- $old
		want=${mode:-$1}
		if [ "$4" = "$size" ] && [ "$(digest "$path")" = "$sum" ]; then
			[ -n "$compare" ] || head -c "$size" >/dev/null
			[ "$want ${uid:-$2} ${gid:-$3}" != "$1 $2 $3" ] || return 0
			changed=$((changed + 1))
			[ -n "$compare" ] || settle "$path" "$want"
			return
		fi
	fi
	changed=$((changed + 1)) bytes=$((bytes + size))
	[ -z "$compare" ] || return 0
	beside=${path%/*}
	[ -z "$old" ] || [ -z "$inplace" ] || beside=${TMPDIR:-/var/tmp}
	stage=$(mktemp -d -- "$beside/.clusterctl-XXXXXXXX") && head -c "$size" >"$stage/new" || exit
	[ "$(digest "$stage/new")" = "$sum" ] || fail "$path did not arrive whole, or changed while it was sent"
	if [ -n "$old" ] && [ -n "$inplace" ]; then
		cat -- "$stage/new" >"$path" && settle "$path" "$want" || exit
	else
		[ -z "$old" ] || cp --attributes-only --preserve="mode,ownership,xattr$label" -- "$path" "$stage/new" || exit
		settle "$stage/new" "$want"
		mv -fT -- "$stage/new" "$path" || fail "cannot replace $path; if it is a mount point, use --in-place"
	fi
	rm -rf -- "$stage"
	stage=
}

uid=$(id_of passwd "$user") && gid=$(id_of group "$group") || exit
label=
[ ! -e /sys/fs/selinux/enforce ] || label=,context
case $dest in '~' | '~/'*) dest=.${dest#?} ;; esac
into=
[ ! -d "$dest" ] || into=1
while read -r kind perm size sum top below; do
	[ "$kind" != end ] || { echo "$files $changed $bytes"; exit; }
	[ -n "$into" ] || case $roots:$kind:$below:$dest in
	1:file::*/) fail "$dest is not a directory on the host" ;;
	1:*) ;;
	*) fail "$dest is not a directory on the host" ;;
	esac
	[ -n "$into" ] && top=/$top || top=
	# The dots keep newlines at the end of a name.
	path=$(printf '%s%b.' "${dest%/}" "$top$below")
	path=$(readlink -m -- "${path%.}" && echo .) || exit
	path=${path%??}
	[ -n "$below" ] || [ -d "${path%/*}/" ] || fail "cannot write into ${path%/*}: no such directory"
	if [ "$kind" = file ]; then regular; else directory; fi
done
fail 'the transfer was cut off'

# Puts in place what Sources.WriteStream sends. Needs the GNU core utilities.
dest=$1 roots=$2 compare=$3 inplace=$4 mode=$5 user=$6 group=$7 dest_is_new=$8
files=0 changed=0 bytes=0 stage= swept=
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
	# On a shared file system, another node may make the directory at any moment.
	[ ! -e "$path" ] || [ -d "$path" ] || fail "$path on the host is another kind of file"
	changed=$((changed + 1))
	[ -z "$compare" ] || return 0
	mkdir -m "$perm" -- "$path" || [ -d "$path" ] || exit
	settle "$path" ''
}

# inherit can fail for a moment, when another node replaces the old file.
inherit() { cp --attributes-only --preserve="mode,ownership,xattr$label" -- "$path" "$stage/new"; }

regular() {
	files=$((files + 1)) old= want=${mode:-$perm}
	if [ -e "$path" ]; then
		[ -f "$path" ] || fail "$path on the host is another kind of file"
		old=$(stat -c '%a %u %g %s %h' -- "$path") || exit
		set -- $old
		want=${mode:-$1}
		if [ "$4" = "$size" ] && [ "$(digest "$path")" = "$sum" ]; then
			[ -n "$compare" ] || head -c "$size" >/dev/null
			[ "$want ${uid:-$2} ${gid:-$3}" != "$1 $2 $3" ] || return 0
			changed=$((changed + 1))
			[ -n "$compare" ] || settle "$path" "$want"
			return
		fi
		[ "$5" -le 1 ] || [ -n "$inplace" ] || { printf '%s\n' "$path" >&2; exit 3; }
	fi
	changed=$((changed + 1)) bytes=$((bytes + size))
	[ -z "$compare" ] || return 0
	beside=${path%/*}
	if [ -n "$old" ] && [ -n "$inplace" ]; then
		beside=${TMPDIR:-/var/tmp}
		sweep "$beside"
	fi
	stage=$(mktemp -d -- "$beside/$stage_template") && head -c "$size" >"$stage/new" || exit
	[ "$(digest "$stage/new")" = "$sum" ] || fail "$path did not arrive whole, or changed while it was sent"
	if [ -n "$old" ] && [ -n "$inplace" ]; then
		cat -- "$stage/new" >"$path" && settle "$path" "$want" || exit
		sync -- "$path" 2>/dev/null # not every file can be flushed
	else
		sync -- "$stage/new" || exit
		[ -z "$old" ] || inherit || inherit || inherit || exit
		settle "$stage/new" "$want"
		mv -fT -- "$stage/new" "$path" || fail "cannot replace $path; if it is a mount point, use --in-place"
		sync -- "$beside/" 2>/dev/null
	fi
	rm -rf -- "$stage"
	stage=
}

uid=$(id_of passwd "$user") && gid=$(id_of group "$group") || exit
label=
[ ! -e /sys/fs/selinux/enforce ] || label=,context
case $dest in '~' | '~/'*) dest=.${dest#?} ;; esac
into=
[ -n "$dest_is_new" ] || [ ! -d "$dest" ] || into=1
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
	if [ -z "$compare" ] && [ "${path%/*}/" != "$swept" ]; then
		swept=${path%/*}/
		sweep "$swept"
	fi
	if [ "$kind" = file ]; then regular; else directory; fi
done
fail 'the transfer was cut off'

# Puts in place what Sources.WriteStream sends. Needs the GNU core utilities.
#
# Each line of stdin is KIND PERM SIZE SUM TOP BELOW, and a file's content follows its
# line. A link has its target in the place of SUM. A comparison prints a line for each change.
# After the line "end", the script prints its three counts. A switch is on if it
# is not empty. Sources.Receiver gives the arguments, and ReceiverError reads the exit status.
dest=$1
roots=$2
compare=$3
in_place=$4
mode=$5
user=$6
group=$7
dest_is_new=$8
diff=$9

files=0
changed=0
bytes=0
number=0 # of the current line
old_bytes=0 # that have been printed for diffs
stage=
swept=
linked= # a word DEVICE:INODE=SUM for each file so far that has other hard links
to_restrict= # a line PERM TOP BELOW for each directory that was made more open, children before their parents
newline='
'

trap '[ -z "$stage" ] || rm -rf -- "$stage"' EXIT
trap 'exit 1' HUP INT PIPE TERM

# fail prints the message $1, and exits with the status $2 or else 1.
fail() {
	printf '%s\n' "$1" >&2
	exit "${2:-1}"
}

# id_of prints the number that the name $2 has in the database $1.
id_of() {
	case $2 in
	*[!0-9]*) getent "$1" "$2" | cut -d: -f3 | grep . || fail "the host has no $1 entry for $2" ;;
	*) echo "$2" ;;
	esac
}

digest() { sha256sum <"$1" | cut -c-64; }

# report counts a change of the kind $1. In a comparison it prints the change, with the old size $2
# and the old content $3 if it has them. The limits are those of package transport.
report() {
	changed=$((changed + 1))
	if [ -n "$compare" ] && [ "$changed" -le 10000 ]; then
		echo "change $1 $number ${into_dest:-0} ${2:-0} ${3:--}"
	fi
}

# report_content reports a file whose content differs.
report_content() {
	content=
	if [ -n "$diff" ] && [ "$old_size" -le 1048576 ] && [ $((old_bytes + old_size)) -le 16777216 ]; then
		old_bytes=$((old_bytes + old_size))
		content=+$(base64 -w0 <"$path") || content=
	fi
	report content "$old_size" "$content"
}

# set_owner_and_mode gives $1 the wanted owner, and the mode $2 unless that is empty.
# The owner comes first, since a new owner clears the setuid bits.
set_owner_and_mode() {
	owner=$(stat -c %u:%g -- "$1") || exit
	wanted_owner=${uid:-${owner%:*}}:${gid:-${owner#*:}}
	if [ "$wanted_owner" != "$owner" ]; then
		chown -- "$wanted_owner" "$1" || exit
	fi
	if [ -n "$2" ]; then
		chmod -- "$2" "$1" || exit
	fi
}

# receive_directory makes the directory $path if it is missing. On a shared file system,
# another node may make the directory at any moment.
receive_directory() {
	[ ! -d "$path" ] || return 0
	if [ -e "$path" ] && [ ! -d "$path" ]; then
		fail "$path on the host is another kind of file"
	fi
	report directory
	[ -z "$compare" ] || return 0
	# The owner must be able to fill the directory, whatever its mode is to be.
	open_perm=$(printf %o $((0$perm | 0700)))
	if mkdir -m "$open_perm" -- "$path"; then
		[ "$open_perm" = "$perm" ] || to_restrict="$perm $top $below$newline$to_restrict"
	else
		[ -d "$path" ] || exit
	fi
	set_owner_and_mode "$path" ''
}

# restrict_directories gives their final modes to the directories that were made more open.
restrict_directories() {
	printf %s "$to_restrict" | while read -r perm top below; do
		set_path
		chmod -- "$perm" "$path" || exit
	done
}

# receive_file makes $path the file of the current line.
receive_file() {
	files=$((files + 1))
	old=
	wanted_mode=${mode:-$perm}
	if [ -e "$path" ]; then
		[ -f "$path" ] || fail "$path on the host is another kind of file"
		old=$(stat -c '%a %u %g %s %h' -- "$path") || exit
		set -- $old
		old_mode=$1
		old_uid=$2
		old_gid=$3
		old_size=$4
		old_links=$5
		wanted_mode=${mode:-$old_mode}
		if [ "$old_links" -gt 1 ] && [ -n "$in_place" ]; then
			claim_inode
		fi
		if [ "$old_size" = "$size" ] && [ "$(digest "$path")" = "$sum" ]; then
			keep_content
			return
		fi
		if [ "$old_links" -gt 1 ] && [ -z "$in_place" ]; then
			fail "$path" 3
		fi
	fi
	if [ -n "$old" ]; then
		report_content
	else
		report file
	fi
	bytes=$((bytes + size))
	[ -z "$compare" ] || return 0
	if [ -n "$old" ] && [ -n "$in_place" ]; then
		write_in_place
	else
		replace
	fi
	rm -rf -- "$stage"
	stage=
}

# receive_link makes $path the link of the current line. It replaces only another link.
receive_link() {
	target=$(printf %b. "$sum")
	target=${target%.}
	if [ -L "$path" ]; then
		old_owner=$(stat -c %u:%g -- "$path") || exit
		if [ "$(readlink -- "$path" && echo .)" != "$target$newline." ]; then
			report target 0 "+$(readlink -- "$path" | base64 -w0)"
		elif [ "${uid:-${old_owner%:*}}:${gid:-${old_owner#*:}}" != "$old_owner" ]; then
			report attributes
		else
			return 0
		fi
	elif [ -e "$path" ] && [ ! -L "$path" ]; then # another node may have just made the link
		fail "$path on the host is in the way of a symbolic link; remove it"
	else
		report link
	fi
	[ -z "$compare" ] || return 0
	stage=$(mktemp -d -- "${path%/*}/$stage_template") || exit
	ln -s -- "$target" "$stage/new" || exit
	if [ -n "$uid$gid" ]; then
		chown -h -- "$uid${gid:+:$gid}" "$stage/new" || exit
	fi
	mv -fT -- "$stage/new" "$path" || exit
	rm -rf -- "$stage"
	stage=
}

# claim_inode refuses a file that an earlier line, under another name, has given other content.
claim_inode() {
	inode=$(stat -c %d:%i -- "$path") || exit
	case $linked in
	*" $inode=$sum"*) ;;
	*" $inode="*) fail "$path is a hard link of another destination, and their sources differ" ;;
	*) linked="$linked $inode=$sum" ;;
	esac
}

# keep_content skips the content of a file that is right already, and corrects its owner and mode.
keep_content() {
	[ -n "$compare" ] || head -c "$size" >/dev/null
	if [ "$wanted_mode ${uid:-$old_uid} ${gid:-$old_gid}" != "$old_mode $old_uid $old_gid" ]; then
		report attributes
		[ -n "$compare" ] || set_owner_and_mode "$path" "$wanted_mode"
	fi
}

# stage_content reads the file's content into $stage/new, where $stage is a new directory in $1.
stage_content() {
	stage=$(mktemp -d -- "$1/$stage_template") || exit
	head -c "$size" >"$stage/new" || exit
	[ "$(digest "$stage/new")" = "$sum" ] || fail "$path did not arrive whole, or changed while it was sent"
}

# write_in_place writes into the old file, once the whole content has arrived.
write_in_place() {
	sweep "${TMPDIR:-/var/tmp}"
	stage_content "${TMPDIR:-/var/tmp}"
	cat -- "$stage/new" >"$path" || exit
	set_owner_and_mode "$path" "$wanted_mode"
	sync -- "$path" 2>/dev/null # not every file can be flushed
}

# replace writes the file beside its destination, flushes it and renames it into place.
replace() {
	stage_content "${path%/*}"
	sync -- "$stage/new" || exit
	if [ -n "$old" ]; then
		# This can fail for a moment, when another node replaces the old file.
		copy_old_attributes || copy_old_attributes || copy_old_attributes || exit
	fi
	set_owner_and_mode "$stage/new" "$wanted_mode"
	mv -fT -- "$stage/new" "$path" || fail "cannot replace $path" 4
	sync -- "${path%/*}/" 2>/dev/null
}

copy_old_attributes() {
	cp --attributes-only --preserve="mode,ownership,xattr$label" -- "$path" "$stage/new"
}

# set_path sets $path to the destination of the current line, with symbolic links followed.
# The destination of a link is that link itself.
set_path() {
	if [ -n "$into_dest" ]; then
		name=/$top$below
	else
		name=$below
		case $roots:$kind:$below:$dest in
		1:file::*/) fail "$dest is not a directory on the host" ;;
		1:*) ;;
		*) fail "$dest is not a directory on the host" ;;
		esac
	fi
	# The dots keep newlines at the end of a name.
	path=$(printf '%s%b.' "${dest%/}" "$name")
	if [ "$kind" = link ]; then
		link_name=${path##*/}
		path=$(readlink -m -- "${path%/*}/" && echo .) || exit
		path=${path%??}/${link_name%.}
		return
	fi
	path=$(readlink -m -- "${path%.}" && echo .) || exit
	path=${path%??}
	if [ -z "$below" ] && [ ! -d "${path%/*}/" ]; then
		fail "cannot write into ${path%/*}: no such directory"
	fi
}

uid=$(id_of passwd "$user") || exit
gid=$(id_of group "$group") || exit
label=
if [ -e /sys/fs/selinux/enforce ]; then
	label=,context
fi
case $dest in '~' | '~/'*) dest=.${dest#?} ;; esac
into_dest=
if [ -z "$dest_is_new" ] && [ -d "$dest" ]; then
	into_dest=1
fi

while read -r kind perm size sum top below; do
	if [ "$kind" = end ]; then
		restrict_directories || exit
		echo "$files $changed $bytes"
		exit
	fi
	number=$((number + 1))
	set_path
	if [ -z "$compare" ] && [ "${path%/*}/" != "$swept" ]; then
		swept=${path%/*}/
		sweep "$swept"
	fi
	case $kind in
	file) receive_file ;;
	link) receive_link ;;
	*) receive_directory ;;
	esac
done
fail 'the transfer was cut off'

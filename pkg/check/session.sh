# The functions with which a session runs its probes side by side. Lines that start
# with "#" are not sent. Everything here must suit dash, bash and BusyBox.
#
# The session prints lines of the form "PROBE KIND TEXT". Each is one short write, so
# those of different probes do not mix. The kinds are:
#   :  a line that the probe printed
#   =  the probe's exit status
#   +  the probe printed too much
#   !  the probe was not started, because the program TEXT of an earlier one is stuck
#
# The client sets _end to a random word, _seconds to the timeout, and _slurm to "true" if
# it will hear from Slurm.
PATH=$PATH:/usr/sbin:/sbin
export PATH

# The processes of a probe carry its number in their limit on resident memory, which
# Linux ignores. The limit needs no file, and is inherited. It can be read from the
# stat file of any user's process, while the environ and cmdline files of a stuck
# process may block their reader.
#
# _find_stuck sets _stuck to " NUMBER:PROGRAM" for each such process that sits in the
# kernel though its session is over: its group has lost its leader, or it has been killed.
_find_stuck() {
	_stuck=
	_has_orphans || return 0
	_found=$(LC_ALL=C grep -h ') [DZ] ' /proc/[0-9]*/stat 2>/dev/null)
	[ -n "$_found" ] || return 0
	set -f
	IFS='
'
	for _line in $_found; do
		unset IFS
		set -- ${_line##*) }
		[ $# -ge 29 ] || continue
		_limit=${23}
		[ ${#_limit} = 16 ] || continue
		# A zombie counts only while another of its threads lives.
		[ "$1" = D ] || [ "${18}" != 1 ] || continue
		[ ! -d "/proc/$3" ] || [ $((${29} / 256 % 2)) = 1 ] || continue
		_line=${_line#*\(}
		_stuck="$_stuck $((_limit / 1024)):${_line%%[ )]*}"
	done
	set +f
}

# _has_orphans fails if no marked process has passed to init, as the eldest one that
# outlives its session does. That spares nearly every session a look at all processes.
_has_orphans() {
	_pids=
	for _file in /proc/1/task/*/children; do
		[ -r "$_file" ] || return 0
		read -r _value <"$_file"
		_pids="$_pids $_value"
	done
	set --
	for _value in $_pids; do set -- "$@" "/proc/$_value/stat"; done
	[ $# = 0 ] || LC_ALL=C grep -q -E ' [0-9]{16} ' "$@" 2>/dev/null
}

# _claim NUMBER gives this shell the number. It fails if a process with that number is
# stuck, and then sets _program.
_claim() {
	case $_stuck in *" $1:"*)
		_program=${_stuck#*" $1:"}
		_program=${_program%% *}
		return 1
	esac
	ulimit -S -m "$1" 2>/dev/null
	return 0
}

# _run NUMBER FUNCTION runs a probe, and ends its output with a line that says how it ended.
_run() {
	_number=$1
	if _claim "$1"; then
		"$2"
		printf '\n%s= %s\n' "$_end" "$?"
	else
		printf '%s! %s\n' "$_end" "$_program"
	fi
}

# _relay PROBE passes a probe's lines on. It does not wait for the end of its input,
# which a child in the background may keep open.
_relay() {
	LC_ALL=C
	_count=0
	while IFS= read -r _line; do
		case $_line in
		'') continue ;;
		"$_end"*) printf '%s %.100s\n' "$1" "${_line#"$_end"}"; return ;;
		esac
		_count=$((_count + 1))
		[ $_count -le 20000 ] || { echo "$1 + "; return; }
		printf '%s : %.2000s\n' "$1" "$_line"
	done
}

# _relay_last PROBE passes on only the last line that is not blank.
_relay_last() {
	LC_ALL=C
	_last=
	while read -r _line; do
		case $_line in
		'') ;;
		"$_end"*) printf '%s : %.2000s\n%s %.100s\n' "$1" "$_last" "$1" "${_line#"$_end"}"; return ;;
		*) _last=$_line ;;
		esac
	done
}

# _show FILE... prints "FILE:LINE" for the first line of each file that can be read.
# It starts no process.
_show() {
	for _file; do
		_value=
		[ -r "$_file" ] && read -r _value 2>/dev/null <"$_file"
		[ -z "$_value" ] || printf '%s:%s\n' "$_file" "$_value"
	done
	return 0
}

_has() { command -v "$1" >/dev/null 2>&1; }

# _apart COMMAND... runs the command in a process group of its own, where a "kill 0" ends
# no other probe. The session's own timeout comes before this one.
_apart() {
	if _has timeout; then set -- timeout -k 1 $((_seconds + 10)) "$@"; fi
	"$@"
}

# _kill_rest follows the TERM that the timeout sends to the whole group. What ignores that
# must be killed before the session ends, or a run that follows at once would not know it
# for stuck. So must the marked processes of this session that have a group of their own.
_kill_rest() {
	sleep 0.3
	if read -r _line 2>/dev/null <"/proc/$$/stat"; then
		set -- ${_line##*) }
		for _file in $(LC_ALL=C grep -l -E "\) . [0-9]+ [0-9]+ $4 ([^ ]+ ){18}[0-9]{16} " /proc/[0-9]*/stat 2>/dev/null); do
			_file=${_file%/stat}
			kill -9 "${_file##*/}" 2>/dev/null
		done
	fi
	kill -9 0
}

trap _kill_rest TERM
_find_stuck

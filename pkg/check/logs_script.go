package check

import (
	"strconv"

	"github.com/clusterctl/clusterctl/pkg/transport"
)

// logScript prints a node's log in sections. Its own lines start with "#", which no entry does: the
// journal comes as JSON, and the entries of a file or of dmesg start with their time.
//
// journalctl exits 0 and shows only the account's own entries if it may not read the system's, and
// also exits 0 if it keeps no earlier boot. So the script first asks for one entry that must exist.
//
// The journal is read backwards and ended by head, since older versions of journalctl apply --lines
// before --grep.
const logScript = `export LC_ALL=C
PATH=$PATH:/usr/sbin:/sbin
limit=$1 scan=$2 since=$3 boot=$4 pattern=$5 kernel=$6
shift 6
read -r uptime rest </proc/uptime
echo "#clock $(date '+%s %z') $uptime"

refuse() { echo "#refused $1"; exit 0; }
has_entry() { [ -n "$(journalctl --quiet --no-pager --lines=1 --output=json "$@" 2>/dev/null)" ]; }
plain() { grep -a -v '^#'; }

journal() {
	[ -z "$since" ] || set -- "$@" "--since=@$since"
	[ -z "$boot" ] || set -- "$@" "--boot=$boot"
	most=$limit
	if [ -n "$pattern" ]; then
		case $(journalctl --version) in
		*+PCRE2*) set -- "$@" "--grep=$pattern" ;;
		*) most=$scan ;;
		esac
	fi
	fields=--output-fields=MESSAGE,SYSLOG_IDENTIFIER,_COMM,_PID
	has_entry --system "$fields" && set -- "$@" "$fields"
	echo "#journal $most"
	{ journalctl --quiet --no-pager --all --reverse --output=json "$@"; echo "#exit $?"; } | head -n "$most"
}

if has_entry --system; then
	[ "$boot" != -1 ] || has_entry --system --boot=-1 || refuse boot
	[ -z "$kernel" ] || journal _TRANSPORT=kernel
	for unit; do
		if has_entry "--unit=$unit"; then journal "--unit=$unit"; else printf '#silent %s\n' "$unit"; fi
	done
	[ -n "$kernel" ] || [ $# -gt 0 ] || journal
	echo '#end'
	exit 0
fi

denied=
case $(journalctl --system --no-pager --lines=1 2>&1) in
*[Pp]ermission*) denied=yes ;;
esac
if [ "$boot" = -1 ]; then
	[ -z "$denied" ] || refuse journal
	refuse boot
fi
if [ -n "$kernel" ]; then
	if ! dmesg >/dev/null; then
		[ -z "$denied" ] || refuse journal
		[ "$(id -u)" != 0 ] && command -v dmesg >/dev/null && refuse dmesg
		exit 1
	fi
	echo "#dmesg $scan"
	dmesg | tail -n "$scan" | plain
fi
if [ -z "$kernel" ] || [ $# -gt 0 ]; then
	[ -z "$denied" ] || refuse journal
	file=/var/log/syslog
	[ -s $file ] || file=/var/log/messages
	[ -e $file ] || refuse none
	[ -r $file ] || refuse $file
	echo "#syslog $scan $file"
	tail -n "$scan" $file | plain
fi
echo '#end'`

// command returns the script with its arguments. All text of the query travels as arguments.
func (s logSearch) command() transport.Command {
	var since, boot, kernel string
	if !s.Since.IsZero() {
		since = strconv.FormatInt(max(0, s.Since.Unix()), 10)
	}
	if s.PreviousBoot {
		boot = "-1"
	} else if s.Since.IsZero() {
		boot = "0"
	}
	if s.Kernel {
		kernel = "yes"
	}
	// One entry beyond the limit shows that the log was cut.
	limit := strconv.Itoa(s.Limit + 1)
	scan := strconv.Itoa(maxLogEntries + 1)
	pattern := s.Pattern
	if s.hideCredentials && pattern != "" {
		pattern = ""
		limit = strconv.Itoa(s.window + 1)
	}
	args := append([]string{limit, scan, since, boot, pattern, kernel}, s.Units...)
	return transport.Script(logScript, args...)
}

machine=$({ echo "$(uname -n) $(cat /proc/sys/kernel/random/boot_id) $(readlink /proc/self/ns/pid)"; } 2>/dev/null | sha256sum)
machine=$(printf %.12s "$machine")
stage_template=.clusterctl-$machine-$$-XXXXXXXX

# is_abandoned tells whether the copy that made the directory $1 has ended.
is_abandoned() {
	maker=${1##*/.clusterctl-}
	maker=${maker%-*}
	if [ "${maker%-*}" = "$machine" ]; then
		! kill -0 "${maker#*-}" && [ ! -d "/proc/${maker#*-}" ]
		return
	fi
	last_change=$(stat -c %Y -- "$1" "$1"/* | sort -n | tail -n 1)
	[ -n "$last_change" ] && [ $(($(date +%s) - last_change)) -gt 86400 ]
}

# sweep removes what killed copies have left in the directory $1.
sweep() {
	for leftover in "$1"/.clusterctl-????????????-[0-9]*-????????; do
		if [ -d "$leftover" ] && is_abandoned "$leftover"; then
			rm -rf -- "$leftover"
		fi
	done 2>/dev/null
}

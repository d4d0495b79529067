# What the labs share. Each sources this file.
set -euo pipefail

# in_lab succeeds within the namespaces of a lab.
in_lab() { [[ -n ${LAB:-} && /etc/hosts -ef $LAB/hosts ]]; }

# need_ssh_lab keeps a lab's mounts and addresses from reaching the machine.
need_ssh_lab() {
	in_lab && [[ -f $LAB/sshd_config ]] || { echo "${0##*/}: run it inside ssh-lab" >&2; exit 2; }
}

# isolate "$@" runs the lab again in private network, mount and process namespaces,
# with a new directory $LAB. It returns only in that run, which must shift once.
isolate() {
	if [[ ${1:-} != --inside ]]; then
		LAB=$(mktemp -d)
		export LAB
		trap 'rm -rf "$LAB"' EXIT
		unshare --net --mount --pid --fork --kill-child --mount-proc bash "$0" --inside "$@"
		exit
	fi
	ip link set lo up
	echo '127.0.0.1 localhost' >"$LAB/hosts"
	mount --bind "$LAB/hosts" /etc/hosts
	# A name that the lab does not know is asked of loopback, and of nobody else.
	echo 'nameserver 127.0.0.1' >"$LAB/resolv.conf"
	[[ ! -e /etc/resolv.conf ]] || mount --bind "$LAB/resolv.conf" /etc/resolv.conf
}

# await COMMAND... waits a minute for the command to succeed, or else ends the lab
# with the ends of its logs.
await() {
	local end=$((SECONDS + 60))
	until "$@" </dev/null &>/dev/null; do
		if ((SECONDS >= end)); then
			echo "${0##*/}: gave up on: $*" >&2
			find "$LAB" -type f -name '*log' -exec tail -v -n 20 {} + >&2
			exit 1
		fi
		sleep 0.1
	done
}

# listening tcp|udp PORT [COUNT] succeeds once so many sockets have the port.
listening() { (($(ss -Hln "--$1" "sport = :$2" | wc -l) >= ${3:-1})); }

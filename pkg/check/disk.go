package check

import (
	"fmt"
	"strings"
)

// diskScript chooses the local file systems itself. The program df would also ask
// remote ones, and hang with them.
const diskScript = unescapeFunction + `
disks='[^ ]+ (ext[234]|xfs|btrfs|zfs|f2fs)'
memory='/(tmp|run|var|var/tmp|var/log|var/spool)? (tmpfs|overlay|rootfs)'
table=$(grep -o -E "^[^ ]+ ($disks|$memory) rw" /proc/mounts 2>&1)
[ $? -le 1 ] || { echo "$table"; return; }
set -f
set --
IFS='
'
seen=
for line in $table; do
	source=${line%% *}
	line=${line#* }
	unescape "${line%% *}"
	case $path in /var/lib/docker/* | /var/lib/containers/* | /var/lib/kubelet/*) continue ;; esac
	# One device may be mounted in many places.
	case $source in /dev/*)
		case $seen in *" $source "*) continue ;; esac
		seen="$seen $source "
	esac
	set -- "$@" "$path"
done
[ $# = 0 ] || stat -f -c 'usage: %S %b %f %a %c %d %n' "$@"`

// A file system is full when nearly all of it is used, and what is left is little too.
const (
	nearlyFullPercent = 90
	fullPercent       = 98
	littleSpace       = 1 << 30
	fewInodes         = 10_000
)

func diskCheck() Check {
	return Check{
		Name:        "disk",
		Description: "no local file system is out of space or inodes",
		Script:      diskScript,
		Judge:       judgeDisks,
		Remedy:      Inspect,
		builtIn:     true,
	}
}

func judgeDisks(o Output) []Finding {
	if len(o.Lines) == 0 {
		return nil
	}
	findings := []Finding{passed("no file system is %d%% full", nearlyFullPercent)}
	for _, line := range o.Lines {
		findings = append(findings, judgeDisk(line)...)
	}
	return findings
}

func judgeDisk(line string) []Finding {
	// These are floats so that no product of them overflows.
	var blockSize, blocks, free, available, inodes, freeInodes float64
	_, err := fmt.Sscanf(line, "usage: %f %f %f %f %f %f", &blockSize, &blocks, &free, &available, &inodes, &freeInodes)
	_, point, hasPoint := strings.Cut(line, " /")
	switch {
	case err != nil && strings.Contains(line, "Permission denied"):
		return []Finding{needsRoot("%s", line)}
	case err != nil || !hasPoint:
		return []Finding{unknown("%s", line)}
	}
	point = "/" + point

	var findings []Finding
	judge := func(used, left float64, isLittle bool, format string) {
		// A file system without a fixed size or number of inodes states zero.
		if used <= 0 {
			return
		}
		percent := int(100 * used / (used + left))
		switch {
		// Jobs do not write to /boot.
		case percent >= fullPercent && isLittle && !strings.HasPrefix(point+"/", "/boot/"):
			findings = append(findings, failure(Inspect, format, point, percent))
		case percent >= nearlyFullPercent:
			findings = append(findings, warning(Inspect, format, point, percent))
		}
	}
	judge(blocks-free, available, available*blockSize < littleSpace, "%s is %d%% full")
	judge(inodes-freeInodes, freeInodes, freeInodes < fewInodes, "%s has used %d%% of its inodes")
	return findings
}

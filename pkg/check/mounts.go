package check

import (
	"path"
	"slices"
	"strings"
)

// unescapeFunction sets path to a mount point, in which fstab and /proc/mounts write a
// space as \040. The name serves printf as its format, so each % is doubled.
const unescapeFunction = `
unescape() {
	path=$1
	case $path in *\\*) path=$(printf "$(printf '%s\n' "$path" | sed 's/%/%%/g')") ;; esac
}`

// mountsScript asks each file system in a process of its own, so that a dead one hides no other.
const mountsScript = unescapeFunction + `
ask() {
	_claim $((_number + slot)) || { echo "stuck $slot"; return; }
	unescape "$point"
	# The mount point in fstab may be a symbolic link.
	case $table in *" $point "*) ;; *) printf 'resolved %s %s\n' $slot "$(readlink -f "$path" 2>/dev/null)" ;; esac
	# statfs goes to the server, and stat notices a local file system that has shut down.
	said=$(stat -f -c %t "$path" 2>&1 && { [ -e "$path" ] || stat -c %d "$path" 2>&1; })
	printf 'answer %s %s %s\n' $slot $? "${said##*: }"
}
[ -e /etc/fstab ] || return 0
[ -r /etc/fstab ] || { echo "unreadable: /etc/fstab"; return; }
table=
slot=0
while read -r source point type options rest || [ -n "$source" ]; do
	case $source in '#'*) continue ;; esac
	case $point in /*) ;; *) continue ;; esac
	case $type in swap* | ignore | autofs) continue ;; esac
	if [ -z "$table" ]; then
		table=$(grep -v '^[^ ]* [^ ]* autofs ' /proc/mounts 2>/dev/null)
		[ -n "$table" ] || { echo "unreadable: /proc/mounts"; return; }
		printf '%s\n' "$table"
	fi
	# What is mounted on demand is looked at only while it is mounted. A look would mount it.
	case ,$options, in *,noauto,* | *systemd.automount,*)
		case $table in *" $point "*) ;; *) continue ;; esac
	esac
	slot=$((slot + 1))
	[ $slot -lt 1024 ] || { echo "unreadable: more than 1,023 lines of /etc/fstab"; break; }
	printf 'want %s %s %s %s\n' $slot "$point" "${type:-auto}" "${options:-defaults}"
	ask &
done </etc/fstab
wait`

func mountsCheck() Check {
	return Check{
		Name:        "mounts",
		Description: "what /etc/fstab wants is mounted, answers, and is writable where it should be",
		Script:      mountsScript,
		Judge:       judgeMounts,
		// No restart of the node brings a dead server back.
		Remedy:      Inspect,
		builtIn:     true,
		judgesHangs: true,
	}
}

// A mount is a line of fstab or of /proc/mounts.
type mount struct {
	point   string
	kind    string
	options []string
}

var unescapeMountPoint = strings.NewReplacer(`\040`, " ", `\011`, "\t", `\012`, "\n", `\134`, `\`)

func newMount(point, kind, options string) mount {
	return mount{point: path.Clean(unescapeMountPoint.Replace(point)), kind: kind, options: strings.Split(options, ",")}
}

func (m mount) isReadOnly() bool {
	for _, option := range slices.Backward(m.options) {
		switch option {
		case "ro", "emergency_ro":
			return true
		case "rw":
			return false
		}
	}
	return false
}

// neverWritable are the kinds of file system that need no "ro" in fstab.
var neverWritable = []string{"squashfs", "erofs", "cramfs", "romfs", "iso9660", "udf", "cvmfs", "fuse.squashfuse"}

// shouldBeWritable reports whether the line of fstab asks that what is mounted be writable.
func (m mount) shouldBeWritable(mounted mount) bool {
	switch {
	case m.isReadOnly() || slices.Contains(neverWritable, mounted.kind) || slices.Contains(neverWritable, m.kind):
		return false
	case slices.Contains(m.options, "bind") || slices.Contains(m.options, "rbind"):
		return slices.Contains(m.options, "rw") // it is otherwise as its source is
	case m.point == "/":
		// The fstab of a diskless node or a container may describe the disk that its image came from.
		return m.kind == "auto" || strings.HasPrefix(mounted.kind, m.kind)
	}
	return true
}

func judgeMounts(o Output) []Finding {
	const tableWords = 4          // there are 6, unless the long options of an overlay are cut
	mounted := map[string]mount{} // the last mount on a point hides the others
	for _, line := range o.Lines {
		if words := strings.Split(line, " "); len(words) >= tableWords && strings.HasPrefix(words[1], "/") {
			m := newMount(words[1], words[2], words[3])
			mounted[m.point] = m
		}
	}

	var findings []Finding
	wanted := 0
	for line := range o.after("want ") {
		if words := strings.Fields(line); len(words) == 4 {
			wanted++
			findings = append(findings, judgeMount(o, words[0], newMount(words[1], words[2], words[3]), mounted)...)
		}
	}
	switch unreadable := o.value("unreadable:"); {
	case unreadable == "/etc/fstab":
		return append(findings, needsRoot("reading /etc/fstab needs root"))
	case unreadable != "":
		return append(findings, unknown("%s cannot be read", unreadable))
	case o.hung && !slices.ContainsFunc(findings, func(f Finding) bool { return f.Hung }):
		return append(findings, hung(Inspect, "no answer within %v", o.timeout))
	case wanted == 0:
		return nil
	}
	return append(findings, passed("%s", counted(wanted, "mount")))
}

// judgeMount judges one line of fstab, which has that slot in the script's output.
func judgeMount(o Output, slot string, want mount, mounted map[string]mount) []Finding {
	exit, said, _ := strings.Cut(o.value("answer "+slot+" "), " ")
	actual, isMounted := mounted[want.point]
	resolved := o.value("resolved " + slot + " ")
	if !isMounted {
		actual, isMounted = mounted[resolved]
	}
	isDenied := strings.Contains(said, "Permission denied")
	switch {
	case slices.Contains(o.Lines, "stuck "+slot):
		return []Finding{hung(Inspect, "%s has not answered since an earlier run", want.point)}
	case exit == "" && o.hung:
		return []Finding{hung(Inspect, "%s does not answer within %v", want.point, o.timeout)}
	case !isMounted && isDenied && resolved == "": // it may be a link to what is mounted
		return []Finding{needsRoot("%s cannot be asked: %s", want.point, said)}
	case !isMounted && want.point != "/": // a chroot does not list its root
		return []Finding{failure(Reboot, "%s is not mounted", want.point)}
	case actual.isReadOnly() && want.shouldBeWritable(actual):
		return []Finding{failure(Inspect, "%s is read-only", want.point)}
	case exit == "0":
		return nil
	case exit != "1" || containsAny(said, "Key has", "key not available", "option"):
		return []Finding{unknown("%s cannot be asked: %s", want.point, said)}
	case isDenied:
		return []Finding{needsRoot("%s cannot be asked: %s", want.point, said)}
	}
	return []Finding{failure(Reboot, "%s: %s", want.point, said)}
}

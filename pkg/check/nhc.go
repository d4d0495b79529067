package check

import (
	"cmp"
	"errors"
	"fmt"
	"strings"
)

// nhcScript runs LBNL's Node Health Check with ":" for the programs with which it drains
// and resumes. NHC reads its files after its arguments, so it is not run if they name
// such programs, or make it report the result of an earlier run.
const nhcScript = `
_has nhc || { echo "skipped: nhc is not installed"; return; }
[ "$(id -u)" = 0 ] || { echo "unprivileged: yes"; return; }
config=$(bash -c '
	for file in /etc/sysconfig/nhc /etc/default/nhc; do [ ! -f $file ] || . $file; done >/dev/null 2>&1
	echo "${CONFFILE:-${CONFDIR:-/etc/nhc}/nhc.conf}"' 2>/dev/null)
[ -r "$config" ] || echo "unconfigured: ${config:-nhc.conf}"
setting='^[^#]*((ONLINE|OFFLINE)_NODE=|DETACHED_MODE=[^0]*[1-9])'
for file in /etc/sysconfig/nhc /etc/default/nhc "$config"; do
	if grep -q -E "$setting" "$file" 2>/dev/null; then
		echo "skipped: $file sets ONLINE_NODE, OFFLINE_NODE or DETACHED_MODE, so nhc might drain or resume the node"
		return
	fi
done
nhc -l - -t $_seconds MARK_OFFLINE=0 ONLINE_NODE=: OFFLINE_NODE=: DETACHED_MODE=0`

// nhcTimedOut is the exit status of an NHC that its own watchdog has ended.
const nhcTimedOut = 142

func nhcCheck() Check {
	return Check{
		Name:        "nhc",
		Description: "the site's NHC passes; it is run so that it neither drains nor resumes",
		Script:      nhcScript,
		Judge:       judgeNHC,
		Remedy:      Inspect,
		Off:         errors.New("a site's NHC may kill processes, so it needs checks.nhc.enabled: true"),
		builtIn:     true,
	}
}

func judgeNHC(o Output) []Finding {
	switch {
	case o.Exit == nhcTimedOut:
		return []Finding{hung(Inspect, "no answer within %v", o.timeout)}
	case o.Exit != 0:
		reason := cmp.Or(o.LastLine(), fmt.Sprintf("exit %d", o.Exit))
		for _, line := range o.Lines {
			if _, stated, found := strings.Cut(line, "Health check failed:"); found {
				reason = stated
			}
		}
		return []Finding{failure(Inspect, "%s", reason)}
	case o.value("unprivileged:") != "":
		return []Finding{needsRoot("nhc needs root")}
	case o.value("skipped:") != "":
		return []Finding{unknown("%s", o.value("skipped:"))}
	case o.value("unconfigured:") != "": // NHC then exits 0 and says nothing
		return []Finding{unknown("nhc has checked nothing, as there is no %s", o.value("unconfigured:"))}
	}
	return []Finding{passed("passed")}
}

package check

import (
	"strings"
	"time"
)

// clockScript prints the time first, since the arrival of the first line is timed.
// Given an address, chronyc makes no socket file.
const clockScript = `
date '+time: %s'
if _has chronyc && said=$(chronyc -n -h 127.0.0.1 tracking 2>/dev/null); then
	printf '%s\n' "$said"
elif [ -d /run/systemd/system ] && _has timedatectl; then
	timedatectl show 2>/dev/null
fi`

// The differences between two clocks at which a node gets a warning, and fails. MUNGE
// refuses credentials at five minutes, and make and NFS suffer long before.
const (
	clockWarning = 2 * time.Second
	clockFailure = 30 * time.Second
)

func clockCheck() Check {
	return Check{
		Name:        "clock",
		Description: "the clock agrees with this machine's, and NTP keeps it",
		Script:      clockScript,
		Judge:       judgeClock,
		Remedy:      Inspect,
		builtIn:     true,
	}
}

func judgeClock(o Output) []Finding {
	seconds, ok := leadingNumber(o.value("time:"))
	if !ok {
		return []Finding{unknown("date did not print the time")}
	}
	// The node read its clock between sent and received, and dropped the fraction of a
	// second. A slow login thus hides a small difference, and never feigns one.
	nodeTime := time.Unix(seconds, 0)
	ahead := nodeTime.Sub(o.received)
	behind := o.sent.Sub(nodeTime.Add(time.Second))
	difference := max(ahead, behind)
	direction := "ahead of"
	if behind > ahead {
		direction = "behind"
	}

	leap := strings.TrimLeft(o.value("Leap status"), ": ")
	isKept := leap == "Normal" || o.value("NTPSynchronized=") == "yes"
	isAdrift := leap == "Not synchronised" || o.value("NTP=") == "yes" && o.value("NTPSynchronized=") == "no"
	// chronyd corrects a large error slowly, and calls that normal.
	if slew, _, found := strings.Cut(strings.TrimLeft(o.value("System time"), ": "), " seconds"); found {
		left, _ := time.ParseDuration(slew + "s") // zero if it cannot be read
		isKept = isKept && left < clockWarning
	}

	switch {
	case difference >= clockWarning && isKept:
		return []Finding{warning(Nothing, "%v %s this machine, whose clock may be wrong: the node's is kept by NTP",
			roughly(difference), direction)}
	case difference >= clockFailure:
		return []Finding{failure(Inspect, "%v %s this machine", roughly(difference), direction)}
	case difference >= clockWarning:
		return []Finding{warning(Inspect, "%v %s this machine", roughly(difference), direction)}
	case isAdrift:
		return []Finding{warning(Inspect, "NTP is not synchronised")}
	}
	return []Finding{passed("agrees with this machine")}
}

// roughly rounds a difference so that nodes with one cause get one finding.
func roughly(d time.Duration) time.Duration {
	if d < 2*time.Minute {
		return d.Round(time.Second)
	}
	return d.Round(time.Minute)
}

package dhcp

import (
	"context"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/fault"
	"github.com/clusterctl/clusterctl/pkg/transport"
)

// A LogLine is converted to provision.DHCPLogLine, so the compiler keeps their fields alike.
type LogLine struct {
	Text string
	Time time.Time
}

const (
	// maxLogLines is how many of the server's lines are looked at.
	maxLogLines = 200_000
	// maxLogBytes is how far from its end a log is searched.
	maxLogBytes = 256 << 20
	// maxGrepKeys is the most keys that grep gets. With more keys, all lines are fetched.
	maxGrepKeys = 200
)

// serverTagPattern finds the lines of the three servers, in a shared log and in their own.
const serverTagPattern = `(^|[[ ])(` +
	`(dhcpd|kea-dhcp4|dnsmasq-dhcp)(\[|:)` + // the tag of syslog
	`|kea-dhcp4\.[a-z-]+/|DHCP4_|DHCPSRV_|ALLOC_ENGINE_` + // Kea's loggers and messages
	`)|^(DHCP|BOOTRE)` // a message with no tag

var serverTag = regexp.MustCompile(serverTagPattern)

// addressRequest finds the lines which show that a client has asked for an address.
var addressRequest = regexp.MustCompile(`DHCPDISCOVER|DHCPREQUEST|BOOTREQUEST` +
	`|DHCP4_(LEASE_(ADVERT|OFFER|ALLOC)|QUERY_LABEL|PACKET_RECEIVED|INIT_REBOOT)|ALLOC_FAIL`)

// Log returns the server's last lines about the nodes, the oldest first. With no nodes it returns
// the last of all its lines.
func (s Server) Log(ctx context.Context, nodes nodeset.Set, count int) ([]LogLine, error) {
	if count < 1 || count > maxLogLines {
		return nil, fault.Errorf(fault.Usage, "the number of lines must be from 1 to %d", maxLogLines)
	}
	if nodes.IsEmpty() {
		return s.readLog(ctx, nil, count)
	}
	index, err := s.loadIndex(ctx)
	if err != nil {
		return nil, err
	}
	keys := index.mentionKeys(nodes)
	lines, err := s.readLog(ctx, keys, maxLogLines)
	if err != nil {
		return nil, err
	}
	lines = slices.DeleteFunc(lines, func(line LogLine) bool { return keys.nodeIn(line.Text) == "" })
	return lines[max(0, len(lines)-count):], nil
}

// LastRequests returns when each node last asked for an address, as far as the log tells.
func (s Server) LastRequests(ctx context.Context, nodes nodeset.Set) (map[string]time.Time, error) {
	index, err := s.loadIndex(ctx)
	if err != nil {
		return nil, err
	}
	last := map[string]time.Time{}
	keys := index.requestKeys(nodes)
	if len(keys) == 0 {
		return last, nil
	}
	lines, err := s.readLog(ctx, keys, maxLogLines)
	// With the newest line first, most lines fail the test of the time, which is the cheaper.
	for _, line := range slices.Backward(lines) {
		node := keys.nodeIn(line.Text)
		if node != "" && line.Time.After(last[node]) && addressRequest.MatchString(line.Text) {
			last[node] = line.Time
		}
	}
	return last, err
}

// logScript prints the host's clock, since syslog's stamps have neither year
// nor zone, and then the lines. It takes grep's patterns after its own arguments.
const logScript = `log=$1 tag=$2 bytes=$3 most=$4 lines=$5
shift 5
if [ -n "$log" ]; then
	head -c 1 "$log" >/dev/null || exit
elif ! command -v journalctl >/dev/null; then
	echo 'there is no journal; set services.dhcp.logPath' >&2
	exit 1
else
	journalctl --system -q -n 0 || exit
fi
date '+%Y-%m-%dT%H:%M:%S%z'
if [ -n "$log" ]; then
	tail -c "$bytes" "$log"
else
	journalctl --system -q --no-pager -o short-iso -n "$most" -t dhcpd -t kea-dhcp4 -t dnsmasq-dhcp
fi | tr -d '\000' | LC_ALL=C grep -E -e "$tag" | LC_ALL=C grep -i -F "$@" | tail -n "$lines"`

// readLog fetches the server's last lines. The keys only narrow the search on the host, so the
// result may have lines about other nodes.
func (s Server) readLog(ctx context.Context, keys logKeys, count int) ([]LogLine, error) {
	args := []string{
		s.LogPath,
		serverTagPattern,
		strconv.Itoa(maxLogBytes),
		strconv.Itoa(maxLogLines),
		strconv.Itoa(count),
	}
	patterns := []string{""} // which matches every line
	if len(keys) > 0 && len(keys) <= maxGrepKeys {
		patterns = slices.Sorted(maps.Keys(keys))
	}
	for _, pattern := range patterns {
		args = append(args, "-e", pattern)
	}
	program := "tail"
	if s.LogPath == "" {
		program = "journalctl"
	}
	output, err := s.output(ctx, program, transport.Script(logScript, args...))
	if err != nil {
		return nil, err
	}

	clock, output, _ := strings.Cut(output, "\n")
	hostNow := logTime(clock, time.Now())
	var lines []LogLine
	for text := range strings.Lines(output) {
		text = strings.TrimRight(text, "\r\n")
		lines = append(lines, LogLine{Text: text, Time: logTime(text, hostNow)})
	}
	return lines, nil
}

// logTime reads the stamp at the start of a line, or returns zero. A stamp that lacks its zone or
// its year takes them from hostNow, the present time on the host that wrote the line.
func logTime(line string, hostNow time.Time) time.Time {
	firstWord, _, _ := strings.Cut(line, " ")
	for _, layout := range []string{time.RFC3339, "2006-01-02T15:04:05Z0700"} {
		if t, err := time.Parse(layout, firstWord); err == nil {
			return t
		}
	}

	zone := time.FixedZone(hostNow.Zone())
	stamp := line[:min(len(line), len(time.DateTime))]
	if t, err := time.ParseInLocation(time.DateTime, stamp, zone); err == nil {
		return t
	}

	// The year of a syslog stamp is the last in which that day has come. A leap day may be years back.
	stamp = line[:min(len(line), len(time.Stamp))]
	tomorrow := hostNow.Add(24 * time.Hour)
	for year := hostNow.Year(); year >= hostNow.Year()-4; year-- {
		t, err := time.ParseInLocation("2006 "+time.Stamp, strconv.Itoa(year)+" "+stamp, zone)
		if err == nil && t.Before(tomorrow) {
			return t
		}
	}
	return time.Time{}
}

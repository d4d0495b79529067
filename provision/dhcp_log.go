package provision

import (
	"cmp"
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

// A DHCPLogLine is one line of the server's log.
type DHCPLogLine struct {
	Text string
	// Time is zero if the line does not begin with one.
	Time time.Time
}

const (
	// maxDHCPLogLines is how many of the server's lines are looked at, and
	// maxDHCPLogBytes how far from its end a log is searched for them.
	maxDHCPLogLines = 200_000
	maxDHCPLogBytes = 256 << 20
	// Beyond maxDHCPLogKeys, lines are chosen here and not on the server.
	maxDHCPLogKeys = 200

	// dhcpLogTag finds the servers' lines in a shared log, and in their own.
	dhcpLogTag = `(^|[[ ])((dhcpd|kea-dhcp4|dnsmasq-dhcp)(\[|:)|kea-dhcp4\.[a-z-]+/|DHCP4_|DHCPSRV_|ALLOC_ENGINE_)|^(DHCP|BOOTRE)`
)

var (
	dhcpMessage = regexp.MustCompile(dhcpLogTag)
	dhcpRequest = regexp.MustCompile(`DHCPDISCOVER|DHCPREQUEST|BOOTREQUEST|DHCP4_(LEASE_(ADVERT|OFFER|ALLOC)|QUERY_LABEL|PACKET_RECEIVED|INIT_REBOOT)|ALLOC_FAIL`)
)

// dhcpLogScript prints the host's clock, since syslog's stamps have neither year
// nor zone, and then the lines. It takes grep's patterns after its own arguments.
const dhcpLogScript = `log=$1 tag=$2 bytes=$3 most=$4 lines=$5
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

// Log returns the server's last lines, the oldest first: those about the nodes,
// or all if the set is empty. A line is about a node if it holds the name, an
// address or an identifier of one of its interfaces.
func (d *DHCP) Log(ctx context.Context, nodes nodeset.Set, lines int) ([]DHCPLogLine, error) {
	if lines < 1 || lines > maxDHCPLogLines {
		return nil, fault.Errorf(fault.Usage, "the number of lines must be from 1 to %d", maxDHCPLogLines)
	}
	if nodes.IsEmpty() {
		return d.readLog(ctx, nil, lines)
	}
	config, err := d.Config(ctx)
	if err != nil {
		return nil, err
	}
	keys := logKeys{}
	for node := range nodes.All() {
		known := d.node(node)
		keys.addHardware(node, known, config.Of(node))
		keys[plainName(node)] = node
		keys[plainName(cmp.Or(known.HostName, node))] = node
		if known.Address.IsValid() {
			keys[known.Address.String()] = node
		}
		for _, declaration := range config.Of(node) {
			for _, address := range declaration.Addresses {
				keys[address.String()] = node
			}
		}
	}
	all, err := d.readLog(ctx, keys, maxDHCPLogLines)
	all = slices.DeleteFunc(all, func(line DHCPLogLine) bool { return keys.nodeIn(line.Text) == "" })
	return all[max(0, len(all)-lines):], err
}

// LastRequests returns when each node last asked for an address, for the nodes
// that the log has a request of. Those of other named interfaces, such as its
// BMC, do not count.
func (d *DHCP) LastRequests(ctx context.Context, nodes nodeset.Set) (map[string]time.Time, error) {
	config, err := d.Config(ctx)
	if err != nil {
		return nil, err
	}
	keys := logKeys{}
	last := map[string]time.Time{}
	for node := range nodes.All() {
		unnamed := slices.DeleteFunc(config.Of(node), func(d DHCPDeclaration) bool { return d.Name != "" })
		keys.addHardware(node, d.node(node), append(unnamed, config.Named(node)...))
	}
	if len(keys) == 0 {
		return last, nil
	}
	lines, err := d.readLog(ctx, keys, maxDHCPLogLines)
	for _, line := range slices.Backward(lines) {
		node := keys.nodeIn(line.Text)
		if node != "" && line.Time.After(last[node]) && dhcpRequest.MatchString(line.Text) {
			last[node] = line.Time
		}
	}
	return last, err
}

// logKeys lead from the words that stand for a node in the log to the node.
type logKeys map[string]string

func (k logKeys) addHardware(node string, known DHCPNode, declarations []DHCPDeclaration) {
	for _, declaration := range append(declarations, DHCPDeclaration{MACs: known.MACs}) {
		for _, id := range append(slices.Clip(declaration.hardware()), declaration.ClientID) {
			if len(id) > 1 {
				k[id.String()] = node
			}
		}
	}
}

func (k logKeys) nodeIn(line string) string {
	// Before the tag stands the name of the server, which may be a node too.
	if tag := dhcpMessage.FindStringIndex(line); tag != nil {
		line = line[tag[0]:]
	}
	previous := ""
	for word := range strings.FieldsFuncSeq(line, func(r rune) bool {
		return r <= ' ' || strings.ContainsRune(`()[],=;"'/`, r)
	}) {
		// After via stands a relay, and not the client.
		if node, ok := k[strings.ToLower(strings.TrimRight(word, ".:"))]; ok && previous != "via" {
			return node
		}
		previous = word
	}
	return ""
}

func (d *DHCP) readLog(ctx context.Context, keys logKeys, lines int) ([]DHCPLogLine, error) {
	args := []string{d.LogPath, dhcpLogTag, strconv.Itoa(maxDHCPLogBytes), strconv.Itoa(maxDHCPLogLines), strconv.Itoa(lines)}
	patterns := []string{""}
	if len(keys) > 0 && len(keys) <= maxDHCPLogKeys {
		patterns = slices.Sorted(maps.Keys(keys))
	}
	for _, pattern := range patterns {
		args = append(args, "-e", pattern)
	}
	program := "tail"
	if d.LogPath == "" {
		program = "journalctl"
	}
	output, err := d.output(ctx, program, transport.Script(dhcpLogScript, args...))
	if err != nil {
		return nil, err
	}
	clock, output, _ := strings.Cut(output, "\n")
	now := logTime(clock, time.Now())
	var log []DHCPLogLine
	for line := range strings.Lines(output) {
		line = strings.TrimRight(line, "\r\n")
		log = append(log, DHCPLogLine{Text: line, Time: logTime(line, now)})
	}
	return log, nil
}

// logTime reads the stamp at the start of a line that a host has written whose
// clock now says now.
func logTime(line string, now time.Time) time.Time {
	zone := time.FixedZone(now.Zone())
	first, _, _ := strings.Cut(line, " ")
	for _, layout := range []string{time.RFC3339, "2006-01-02T15:04:05Z0700"} {
		if t, err := time.Parse(layout, first); err == nil {
			return t
		}
	}
	if t, err := time.ParseInLocation(time.DateTime, line[:min(len(line), len(time.DateTime))], zone); err == nil {
		return t
	}
	// The year is the last in which that day has come. A leap day may be years back.
	for year := now.Year(); year >= now.Year()-4; year-- {
		t, err := time.ParseInLocation("2006 "+time.Stamp, strconv.Itoa(year)+" "+line[:min(len(line), len(time.Stamp))], zone)
		if err == nil && t.Before(now.Add(24*time.Hour)) {
			return t
		}
	}
	return time.Time{}
}

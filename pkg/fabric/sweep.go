package fabric

import (
	"cmp"
	"context"
	"fmt"
	"strconv"
	"strings"

	"github.com/clusterctl/clusterctl/fanout"
	"github.com/clusterctl/clusterctl/pkg/fault"
	"github.com/clusterctl/clusterctl/pkg/internal/lazy"
)

// A sweep is what one look at the whole fabric found.
type sweep struct {
	links map[GUID]Link
	// peers has, for each port with a link, the port at the link's other end.
	peers map[portID]Port
	// gap says why a port that is not among the links may still be up.
	gap error
}

// linksOf returns the links that the sweep has for one node's GUIDs.
func (s sweep) linksOf(node fanout.Result[[]Identity]) fanout.Result[[]Link] {
	result := fanout.Result[[]Link]{Node: node.Node}
	if len(node.Value) == 0 {
		result.Err = node.Err
		return result
	}
	for _, id := range node.Value {
		link, found := s.links[id.GUID]
		if !found && id.Guessed {
			continue // the address was that of an Ethernet card
		}
		if !found {
			link, result.Err = s.unseenLink(id)
		}
		result.Value = append(result.Value, link)
	}
	if len(result.Value) == 0 { // no guess was right
		link, err := s.unseenLink(node.Value[0])
		result.Value = []Link{link}
		result.Err = err
	}
	return result
}

// unseenLink returns the link of a port that the sweep did not find. The link is Down,
// unless the error says why it may still be up.
func (s sweep) unseenLink(id Identity) (Link, error) {
	link := Link{Port: Port{GUID: id.GUID}, State: Unknown}
	if s.gap != nil {
		return link, s.gap
	}
	if id.Doubt != nil {
		return link, fmt.Errorf("its GUID is only a guess, which the fabric does not see: %w", id.Doubt)
	}
	link.State = Down
	return link, nil
}

// sweep runs iblinkinfo. After an error it still returns the links that were listed.
func (c *Client) sweep(ctx context.Context) (sweep, error) {
	out, err := c.output(ctx, "iblinkinfo", c.diagCommand("iblinkinfo", "-l"))
	s, deadEnds := parseLinks(out)
	if err == nil && len(s.links) == 0 {
		err = fmt.Errorf("iblinkinfo on %s shows no link at all; is that host on the fabric?", c.Host())
	}
	// The program exits 0 even if a device has not answered.
	s.gap = cmp.Or(err, gapBehind(deadEnds))
	return s, err
}

// gapBehind returns the error of a port that may lie behind the dead ends, or nil if there are none.
func gapBehind(deadEnds []Port) error {
	if len(deadEnds) == 0 {
		return nil
	}
	return fault.Errorf(fault.Unreachable,
		"the fabric does not see it, but it may be behind %s, where a link is up and nothing answers", describePorts(deadEnds))
}

// describePorts names the first of some ports, and counts the others.
func describePorts(ports []Port) string {
	text := fmt.Sprintf("%s port %d", ports[0].Description, ports[0].Number)
	if len(ports) > 1 {
		text += fmt.Sprintf(" and %d more", len(ports)-1)
	}
	return text
}

// The three parts of a line of iblinkinfo -l, which looks like this:
//
//	0x0000000000000001 "n1 mlx5_0" 3 1[  ] ==( 4X 25.78125 Gbps Active/  LinkUp)==> 0x0000000000000002 1 7[  ] "sw" ( )
const (
	nearEndPattern = `^0x(?P<guid>[[:xdigit:]]{16}) "(?P<description>.*)" +(?P<lid>\d+) +(?P<number>\d+)\[[ \d]*\] ==\(`
	statePattern   = ` *(?:(?P<width>\d+X) +(?P<rate>.*?) +)?(?P<state>\w+)/ *(?P<physical>[^)]*?) *\)==> +`
	farEndPattern  = `0x(?P<peerGUID>[[:xdigit:]]{16}) +(?P<peerLID>\d+) +(?P<peerNumber>\d+)\[[ \d]*\] ` +
		`"(?P<peerDescription>.*)" \((?P<remark>.*)\)\s*$`
)

var (
	linkLine = lazy.Regexp(nearEndPattern + statePattern + farEndPattern)
	upLine   = lazy.Regexp(nearEndPattern + `.*LinkUp *\)==>`)
)

// parseLinks reads the output of iblinkinfo -l. It records each link for both of its ends,
// so that a listing which was cut short tells more. A dead end is a port whose link is up,
// and whose peer is not known.
func parseLinks(text string) (s sweep, deadEnds []Port) {
	s = sweep{links: map[GUID]Link{}, peers: map[portID]Port{}}
	for line := range strings.Lines(text) {
		link, ok := parseLink(line)
		if !ok {
			if m := upLine().FindStringSubmatch(line); m != nil {
				deadEnds = append(deadEnds, parsePort(m[1], m[2], m[3], m[4]))
			}
			continue
		}
		s.peers[link.id()] = link.Peer
		s.peers[link.Peer.id()] = link.Port
		s.links[link.GUID] = link
		if _, known := s.links[link.Peer.GUID]; !known {
			link.Port, link.Peer = link.Peer, link.Port
			s.links[link.GUID] = link
		}
	}
	return s, deadEnds
}

// parseLink reads a line that has both ends of a link. It reports false for any other line.
func parseLink(line string) (Link, bool) {
	m := linkLine().FindStringSubmatch(line)
	if m == nil {
		return Link{}, false
	}
	field := func(name string) string { return m[linkLine().SubexpIndex(name)] }
	couldBe := strings.Fields(strings.ReplaceAll(field("remark"), "Could be", ""))
	return Link{
		Port:     parsePort(field("guid"), field("description"), field("lid"), field("number")),
		State:    LinkState(field("state")),
		Physical: cmp.Or(field("physical"), "?"),
		Width:    field("width"),
		Speed:    speedName(field("rate")),
		CouldBe:  strings.Join(couldBe, " "),
		Peer:     parsePort(field("peerGUID"), field("peerDescription"), field("peerLID"), field("peerNumber")),
	}, true
}

// parsePort makes a port of fields that a pattern has matched, and that are thus numbers.
func parsePort(guid, description, lid, number string) Port {
	p := Port{Description: strings.TrimSpace(description)}
	bits, _ := strconv.ParseUint(guid, 16, 64)
	p.GUID = GUID(bits)
	p.LID, _ = strconv.Atoi(lid)
	p.Number, _ = strconv.Atoi(number)
	return p
}

var speedNames = map[string]string{
	"2.5 Gbps":          "SDR",
	"5.0 Gbps":          "DDR",
	"10.0 Gbps":         "QDR",
	"10.0 Gbps (FDR10)": "FDR10",
	"14.0625 Gbps":      "FDR",
	"25.78125 Gbps":     "EDR",
	"53.125 Gbps":       "HDR",
	"106.25 Gbps":       "NDR",
	"212.5 Gbps":        "XDR",
}

// speedName returns the name for the rate of one lane, or the rate itself if it has no name.
func speedName(laneRate string) string { return cmp.Or(speedNames[laneRate], laneRate) }

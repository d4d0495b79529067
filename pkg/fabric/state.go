package fabric

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/clusterctl/clusterctl/fanout"
	"github.com/clusterctl/clusterctl/nodeset"
)

// A LinkState is the logical state of a port.
type LinkState string

// The states. Only an Active port carries traffic.
const (
	Active     LinkState = "Active"
	Armed      LinkState = "Armed"
	Initialize LinkState = "Initialize" // it has a link, and waits for the subnet manager
	Down       LinkState = "Down"       // also a port that the fabric does not see at all
	Unknown    LinkState = "Unknown"    // the fabric stopped answering first
)

// A Port is one end of a link.
type Port struct {
	GUID        GUID // the port's on an adapter, and the switch's on a switch
	Description string
	LID, Number int
}

// A Link is a node's port, and what it is plugged into. Of one that the fabric
// does not see, only the GUID and the State are set.
type Link struct {
	Port
	State    LinkState
	Physical string // LinkUp, Polling, Disabled
	Width    string // 4X
	Speed    string // EDR, or the rate of a lane if it has no name
	// CouldBe is the greater width or speed that both ends support, if there is one.
	CouldBe string
	Peer    Port
}

// State returns the links of each node, from one sweep of the fabric. A node whose
// links are not all Active has an error beside them. If the sweep stops early, the
// nodes that it did not get to have its error.
func (c *Client) State(ctx context.Context, nodes nodeset.Set) (fanout.Results[[]Link], error) {
	results, err := c.links(ctx, nodes)
	for i, r := range results {
		for _, link := range r.Value {
			if link.State != Active {
				results[i].Err = cmp.Or(results[i].Err, link.problem())
			}
		}
	}
	return results, cmp.Or(err, results.Err())
}

func (l Link) seen() bool { return l.Physical != "" }

func (l Link) problem() error {
	if l.seen() {
		return fmt.Errorf("the link is %s (%s)", l.State, l.Physical)
	}
	return fmt.Errorf("the fabric does not see %v: the node is off, its link is down, or that is not its GUID", l.GUID)
}

// links has results even with an error, unless the GUIDs are unknown.
func (c *Client) links(ctx context.Context, nodes nodeset.Set) (fanout.Results[[]Link], error) {
	identities, err := c.GUIDs(ctx, nodes)
	if err != nil {
		return nil, err
	}
	var seen map[GUID]Link
	if identities.Failed().Len() < len(identities) {
		seen, err = c.sweep(ctx)
	}
	missing := Down
	if err != nil {
		missing = Unknown
	}
	results := make(fanout.Results[[]Link], len(identities))
	for i, node := range identities {
		r := fanout.Result[[]Link]{Node: node.Node, Err: node.Err}
		for j, id := range node.Value {
			// A guess that is not there was an Ethernet address, unless none is there.
			if link, ok := seen[id.GUID]; ok {
				r.Value = append(r.Value, link)
			} else if !id.Guessed {
				r.Value, r.Err = append(r.Value, Link{Port: Port{GUID: id.GUID}, State: missing}), err
			} else if j == len(node.Value)-1 && r.Value == nil {
				r.Value, r.Err = []Link{{Port: Port{GUID: node.Value[0].GUID}, State: missing}}, err
			}
		}
		results[i] = r
	}
	return results, err
}

func (c *Client) sweep(ctx context.Context) (map[GUID]Link, error) {
	out, err := c.output(ctx, "iblinkinfo", program("iblinkinfo", "-l"))
	links := parseLinks(out)
	if err == nil && len(links) == 0 {
		err = fmt.Errorf("iblinkinfo on %s shows no link at all; is that host on the fabric?", c.Target.Hostname())
	}
	return links, err
}

// linkLine is a line of iblinkinfo -l for a port that has a peer.
var linkLine = regexp.MustCompile(`^0x([[:xdigit:]]{16}) "(.*)" +(\d+) +(\d+)\[[ \d]*\] ==\( *(?:(\d+X) +(.*?) +)?(\w+)/ *([^)]*?) *\)==> +` +
	`0x([[:xdigit:]]{16}) +(\d+) +(\d+)\[[ \d]*\] "(.*)" \((.*)\)\s*$`)

// parseLinks takes each link from either end, so that half a listing tells more.
func parseLinks(text string) map[GUID]Link {
	links := map[GUID]Link{}
	for line := range strings.Lines(text) {
		m := linkLine.FindStringSubmatch(line)
		if m == nil {
			continue
		}
		link := Link{
			Port: parsePort(m[1], m[2], m[3], m[4]), Peer: parsePort(m[9], m[12], m[10], m[11]),
			Width: m[5], Speed: speedName(m[6]), State: LinkState(m[7]), Physical: cmp.Or(m[8], "?"),
			CouldBe: strings.Join(strings.Fields(strings.ReplaceAll(m[13], "Could be", "")), " "),
		}
		links[link.GUID] = link
		if _, known := links[link.Peer.GUID]; !known {
			link.Port, link.Peer = link.Peer, link.Port
			links[link.GUID] = link
		}
	}
	return links
}

// parsePort is for text that a pattern has matched.
func parsePort(guid, description, lid, number string) Port {
	p := Port{Description: strings.TrimSpace(description)}
	bits, _ := strconv.ParseUint(guid, 16, 64)
	p.GUID = GUID(bits)
	p.LID, _ = strconv.Atoi(lid)
	p.Number, _ = strconv.Atoi(number)
	return p
}

var speedNames = map[string]string{
	"2.5 Gbps": "SDR", "5.0 Gbps": "DDR", "10.0 Gbps": "QDR", "10.0 Gbps (FDR10)": "FDR10", "14.0625 Gbps": "FDR",
	"25.78125 Gbps": "EDR", "53.125 Gbps": "HDR", "106.25 Gbps": "NDR", "212.5 Gbps": "XDR",
}

func speedName(lane string) string { return cmp.Or(speedNames[lane], lane) }

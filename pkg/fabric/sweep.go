package fabric

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/clusterctl/clusterctl/fanout"
	"github.com/clusterctl/clusterctl/pkg/fault"
)

// A sweep is what one look at the whole fabric found.
type sweep struct {
	links map[GUID]Link
	// gap says why a port that is not among the links may still be up.
	gap error
}

func (s sweep) linksOf(node fanout.Result[[]Identity]) fanout.Result[[]Link] {
	r := fanout.Result[[]Link]{Node: node.Node}
	absent := func(id Identity) {
		link := Link{Port: Port{GUID: id.GUID}, State: Down}
		if r.Err = s.gap; r.Err == nil && id.Doubt != nil {
			r.Err = fmt.Errorf("its GUID is only a guess, which the fabric does not see: %w", id.Doubt)
		}
		if r.Err != nil {
			link.State = Unknown
		}
		r.Value = append(r.Value, link)
	}
	for _, id := range node.Value {
		if link, ok := s.links[id.GUID]; ok {
			r.Value = append(r.Value, link)
		} else if !id.Guessed { // a guess that is not there was an Ethernet address
			absent(id)
		}
	}
	if len(node.Value) == 0 {
		r.Err = node.Err
	} else if r.Value == nil {
		absent(node.Value[0])
	}
	return r
}

func (c *Client) sweep(ctx context.Context) (sweep, error) {
	out, err := c.output(ctx, "iblinkinfo", program("iblinkinfo", "-l"))
	links, deadEnds := parseLinks(out)
	if err == nil && len(links) == 0 {
		err = fmt.Errorf("iblinkinfo on %s shows no link at all; is that host on the fabric?", c.options.Target.Hostname())
	}
	s := sweep{links, err}
	if err == nil && len(deadEnds) > 0 { // iblinkinfo exits 0 all the same
		where := fmt.Sprintf("%s port %d", deadEnds[0].Description, deadEnds[0].Number)
		if len(deadEnds) > 1 {
			where += fmt.Sprintf(" and %d more", len(deadEnds)-1)
		}
		s.gap = fault.Errorf(fault.Unreachable, "the fabric does not see it, but it may be behind %s, where a link is up and nothing answers", where)
	}
	return s, err
}

// nearEnd starts each line of iblinkinfo -l.
const nearEnd = `^0x([[:xdigit:]]{16}) "(.*)" +(\d+) +(\d+)\[[ \d]*\] ==\(`

var (
	linkLine = regexp.MustCompile(nearEnd + ` *(?:(\d+X) +(.*?) +)?(\w+)/ *([^)]*?) *\)==> +` +
		`0x([[:xdigit:]]{16}) +(\d+) +(\d+)\[[ \d]*\] "(.*)" \((.*)\)\s*$`)
	upLine = regexp.MustCompile(nearEnd + `.*LinkUp *\)==>`)
)

// parseLinks takes each link from either end, so that half a listing tells more.
// A dead end is a port whose link is up, and whose peer is not known.
func parseLinks(text string) (links map[GUID]Link, deadEnds []Port) {
	links = map[GUID]Link{}
	for line := range strings.Lines(text) {
		m := linkLine.FindStringSubmatch(line)
		if m == nil {
			if m = upLine.FindStringSubmatch(line); m != nil {
				deadEnds = append(deadEnds, parsePort(m[1], m[2], m[3], m[4]))
			}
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
	return links, deadEnds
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

package importer

import (
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/clusterctl/clusterctl/pkg/internal/lazy"
)

// The keys of the columns that are no attributes.
const (
	addressKey  = "address"
	bmcKey      = "bmcAddress"
	macsKey     = "macs"
	cidKey      = "cid"
	bootPathKey = "bootPath"
)

const levelKey = "level"

// nodeHeaders are the headers of the nodes' names, the most telling first.
var nodeHeaders = []string{
	"node", "nodes", "nodename", "nodeset", "hostname",
	"host", "name", "server", "servername",
	"devicename", "device", "fqdn",
}

// These are parts of squeezed headers.
const (
	ipWord      = `(ip(v?4)?(addr|address|adresse)?|address|addr)`
	hostWord    = `(host|hostname|name|fqdn|dns|dnsname)`
	macWord     = `mac(s|addr|address|addresses|adresse)?[0-9]*`
	bmcProducts = `(i?drac|ilo|ilom|xcc|imm|cimc|irmc|oob|outofband)[0-9]?`
)

// A meaning is what a header says about its column.
type meaning struct {
	key string
	// secondary marks a header that gives way to a plainer one for the same key.
	secondary bool
	// needsAddresses marks a header that may as well stand over versions or licences.
	needsAddresses bool
}

// meanings says what each known header stands for. The first pattern that matches the
// whole squeezed header counts. Add a line here to teach the import another header.
var meanings = []struct {
	header func() *regexp.Regexp
	meaning
}{
	{whole(`(primary)?` + ipWord), meaning{key: addressKey}},
	{whole(`(admin|host|node|os|pxe|provisioning)` + ipWord), meaning{key: addressKey, secondary: true}},
	{whole(`(bmc|ipmi)(` + ipWord + `|` + hostWord + `)?`), meaning{key: bmcKey}},
	{whole(bmcProducts + `(` + ipWord + `|` + hostWord + `)`), meaning{key: bmcKey, secondary: true}},
	{whole(ipWord + `(bmc|ipmi|` + bmcProducts + `)`), meaning{key: bmcKey, secondary: true}},
	{whole(`(bmc|ipmi|` + bmcProducts + `){1,3}` + ipWord + `?`), meaning{
		key:            bmcKey,
		secondary:      true,
		needsAddresses: true,
	}},
	{whole(`(admin|pxe|boot|primary)?` + macWord), meaning{key: macsKey}},
	{whole(`cid`), meaning{key: cidKey}},
	{whole(`bootpath`), meaning{key: bootPathKey}},
	{whole(`rack`), meaning{key: "rack"}},
	{whole(`level|u|rackunit`), meaning{key: levelKey}},
	{whole(`redfishsystem`), meaning{key: "redfishSystem"}},
}

func whole(pattern string) func() *regexp.Regexp { return lazy.Regexp(`^(` + pattern + `)$`) }

// meaningOf returns what a header says. The key is empty for the nodes' header, and for
// the header of a plain attribute.
func meaningOf(header string) meaning {
	header = squeeze(header)
	for _, known := range meanings {
		if known.header().MatchString(header) {
			return known.meaning
		}
	}
	return meaning{}
}

func isNodeHeader(header string) bool { return slices.Contains(nodeHeaders, squeeze(header)) }

func wordsOf(header string) []string {
	return strings.FieldsFunc(header, func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !unicode.IsMark(r)
	})
}

// squeeze returns a header in lower case and without anything between its words, which
// is what all its spellings have in common.
func squeeze(header string) string { return strings.ToLower(strings.Join(wordsOf(header), "")) }

// attributeName makes serialNumber of Serial number, SERIAL_NUMBER and SerialNumber.
func attributeName(header string) string {
	var name []rune
	words := wordsOf(header)
	for _, word := range words {
		letters := []rune(word)
		// A single word such as SerialNumber keeps its capitals. SERIAL does not.
		second := letters[min(1, len(letters)-1)]
		if len(words) > 1 || !unicode.IsLower(second) {
			letters = []rune(strings.ToLower(word))
		}
		letters[0] = unicode.ToUpper(letters[0])
		if len(name) == 0 {
			letters[0] = unicode.ToLower(letters[0])
		}
		name = append(name, letters...)
	}
	return string(name)
}

// headerScore says how much a row looks like the header, with 0 for a row that cannot be
// it. A title may be the word Nodes too, so the row that names most columns scores
// highest. A row of data may hold the word server, so a row with an address scores 0.
func headerScore(cells []string) int {
	if !slices.ContainsFunc(cells, isNodeHeader) || slices.ContainsFunc(cells, isIPAddress) {
		return 0
	}
	score := 0
	for _, cell := range cells {
		if meaningOf(cell).key != "" {
			score += 100
		} else if cell != "" {
			score++
		}
	}
	return score
}

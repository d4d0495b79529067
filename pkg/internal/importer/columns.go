package importer

import (
	"slices"
	"strings"
	"unicode"

	"github.com/clusterctl/clusterctl/pkg/internal/yamltree"
)

// The columns that are no attributes.
const (
	nodesKey    = "nodes"
	addressKey  = "address"
	bmcKey      = "bmcAddress"
	macsKey     = "macs"
	cidKey      = "cid"
	bootPathKey = "bootPath"
)

const levelKey = "level"

// nodeHeaders are the headers of the nodes' names, the most telling first.
var nodeHeaders = []string{"node", "nodes", "nodename", "nodeset", "hostname", "host", "name", "server", "servername"}

var otherHeaders = map[string][]string{
	addressKey:      {"address", "ip", "ipaddress", "ipaddr", "ipv4", "ipv4address"},
	bmcKey:          {"bmc", "bmcaddress", "bmcip", "bmcipaddress", "bmchost", "bmchostname", "bmcname", "ipmi", "ipmiip", "ipmiaddress"},
	macsKey:         {"mac", "macs", "macaddr", "macaddress", "macaddresses"},
	cidKey:          {"cid"},
	bootPathKey:     {"bootpath"},
	"rack":          {"rack"},
	levelKey:        {"level", "u", "rackunit"},
	"redfishSystem": {"redfishsystem"},
}

func wordsOf(header string) []string {
	return strings.FieldsFunc(header, func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !unicode.IsMark(r) })
}

// squeeze leaves what all spellings of a header have in common.
func squeeze(header string) string { return strings.ToLower(strings.Join(wordsOf(header), "")) }

// knownKey is the key that a header other than the nodes' stands for, or nothing.
func knownKey(header string) string {
	header = squeeze(header)
	if slices.Contains(otherHeaders[macsKey], strings.TrimRight(header, "0123456789")) {
		return macsKey
	}
	for key, headers := range otherHeaders {
		if slices.Contains(headers, header) {
			return key
		}
	}
	return ""
}

// attributeName makes serialNumber of Serial number, SERIAL_NUMBER and SerialNumber.
func attributeName(header string) string {
	var name []rune
	words := wordsOf(header)
	for _, word := range words {
		letters := []rune(word)
		if !unicode.IsLower(letters[min(1, len(letters)-1)]) || len(words) > 1 {
			letters = []rune(strings.ToLower(word))
		}
		if letters[0] = unicode.ToUpper(letters[0]); len(name) == 0 {
			letters[0] = unicode.ToLower(letters[0])
		}
		name = append(name, letters...)
	}
	return string(name)
}

// nodeColumn is the index of the nodes' names, or -1 if the row is no header.
func nodeColumn(cells []string) int {
	for _, header := range nodeHeaders {
		if i := slices.IndexFunc(cells, func(cell string) bool { return squeeze(cell) == header }); i >= 0 {
			return i
		}
	}
	return -1
}

// headerScore is 0 for a row that cannot be the header. A title may be the word
// Nodes too, so the row that names most columns wins.
func headerScore(cells []string) (score int) {
	if nodeColumn(cells) < 0 {
		return 0
	}
	for _, cell := range cells {
		if knownKey(cell) != "" {
			score += 100
		} else if cell != "" {
			score++
		}
	}
	return score
}

// keysOf gives each column its key. One with no header gets none.
func (r *Result) keysOf(at yamltree.Origin, header []string) []string {
	keys, taken, column := make([]string, len(header)), map[string]bool{}, nodeColumn(header)
	for i, cell := range header {
		key := knownKey(cell)
		if i == column {
			key = nodesKey
		} else if key == "" {
			key = attributeName(cell)
		}
		if taken[key] && key != "" && key != macsKey || key != "" && squeeze(cell) == squeeze(header[column]) && key != nodesKey {
			r.Problems.Add(at, "", "column %d, %q, means the same as an earlier one; rename or remove one of them", i+1, cell)
		}
		keys[i], taken[key] = key, true
	}
	return keys
}

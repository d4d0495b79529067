package importer

import (
	"cmp"
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"github.com/clusterctl/clusterctl/pkg/internal/config"
	"github.com/clusterctl/clusterctl/pkg/internal/lazy"
)

// withoutPrefixLength makes 192.0.2.1 of 192.0.2.1/24. The address of a whole
// network, such as 192.0.2.0/24, stays as it is, and so does any other text.
func withoutPrefixLength(cell string) string {
	prefix, err := netip.ParsePrefix(cell)
	if err != nil {
		return cell
	}
	// In a /31 or a /32 the first address is that of a host too.
	isNetwork := prefix == prefix.Masked() && prefix.Bits() < prefix.Addr().BitLen()-1
	if isNetwork {
		return cell
	}
	return cell[:strings.LastIndexByte(cell, '/')]
}

func isIPAddress(cell string) bool {
	_, err := netip.ParseAddr(withoutPrefixLength(cell))
	return err == nil
}

// productOrVersion matches what a column such as iLO holds if it has no addresses.
var productOrVersion = lazy.Regexp(`(?i)^(v?[0-9.]+|[a-z]+|` + bmcProducts + `)$`)

// areEndpoints reports whether the values are addresses or host names of BMCs.
func areEndpoints(values []string) bool {
	if slices.ContainsFunc(values, isIPAddress) {
		return true
	}
	for _, value := range values {
		_, _, err := config.SplitEndpoint(value)
		if err != nil || productOrVersion().MatchString(value) {
			return false
		}
	}
	return len(distinct(values)) == len(values)
}

// An addressCell is a cell that could give a node's address, or its BMC's.
type addressCell struct {
	column
	value string
}

// rank is lower for the better cell. The header counts first. Then IPv4 comes before
// IPv6, and IPv6 before a name.
func (c addressCell) rank() int {
	const ipv4, ipv6, name, forSecondaryHeader = 0, 1, 2, 3
	rank := name
	if addr, err := netip.ParseAddr(c.value); err == nil {
		rank = ipv6
		if addr.Is4() {
			rank = ipv4
		}
	}
	if c.secondary {
		rank += forSecondaryHeader
	}
	return rank
}

// chooseAddress returns the row's address for the key, or nothing. An export may have
// several columns for it. Those that hold something else become attributes.
func (t *table) chooseAddress(r row, key string, attributes map[string]string) string {
	var cells []addressCell
	for i, c := range t.columns {
		if c.role == valueRole && c.key == key && r.value(i) != "" {
			cells = append(cells, addressCell{column: c, value: withoutPrefixLength(r.value(i))})
		}
	}
	if len(cells) == 0 {
		return ""
	}
	best := slices.MinFunc(cells, func(a, b addressCell) int { return cmp.Compare(a.rank(), b.rank()) })
	for _, other := range cells {
		switch {
		case other.value == best.value:
		case other.rank() == best.rank():
			t.Problems.Add(r.at, "", "%q and %q both give the %s, and differ; rename or remove one of them",
				best.header, other.header, key)
			return ""
		default:
			attributes[attributeName(other.header)] = other.value
			t.notef("%s: the %s is taken from %q; where %q differs, it becomes an attribute",
				r.at.File, key, best.header, other.header)
		}
	}
	if err := checkAddress(key, best.value); err != nil {
		t.refuseCell(r, best.header, err)
		return ""
	}
	return best.value
}

func checkAddress(key, value string) error {
	if key == bmcKey {
		_, _, err := config.SplitEndpoint(value)
		return err
	}
	if _, err := netip.ParseAddr(value); err != nil {
		return fmt.Errorf("%q is not an IP address", value)
	}
	return nil
}

package transport

import (
	"net/netip"
	"strings"

	"github.com/clusterctl/clusterctl/pkg/fault"
)

// CheckHost refuses anything but a host name or an IP address, so that a name
// can never be taken for an option, a path or an account.
func CheckHost(host string) error {
	if isHostName(host) {
		return nil
	}
	if addr, err := netip.ParseAddr(host); err == nil && !strings.ContainsFunc(addr.Zone(), notPortable) {
		return nil
	}
	return fault.Errorf(fault.Usage, "%q is neither a host name nor an IP address; a host name has letters, digits, hyphens and dots", host)
}

func isHostName(host string) bool {
	for label := range strings.SplitSeq(strings.TrimSuffix(host, "."), ".") {
		if label == "" || len(label) > 63 || label[0] == '-' || label[len(label)-1] == '-' ||
			strings.ContainsFunc(label, func(r rune) bool { return r == '_' || notPortable(r) }) {
			return false
		}
	}
	return len(host) <= 254
}

// CheckUser refuses an account name that is not portable in the sense of POSIX.
func CheckUser(user string) error {
	if user == "" || user[0] == '-' || strings.ContainsFunc(user, notPortable) {
		return fault.Errorf(fault.Usage, "%q is not a portable user name; use letters, digits, dots, underscores and, after the first, hyphens", user)
	}
	return nil
}

func notPortable(r rune) bool {
	return (r < 'a' || r > 'z') && (r < 'A' || r > 'Z') && (r < '0' || r > '9') && r != '.' && r != '_' && r != '-'
}

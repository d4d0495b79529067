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
	if addr, err := netip.ParseAddr(host); err == nil && isPortable(addr.Zone()) {
		return nil
	}
	return fault.Errorf(fault.Usage,
		"%q is neither a host name nor an IP address; a host name has letters, digits, hyphens and dots", host)
}

func isHostName(host string) bool {
	const maxLength = 254 // with a final dot
	if len(host) > maxLength {
		return false
	}
	for label := range strings.SplitSeq(strings.TrimSuffix(host, "."), ".") {
		if !isHostLabel(label) {
			return false
		}
	}
	return true
}

// isHostLabel reports whether the text may stand between two dots of a host name.
func isHostLabel(label string) bool {
	const maxLength = 63
	if label == "" || len(label) > maxLength {
		return false
	}
	if strings.HasPrefix(label, "-") || strings.HasSuffix(label, "-") {
		return false
	}
	return isPortable(label) && !strings.Contains(label, "_")
}

// CheckUser refuses an account name that is not portable in the sense of POSIX.
func CheckUser(user string) error {
	if user == "" || user[0] == '-' || !isPortable(user) {
		return fault.Errorf(fault.Usage,
			"%q is not a portable user name; use letters, digits, dots, underscores and, after the first, hyphens", user)
	}
	return nil
}

// isPortable reports whether the text has only the characters that POSIX calls portable in a name.
func isPortable(text string) bool {
	for _, r := range text {
		if !isLetterOrDigit(r) && r != '.' && r != '_' && r != '-' {
			return false
		}
	}
	return true
}

// isLetterOrDigit knows only ASCII.
func isLetterOrDigit(r rune) bool {
	return 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' || '0' <= r && r <= '9'
}

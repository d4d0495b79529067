package config

import (
	"context"
	"encoding/hex"
	"fmt"
	"math"
	"net"
	"net/netip"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"time"
	"unicode"

	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/transport"
)

// formats holds a check for each value of the struct tag "is". The values nodes, role,
// credential, path, program and argv need more than the text, and are handled by the
// decoder itself.
var formats = map[string]func(text string) error{
	"address":    checkAddress,
	"cidr":       checkCIDR,
	"endpoint":   checkEndpoint,
	"host":       transport.CheckHost,
	"mac":        checkMAC,
	"mode":       checkMode,
	"regexp":     checkRegexp,
	"remotePath": checkRemotePath,
	"user":       transport.CheckUser,
	"word":       checkWord,
}

func isNot(text, what string) error {
	return fmt.Errorf("%q is not %s", text, what)
}

func checkAddress(text string) error {
	if _, err := netip.ParseAddr(text); err != nil {
		return isNot(text, "an IP address")
	}
	return nil
}

func checkCIDR(text string) error {
	if _, err := netip.ParsePrefix(text); err != nil {
		return isNot(text, "a network such as 192.0.2.0/24")
	}
	return nil
}

func checkEndpoint(text string) error {
	_, _, err := SplitEndpoint(text)
	return err
}

func checkMAC(text string) error {
	_, err := ParseMAC(text)
	return err
}

func checkMode(text string) error {
	const modeBits = 12
	if _, err := strconv.ParseUint(strings.TrimPrefix(text, "0o"), 8, modeBits); err != nil {
		return isNot(text, "an octal mode such as 0600")
	}
	return nil
}

func checkRegexp(text string) error {
	_, err := WholeName(text)
	return err
}

func checkRemotePath(text string) error {
	if !strings.HasPrefix(text, "/") || strings.ContainsFunc(text, unicode.IsControl) {
		return isNot(text, "a path that starts with /")
	}
	return nil
}

func checkWord(text string) error {
	if strings.ContainsFunc(text, unicode.IsSpace) || strings.ContainsFunc(text, unicode.IsControl) {
		return isNot(text, "one word")
	}
	return nil
}

// WholeName compiles a pattern that must match from end to end.
func WholeName(pattern string) (*regexp.Regexp, error) {
	if _, err := regexp.Compile(pattern); err != nil {
		return nil, err
	}
	return regexp.Compile(`^(?:` + pattern + `)$`)
}

// CheckNodeSet checks the syntax of an expression, and not its groups.
func CheckNodeSet(expr string) error {
	_, err := nodeset.Resolve(context.Background(), nodeset.WithCommas(expr), emptyGroups{})
	return err
}

// emptyGroups is a resolver in which every group exists and has no nodes.
type emptyGroups struct{}

func (emptyGroups) Resolve(context.Context, string, string) (string, error) { return "", nil }
func (emptyGroups) All(context.Context, string) (string, error)             { return "", nil }
func (emptyGroups) List(context.Context, string) ([]string, error)          { return nil, nil }
func (emptyGroups) DefaultSource() string                                   { return "" }

var daysAndWeeks = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`[0-9.]+[dw]`) })

// ParseDuration is [time.ParseDuration] with days and weeks. It refuses a negative
// duration, and a number without a unit unless that number is 0.
func ParseDuration(text string) (time.Duration, error) {
	if number, err := strconv.ParseFloat(text, 64); err == nil && strings.Trim(text, "0123456789.") == "" {
		if number == 0 {
			return 0, nil
		}
		return 0, fmt.Errorf("%q has no unit; write %ss for seconds, or use m, h, d or w", text, text)
	}
	known := text
	if strings.ContainsAny(text, "dw") {
		known = daysAndWeeks().ReplaceAllStringFunc(text, inHours)
	}
	d, err := time.ParseDuration(known)
	if err != nil || d < 0 {
		return d, isNot(text, "a duration such as 30s, 10m, 1h30m or 2d")
	}
	return d, nil
}

// inHours makes 48h of 2d, and 168h of 1w. It leaves a malformed number as it is.
func inHours(part string) string {
	days, err := strconv.ParseFloat(part[:len(part)-1], 64)
	if err != nil || math.IsInf(days, 0) {
		return part
	}
	if strings.HasSuffix(part, "w") {
		days *= 7
	}
	return strconv.FormatFloat(days*24, 'f', -1, 64) + "h"
}

// SplitEndpoint reads HOST, HOST:PORT or [IPV6]:PORT. The port is 0 if left out.
func SplitEndpoint(text string) (host string, port int, err error) {
	host = strings.TrimSuffix(strings.TrimPrefix(text, "["), "]")
	if name, number, err := net.SplitHostPort(text); err == nil {
		n, err := strconv.ParseUint(number, 10, 16)
		if err != nil || n == 0 {
			return "", 0, isNot(number, "a port")
		}
		host = name
		port = int(n)
	}
	return host, port, transport.CheckHost(host)
}

// ParseMAC reads a hardware address however it is spelt: with colons, hyphens,
// dots or nothing between its bytes, and with leading zeros left out.
func ParseMAC(text string) (net.HardwareAddr, error) {
	groups := strings.FieldsFunc(text, func(r rune) bool { return r == ':' || r == '-' || r == '.' })
	for i, group := range groups {
		if len(group) == 1 && len(groups) >= 6 {
			groups[i] = "0" + group
		}
	}
	digits := strings.TrimPrefix(strings.Join(groups, ""), "0x")
	mac, err := hex.DecodeString(digits)
	const ethernet, eui64, infiniBand = 6, 8, 20 // bytes
	if err != nil || (len(mac) != ethernet && len(mac) != eui64 && len(mac) != infiniBand) {
		return nil, isNot(text, "a hardware address such as 02:00:5e:10:00:01")
	}
	return mac, nil
}

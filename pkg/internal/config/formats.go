package config

import (
	"context"
	"encoding/hex"
	"errors"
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

// formats check the text of a key with the tag is. The decoder itself knows nodes, role,
// credential, path, program and argv.
var formats = map[string]func(string) error{
	"host": transport.CheckHost,
	"user": transport.CheckUser,
	"endpoint": func(text string) error {
		_, _, err := SplitEndpoint(text)
		return err
	},
	"mac": func(text string) error {
		_, err := ParseMAC(text)
		return err
	},
	"regexp": func(text string) error {
		_, err := WholeName(text)
		return err
	},
	"address": func(text string) error {
		_, err := netip.ParseAddr(text)
		return expect(err == nil, text, "an IP address")
	},
	"cidr": func(text string) error {
		_, err := netip.ParsePrefix(text)
		return expect(err == nil, text, "a network such as 192.0.2.0/24")
	},
	"mode": func(text string) error {
		_, err := strconv.ParseUint(strings.TrimPrefix(text, "0o"), 8, 12)
		return expect(err == nil, text, "an octal mode such as 0600")
	},
	"word": func(text string) error {
		return expect(!strings.ContainsFunc(text, func(r rune) bool {
			return unicode.IsSpace(r) || unicode.IsControl(r)
		}), text, "one word")
	},
	"remotePath": func(text string) error {
		return expect(text[0] == '/' && !strings.ContainsFunc(text, unicode.IsControl), text, "a path that starts with /")
	},
}

func expect(ok bool, text, what string) error {
	if ok {
		return nil
	}
	return fmt.Errorf("%q is not %s", text, what)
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

type emptyGroups struct{}

func (emptyGroups) Resolve(context.Context, string, string) (string, error) { return "", nil }
func (emptyGroups) All(context.Context, string) (string, error)             { return "", nil }
func (emptyGroups) List(context.Context, string) ([]string, error)          { return nil, nil }
func (emptyGroups) DefaultSource() string                                   { return "" }

var daysAndWeeks = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`[0-9.]+[dw]`) })

// ParseDuration is [time.ParseDuration] with days and weeks. It refuses a negative
// duration, and a number without a unit unless that number is 0.
func ParseDuration(text string) (time.Duration, error) {
	inHours := text
	if strings.ContainsAny(text, "dw") {
		inHours = daysAndWeeks().ReplaceAllStringFunc(text, func(part string) string {
			n, err := strconv.ParseFloat(part[:len(part)-1], 64)
			if err != nil || math.IsInf(n, 0) {
				return part
			}
			if part[len(part)-1] == 'w' {
				n *= 7
			}
			return strconv.FormatFloat(n*24, 'f', -1, 64) + "h"
		})
	}
	if number, err := strconv.ParseFloat(text, 64); err == nil && strings.Trim(text, "0123456789.") == "" {
		if number == 0 {
			return 0, nil
		}
		return 0, fmt.Errorf("%q has no unit; write %ss for seconds, or use m, h, d or w", text, text)
	}
	d, err := time.ParseDuration(inHours)
	return d, expect(err == nil && d >= 0, text, "a duration such as 30s, 10m, 1h30m or 2d")
}

// SplitEndpoint reads HOST, HOST:PORT or [IPV6]:PORT. The port is 0 if left out.
func SplitEndpoint(text string) (host string, port int, err error) {
	host = strings.TrimSuffix(strings.TrimPrefix(text, "["), "]")
	if name, number, err := net.SplitHostPort(text); err == nil {
		n, err := strconv.ParseUint(number, 10, 16)
		if err != nil || n == 0 {
			return "", 0, expect(false, number, "a port")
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
	mac, err := hex.DecodeString(strings.TrimPrefix(strings.Join(groups, ""), "0x"))
	if err != nil || len(mac) != 6 && len(mac) != 8 && len(mac) != 20 {
		return nil, errors.New(strconv.Quote(text) + " is not a hardware address such as 02:00:5e:10:00:01")
	}
	return mac, nil
}

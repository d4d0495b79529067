package route

import (
	"net"
	"net/netip"
	"slices"
	"strings"
	"sync"
)

// A criterion is one condition of a Match line.
type criterion struct {
	name     string // in lower case
	negated  bool
	argument string
	networks []netip.Prefix // of localnetwork
}

// exitsZero has the commands of Match exec that need not be run to know their
// outcome. FreeIPA's client configuration has such a line.
var exitsZero = map[string]bool{
	"true": true, "/bin/true": true, "/usr/bin/true": true,
	"false": false, "/bin/false": false, "/usr/bin/false": false,
}

// parseMatch parses the words of a Match line. It reports false for a line that ssh may refuse.
func parseMatch(words []string) (criteria []criterion, ok bool) {
	for len(words) > 0 {
		word, negated := strings.CutPrefix(words[0], "!")
		words = words[1:]
		name, argument, hasEquals := strings.Cut(word, "=")
		c := criterion{name: strings.ToLower(name), negated: negated, argument: argument}

		takesArgument := c.name != "all" && c.name != "final" && c.name != "canonical"
		if hasEquals && !takesArgument {
			return criteria, false
		}
		if c.name == "all" && (len(words) > 0 || len(criteria) > 1) {
			return criteria, false // "all" comes last, and after one criterion at most
		}
		if takesArgument && !hasEquals {
			if len(words) == 0 {
				return criteria, false
			}
			c.argument = words[0]
			words = words[1:]
		}
		if !c.readArgument() {
			return criteria, false
		}
		criteria = append(criteria, c)
	}
	return criteria, true
}

// readArgument reports whether ssh knows the criterion and takes its argument.
func (c *criterion) readArgument() bool {
	switch c.name {
	case "all", "final", "canonical", "tagged", "command":
		return true
	case "host", "originalhost", "user", "localuser", "exec", "version", "sessiontype":
		return c.argument != ""
	case "localnetwork":
		for text := range strings.SplitSeq(c.argument, ",") {
			network, ok := parseNetwork(text)
			if !ok {
				return false
			}
			c.networks = append(c.networks, network)
		}
		return true
	}
	return false
}

// parseNetwork reads an address, or a network with no host bits.
func parseNetwork(text string) (netip.Prefix, bool) {
	if address, err := netip.ParseAddr(text); err == nil {
		return netip.PrefixFrom(address, address.BitLen()), true
	}
	network, err := netip.ParsePrefix(text)
	return network, err == nil && network == network.Masked()
}

// needsOpenSSH reports whether only the ssh program can judge the criterion.
func (c *criterion) needsOpenSSH() bool {
	if c.name == "exec" {
		_, known := exitsZero[c.argument]
		return !known
	}
	return c.name == "version" || c.name == "command" || c.name == "sessiontype"
}

// matches reports whether all criteria hold. If that depends on a criterion that only
// the ssh program can judge, it reports false and leaves the host to that program.
func (e *evaluation) matches(criteria []criterion) bool {
	undecided := ""
	for _, c := range criteria {
		if c.needsOpenSSH() {
			undecided = "Match " + c.name
		} else if e.holds(c) == c.negated {
			return false
		}
	}
	e.leaveToOpenSSH(undecided)
	return undecided == ""
}

// holds reports whether a criterion holds, without regard to its negation.
func (e *evaluation) holds(c criterion) bool {
	patterns := strings.Split(c.argument, ",")
	switch c.name {
	case "final", "canonical":
		return e.final
	case "exec":
		return exitsZero[c.argument]
	case "host":
		return matchesHost(c.argument, e.hostname())
	case "originalhost":
		return matchesHost(c.argument, e.original)
	case "user":
		return Matches(patterns, e.user())
	case "localuser":
		return Matches(patterns, e.localUser())
	case "tagged":
		if tag := e.first("tag"); tag != "" {
			return Matches(patterns, tag)
		}
		return c.argument == "" // not even * matches where there is no tag
	case "localnetwork":
		return e.isOnNetwork(c.networks)
	}
	return true // all
}

func matchesHost(list, host string) bool {
	return Matches(strings.Split(strings.ToLower(list), ","), strings.ToLower(host))
}

// isOnNetwork reports whether this machine has an address in one of the networks.
func (e *evaluation) isOnNetwork(networks []netip.Prefix) bool {
	addresses, err := localAddresses()
	if err != nil {
		e.leaveToOpenSSH("Match localnetwork")
	}
	for _, network := range networks {
		if slices.ContainsFunc(addresses, network.Contains) {
			return true
		}
	}
	return false
}

// localAddresses returns the addresses of the interfaces that are up. It reads them once,
// and not for each of ten thousand hosts.
var localAddresses = sync.OnceValues(func() ([]netip.Addr, error) {
	interfaces, err := net.Interfaces()
	if err != nil {
		return nil, err
	}
	var all []netip.Addr
	for _, device := range interfaces {
		if device.Flags&net.FlagUp == 0 {
			continue
		}
		addresses, err := device.Addrs()
		if err != nil {
			return nil, err
		}
		for _, address := range addresses {
			if network, err := netip.ParsePrefix(address.String()); err == nil {
				all = append(all, network.Addr())
			}
		}
	}
	return all, nil
})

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

// parseMatch reports false for a line that ssh may refuse.
func parseMatch(words []string) (criteria []criterion, ok bool) {
	for len(words) > 0 {
		var c criterion
		word := words[0]
		words = words[1:]
		word, c.negated = strings.CutPrefix(word, "!")
		name, argument, joined := strings.Cut(word, "=")
		c.name = strings.ToLower(name)
		c.argument = argument

		standsAlone := c.name == "all" || c.name == "final" || c.name == "canonical"
		switch {
		case c.name == "all" && (len(words) > 0 || len(criteria) > 1), standsAlone && joined:
			return criteria, false
		case standsAlone, joined:
		case len(words) == 0:
			return criteria, false
		default:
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

func parseNetwork(text string) (netip.Prefix, bool) {
	if address, err := netip.ParseAddr(text); err == nil {
		return netip.PrefixFrom(address, address.BitLen()), true
	}
	network, err := netip.ParsePrefix(text)
	return network, err == nil && network == network.Masked()
}

// isForeign reports whether only the ssh program can judge the criterion.
func (c *criterion) isForeign() bool {
	if c.name == "exec" {
		_, known := exitsZero[c.argument]
		return !known
	}
	return c.name == "version" || c.name == "command" || c.name == "sessiontype"
}

// matches reports whether all criteria hold. If that depends on a foreign one, it
// reports false and leaves the host to the ssh program.
func (e *evaluation) matches(criteria []criterion) bool {
	foreign := ""
	for _, c := range criteria {
		if c.isForeign() {
			foreign = "Match " + c.name
		} else if e.holds(c) == c.negated {
			return false
		}
	}
	e.addDoubt(foreign)
	return foreign == ""
}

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

func (e *evaluation) isOnNetwork(networks []netip.Prefix) bool {
	addresses, err := localAddresses()
	if err != nil {
		e.addDoubt("Match localnetwork")
	}
	for _, network := range networks {
		if slices.ContainsFunc(addresses, network.Contains) {
			return true
		}
	}
	return false
}

// localAddresses are those of the interfaces that are up. They are read once, and
// not for each of ten thousand hosts.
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

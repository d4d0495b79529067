package config

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/clusterctl/clusterctl/pkg/transport"
)

// A Hop is a jump host: a role, or else a plain host.
type Hop struct {
	Role string // empty for a plain host
	Host string
	User string
	Port int // 0 if none was given
}

// ParseHop reads [USER@]ROLE or [USER@]HOST[:PORT].
func (s *Settings) ParseHop(text string) (Hop, error) {
	var h Hop
	name := strings.TrimSpace(text)
	if user, rest, ok := strings.Cut(name, "@"); ok {
		if err := transport.CheckUser(user); err != nil {
			return h, err
		}
		h.User = user
		name = rest
	}
	if name == LocalRole {
		return h, fmt.Errorf("the role %s is this machine, and leads nowhere", LocalRole)
	}
	if role, ok := s.Hosts[name]; ok {
		h.Role = name
		h.Host = role.Host
		h.User = cmp.Or(h.User, role.User)
		return h, nil
	}
	var err error
	h.Host, h.Port, err = SplitEndpoint(name)
	if err != nil {
		return h, fmt.Errorf("%q is neither a role nor a host name%s", name, Suggest(name, sortedKeys(s.Hosts)))
	}
	return h, nil
}

// Jumps returns the way to a role, the nearest hop first. As with ssh -J, only
// the first jump host of a list is reached by its own jump hosts.
func (s *Settings) Jumps(role string) ([]Hop, error) {
	var hops []Hop
	seen := []string{role}
	for s.Hosts[role].ProxyJump != "" {
		var list []Hop
		for text := range strings.SplitSeq(s.Hosts[role].ProxyJump, ",") {
			h, err := s.ParseHop(text)
			if err != nil && len(seen) == 1 { // a mistake in another role is reported for that role
				return nil, err
			}
			if h.Role != "" && slices.Contains(seen, h.Role) {
				return nil, fmt.Errorf("the jump hosts form a cycle: %s -> %s", strings.Join(seen, " -> "), h.Role)
			}
			list = append(list, h)
		}
		hops = append(list, hops...)
		role = list[0].Role
		seen = append(seen, role)
	}
	return hops, nil
}

// Roles lists the roles, local among them.
func (s *Settings) Roles() []string {
	roles := append(sortedKeys(s.Hosts), LocalRole)
	slices.Sort(roles)
	return slices.Compact(roles)
}

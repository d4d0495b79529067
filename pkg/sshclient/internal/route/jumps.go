package route

import (
	"net"
	"strconv"
	"strings"

	"github.com/clusterctl/clusterctl/pkg/transport"
)

// jumps returns the jump hosts of ProxyJump, the nearest first. There are none if
// the ssh program has to find them itself.
func (e *evaluation) jumps(user string) []transport.Target {
	list, _, _ := strings.Cut(e.first("proxyjump"), "#")
	if list == "" || isNone(list) || e.needsOpenSSH != "" {
		return nil
	}
	// ssh hands the list to a shell, and decodes the % of an ssh:// address.
	needsProgram := strings.ContainsAny(list, "$`;&|<>(){}*?~\\ ") ||
		strings.Contains(list, "ssh://") && strings.Contains(list, "%")
	expanded, err := e.expand(list, e.tokens(jumpTokens, e.host, user))
	if needsProgram || err != nil {
		e.leaveToOpenSSH("ProxyJump " + list)
		return nil
	}
	var hops []transport.Target
	for hop := range strings.SplitSeq(expanded, ",") {
		hops = append(hops, parseJump(hop))
	}
	return hops
}

// parseJump reads [user@]host[:port], which may be written as an ssh:// address.
func parseJump(hop string) transport.Target {
	var t transport.Target
	if address, ok := strings.CutPrefix(hop, "ssh://"); ok {
		hop = strings.TrimSuffix(address, "/")
	}
	if i := strings.LastIndexByte(hop, '@'); i >= 0 {
		t.User = hop[:i]
		hop = hop[i+1:]
	}
	if host, port, err := net.SplitHostPort(hop); err == nil {
		hop = host
		if number, err := strconv.Atoi(port); err == nil && number > 0 {
			t.Port = number
		} else if port != "" {
			t.Options = map[string]string{"Port": port} // Route.check refuses it
		}
	}
	t.Name = strings.Trim(hop, "[]")
	return t
}

// lastJumpHost returns the last host of a ProxyJump list, which the token %j stands for.
func lastJumpHost(list string) string {
	if list == "" || isNone(list) {
		return ""
	}
	return parseJump(list[strings.LastIndexByte(list, ',')+1:]).Name
}

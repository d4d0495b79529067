package route

import (
	"strconv"
	"strings"
)

// KeyAlias returns the HostKeyAlias, or nothing.
func (rt *Route) KeyAlias() string { return strings.ToLower(rt.settings.first("hostkeyalias")) }

// KeyName returns the name under which known hosts files hold the host's key.
func (rt *Route) KeyName() string {
	if alias := rt.KeyAlias(); alias != "" {
		return alias
	}
	if rt.Port != 22 {
		return "[" + rt.Host + "]:" + strconv.Itoa(rt.Port)
	}
	return rt.Host
}

// KnownHostsFiles returns the files that say which keys to trust, the user's first.
func (rt *Route) KnownHostsFiles() []string {
	userFiles := rt.Paths("userknownhostsfile", "~/.ssh/known_hosts", "~/.ssh/known_hosts2")
	systemFiles := rt.Paths("globalknownhostsfile", "/etc/ssh/ssh_known_hosts", "/etc/ssh/ssh_known_hosts2")
	return append(userFiles, systemFiles...)
}

// TrustsDNS reports whether ssh would take a host key that only DNS vouches for.
func (rt *Route) TrustsDNS() bool {
	return rt.Enabled("verifyhostkeydns", false) && !strings.EqualFold(rt.Value("verifyhostkeydns"), "ask")
}

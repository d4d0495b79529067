package route

import (
	"slices"
	"strings"
)

// The settings that only the ssh program can honour. A switch counts if it is on,
// and the others count unless they are "none".
var (
	foreignSwitches = []string{"GSSAPIDelegateCredentials", "GSSAPIKeyExchange", "CanonicalizeHostname", "CheckHostIP"}
	foreignValues   = []string{
		"PKCS11Provider", "CanonicalizePermittedCNAMEs", "BindAddress", "BindInterface",
		"KnownHostsCommand", "RevokedHostKeys",
	}
)

// foreignSetting names the first such setting that applies.
func (rt *Route) foreignSetting() string {
	if proxy := rt.Value("proxycommand"); proxy != "" && (!rt.e.Pinned() || !onlyFetchesHostKeys(proxy)) {
		return "ProxyCommand"
	}
	for _, keyword := range foreignValues {
		if rt.Value(strings.ToLower(keyword)) != "" {
			return keyword
		}
	}
	for _, keyword := range foreignSwitches {
		if rt.Enabled(strings.ToLower(keyword), false) {
			return keyword
		}
	}
	return ""
}

// onlyFetchesHostKeys recognises the ProxyCommand of FreeIPA clients before 4.12.
// It connects straight to the host and port, after it has put the host's keys into
// a file that does not count where the site has its own.
func onlyFetchesHostKeys(proxy string) bool {
	return slices.Equal(strings.Fields(proxy), []string{"/usr/bin/sss_ssh_knownhostsproxy", "-p", "%p", "%h"})
}

// foreignValue names the first value whose ~, tokens or variables cannot be filled in.
func (rt *Route) foreignValue() string {
	keywords := []string{
		"IdentityFile", "CertificateFile", "IdentityAgent", "ForwardAgent",
		"UserKnownHostsFile", "GlobalKnownHostsFile", "SetEnv",
	}
	for _, keyword := range keywords {
		lower := strings.ToLower(keyword)
		for _, value := range rt.Values(lower) {
			if _, err := rt.expandValue(lower, value); err != nil {
				return keyword + " " + value + ", which has " + err.Error()
			}
		}
	}
	return ""
}

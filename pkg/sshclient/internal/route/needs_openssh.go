package route

import (
	"slices"
	"strings"
)

// The settings that only the ssh program can honour. A switch counts if it is on,
// and the others count unless they are "none".
var (
	openSSHSwitches = []string{"GSSAPIDelegateCredentials", "GSSAPIKeyExchange", "CanonicalizeHostname", "CheckHostIP"}
	openSSHKeywords = []string{
		"PKCS11Provider", "CanonicalizePermittedCNAMEs", "BindAddress", "BindInterface",
		"KnownHostsCommand", "RevokedHostKeys",
	}
)

// settingForOpenSSH names the first setting of the route that only the ssh program can honour.
func (rt *Route) settingForOpenSSH() string {
	if rt.needsProxyCommand() {
		return "ProxyCommand"
	}
	for _, keyword := range openSSHKeywords {
		if rt.Value(strings.ToLower(keyword)) != "" {
			return keyword
		}
	}
	for _, keyword := range openSSHSwitches {
		if rt.Enabled(strings.ToLower(keyword), false) {
			return keyword
		}
	}
	return ""
}

// needsProxyCommand reports whether the route has a ProxyCommand that cannot be left out.
func (rt *Route) needsProxyCommand() bool {
	proxy := rt.Value("proxycommand")
	if proxy == "" {
		return false
	}
	hasNoEffect := rt.settings.Pinned() && onlyFetchesHostKeys(proxy)
	return !hasNoEffect
}

// onlyFetchesHostKeys recognises the ProxyCommand of FreeIPA clients before 4.12.
// It connects straight to the host and port, after it has put the host's keys into
// a file that does not count where the site has its own.
func onlyFetchesHostKeys(proxy string) bool {
	return slices.Equal(strings.Fields(proxy), []string{"/usr/bin/sss_ssh_knownhostsproxy", "-p", "%p", "%h"})
}

// valueForOpenSSH names the first value whose ~, tokens or variables cannot be filled in.
func (rt *Route) valueForOpenSSH() string {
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

package sshclient

import (
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"unicode"

	"github.com/clusterctl/clusterctl/pkg/fault"
	"github.com/clusterctl/clusterctl/pkg/sshclient/internal/openssh"
	"github.com/clusterctl/clusterctl/pkg/sshclient/internal/route"
)

// pinnedTrust turns off every source of trust but the user's known hosts file.
var pinnedTrust = map[string]string{
	"GlobalKnownHostsFile": "/dev/null", "StrictHostKeyChecking": "yes", "KnownHostsCommand": "none",
	"VerifyHostKeyDNS": "no", "UpdateHostKeys": "no", "CheckHostIP": "no", "NoHostAuthenticationForLocalhost": "no",
	"GSSAPIKeyExchange": "no", "ControlPath": "none",
}

// CheckSetting refuses an ssh_config setting that is malformed, or that would
// change which host keys are trusted although pinned says that a file decides.
func CheckSetting(keyword, value string, pinned bool) error {
	is := func(name string) bool { return strings.EqualFold(name, keyword) }
	switch {
	case keyword == "" || strings.ContainsFunc(keyword, func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsDigit(r)
	}):
		return fault.Errorf(fault.Usage, "%q is not a keyword of ssh_config", keyword)
	case strings.TrimSpace(value) == "" || strings.ContainsFunc(value, unicode.IsControl):
		return fault.Errorf(fault.Usage, "%s needs a value on one line", keyword)
	case slices.ContainsFunc([]string{"Host", "Match", "Include"}, is):
		return fault.Errorf(fault.Usage, "%s is no setting; put it into a file of ssh.include", keyword)
	}
	for _, name := range slices.AppendSeq([]string{"UserKnownHostsFile", "HostKeyAlias"}, maps.Keys(pinnedTrust)) {
		if pinned && is(name) && !strings.EqualFold(value, pinnedTrust[name]) {
			return fault.Errorf(fault.Usage, "%s would change which host keys are trusted, which ssh.knownHostsFile alone decides; remove it", name)
		}
	}
	return nil
}

func (o Options) resolver() (*route.Resolver, error) {
	if !slices.Contains([]Transport{"", Auto, Native, OpenSSH}, o.Transport) {
		return nil, fault.Errorf(fault.Usage, "the transport %q is none of auto, native and openssh", o.Transport)
	}
	r := &route.Resolver{Env: o.Env, Include: slices.Clone(o.Include)}
	if o.Include == nil {
		r.Include = []string{"~/.ssh/config", "/etc/ssh/ssh_config"}
	}
	if o.KnownHostsFile != "" {
		var err error
		r.SiteKeys, err = filepath.Abs(o.KnownHostsFile)
		if err != nil {
			return nil, err
		}
		r.Settings = append(route.Lines(pinnedTrust), openssh.KnownHostsSetting(r.SiteKeys))
	}
	arguments, err := parseArguments(o.Arguments, r.Pinned())
	if err != nil {
		return nil, err
	}
	r.Arguments = arguments.settings
	r.Include, err = arguments.include(r.Include)
	if err != nil {
		return nil, err
	}
	for keyword, value := range o.Settings {
		if err := CheckSetting(keyword, value, r.Pinned()); err != nil {
			return nil, err
		}
	}
	r.Settings = append(r.Settings, route.Lines(o.Settings)...)
	add := func(keyword string, value any, given bool) {
		if given {
			r.Settings = append(r.Settings, fmt.Sprint(keyword, " ", value))
		}
	}
	add("ConnectTimeout", o.ConnectTimeout, o.ConnectTimeout > 0)
	add("ConnectionAttempts", o.ConnectionAttempts, o.ConnectionAttempts > 0)
	add("ServerAliveInterval", o.ServerAliveInterval, o.ServerAliveInterval > 0)
	add("ServerAliveCountMax", o.ServerAliveCountMax, o.ServerAliveCountMax > 0)
	for _, pattern := range o.SendEnv {
		add("SendEnv", openssh.QuoteValue(pattern), true)
	}
	if slices.ContainsFunc(slices.Concat(r.Settings, r.Include), func(s string) bool {
		return strings.Contains(s, "\n")
	}) {
		return nil, fault.Errorf(fault.Usage, "an ssh setting or path holds a newline")
	}
	return r, nil
}

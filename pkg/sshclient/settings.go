package sshclient

import (
	"maps"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/clusterctl/clusterctl/pkg/fault"
	"github.com/clusterctl/clusterctl/pkg/sshclient/internal/openssh"
	"github.com/clusterctl/clusterctl/pkg/sshclient/internal/route"
)

// pinnedTrust turns off every source of trust but UserKnownHostsFile.
var pinnedTrust = map[string]string{
	"CheckHostIP":                      "no",
	"ControlPath":                      "none",
	"GlobalKnownHostsFile":             "/dev/null",
	"GSSAPIKeyExchange":                "no",
	"KnownHostsCommand":                "none",
	"NoHostAuthenticationForLocalhost": "no",
	"StrictHostKeyChecking":            "yes",
	"UpdateHostKeys":                   "no",
	"VerifyHostKeyDNS":                 "no",
}

// trustKeywords are the keywords that can change which host keys are trusted.
var trustKeywords = slices.AppendSeq([]string{"UserKnownHostsFile", "HostKeyAlias"}, maps.Keys(pinnedTrust))

// CheckSetting refuses an ssh_config setting that is malformed. Pinned says that
// [Options.KnownHostsFile] is set. A setting that would change which host keys are
// trusted is then refused too.
func CheckSetting(keyword, value string, pinned bool) error {
	if err := checkSyntax(keyword, value); err != nil {
		return err
	}
	if !pinned {
		return nil
	}
	return checkKeepsPinnedTrust(keyword, value)
}

func checkSyntax(keyword, value string) error {
	isNoKeywordRune := func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) }
	if keyword == "" || strings.ContainsFunc(keyword, isNoKeywordRune) {
		return fault.Errorf(fault.Usage, "%q is not a keyword of ssh_config", keyword)
	}
	if strings.TrimSpace(value) == "" || strings.ContainsFunc(value, unicode.IsControl) {
		return fault.Errorf(fault.Usage, "%s needs a value on one line", keyword)
	}
	for _, structural := range []string{"Host", "Match", "Include"} {
		if strings.EqualFold(keyword, structural) {
			return fault.Errorf(fault.Usage, "%s is no setting; put it into a file of ssh.include", keyword)
		}
	}
	return nil
}

// checkKeepsPinnedTrust refuses a setting that contradicts pinnedTrust or names other known hosts.
func checkKeepsPinnedTrust(keyword, value string) error {
	for _, name := range trustKeywords {
		if strings.EqualFold(keyword, name) && !strings.EqualFold(value, pinnedTrust[name]) {
			return fault.Errorf(fault.Usage,
				"%s would change which host keys are trusted, which ssh.knownHostsFile alone decides; remove it", name)
		}
	}
	return nil
}

// resolver checks the options, and turns them into lines and files of ssh_config.
func (o Options) resolver() (*route.Resolver, error) {
	if !slices.Contains([]Transport{"", Auto, Native, OpenSSH}, o.Transport) {
		return nil, fault.Errorf(fault.Usage, "the transport %q is none of auto, native and openssh", o.Transport)
	}
	r := &route.Resolver{Env: o.Env, Include: slices.Clone(o.Include)}
	if o.Include == nil {
		r.Include = []string{"~/.ssh/config", "/etc/ssh/ssh_config"}
	}
	if o.KnownHostsFile != "" {
		path, err := filepath.Abs(o.KnownHostsFile)
		if err != nil {
			return nil, err
		}
		r.SiteKeys = path
		r.Settings = append(route.Lines(pinnedTrust), openssh.KnownHostsSetting(path))
	}

	arguments := commandLine{pinned: r.Pinned()}
	if err := arguments.parse(o.Arguments); err != nil {
		return nil, err
	}
	r.Arguments = arguments.settings
	var err error
	r.Include, err = arguments.include(r.Include)
	if err != nil {
		return nil, err
	}

	for keyword, value := range o.Settings {
		if err := CheckSetting(keyword, value, r.Pinned()); err != nil {
			return nil, err
		}
	}
	r.Settings = slices.Concat(r.Settings, route.Lines(o.Settings), o.fieldSettings())
	for _, text := range slices.Concat(r.Settings, r.Include) {
		if strings.Contains(text, "\n") {
			return nil, fault.Errorf(fault.Usage, "an ssh setting or path holds a newline")
		}
	}
	return r, nil
}

// fieldSettings returns the lines of ssh_config for the keywords that have a field of their own.
func (o Options) fieldSettings() []string {
	var lines []string
	if o.ConnectTimeout > 0 {
		lines = append(lines, "ConnectTimeout "+o.ConnectTimeout.String())
	}
	if o.ConnectionAttempts > 0 {
		lines = append(lines, "ConnectionAttempts "+strconv.Itoa(o.ConnectionAttempts))
	}
	if o.ServerAliveInterval > 0 {
		lines = append(lines, "ServerAliveInterval "+o.ServerAliveInterval.String())
	}
	if o.ServerAliveCountMax > 0 {
		lines = append(lines, "ServerAliveCountMax "+strconv.Itoa(o.ServerAliveCountMax))
	}
	for _, pattern := range o.SendEnv {
		lines = append(lines, "SendEnv "+openssh.QuoteValue(pattern))
	}
	return lines
}

package transport_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/clusterctl/clusterctl/pkg/fault"
	"github.com/clusterctl/clusterctl/pkg/transport"
)

func TestChecks(t *testing.T) {
	upload := func(dest string) error { return transport.Upload{Sources: []string{"a"}, Dest: dest}.Check() }
	owner := func(owner string) error {
		return transport.Upload{Sources: []string{"a"}, Dest: "b", Owner: owner}.Check()
	}
	fromMany := func(dest string) error { return transport.Download{Sources: []string{"~/*.log"}, Dest: dest}.Check(2) }
	for name, c := range map[string]struct {
		check     func(string) error
		good, bad []string
	}{
		"host": {transport.CheckHost, []string{"exe1", "EXE1.example.org.", "1a", "192.0.2.1", "2001:db8::1", "fe80::1%eth0"}, []string{
			"", ".", "-oProxyCommand=x", "a/b", "a@b", "gw_1.example.org", "a b", "a..b",
			"a-", "a:22", "é", "a\n", "fe80::1%$(id)", strings.Repeat("a", 64),
		}},
		"user": {transport.CheckUser, []string{"root", ".alice", "a_b-1"}, []string{"", "-l", "alice@REALM", "svc$", "a b"}},
		"upload": {upload, []string{"/tmp/", "~", "~/a", "a"}, []string{
			"", "a b", "a;b", "$HOME", "'a'", "~bob/a", "/tmp/*", "a\nb",
		}},
		"owner":              {owner, []string{"", "a", "a:b", ":b"}, []string{":", "a:", "-R", "a:b:c"}},
		"download from many": {fromMany, []string{"logs/"}, []string{"", "logs"}},
	} {
		for _, text := range c.good {
			assert.NoError(t, c.check(text), name)
		}
		for _, text := range c.bad {
			assert.Equal(t, fault.Usage, fault.Of(c.check(text)), "%s %q", name, text)
		}
	}
}

func TestExitErrorIsOneShortLine(t *testing.T) {
	err := &transport.ExitError{Program: "sinfo", Host: "login", Exit: 1, Said: "one\n\ntwo " + strings.Repeat("é", 1000)}
	assert.Regexp(t, `^sinfo on login exited 1: one; two é{195}…$`, err.Error())
	assert.Equal(t, "sinfo on login exited 1", err.Redacted())
}

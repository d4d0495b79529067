package route_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/clusterctl/clusterctl/pkg/fault"
	"github.com/clusterctl/clusterctl/pkg/sshclient/internal/route"
	"github.com/clusterctl/clusterctl/pkg/transport"
	"github.com/clusterctl/clusterctl/testdata/lab"
)

// resolver reads text as ssh_config. DIR in it is a directory with files to include.
func resolver(t *testing.T, text string) *route.Resolver {
	t.Helper()
	dir := t.TempDir()
	for name, content := range map[string]string{
		"config": text, "d/10.conf": "Port 10\nHost other\nUser other\n", "d/20.conf": "Port 20\nUser twenty\n",
		"d/.10.conf.swp": "Port 1\n", "d/sub/x": "Port 2\n",
	} {
		path := filepath.Join(dir, name)
		require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o700))
		require.NoError(t, os.WriteFile(path, []byte(strings.ReplaceAll(content, "DIR", dir)), 0o600))
	}
	return &route.Resolver{Include: []string{dir + "/config"}, Env: []string{"HOME=/home/a", "LANG=C", "LC_ALL=C"}}
}

func resolve(t *testing.T, text string, target transport.Target) *route.Route {
	t.Helper()
	rt, err := resolver(t, text).Resolve(target)
	require.NoError(t, err, text)
	return rt
}

// configs give the account, host and port of exe1. Each ends with defaults.
var configs = map[string]string{
	"":               "u@exe1:22",
	"Port 1\nPort 2": "u@exe1:1",
	"Host *\nPort 1\nHost exe1\nPort 2\nUser a":                  "a@exe1:1",
	"Host a exe? b\nHostName %h.Example.org":                     "u@exe1.example.org:22",
	"Host exe* !exe1\nPort 1\nHost !other\nPort 2":               "u@exe1:22",
	"Host EXE1 exe exe1,exe2 exe[1]\nPort 1":                     "u@exe1:22",
	"HostName real\nHost real\nPort 1":                           "u@real:22",
	"\tHOST=exe1\r\n port = 1 # why\r\n# Port 2\r\nUser \"a b\"": "a b@exe1:1",
	"Port ssh":             "u@exe1:22",
	"HostName 2001:db8::1": "u@[2001:db8::1]:22",

	"Match host a,EXE*\nPort 1":                                                   "u@exe1:1",
	"Match host exe*,!exe1\nPort 1\nMatch !host a\nPort 2":                        "u@exe1:2",
	"HostName real\nMatch host exe1\nPort 1\nMatch originalhost exe1\nPort 2":     "u@real:2",
	"User a\nMatch host exe1 user b\nPort 1\nMatch user a localuser *\nPort 2":    "a@exe1:2",
	"Match canonical\nPort 1\nMatch all\nPort 2":                                  "u@exe1:2",
	"Match final all\nPort 1\nHost *\nPort 2":                                     "u@exe1:2",
	"Host real\nPort 1\nHost exe1\nHostName real\nMatch final all\nHostName late": "u@real:1",
	"Match final host exe1\nHostName late\nPort 1":                                "u@exe1:1",

	"Include DIR/d/*": "twenty@exe1:10",
	"Include DIR/none DIR/d/10.conf\nUser after": "after@exe1:10",
	"Host other\nInclude DIR/d/*.conf":           "u@exe1:22",
}

const defaults = "\nHost *\nUser u\n"

func TestFirstValueThatAppliesCounts(t *testing.T) {
	for text, want := range configs {
		rt := resolve(t, text+defaults, transport.Target{Name: "exe1"})
		assert.Equal(t, want, rt.User+"@"+rt.Address(), text)
	}
}

// ssh -G only prints its settings, and connects to nothing.
func TestLabOpenSSHReadsTheFilesAlike(t *testing.T) {
	lab.Require(t, "ssh")
	texts := []string{
		"IdentityFile /a\nHost exe1\nIdentityFile \"/b c\"\nIdentityFile /a\nMatch final all\nIdentityFile /d",
		"SendEnv A B* C\nSendEnv -B* D\nSetEnv X=1 \"Y=2 3\"\nSetEnv Z=4",
		"Host exe1\nProxyJump a@gw:2222,gw2\nProxyCommand nc %h %p", "ProxyCommand nc  %h \"%p\"\nProxyJump gw",
		"ProxyJump none\nProxyJump gw", "ProxyCommand none\nProxyJump gw",
		"ConnectTimeout 1M30\nServerAliveInterval 1h", "UserKnownHostsFile /a '/b'\nUserKnownHostsFile /c",
		"Port 0", "Port 65536", "Port 22x", "Port", "User \"a", "HostName \"\"", "Include DIR/config",
	}
	for text := range configs {
		texts = append(texts, text)
	}
	for _, text := range texts {
		r := resolver(t, text+defaults+"IdentityFile /last\nUserKnownHostsFile /known\nConnectTimeout 10\n")
		for _, host := range []string{"exe1", "EXE1", "other"} {
			out, sshErr := exec.CommandContext(t.Context(), "ssh", "-G", "-F", r.Include[0], host).Output()
			rt, err := r.Resolve(transport.Target{Name: host})
			assert.Equal(t, sshErr == nil, err == nil, "%s: %v", text, err)
			if err != nil || sshErr != nil {
				continue
			}
			theirs := map[string]string{}
			for line := range strings.Lines(string(out)) {
				keyword, value, _ := strings.Cut(strings.TrimSpace(line), " ")
				theirs[keyword] = strings.TrimSpace(theirs[keyword] + " " + value)
			}
			interval, _ := rt.KeepAlive()
			ours := map[string]any{
				"user": rt.User, "hostname": rt.Host, "port": rt.Port, "proxyjump": rt.Value("proxyjump"), "proxycommand": rt.Value("proxycommand"),
				"connecttimeout": rt.ConnectTimeout().Seconds(), "serveraliveinterval": interval.Seconds(),
			}
			for _, keyword := range []string{"identityfile", "sendenv", "setenv", "userknownhostsfile"} {
				ours[keyword] = strings.Join(rt.Values(keyword), " ")
			}
			for keyword, value := range ours {
				assert.Equal(t, theirs[keyword], fmt.Sprint(value), "%s of %s in:\n%s", keyword, host, text)
			}
		}
	}
}

func TestTargetWinsOverSettingsWhichWinOverFiles(t *testing.T) {
	r := resolver(t, "User file\nPort 1\nHostKeyAlias file\nHostName file\nProxyCommand nc")
	r.Settings = []string{"User site", "Port 2", "HostKeyAlias site"}
	rt, err := r.Resolve(transport.Target{
		Name:    "exe1",
		User:    "own",
		Options: map[string]string{"Port": "3"},
		Via:     []transport.Target{{Name: "gw"}},
	})
	require.NoError(t, err)
	assert.Equal(t, []string{"own", "file:3", "site", "", "site"}, []string{rt.User, rt.Address(), rt.KeyName(), rt.NeedsOpenSSH, rt.Via.User})
}

func TestJumpChain(t *testing.T) {
	var way []string
	text := "Host exe1\nProxyJump ssh://a@first:1,[2001:db8::1]\nHost first\nProxyJump outer\nHost 2001:*\nProxyJump unused"
	for rt := resolve(t, text+defaults, transport.Target{Name: "exe1"}); rt != nil; rt = rt.Via {
		way = append(way, rt.User+"@"+rt.KeyName())
	}
	assert.Equal(t, []string{"u@exe1", "u@2001:db8::1", "a@[first]:1", "u@outer"}, way)
}

func TestWhatNeedsOpenSSH(t *testing.T) {
	for text, want := range map[string]string{
		"SendEnv LANG LC_*\nGSSAPIAuthentication yes\nMatch final all\nCiphers aes256-ctr": "",
		"Host other\nProxyCommand nc": "", "ProxyCommand none": "", "Match host other exec pwd\nPort 1": "",
		"ProxyCommand nc": "ProxyCommand", "PKCS11Provider p.so": "PKCS11Provider", "Match host exe1 exec \"test -e x\"\nPort 1": "Match exec",
	} {
		assert.Equal(t, want, resolve(t, text, transport.Target{Name: "exe1"}).NeedsOpenSSH, text)
	}
}

func TestPathsAndVariables(t *testing.T) {
	const config = "HostName real\nIdentityFile ~/%r@%h:%p\nIdentityFile ${HOME}/%n%%\n" +
		"IdentityAgent %d/agent\nSendEnv LC_*\nSetEnv A=b"
	rt := resolve(t, config+defaults, transport.Target{Name: "exe1"})
	assert.Equal(t, []string{"/home/a/u@real:22", "/home/a/exe1%"}, rt.Paths("identityfile"))
	assert.Equal(t, "/home/a/agent", rt.AgentSocket())
	assert.Equal(t, []string{"LC_ALL=C", "A=b"}, rt.Environment())
}

func TestMistakesAreRefusedAndNotGuessedAt(t *testing.T) {
	for text, cause := range map[string]string{
		"\nPort": "config:2: a keyword without a value", "User 'a": "config:1: a quote is not closed", "Include DIR/config": "include itself",
		"Port 2222x":                `the port "2222x"`,
		"Host exe1\nProxyJump gw:x": `gw the port "x"`,
		"Host exe1\nProxyJump gw,":  "empty host",
		"ProxyJump gw":              "apply to itself",
	} {
		_, err := resolver(t, text).Resolve(transport.Target{Name: "exe1"})
		assert.ErrorContains(t, err, cause)
		assert.Equal(t, fault.Usage, fault.Of(err))
	}
}

func TestAFileThatAnyoneCanWriteIsRefused(t *testing.T) {
	r := resolver(t, "Port 2222")
	require.NoError(t, os.Chmod(r.Include[0], 0o666))
	_, err := r.Resolve(transport.Target{Name: "exe1"})
	assert.ErrorContains(t, err, "chmod o-w")
}

func FuzzResolve(f *testing.F) {
	for text := range configs {
		f.Add(text + "\nHost exe1\nProxyJump a@gw:1,%h2")
	}
	f.Fuzz(func(t *testing.T, text string) {
		if strings.Contains(strings.ToLower(text), "include") {
			t.Skip("it could name any file of this machine")
		}
		r := &route.Resolver{Include: []string{t.TempDir() + "/config"}}
		require.NoError(t, os.WriteFile(r.Include[0], []byte(text), 0o600))
		rt, err := r.Resolve(transport.Target{Name: "exe1"})
		for ; err == nil && rt != nil; rt = rt.Via {
			assert.True(t, rt.Host != "" && rt.Port > 0 && rt.Port < 1<<16, rt.Address())
		}
	})
}

func FuzzMatches(f *testing.F) {
	f.Add("e*e?*1", "exeexe01")
	f.Add("*a*b", "aab*")
	f.Fuzz(func(t *testing.T, pattern, name string) {
		if strings.ContainsFunc(pattern+name, func(r rune) bool { return r <= '!' || r > '~' }) {
			t.Skip()
		}
		slow := regexp.MustCompile("^" + strings.NewReplacer(`\*`, ".*", `\?`, ".").Replace(regexp.QuoteMeta(pattern)) + "$")
		assert.Equal(t, slow.MatchString(name), route.Matches([]string{pattern}, name))
	})
}

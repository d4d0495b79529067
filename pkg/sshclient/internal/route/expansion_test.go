package route_test

import (
	"compress/gzip"
	"fmt"
	"io"
	"os"
	"os/exec"
	"os/user"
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

// includable are the files in DIR.
var includable = map[string]string{
	"exe1.conf": "Port 2201", "real.conf": "Port 2202", "blue.conf": "Port 2203", "Upper.conf": "Port 2204",
	"22.conf": "Port 2205", "100%.conf": "Port 2206", "u.conf": "Port 2207", "gw.conf": "Port 2208",
	"final": "Match final", "misspelt": "Prot 1", "exe1.misspelt": "Prot 1", "exe1.loop": "Include DIR/%h.loop",
	".hidden/x": "Port 1", "shown/x": "Port 2209", "a-b/y": "Port 2210", "a/y": "Port 1",
}

// readAlike gives the account, host and port of exe1, as OpenSSH 10 reads them.
var readAlike = map[string]string{
	"Include DIR/%h.conf":                             "u@exe1:2201",
	"HostName real\nInclude DIR/%h.conf":              "u@real:2202",
	"HostName Upper\nInclude DIR/%h.conf":             "u@upper:2204",
	"Include DIR/%h.conf\nHostName real":              "u@real:2201",
	"HostName real\nInclude DIR/%n.conf":              "u@real:2201",
	"HostName real\nInclude DIR/%k.conf":              "u@real:2202",
	"Include DIR/%p.conf":                             "u@exe1:2205",
	"Include DIR/100%%.conf":                          "u@exe1:2206",
	"User u\nInclude DIR/%r.conf":                     "u@exe1:2207",
	"Host exe1\nProxyJump a@gw\nInclude DIR/%j.conf":  "u@exe1:2208",
	"Include DIR/${COLOUR}.conf":                      "u@exe1:2203",
	"Include DIR/$COLOUR.conf":                        "u@exe1:22",
	"Include DIR/${UNSET}.conf \"DIR/%h.conf\"":       "u@exe1:2201",
	"Include DIR/[!a-z0-9]*.conf":                     "u@exe1:2204",
	"Include DIR/*/x":                                 "u@exe1:2209",
	"Include DIR/*/y":                                 "u@exe1:2210",
	"Host other\nInclude DIR/%h.conf":                 "u@exe1:22",
	"HostName real\nMatch final\nInclude DIR/%h.conf": "u@real:2202",

	"Host other\nInclude DIR/final\nMatch canonical\nPort 1":       "u@exe1:1",
	"Match !final\nPort 1\nMatch canonical\nUser last":             "u@exe1:1",
	"Match exec true\nPort 1":                                      "u@exe1:1",
	"Match exec false\nPort 1\nMatch !exec \"/bin/false\"\nPort 2": "u@exe1:2",
	"Tag gpu\nMatch tagged cpu,g*\nPort 1":                         "u@exe1:1",
	"Match tagged gpu\nPort 1\nHost *\nTag gpu":                    "u@exe1:22",
	"Match tagged gpu\nPort 1\nMatch final\nHost *\nTag gpu":       "u@exe1:1",
	"Tag GPU\nMatch tagged gpu\nPort 1":                            "u@exe1:22",
	"Match tagged *\nPort 1\nMatch tagged \"\"\nPort 2":            "u@exe1:2",
	"Match !tagged=gpu host=exe1 # why\nPort 1":                    "u@exe1:1",
	"Match host exe1 all\nPort 1":                                  "u@exe1:1",
	"Match localnetwork 127.0.0.0/8\nPort 1":                       "u@exe1:1",
	"Match localnetwork 240.0.0.0/8,240.1.1.1\nPort 1":             "u@exe1:22",

	"User %h-${COLOUR}-%p%%\nHostName Real": "real-blue-22%@real:22",
	"User %k\nHostKeyAlias Alias":           "alias@exe1:22",
	"HostName 2001:DB8:0::1":                "u@[2001:db8::1]:22",
	"HostName fe80::1%%Lo":                  "u@[fe80::1%Lo]:22",

	"IgnoreUnknown Later*,other\nLaterOn yes":                      "u@exe1:22",
	"Protocol 2\nUseRoaming no\nKeepAlive yes":                     "u@exe1:22",
	"ConnectTimeout none\nSetupTimeOut 1d1w\nProtocolKeepAlives 7": "u@exe1:22",
	"HostKeyAlias None\nSetEnv A=%h B=${COLOUR} A=2 C=$COLOUR":     "u@exe1:22",
	"IdentityAgent ~/%h-${COLOUR}":                                 "u@exe1:22",
	"Host exe1\nProxyJump a@gw:3,b@gw2:4\nHostName real\n" +
		"UserKnownHostsFile /%C /%j/%k/%n %d/%i/%u/%r /%L/%l /$COLOUR/${COLOUR} ~/x": "u@real:22",
}

// leftToOpenSSH has what the reason must mention.
var leftToOpenSSH = map[string]string{
	"Prot 2201":                          "unknown keyword prot in",
	"Host other\nHots exe1\nPort 2201":   "unknown keyword hots in",
	"IgnoreUnknown other\nProt 2201":     "unknown keyword prot in",
	"Host other\nInclude DIR/misspelt":   "misspelt:1",
	"Include DIR/%h.misspelt":            "exe1.misspelt:1",
	"\"Port\" 2201":                      "unknown keyword",
	"User a b":                           "the value of user",
	"Host other\nPort x":                 "the value of port",
	"IdentitiesOnly maybe":               "the value of identitiesonly",
	"UserKnownHostsFile none /a":         "the value of userknownhostsfile",
	"Match host":                         "the Match in",
	"Match host other colour blue":       "the Match in",
	"Match all host exe1":                "the Match in",
	"Match localnetwork 127.0.0.1/8":     "the Match in",
	"Match version OpenSSH_10*\nPort 1":  "Match version",
	"Match command uptime\nPort 1":       "Match command",
	"Match sessiontype exec\nPort 1":     "Match sessiontype",
	"Match exec \"true && pwd\"\nPort 1": "Match exec",
	"Include DIR/%z.conf":                "Include",
	"Include DIR/[[:upper:]]*.conf":      "Include",
	"Include ~no-such-account/x":         "Include ~no-such-account/x",
	"IdentityFile ~no-such-account/id":   "an unknown account",
	"UserKnownHostsFile /${UNSET}/x":     "a variable that is not set",
	"CertificateFile /%z":                "an unknown token",
	"User a%domain%":                     "User",
	"HostName %n":                        "HostName",
	"HostName ${COLOUR}":                 "HostName",
	"HostName 127.1":                     "the address 127.1",
	"HostName 0177.0.0.1":                "the address 0177.0.0.1",
	"ProxyJump $GATEWAY":                 "ProxyJump",
	"ProxyJump ssh://a%40b@gw":           "ProxyJump",
	"ProxyCommand false":                 "ProxyCommand",
	"ProxyJump none\nProxyCommand nc":    "ProxyCommand",
	"CheckHostIP yes":                    "CheckHostIP",
	"CanonicalizePermittedCNAMEs *:*":    "CanonicalizePermittedCNAMEs",
	"SmartcardDevice p.so":               "PKCS11Provider",
	"KnownHostsCommand false":            "KnownHostsCommand",
}

// withIncludable reads text as ssh_config, beside the includable files.
func withIncludable(t *testing.T, text string) *route.Resolver {
	t.Helper()
	dir := t.TempDir()
	write := func(name, content string) {
		path := filepath.Join(dir, name)
		require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o700))
		require.NoError(t, os.WriteFile(path, []byte(strings.ReplaceAll(content, "DIR", dir)+"\n"), 0o600))
	}
	for name, content := range includable {
		write(name, content)
	}
	write("config", text+defaults)
	return &route.Resolver{Include: []string{dir + "/config"}, Env: []string{"COLOUR=blue"}}
}

var exe1 = transport.Target{Name: "exe1"}

func TestExpansionsAndCriteriaStayNative(t *testing.T) {
	for text, want := range readAlike {
		rt, err := withIncludable(t, text).Resolve(exe1)
		require.NoError(t, err, text)
		assert.Equal(t, want, rt.User+"@"+rt.Address(), text)
		assert.Empty(t, rt.NeedsOpenSSH, text)
	}
}

func TestWhatIsNotUnderstoodGoesToOpenSSH(t *testing.T) {
	for text, reason := range leftToOpenSSH {
		rt, err := withIncludable(t, text).Resolve(exe1)
		require.NoError(t, err, text)
		assert.Contains(t, rt.NeedsOpenSSH, reason, text)
	}
}

func TestEachHostGetsItsOwnInclude(t *testing.T) {
	r := withIncludable(t, "Include DIR/%h.conf DIR/%h.misspelt")
	for host, port := range map[string]int{"exe1": 2201, "real": 2202, "other": 22} {
		rt, err := r.Resolve(transport.Target{Name: host})
		require.NoError(t, err)
		assert.Equal(t, port, rt.Port, host)
		assert.Equal(t, host == "exe1", rt.NeedsOpenSSH != "", host)
	}
	_, err := withIncludable(t, "Include DIR/%h.loop").Resolve(exe1)
	assert.ErrorContains(t, err, "include itself")
}

func TestTildeNamesAnAccountsHome(t *testing.T) {
	root, err := user.Lookup("root")
	require.NoError(t, err)
	rt := resolve(t, "IdentityFile ~root/id\nGlobalKnownHostsFile ~root/%h", exe1)
	assert.Equal(t, []string{filepath.Join(root.HomeDir, "id")}, rt.Paths("identityfile"))
	assert.Equal(t, []string{filepath.Join(root.HomeDir, "%h")}, rt.Paths("globalknownhostsfile"))
}

func TestRefuseConnection(t *testing.T) {
	r := resolver(t, "Host exe1\nRefuseConnection \"retired in May\"\nHost exe2\nProxyJump exe1")
	for host, text := range map[string]string{"exe1": "retired in May", "exe2": "jump host exe1: "} {
		rt, err := r.Resolve(transport.Target{Name: host})
		require.NoError(t, err)
		assert.ErrorContains(t, rt.Refusal(), text)
		assert.ErrorIs(t, rt.Refusal(), fault.ErrNotSent)
	}
	rt, err := r.Resolve(transport.Target{Name: "exe3"})
	require.NoError(t, err)
	assert.NoError(t, rt.Refusal())
	assert.Contains(t, r.IgnoredKeywords(), "RefuseConnection")

	// An old ssh must not pass over a refusal that only it could have found.
	r = resolver(t, "Match exec pwd\nRefuseConnection retired")
	require.NoError(t, r.Load())
	assert.NotContains(t, r.IgnoredKeywords(), "RefuseConnection")
}

// stock returns a copy of a distribution's client configuration.
func stock(t *testing.T, name string) string {
	t.Helper()
	dir := t.TempDir()
	paths, err := filepath.Glob(filepath.Join("testdata", name, "*"))
	require.NoError(t, err)
	require.NotEmpty(t, paths)
	for _, path := range paths {
		text, err := os.ReadFile(path)
		require.NoError(t, err)
		text = []byte(strings.ReplaceAll(string(text), "DIR", dir))
		require.NoError(t, os.WriteFile(filepath.Join(dir, filepath.Base(path)), text, 0o600))
	}
	return filepath.Join(dir, "ssh_config")
}

func TestStockConfigurationsStayNative(t *testing.T) {
	withoutSiteKeys := map[string]string{
		"rhel9": "", "ubuntu": "", "freeipa": "KnownHostsCommand", "freeipa-proxy": "ProxyCommand",
	}
	for name, reason := range withoutSiteKeys {
		files := []string{stock(t, name)}
		rt, err := (&route.Resolver{Include: files}).Resolve(exe1)
		require.NoError(t, err)
		assert.Equal(t, reason, rt.NeedsOpenSSH, name)

		pinned := &route.Resolver{Include: files, SiteKeys: "/keys", Settings: []string{"KnownHostsCommand none"}}
		rt, err = pinned.Resolve(exe1)
		require.NoError(t, err)
		assert.Empty(t, rt.NeedsOpenSSH, name)
	}
}

// assertAlike compares a route with what ssh -G prints, which connects to nothing.
func assertAlike(t *testing.T, r *route.Resolver, host, label string) {
	t.Helper()
	rt, err := r.Resolve(transport.Target{Name: host})
	require.NoError(t, err, label)
	require.Empty(t, rt.NeedsOpenSSH, label)
	cmd := exec.CommandContext(t.Context(), "ssh", "-G", "-F", r.Include[0], host)
	cmd.Env = r.Env
	output, err := cmd.Output()
	require.NoError(t, err, label)
	theirs := map[string]string{}
	for line := range strings.Lines(string(output)) {
		keyword, value, _ := strings.Cut(strings.TrimSpace(line), " ")
		theirs[keyword] = strings.TrimSpace(theirs[keyword] + " " + value)
	}

	interval, _ := rt.KeepAlive()
	knownHosts := rt.Paths("userknownhostsfile", "~/.ssh/known_hosts", "~/.ssh/known_hosts2")
	ours := map[string]any{
		"user":                rt.User,
		"hostname":            rt.Host,
		"port":                rt.Port,
		"hostkeyalias":        rt.KeyAlias(),
		"identityagent":       rt.AgentSocket(),
		"requiredrsasize":     rt.MinRSABits(),
		"serveraliveinterval": interval.Seconds(),
		"setenv":              strings.Join(rt.Environment(), " "),
		"userknownhostsfile":  strings.Join(knownHosts, " "),
	}
	if theirs["connecttimeout"] != "none" {
		ours["connecttimeout"] = rt.ConnectTimeout().Seconds()
	}
	for keyword, value := range ours {
		assert.Equal(t, theirs[keyword], fmt.Sprint(value), "%s of %s in:\n%s", keyword, host, label)
	}
}

// manualKeywords returns the keywords of the installed ssh_config(5).
func manualKeywords(t *testing.T) []string {
	t.Helper()
	file, err := os.Open("/usr/share/man/man5/ssh_config.5.gz")
	require.NoError(t, err)
	defer file.Close()
	unpacked, err := gzip.NewReader(file)
	require.NoError(t, err)
	manual, err := io.ReadAll(unpacked)
	require.NoError(t, err)
	var keywords []string
	for _, match := range regexp.MustCompile(`(?m)^\.It Cm ([A-Z]\w+)$`).FindAllSubmatch(manual, -1) {
		keywords = append(keywords, string(match[1]))
	}
	require.Greater(t, len(keywords), 100)
	return keywords
}

func TestLabOpenSSH10ReadsTheFilesAlike(t *testing.T) {
	if !lab.EnterNewerSuite(t, "ssh-lab 1") {
		return
	}
	for text := range readAlike {
		r := withIncludable(t, text)
		for _, host := range []string{"exe1", "EXE1"} {
			assertAlike(t, r, host, text)
		}
	}
	for text := range configs {
		if text == "Port ssh" {
			continue // the lab of a newer suite has no /etc/services
		}
		r := resolver(t, text+defaults)
		r.Env = []string{}
		assertAlike(t, r, "exe1", text)
	}
	for _, name := range []string{"rhel9", "ubuntu"} {
		assertAlike(t, &route.Resolver{Include: []string{stock(t, name)}, Env: []string{}}, "exe1", name)
	}

	require.NoError(t, os.WriteFile(lab.Path("home", "port.conf"), []byte("Port 2201\n"), 0o644))
	r := withIncludable(t, "Include ~lab/port.conf\nUserKnownHostsFile ~lab/keys")
	assertAlike(t, r, "exe1", "the home of lab")

	for _, keyword := range manualKeywords(t) {
		rt, err := resolver(t, "Host other\n"+keyword+" yes").Resolve(exe1)
		require.NoError(t, err, keyword)
		assert.NotContains(t, rt.NeedsOpenSSH, "unknown keyword")
	}
}

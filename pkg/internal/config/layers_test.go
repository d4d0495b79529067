package config_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/clusterctl/clusterctl/pkg/internal/cache"
	"github.com/clusterctl/clusterctl/pkg/internal/config"
)

func TestDefaults(t *testing.T) {
	s := setup{}.settings(t, site("fanout:\nsafety: {confirmAbove: }"))
	assert.Equal(t, config.Fanout{Max: 16, LoginsAhead: 128}, s.Fanout)
	assert.Equal(t, config.Safety{ConfirmAbove: 8, SlurmAware: true, PowerOnBatch: 8, PowerOnStagger: 5 * time.Second}, s.Safety)
	assert.Equal(t, "auto 10s 2", fmt.Sprint(s.SSH.Transport, " ", s.SSH.ConnectTimeout, s.SSH.ConnectionAttempts))
	assert.Equal(t, []any{[]string{"redfish", "ipmi"}, 8, "1.2", 8, 16, time.Hour, []string{"age"}}, []any{
		s.BMC.Order, s.BMC.Redfish.MaxConcurrent, s.BMC.Redfish.MinTLSVersion, s.BMC.IPMI.MaxConcurrent,
		s.Services.DNS.MaxConcurrent, s.Slurm.LookBack, s.Workstation.SopsKeyTypes,
	})
	assert.Equal(t, 256, setup{}.settings(t, withSpec("Workstation", "w", "")).Fanout.Max, "with no site")
}

func TestValuesMeanWhatWasTyped(t *testing.T) {
	s := setup{}.settings(t, site(`fanout: {max: 010, commandTimeout: none}
safety: {confirmAbove: 0, slurmAware: False, powerOnStagger: 1w1.5d2h}
hosts: {a: {host: h, user: .alice}}
bmc: {redfish: {minTlsVersion: 1.0}, vendors: {hpe: {resetTypes: [On]}}, pdu: {snmp: {version: 3}}}
services: {cinc: {secrets: [{source: s, target: /t, mode: 0600}]}}`))
	assert.Equal(t, config.Fanout{Max: 10, LoginsAhead: 128}, s.Fanout)
	assert.Equal(t, config.Safety{PowerOnBatch: 8, PowerOnStagger: 206 * time.Hour}, s.Safety)
	assert.Equal(t, []string{"1.0", "On", "3", "0600"},
		[]string{s.BMC.Redfish.MinTLSVersion, s.BMC.Vendors["hpe"].ResetTypes[0], s.BMC.PDU.SNMP.Version, s.Services.Cinc.Secrets[0].Mode})
}

func TestEachLayerWinsOverThoseBefore(t *testing.T) {
	for top := 1; top <= 6; top++ {
		upTo := func(layer int, text string) string {
			if layer > top {
				return ""
			}
			return fmt.Sprintf(text, layer)
		}
		s := setup{env: map[string]string{"CLUSTERCTL_FANOUT": upTo(5, "%d")}, set: strings.Fields(upTo(6, "fanout.max=%d"))}
		text := document("Config", "x", "contexts: [{name: a, cluster: c"+upTo(4, ", overrides: {fanout.max: %d}")+"}]") +
			withSpec("Workstation", "w", upTo(3, "overrides: {fanout: {max: %d}}")) +
			cluster(upTo(2, "overrides: {fanout.max: %d}")) +
			site(upTo(1, "fanout: {max: %d}"))
		assert.Equal(t, top, s.settings(t, text).Fanout.Max)
	}
}

func TestMappingsMergeAndListsReplace(t *testing.T) {
	assignments := []string{
		"hosts.a.sudo=true",
		"domains.b.c=example.org",
		"ssh.sendEnv=",
		"mcp.allow=[boot, Power-On]",
		"safety.protectedHosts=exe[1,2]",
	}
	s := setup{set: assignments}.settings(t,
		site("hosts: {a: {host: h, user: u}}\nbmc: {order: [redfish, ipmi]}\nssh: {sendEnv: [A]}")+
			cluster("overrides: {hosts.a.user: v, hosts: {a.description: d}, bmc.order: [IPMI]}"))
	assert.Equal(t, config.Role{Host: "h", User: "v", Description: "d", Sudo: true}, s.Hosts["a"])
	assert.Equal(t, map[string]string{"b.c": "example.org"}, s.Domains)
	assert.Equal(t, []string{"ipmi"}, s.BMC.Order)
	assert.Equal(t, []string{}, s.SSH.SendEnv)
	assert.Equal(t, []string{"boot", "power-on"}, s.MCP.Allow)
	assert.Equal(t, []string{"exe[1,2]"}, s.Safety.ProtectedHosts)
}

func TestFlagsAndVariablesAreNamedInProblems(t *testing.T) {
	for set, want := range map[string]string{
		"fanout.mx=1": "--set: fanout.mx: unknown key; did you mean max?", "fanout.max=": "--set: fanout.max: must be a whole number",
		"bmc.order=[ipmi": "--set: bmc.order: not valid YAML", "fanout={foo: 1}": "--set: fanout.foo: unknown key",
	} {
		assertOneProblem(t, want, setup{set: []string{set}}.problems(t, site("")))
	}
	assertOneProblem(t, "CLUSTERCTL_CONNECT_TIMEOUT: ssh.connectTimeout: ...no unit",
		setup{env: map[string]string{"CLUSTERCTL_CONNECT_TIMEOUT": "5"}}.problems(t, site("")))
}

func TestWhereRelativePathsStart(t *testing.T) {
	dir := t.TempDir()
	t.Chdir(t.TempDir())
	here, err := os.Getwd()
	require.NoError(t, err)
	s, err := setup{
		env: map[string]string{"HOME": "/home/a", "CLUSTERCTL_KNOWN_HOSTS": "known"},
		set: []string{"ssh.include=[config]"},
	}.read(
		write(t, dir+"/site/s.yaml", site("credentials: {a: {password: {command: [bin/get, a/b]}}}")),
		write(t, dir+"/own/w.yaml", withSpec("Workstation", "w", "identities: [key, ~/key, ~bob/key, /key]\nbrowser: firefox")))
	require.NoError(t, err)
	assert.Equal(t, []string{dir + "/site/key", "/home/a/key", dir + "/site/~bob/key", "/key"}, s.Workstation.Identities)
	assert.Equal(t, []string{dir + "/site/bin/get", "a/b"}, s.Credentials["a"].Password.Command)
	assert.Equal(t, here+"/known", s.SSH.KnownHostsFile)
	assert.Equal(t, here+"/config", s.SSH.Include[0])
	assert.Equal(t, "firefox", s.Workstation.Browser)
}

func TestOfSeveralWorkstationsThisMachinesApplies(t *testing.T) {
	host, err := os.Hostname()
	require.NoError(t, err)
	others := withSpec("Workstation", "not-this-1", "browser: a") + withSpec("Workstation", "not-this-2", "browser: b")
	assert.Empty(t, setup{}.settings(t, others).Workstation.Browser)
	own := withSpec("Workstation", config.Quote(strings.ToUpper(host)), "browser: c")
	assert.Equal(t, "c", setup{}.settings(t, others+own).Workstation.Browser)
}

func TestJumpsAreFollowedAsSSHDoes(t *testing.T) {
	s := setup{}.settings(t, site("hosts: {a: {host: ha, proxyJump: 'b, v@gw:2222'}, b: {host: hb, user: u, proxyJump: '[2001:db8::1]'}}"))
	hops, err := s.Jumps("a")
	require.NoError(t, err)
	assert.Equal(t, []config.Hop{{Host: "2001:db8::1"}, {Role: "b", Host: "hb", User: "u"}, {Host: "gw", User: "v", Port: 2222}}, hops)
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	text := "---\n---\n# one\n# two\n" + site("fanout: {max: 0}")
	windows := strings.ReplaceAll(text, "\n", "\r\n")
	for _, saved := range []string{text, "\ufeff" + windows, "\xff\xfe" + strings.Join(strings.Split(windows, ""), "\x00") + "\x00"} {
		assertOneProblem(t, "f:9:17: fanout.max: ", setup{}.problems(t, saved))
	}
}

func TestWhichFilesAreRead(t *testing.T) {
	home := t.TempDir()
	dir := filepath.Join(home, ".config/clusterctl")
	for _, name := range []string{".hidden.yaml", "a.yaml~", "notes.txt", "sub/a.yaml", "dir.yaml/a"} {
		write(t, filepath.Join(dir, name), "not: [read")
	}
	want := []string{write(t, dir+"/a.yml", site("")), write(t, dir+"/b.yaml", "# nothing yet\n")}
	require.NoError(t, os.Symlink("a.yml", dir+"/c.yaml"))
	store := config.Load(t.Context(), []string{dir, want[0]}, func(string) string { return "" }, cache.Dir{})
	assert.Empty(t, store.Problems())
	assert.Equal(t, want, store.Files)
	assert.Subset(t, config.Load(t.Context(), nil, func(name string) string {
		return map[string]string{"HOME": home}[name]
	}, cache.Dir{}).Files, want)

	_, err := setup{}.read(dir, home+"/none", "")
	assert.ErrorContains(t, err, home+"/none: cannot be read")
	assert.ErrorContains(t, err, "the path is empty")
}

func TestEveryPipeIsRead(t *testing.T) {
	var paths []string
	for _, text := range []string{site(""), cluster("overrides: {safety.protectedHosts: [wlm1]}")} {
		r, w, err := os.Pipe()
		require.NoError(t, err)
		t.Cleanup(func() { _ = r.Close() })
		_, err = w.WriteString(text)
		require.NoError(t, err)
		require.NoError(t, w.Close())
		paths = append(paths, fmt.Sprint("/dev/fd/", r.Fd()))
	}
	s, err := setup{}.read(paths...)
	require.NoError(t, err)
	assert.Equal(t, []string{"wlm1"}, s.Safety.ProtectedHosts)
}

func TestWhatOthersCanWriteIsRefused(t *testing.T) {
	dir := t.TempDir()
	file := write(t, dir+"/s.yaml", site(""))
	for _, path := range []string{file, dir} {
		require.NoError(t, os.Chmod(path, 0o702))
		_, err := setup{}.read(dir)
		assert.EqualError(t, err, path+": can be written by others; run: chmod go-w "+path)
		require.NoError(t, os.Chmod(path, 0o700))
	}
	if os.Chown(file, 4242, -1) == nil { // only root can
		_, err := setup{}.read(dir)
		assert.ErrorContains(t, err, "belongs to user 4242")
		_, err = setup{env: map[string]string{"SUDO_UID": "4242"}}.read(dir)
		assert.NoError(t, err, "the operator behind sudo")
	}
}

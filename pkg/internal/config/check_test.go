package config_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/clusterctl/clusterctl/pkg/internal/cache"
	"github.com/clusterctl/clusterctl/pkg/internal/config"
)

// assertOneProblem wants the start of the message, and after "..." more of it.
func assertOneProblem(t *testing.T, want, got string) {
	t.Helper()
	start, more, _ := strings.Cut(want, "...")
	isOneLine := !strings.Contains(got, "\n")
	assert.True(t, strings.HasPrefix(got, start) && strings.Contains(got, more) && isOneLine, "want %s\n got %s", want, got)
}

func TestSiteRefuses(t *testing.T) {
	for spec, want := range map[string]string{
		// Keys
		"fanuot: {max: 1}": "f:5:3: fanuot: unknown key; did you mean fanout?",
		"safety: {foo: 1}": "f:5:12: safety.foo: unknown key; known: protectedHosts, ",

		// Types
		"fanout: 16":                     "f:5:11: fanout: must be a mapping, not a single value",
		"fanout: {max: 1.5}":             "f:5:17: fanout.max: must be a whole number",
		"fanout: {max: '16'}":            "f:5:17: fanout.max: must be a whole number without quotes",
		"fanout: {max: 99999999999}":     "f:5:17: fanout.max: must be a whole number",
		"safety: {slurmAware: no}":       "f:5:24: safety.slurmAware: must be true or false",
		"safety: {protectedHosts: wlm1}": "f:5:28: safety.protectedHosts: must be a list, not a single value; put it in [ ]",
		"ssh: {transport: telnet}":       "f:5:20: ssh.transport: must be auto or native or openssh",
		"bmc: {order: []}":               "f:5:16: bmc.order: must not be empty",

		// Durations, zeros and empty text
		"ssh: {connectTimeout: 10}":      `f:5:25: ssh.connectTimeout: "10" has no unit; write 10s`,
		"ssh: {connectTimeout: -5}":      `f:5:25: ssh.connectTimeout: "-5" is not a duration`,
		"ssh: {connectTimeout: -5s}":     `f:5:25: ssh.connectTimeout: "-5s" is not a duration`,
		"ssh: {connectTimeout: none}":    `f:5:25: ssh.connectTimeout: "none" is not a duration`,
		"ssh: {connectTimeout: 99999w}":  `f:5:25: ssh.connectTimeout: "99999w" is not a duration`,
		"fanout: {commandTimeout: 0s}":   "f:5:28: fanout.commandTimeout: must be more than 0...default, none",
		"fanout: {max: 0}":               "f:5:17: fanout.max: must be at least 1; leave the key out for its default, 16",
		"safety: {confirmAbove: -1}":     "f:5:26: safety.confirmAbove: must be at least 0",
		"services: {tftp: {root: ''}}":   "f:5:27: services.tftp.root: must not be empty...default, /srv/tftp",
		"safety: {protectedHosts: ['']}": "f:5:29: safety.protectedHosts[0]: must not be empty",

		// Formats
		"hosts: {a: {host: h, user: alice@REALM}}":                         "f:5:30: hosts.a.user: ...not a portable user name",
		"hosts: {a: {host: h, user: svc$}}":                                "f:5:30: hosts.a.user: ...not a portable user name",
		"hosts: {a: {host: -oProxyCommand=x}}":                             "f:5:21: hosts.a.host: ...neither a host name nor",
		"networks: {a: 192.0.2.0}":                                         "f:5:17: networks.a: ...is not a network",
		"safety: {protectedHosts: ['wlm[2-1]']}":                           "f:5:29: safety.protectedHosts[0]: node set",
		"naming: {rules: [{match: {pattern: '('}}]}":                       "f:5:38: naming.rules[0].match.pattern: error parsing",
		`naming: {rules: [{match: {pattern: '\Qa'}}]}`:                     "f:5:38: naming.rules[0].match.pattern: error parsing",
		"naming: {rules: [{fqdn: '{node}.org'}]}":                          "f:5:27: naming.rules[0].fqdn: {node} is none of",
		"naming: {rules: [{bmc: '{name}_bmc'}]}":                           "f:5:26: naming.rules[0].bmc: ...not a host name",
		"bmc: {pdu: {nameFormat: pdu%d}}":                                  "f:5:27: bmc.pdu.nameFormat: must hold %s twice",
		"services: {dns: {server: 'ns:0'}}":                                "f:5:28: services.dns.server: ...not a port",
		"services: {dhcp: {logPath: log}}":                                 "f:5:30: services.dhcp.logPath: ...starts with /",
		"ssh: {knownHostsFile: k, options: {StrictHostKeyChecking: 'no'}}": "f:5:61: ssh.options.StrictHostKeyChecking: ...which host keys are trusted",

		// References
		"services: {dhcp: {role: lokal}}":                                  `f:5:27: services.dhcp.role: no role is named "lokal"; did you mean local?`,
		"bmc: {vendors: {hpe: {credential: x}}}":                           "f:5:37: bmc.vendors.hpe.credential: no credential is named",
		"naming: {rules: [{fqdn: '{name}.{domains.x}'}]}":                  "f:5:27: naming.rules[0].fqdn: no domain is named",
		"tunnels: {t: {remote: gw, subnets: [lan]}}":                       "f:5:39: tunnels.t.subnets[0]: ...no network has that name",
		"credentials: {a: {password: {secretRef: {name: x, key: k}}}}":     "f:5:50: credentials.a.password.secretRef.name: no Secret is named",
		"credentials: {a: {password: {secretRef: {name: v, key: kee}}}}":   `f:5:58: credentials.a.password.secretRef.key: the Secret v has no key "kee"; did you mean key?`,
		"credentials: {a: {password: {fromEnv: A, prompt: true}}}":         "f:5:32: credentials.a.password: needs exactly one of",
		"credentials: {a: {password: {prompt: false}}}":                    "f:5:32: credentials.a.password: needs exactly one of",
		"credentials: {a: {username: u}}":                                  "f:5:21: credentials.a.password: password is missing",
		"services: {cinc: {secrets: [{target: /a}]}}":                      "f:5:32: services.cinc.secrets[0]: needs exactly one of source and secretRef",
		"services: {cinc: {secrets: [{target: /a, source: s, mode: 99}]}}": "f:5:61: services.cinc.secrets[0].mode: ...octal",

		// Roles
		"hosts: {a: {user: u}}":                     "f:5:15: hosts.a.host: host is missing",
		"hosts: {local: {host: h}}":                 "f:5:19: hosts.local: the role local is always this machine",
		"hosts: {a: {host: h, proxyJump: gw_1}}":    "f:5:35: hosts.a.proxyJump: ...neither a role nor a host name",
		"hosts: {a: {host: h, proxyJump: 'gw,,'}}":  "f:5:35: hosts.a.proxyJump: ...neither a role nor a host name",
		"hosts: {a: {host: h, proxyJump: 'u@a'}}":   "f:5:35: hosts.a.proxyJump: the jump hosts form a cycle: a -> a",
		"hosts: {a: {host: h, proxyJump: 'a b@c'}}": "f:5:35: hosts.a.proxyJump: ...not a portable user name",
	} {
		assertOneProblem(t, want, setup{}.problems(t, site(spec)+document("Secret", "v", "data: {key: x}\nsops: {}")))
	}
}

func TestClusterRefuses(t *testing.T) {
	for spec, want := range map[string]string{
		"slurm: {role: login}":                               `f:5:17: slurm.role: no role is named "login"`,
		"inventories: [none]":                                `f:5:17: inventories: no NodeInventory is named "none"`,
		"bootPaths: [{nodes: a}]":                            "f:5:16: bootPaths[0].path: path is missing",
		"groups: {defaultSource: x}":                         `f:5:27: groups.defaultSource: no source is named "x"`,
		"groups: {sources: {a: {attribute: x, static: {}}}}": "f:5:26: groups.sources.a: needs exactly one of",
		"groups: {sources: {'a:b': {attribute: x}}}":         "f:5:30: groups.sources.a:b: a source cannot have this name",
		"groups: {sources: {a: {exec: {role: local}}}}":      "f:5:33: groups.sources.a.exec.map: map is missing",
		"groups: {sources: {a: {static: {g: 'x['}}}}":        "f:5:38: groups.sources.a.static.g: node set",
		"groups: {sources: {a: {static: {'g h': x}}}}":       "f:5:42: groups.sources.a.static.g h: a group cannot have this name",
		"overrides: {fanout.max: 1, fanout: {max: 2}}":       "f:5:39: overrides.fanout.max: is set at f:5:15 too",
		"overrides: {fanout.mx: 1}":                          "f:5:15: overrides.fanout.mx: unknown key; did you mean max?",
		"overrides: {fanout: {max: many}}":                   "f:5:29: overrides.fanout.max: must be a whole number",
		"overrides: {bmc.credential: x}":                     "f:5:31: bmc.credential: no credential is named",
		"overrides: {safety.protectedHosts.0: x}":            "f:5:15: overrides.safety.protectedHosts: must be a list",
	} {
		assertOneProblem(t, want, setup{}.problems(t, cluster(spec)+site("")))
	}
}

func TestDocumentsThatDoNotFit(t *testing.T) {
	base := site("") + cluster("")
	contexts := func(body string) string { return document("Config", "x", body) + base }
	inventory := withSpec("NodeInventory", "i", "")
	afterA := func(next string) string {
		return contexts("currentContext: a\ncontexts: [{name: a, cluster: c}, " + next + "]")
	}
	for text, want := range map[string]string{
		"- a\n":                              "f:1:1: not a clusterctl document",
		"apiVersion: v2\nkind: Site":         "f:1:13: apiVersion: this clusterctl reads only clusterctl/v1alpha1",
		document("site", "s", ""):            `f:2:7: kind: unknown kind "site"; did you mean Site?`,
		document("Site", "", ""):             "f:1:1: metadata.name: a Site needs a name",
		"# only a comment\n":                 "f: holds no configuration document",
		site("") + site(""):                  `f:7:1: metadata.name: a second Site named "s"; the first is at f:1:1`,
		cluster(""):                          `f:6:9: site: no Site is named "s"`,
		site("") + withSpec("Site", "t", ""): "several sites are loaded, but no Cluster",

		base + withSpec("Site", "t", "") + inventory:         "f:7:1: inventories: several sites are loaded",
		base + withSpec("Site", "t", "bmc: {credential: x}"): "f:18:21: bmc.credential: no credential is named",
		base + withSpec("Cluster", "d", "site: s"):           "which context?...known: c, d",

		contexts("currentContext: d"):                            `f:4:17: currentContext: no context is named "d"`,
		contexts("contexts: [{name: a, cluster: d}]"):            `f:4:13: contexts.a.cluster: no Cluster is named "d"`,
		contexts("contexts: [{name: a, cluster: c, user: a@b}]"): "f:4:40: contexts[0].user: ",

		afterA("{name: a, cluster: c}"):                             `f:5:36: contexts: a second context named "a"`,
		afterA("{name: b, cluster: c, overrides: {slurm.role: x}}"): "f:5:81: slurm.role: no role",
	} {
		assertOneProblem(t, want, setup{}.problems(t, text))
	}
}

func TestAllProblemsComeTogetherInOrderAndOnce(t *testing.T) {
	text := site("bmc: {credential: x}\nfanout: {max: 0, foo: 1}") + cluster("") + withSpec("Cluster", "d", "site: s")
	assert.Regexp(t, `^f:5:21: .*\nf:6:17: .*\nf:6:20: .*$`, setup{context: "c"}.problems(t, text))

	var many strings.Builder
	for i := range 250 {
		fmt.Fprintf(&many, "key%d: 1\n", i)
	}
	assert.Regexp(t, `\nand at least 50 more problems$`, setup{}.problems(t, site(many.String())))
}

func TestKeyThatAliasesRepeatIsOneProblem(t *testing.T) {
	text := withSpec("NodeInventory", "i", "nodes: [&a {nodes: n1, rakc: r1}"+strings.Repeat(", *a", 1000)+"]")
	store := config.Load(t.Context(), []string{write(t, t.TempDir()+"/f", text)}, func(string) string { return "" }, cache.Dir{})
	assert.Len(t, store.Problems(), 1)
}

func TestPasswordInTheWrongPlaceIsNotRepeated(t *testing.T) {
	got := setup{}.problems(t, site("credentials: {a: {password: hunter2}}"))
	assert.Contains(t, got, "credentials.a.password: must be a mapping")
	assert.NotContains(t, got, "hunter2")
}

func FuzzLoad(f *testing.F) {
	f.Add("hosts: {a: &a {host: h, proxyJump: 'u@b,c:22'}, b: {<<: *a}}\nnaming: {rules: [{fqdn: '{name}.{domains.x}'}]}", "hosts.a.user=x")
	f.Add("credentials: {a: {password: {command: [a, '']}}}\nfanout: {commandTimeout: 1.5d}", "groups.sources={a: {static: {b: '@c'}}}")
	path := filepath.Join(f.TempDir(), "f") // one for all runs, since making it costs more than a run
	f.Fuzz(func(t *testing.T, spec, set string) {
		for _, text := range []string{site(spec), cluster("overrides:\n  "+strings.ReplaceAll(spec, "\n", "\n  ")) + site("")} {
			_ = os.Remove(path) // a file that is overwritten is flushed to the disk
			if resolved, err := (setup{set: []string{set}}).read(write(t, path, text)); err == nil {
				assert.Positive(t, resolved.Fanout.Max)
				assert.Positive(t, resolved.SSH.ConnectTimeout)
			}
		}
	})
}

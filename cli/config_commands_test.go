package cli_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/goccy/go-yaml"
	"github.com/google/jsonschema-go/jsonschema"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/clusterctl/clusterctl/pkg/clustertest"
)

func contentOf(t testing.TB, path string) string {
	t.Helper()
	content, err := os.ReadFile(path)
	require.NoError(t, err)
	return string(content)
}

// withEveryKind has a site whose hosts no test may reach.
func withEveryKind(t *testing.T) operator {
	t.Helper()
	return withSite(t, contentOf(t, "testdata/every-kind.yaml"))
}

func TestConfigInit(t *testing.T) {
	for flags, wantLogin := range map[string]string{
		"": "login",
		"--site on --cluster 007 --domain hpc.test -u no": "login.hpc.test",
		"--domain hpc.test. --login gw.other.test":        "gw.other.test",
		"--domain hpc.test --login 2001:db8::1":           "2001:db8::1",
	} {
		o := newOperator(t)
		dir := filepath.Join(o.home, "new/site")
		o = o.with("CLUSTERCTL_CONFIG=" + dir)
		assert.Contains(t, o.ok("config", "init", "--dry-run"), dir+"/inventory.yaml")
		assert.NoDirExists(t, dir)

		files := fromJSON[[]string](t, o.ok(strings.Fields("config init -o json "+flags)...))
		require.Equal(t, dir+"/schema.json", files[len(files)-1])
		assert.JSONEq(t, o.ok("config", "schema"), contentOf(t, dir+"/schema.json"))
		files = files[:len(files)-1]
		for _, file := range files {
			assert.Regexp(t, `^# yaml-language-server: \$schema=\./schema\.json\n`, contentOf(t, file))
		}
		assert.Equal(t, "valid: 4 documents in 4 files, 1 context\n", o.ok("config", "validate"))
		assert.Equal(t, wantLogin+"\n", o.ok("config", "view", "-o", "jq=.hosts.login.host"))
		assert.Contains(t, o.refused("config", "init"), "is not empty")

		for _, file := range files { // the examples in the comments are valid too
			require.NoError(t, os.WriteFile(file,
				[]byte(regexp.MustCompile(`(?m)^( +)#(  |\S)`).ReplaceAllString(contentOf(t, file), "$1$2")), 0o600))
		}
		o.ok("config", "validate")
		assert.Equal(t, "exe[01-16]\n", o.ok("node", "select", "@compute"))
	}
}

func TestConfigInitPlaces(t *testing.T) {
	o := newOperator(t)
	o.ok("config", "init")
	assert.FileExists(t, filepath.Join(o.home, ".config/clusterctl/site.yaml"))
	assert.Contains(t, o.run("config", "init", t.TempDir()).stderr, "is not searched")

	open := t.TempDir()
	fresh := filepath.Join(o.home, "fresh")
	require.NoError(t, os.Chmod(open, 0o777))
	for want, args := range map[string][]string{
		"is a file":           {o.write("file", "")},
		"written by others":   {open},
		"unset variable":      {""},
		"has 2 paths":         {"--config", fresh, "--config", open},
		"must be one word":    {fresh, "--site", "a: b"},
		"is not a DNS domain": {fresh, "--domain", "192.0.2.1"},
		"the login host":      {fresh, "--login=-oProxyCommand=x"},
		"the user":            {fresh, "--user", "a@b"},
	} {
		assert.Contains(t, o.refused(append([]string{"config", "init"}, args...)...), want)
	}
	assert.NoDirExists(t, fresh)
}

func TestConfigExplain(t *testing.T) {
	o := withEveryKind(t)
	explain := func(args ...string) string {
		return strings.ReplaceAll(o.ok(append([]string{"config", "explain"}, args...)...), o.home, "~")
	}
	assert.Equal(t, `# Hosts at once
fanout.max: 5
  from flag, --set
  overrides 2 from context overrides, ~/site.yaml:9
  overrides 24 from cluster overrides, ~/site.yaml:59
  overrides 32 from site, ~/site.yaml:31
  overrides 16 from default
`, explain("fanout.max", "--context", "slow", "--set", "fanout.max=5"))
	assert.Contains(t, explain("spec.naming.rules.1"), "naming.rules[1].fqdn: {name}.infra.test\n  from site, ~/site.yaml:20\n")
	assert.Contains(t, explain("workstation.identities[0]"), "[\"~/age.key\"]\n  from workstation, ~/site.yaml:74\n")
	assert.Contains(t, explain("ssh.nodeJump"), "ssh.nodeJump is not set")
	assert.Equal(t, "environment CLUSTERCTL_CONNECT_TIMEOUT 3s\n",
		o.with("CLUSTERCTL_CONNECT_TIMEOUT=3s").ok("config", "explain",
			"ssh.connectTimeout", "-o", `jq=.[] | "\(.layer) \(.source) \(.value)"`))
	for path, want := range map[string]string{
		"fanout.maxx":       "did you mean max?",
		"hosts.dhpc.host":   "did you mean dhcp?",
		"fanout.max.x":      "a single value",
		"naming.rules.fqdn": "is a list",
		"":                  "has no key",
	} {
		assert.Contains(t, o.refused("config", "explain", path), want)
	}
}

func TestConfigView(t *testing.T) {
	o := withEveryKind(t).with("PDU_PASSWORD=in-the-environment")
	o.write("password.txt", "in-a-file")
	fromText, err := yaml.YAMLToJSON([]byte(o.ok("config", "view")))
	require.NoError(t, err)
	assert.JSONEq(t, o.ok("config", "view", "-o", "json"), string(fromText))
	assert.Equal(t, "24 none 0 1.3 8\n", o.ok("config", "view", "-o",
		`jq="\(.fanout.max) \(.fanout.commandTimeout) \(.safety.confirmAbove) \(.bmc.redfish.minTlsVersion) \(.safety.powerOnBatch)"`))
	assert.Regexp(t, `\nservices.cinc.secrets\[0\].mode +0600 +site +\S+site.yaml:43\n`, o.ok("config", "view", "--show-sources"))

	for _, line := range []string{"view", "view -o json", "view --show-sources", "explain credentials", "explain credentials -o yaml"} {
		shown := o.ok(append(strings.Fields("config "+line), "--set", "credentials.bmc.password.command=[printf, in-a-flag]")...)
		assert.Contains(t, shown, "PDU_PASSWORD")
		assert.NotRegexp(t, `in-the-|in-a-|ENC\[`, shown)
	}
	assert.Contains(t, newOperator(t).refused("config", "view"), "config init")
}

func TestUseContextChangesOneLine(t *testing.T) {
	const head = "apiVersion: clusterctl/v1alpha1\nkind: Config\n"
	const contexts = "contexts: [{name: a, cluster: c}, {name: b, cluster: c}]\n"
	windows := func(text string) string { return "\ufeff" + strings.ReplaceAll(text, "\n", "\r\n") }
	for before, after := range map[string]string{
		"# currentContext: a\n" + head + "currentContext:  'a' # why\n" + contexts: "# currentContext: a\n" + head +
			"currentContext:  b # why\n" + contexts,
		windows("---\n---\n" + head + contexts + "currentContext: gone\n"): windows("---\n---\n" + head +
			contexts + "currentContext: b\n"),
		head + "currentContext:\n  a\n" + contexts: head + "currentContext:\n  b\n" + contexts,
		head + "currentContext:\n" + contexts:      head + "currentContext: b\n" + contexts,
		windows(head + contexts):                   windows(head + "currentContext: b\n" + contexts),
		"{apiVersion: clusterctl/v1alpha1, kind: Config, " + contexts + "}": "{apiVersion: clusterctl/v1alpha1, " +
			"currentContext: b, kind: Config, " + contexts + "}",
	} {
		o := newOperator(t)
		o.write("c/site.yaml", inventorySite)
		file := o.write("c/config.yaml", before)
		o = o.with("CLUSTERCTL_CONFIG=" + filepath.Dir(file))
		o.ok("config", "use-context", "b", "--dry-run")
		assert.Contains(t, o.refused("config", "use-context", "x"), "known: a, b")
		assert.Equal(t, before, contentOf(t, file))
		o.ok("config", "use-context", "b")
		assert.Equal(t, after, contentOf(t, file))
		assert.Equal(t, "NAME  CLUSTER  CURRENT\na     c\nb     c        *\n", o.ok("config", "contexts"))
	}
}

func TestUseContextWithNoLineToChange(t *testing.T) {
	o := newOperator(t)
	file := o.write("c/site.yaml",
		inventorySite+"---\n{apiVersion: clusterctl/v1alpha1, kind: Cluster, metadata: {name: d}, spec: {site: s}}\n")
	assert.Contains(t, o.refused("config", "use-context", "d", "--config", file), "there is no Config")

	o = o.with("CLUSTERCTL_CONFIG=" + filepath.Dir(file))
	for _, name := range []string{"d", "c"} {
		o.ok("config", "use-context", name)
		assert.Equal(t, name+"\n", o.ok("config", "contexts", "-o", "jq=.[] | select(.current).name"))
	}
	assert.Contains(t, o.with("CLUSTERCTL_CONTEXT=c").run("config", "use-context", "d").stderr, "wins until you unset it")

	o.write("c/current-context.yaml",
		"apiVersion: clusterctl/v1alpha1\nkind: Config\ncurrentContext: &x c\ncontexts: [{name: *x, cluster: c}, {name: d, cluster: d}]\n")
	assert.Contains(t, o.refused("config", "use-context", "d"), "edit it by hand")
}

func TestSchemaAgreesWithValidate(t *testing.T) {
	o, demo := simulated(t, clustertest.Options{Nodes: 2})
	schemas := map[string]*jsonschema.Resolved{}
	check := func(kind, document string) error {
		if schemas[kind] == nil {
			var err error
			schemas[kind], err = new(fromJSON[jsonschema.Schema](t,
				o.ok("config", "schema", kind))).Resolve(&jsonschema.ResolveOptions{ValidateDefaults: true})
			require.NoError(t, err)
		}
		text, err := yaml.YAMLToJSON([]byte(document))
		require.NoError(t, err)
		var instance any
		require.NoError(t, json.Unmarshal(text, &instance))
		return schemas[kind].Validate(instance)
	}
	everyKind := contentOf(t, "testdata/every-kind.yaml")
	texts := []string{everyKind, o.typing("node,ip,level\nn1,192.0.2.1,3\n").ok("config", "import", "csv", "-")}
	texts = append(texts,
		"apiVersion: clusterctl/v1alpha1\nkind: Workstation\nspec: {host: desk}\n",
		"apiVersion: clusterctl/v1alpha1\nkind: Site\nmetadata: {name: s}\nspec: {safety: {powerOnStagger: 0}}\n")
	started := fromJSON[[]string](t, o.ok("config", "init", t.TempDir(), "-o", `jq=map(select(endswith(".yaml")))`))
	for _, file := range append(started, demo.ConfigDir()+"/site.yaml", demo.ConfigDir()+"/inventory.yaml") {
		texts = append(texts, contentOf(t, file))
	}
	for document := range strings.SplitSeq(strings.Join(texts, "---\n"), "---\n") {
		assert.NoError(t, check("", document), document)
		assert.NoError(t, check(regexp.MustCompile(`(?m)^kind: (\w+)`).FindStringSubmatch(document)[1], document), document)
	}
	assert.Error(t, check("site", texts[1]))

	for right, wrong := range map[string]string{
		"max: 32":            "max: 0",
		"sudo: true":         "sudo: 1",
		"cacheTtl: 60s":      "cacheTtl: 60",
		"version: 3}":        "version: 1}",
		"subnets: [ipmi]":    "subnets: ipmi",
		"  site: campus\n":   "",
		"rack: r1":           "rak: r1",
		"fanout.max":         "fanot.max",
		"kind: Workstation":  "kind: Desk",
		"name: campus, ":     "",
		", target: /etc/key": "",
	} {
		broken := strings.Replace(everyKind, right, wrong, 1)
		o.refused("config", "validate", "--config", o.write("broken.yaml", broken))
		refused := 0
		for document := range strings.SplitSeq(broken, "---\n") {
			if check("", document) != nil {
				refused++
			}
		}
		assert.Equal(t, 1, refused, right)
	}
	assert.Contains(t, o.refused("config", "schema", "Sight"), "unknown kind")
}

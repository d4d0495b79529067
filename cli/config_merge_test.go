package cli_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/clusterctl/clusterctl/pkg/clustertest"
)

// documents joins YAML documents, and gives each its apiVersion.
func documents(bodies ...string) string {
	const version = "apiVersion: clusterctl/v1alpha1\n"
	return version + strings.Join(bodies, "\n---\n"+version) + "\n"
}

const (
	plainSite    = "kind: Site\nmetadata: {name: campus}"
	northCluster = "kind: Cluster\nmetadata: {name: north}\nspec: {site: campus}"
	southCluster = "kind: Cluster\nmetadata: {name: south}\nspec: {site: campus}"
)

func operatorWith(t *testing.T, bodies ...string) operator {
	t.Helper()
	return withSite(t, documents(bodies...))
}

func TestDocumentsWithNoName(t *testing.T) {
	const (
		inventory   = "kind: NodeInventory\nspec: {nodes: [{nodes: 'n[1-3]'}]}"
		workstation = "kind: Workstation\nspec: {host: any.test}"
		other       = "kind: Workstation\nmetadata: {name: not-this-machine}\nspec: {host: other.test}"
	)
	for _, bodies := range [][]string{{workstation}, {other, workstation}} {
		o := operatorWith(t, append(bodies, plainSite, northCluster, inventory)...)
		o.ok("config", "validate")
		assert.Equal(t, "n[1-3]\n", o.ok("node", "list", "-o", "nodeset"))
		assert.Equal(t, "any.test\n", o.ok("config", "view", "-o", "jq=.workstation.host"))
	}
	for _, twice := range []string{inventory, workstation} {
		o := operatorWith(t, plainSite, northCluster, twice, twice)
		assert.Regexp(t, `site.yaml:\d+:1: metadata.name: a second \w+ with no name`, o.refused("config", "validate"))
	}
}

func TestConfigsMergeInOrder(t *testing.T) {
	const (
		first  = "kind: Config\ncurrentContext: a\ncontexts: [{name: a, cluster: north, user: one}, {name: b, cluster: north}]"
		second = "kind: Config\ncontexts: [{name: c, cluster: north}, {name: a, cluster: south}]"
		third  = "kind: Config\ncurrentContext: c"
		list   = `jq=map("\(.name) \(.cluster) \(.user // "")\(if .current then "*" else "" end)") | join(",")`
	)
	o := operatorWith(t, plainSite, northCluster, southCluster, first, second)
	assert.Equal(t, "a south *,b north ,c north \n", o.ok("config", "contexts", "-o", list))

	o = operatorWith(t, plainSite, northCluster, southCluster, first, second, third)
	assert.Equal(t, "a south ,b north ,c north *\n", o.ok("config", "contexts", "-o", list))
	o.ok("config", "use-context", "b")
	assert.Equal(t, "a south ,b north *,c north \n", o.ok("config", "contexts", "-o", list))
}

func TestValidateFindsTunnelsThatCannotStart(t *testing.T) {
	for keys, want := range map[string]string{
		"options: [-v, --daemon]":                   `site.yaml:9:21: tunnels.t.options\[1\]: .*would set --daemon`,
		"options: [--pidf=x]":                       `site.yaml:9:17: tunnels.t.options\[0\]: .*would set --pidfile`,
		"excludes: ['{workstation.host}']":          `site.yaml:9:18: tunnels.t.excludes\[0\]: .*expands to nothing`,
		"excludes: ['{workstation.addresses.vpn}']": `site.yaml:9:18: tunnels.t.excludes\[0\]: .*set addresses.vpn`,
		"excludes: [-x]":                            `site.yaml:\d+:\d+: tunnels.t: .*"-x" is no network`,
	} {
		o := operatorWith(t, plainSite+"\nspec:\n  tunnels:\n    t:\n      remote: gate\n      subnets: [192.0.2.0/24]\n      "+keys)
		assert.Regexp(t, want, o.refused("config", "validate"))
		o.ok("node", "select", "n1") // the other commands go on working
	}
}

func TestValidateFindsNodesWithoutTheirSecret(t *testing.T) {
	const (
		inventory = "kind: NodeInventory\nspec: {nodes: [{nodes: 'n[1-4]'}]}"
		secret    = "kind: Secret\nmetadata: {name: keys}\ndata: {k-n1: x}\nbinaryData: {k-n2: x}\nsops: {}"
		reference = "secretRef: {name: keys, key: 'k-{name}'}"
	)
	withSpec := func(spec string) operator {
		return operatorWith(t, plainSite+"\nspec: "+spec, northCluster, inventory, secret)
	}
	o := withSpec("{services: {cinc: {secrets: [{target: /k, " + reference + "}]}}}")
	assert.Regexp(t, `site.yaml:4:\d+: services.cinc.secrets\[0\].secretRef.key: .* for n\[3-4\];`, o.refused("config", "validate"))

	withSpec("{services: {cinc: {secrets: [{target: /k, nodes: 'n[1-2]', "+reference+"}]}}}").ok("config", "validate")

	credentials := "credentials: {bmc: {username: u, password: {" + reference + "}}}"
	withSpec("{"+credentials+"}").ok("config", "validate")
	o = withSpec("{" + credentials + ", bmc: {credential: bmc}, naming: {rules: [{bmc: '{name}-bmc'}]}}")
	assert.Contains(t, o.refused("config", "validate"), `has no key "k-{name}" for n[3-4]`)
	o = withSpec("{" + strings.Replace(credentials, "k-", "typo-", 1) + "}")
	assert.Contains(t, o.refused("config", "validate"), `has no key "typo-{name}" for n[1-4]`)
}

func TestZeroNeedsNoUnit(t *testing.T) {
	o, _ := simulated(t, clustertest.Options{Nodes: 4})
	cycle := func(flags ...string) string {
		return o.ok(append([]string{"bmc", "power", "cycle", "exe[1-4]", "--batch", "2", "--dry-run"}, flags...)...)
	}
	withoutPause := cycle("--stagger", "0s")
	assert.NotEqual(t, cycle(), withoutPause)
	assert.Equal(t, withoutPause, cycle("--stagger", "0"))
	assert.Equal(t, withoutPause, cycle("--set", "safety.powerOnStagger=0"))
	assert.Contains(t, o.refused("bmc", "power", "cycle", "exe1", "--stagger", "5"), "has no unit")
}

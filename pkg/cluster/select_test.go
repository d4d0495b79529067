package cluster_test

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/clusterctl/clusterctl/pkg/cluster"
	"github.com/clusterctl/clusterctl/pkg/fault"
)

func TestTypedNamesLeadToTheInventory(t *testing.T) {
	c := newHome(t, paperSite, paperInventory).open()
	assertSelects(t, c, map[string]string{
		"exe[1-4]":                       "exe[0001-0004]",
		"exe1,EXE01.,exe0001,sp-exe0001": "exe0001",
		"exe[4-5]":                       "exe[5,0004]",
		"exe10":                          "exe10",
		"gpu01":                          "gpu01",
		"GPU001":                         "gpu001",
		"@exe!exe2":                      "exe[0001,0003-0004]",
		"@exe&EXE3.hpc.example.org":      "exe0003",
		"exe[1-99999999]&@exe":           "exe[0001-0004]",
		"exe1.elsewhere.org":             "exe1.elsewhere.org",
	})
	assertRefuses(t, c, map[string]string{"gpu1": "gpu1 could be any of gpu[01,001]"})
}

func TestOnlyHostsCanBeReached(t *testing.T) {
	c := newHome(t, paperSite, paperInventory).open("groups.sources.roles.static.odd=a/b")
	const noHost = "neither a host name nor an IP address"
	assertRefuses(t, c, map[string]string{
		"-oProxyCommand=x": noHost, "a/b": noHost, "a@b": noHost, "gw_1.example.org": noHost, "exe1,@odd": noHost,
		"@none": "selects no node", "n[1-1048577]": "at most 1048576", "a[1-99999]b[1-99999]c[1-99999]": "at most 1048576",
	})
}

func TestOneMachineNamedTwiceIsOneTargetWithoutAnInventoryToo(t *testing.T) {
	c := newHome(t, paperSite).open()
	nodes, err := c.SelectHosts(t.Context(), "EXE9,exe9,exe9.,exe9.hpc.example.org")
	require.NoError(t, err)
	require.Equal(t, 1, nodes.Len())
	assert.Equal(t, "exe9.hpc.example.org", c.HostName(nodes.String()))
}

func TestNamingRules(t *testing.T) {
	names := func(c *cluster.Cluster, node string) string { return c.HostName(node) + " " + c.BMCAddress(node) }
	d := newHome(t, paperSite, paperInventory)
	c := d.open()
	for node, want := range map[string]string{
		"exe0001": "exe0001.hpc.example.org sp-exe0001.bmc.example.org",
		"EXE9.":   "exe9.hpc.example.org sp-exe9.bmc.example.org",
		"gpu01":   "gpu01.gpu.example.org ",                           // its own name is no BMC name
		"gpu01x":  "gpu01x.hpc.example.org sp-gpu01x.bmc.example.org", // a pattern matches the whole name
		"wlm01":   "wlm01.hpc.example.org [2001:db8::1]:8443",
		"MyBox":   "MyBox ",
	} {
		assert.Equal(t, want, names(c, node))
	}
	c = d.open("naming.rules=[{fqdn: '{name}.all.org'}]")
	for node, want := range map[string]string{"any": "any.all.org ", "192.0.2.9": "192.0.2.9 ", "a.other.org": "a.other.org "} {
		assert.Equal(t, want, names(c, node))
	}
}

func TestWithoutConfiguration(t *testing.T) {
	d := newHome(t)
	d.write("etc/groups.conf", "[Main]\ndefault: site\nconfdir:\nautodir: $CFGDIR/groups.d\n")
	d.write("etc/groups.d/site.yaml", "site: {compute: 'n[1-4]', io: io1}")
	c := d.open()
	if c.RequireSite() == nil {
		t.Skip("this machine has a site in /etc/clusterctl")
	}
	assert.ErrorContains(t, c.RequireSite(), "config init")
	assertSelects(t, c, map[string]string{"@compute": "n[1-4]", "@site:io": "io1", "@*": "io1,n[1-4]"})
	plan, err := planNothing(t, c, "MyBox")
	require.NoError(t, err)
	assert.Equal(t, "touch 1 host: MyBox", plan.Preview().String())
}

func TestStateAndCacheMustBePrivate(t *testing.T) {
	for _, variable := range []string{"XDG_STATE_HOME", "XDG_CACHE_HOME"} {
		d := newHome(t, paperSite)
		d.Env = append(d.Env, variable+"="+d.home+"/xdg")
		d.open()
		assert.NoDirExists(t, d.home+"/xdg", "opening makes nothing")
		d.write("xdg/clusterctl/file", "")
		require.NoError(t, os.Chmod(d.home+"/xdg/clusterctl", 0o777))
		_, err := cluster.Open(t.Context(), d.Options)
		assert.ErrorContains(t, err, "xdg/clusterctl can be written by others")
		assert.Equal(t, fault.Usage, fault.Of(err))
	}
}

func TestValidateResolvesSetsButAsksNoHost(t *testing.T) {
	d := newHome(t, paperSite, paperInventory)
	asks := fmt.Sprintf("groups.sources.queue={exec: {role: local, map: [touch, %q]}}", d.home+"/asked")
	d.Set = []string{asks, "safety.protectedHosts=[slurm_master, '@queue:a']"}
	summary, err := cluster.Validate(t.Context(), d.Options)
	require.NoError(t, err)
	assert.Equal(t, cluster.Summary{Files: d.Paths, Documents: 3, Contexts: []string{"paper"}}, summary)
	assert.NoFileExists(t, d.home+"/asked")

	for set, cause := range map[string]string{
		"safety.protectedHosts=@infar":         "unknown group @infar; did you mean infra?",
		"safety.protectedHosts=wlm01;wlm02":    "neither a host name nor",
		"bootPaths=[{nodes: gpu1, path: p}]":   "could be any of",
		"groups.sources.roles.static.a=@a":     "groups form a cycle",
		"groups.sources.old.clustershell=none": "no such file",
	} {
		d.Set = []string{set}
		_, err := cluster.Validate(t.Context(), d.Options)
		assert.ErrorContains(t, err, cause)
	}
	onlySite, _, _ := strings.Cut(paperSite, "---")
	_, err = cluster.Validate(t.Context(), newHome(t, onlySite, strings.Replace(onlySite, "paper", "other", 1)).Options)
	assert.ErrorContains(t, err, "no Cluster says which to use", "what cannot be opened is not valid")
}

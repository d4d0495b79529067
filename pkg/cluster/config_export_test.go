package cluster_test

import (
	"context"
	"fmt"
	"log"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/cluster"
	"github.com/clusterctl/clusterctl/pkg/fault"
)

func ExampleCluster_Export() {
	ctx := context.Background()
	site, stop := openDemo(ctx)
	defer stop()
	export, err := site.Export(ctx, cluster.ExportClusterShell, nodeset.MustParse("exe[0001-0002]"))
	if err != nil {
		log.Panic(err)
	}
	fmt.Print(export.Text)
	// Output:
	// # Written by clusterctl from its inventory. Edit that, and export again.
	// # For bare @group names, set in groups.conf:  default: class
	// class:
	//   compute: "exe[0001-0002]"
	// rack:
	//   r01: "exe[0001-0002]"
}

// exportSite has what other programs' formats find hard: names that they reserve, text
// that looks like their syntax, and a BMC with two nodes.
const exportSite = `apiVersion: clusterctl/v1alpha1
kind: Site
metadata: {name: hard}
spec:
  naming:
    rules:
      - {match: {prefixes: [exe]}, fqdn: '{name}.hpc.test', bmc: 'sp-{name}.hpc.test'}
---
apiVersion: clusterctl/v1alpha1
kind: Cluster
metadata: {name: hard}
spec:
  site: hard
  groups:
    defaultSource: class
    sources:
      class: {attribute: class}
      rack: {attribute: rack}
      roles: {static: {hot-spare: "exe0003,gone1"}}
---
apiVersion: clusterctl/v1alpha1
kind: NodeInventory
metadata: {name: hard}
spec:
  nodes:
    - {nodes: "exe[0001-0003]", rack: r1, attributes: {class: compute}}
    - nodes: exe0001
      address: 127.9.0.1
      bmcAddress: 127.2.0.2:443
      macs: ["02:00:00:00:00:01", "02:00:00:00:00:02"]
      attributes: {note: "{{ 6 * 7 }}, #1", share: 50%n, serial: "007", ecc: "true", ansible_connection: local}
    - {nodes: exe0002, bmcAddress: 127.2.0.3, attributes: {redfishSystem: a}}
    - {nodes: exe0003, bmcAddress: 127.2.0.3, attributes: {redfishSystem: b}}
    - {nodes: mgmt, address: "::1", attributes: {class: mgmt}}
`

func exportAll(t *testing.T, site *cluster.Cluster, format cluster.ExportFormat) cluster.Export {
	t.Helper()
	export, err := site.Export(t.Context(), format, site.Nodes())
	require.NoError(t, err)
	return export
}

// withoutComments returns the lines of an export that its reader acts on.
func withoutComments(text string) []string {
	var lines []string
	for line := range strings.Lines(text) {
		if !strings.HasPrefix(line, "#") {
			lines = append(lines, strings.TrimSuffix(line, "\n"))
		}
	}
	return lines
}

func TestExportNamesWhatAFormatCannotHold(t *testing.T) {
	site := newHome(t, exportSite).open()
	const stranger = "gone1: left out of their groups, since the inventory lacks them"

	ansible := exportAll(t, site, cluster.ExportAnsible)
	assert.Contains(t, ansible.Text, `note: !unsafe "{{ 6 * 7 }}, #1"`)
	assert.NotContains(t, ansible.Text, "ansible_connection")
	assert.Equal(t, []string{
		stranger,
		`@class:mgmt is called class_mgmt, since "mgmt" is not a free and valid name there`,
		`@roles:hot-spare is called roles_hot_spare, since "roles_hot-spare" is not a free and valid name there`,
		`exe0001: the attribute "ansible_connection" is left out, since Ansible would take it for a setting of its own`,
	}, ansible.Notes)

	genders := exportAll(t, site, cluster.ExportGenders)
	assert.Equal(t, []string{
		"exe0001 compute,ansible_connection=local,class=compute,ecc,rack=r1,serial=007,share=50%%n",
		"exe0002 compute,class=compute,rack=r1,redfishSystem=a",
		"exe0003 compute,roles_hot-spare,class=compute,rack=r1,redfishSystem=b",
		"mgmt mgmt,class=mgmt",
	}, withoutComments(genders.Text))
	assert.Contains(t, genders.Notes, `exe0001: the attribute "note" is left out, since genders cannot hold a space, a comma or a #`)

	hosts := exportAll(t, site, cluster.ExportHosts)
	assert.Equal(t, []string{
		"127.9.0.1 exe0001.hpc.test exe0001",
		"::1 mgmt",
		"127.2.0.2 sp-exe0001.hpc.test",
		"127.2.0.3 sp-exe0002.hpc.test",
		"127.2.0.3 sp-exe0003.hpc.test",
	}, withoutComments(hosts.Text))
	assert.Equal(t, []string{"exe[0002-0003]: left out, since the inventory has no address"}, hosts.Notes)

	conman := exportAll(t, site, cluster.ExportConMan)
	assert.Equal(t, []string{`console name="exe0001" dev="ipmi:127.2.0.2"`}, withoutComments(conman.Text))
	assert.Equal(t, []string{
		"exe[0002-0003]: left out, since IPMI cannot choose among the nodes of one BMC",
		"mgmt: left out, since no BMC address is known",
	}, conman.Notes)
}

func TestExportIsRefusedRatherThanWrongOrEmpty(t *testing.T) {
	edited := func(from, to string) *cluster.Cluster {
		return newHome(t, strings.Replace(exportSite, from, to, 1)).open()
	}
	site := edited("", "")
	for cause, c := range map[string]struct {
		site   *cluster.Cluster
		format cluster.ExportFormat
		nodes  string
	}{
		"would both be called roles_hot_spare": {edited("static: {", "static: {hot_spare: exe0001, "), cluster.ExportAnsible, "exe[0001-0003]"},
		"the group source roles":               {edited("gone1", "@nothing"), cluster.ExportAnsible, "exe0001"},
		"none of these nodes has an address":   {edited(`address: "::1",`, ""), cluster.ExportHosts, "mgmt"},
		"has a BMC of its own":                 {site, cluster.ExportConMan, "exe0002,mgmt"},
		"not in the inventory: gone1":          {site, cluster.ExportGenders, "gone1"},
		"no node to export":                    {site, cluster.ExportGenders, ""},
		`"chef" is no format`:                  {site, "chef", "mgmt"},
	} {
		export, err := c.site.Export(t.Context(), c.format, nodeset.MustParse(c.nodes))
		require.ErrorContains(t, err, cause)
		assert.Equal(t, fault.Usage, fault.Of(err), cause)
		assert.Empty(t, export.Text, cause)
	}
}

package cluster_test

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/change"
	"github.com/clusterctl/clusterctl/pkg/cluster"
	"github.com/clusterctl/clusterctl/pkg/clustertest"
	"github.com/clusterctl/clusterctl/pkg/fault"
)

// paperSite and paperInventory describe hosts that no test reaches.
const (
	paperSite = `apiVersion: clusterctl/v1alpha1
kind: Site
metadata: {name: paper}
spec:
  domains: {hpc: hpc.example.org, bmc: bmc.example.org}
  naming:
    bmcPrefix: sp-
    rules:
      - {match: {pattern: 'gpu\d+'}, fqdn: '{name}.gpu.example.org', bmc: '{name}.gpu.example.org'}
      - {match: {prefixes: [exe, wlm, gpu]}, fqdn: '{name}.{domains.hpc}', bmc: '{bmcPrefix}{name}.{domains.bmc}'}
  hosts:
    slurm_master: {host: wlm01.hpc.example.org}
---
apiVersion: clusterctl/v1alpha1
kind: Cluster
metadata: {name: paper}
spec:
  site: paper
  groups:
    defaultSource: class
    sources:
      class: {attribute: class}
      roles: {static: {infra: "wlm*", batch: "@exe!@spare", spare: exe4, gpu: exe1, none: ""}}
`
	paperInventory = `apiVersion: clusterctl/v1alpha1
kind: NodeInventory
metadata: {name: paper}
spec:
  nodes:
    - {nodes: "exe[0001-0004]", attributes: {class: exe}}
    - {nodes: "gpu[01,001]", attributes: {class: gpu}}
    - {nodes: wlm01, address: 192.0.2.1, bmcAddress: "[2001:db8::1]:8443"}
`
)

// A testHome is a home directory from which clusters are opened.
type testHome struct {
	cluster.Options
	t     *testing.T
	home  string
	notes []string
}

func newHome(t *testing.T, documents ...string) *testHome {
	d := &testHome{t: t, home: t.TempDir()}
	d.Env = []string{"HOME=" + d.home, "PATH=" + os.Getenv("PATH"), "CLUSTERSHELL_CFGDIR=" + d.home + "/etc"}
	d.Note = func(message string) { d.notes = append(d.notes, message) }
	if len(documents) > 0 {
		d.Paths = []string{d.write("site.yaml", strings.Join(documents, "---\n"))}
	}
	return d
}

func (d *testHome) write(name, text string) string {
	path := filepath.Join(d.home, name)
	require.NoError(d.t, os.MkdirAll(filepath.Dir(path), 0o700))
	require.NoError(d.t, os.WriteFile(path, []byte(text), 0o600))
	return path
}

func (d *testHome) open(set ...string) *cluster.Cluster {
	d.t.Helper()
	o := d.Options
	o.Set = set
	c, err := cluster.Open(d.t.Context(), o)
	require.NoError(d.t, err)
	d.t.Cleanup(func() { assert.NoError(d.t, c.Close()) })
	return c
}

func assertSelects(t *testing.T, c *cluster.Cluster, want map[string]string) {
	t.Helper()
	for expr, nodes := range want {
		got, err := c.Select(t.Context(), expr)
		if assert.NoError(t, err, expr) {
			assert.Equal(t, nodes, got.String(), expr)
		}
	}
}

func assertRefuses(t *testing.T, c *cluster.Cluster, causes map[string]string) {
	t.Helper()
	for expr, cause := range causes {
		_, err := c.SelectHosts(t.Context(), expr)
		assert.ErrorContains(t, err, cause, expr)
		assert.Equal(t, fault.Usage, fault.Of(err), expr)
	}
}

// planNothing takes names to the gate as they are, as an embedder may.
func planNothing(t *testing.T, c *cluster.Cluster, names string) (*change.Plan[bool], error) {
	return change.Prepare(t.Context(), c.Gate(), change.Request{Verb: "touch", Nodes: nodeset.MustParse(names)},
		func(context.Context, nodeset.Set) (change.Work[bool], error) {
			return change.Work[bool]{Do: func(context.Context) (bool, error) { return true, nil }}, nil
		})
}

// openSimulated starts a simulated cluster, and opens it.
func openSimulated(t *testing.T) (*clustertest.Cluster, *cluster.Cluster) {
	t.Helper()
	sim, err := clustertest.Start(clustertest.Options{})
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, sim.Close()) })
	site, err := cluster.Open(t.Context(), cluster.Options{
		Paths:        []string{sim.ConfigDir()},
		StateDir:     t.TempDir() + "/state",
		LoopbackOnly: true,
	})
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, site.Close()) })
	return sim, site
}

package provision_test

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"filippo.io/age"
	"github.com/stretchr/testify/require"

	"github.com/clusterctl/clusterctl/bmc"
	"github.com/clusterctl/clusterctl/fanout"
	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/change"
	"github.com/clusterctl/clusterctl/pkg/cluster"
	"github.com/clusterctl/clusterctl/pkg/clustertest"
	"github.com/clusterctl/clusterctl/provision"
)

const secretPath, secretText = "/etc/munge/munge.key", "only for the new system"

// A site is a simulated cluster whose nodes get one secret, and a client of it.
type site struct {
	*cluster.Cluster
	t       testing.TB
	sim     *clustertest.Cluster
	nodes   nodeset.Set
	options cluster.Options
}

func newSite(t testing.TB, nodes int, settings ...string) *site {
	sim, err := clustertest.Start(clustertest.Options{Nodes: nodes, RebootTime: time.Millisecond})
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, sim.Close()) })

	dir := t.TempDir()
	identity, err := age.GenerateX25519Identity()
	require.NoError(t, err)
	var sealed bytes.Buffer
	w, err := age.Encrypt(&sealed, identity.Recipient())
	require.NoError(t, err)
	_, err = io.WriteString(w, secretText)
	require.NoError(t, err)
	require.NoError(t, w.Close())
	require.NoError(t, os.WriteFile(dir+"/identity", []byte(identity.String()), 0o600))
	require.NoError(t, os.WriteFile(dir+"/secret.age", sealed.Bytes(), 0o600))

	s := &site{
		t:     t,
		sim:   sim,
		nodes: nodeset.MustParse(fmt.Sprintf("exe[0001-%04d]", nodes)),
		options: cluster.Options{
			Paths:        []string{sim.ConfigDir()},
			LoopbackOnly: true,
			StateDir:     dir + "/state",
			CacheDir:     dir + "/cache",
			Set: append([]string{
				"ssh.connectionAttempts=1", // or each look at a node that is off takes a second
				"workstation.identities=[" + dir + "/identity]", "services.cinc.secrets=[{source: " + dir + "/secret.age, target: " + secretPath + "}]",
			}, settings...),
		},
	}
	return s.reopened()
}

// reopened is the site as another process has it.
func (s site) reopened() *site {
	var err error
	s.Cluster, err = cluster.Open(s.t.Context(), s.options)
	require.NoError(s.t, err)
	s.t.Cleanup(func() { require.NoError(s.t, s.Close()) })
	return &s
}

var wholeReinstall = provision.ReinstallOptions{Wait: true, TrustNewKey: true, Check: "test -s " + secretPath}

func (s *site) workflow(o provision.ReinstallOptions) provision.Workflow {
	r, err := s.Reinstall(cluster.Access{User: "root"}, o)
	require.NoError(s.t, err)
	w, err := r.Workflow()
	require.NoError(s.t, err)
	return w
}

func (s *site) apply(ctx context.Context, w provision.Workflow) (fanout.Results[provision.Outcome], error) {
	plan, err := w.Plan(ctx, s.Gate(), s.nodes)
	require.NoError(s.t, err)
	return plan.Apply(ctx, change.Yes)
}

func (s *site) links(node string) provision.BootLinks {
	pxe, err := s.PXE()
	require.NoError(s.t, err)
	links, err := pxe.Status(s.t.Context(), nodeset.MustParse(node))
	require.NoError(s.t, err)
	return links[0].Value
}

func (s *site) serviceProcessor(node string) *bmc.BMC {
	client, err := s.BMC()
	require.NoError(s.t, err)
	b, err := client.BMC(s.t.Context(), node)
	require.NoError(s.t, err)
	return b
}

func (s *site) overridden(node string) bool {
	boot, err := s.serviceProcessor(node).Boot(s.t.Context())
	require.NoError(s.t, err)
	return boot.Scope != bmc.Disabled
}

func (s *site) armed(node string) bool { return s.links(node).Once != "" || s.overridden(node) }

func (s *site) resets(node string) []string {
	return slices.DeleteFunc(s.sim.BMC(node).Stats().Changes, func(c string) bool {
		return !strings.HasPrefix(c, "reset")
	})
}

// recordedKey is the node's key in the host key file, or empty.
func (s *site) recordedKey(node string) string {
	text, err := os.ReadFile(filepath.Join(s.sim.ConfigDir(), "known_hosts"))
	require.NoError(s.t, err)
	for line := range strings.Lines(string(text)) {
		if strings.HasPrefix(line, node+".") {
			return strings.Fields(line)[2]
		}
	}
	return ""
}

func (s *site) hasSecret(node string) bool {
	text, _ := s.sim.Host(node).ReadFile(secretPath) // a missing file has no text
	return string(text) == secretText
}

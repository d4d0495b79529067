package repair_test

import (
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/clusterctl/clusterctl/bmc"
	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/change"
	"github.com/clusterctl/clusterctl/pkg/check"
	"github.com/clusterctl/clusterctl/pkg/clustertest"
	"github.com/clusterctl/clusterctl/pkg/repair"
	"github.com/clusterctl/clusterctl/provision"
)

// override sets the boot override in the BMCs of some nodes.
func (s *site) override(nodes string, request bmc.BootRequest) {
	bmcs, err := s.BMC()
	require.NoError(s.t, err)
	plan, err := bmcs.PlanBoot(s.t.Context(), s.Gate(), nodeset.MustParse(nodes), request)
	require.NoError(s.t, err)
	_, err = plan.Apply(s.t.Context(), change.Yes)
	require.NoError(s.t, err)
}

func TestANodeWithAOneShotOverrideIsLeftAlone(t *testing.T) {
	t.Parallel()
	s := newSite(t, 5)
	s.fail("exe0001", check.Reboot, "reboot")
	s.drain("exe0002", "Not responding")
	require.NoError(t, s.sim.Host("exe0002").SetFault(clustertest.Hung))
	s.drain("exe0003", "Prolog error")
	s.override("exe[0001-0003]", bmc.BootRequest{Source: bmc.BootPXE})
	s.fail("exe0004", check.Reboot, "reboot")
	s.override("exe0004", bmc.BootRequest{Source: bmc.BootDisk})
	s.fail("exe0005", check.Reboot, "reboot")
	s.override("exe0005", bmc.BootRequest{Source: bmc.BootPXE, Persistent: true})

	nodes, err := s.run(t.Context(), s.repair())
	require.NoError(t, err)
	for _, node := range []string{"exe0001", "exe0002", "exe0003"} {
		assert.Empty(t, s.restarts(node), node)
		assert.Equal(t, repair.LeftAlone, nodes[node].Outcome, node)
		assert.Equal(t, "it is armed to boot from Pxe once; to undo that, run: clusterctl bmc boot unset -n "+node, nodes[node].Why)
	}
	assert.Equal(t, map[string]string{"exe0001": "NHC: broken", "exe0002": "Not responding", "exe0003": "Prolog error"}, s.reasons())
}

func TestAnOverrideThatIsSetAfterTheChecksStopsTheRestart(t *testing.T) {
	t.Parallel()
	s := newSite(t, 1)
	s.fail("exe0001", check.Reboot, "reboot")
	r := s.repair()
	var once sync.Once
	r.Watch = func(n provision.RunNode) {
		if n.Stage != "" && n.Stage != "check" {
			once.Do(func() { s.override("exe0001", bmc.BootRequest{Source: bmc.BootPXE}) })
		}
	}
	nodes, err := s.run(t.Context(), r)
	require.Error(t, err)
	assert.Contains(t, nodes["exe0001"].Why, "it is armed to boot from Pxe once")
	assert.Empty(t, s.restarts("exe0001"))
	assert.Equal(t, repair.LeftAlone, nodes["exe0001"].Outcome)
	assert.Equal(t, []repair.Rung{repair.CheckOnly}, nodes["exe0001"].Tried)
	assert.Equal(t, map[string]string{"exe0001": "NHC: broken"}, s.reasons())
}

func TestAnUnknownOverrideCountsWithAPersistentLink(t *testing.T) {
	t.Parallel()
	s := newSite(t, 2)
	pxe, err := s.PXE()
	require.NoError(t, err)
	plan, err := pxe.PlanSet(t.Context(), s.Gate(), nodeset.MustParse("exe0001"), provision.BootFile{Persistent: true})
	require.NoError(t, err)
	_, err = plan.Apply(t.Context(), change.Yes)
	require.NoError(t, err)
	for _, node := range []string{"exe0001", "exe0002"} {
		s.fail(node, check.Reboot, "reboot")
		require.NoError(t, s.sim.BMC(node).Unplug())
	}

	nodes, err := s.run(t.Context(), s.repair())
	require.Error(t, err)
	assert.ErrorContains(t, nodes["exe0001"].Err, "it may be armed")
	assert.Empty(t, s.restarts("exe0001"))
	assert.Equal(t, map[string]string{"exe0001": "NHC: broken"}, s.reasons(), "with no link, a silent BMC stops no reboot")
}

package provision_test

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/clusterctl/clusterctl/pkg/change"
	"github.com/clusterctl/clusterctl/pkg/cluster"
	"github.com/clusterctl/clusterctl/pkg/fault"
	"github.com/clusterctl/clusterctl/provision"
)

// newGRUBSite reinstalls through GRUB. The simulated firmware knows only the other boot service, so
// its link is set too.
func newGRUBSite(t *testing.T) *site {
	s := newSite(t, 1)
	pxe, err := s.PXE()
	require.NoError(t, err)
	plan, err := pxe.PlanSet(t.Context(), s.Gate(), s.nodes, provision.BootFile{})
	require.NoError(t, err)
	_, err = plan.Apply(t.Context(), change.Yes)
	require.NoError(t, err)
	s.options.Set = append(s.options.Set, "services.pxesrv.role=", "bootPaths=[{nodes: '@compute', path: grub/compute.cfg}]")
	return s.reopened()
}

func (s *site) grubLink() string {
	states := s.BootStates(s.t.Context(), s.nodes)
	require.NoError(s.t, states.Err())
	return cmp.Or(states[0].Value.Once, states[0].Value.Persistent)
}

func (s *site) setGRUBLink(file string) {
	grub, err := s.GRUB()
	require.NoError(s.t, err)
	plan, err := grub.PlanSet(s.t.Context(), s.Gate(), s.nodes, file)
	require.NoError(s.t, err)
	_, err = plan.Apply(s.t.Context(), change.Yes)
	require.NoError(s.t, err)
}

func TestAReinstallThroughGRUBTakesItsLinkBack(t *testing.T) {
	for earlier, want := range map[string]string{"": "", "grub/rescue.cfg": "", "grub/compute.cfg": ""} {
		s := newGRUBSite(t)
		if earlier != "" {
			s.setGRUBLink(earlier)
		}
		w, err := s.workflow(wholeReinstall).Before(provision.StageReset, stage("look", func(context.Context) error {
			assert.Equal(t, "compute.cfg", s.grubLink())
			return nil
		}))
		require.NoError(t, err)
		_, err = s.apply(t.Context(), w)
		require.NoError(t, err)
		assert.Equal(t, want, s.grubLink())
		assert.True(t, s.hasSecret("exe0001"))
	}
}

func TestAFailedReinstallThroughGRUBRemovesItsLinkOrNamesIt(t *testing.T) {
	s := newGRUBSite(t)
	w, err := s.workflow(wholeReinstall).Before(provision.StageReset, stage("no", func(context.Context) error {
		return errors.New("no")
	}))
	require.NoError(t, err)
	_, err = s.apply(t.Context(), w)
	require.Error(t, err)
	assert.Empty(t, s.grubLink())

	_, err = s.apply(t.Context(), s.workflow(provision.ReinstallOptions{Wait: true}))
	require.ErrorIs(t, err, fault.ErrTrust)
	assert.Empty(t, s.grubLink(), "a new key proves that the installer has run")

	s = newGRUBSite(t)
	results, _ := s.apply(t.Context(), s.workflow(provision.ReinstallOptions{Wait: true, KeepHostKeys: true}))
	assert.ErrorContains(t, results[0].Err, "it is still armed; to disarm it, run: clusterctl boot grub unset exe0001")
}

func TestAReinstallThroughGRUBMustWait(t *testing.T) {
	s := newGRUBSite(t)
	for _, noReset := range []bool{false, true} {
		r, err := s.Reinstall(cluster.Access{}, provision.ReinstallOptions{NoReset: noReset})
		require.NoError(t, err)
		_, err = r.Workflow()
		assert.ErrorIs(t, err, provision.ErrMustWait)
	}
}

func TestTheGuardTakesAGRUBLinkForOneShotWhereItReinstalls(t *testing.T) {
	const static = "bootPaths=[{nodes: exe0001, path: grub/rescue.cfg, static: true}]"
	s := newGRUBSite(t)
	s.setGRUBLink("grub/rescue.cfg")
	for setting, isArmed := range map[string]bool{
		"services.dhcp.role=": true,
		static:                false,
		"bootPaths=[{nodes: exe0001, path: grub/compute.cfg, static: true}]": true,
		"services.pxesrv={role: mgmt, root: /srv/tftp}":                      false,
	} {
		other := *s
		other.options.Set = append(slices.Clone(s.options.Set), setting)
		checks := other.reopened().Checks()
		checks.IfArmed = change.RefuseArmed
		_, err := change.NewGuard(t.Context(), checks, change.Starts, s.nodes)
		if isArmed {
			assert.ErrorContains(t, err, "clusterctl boot grub unset exe0001", setting)
		} else {
			assert.NoError(t, err, setting)
		}
	}

	s.options.Set = append(s.options.Set, static)
	s = s.reopened()
	options := wholeReinstall
	options.BootPath = "grub/compute.cfg"
	_, err := s.apply(t.Context(), s.workflow(options))
	require.NoError(t, err)
	assert.Equal(t, "rescue.cfg", s.grubLink(), "the link with which it always boots comes back")
}

func TestATFTPServerWithoutGRUBArmsNothing(t *testing.T) {
	assert.Empty(t, newSite(t, 1, "services.tftp.grubPath=/srv/tftp/none").grubLink())
}

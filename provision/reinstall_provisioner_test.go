package provision_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/clusterctl/clusterctl/pkg/change"
	"github.com/clusterctl/clusterctl/pkg/transport"
	"github.com/clusterctl/clusterctl/provision"
)

// newProvisionerSite has one node, and no DHCP, PXE or TFTP service. Its provisioner is a few scripts
// that write the link from which the simulated firmware boots.
func newProvisionerSite(t *testing.T, settings ...string) *site {
	s := newSite(t, 1)
	link := fmt.Sprint("/srv/pxesrv/", s.links("exe0001").Address)
	s.options.Set = append(s.options.Set,
		"services.pxesrv.role=", "services.tftp.role=", "services.dhcp.role=", "services.boot.role=mgmt",
		"services.boot.arm=[sh, -c, 'ln -sf $2 "+link+"', sh, $NODES, $IMAGE]",
		"services.boot.disarm=[sh, -c, 'rm -f "+link+"', sh, $NODES]",
		"services.boot.status=[sh, -c, 'if [ -L "+link+" ]; then echo exe0001; fi']")
	s.options.Set = append(s.options.Set, settings...)
	return s.reopened()
}

func TestAReinstallThroughAProvisioner(t *testing.T) {
	for _, setting := range []string{"services.boot.staysArmed=false", "services.boot.staysArmed=true", "services.boot.status=[]"} {
		s := newProvisionerSite(t, setting, "services.configure={role: mgmt, command: [sh, -c, 'echo $1 >/tmp/configured', sh, $NODES]}")
		old := s.recordedKey("exe0001")
		_, err := s.apply(t.Context(), s.workflow(wholeReinstall))
		require.NoError(t, err, setting)
		assert.NotEqual(t, old, s.recordedKey("exe0001"))
		assert.Equal(t, "exe0001\n", s.fileOnMgmt("/tmp/configured"))
	}
}

func TestAFailedReinstallCallsTheDisarmCommand(t *testing.T) {
	s := newProvisionerSite(t)
	w, err := s.workflow(wholeReinstall).Before(provision.StageReset, stage("no", func(ctx context.Context) error {
		assert.True(t, s.BootStates(ctx, s.nodes)[0].Value.IsArmed())
		return errors.New("no")
	}))
	require.NoError(t, err)
	_, err = s.apply(t.Context(), w)
	require.Error(t, err)
	assert.Equal(t, provision.BootState{}, s.BootStates(t.Context(), s.nodes)[0].Value)
	assert.Empty(t, s.resets("exe0001"))
}

func TestAnAbortCallsTheDisarmCommand(t *testing.T) {
	s := newSite(t, 3, "services.pxesrv.role=", "services.tftp.role=", "services.boot.role=mgmt",
		"services.boot.arm=[echo, $NODES]", "services.boot.disarm=[sh, -c, 'echo $1 >>/tmp/disarmed', sh, $NODES]")
	s.plantReinstall("killed", strings.NewReplacer())
	r, err := s.Rolling(t.Context(), s.onlyRun().Options)
	require.NoError(t, err)
	plan, err := r.PlanAbort(t.Context(), s.Gate(), storedID)
	require.NoError(t, err)
	assert.Contains(t, plan.Preview().Notes, "exe0002 may have been reset, and may be installing; see: clusterctl provision status exe0002")

	run, err := plan.Apply(t.Context(), change.Yes)
	require.NoError(t, err)
	assert.Equal(t, provision.RunAborted, run.Status)
	assert.Equal(t, "exe0002,exe0003\n", s.fileOnMgmt("/tmp/disarmed"), "exe0001 is being installed")
}

func (s *site) fileOnMgmt(path string) string {
	mgmt, err := s.Role("mgmt")
	require.NoError(s.t, err)
	text, err := transport.Output(s.t.Context(), s.Runner(), mgmt, "cat", transport.Command{Argv: []string{"cat", path}})
	require.NoError(s.t, err)
	return string(text)
}

func TestAFailingConfigureCommandFailsItsNode(t *testing.T) {
	s := newProvisionerSite(t, "services.configure={role: mgmt, command: [sh, -c, 'echo no role for $1; exit 3', sh, $NODE]}")
	results, _ := s.apply(t.Context(), s.workflow(wholeReinstall))
	assert.Equal(t, provision.StageConfigure, results[0].Value.StoppedAt)
	assert.ErrorContains(t, results[0].Err, "exited 3: no role for exe0001")
}

func TestTheGuardNamesWhatAProvisionerHasArmed(t *testing.T) {
	s := newProvisionerSite(t)
	_, err := s.apply(t.Context(), s.workflow(provision.ReinstallOptions{NoReset: true}))
	require.NoError(t, err)

	checks := s.Checks()
	guard, err := change.NewGuard(t.Context(), checks, change.Starts, s.nodes)
	require.NoError(t, err, "a status has no age")
	notes, _ := guard.Report()
	const want = "exe0001 is armed, and will be reinstalled by this start; to disarm, run: clusterctl boot unset exe0001"
	assert.Contains(t, fmt.Sprint(notes), want)

	checks.IfArmed = change.RefuseArmed
	_, err = change.NewGuard(t.Context(), checks, change.Starts, s.nodes)
	assert.ErrorContains(t, err, "refused: exe0001 is armed")

	s.options.Set = append(s.options.Set, "services.boot.status=[]")
	guard, err = change.NewGuard(t.Context(), s.reopened().Checks(), change.Starts, s.nodes)
	require.NoError(t, err)
	_, unchecked := guard.Report()
	assert.Contains(t, fmt.Sprint(unchecked), "services.boot has no status command")
}

package provision_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/change"
	"github.com/clusterctl/clusterctl/provision"
)

func TestBootStatesTellWhichNodesAreArmed(t *testing.T) {
	s := newSite(t, 2)
	pxe, err := s.PXE()
	require.NoError(t, err)
	plan, err := pxe.PlanSet(t.Context(), s.Gate(), nodeset.MustParse("exe0002"), provision.BootFile{})
	require.NoError(t, err)
	_, err = plan.Apply(t.Context(), change.Yes)
	require.NoError(t, err)

	states := s.BootStates(t.Context(), nodeset.MustParse("exe[0001-0002],stranger"))
	require.NoError(t, states.Err())
	require.Len(t, states, 3)
	assert.Zero(t, states[0].Value)
	assert.NotEmpty(t, states[1].Value.Once)
	assert.WithinDuration(t, time.Now(), states[1].Value.Since, 10*time.Minute)
	assert.Zero(t, states[2].Value, "a node with no boot address cannot have a link")
}

func TestBootStatesFailIfTheLinksCannotBeRead(t *testing.T) {
	s := newSite(t, 1, "services.pxesrv.root=/nowhere")
	assert.ErrorContains(t, s.BootStates(t.Context(), s.nodes)[0].Err, "/nowhere")
}

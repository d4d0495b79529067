package repair_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/check"
	"github.com/clusterctl/clusterctl/pkg/timeline"
)

func TestARepairCountsAsARestartOnlyIfItTookOne(t *testing.T) {
	t.Parallel()
	s := newSite(t, 3)
	s.drain("exe0001", "Prolog error")
	s.fail("exe0002", check.Reboot, "reboot")
	s.fail("exe0003", check.Reboot, "nothing")
	_, err := s.run(t.Context(), s.repair())
	require.Error(t, err)

	history, err := timeline.Read(t.Context(), s.Cluster, nodeset.MustParse("exe[0001-0003]"), timeline.Options{NoBMC: true})
	require.NoError(t, err)
	restarts := map[string]int{}
	for _, tally := range history.Rank() {
		restarts[tally.Node] = tally.Restarts
	}
	assert.Equal(t, map[string]int{"exe0001": 0, "exe0002": 1, "exe0003": 1}, restarts)
}

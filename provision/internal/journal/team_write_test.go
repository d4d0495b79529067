package journal

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/statefile"
	"github.com/clusterctl/clusterctl/testdata/lab"
)

func TestAWriteThatHungIsVoidWhenItLands(t *testing.T) {
	store := Store{Team: statefile.NewShared(lab.TeamDir(t), time.Minute)}
	header := Header{Version: Version, ID: NewID(), Nodes: nodeset.MustParse("n[1-2]"), Stages: []string{"check"}}
	file, err := store.CreateRolling(header)
	require.NoError(t, err)
	defer file.Close()
	file.team.stopHeartbeat()

	require.NoError(t, file.team.log.Append([]byte(`{"event":"drain","node":"n1"}`)))
	file.team.hung = true
	require.NoError(t, file.Append(Entry{Event: EventDrain, Node: "n2"}))

	run, err := store.ReadRolling(header.ID)
	require.NoError(t, err)
	assert.True(t, run.Live)
	assert.Equal(t, "n2", run.Where((*Node).IsUnderway).String())
}

package journal

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/clusterctl/clusterctl/nodeset"
)

// The loop of a run reads the name of a node, with no lock, while the node's worker records its end.
// If the end wrote the name again, the race detector would fail this test.
func TestTheNameOfANodeCanBeReadWhileItsWorkEnds(t *testing.T) {
	run := NewRolling(Header{Nodes: nodeset.MustParse("n1")})
	node := run.Node("n1")
	require.NoError(t, run.Apply(node.Entry(EventDrain)))

	name := make(chan string, 1)
	go func() { name <- node.Name }()
	require.NoError(t, run.Apply(node.FailEntry("reboot", Finding{})))

	assert.Equal(t, "n1", <-name)
	assert.Equal(t, Failed, node.State)
}

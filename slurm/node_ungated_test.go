package slurm_test

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/fault"
	"github.com/clusterctl/clusterctl/pkg/transport"
	"github.com/clusterctl/clusterctl/slurm"
)

// nodeShower answers scontrol show node, with a reason that poses as a node.
type nodeShower struct{}

func (nodeShower) Run(_ context.Context, _ transport.Target, c transport.Command) (int, error) {
	_, suffix, _ := strings.Cut(strings.Join(c.Argv, " "), "SLURM_TIME_FORMAT=%s")
	suffix, _, _ = strings.Cut(suffix, " ")
	_, err := fmt.Fprintf(c.Stdout, "NodeName=n1 OS=Linux 6.1 BootTime=90%s SlurmdStartTime=100%[1]s\n"+
		"NodeName=n2 BootTime=None SlurmdStartTime=None Reason=x\nNodeName=n2 x SlurmdStartTime=5 [root@7%[1]s]\n", suffix)
	return 0, err
}

func TestSlurmdStartsCannotBeForged(t *testing.T) {
	starts, err := clientWith(slurm.Options{Runner: nodeShower{}}).SlurmdStarts(t.Context(), nodeset.MustParse("n[1-2]"))
	require.NoError(t, err)
	assert.Equal(t, map[string]time.Time{"n1": time.Unix(100, 0)}, starts)
}

func testComments(t *testing.T, s site) {
	s.sh(t, "scontrol", "update", "NodeName=exe0002", "State=DRAIN", "Reason=fan")
	filter := slurm.NodeFilter{Nodes: new(set("exe0002"))}
	want, err := s.Nodes(t.Context(), filter)
	require.NoError(t, err)
	for _, comment := range []string{`"a" b=c|d` + "\n[e]", ""} {
		require.NoError(t, s.SetComment(t.Context(), *filter.Nodes, comment))
		nodes, err := s.Nodes(t.Context(), filter)
		require.NoError(t, err)
		assert.Equal(t, comment, nodes[0].Comment)
		assert.Equal(t, want[0].Reason, nodes[0].Reason)
	}
}

func TestUngatedChangesRefuseEveryNode(t *testing.T) {
	var unconnected slurm.Client
	assert.ErrorIs(t, unconnected.Drain(t.Context(), nodeset.MustParse("n1,All"), "fan"), fault.ErrNotSent)
	assert.ErrorIs(t, unconnected.Resume(t.Context(), nodeset.MustParse("ALL")), fault.ErrNotSent)
}

func TestOnlyAKnownStateWithoutJobsIsFree(t *testing.T) {
	status := slurm.Status{Busy: nodeset.MustParse("n1")}
	for i, state := range []string{"idle+drain", "idle+drain", "down+drain", "unknown+drain", "idle+novel"} {
		status.Nodes = append(status.Nodes, slurm.Node{Name: fmt.Sprint("n", i+1), State: slurm.ParseState(state)})
	}
	assert.Equal(t, "n[2-3]", status.Free().String())
}

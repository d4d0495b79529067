package cluster_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// A wildcard usually searches @*, which here lacks most of the selected nodes.
func TestAWildcardExcludesSelectedNodesOutsideAllGroups(t *testing.T) {
	d, c := openBare(t, map[string]string{
		"etc/groups.conf": ownDirs + "default: local\n[local]\nmap: echo exe1\nall: echo exe1\n",
	})
	for _, tc := range []struct{ nodes, exclude, want string }{
		{nodes: "exe[1-12]", exclude: "exe1*", want: "exe[2-9]"},
		{nodes: "exe[1-12]", exclude: "exe1?", want: "exe[1-9]"},
		{nodes: "exe2,db[1-2].example.org", exclude: "db*", want: "exe2"},
		{nodes: "exe[1-3]", exclude: "@*", want: "exe[2-3]"},
	} {
		got, err := c.SelectHosts(t.Context(), tc.nodes, tc.exclude)
		require.NoError(t, err, tc.exclude)
		assert.Equal(t, tc.want, got.String(), "%s without %s", tc.nodes, tc.exclude)
	}
	assert.Empty(t, d.notes)

	got, err := c.SelectHosts(t.Context(), "exe[1-2]", "gpu*")
	require.NoError(t, err)
	assert.Equal(t, "exe[1-2]", got.String())
	assert.Equal(t, []string{`excluding "gpu*" changes nothing, since it matches no node`}, d.notes)
}

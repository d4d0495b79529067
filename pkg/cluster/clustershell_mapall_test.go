package cluster_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

// The answers are those that nodeset 1.10.1 gave for the same sources.
func TestMapAllIsReadAsClusterShellReadsIt(t *testing.T) {
	_, c := openBare(t, map[string]string{"etc/groups.conf": ownDirs + `default: bulk
[bulk]
mapall: printf 'a: n[1-2]\n\n  c :  n7,n8\na: n9\nidle#1:n3\n'
[listed]
mapall: echo 'a: n1'
map: echo late-$GROUP
list: echo x y
[uncached]
mapall: echo 'a: n1'
map: echo late-$GROUP
list: echo x y
cache_time: 0
[alone]
mapall: echo 'a: n1'
cache_time: 0
[noisy]
mapall: printf 'no reply from: n1\nb: n2\n'
[nameless]
mapall: printf ': n1\nb: n2\n'
[failing]
mapall: echo 'a: n1'; exit 1
map: echo n2
`})
	assertSelects(t, c, map[string]string{
		"@a":          "n[1-2,9]",
		"@c":          "n[7-8]",
		"@idle#1":     "n3",
		"@@listed":    "a",
		"@listed:*":   "n1",
		"@uncached:a": "late-a",
		"@@uncached":  "x,y",
		"@alone:a":    "n1",
		"@@alone":     "a",
	})
	assertRefuses(t, c, map[string]string{
		"@noisy:b":    `printed "no reply from: n1", which is not GROUP: NODES`,
		"@nameless:*": "which is not GROUP: NODES",
	})
	_, err := c.Select(t.Context(), "@failing:a")
	assert.ErrorContains(t, err, "the mapall command of [failing]", "map does not stand in")
}

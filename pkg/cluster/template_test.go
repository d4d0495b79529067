package cluster

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestAValueKeepsToItsPlaceInAPath(t *testing.T) {
	for _, c := range []struct{ template, value, want string }{
		{"../logs/{rack}/", "hall/r1", "../logs/hall/r1/"},
		{"{rack}/file", "/scratch", "/scratch/file"},
		{"logs/{rack}/", "..", ""},
		{"logs/x{rack}", "/../../y", ""},
		{"logs/.{rack}", "./", ""},
		{"logs/..{rack}", "/y", ""},
		{"logs/{rack}", "/", ""},
		{"/var/log/{rack}", "*", ""},
		{"{rack}/file", "~", ""},
	} {
		got, err := fillPath(c.template, nodeValues{byKey: map[string]string{"rack": c.value}}, true)
		assert.Equal(t, c.want, got, c)
		assert.Equal(t, c.want == "", err != nil, c)
	}
}

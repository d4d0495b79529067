package command

import (
	"runtime/debug"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestVersionIsThatOfTheCodeThatWasBuilt(t *testing.T) {
	alone := func(version string) *debug.BuildInfo {
		return &debug.BuildInfo{Main: debug.Module{Path: modulePath, Version: version}}
	}
	embedded := func(replace *debug.Module) *debug.BuildInfo {
		return &debug.BuildInfo{
			Main: debug.Module{Path: "example.org/tool", Version: "v9.0.0"},
			Deps: []*debug.Module{{Path: modulePath, Version: "v1.2.0", Replace: replace}},
		}
	}
	assert.Equal(t, "devel", versionIn(nil))
	assert.Equal(t, "devel", versionIn(alone("(devel)")))
	assert.Equal(t, "v1.2.0+dirty", versionIn(alone("v1.2.0+dirty")))
	assert.Equal(t, "v1.2.0", versionIn(embedded(nil)))
	assert.Equal(t, "v1.2.1", versionIn(embedded(&debug.Module{Path: "example.org/fork", Version: "v1.2.1"})))
	assert.Equal(t, "devel", versionIn(embedded(&debug.Module{Path: "../clusterctl", Version: "(devel)"})))
}

package main

import (
	"log/slog"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/clusterctl/clusterctl/pkg/clustertest"
)

func TestARoundResumesOnlyNodesThatPassTheOwnCheck(t *testing.T) {
	simulated, err := clustertest.Start(clustertest.Options{WantRepair: true, RebootTime: time.Millisecond})
	require.NoError(t, err)
	defer simulated.Close()
	require.NoError(t, simulated.Host("exe0034").WriteFile("/etc/passwd", []byte("root:x:0:0::/root:/bin/sh\n")))
	var log strings.Builder
	s, err := newService(simulated, slog.New(slog.NewTextHandler(&log, nil)))
	require.NoError(t, err)

	require.ErrorContains(t, s.round(t.Context()), "0034")
	assert.Contains(t, log.String(), `msg=resumed node=exe0021 tried="[check power-cycle]"`)
	assert.Contains(t, log.String(), `msg=resumed node=exe0063 tried="[check reboot]"`)
	assert.Regexp(t, `msg="left drained" node=exe0034 .*accounts`, log.String())

	changes := len(simulated.Changes())
	require.NoError(t, s.round(t.Context()))
	assert.Len(t, simulated.Changes(), changes, "the next round has nothing to do")
}

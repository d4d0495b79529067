package slurm

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestCountingGPUs(t *testing.T) {
	for gres, want := range map[string]int{
		"": 0, "N/A": 0, "gpu:0": 0, "gpu:2": 2, "gres:gpu": 1, "gres/gpu:h100": 1, "gres:gpu:a100:3": 3, "gres/gpu=4": 4,
		"gpu:h100:4(S:0,2),gpu:1g.10gb:7(IDX:0-1,4),nic:2": 11, "gpu:(null):0(IDX:N/A)": 0, "gpumem:80,shard:gpu:4": 0,
	} {
		assert.Equal(t, want, countGPUs(gres), gres)
	}
	assert.Equal(t, 4, trackedGPUs("cpu=1,gres/gpu:h100=4,gres/gpu=4,gres/gpumem=9"))
	assert.Equal(t, 3, trackedGPUs("gres/gpu:a=1,gres/gpu:b=2"))
	assert.Zero(t, trackedGPUs("cpu=8,gres/gpuutil=50"))
}

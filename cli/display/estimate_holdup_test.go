package display

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/clusterctl/clusterctl/pkg/progress"
)

func TestTheTimeLeftCountsAHoldup(t *testing.T) {
	now := time.Now()
	for want, c := range map[string]struct {
		done   int
		holdup progress.Holdup
	}{
		"50m00s left":                {done: 1},
		"at most 2h20m left":         {done: 1, holdup: progress.Holdup{Targets: 3, Until: now.Add(2 * time.Hour)}},
		"at most 50m00s left":        {done: 1, holdup: progress.Holdup{Targets: 1, Until: now.Add(time.Minute)}},
		"at most 2h00m left to wait": {holdup: progress.Holdup{Targets: 3, Until: now.Add(2 * time.Hour)}},
		"":                           {done: 1, holdup: progress.Holdup{Targets: 1}},
	} {
		s := &step{info: progress.Info{Total: 11, Limit: 2}, holdup: c.holdup}
		s.ok = c.done
		s.timed = c.done
		s.worked = time.Duration(c.done) * 10 * time.Minute
		assert.Equal(t, want, s.timeLeftText(now, time.Second))
	}
}

package ipmi

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"

	"github.com/bougou/go-ipmi/pkg/types"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/clusterctl/clusterctl/pkg/transport"
)

// printing is a host on which every program prints this text.
type printing string

func (p printing) Run(_ context.Context, _ transport.Target, c transport.Command) (int, error) {
	_, err := io.WriteString(c.Stdout, string(p))
	return 0, err
}

func FuzzAnswersGoToTheirOwnBMC(f *testing.F) {
	f.Add("0 s\n0 o Chassis Power is on\n0 x 0\n0 d\nb0: on\n")
	f.Fuzz(func(t *testing.T, output string) {
		tools := &Tools{Runner: printing(output), Limit: 1}
		jobs := func() []*job {
			return []*job{{config: Config{Host: "b0"}, changes: true}, {config: Config{Host: "b1"}, changes: true}}
		}
		byPower := jobs()
		byTool := jobs()
		tools.runIpmipower(t.Context(), byPower)
		tools.runIpmitool(t.Context(), byTool)
		for i, j := range byPower {
			if j.err == nil {
				require.Len(t, j.stdout, 1)
				assert.Contains(t, "\n"+output, fmt.Sprintf("\nb%d: ", i))
			}
		}
		for i, j := range byTool {
			if j.err == nil {
				assert.Contains(t, output, fmt.Sprintf("%d d", i))
			}
			for _, line := range slices.Concat(j.stdout, j.stderr, byPower[i].stdout) {
				assert.LessOrEqual(t, len(line), maxLine+len("…"))
			}
		}
	})
}

func FuzzSensorsAndEventsCanBeShown(f *testing.F) {
	f.Add("CPU | 41.000 | degrees C | ok | na | 5 | 10 | 80 | 90 | na\nPSU | 0x1 | discrete | 0x0180 | na | na | na | na | na | na",
		[]byte{1, 0, 2, 0, 0, 0, 0x60, 0x20, 0, 4, 8, 1, 0x6f, 1, 0xff, 0xff}, byte(8), byte(0x6f))
	f.Fuzz(func(t *testing.T, text string, entry []byte, kind, reading byte) {
		records := []record{{name: "PSU", owner: 0x20, number: 1, kind: types.SensorType(kind), reading: types.EventReadingType(reading)}}
		lines := strings.Split(text, "\n")
		sensors := parseSensors(lines, records)
		assert.LessOrEqual(t, len(sensors), len(lines))
		_, err := json.Marshal(sensors)
		require.NoError(t, err)
		if event, err := parseEvent(entry[:min(len(entry), eventSize)], records); err == nil {
			assert.NotEmpty(t, event.Message)
			assert.Contains(t, []Level{OK, Warning, Critical}, event.Level)
		}
	})
}

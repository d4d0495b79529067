package fabric_test

import (
	"context"
	"fmt"
	"os/exec"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/clusterctl/clusterctl/fanout"
	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/fabric"
	"github.com/clusterctl/clusterctl/pkg/progress"
	"github.com/clusterctl/clusterctl/pkg/transport"
	"github.com/clusterctl/clusterctl/testdata/lab"
)

// setSwitchCounter sets a counter of a port of sw2, and waits until the simulator has obeyed.
func setSwitchCounter(t *testing.T, port int, name string, value int) {
	order := fmt.Sprintf(`PerformanceSet "sw2"[%d] PortCounters.%s=%d`, port, name, value)
	require.NoError(t, exec.Command("ibsim-ctl", order).Run())
	want := regexp.MustCompile(fmt.Sprintf(`%s:\.+%d\n`, name, value))
	require.Eventually(t, func() bool {
		out, _ := exec.Command("perfquery", "2", fmt.Sprint(port)).Output()
		return want.Match(out)
	}, time.Minute, 10*time.Millisecond)
}

// betweenReadings returns a context under which a sample calls f in its pause.
func betweenReadings(ctx context.Context, f func()) context.Context {
	return progress.With(ctx, func(e progress.Event) {
		if e.Type == progress.Started && e.Name == "before the second reading" {
			f()
		}
	})
}

func TestLabCounters(t *testing.T) {
	t.Parallel()
	if !lab.Enter(t, "ib-lab") {
		return
	}
	known := addresses(t, map[string]string{"gpu3": "00:02:c9:03:00:00:03:01"})
	through := func(adapter string, port int) *fabric.Client {
		client, err := fabric.New(fabric.Options{
			Runner:  transport.Local{},
			Adapter: adapter,
			Port:    port,
			Nodes:   nodeset.MustParse("gpu3,exe0004"),
			GUIDs: func(_ context.Context, nodes nodeset.Set) (fanout.Results[[]fabric.Identity], error) {
				return fabric.Identify(nodes, known), nil
			},
		})
		require.NoError(t, err)
		return client
	}
	client := through("ibsim0", 1)
	gpu3 := nodeset.MustParse("gpu3")

	t.Run("the programs use the given port or none", func(t *testing.T) {
		_, err := through("mlx5_9", 0).State(t.Context(), gpu3)
		assert.ErrorContains(t, err, "mlx5_9")
		_, err = through("", 2).Errors(t.Context(), false)
		assert.ErrorContains(t, err, "ibqueryerrors")
	})
	t.Run("a sample of the whole fabric", func(t *testing.T) {
		setSwitchCounter(t, 1, "SymbolErrorCounter", 7)
		setSwitchCounter(t, 1, "PortRcvErrors", 40)
		setSwitchCounter(t, 2, "LinkDownedCounter", 9)
		setSwitchCounter(t, 7, "SymbolErrorCounter", 65535)
		setSwitchCounter(t, 8, "PortRcvErrors", 5)
		ctx := betweenReadings(t.Context(), func() {
			setSwitchCounter(t, 1, "SymbolErrorCounter", 10)
			setSwitchCounter(t, 2, "LinkDownedCounter", 2)
			setSwitchCounter(t, 2, "PortXmitWait", 12345)
		})
		report, err := client.SampleErrors(ctx, false, time.Millisecond)
		require.NoError(t, err)
		var lines []string
		for _, p := range report.Ports {
			lines = append(lines, fmt.Sprintf("%d %q %q %v %v", p.Number, p.Node, p.Peer.Description, p.Counters, p.Congestion))
		}
		assert.Equal(t, strings.Join([]string{
			`1 "gpu3" "exe0003 mlx5_0" [{SymbolErrorCounter 3 false false}] []`,
			`2 "exe0004" "exe0004 mlx5_0" [{LinkDownedCounter 2 false true}] [{PortXmitWait 12345 false false}]`,
			`7 "" "sw1" [{SymbolErrorCounter 0 true false}] []`,
		}, "\n"), strings.Join(lines, "\n"))
	})
	t.Run("a sample of one node", func(t *testing.T) {
		setSwitchCounter(t, 1, "PortXmitDiscards", 100)
		ctx := betweenReadings(t.Context(), func() { setSwitchCounter(t, 1, "PortXmitDiscards", 104) })
		results, err := client.SampleCounters(ctx, gpu3, fabric.SwitchSide, time.Millisecond)
		require.NoError(t, err)
		assert.Equal(t, []fabric.Counter{{Name: "PortXmitDiscards", Value: 4}}, results[0].Value[0].Counters)
	})
}

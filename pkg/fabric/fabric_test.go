package fabric_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/clusterctl/clusterctl/fanout"
	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/change"
	"github.com/clusterctl/clusterctl/pkg/fabric"
	"github.com/clusterctl/clusterctl/pkg/fault"
	"github.com/clusterctl/clusterctl/pkg/transport"
)

type reply struct {
	stdout, stderr string
	exit           int
	err            error
}

// A script gives its replies in turn.
type script struct {
	replies []reply
	stdins  []string
}

func (s *script) Run(_ context.Context, _ transport.Target, c transport.Command) (int, error) {
	var stdin []byte
	if c.Stdin != nil {
		stdin, _ = io.ReadAll(c.Stdin)
	}
	r := s.replies[len(s.stdins)]
	s.stdins = append(s.stdins, string(stdin))
	fmt.Fprint(c.Stdout, r.stdout)
	fmt.Fprint(c.Stderr, r.stderr)
	return r.exit, r.err
}

func addresses(t *testing.T, byNode map[string]string) map[string][]fabric.Address {
	all := map[string][]fabric.Address{}
	for node, macs := range byNode {
		for text := range strings.FieldsSeq(macs) {
			mac, err := net.ParseMAC(text)
			require.NoError(t, err)
			all[node] = append(all[node], fabric.Address{Hardware: mac})
		}
	}
	return all
}

// client knows n1 by its GUID, n2 by two MACs of which the second is its adapter's, and n3 by two GUIDs.
func client(t *testing.T, replies ...reply) (*fabric.Client, *script) {
	known := addresses(t, map[string]string{
		"n1": "02:00:5e:03:00:00:00:01", "n2": "02:00:00:00:00:02 02:00:5e:00:00:02", "n3": "02:00:5e:03:00:00:00:03 02:00:5e:03:00:00:00:04",
	})
	s := &script{replies: replies}
	c, err := fabric.New(fabric.Options{
		Runner: s,
		Target: transport.Target{Name: "sm"},
		Nodes:  nodeset.MustParse("n[1-5]"),
		GUIDs: func(_ context.Context, nodes nodeset.Set) (fanout.Results[[]fabric.Identity], error) {
			return fabric.Identify(nodes, known), nil
		},
	})
	require.NoError(t, err)
	return c, s
}

const (
	lineOfN1 = `0x02005e0300000001 "     n1 "mlx5_0" ==(" 11    1[  ] ==( 1X  10.0 Gbps (FDR10) Active/  LinkUp)==>  0x0200000200000001      1    5[  ] "leaf 1" (Could be 4X )` + "\n"
	// The others are seen from the switch alone.
	lineOfN2 = `0x0200000200000001 "  leaf 1"  1    6[  ] ==( 4X  106.25 Gbps Initialize/  LinkUp)==>  0x02005e0300000002      0    1[  ] "n2 mlx5_0" ( )` + "\n"
	lineOfN3 = `0x0200000200000001 "  leaf 1"  1    7[ 7] ==( 4X  53.125 Gbps Active/  LinkUp)==>  0x02005e0300000003     13    2[  ] "n3 mlx5_0" ( )` + "\n"
	unused   = `0x0200000200000001 "  leaf 1"  1    8[  ] ==(                Down/ Polling)==>             [  ] "" ( )` + "\n"
	deadEnd  = `0x0200000200000001 "  leaf 1"  1    9[  ] ==( 4X  53.125 Gbps Active/  LinkUp)==>      "Port not available"` + "\n"
)

func states(results fanout.Results[[]fabric.Link]) string {
	var words []string
	for _, r := range results {
		words = append(words, r.Node)
		for _, link := range r.Value {
			words = append(words, string(link.State))
		}
	}
	return strings.Join(words, " ")
}

func TestIdentifyPrefersGUIDsToGuesses(t *testing.T) {
	results := fabric.Identify(nodeset.MustParse("n[1-2]"), addresses(t, map[string]string{
		"n1": "02:00:00:00:00:01 80:00:02:08:fe:80:00:00:00:00:00:00:02:00:5e:03:00:aa:bb:cc 02:00:5e:03:00:aa:bb:cc",
	}))
	require.Len(t, results[0].Value, 1)
	assert.Equal(t, "0x02005e0300aabbcc", results[0].Value[0].GUID.String())
	assert.False(t, results[0].Value[0].Guessed)
	assert.Equal(t, fault.Usage, fault.Of(results[1].Err))
}

func TestStateReadsLinksFromEitherEnd(t *testing.T) {
	c, _ := client(t, reply{stdout: lineOfN1 + lineOfN2 + lineOfN3 + unused})
	results, err := c.State(t.Context(), nodeset.MustParse("n[1-3]"))
	assert.Equal(t, fault.Failed, fault.Of(err))
	assert.Equal(t, "n1 Active n2 Initialize n3 Active Down", states(results))
	assert.Equal(t, "n[2-3]", results.Failed().String())
	assert.Equal(t, fabric.Link{
		Port:     fabric.Port{GUID: 0x02005e0300000001, Description: `n1 "mlx5_0" ==(`, LID: 11, Number: 1},
		State:    fabric.Active,
		Physical: "LinkUp",
		Width:    "1X",
		Speed:    "FDR10",
		CouldBe:  "4X",
		Peer:     fabric.Port{GUID: 0x0200000200000001, Description: "leaf 1", LID: 1, Number: 5},
	}, results[0].Value[0])
	assert.Equal(t, 7, results[2].Value[0].Peer.Number)
}

func TestWhatASweepMissedIsNotCalledDown(t *testing.T) {
	for name, c := range map[string]struct {
		reply
		class fault.Class
	}{
		"cut off":         {reply{stdout: lineOfN1 + lineOfN2[:60], err: fault.Errorf(fault.Unreachable, "gone")}, fault.Unreachable},
		"failed":          {reply{stdout: lineOfN1, exit: 254}, fault.Failed},
		"a silent switch": {reply{stdout: lineOfN1 + deadEnd}, fault.Unreachable},
	} {
		client, _ := client(t, c.reply)
		results, err := client.State(t.Context(), nodeset.MustParse("n[1-2]"))
		assert.Equal(t, c.class, fault.Of(err), name)
		assert.Equal(t, "n1 Active n2 Unknown", states(results), name)
		assert.NoError(t, results[0].Err, name)
	}
	c, _ := client(t, reply{stdout: lineOfN1 + deadEnd}, reply{}, reply{exit: 1})
	_, err := c.State(t.Context(), nodeset.MustParse("n1"))
	assert.NoError(t, err, "a silent device elsewhere")
	_, err = c.State(t.Context(), nodeset.MustParse("n1"))
	assert.ErrorContains(t, err, "no link at all")
	_, err = c.State(t.Context(), nodeset.MustParse("n1,stranger"))
	assert.Equal(t, fault.Usage, fault.Of(err), "the graver class wins")
}

func TestNoGUIDMeansNoSweep(t *testing.T) {
	c, s := client(t)
	_, err := c.State(t.Context(), nodeset.MustParse("stranger"))
	assert.Equal(t, fault.Usage, fault.Of(err))
	assert.Empty(t, s.stdins)
}

func TestCountersKeepWhatAnswered(t *testing.T) {
	c, s := client(t, reply{stdout: lineOfN1 + lineOfN2 + lineOfN3}, reply{
		stdout: "1 6=255=perfquery: iberror: failed\n" +
			"1 5=0=PortSelect:...5\tSymbolErrorCounter:...7\tPortXmitData:...99\n" +
			"1 7=0=SymbolErrorCounter:...1",
		err: fault.Errorf(fault.Unreachable, "gone"),
	})
	results, err := c.Counters(t.Context(), nodeset.MustParse("n[1-3]"), fabric.SwitchSide)
	assert.Equal(t, fault.Unreachable, fault.Of(err))
	assert.Equal(t, "1 5\n1 6\n1 7\n", s.stdins[1])
	assert.Equal(t, []fabric.Counter{{Name: "SymbolErrorCounter", Value: 7}}, results[0].Value[0].Counters)
	assert.ErrorContains(t, results[1].Err, "perfquery on sm exited 254")
	assert.Empty(t, results[2].Value, "half a line may be half a number")
}

func adapters(replies ...reply) (*fabric.Adapters, *script) {
	s := &script{replies: replies}
	return &fabric.Adapters{
		Runner: s,
		Target: func(node string) transport.Target {
			return transport.Target{Name: node}
		},
	}, s
}

var n1 = nodeset.MustParse("n1")

func TestAdaptersWithSeveralPortsOrNone(t *testing.T) {
	a, _ := adapters(reply{stdout: "CA 'mlx5_0'\n\tCA type: MT4119\n\tFirmware version: 16.35.1\n" +
		"\tPort 1:\n\t\tState: Initializing\n\t\tRate: 2.5\n" +
		"\tPort 2:\n\t\tState: Active\n\t\tRate: 40 (FDR10)\n\t\tLink layer: Ethernet\nCA 'mlx5_1'\n"}, reply{})
	results, err := a.List(t.Context(), n1)
	require.NoError(t, err)
	assert.Equal(t, []fabric.Adapter{{
		Device:   "mlx5_0",
		Model:    "MT4119",
		Firmware: "16.35.1",
		Ports: []fabric.AdapterPort{
			{Number: 1, State: fabric.Initialize, Rate: 2.5}, {Number: 2, State: fabric.Active, Rate: 40, LinkLayer: "Ethernet"},
		},
	}, {Device: "mlx5_1"}}, results[0].Value)

	results, _ = a.List(t.Context(), n1)
	assert.ErrorContains(t, results[0].Err, "no InfiniBand adapter")
}

func TestASettingSaysHowFarItGot(t *testing.T) {
	const done = "@device mlx5_0\nApplying... Done!\n"
	for want, c := range map[string]struct {
		replies []reply
		outcome change.Outcome
	}{
		"set only on mlx5_0: mlxconfig on n1 exited 3: mlx5_1: no": {
			replies: []reply{{stdout: done + "@device mlx5_1\n-E- no\n", exit: 3}},
			outcome: change.Failed,
		},
		"it was set, but cannot be read back": {
			replies: []reply{{stdout: done}, {err: fault.Mark(errors.New("gone"), fault.ErrNotSent)}},
			outcome: change.Unknown,
		},
		"too slow": {
			replies: []reply{{err: fault.Mark(errors.New("too slow"), fault.ErrTimeout)}},
			outcome: change.Unknown,
		},
	} {
		a, s := adapters(c.replies...)
		plan, err := a.PlanSet(t.Context(), change.Gate{}, n1, "sriov_en", "1")
		require.NoError(t, err)
		assert.Empty(t, s.stdins)
		results, _ := plan.Apply(t.Context(), change.Yes)
		assert.ErrorContains(t, results[0].Err, want)
		assert.Equal(t, c.outcome, change.OutcomeOf(results[0].Err), want)
		assert.Len(t, s.stdins, len(c.replies))
	}
}

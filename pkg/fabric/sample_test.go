package fabric_test

import (
	"context"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/fabric"
	"github.com/clusterctl/clusterctl/pkg/fault"
)

const (
	leafHeading = "Errors for 0x200000200000001 \"leaf 1\"\n"
	leafPort    = "   GUID 0x200000200000001 port "
	summary     = "\n## Summary: 4 nodes checked, 1 bad nodes found\n##          12 ports checked, 1 ports have errors beyond threshold\n"
	silence     = "umad (DR path 0,1,7) bad status 110; Connection timed out\n"
	// The site has no GUID for n5.
	lineOfN5    = `0x0200000200000001 "leaf 1" 1 10[  ] ==( 4X 53.125 Gbps Active/ LinkUp)==> 0x00000000000000f5 15 1[  ] "n5.ib HCA-1" ( )` + "\n"
	lineOfSpine = `0x0200000200000001 "leaf 1" 1 11[  ] ==( 4X 53.125 Gbps Active/ LinkUp)==> 0x00000000000000f0 2 3[  ] "spine" ( )` + "\n"
)

// leafReport is what ibqueryerrors prints for these ports of the switch.
func leafReport(ports ...string) reply {
	var rows strings.Builder
	for _, port := range ports {
		rows.WriteString(leafPort + port + "\n")
	}
	return reply{stdout: leafHeading + rows.String() + summary, exit: 1}
}

func TestErrorsTellsFindingsFromFailures(t *testing.T) {
	const found = leafHeading + leafPort + "ALL: [LinkDownedCounter == 3]\n" + leafPort + "5: [LinkDownedCounter == 3]\n"
	for name, c := range map[string]struct {
		report, sweep reply
		class         fault.Class
		node          string
	}{
		"whole":           {reply{stdout: found + summary, exit: 1}, reply{stdout: lineOfN1}, fault.OK, "n1"},
		"cut short":       {reply{stdout: found, exit: 1}, reply{stdout: lineOfN1}, fault.Failed, "n1"},
		"a silent device": {reply{stdout: found + summary, stderr: silence, exit: 1}, reply{stdout: lineOfN1}, fault.Unreachable, "n1"},
		"no sweep":        {reply{stdout: found + summary, exit: 1}, reply{exit: 1}, fault.Failed, ""},
	} {
		client, _ := client(t, c.report, c.sweep)
		report, err := client.Errors(t.Context(), false)
		assert.Equal(t, c.class, fault.Of(err), name)
		require.Len(t, report.Ports, 1, name)
		assert.Equal(t, []fabric.Counter{{Name: "LinkDownedCounter", Value: 3}}, report.Ports[0].Counters, name)
		assert.Equal(t, c.node, report.Ports[0].Node, name)
	}
}

func TestErrorsNamesTheNodeBehindEachPort(t *testing.T) {
	const one = ": [PortRcvErrors == 1]"
	found := leafReport("6"+one, "8"+one, "10"+one, "11"+one)
	found.stdout = "Errors for \"MT4123 ConnectX6\"\n   GUID 0x2005e0300000003 port 2" + one + "\n" + found.stdout
	c, _ := client(t, found, reply{stdout: lineOfN2 + lineOfN3 + unused + lineOfN5 + lineOfSpine})
	report, err := c.Errors(t.Context(), false)
	require.NoError(t, err)
	var behind []string
	for _, p := range report.Ports {
		behind = append(behind, p.Node+"/"+p.Peer.Description)
	}
	assert.Equal(t, []string{"n3/leaf 1", "n2/n2 mlx5_0", "/", "n5/n5.ib HCA-1", "/spine"}, behind)
	assert.Equal(t, 12, report.Checked)
}

func TestWaitingToSendIsCongestionAndNoError(t *testing.T) {
	want := []fabric.Counter{{Name: "PortXmitWait", Value: 12345}}
	c, _ := client(t, leafReport("5: [PortXmitWait == 12345]"), reply{stdout: lineOfN1},
		reply{stdout: lineOfN1}, reply{stdout: "1 5=0=PortXmitWait:...12345\n"})
	report, err := c.Errors(t.Context(), false)
	require.NoError(t, err)
	assert.Empty(t, report.Ports[0].Counters)
	assert.Equal(t, want, report.Ports[0].Congestion)

	results, err := c.Counters(t.Context(), n1, fabric.SwitchSide)
	require.NoError(t, err)
	assert.Empty(t, results[0].Value[0].Counters)
	assert.Equal(t, want, results[0].Value[0].Congestion)
}

func TestASampleShowsOnlyWhatRose(t *testing.T) {
	const name = "LinkDownedCounter"
	for title, c := range map[string]struct {
		before, after string
		want          []fabric.Counter
	}{
		"steady":           {"3", "3", nil},
		"rose":             {"3", "5", []fabric.Counter{{Name: name, Value: 2}}},
		"cleared":          {"9", "0", nil},
		"cleared and rose": {"9", "2", []fabric.Counter{{Name: name, Value: 2, Reset: true}}},
		"ran full":         {"250", "255", []fabric.Counter{{Name: name, Value: 5, Saturated: true}}},
		"was full":         {"255", "255", []fabric.Counter{{Name: name, Saturated: true}}},
		"64 bits":          {"255 (255.000)", "255 (255.000)", nil},
	} {
		client, _ := client(t, reply{stdout: lineOfN1},
			leafReport("5: ["+name+" == "+c.before+"]"), leafReport("5: ["+name+" == "+c.after+"]"))
		report, err := client.SampleErrors(t.Context(), false, 0)
		require.NoError(t, err, title)
		if c.want == nil {
			assert.Empty(t, report.Ports, title)
			continue
		}
		require.Len(t, report.Ports, 1, title)
		assert.Equal(t, c.want, report.Ports[0].Counters, title)
		assert.Equal(t, "n1", report.Ports[0].Node, title)
	}
}

func TestAMissingFirstReadingIsNotZero(t *testing.T) {
	c, _ := client(t, reply{stdout: lineOfN1}, reply{stdout: summary, stderr: silence}, leafReport("5: [PortRcvErrors == 900]"))
	report, err := c.SampleErrors(t.Context(), false, 0)
	assert.ErrorContains(t, err, "in the first reading: the report has gaps")
	assert.Empty(t, report.Ports)

	joined := "Errors for \"n3 mlx5_0\"\n   GUID 0x2005e0300000003 port 2: [PortRcvErrors == 900]\n" + leafReport("7: [PortRcvErrors == 1]").stdout
	c, _ = client(t, reply{stdout: lineOfN1}, reply{stdout: summary}, reply{stdout: joined, exit: 1}, reply{stdout: lineOfN1 + lineOfN3})
	report, err = c.SampleErrors(t.Context(), false, 0)
	assert.ErrorContains(t, err, "n3 mlx5_0 port 2 joined the fabric during the sample")
	require.Len(t, report.Ports, 1)
	assert.Equal(t, "n3", report.Ports[0].Node, "the switch was there, and its new peer is looked up")

	sweep := reply{stdout: lineOfN1 + lineOfN2}
	c, _ = client(t, sweep, reply{stdout: "1 5=0=PortRcvErrors:...1\n1 6=255=failed\n"},
		sweep, reply{stdout: "1 5=0=PortRcvErrors:...4\n1 6=0=PortRcvErrors:...900\n"})
	results, err := c.SampleCounters(t.Context(), nodeset.MustParse("n[1-2]"), fabric.SwitchSide, 0)
	require.Error(t, err)
	assert.Equal(t, []fabric.Counter{{Name: "PortRcvErrors", Value: 3}}, results[0].Value[0].Counters)
	assert.Empty(t, results[1].Value)
	assert.ErrorContains(t, results[1].Err, "in the first reading: perfquery")
}

func TestASampleDoesNotWaitInVain(t *testing.T) {
	c, _ := client(t, reply{exit: 1}, reply{exit: 1})
	_, err := c.SampleErrors(t.Context(), false, time.Hour)
	require.Error(t, err)
	_, err = c.SampleCounters(t.Context(), n1, fabric.NodeSide, time.Hour)
	require.Error(t, err)

	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	c, _ = client(t, reply{stdout: lineOfN1}, reply{stdout: summary})
	_, err = c.SampleErrors(ctx, false, time.Hour)
	assert.ErrorIs(t, err, context.Canceled)
}

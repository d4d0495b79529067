package pdu_test

import (
	"bytes"
	"context"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/clusterctl/clusterctl/bmc/pdu"
	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/secrets"
	"github.com/clusterctl/clusterctl/testdata/lab"
)

var (
	// rPDURows are the rows of a walk that belong to the older tables.
	rPDURows = regexp.MustCompile(`(?m)^1\.3\.6\.1\.4\.1\.318\.1\.1\.12\..*\n`)
	// driftingValue is a number that snmpsim would change as time passes.
	driftingValue = regexp.MustCompile(`(?m)\|2:numeric\|.*initial=(\d+).*$`)
)

// serveWalks runs snmpsim with each walk under its name as the community. The community NAME-new
// has only the newer tables. It returns the agent's address.
func serveWalks(t *testing.T, names ...string) string {
	lab.Require(t, "snmpsimd")
	// snmpsim gives up root, and must still enter the directory.
	dir := t.TempDir()
	require.NoError(t, os.Chmod(filepath.Dir(dir), 0o711))
	require.NoError(t, os.Chmod(dir, 0o777))
	for _, name := range names {
		walk, err := os.ReadFile(lab.Data(t, "pdu/"+name+".snmprec"))
		require.NoError(t, err)
		newer := driftingValue.ReplaceAll(rPDURows.ReplaceAll(walk, nil), []byte("|2|$1"))
		require.NoError(t, os.WriteFile(filepath.Join(dir, name+".snmprec"), walk, 0o644))
		require.NoError(t, os.WriteFile(filepath.Join(dir, name+"-new.snmprec"), newer, 0o644))
	}

	socket, err := net.ListenPacket("udp", "127.0.0.1:0")
	require.NoError(t, err)
	address := socket.LocalAddr().String()
	require.NoError(t, socket.Close())
	var said bytes.Buffer
	agent := exec.CommandContext(t.Context(), "snmpsimd", "--v2c-arch", "--agent-udpv4-endpoint="+address,
		"--data-dir="+dir, "--cache-dir="+filepath.Join(dir, "cache"), "--process-user=nobody", "--process-group=nogroup", "--logging-method=null")
	agent.Stderr = &said
	require.NoError(t, agent.Start())
	t.Cleanup(func() {
		_ = agent.Wait() // the end of the test has killed it
		if t.Failed() {
			t.Log(said.String())
		}
	})
	return address
}

func readWalk(t *testing.T, address, community string) (pdu.Status, error) {
	client, err := pdu.New(pdu.Options{
		Addresses:    map[string]string{"pdu1": address},
		LoopbackOnly: true,
		Timeout:      time.Minute,
		Credential: func(context.Context) (pdu.Credential, error) {
			return pdu.Credential{Password: secrets.New(community)}, nil
		},
	})
	if err != nil {
		return pdu.Status{}, err
	}
	results, _ := client.Status(t.Context(), nodeset.MustParse("pdu1"))
	return results[0].Value, results[0].Err
}

func TestLabWalksOfRealPDUs(t *testing.T) {
	t.Parallel()
	address := serveWalks(t, "apc-7902b", "apc-8641", "apc-8932")
	require.Eventually(t, func() bool {
		_, err := readWalk(t, address, "apc-7902b")
		return err == nil
	}, time.Minute, 100*time.Millisecond)

	// The two kinds of table were walked some seconds apart, and so differ a little in their loads.
	// The publisher of the walks has edited the states in the newer table, where the AP7902B now has eight outlets on.
	for community, want := range map[string]struct {
		model       string
		outlets, on int
		firstName   string
		watts       *float64
		amps        float64
		banks       []float64
	}{
		"apc-7902b":     {"AP7902B", 16, 3, "SW-CO-NY-3850-01", new(192.0), 1.6, []float64{0, 1.1}},
		"apc-7902b-new": {"AP7902B", 16, 8, "SW-CO-NY-3850-01", nil, 1.6, []float64{0, 1.1}},
		"apc-8641":      {"AP8641", 24, 15, "CP-CM-SAN-01", new(1230.0), 6.6, []float64{4, 2.5}},
		"apc-8641-new":  {"AP8641", 24, 15, "CP-CM-SAN-01", new(1210.0), 6.5, []float64{3.8, 2.4}},
		"apc-8932":      {"AP8932", 24, 2, "SW-DC01-WEST-01-B", new(160.0), 1.4, []float64{1.3, 0}},
		"apc-8932-new":  {"AP8932", 24, 2, "SW-DC01-WEST-01-B", new(160.0), 1.4, []float64{1.3, 0}},
	} {
		t.Run(community, func(t *testing.T) {
			status, err := readWalk(t, address, community)
			require.NoError(t, err)
			assert.Equal(t, want.model, status.Model)
			assert.Equal(t, want.watts, status.Watts)
			assert.Equal(t, []float64{want.amps}, status.Amps, "each has one phase")
			assert.Equal(t, want.banks, status.BankAmps)
			require.Len(t, status.Outlets, want.outlets)
			assert.Equal(t, want.firstName, status.Outlets[0].Name)
			states := map[pdu.PowerState]int{}
			for _, outlet := range status.Outlets {
				states[outlet.State]++
			}
			assert.Equal(t, map[pdu.PowerState]int{pdu.On: want.on, pdu.Off: want.outlets - want.on}, states)
		})
	}
}

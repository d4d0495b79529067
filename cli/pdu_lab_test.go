package cli_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/clusterctl/clusterctl/cli/internal/view"
	"github.com/clusterctl/clusterctl/testdata/lab"
)

// pduLabInventory names the rack so that PDU 0 is pdu01, and for ssh, exe0001.
const pduLabInventory = `apiVersion: clusterctl/v1alpha1
kind: NodeInventory
metadata: {name: outlets}
spec:
  nodes:
    - {nodes: exe0001, rack: "1", outlets: [{pdu: 0, outlet: 1}]}
    - {nodes: exe0002, rack: "1", outlets: [{pdu: 0, outlet: 2}, {pdu: pdu01, outlet: 3}]}
    - {nodes: dead01, rack: "1", outlets: [{pdu: 0, outlet: 9}]}
    - {nodes: dead02, rack: "2", outlets: [{pdu: exe0002, outlet: 1}]}
    - {nodes: dead03, rack: "3"}
`

func TestLabPDU(t *testing.T) {
	t.Parallel()
	if !lab.Enter(t, "ssh-lab 2", "pdu-lab") {
		return
	}
	require.NoError(t, os.WriteFile(lab.Path("site", "outlets.yaml"), []byte(pduLabInventory), 0o600))
	// run takes settings below bmc.pdu as the words that hold an equals sign.
	run := func(password, privacy, words string) outcome {
		args := []string{
			"--set", "bmc.pdu={nameFormat: 'pdu%s%s', snmp: {credential: snmp, privacyCredential: privacy, timeout: 60s}}",
			"--set", "credentials={snmp: {username: lab, password: {fromEnv: PASSWORD}}, privacy: {password: {fromEnv: PRIVACY}}}",
		}
		for word := range strings.FieldsSeq(words) {
			if strings.Contains(word, "=") {
				args = append(args, "--set")
				word = "bmc.pdu." + word
			}
			args = append(args, word)
		}
		return inLab(t).with("PASSWORD="+password, "PRIVACY="+privacy).run(args...)
	}
	seen := 0
	arrived := func(t *testing.T) string {
		all, err := os.ReadFile(lab.Path("pdu", "commands"))
		require.NoError(t, err)
		defer func() { seen = len(all) }()
		return string(all[seen:])
	}
	exercise := func(t *testing.T, password, settings string) view.PDUStatus {
		ok := func(words string) string {
			out := run(password, "lab-priv-pass", settings+" pdu "+words)
			require.Zero(t, out.code, "%s: %v", words, out)
			return out.stdout
		}
		ok("outlet off exe0002 --dry-run")
		assert.Empty(t, arrived(t))
		ok("outlet off exe0002 -y")
		assert.Equal(t, "2 off\n3 off\n", arrived(t))
		status := fromJSON[[]view.PDUStatus](t, ok("status 1 -o json"))[0]
		require.Len(t, status.Outlets, 8)
		assert.EqualValues(t, "On", status.Outlets[0].State)
		assert.EqualValues(t, "Off", status.Outlets[2].State)
		assert.Equal(t, "Outlet 3 exe0002", status.Outlets[2].Name+" "+status.Outlets[2].Nodes.String())
		assert.Equal(t, 1840.0, *status.Watts)
		assert.Equal(t, []float64{8}, status.Amps)
		ok("outlet on exe[0001-0002] -y")
		assert.Equal(t, "2 on\n3 on\n", arrived(t))
		ok("outlet cycle exe0002 -y --off-time 1ms")
		assert.Equal(t, "2 off\n3 off\n2 on\n3 on\n", arrived(t))
		ok("outlet cycle exe0001 -y")
		assert.Equal(t, "1 reboot\n", arrived(t))
		return status
	}

	t.Run("version 2c", func(t *testing.T) { assert.Equal(t, "AP8959", exercise(t, "private", "").Model) })
	t.Run("version 3", func(t *testing.T) { exercise(t, "lab-auth-pass", "snmp.version=3") })
	t.Run("OIDs by configuration", func(t *testing.T) {
		const apc = "=.1.3.6.1.4.1.318.1.1."
		settings := []string{
			"", "outletState" + apc + "4.4.2.1.3", "outletCommand" + apc + "4.4.2.1.3", "outletName" + apc + "4.4.2.1.4",
			"stateOn=1", "stateOff=2", "commandOn=1", "commandOff=2", "commandCycle=3",
			"watts" + apc + "26.4.3.1.5.1", "wattsScale=10", "amps" + apc + "12.2.3.1.1.2.1", "ampsScale=0.1",
		}
		exercise(t, "private", strings.Join(settings, " snmp.oids."))
	})
	t.Run("refusals", func(t *testing.T) {
		const off = " pdu outlet off exe0001 -y"
		for _, c := range []struct {
			password, privacy, words string
			code                     int
			want                     string
		}{
			{"public", "-", off, 1, "needs write access"},
			{"wrong", "-", "snmp.timeout=1s" + off, 3, "a wrong community looks the same"},
			{"wrong-pass", "lab-priv-pass", "snmp.version=3" + off, 3, "refused the user lab"},
			{"lab-auth-pass", "lab-priv-pass", "snmp.version=3 snmp.auth=sha-256" + off, 3, "refused the user lab"},
			{"lab-auth-pass", "wrong-pass", "snmp.version=3 snmp.timeout=1s" + off, 3, "a wrong privacy password looks the same"},
			{"lab-auth-pass", "-", "snmp.version=3 snmp.privacy=none" + off, 3, "not with this privacy"},
			{"private", "-", "pdu outlet off dead01 -y", 1, "has no outlet 9"},
			{"private", "-", "pdu outlet off dead02 -y", 3, "has no SNMP agent"},
			{"private", "-", "pdu status 3", 3, "pdu13 does not resolve"},
		} {
			out := run(c.password, c.privacy, c.words)
			assert.Equal(t, c.code, out.code, c.words)
			assert.Contains(t, out.stdout, c.want)
			assert.NotContains(t, out.stdout+out.stderr, "-pass")
		}
		assert.Empty(t, arrived(t))
	})
	t.Run("only the second generation's tables", func(t *testing.T) {
		old, err := filepath.Glob(lab.Path("pdu", "oids", "12.*"))
		require.NoError(t, err)
		for _, file := range old {
			require.NoError(t, os.Remove(file))
		}
		exercise(t, "private", "")
	})
	t.Run("shell", func(t *testing.T) {
		out := run("-", "-", "nameFormat=exe00%s%s user=lab pdu shell 0 1 -- id -un")
		assert.Equal(t, outcome{0, "lab\n", ""}, out)
	})
}

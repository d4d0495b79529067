package pdu_test

import (
	"maps"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/clusterctl/clusterctl/bmc/pdu"
	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/change"
	"github.com/clusterctl/clusterctl/pkg/fault"
)

const rPDU = "1.3.6.1.4.1.318.1.1.12."

// byHand describes the simulated PDU as if it were another make.
func byHand(changes map[string]string) map[string]string {
	keys := map[string]string{
		"outletState": rPDU + "3.5.1.1.4", "stateOn": "1", "stateOff": "2",
		"outletCommand": rPDU + "3.3.1.1.4", "commandOn": "1", "commandOff": "2",
	}
	maps.Copy(keys, changes)
	return keys
}

func withMIB(t *testing.T, keys map[string]string) func(*pdu.Options) {
	mib, err := pdu.ParseMIB(keys)
	require.NoError(t, err)
	return func(o *pdu.Options) { o.MIB = mib }
}

func TestParseMIBRefusesWhatCouldSwitchWrongly(t *testing.T) {
	for want, changes := range map[string]map[string]string{
		`"outletstate" is not a key`:        {"outletstate": "1.3.6"},
		"not an OID in numbers":             {"outletState": "PowerNet-MIB::rPDUOutletStatusOutletState"},
		"switching needs commandOff":        {"commandOff": ""},
		"outletState needs stateOff":        {"stateOff": ""},
		"must differ":                       {"stateOff": "1"},
		"commandCycle is the same":          {"commandCycle": "2"},
		`commandOn: "on" is not a whole`:    {"commandOn": "on"},
		`commandOn: "" is not a whole`:      {"commandOn": "1.3.6.1="},
		"commandOn needs outletCommand":     {"outletCommand": ""},
		`ampsScale: "NaN" is not a number`:  {"ampsScale": "NaN"},
		`wattsScale: "0" is not a number`:   {"wattsScale": "0"},
		"switching needs outletState too; ": {"outletState": ""},
	} {
		_, err := pdu.ParseMIB(byHand(changes))
		assert.ErrorContains(t, err, want)
		assert.Equal(t, fault.Usage, fault.Of(err), want)
	}
	_, err := pdu.ParseMIB(nil)
	assert.ErrorContains(t, err, "nothing to read")
}

func TestAMakeWithNoCycleIsSwitchedOffAndOn(t *testing.T) {
	keys := byHand(map[string]string{
		"outletCommand": "",
		"commandOn":     rPDU + "3.3.1.1.4=1",
		"commandOff":    rPDU + "3.3.1.1.4 = 2",
	})
	r := newRack(t, withMIB(t, keys))
	_, err := r.apply("single", pdu.PowerRequest{Action: pdu.PowerCycle, OffTime: moment})
	require.NoError(t, err)
	assert.Equal(t, []string{"9 off", "9 on"}, r.a.Commands())
}

func TestAMeterIsReadAndNeverSwitched(t *testing.T) {
	r := newRack(t, withMIB(t, map[string]string{"amps": rPDU + "3.5.1.1.4.1", "ampsScale": "0.1"}))
	status, err := r.client.Status(t.Context(), nodeset.MustParse("a"))
	require.NoError(t, err)
	assert.Equal(t, pdu.Status{Amps: []float64{0.1}}, status[0].Value)

	_, err = r.client.PlanPower(t.Context(), change.Gate{}, nodeset.MustParse("exe1"), pdu.PowerRequest{Action: pdu.PowerOff})
	assert.ErrorContains(t, err, "no commands")
}

func TestWrongOIDsAreErrors(t *testing.T) {
	for want, state := range map[string]string{"no load and no outlets": "1.3.6.1.4.1.9", "numbers an outlet 2.1": rPDU + "3.5.1.1"} {
		r := newRack(t, withMIB(t, byHand(map[string]string{"outletState": state})))
		status, _ := r.client.Status(t.Context(), nodeset.MustParse("a"))
		assert.ErrorContains(t, status[0].Err, want)
		results, _ := r.apply("exe1", pdu.PowerRequest{Action: pdu.PowerOff})
		assert.ErrorContains(t, results[0].Err, "has no outlet 1")
		assert.Empty(t, r.a.Commands())
	}
}

func TestACycleLeavesAloneAnOutletThatMayBeOff(t *testing.T) {
	r := newRack(t, withMIB(t, byHand(map[string]string{"stateOff": "0", "stateOn": "7", "commandCycle": "3"})))
	results, _ := r.apply("single", pdu.PowerRequest{Action: pdu.PowerCycle})
	assert.ErrorContains(t, results[0].Err, "a/9 reads neither on nor off")
	assert.Empty(t, r.a.Commands())
}

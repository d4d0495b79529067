package bmc_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/clusterctl/clusterctl/bmc"
	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/change"
	"github.com/clusterctl/clusterctl/pkg/clustertest"
	"github.com/clusterctl/clusterctl/pkg/fault"
	"github.com/clusterctl/clusterctl/pkg/progress"
	"github.com/clusterctl/clusterctl/pkg/secrets"
	"github.com/clusterctl/clusterctl/pkg/transport"
)

// standIn returns options under which a script stands for the backend, and what
// it was given. It plays what the lab's BMCs cannot, and dials nothing.
func standIn(t *testing.T, backend bmc.Backend, script string) (_ bmc.Options, calls func() []string) {
	program := filepath.Join(t.TempDir(), "program")
	require.NoError(t, os.WriteFile(program, []byte("#!/bin/sh\necho \"$*\" >>\"$0.calls\"\n"+script), 0o700))
	options := bmc.Options{
		Credential: bmc.Account("admin", secrets.New(`a "b" #$c`)),
		Locate: func(node string) (bmc.Endpoint, error) {
			return bmc.Endpoint{Address: node, Order: []bmc.Protocol{bmc.IPMI}}, nil
		},
		IPMI: bmc.IPMIOptions{Backend: backend, IpmitoolPath: program, IpmipowerPath: program},
	}
	return options, func() []string {
		data, err := os.ReadFile(program + ".calls")
		require.NoError(t, err)
		assert.NotContains(t, string(data), "#$c")
		return strings.Split(strings.TrimSpace(string(data)), "\n")
	}
}

func TestIpmitool(t *testing.T) {
	options, _ := standIn(t, bmc.Ipmitool, `
		[ "$IPMI_PASSWORD" = 'a "b" #$c' ] || exit 9
		case $* in
		*new*"-C 3"*) printf '%s\n' 'Error in open session response message : no matching cipher suite' \
			'Error: Unable to establish IPMI v2 / RMCP+ session' >&2; exit 1;;
		*wordy*) printf '%01000d' 7 >&2; exit 1;;
		*sensor) printf '%s\n' 'P|1 | 11.9 | Volts | nc | na | 10 | 12 | na | na | 14' \
			'Gone | na | RPM | na | na | na | na | na | na | na' \
			'PS1 | 0x0 | discrete | 0x0300| na | na | na | na | na | na';;
		*"sdr dump"*) for file; do :; done; printf '\1\0\121\2\36\40\0\5\12\1\0\0\10\157\0\0\0\0\0\0\300\0\0\0\0\0\0\0\0\0\0\303PS1' >"$file";;
		*) echo 'Unable to Get Channel Cipher Suites' >&2; echo 'Chassis Power is on';;
		esac`)
	c := must(bmc.New(options))
	runs := 0
	ctx := progress.With(t.Context(), func(e progress.Event) {
		if e.Kind == progress.Call && e.Type == progress.Started {
			runs++
		}
	})
	results := c.Power(ctx, nodeset.MustParse("old[1-20],new,wordy"))
	assert.Equal(t, "wordy", results.Failed().String())
	assert.Equal(t, bmc.On, results[0].Value.State)
	assert.Regexp(t, `^ipmitool on local exited 1: 0{400}…$`, results[21].Err)
	assert.Equal(t, 2, runs, "one session for each cipher suite")

	health := c.Health(ctx, nodeset.MustParse("old1"))[0]
	assert.ErrorContains(t, health.Err, "has 0 bytes")
	sensors := c.Sensors(ctx, nodeset.MustParse("old1"))[0]
	require.NoError(t, sensors.Err)
	assert.Equal(t, []bmc.Sensor{
		{
			Name:          "P|1",
			Value:         new(11.9),
			Unit:          "V",
			Severity:      bmc.Warning,
			LowerCritical: new(10.0),
			LowerWarning:  new(12.0),
			UpperCritical: new(14.0),
		},
		{Name: "PS1", State: "Presence detected, Power Supply Failure detected", Severity: bmc.Critical},
	}, sensors.Value)
}

func TestIpmipower(t *testing.T) {
	options, calls := standIn(t, bmc.Ipmipower, `
		grep -qxF 'password "a \"b\" \#$c"' "$2" || exit 9
		case $* in
		*--stat*"id 3"*) printf '%s\n' 'b2-n3: off' 'b1-n1: on' 'b1-n3: on' 'b2-n1: BMC error';;
		*--stat*) echo 'b2-n1: on';;
		*"id 3"*) echo 'b1-n1: BMC error';;
		*) echo 'b2-n1: ok';;
		esac`)
	options.IPMI.IpmipowerFanout = 200
	request := bmc.PowerRequest{Action: bmc.PowerOff}
	plan, err := must(bmc.New(options)).PlanPower(t.Context(), change.Gate{}, nodeset.MustParse("b[1-2]-n[1,3]"), request)
	require.NoError(t, err)
	results, _ := plan.Apply(t.Context(), change.Yes)
	assert.Equal(t, fault.Failed, fault.Of(results[0].Err), "its exit status says nothing")
	assert.Equal(t, fault.ErrOutcomeUnknown, fault.Delivery(results[1].Err))
	assert.Equal(t, "b1-n[1,3]", results.Failed().String())
	var given []string
	for _, call := range calls() {
		given = append(given, strings.Join(strings.Fields(call)[3:5], " "))
		assert.Contains(t, call, "--fanout 200")
	}
	assert.ElementsMatch(t, []string{"b1-n[1,3],b2-n[1,3] --stat", "b1-n[1,3] --off", "b2-n1 --stat", "b2-n1 --off"}, given)
}

func TestIpmipowerServesSeveralPortsAtOnce(t *testing.T) {
	options, calls := standIn(t, bmc.Ipmipower, `until [ "$(wc -l <"$0.calls")" -ge 3 ]; do sleep 0.01; done; echo '127.0.0.1: on'`)
	options.Locate = func(node string) (bmc.Endpoint, error) {
		return bmc.Endpoint{Address: "127.0.0.1:600" + node[1:], Order: []bmc.Protocol{bmc.IPMI}}, nil
	}
	assert.NoError(t, must(bmc.New(options)).Power(t.Context(), nodeset.MustParse("n[1-3]")).Err())
	assert.Len(t, calls(), 3)
}

func TestFallbackGoesToIpmipowerByBatch(t *testing.T) {
	r := newRack(t, slices.Repeat([]clustertest.BMCOptions{off}, 6)...)
	options, calls := standIn(t, bmc.Ipmipower, `
		for i in 1 2 3 4 5 6; do
			case $* in *--stat*) echo "127.0.0.1$i: off";; *) echo "127.0.0.1$i: ok";; esac
		done`)
	r.options.IPMI = options.IPMI
	r.options.Redfish.MaxConcurrent = 1
	_, port, _ := strings.Cut(r.bmcs[0].Addr(), ":")
	for i := 1; i <= 6; i++ {
		e := r.endpoints[fmt.Sprint("n", i)]
		e.Order = nil
		if i != 2 {
			e.Address = fmt.Sprintf("127.0.0.1%d:%s", i, port) // where the simulator does not listen
		}
	}
	results, err := r.power(t.Context(), bmc.PowerRequest{Action: bmc.PowerOn, Batch: 3})
	require.NoError(t, err)
	assert.Equal(t, []bmc.Protocol{bmc.IPMI, bmc.Redfish}, []bmc.Protocol{results[0].Value.Protocol, results[1].Value.Protocol})
	require.Len(t, calls(), 4)
	assert.Equal(t, []int{2, 3}, []int{strings.Count(calls()[1], "127.0.0.1"), strings.Count(calls()[3], "127.0.0.1")})
}

func TestMissingProgram(t *testing.T) {
	for _, backend := range []bmc.Backend{bmc.Ipmitool, bmc.Ipmipower} {
		options, _ := standIn(t, backend, "")
		options.IPMI.IpmitoolPath = "no-such-program"
		options.IPMI.IpmipowerPath = "no-such-program"
		_, err := must(must(bmc.New(options)).BMC(t.Context(), "n1")).SetPower(t.Context(), bmc.PowerRequest{Action: bmc.PowerOff})
		assert.ErrorContains(t, err, string(backend)+" on local exited 127")
		assert.Equal(t, fault.ErrNotSent, fault.Delivery(err))
	}
}

// cutOff loses the connection during each run after the first few.
type cutOff struct{ left atomic.Int32 }

func (c *cutOff) Run(ctx context.Context, t transport.Target, command transport.Command) (int, error) {
	if c.left.Add(-1) < 0 {
		return 0, fault.Mark(fault.Errorf(fault.Unreachable, "the connection was lost"), fault.ErrOutcomeUnknown)
	}
	return transport.Local{}.Run(ctx, t, command)
}

func TestLostConnectionToTheRole(t *testing.T) {
	for _, backend := range []bmc.Backend{bmc.Ipmitool, bmc.Ipmipower} {
		for runs, want := range []error{fault.ErrNotSent, fault.ErrOutcomeUnknown} {
			options, _ := standIn(t, backend, `printf '%s\n' 'n1: on' 'Chassis Power is on'`)
			runner := new(cutOff)
			runner.left.Store(int32(runs))
			options.IPMI.Runner = runner
			_, err := must(must(bmc.New(options)).BMC(t.Context(), "n1")).SetPower(t.Context(), bmc.PowerRequest{Action: bmc.PowerReset})
			assert.Equal(t, want, fault.Delivery(err))
			assert.Equal(t, fault.Unreachable, fault.Of(err))
			assert.EqualValues(t, -1, runner.left.Load(), "it is not run again")
		}
	}
}

func TestInterruptStartsNoFurtherIpmitool(t *testing.T) {
	options, calls := standIn(t, bmc.Ipmitool, `case $* in *status) echo 'Chassis Power is on';; *) : >"$0.began"; sleep 600;; esac`)
	options.IPMI.MaxConcurrent = 1
	request := bmc.PowerRequest{Action: bmc.PowerOff}
	plan, err := must(bmc.New(options)).PlanPower(t.Context(), change.Gate{}, nodeset.MustParse("n[1-3]"), request)
	require.NoError(t, err)
	ctx, cancel := context.WithCancel(t.Context())
	go func() {
		defer cancel()
		assert.Eventually(t, func() bool {
			_, err := os.Stat(options.IPMI.IpmitoolPath + ".began")
			return err == nil
		}, time.Minute, time.Millisecond)
	}()
	results, err := plan.Apply(ctx, change.Yes)
	assert.Equal(t, fault.Interrupted, fault.Of(err))
	var outcomes []change.Outcome
	for _, r := range results {
		outcomes = append(outcomes, change.OutcomeOf(r.Err))
	}
	assert.ElementsMatch(t, []change.Outcome{change.Unknown, change.NotSent, change.NotSent}, outcomes)
	assert.Len(t, calls(), 4)
}

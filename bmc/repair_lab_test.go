package bmc_test

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/bougou/go-ipmi/pkg/handlers"
	"github.com/bougou/go-ipmi/pkg/types"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/clusterctl/clusterctl/bmc"
	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/change"
	"github.com/clusterctl/clusterctl/pkg/secrets"
	"github.com/clusterctl/clusterctl/testdata/lab"
)

// repairTimeout is how long the lab's BMCs may stay silent. Each missing reply costs that much.
const repairTimeout = 3 * time.Second

var ipmiBackends = []bmc.Backend{bmc.Native, bmc.Ipmitool, bmc.Ipmipower}

// handleRestarts has go-ipmi's BMC count cold resets, and say a few times after each that it is starting.
// ipmitool asks that for itself too, before it sends the request that it was given.
func (s *ipmiServer) handleRestarts(registry *handlers.Registry) {
	var startingFor atomic.Int32
	reset := func(context.Context, *handlers.HandlerContext, []byte) ([]byte, types.CompletionCode, error) {
		s.resets.Add(1)
		startingFor.Store(3)
		s.muted.Store(s.loseReply.Load())
		return nil, 0, nil
	}
	deviceID := func(context.Context, *handlers.HandlerContext, []byte) ([]byte, types.CompletionCode, error) {
		id := []byte{0, 1, 1, 0, 2, 0, 0, 0, 0, 0, 0}
		if startingFor.Add(-1) >= 0 {
			id[2] |= 0x80
		}
		return id, 0, nil
	}
	registry.RegisterFunc(types.CommandColdReset, reset)
	registry.RegisterFunc(types.CommandGetDeviceID, deviceID)
}

// ipmi_sim refuses Cold Reset, so the restart that succeeds is that of go-ipmi's BMC.
func TestLabRepairsRestartWithEachBackend(t *testing.T) {
	lab.Require(t, "ipmitool", "ipmipower")
	t.Parallel()
	atOnce(t, ipmiBackends, func(t *testing.T, backend bmc.Backend) {
		answers := startIPMI(t, 17, 3)
		silent := startIPMI(t, 17, 3)
		silent.loseReply.Store(true)
		r := ipmiRack(t, answers, silent)
		r.options.IPMI = bmc.IPMIOptions{Backend: backend, Timeout: repairTimeout}
		r.endpoints["twin"] = r.endpoints["n1"]
		r.nodes = r.nodes.Union(nodeset.MustParse("twin"))
		results := r.restart(bmc.RestartRequest{Wait: true, WaitTimeout: time.Minute})
		for _, result := range results {
			require.NoError(t, result.Err)
		}
		assert.Equal(t, [2]int32{1, 1}, [2]int32{answers.resets.Load(), silent.resets.Load()})
	})
}

// A repairRelay stands before a BMC that speaks IPMI 1.5, whose requests it can read. It counts the
// repairs, and holds back their replies.
type repairRelay struct {
	address string
	// delay is how late such a reply comes. Zero loses it.
	delay          time.Duration
	resets, clears atomic.Int32
	// activations counts the requests that a BMC checks a password by.
	activations atomic.Int32
	holdNext    atomic.Bool
}

func startRepairRelay(t *testing.T, address string, delay time.Duration) *repairRelay {
	r := &repairRelay{delay: delay}
	r.address = lab.Relay{OnRequest: r.count, OnReply: r.carryBack}.Start(t, address)
	return r
}

func (r *repairRelay) count(p lab.Packet) {
	defer p.Deliver()
	packet := p.Data
	const message = 30 // where it starts in a packet that is signed
	switch {
	case len(packet) < message+7:
	case packet[message+1]>>2 == 0x06 && packet[message+5] == 0x02:
		r.resets.Add(1)
		r.holdNext.Store(true)
	case packet[message+1]>>2 == 0x06 && packet[message+5] == 0x3a:
		r.activations.Add(1)
	case bytes.Contains(packet[message:], []byte("CLR\xaa")):
		r.clears.Add(1)
		r.holdNext.Store(true)
	}
}

func (r *repairRelay) carryBack(p lab.Packet) {
	if !r.holdNext.Swap(false) {
		p.Deliver()
	} else if r.delay > 0 {
		time.AfterFunc(r.delay, p.Deliver)
	}
}

func TestLabRepairsOverIPMI(t *testing.T) {
	t.Parallel()
	if !lab.Enter(t, "ssh-lab 1", "ipmi-lab 9") {
		return
	}
	var cases []string
	for _, backend := range ipmiBackends {
		cases = append(cases, string(backend)+"/prompt", string(backend)+"/lost", string(backend)+"/late")
	}
	atOnce(t, cases, func(t *testing.T, name string) {
		i := slices.Index(cases, name) // each case has its own BMC
		backend, reply, _ := strings.Cut(name, "/")
		r := newRack(t, plain)
		r.options.Credential = bmc.Account("admin", secrets.New(os.Getenv("LAB_BMC_PASSWORD")))
		r.options.IPMI = bmc.IPMIOptions{Backend: bmc.Backend(backend), Timeout: repairTimeout}
		r.endpoints["n1"] = &bmc.Endpoint{Address: fmt.Sprintf("127.2.0.%d:623", i+2), Order: []bmc.Protocol{bmc.IPMI}}
		var relay *repairRelay
		if reply != "prompt" {
			delays := map[string]time.Duration{"late": repairTimeout + repairTimeout/2}
			relay = startRepairRelay(t, r.endpoints["n1"].Address, delays[reply])
			r.endpoints["n1"].Address = relay.address
			r.options.IPMI.Version15 = true
		}

		clearing := r.clearLog()[0]
		require.NoError(t, clearing.Err)
		saved := savedLog(t, clearing.Value.File)
		require.Len(t, saved.Entries, 2)
		assert.Contains(t, saved.Entries[0].Message, "CPU Temp")
		assert.Regexp(t, `^"[0-9a-f]{26}59615a"$`, string(saved.Entries[0].Raw))
		again := r.clearLog()[0]
		require.NoError(t, again.Err)
		assert.Equal(t, bmc.Clearing{Protocol: bmc.IPMI}, again.Value, "an empty log is left alone")

		err := r.restart(bmc.RestartRequest{})[0].Err
		if relay == nil {
			require.ErrorContains(t, err, "the BMC refused Cold Reset")
			assert.Equal(t, change.Failed, change.OutcomeOf(err))
		} else {
			assert.Equal(t, change.Unknown, change.OutcomeOf(err), err)
			assert.Equal(t, [2]int32{1, 1}, [2]int32{relay.clears.Load(), relay.resets.Load()})
		}
		chassisLog, err := os.ReadFile(lab.Path("bmc", fmt.Sprintf("exe%04d", i+1), "log"))
		require.NoError(t, err)
		assert.Empty(t, chassisLog, "the node is sent nothing")
	})
}

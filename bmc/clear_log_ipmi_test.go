package bmc_test

import (
	"context"
	"testing"

	"github.com/bougou/go-ipmi/pkg/handlers"
	"github.com/bougou/go-ipmi/pkg/types"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/clusterctl/clusterctl/pkg/fault"
)

// handleEventLog gives go-ipmi's BMC an event log, whose entries have the ids 1 and on.
func (s *ipmiServer) handleEventLog(registry *handlers.Registry) {
	handle := func(command types.Command, answer func(request []byte) []byte) {
		registry.RegisterFunc(command, func(_ context.Context, _ *handlers.HandlerContext, request []byte) ([]byte, types.CompletionCode, error) {
			s.mu.Lock()
			defer s.mu.Unlock()
			return answer(request), 0, nil
		})
	}
	handle(types.CommandGetSELInfo, func([]byte) []byte {
		return append([]byte{0x51, byte(s.events), 0}, make([]byte, 11)...)
	})
	handle(types.CommandGetSELEntry, func(request []byte) []byte {
		id := max(1, request[2])
		next := []byte{id + 1, 0}
		if int(id) == s.events {
			next = []byte{0xff, 0xff}
		}
		return append(next, id, 0, 2, 0, 0, 0, 0x60, 0x20, 0, 4, 1, 1, 1, 0x59, 0x61, 0x5a)
	})
	handle(types.CommandReserveSEL, func([]byte) []byte {
		if s.lateEvents > 0 {
			s.lateEvents--
			s.events++
		}
		return []byte{1, 0}
	})
	handle(types.CommandClearSEL, func([]byte) []byte {
		s.events = 0
		return []byte{1}
	})
}

func TestClearingOverIPMILosesNoLateEvent(t *testing.T) {
	t.Parallel()
	servers := []*ipmiServer{startIPMI(t, 3), startIPMI(t, 3)}
	for i, late := range []int{1, 99} {
		servers[i].mu.Lock()
		servers[i].events = 2
		servers[i].lateEvents = late
		servers[i].mu.Unlock()
	}
	results := ipmiRack(t, servers...).clearLog()

	require.NoError(t, results[0].Err)
	assert.Len(t, savedLog(t, results[0].Value.File).Entries, 3)
	assert.Equal(t, 3, results[0].Value.Entries)

	require.ErrorContains(t, results[1].Err, "new entries came")
	assert.Equal(t, fault.ErrNotSent, fault.Delivery(results[1].Err))
	servers[1].mu.Lock()
	defer servers[1].mu.Unlock()
	assert.Equal(t, 5, servers[1].events, "a log that keeps growing is not cleared")
}

package ipmi

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"time"

	"github.com/clusterctl/clusterctl/pkg/progress"
)

// Commands for the system event log: IPMI 2.0, section 31.
const (
	getSELInfo = 0x40
	reserveSEL = 0x42
	clearSEL   = 0x47
)

// What Clear SEL is asked to do, and what it answers.
const (
	startErasure     = 0xaa
	getErasureStatus = 0x00
	erasureDoneBit   = 0
)

const (
	erasureTimeout = time.Minute
	erasurePause   = 500 * time.Millisecond
)

// AllEvents is [Link.Events] that fails unless it gets as many events as the BMC counts.
func AllEvents(ctx context.Context, l Link) ([]Event, error) {
	count, err := countEvents(ctx, l)
	if err != nil || count == 0 {
		return nil, err
	}
	events, err := l.Events(ctx)
	if err == nil && len(events) < count {
		err = fmt.Errorf("it counts %d entries, and shows only %d", count, len(events))
	}
	return events, err
}

func countEvents(ctx context.Context, l Link) (int, error) {
	info, err := readAtLeast(ctx, l, Request{name: "Get SEL Info", group: storageGroup, command: getSELInfo}, 3)
	if err != nil {
		return 0, err
	}
	return int(binary.LittleEndian.Uint16(info[1:])), nil
}

// ErrLogGrew refuses to clear a log that has events which the caller has not seen.
var ErrLogGrew = errors.New("new entries came while the log was saved, so it was not cleared")

// ClearEvents erases the system event log, unless that has more events than the caller has seen.
// It sends that request once, and waits while the BMC says that it is erasing.
func ClearEvents(ctx context.Context, l Link, seen int) error {
	reservation, err := readAtLeast(ctx, l, Request{name: "Reserve SEL", group: storageGroup, command: reserveSEL}, 2)
	if isRefusal(err) {
		reservation = []byte{0, 0} // what a BMC without reservations takes
	} else if err != nil {
		return notSent(err)
	}
	// The count shows an event that came before the reservation. A later one cancels the reservation.
	count, err := countEvents(ctx, l)
	if err != nil {
		return notSent(err)
	}
	if count > seen {
		return notSent(ErrLogGrew)
	}
	request := func(action byte) Request {
		data := []byte{reservation[0], reservation[1], 'C', 'L', 'R', action}
		return Request{name: "Clear SEL", group: storageGroup, command: clearSEL, data: data, changes: action == startErasure}
	}
	status, err := l.Raw(ctx, request(startErasure))
	if err != nil {
		l.Close(ctx) // in this session a late reply could be taken for that of the next request
		return err
	}
	deadline := time.Now().Add(erasureTimeout)
	for len(status) > 0 && !hasBit(status[0], erasureDoneBit) && time.Now().Before(deadline) {
		if err := progress.Sleep(ctx, erasurePause); err != nil {
			return outcomeUnknown(err)
		}
		status, _ = l.Raw(ctx, request(getErasureStatus)) // without a status, only reading the log can tell
	}
	return nil
}

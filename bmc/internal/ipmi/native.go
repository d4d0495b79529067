package ipmi

import (
	"context"
	"errors"
	"io"
	"time"

	"github.com/bougou/go-ipmi/pkg/client"
	"github.com/bougou/go-ipmi/pkg/command/transport"
	"github.com/bougou/go-ipmi/pkg/types"
)

// walkTimeout ends the walk of a repository whose records form a ring.
const walkTimeout = 5 * time.Minute

func (n *nativeLink) Raw(ctx context.Context, r Request) ([]byte, error) {
	if r.admit != nil {
		if err := r.admit(ctx); err != nil {
			return nil, err
		}
	}
	var data []byte
	err := n.inSession(ctx, r, func(ctx context.Context) error {
		answer, err := n.client.RawCommand(ctx, types.NetFn(r.group), r.command, r.data, r.name)
		data = answer.Response
		return err
	})
	return data, err
}

func (n *nativeLink) PowerIsOn(ctx context.Context) (bool, error) {
	status, err := chassisStatus(ctx, n)
	if err != nil {
		return false, err
	}
	return hasBit(status[powerStateByte], 0), nil
}

func (n *nativeLink) Control(ctx context.Context, c Control, admit func(context.Context) error) error {
	_, err := n.Raw(ctx, Request{name: "power " + c.word, command: chassisControl, data: []byte{c.code}, changes: true, admit: admit})
	return err
}

func (n *nativeLink) Events(ctx context.Context) ([]Event, error) {
	var events []Event
	err := n.read(ctx, "event log", func(ctx context.Context) (err error) {
		events, err = n.walkEvents(ctx)
		return err
	})
	return events, err
}

// walkEvents follows the entries of the log until the last, or until one comes again. After
// an error it returns the events that it has read.
func (n *nativeLink) walkEvents(ctx context.Context) ([]Event, error) {
	const firstID, afterLastID = 0, 0xffff
	ctx, cancel := context.WithTimeout(ctx, walkTimeout)
	defer cancel()
	info, err := n.client.GetSELInfo(ctx)
	if err != nil || info.Entries == 0 {
		return nil, err
	}
	sdrs, _ := n.walkRecords(ctx) // without the records, sensors go by their numbers
	records := recordsOf(sdrs)

	var events []Event
	seen := map[uint16]bool{}
	for id := uint16(firstID); id != afterLastID && !seen[id]; {
		entry, err := n.client.GetSELEntry(ctx, 0, id)
		if err != nil {
			return events, err
		}
		event, err := parseEvent(entry.Data, records)
		if err != nil {
			return events, err
		}
		events = append(events, event)
		seen[id] = true
		seen[event.ID] = true
		id = entry.NextRecordID
	}
	return events, nil
}

func (n *nativeLink) Console(ctx context.Context, in io.Reader, out io.Writer) error {
	if err := n.read(ctx, "serial over LAN", n.activateConsole); err != nil {
		return err
	}
	defer n.deactivateConsole(ctx)
	err := n.client.SOLStream(ctx, in, out, &client.SOLStreamOptions{PollInterval: 30 * time.Millisecond})
	if err != nil && ctx.Err() == nil && isTimeout(err) {
		return n.config.noAnswerError()
	}
	return err
}

func (n *nativeLink) activateConsole(ctx context.Context) error {
	const alreadyActive = 0x80
	_, err := n.client.ActivatePayload(ctx, &transport.ActivatePayloadRequest{
		PayloadType:          types.PayloadTypeSOL,
		PayloadInstance:      1,
		EnableEncryption:     true,
		EnableAuthentication: true,
	})
	if answer, ok := errors.AsType[*types.ResponseError](err); ok && answer.CompletionCode() == alreadyActive {
		return errConsoleInUse
	}
	return err
}

// deactivateConsole frees the console for others, after an interrupt too.
func (n *nativeLink) deactivateConsole(ctx context.Context) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 2*logoutTimeout)
	defer cancel()
	request := &transport.DeactivatePayloadRequest{PayloadType: types.PayloadTypeSOL, PayloadInstance: 1}
	_, _ = n.client.DeactivatePayload(ctx, request) // the end of the session frees it too
}

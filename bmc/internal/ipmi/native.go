package ipmi

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/bougou/go-ipmi/pkg/client"
	"github.com/bougou/go-ipmi/pkg/command/transport"
	"github.com/bougou/go-ipmi/pkg/types"

	"github.com/clusterctl/clusterctl/pkg/fault"
	"github.com/clusterctl/clusterctl/pkg/progress"
)

const (
	resendAfter = time.Second // for reads
	logoutWait  = time.Second
	// walkPatience ends the walk of a repository whose records form a ring.
	walkPatience = 5 * time.Minute
)

// A Dialer opens a UDP socket.
type Dialer func(ctx context.Context, network, address string) (net.Conn, error)

type native struct {
	config Config
	dial   Dialer
	socket net.Conn
	client *client.Client
}

// Native returns a link that speaks the protocol itself.
func Native(config Config, dial Dialer) Link { return &native{config: config, dial: dial} }

// dialed hands go-ipmi a socket, since its own dialling cannot be cancelled.
type dialed struct{ net.Conn }

func (d dialed) Dial(_, _ string) (net.Conn, error) { return d.Conn, nil }

func (n *native) login(ctx context.Context) error {
	var err error
	// One client for each suite: given both, go-ipmi tries a wrong password twice.
	for _, suite := range []types.CipherSuiteID{types.CipherSuiteID17, types.CipherSuiteID3} {
		if err = n.connect(ctx, suite); err == nil || ctx.Err() != nil || !strings.Contains(err.Error(), "Open Session failed") {
			break
		}
	}
	if err == nil {
		return nil
	}
	// Connect flattens the errors of the handshake into text.
	text := strings.ToLower(err.Error())
	_, lookup := errors.AsType[*net.DNSError](err)
	switch {
	case ctx.Err() != nil:
		return fault.Mark(ctx.Err(), fault.ErrNotSent)
	case lookup:
		return n.config.unresolved()
	case errors.Is(err, syscall.ECONNREFUSED):
		return noService(fault.Errorf(fault.Unreachable, "%s: %w", n.config.address(), syscall.ECONNREFUSED))
	case strings.Contains(text, "rakp authentication failed"), strings.Contains(text, "unauthorized name"),
		strings.Contains(text, "getsessionchallenge failed") && strings.Contains(text, "cc: 0x81"):
		return n.config.refusedLogin()
	case strings.Contains(text, "activatesession failed") && isSilence(err):
		return n.config.refusedLogin() // IPMI 1.5 ignores what a wrong password has signed
	case isSilence(err):
		return noService(n.config.silence())
	}
	reason := strings.Join(strings.Fields(err.Error()), " ")
	return fault.Mark(fault.Wrap(max(fault.Of(err), fault.Unreachable), fmt.Errorf("no session with %s: %s", n.config.address(), reason)), fault.ErrNotSent)
}

func isSilence(err error) bool {
	return strings.Contains(err.Error(), "before deadline") || strings.Contains(err.Error(), "i/o timeout")
}

func (n *native) connect(ctx context.Context, suite types.CipherSuiteID) error {
	c, err := client.NewClient(n.config.Host, n.config.Port, n.config.Username, n.config.Password.Reveal())
	if err != nil {
		return err
	}
	socket, err := n.dial(ctx, "udp", net.JoinHostPort(n.config.Host, strconv.Itoa(n.config.Port)))
	if err != nil {
		return err
	}
	if n.config.V15 {
		c.WithInterface(client.InterfaceLan)
	}
	n.patience(c.WithUDPProxy(dialed{socket}).WithCipherSuiteID(suite), false)
	if err := c.Connect(ctx); err != nil {
		_ = socket.Close()
		return err
	}
	n.socket, n.client = socket, c
	return nil
}

// patience spends the timeout on one try, or on several short ones.
func (n *native) patience(c *client.Client, once bool) {
	if once || n.config.Timeout < 2*resendAfter {
		c.WithRetry(0).WithTimeout(n.config.Timeout)
	} else {
		c.WithRetry(int(n.config.Timeout/resendAfter) - 1).WithTimeout(resendAfter)
	}
}

// call runs f within the session, and explains its error.
func (n *native) call(ctx context.Context, name string, changes bool, f func(context.Context) error) (err error) {
	ctx, span := progress.Start(ctx, progress.Info{Kind: progress.Call, Name: "ipmi " + name, Host: n.config.address(), Timeout: n.config.Timeout})
	defer func() { span.End(err) }()
	if n.client == nil {
		if err := n.login(ctx); err != nil {
			return err
		}
	}
	if ctx.Err() != nil {
		return fault.Mark(ctx.Err(), fault.ErrNotSent)
	}
	n.patience(n.client, changes)
	if err = f(ctx); err == nil {
		return nil
	}
	_, network := errors.AsType[*net.OpError](err)
	switch code, refused := errors.AsType[*types.ResponseError](err); {
	case refused:
		return &refusal{name, code.Error()}
	case ctx.Err() != nil:
		err = ctx.Err()
	case isSilence(err):
		err = n.config.silence()
	case network || changes:
		err = fault.Wrap(fault.Unreachable, err)
	}
	if changes {
		return fault.Mark(err, fault.ErrOutcomeUnknown)
	}
	return err
}

func (n *native) Close(ctx context.Context) {
	if n.client == nil {
		return
	}
	// A read that an interrupt left behind holds the socket until its deadline.
	_ = n.socket.SetReadDeadline(time.Now())
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), logoutWait)
	defer cancel()
	socket := n.socket
	defer context.AfterFunc(ctx, func() { _ = socket.Close() })()
	_ = n.client.Close(ctx) // the BMC expires a session whose end it missed
	n.client = nil
}

func (n *native) Raw(ctx context.Context, r Request) (data []byte, err error) {
	err = n.call(ctx, r.name, r.changes, func(ctx context.Context) error {
		answer, err := n.client.RawCommand(ctx, types.NetFnChassisRequest, r.command, r.data, r.name)
		data = answer.Response
		return err
	})
	return data, err
}

func (n *native) PowerIsOn(ctx context.Context) (bool, error) {
	status, err := chassisStatus(ctx, n)
	return err == nil && status[0]&1 == 1, err
}

func (n *native) Control(ctx context.Context, c Control, admit func(context.Context) error) error {
	if err := admit(ctx); err != nil {
		return err
	}
	_, err := n.Raw(ctx, Request{name: "power " + c.word, command: chassisControl, data: []byte{c.code}, changes: true})
	return err
}

func (n *native) Sensors(ctx context.Context) (sensors []Sensor, err error) {
	err = n.call(ctx, "sensors", false, func(ctx context.Context) error {
		ctx, cancel := context.WithTimeout(ctx, walkPatience)
		defer cancel()
		found, err := n.client.GetSensors(ctx)
		for _, s := range found {
			if !s.NotPresent && !s.ScanningDisabled && s.IsReadingValid() {
				sensors = append(sensors, sensorOf(s))
			}
		}
		return err
	})
	return sensors, err
}

func sensorOf(s *types.Sensor) Sensor {
	name := strings.Trim(s.Name, " \x00")
	if !s.IsThreshold() {
		return record{name: name, kind: s.SensorType, reading: s.EventReadingType}.discrete(s.DiscreteActiveEvents())
	}
	limit := func(which types.SensorThresholdType, value float64) *float64 {
		if s.IsThresholdReadable(which) {
			return &value
		}
		return nil
	}
	t := s.Threshold
	return Sensor{
		Name: name, Value: &s.Value, Unit: s.SensorUnit.String(), Level: thresholdLevel(string(t.ThresholdStatus)),
		LowerCritical: cmp.Or(limit(types.SensorThresholdType_LCR, t.LCR), limit(types.SensorThresholdType_LNR, t.LNR)),
		LowerWarning:  limit(types.SensorThresholdType_LNC, t.LNC),
		UpperWarning:  limit(types.SensorThresholdType_UNC, t.UNC),
		UpperCritical: cmp.Or(limit(types.SensorThresholdType_UCR, t.UCR), limit(types.SensorThresholdType_UNR, t.UNR)),
	}
}

func (n *native) Events(ctx context.Context) (events []Event, err error) {
	const last = 0xffff
	err = n.call(ctx, "event log", false, func(ctx context.Context) error {
		ctx, cancel := context.WithTimeout(ctx, walkPatience)
		defer cancel()
		if info, err := n.client.GetSELInfo(ctx); err != nil || info.Entries == 0 {
			return err
		}
		sdrs, _ := n.client.GetSDRs(ctx) // without them, sensors go by number
		records, seen := recordsOf(sdrs), map[uint16]bool{last: true}
		for id := uint16(0); !seen[id]; {
			entry, err := n.client.GetSELEntry(ctx, 0, id)
			if err != nil {
				return err
			}
			event, err := parseEvent(entry.Data, records)
			if err != nil {
				return err
			}
			events, seen[id], seen[event.ID], id = append(events, event), true, true, entry.NextRecordID
		}
		return nil
	})
	return events, err
}

var errConsoleInUse = errors.New("someone else has this console open")

func (n *native) Console(ctx context.Context, in io.Reader, out io.Writer) error {
	const alreadyActive = 0x80
	err := n.call(ctx, "serial over LAN", false, func(ctx context.Context) error {
		_, err := n.client.ActivatePayload(ctx, &transport.ActivatePayloadRequest{
			PayloadType: types.PayloadTypeSOL, PayloadInstance: 1, EnableEncryption: true, EnableAuthentication: true,
		})
		if code, ok := errors.AsType[*types.ResponseError](err); ok && code.CompletionCode() == alreadyActive {
			return errConsoleInUse
		}
		return err
	})
	if err != nil {
		return err
	}
	defer func() {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 2*logoutWait)
		defer cancel()
		_, _ = n.client.DeactivatePayload(ctx, &transport.DeactivatePayloadRequest{PayloadType: types.PayloadTypeSOL, PayloadInstance: 1})
	}()
	err = n.client.SOLStream(ctx, in, out, &client.SOLStreamOptions{PollInterval: 30 * time.Millisecond})
	if err != nil && ctx.Err() == nil && isSilence(err) {
		return n.config.silence()
	}
	return err
}

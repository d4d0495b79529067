package pdu

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/gosnmp/gosnmp"

	"github.com/clusterctl/clusterctl/pkg/fault"
	"github.com/clusterctl/clusterctl/pkg/progress"
)

const (
	rowsPerRequest = 25
	maxRows        = 1000
)

// A value is what an OID holds. The zero value is none.
type value struct{ gosnmp.SnmpPDU }

func (v value) exists() bool {
	switch v.Type {
	case gosnmp.NoSuchObject, gosnmp.NoSuchInstance, gosnmp.EndOfMibView:
		return false
	default:
		return v.Value != nil
	}
}

// number returns false for a value that is no integer.
func (v value) number() (int64, bool) {
	switch v.Type {
	case gosnmp.Integer, gosnmp.Gauge32, gosnmp.Counter32, gosnmp.Counter64, gosnmp.Uinteger32:
		return gosnmp.ToBigInt(v.Value).Int64(), true
	default:
		return 0, false
	}
}

// text returns "" for a value that is no string.
func (v value) text() string {
	raw, _ := v.Value.([]byte)
	return strings.Trim(string(raw), " \x00")
}

// read sends a request that changes nothing, and returns the values of the answer.
func (s *session) read(ctx context.Context, r request) ([]gosnmp.SnmpPDU, error) {
	answer, err := s.readWithRetries(ctx, r)
	if err == nil && answer.Error == gosnmp.AuthorizationError {
		err = fault.Errorf(fault.Unreachable, "%s does not let this user read, or not with this privacy", s.name)
		err = fault.Mark(err, fault.ErrAuth)
	}
	s.readErr = err
	if err != nil {
		return nil, err
	}
	if answer.Error != gosnmp.NoError {
		return nil, fmt.Errorf("%s answered %v", s.name, answer.Error)
	}
	return answer.Variables, nil
}

// readWithRetries connects if need be, and sends a request up to three times. The three waits
// grow, and add up to the timeout.
func (s *session) readWithRetries(ctx context.Context, r request) (*gosnmp.SnmpPacket, error) {
	if s.snmp == nil {
		if err := s.connect(ctx); err != nil {
			return nil, err
		}
	}
	s.conn.isCommand = false
	timeout := s.client.options.Timeout
	var answer *gosnmp.SnmpPacket
	var err error
	for _, wait := range []time.Duration{timeout / 6, timeout / 3, timeout / 2} {
		answer, err = s.exchange(ctx, wait, r)
		if !errors.Is(err, gosnmp.ErrMaxRetriesExceeded) || s.snmp == nil {
			break
		}
	}
	return answer, s.explain(ctx, err)
}

// get returns the value at an OID. An empty OID has no value.
func (s *session) get(ctx context.Context, oid string) (value, error) {
	if oid == "" {
		return value{}, nil
	}
	got, err := s.read(ctx, func(snmp *gosnmp.GoSNMP) (*gosnmp.SnmpPacket, error) { return snmp.Get([]string{oid}) })
	if err != nil {
		return value{}, err
	}
	if len(got) != 1 || got[0].Name != oid {
		return value{}, nil
	}
	return value{got[0]}, nil
}

// column returns the values below an OID. An empty OID has none. gosnmp's own walk is not
// used, since it takes an error for the end of the column.
func (s *session) column(ctx context.Context, oid string) ([]value, error) {
	if oid == "" {
		return nil, nil
	}
	var rows []value
	after := oid
	for len(rows) <= maxRows {
		got, err := s.read(ctx, func(snmp *gosnmp.GoSNMP) (*gosnmp.SnmpPacket, error) {
			return snmp.GetBulk([]string{after}, 0, rowsPerRequest)
		})
		if err != nil || len(got) == 0 {
			return rows, err
		}
		for _, variable := range got {
			row := value{variable}
			if !strings.HasPrefix(row.Name, oid+".") || !row.exists() {
				return rows, nil
			}
			rows = append(rows, row)
			after = row.Name
		}
	}
	return nil, fmt.Errorf("%s has more than %d values below %s; is that the right OID?", s.name, maxRows, oid)
}

// outletState reads whether an outlet has power.
func (s *session) outletState(ctx context.Context, outlet int) (PowerState, error) {
	v, err := s.get(ctx, fmt.Sprintf("%s.%d", s.mib.outletState, outlet))
	if err != nil {
		return Unknown, err
	}
	if !v.exists() {
		return Unknown, fmt.Errorf("%s has no outlet %d that can be switched", s.name, outlet)
	}
	return s.mib.stateOf(v), nil
}

// sendCommand gives an outlet a command in exactly one datagram, or in none. A read must
// have opened the socket.
func (s *session) sendCommand(ctx context.Context, outlet int, action PowerAction) (err error) {
	ctx, span := progress.Start(ctx, progress.Info{
		Kind: progress.Call,
		Name: fmt.Sprintf("outlet %d %s", outlet, action),
		Host: s.name,
	})
	defer func() { span.End(err) }()
	if s.snmp == nil && s.readErr != nil {
		return notSent(s.readErr)
	}
	if s.snmp == nil {
		return notSent(context.Canceled) // an interrupt has closed the socket
	}

	c := s.mib.commands[action]
	write := gosnmp.SnmpPDU{Name: fmt.Sprintf("%s.%d", c.column, outlet), Type: gosnmp.Integer, Value: c.value}
	s.conn.isCommand = true
	answer, err := s.exchange(ctx, s.client.options.Timeout, func(snmp *gosnmp.GoSNMP) (*gosnmp.SnmpPacket, error) {
		return snmp.Set([]gosnmp.SnmpPDU{write})
	})
	if err != nil && s.conn.written == 0 {
		return notSent(s.explain(ctx, err))
	}
	if err != nil {
		err = fmt.Errorf("after the command %s for outlet %d: %w", action, outlet, s.explain(ctx, err))
		return fault.Mark(err, fault.ErrOutcomeUnknown)
	}

	switch answer.Error {
	case gosnmp.NoError:
		return nil
	case gosnmp.NoAccess, gosnmp.AuthorizationError, gosnmp.ReadOnly:
		return fmt.Errorf(
			"%s refused to switch outlet %d (%v); the credential needs write access", s.name, outlet, answer.Error)
	default:
		return fmt.Errorf("%s refused to switch outlet %d (%v)", s.name, outlet, answer.Error)
	}
}

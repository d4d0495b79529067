package pdu

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/gosnmp/gosnmp"

	"github.com/clusterctl/clusterctl/pkg/fault"
	"github.com/clusterctl/clusterctl/pkg/progress"
)

// A visit is one reading or one change. It has a session with each PDU.
type visit struct {
	client     *Client
	credential Credential

	mu       sync.Mutex
	sessions map[string]*session // by address
}

func (c *Client) newVisit(ctx context.Context) (*visit, error) {
	credential, err := c.options.Credential(ctx)
	if err == nil {
		err = c.options.Security.checkCredential(credential)
	}
	return &visit{client: c, credential: credential, sessions: map[string]*session{}}, err
}

func (v *visit) close() {
	for _, s := range v.sessions {
		if s.conn != nil {
			_ = s.conn.Close() // a datagram socket holds nothing back
		}
	}
}

// with waits for the PDU's turn: their processors are small.
func (v *visit) with(ctx context.Context, pdu string, work func(*session) error) error {
	address := v.client.addressOf(pdu)
	v.mu.Lock()
	s := v.sessions[address]
	if s == nil {
		s = &session{visit: v, name: pdu, address: address, turn: make(chan struct{}, 1)}
		v.sessions[address] = s
	}
	v.mu.Unlock()
	for _, slot := range []chan struct{}{s.turn, v.client.slots} {
		select {
		case slot <- struct{}{}:
			defer func() { <-slot }()
		case <-ctx.Done():
			return fault.Mark(ctx.Err(), fault.ErrNotSent)
		}
	}
	if ctx.Err() != nil { // select may choose a free slot although ctx has ended
		return fault.Mark(ctx.Err(), fault.ErrNotSent)
	}
	return work(s)
}

type session struct {
	*visit
	name, address string
	turn          chan struct{}

	conn *rationedConn
	snmp *gosnmp.GoSNMP
	mib  *MIB
	// lost is why a question got no answer. Outlets that are still untouched take it
	// for their own, so that silence is waited for once, and a password tried once.
	lost error
}

// A rationedConn can refuse a second datagram. With no retries at all, gosnmp still
// sends a request again after some of version 3's reports, late ones included.
type rationedConn struct {
	net.Conn
	once    bool
	written int
}

func (c *rationedConn) Write(p []byte) (int, error) {
	if c.once && c.written > 0 {
		return 0, errors.New("a command is not sent twice")
	}
	n, err := c.Conn.Write(p)
	if err == nil {
		c.written++
	}
	return n, err
}

func (s *session) connect(ctx context.Context) error {
	o := s.client.options
	if a, err := netip.ParseAddrPort(s.address); o.LoopbackOnly && (err != nil || !a.Addr().IsLoopback()) {
		return fault.Errorf(fault.Usage, "a simulated cluster reaches only loopback addresses, and not %s", s.address)
	}
	host, portText, _ := net.SplitHostPort(s.address) // addressOf joined them
	port, err := strconv.ParseUint(portText, 10, 16)
	if err != nil {
		return fault.Errorf(fault.Usage, "the address of %s has the port %q, which is no number", s.name, portText)
	}
	snmp := &gosnmp.GoSNMP{Target: host, Port: uint16(port), Context: ctx, Timeout: o.Timeout}
	o.Security.apply(snmp, s.credential)
	if err := snmp.Connect(); err != nil {
		return s.explain(ctx, err)
	}
	s.conn = &rationedConn{Conn: snmp.Conn}
	snmp.Conn, s.snmp = s.conn, snmp
	return nil
}

type request func(*gosnmp.GoSNMP) (*gosnmp.SnmpPacket, error)

func (s *session) exchange(ctx context.Context, timeout time.Duration, once bool, r request) (*gosnmp.SnmpPacket, error) {
	conn := s.conn
	keepOpen := context.AfterFunc(ctx, func() { _ = conn.Close() }) // gosnmp waits out its timeout otherwise
	defer func() {
		if !keepOpen() {
			s.snmp = nil // the next question connects anew
		}
	}()
	s.snmp.Context, s.snmp.Timeout, conn.once, conn.written = ctx, timeout, once, 0
	answer, err := r(s.snmp)
	if err == nil && answer.PDUType != gosnmp.GetResponse {
		err = errors.New("its answer is not one")
	}
	return answer, err
}

// ask sends a question up to three times, and waits longer each time.
func (s *session) ask(ctx context.Context, r request) (_ []gosnmp.SnmpPDU, err error) {
	if s.snmp == nil {
		if s.lost = s.connect(ctx); s.lost != nil {
			return nil, s.lost
		}
	}
	var answer *gosnmp.SnmpPacket
	for _, share := range []time.Duration{6, 3, 2} {
		if answer, err = s.exchange(ctx, s.client.options.Timeout/share, false, r); !errors.Is(err, gosnmp.ErrMaxRetriesExceeded) {
			break
		}
	}
	if s.lost = s.explain(ctx, err); s.lost != nil {
		return nil, s.lost
	} else if answer.Error == gosnmp.AuthorizationError {
		s.lost = fault.Mark(fault.Errorf(fault.Unreachable, "%s does not let this user read, or not with this privacy", s.name), fault.ErrAuth)
		return nil, s.lost
	} else if answer.Error != gosnmp.NoError {
		return nil, fmt.Errorf("%s answered %v", s.name, answer.Error)
	}
	return answer.Variables, nil
}

func (s *session) explain(ctx context.Context, err error) error {
	unreachable := func(mark error, text string) error {
		return fault.Mark(fault.Errorf(fault.Unreachable, "%s %s", s.name, text), mark)
	}
	secret := "community"
	if s.client.options.Security.Version3 {
		secret = "privacy password"
	}
	switch _, unresolved := errors.AsType[*net.DNSError](err); {
	case err == nil:
		return nil
	case ctx.Err() != nil:
		return ctx.Err()
	case errors.Is(err, gosnmp.ErrMaxRetriesExceeded) && s.conn.once:
		return unreachable(fault.ErrTimeout, fmt.Sprintf("did not answer within %v", s.client.options.Timeout))
	case errors.Is(err, gosnmp.ErrMaxRetriesExceeded):
		return unreachable(fault.ErrTimeout, fmt.Sprintf("did not answer within %v; a wrong %s looks the same", s.client.options.Timeout, secret))
	// The report of a wrong user or password is not signed, and gosnmp has no error value for that.
	case strings.Contains(err.Error(), "not authentic"), errors.Is(err, gosnmp.ErrWrongDigest), errors.Is(err, gosnmp.ErrUnknownUsername),
		errors.Is(err, gosnmp.ErrDecryption), errors.Is(err, gosnmp.ErrUnknownSecurityLevel):
		return unreachable(fault.ErrAuth, "refused the user "+s.credential.Username+"; check its passwords and protocols")
	case errors.Is(err, syscall.ECONNREFUSED):
		return fault.Errorf(fault.Unreachable, "%s has no SNMP agent at %s; is SNMP enabled on it?", s.name, s.address)
	case unresolved:
		return fault.Errorf(fault.Unreachable, "the name of the PDU %s does not resolve", s.name)
	}
	return fault.Errorf(fault.Unreachable, "%s: %w", s.name, err)
}

// A value is what an OID holds. The zero value is none.
type value struct{ gosnmp.SnmpPDU }

func (v value) exists() bool {
	return v.Value != nil && v.Type != gosnmp.NoSuchObject && v.Type != gosnmp.NoSuchInstance && v.Type != gosnmp.EndOfMibView
}

func (v value) number() (_ int64, ok bool) {
	switch v.Type {
	case gosnmp.Integer, gosnmp.Gauge32, gosnmp.Counter32, gosnmp.Counter64, gosnmp.Uinteger32:
		return gosnmp.ToBigInt(v.Value).Int64(), true
	}
	return 0, false
}

func (v value) text() string {
	raw, _ := v.Value.([]byte)
	return strings.Trim(string(raw), " \x00")
}

func (s *session) get(ctx context.Context, oid string) (value, error) {
	if oid == "" {
		return value{}, nil
	}
	got, err := s.ask(ctx, func(snmp *gosnmp.GoSNMP) (*gosnmp.SnmpPacket, error) { return snmp.Get([]string{oid}) })
	if len(got) != 1 || got[0].Name != oid {
		return value{}, err
	}
	return value{got[0]}, nil
}

const (
	rowsPerRequest = 25
	maxRows        = 1000
)

// column returns the values below an OID. gosnmp's own walk takes errors for the end.
func (s *session) column(ctx context.Context, oid string) (rows []value, _ error) {
	for last := oid; oid != ""; last = rows[len(rows)-1].Name {
		got, err := s.ask(ctx, func(snmp *gosnmp.GoSNMP) (*gosnmp.SnmpPacket, error) {
			return snmp.GetBulk([]string{last}, 0, rowsPerRequest)
		})
		if len(got) == 0 {
			return rows, err
		}
		for _, row := range got {
			if !strings.HasPrefix(row.Name, oid+".") || !(value{row}).exists() {
				return rows, nil
			}
			rows = append(rows, value{row})
		}
		if len(rows) > maxRows {
			return nil, fmt.Errorf("%s has more than %d values below %s; is that the right OID?", s.name, maxRows, oid)
		}
	}
	return nil, nil
}

// begin finds out which tables the PDU has, unless it is known not to answer.
func (s *session) begin(ctx context.Context) error {
	if s.mib == nil {
		s.mib = s.client.options.MIB
	}
	if s.lost != nil || s.mib != nil {
		return s.lost
	}
	// Outlets count before load: a PDU may have the old tables for its meter alone.
	var columns []string
	for _, m := range builtIn {
		columns = append(columns, m.outletState)
	}
	for _, m := range builtIn {
		columns = append(columns, m.amps.oid)
	}
	got, err := s.ask(ctx, func(snmp *gosnmp.GoSNMP) (*gosnmp.SnmpPacket, error) { return snmp.GetNext(columns) })
	if err != nil {
		return err
	}
	for i, first := range got[:min(len(got), len(columns))] {
		if strings.HasPrefix(first.Name, columns[i]+".") {
			s.mib = builtIn[i%len(builtIn)]
			return nil
		}
	}
	return fmt.Errorf("%s has none of APC's tables; describe its make in bmc.pdu.snmp.oids", s.name)
}

func (s *session) state(ctx context.Context, outlet int) (PowerState, error) {
	v, err := s.get(ctx, fmt.Sprintf("%s.%d", s.mib.outletState, outlet))
	if err == nil && !v.exists() {
		err = fmt.Errorf("%s has no outlet %d that can be switched", s.name, outlet)
	}
	return s.mib.stateOf(v), err
}

// send gives a command in exactly one datagram, or in none.
func (s *session) send(ctx context.Context, outlet int, action PowerAction) (err error) {
	ctx, span := progress.Start(ctx, progress.Info{Kind: progress.Call, Name: fmt.Sprintf("outlet %d %s", outlet, action), Host: s.name})
	defer func() { span.End(err) }()
	if s.snmp == nil {
		return fault.Mark(cmp.Or(s.lost, context.Canceled), fault.ErrNotSent)
	}
	c := s.mib.commands[action]
	answer, err := s.exchange(ctx, s.client.options.Timeout, true, func(snmp *gosnmp.GoSNMP) (*gosnmp.SnmpPacket, error) {
		return snmp.Set([]gosnmp.SnmpPDU{{Name: fmt.Sprintf("%s.%d", c.column, outlet), Type: gosnmp.Integer, Value: c.value}})
	})
	switch {
	case err != nil && s.conn.written == 0:
		return fault.Mark(s.explain(ctx, err), fault.ErrNotSent)
	case err != nil:
		return fault.Mark(fmt.Errorf("after the command %[2]s for outlet %[1]d: %[3]w", outlet, action, s.explain(ctx, err)), fault.ErrOutcomeUnknown)
	case answer.Error == gosnmp.NoError:
		return nil
	case answer.Error == gosnmp.NoAccess, answer.Error == gosnmp.AuthorizationError, answer.Error == gosnmp.ReadOnly:
		return fmt.Errorf("%s refused to switch outlet %d (%v); the credential needs write access", s.name, outlet, answer.Error)
	}
	return fmt.Errorf("%s refused to switch outlet %d (%v)", s.name, outlet, answer.Error)
}

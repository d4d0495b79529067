package pdu

import (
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
)

// A sessionPool has the sessions of one reading or one change, one with each PDU.
type sessionPool struct {
	client     *Client
	credential Credential

	mu       sync.Mutex
	sessions map[string]*session // by address
}

// newSessionPool fetches the credential, and connects to nothing.
func (c *Client) newSessionPool(ctx context.Context) (*sessionPool, error) {
	credential, err := c.options.Credential(ctx)
	if err != nil {
		return nil, err
	}
	if err := c.options.Security.checkCredential(credential); err != nil {
		return nil, err
	}
	return &sessionPool{client: c, credential: credential, sessions: map[string]*session{}}, nil
}

func (p *sessionPool) close() {
	for _, s := range p.sessions {
		if s.conn != nil {
			_ = s.conn.Close() // a datagram socket holds nothing back
		}
	}
}

// with waits for a PDU's turn, and calls work with its session. A PDU gets one request at a
// time, since its processor is small.
func (p *sessionPool) with(ctx context.Context, pdu string, work func(*session) error) error {
	s := p.sessionOf(pdu)
	if err := acquire(ctx, s.turn); err != nil {
		return err
	}
	defer func() { <-s.turn }()
	if err := acquire(ctx, p.client.slots); err != nil {
		return err
	}
	defer func() { <-p.client.slots }()
	if ctx.Err() != nil { // acquire may take a free place although ctx has ended
		return notSent(ctx.Err())
	}
	return work(s)
}

func (p *sessionPool) sessionOf(pdu string) *session {
	address := p.client.addressOf(pdu)
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.sessions[address] == nil {
		p.sessions[address] = &session{
			client:     p.client,
			credential: p.credential,
			name:       pdu,
			address:    address,
			turn:       make(chan struct{}, 1),
			mib:        p.client.options.MIB,
		}
	}
	return p.sessions[address]
}

// acquire waits for a place in a semaphore. The caller frees the place by receiving.
func acquire(ctx context.Context, semaphore chan struct{}) error {
	select {
	case semaphore <- struct{}{}:
		return nil
	case <-ctx.Done():
		return notSent(ctx.Err())
	}
}

func notSent(err error) error { return fault.Mark(err, fault.ErrNotSent) }

// A session is the exchange with one PDU.
type session struct {
	client     *Client
	credential Credential
	name       string
	address    string

	// turn has one place, and guards the fields below.
	turn chan struct{}
	conn *countingConn
	// snmp is nil while the session has no open socket.
	snmp *gosnmp.GoSNMP
	// mib is nil until detectMIB has found it, unless the options have one.
	mib *MIB
	// readErr is why the latest read got no answer. Outlets that are still untouched fail with
	// it too, so that a silent PDU is waited for once, and a wrong password is tried once.
	readErr error
}

// A countingConn counts the datagrams of a request, and can refuse a second one. Even with no
// retries, gosnmp sends a request again after some of version 3's reports, late ones included.
type countingConn struct {
	net.Conn
	// isCommand allows only one datagram.
	isCommand bool
	written   int
}

func (c *countingConn) Write(p []byte) (int, error) {
	if c.isCommand && c.written > 0 {
		return 0, errors.New("a command is not sent twice")
	}
	n, err := c.Conn.Write(p)
	if err == nil {
		c.written++
	}
	return n, err
}

// connect opens the socket, and sends nothing.
func (s *session) connect(ctx context.Context) error {
	o := s.client.options
	if o.LoopbackOnly && !isLoopback(s.address) {
		return fault.Errorf(fault.Usage, "a simulated cluster reaches only loopback addresses, and not %s", s.address)
	}
	host, portText, _ := net.SplitHostPort(s.address) // addressOf has joined them
	port, err := strconv.ParseUint(portText, 10, 16)
	if err != nil {
		return fault.Errorf(fault.Usage, "the address of %s has the port %q, which is no number", s.name, portText)
	}
	snmp := &gosnmp.GoSNMP{Target: host, Port: uint16(port), Context: ctx, Timeout: o.Timeout}
	o.Security.configure(snmp, s.credential)
	if err := snmp.Connect(); err != nil {
		return s.explain(ctx, err)
	}
	s.conn = &countingConn{Conn: snmp.Conn}
	snmp.Conn = s.conn
	s.snmp = snmp
	return nil
}

func isLoopback(address string) bool {
	endpoint, err := netip.ParseAddrPort(address)
	return err == nil && endpoint.Addr().IsLoopback()
}

// A request is one call of gosnmp.
type request func(*gosnmp.GoSNMP) (*gosnmp.SnmpPacket, error)

// exchange sends a request over the open socket, and waits for its answer.
func (s *session) exchange(ctx context.Context, timeout time.Duration, r request) (*gosnmp.SnmpPacket, error) {
	// Only closing the socket keeps gosnmp from waiting out its timeout after ctx has ended.
	conn := s.conn
	stopClosing := context.AfterFunc(ctx, func() { _ = conn.Close() })
	defer func() {
		if stillOpen := stopClosing(); !stillOpen {
			s.snmp = nil // the next read connects anew
		}
	}()

	s.snmp.Context = ctx
	s.snmp.Timeout = timeout
	conn.written = 0
	answer, err := r(s.snmp)
	if err == nil && answer.PDUType != gosnmp.GetResponse {
		err = errors.New("its answer is not one")
	}
	return answer, err
}

// explain words an error of gosnmp. It returns nil for nil.
func (s *session) explain(ctx context.Context, err error) error {
	_, unresolved := errors.AsType[*net.DNSError](err)
	switch {
	case err == nil:
		return nil
	case ctx.Err() != nil:
		return ctx.Err()
	case errors.Is(err, gosnmp.ErrMaxRetriesExceeded):
		return s.noAnswerError()
	case isRefusedUser(err):
		err := fault.Errorf(fault.Unreachable,
			"%s refused the user %s; check its passwords and protocols", s.name, s.credential.Username)
		return fault.Mark(err, fault.ErrAuth)
	case errors.Is(err, syscall.ECONNREFUSED):
		return fault.Errorf(fault.Unreachable, "%s has no SNMP agent at %s; is SNMP enabled on it?", s.name, s.address)
	case unresolved:
		return fault.Errorf(fault.Unreachable, "the name of the PDU %s does not resolve", s.name)
	default:
		return fault.Errorf(fault.Unreachable, "%s: %w", s.name, err)
	}
}

func (s *session) noAnswerError() error {
	o := s.client.options
	text := fmt.Sprintf("%s did not answer within %v", s.name, o.Timeout)
	switch {
	case s.conn.isCommand: // a read with the same credential has been answered before
	case o.Security.Version3:
		text += "; a wrong privacy password looks the same"
	default:
		text += "; a wrong community looks the same"
	}
	return fault.Mark(fault.Wrap(fault.Unreachable, errors.New(text)), fault.ErrTimeout)
}

// isRefusedUser reports whether version 3 has turned down the user, a password or a protocol.
func isRefusedUser(err error) bool {
	// The report of a wrong user or password is not signed, and gosnmp has no error value for that.
	return strings.Contains(err.Error(), "not authentic") ||
		errors.Is(err, gosnmp.ErrWrongDigest) ||
		errors.Is(err, gosnmp.ErrUnknownUsername) ||
		errors.Is(err, gosnmp.ErrDecryption) ||
		errors.Is(err, gosnmp.ErrUnknownSecurityLevel)
}

// Package dns shows what name servers say of hosts: the aliases that a name leads
// through, its addresses, and the names that those lead back to.
//
// It asks the servers itself, so neither /etc/hosts nor the C library's cache can
// hide a wrong record.
package dns

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"strings"
	"sync/atomic"
	"time"

	wire "github.com/miekg/dns"

	"github.com/clusterctl/clusterctl/pkg/fault"
)

const (
	defaultTimeout = 5 * time.Second
	defaultLimit   = 16
	// attempts is how often a query is sent within its timeout, so that one lost datagram fails nothing.
	attempts = 2
	// A server that has failed to answer silentLimit queries in a row is left alone
	// for restTime. Otherwise each of thousands of nodes would wait for it in turn.
	silentLimit = 16
	restTime    = time.Minute
)

// Options configure a [Client]. Only Servers must be set.
type Options struct {
	// Servers are asked in turn until one answers. Each is a host, or host:port.
	Servers []string
	// Search are the domains that complete a name, as in resolv.conf.
	Search []string
	// NDots is the number of dots from which a name is first tried as it is. Zero is 1.
	NDots int
	// Timeout bounds one query to one server. Zero is 5 seconds.
	Timeout time.Duration
	// MaxConcurrent is the most queries at once, over all calls. Zero is 16.
	MaxConcurrent int
}

// ReadResolvConf returns the servers and the search list of a file such as /etc/resolv.conf.
func ReadResolvConf(path string) (Options, error) {
	conf, err := wire.ClientConfigFromFile(path)
	if err != nil {
		return Options{}, fault.Wrap(fault.Usage, err)
	}
	if len(conf.Servers) == 0 {
		return Options{}, fault.Errorf(fault.Usage, "%s names no nameserver", path)
	}
	return Options{Servers: conf.Servers, Search: conf.Search, NDots: conf.Ndots}, nil
}

// A Client asks name servers. It is safe for concurrent use.
type Client struct {
	servers []*server
	search  wire.ClientConfig
	timeout time.Duration
	slots   chan struct{} // holds a token for each query in flight
}

// A server is one name server, with how it has answered of late.
type server struct {
	address   string
	silences  atomic.Int64              // the queries without an answer since its last answer
	restUntil atomic.Pointer[time.Time] // until when it is not asked, or nil
}

// New returns a client. It sends nothing yet.
func New(o Options) (*Client, error) {
	if len(o.Servers) == 0 || o.Timeout < 0 || o.MaxConcurrent < 0 {
		return nil, fault.Errorf(fault.Usage, "a resolver needs a server, and limits that are not negative")
	}
	c := &Client{
		search:  wire.ClientConfig{Search: o.Search, Ndots: cmp.Or(o.NDots, 1)},
		timeout: cmp.Or(o.Timeout, defaultTimeout),
		slots:   make(chan struct{}, cmp.Or(o.MaxConcurrent, defaultLimit)),
	}
	for _, address := range o.Servers {
		if _, _, err := net.SplitHostPort(address); err != nil {
			address = net.JoinHostPort(strings.Trim(address, "[]"), "53")
		}
		c.servers = append(c.servers, &server{address: address})
	}
	return c, nil
}

// query asks the servers in turn. It returns the first reply that has the records or
// says that there are none, or else the last server's error.
func (c *Client) query(ctx context.Context, name string, kind uint16) (*wire.Msg, error) {
	select {
	case c.slots <- struct{}{}:
		defer func() { <-c.slots }()
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
	var lastErr error
	for _, s := range c.servers {
		reply, err := s.ask(ctx, new(wire.Msg).SetQuestion(name, kind), c.timeout)
		switch {
		case ctx.Err() != nil:
			return nil, context.Cause(ctx)
		case err != nil:
			lastErr = err
		case reply.Rcode == wire.RcodeSuccess, reply.Rcode == wire.RcodeNameError:
			return reply, nil
		default:
			lastErr = fmt.Errorf("the name server %s answered %s", s.address, wire.RcodeToString[reply.Rcode])
		}
	}
	return nil, lastErr
}

// ask sends a question to the server, unless the server is resting, and counts its silences.
func (s *server) ask(ctx context.Context, question *wire.Msg, timeout time.Duration) (*wire.Msg, error) {
	if until := s.restUntil.Load(); until != nil && time.Now().Before(*until) {
		return nil, s.silentError(timeout)
	}
	reply, err := s.send(ctx, question, timeout)
	if errors.Is(err, os.ErrDeadlineExceeded) {
		silences := s.silences.Add(1)
		if silences >= silentLimit {
			s.restUntil.Store(new(time.Now().Add(restTime)))
		}
		return nil, s.silentError(timeout)
	}
	if err != nil {
		if syscallErr, ok := errors.AsType[*os.SyscallError](err); ok {
			err = syscallErr.Err // without the local port, which differs for each query
		}
		return nil, fmt.Errorf("the name server %s: %w", s.address, err)
	}
	s.silences.Store(0)
	s.restUntil.Store(nil)
	return reply, nil
}

func (s *server) silentError(timeout time.Duration) error {
	return fault.Mark(fmt.Errorf("no answer from the name server %s within %v", s.address, timeout), fault.ErrTimeout)
}

// send asks over UDP, and again over TCP if the reply did not fit.
func (s *server) send(ctx context.Context, question *wire.Msg, timeout time.Duration) (*wire.Msg, error) {
	var reply *wire.Msg
	var err error
	for range attempts {
		reply, err = s.exchange(ctx, "udp", question, timeout/attempts)
		if !errors.Is(err, os.ErrDeadlineExceeded) {
			break
		}
	}
	if reply != nil && reply.Truncated {
		return s.exchange(ctx, "tcp", question, timeout)
	}
	return reply, err
}

// exchange sends the question once, and reads the reply.
func (s *server) exchange(
	ctx context.Context, network string, question *wire.Msg, timeout time.Duration,
) (*wire.Msg, error) {
	client := wire.Client{Net: network, Timeout: timeout}
	conn, err := client.DialContext(ctx, s.address)
	if err != nil {
		return nil, err
	}
	defer conn.Close()
	// The client heeds a context's deadline, but not its cancellation.
	stop := context.AfterFunc(ctx, func() { _ = conn.Close() })
	defer stop()
	reply, _, err := client.ExchangeWithConn(question, conn)
	return reply, err
}

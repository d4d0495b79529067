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
	// attempts share the timeout, so that one lost datagram fails nothing.
	attempts = 2
	// A server that has failed to answer silentLimit queries in a row is left alone
	// for restTime. Else each of thousands of nodes would wait for it in turn.
	silentLimit = 16
	restTime    = time.Minute
)

// Options configure a [Client]. Only Servers must be set.
type Options struct {
	// Servers are asked in turn until one answers. Each is a host, or host:port.
	Servers []string
	// Search and NDots complete names as they do in resolv.conf.
	Search []string
	NDots  int
	// Timeout bounds one query to one server. Zero is 5 seconds.
	Timeout time.Duration
	// MaxConcurrent is the most queries at once, over all calls. Zero is 16.
	MaxConcurrent int
}

// ReadResolvConf returns the servers and the search list of such a file.
func ReadResolvConf(path string) (Options, error) {
	conf, err := wire.ClientConfigFromFile(path)
	if err == nil && len(conf.Servers) == 0 {
		err = fmt.Errorf("%s names no nameserver", path)
	}
	if err != nil {
		return Options{}, fault.Wrap(fault.Usage, err)
	}
	return Options{Servers: conf.Servers, Search: conf.Search, NDots: conf.Ndots}, nil
}

// A Client asks name servers. It is safe for concurrent use.
type Client struct {
	servers []*server
	search  wire.ClientConfig
	timeout time.Duration
	slots   chan struct{}
}

type server struct {
	address   string
	silences  atomic.Int64 // since its last answer
	restUntil atomic.Pointer[time.Time]
}

// New returns a resolver. It sends nothing yet.
func New(o Options) (*Client, error) {
	if len(o.Servers) == 0 || o.Timeout < 0 || o.MaxConcurrent < 0 {
		return nil, fault.Errorf(fault.Usage, "a resolver needs a server, and limits that are not negative")
	}
	r := &Client{
		search:  wire.ClientConfig{Search: o.Search, Ndots: cmp.Or(o.NDots, 1)},
		timeout: cmp.Or(o.Timeout, defaultTimeout),
		slots:   make(chan struct{}, cmp.Or(o.MaxConcurrent, defaultLimit)),
	}
	for _, address := range o.Servers {
		if _, _, err := net.SplitHostPort(address); err != nil {
			address = net.JoinHostPort(strings.Trim(address, "[]"), "53")
		}
		r.servers = append(r.servers, &server{address: address})
	}
	return r, nil
}

// query returns the first reply that says either "here" or "no such name".
func (r *Client) query(ctx context.Context, name string, kind uint16) (reply *wire.Msg, err error) {
	select {
	case r.slots <- struct{}{}:
		defer func() { <-r.slots }()
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
	for _, s := range r.servers {
		reply, err = s.ask(ctx, new(wire.Msg).SetQuestion(name, kind), r.timeout)
		switch {
		case ctx.Err() != nil:
			return nil, context.Cause(ctx)
		case err != nil:
		case reply.Rcode == wire.RcodeSuccess, reply.Rcode == wire.RcodeNameError:
			return reply, nil
		default:
			err = fmt.Errorf("the name server %s answered %s", s.address, wire.RcodeToString[reply.Rcode])
		}
	}
	return nil, err
}

func (s *server) ask(ctx context.Context, question *wire.Msg, timeout time.Duration) (reply *wire.Msg, err error) {
	silent := fault.Mark(fmt.Errorf("no answer from the name server %s within %v", s.address, timeout), fault.ErrTimeout)
	if until := s.restUntil.Load(); until != nil && time.Now().Before(*until) {
		return nil, silent
	}
	for range attempts {
		reply, err = s.exchange(ctx, "udp", question, timeout/attempts)
		if !errors.Is(err, os.ErrDeadlineExceeded) {
			break
		}
	}
	if reply != nil && reply.Truncated {
		reply, err = s.exchange(ctx, "tcp", question, timeout)
	}
	switch {
	case errors.Is(err, os.ErrDeadlineExceeded):
		if s.silences.Add(1) >= silentLimit {
			s.restUntil.Store(new(time.Now().Add(restTime)))
		}
		return nil, silent
	case err != nil:
		if syscallErr, ok := errors.AsType[*os.SyscallError](err); ok {
			err = syscallErr.Err
		}
		return nil, fmt.Errorf("the name server %s: %w", s.address, err)
	}
	s.silences.Store(0)
	s.restUntil.Store(nil)
	return reply, nil
}

func (s *server) exchange(ctx context.Context, network string, question *wire.Msg, timeout time.Duration) (*wire.Msg, error) {
	client := wire.Client{Net: network, Timeout: timeout}
	conn, err := client.DialContext(ctx, s.address)
	if err != nil {
		return nil, err
	}
	defer conn.Close()
	// The client heeds a context's deadline, but not its cancellation.
	defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
	reply, _, err := client.ExchangeWithConn(question, conn)
	return reply, err
}

// Package redfish speaks Redfish to one BMC.
//
// It takes errors and task states from gofish, but not its client: the model of
// resources behind that costs requests, loses a whole resource to one mistyped
// field, and adds megabytes to the program even if unused. It logs in with basic
// authentication, so that there is no session to leave behind.
package redfish

import (
	"bytes"
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptrace"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/stmcginnis/gofish/common"

	"github.com/clusterctl/clusterctl/pkg/fault"
	"github.com/clusterctl/clusterctl/pkg/progress"
	"github.com/clusterctl/clusterctl/pkg/secrets"
)

// Root is the path of the service.
const Root = "/redfish/v1"

const (
	maxBody = 32 << 20
	// A read that is told "busy" is repeated this often, and waits at most so long.
	busyRetries, maxBusyWait = 2, 5 * time.Second
)

var successes = []int{http.StatusOK, http.StatusCreated, http.StatusAccepted, http.StatusNoContent}

// Config says how to reach a BMC.
type Config struct {
	Address  string // host:port
	Username string
	Password secrets.Value
	Timeout  time.Duration // of one request
	Dial     func(ctx context.Context, network, address string) (net.Conn, error)
	TLS      *tls.Config
}

// A Conn is one connection to a BMC, made with the first request. It is for one
// goroutine.
type Conn struct {
	config    Config
	transport *http.Transport
	// closed ends a dial that net/http carries on after its request gave up.
	closed context.Context
	close  context.CancelFunc
}

// New returns a Conn that has sent nothing yet.
func New(config Config) *Conn {
	c := &Conn{config: config}
	c.closed, c.close = context.WithCancel(context.Background())
	c.transport = &http.Transport{DialTLSContext: c.dial, DisableCompression: true, MaxResponseHeaderBytes: 1 << 20}
	return c
}

// Close ends the connection.
func (c *Conn) Close() {
	c.close()
	c.transport.CloseIdleConnections()
}

func (c *Conn) dial(ctx context.Context, network, _ string) (net.Conn, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(c.closed, cancel)()
	plain, err := c.config.Dial(ctx, network, c.config.Address)
	if err != nil {
		return nil, err
	}
	secure := tls.Client(plain, c.config.TLS)
	if err := secure.HandshakeContext(ctx); err != nil {
		_ = plain.Close()
		return nil, explainHandshake(err)
	}
	return secure, nil
}

// A Reply is an answer whose status means success.
type Reply struct {
	Status int
	Header http.Header
	Body   []byte
}

// Get reads a resource.
func (c *Conn) Get(ctx context.Context, link string) (Reply, error) {
	for attempt := 0; ; attempt++ {
		reply, err := c.do(ctx, http.MethodGet, link, nil, "")
		seconds, badHeader := strconv.Atoi(reply.Header.Get("Retry-After"))
		busy := Status(err) == http.StatusServiceUnavailable || Status(err) == http.StatusTooManyRequests
		if !busy || badHeader != nil || seconds > int(maxBusyWait.Seconds()) || attempt == busyRetries {
			return reply, err
		}
		if err := progress.Sleep(ctx, time.Duration(seconds)*time.Second); err != nil {
			return reply, err
		}
	}
}

// Read decodes a resource into v, whose fields of an unexpected type stay zero.
func (c *Conn) Read(ctx context.Context, link string, v any) error {
	reply, err := c.Get(ctx, link)
	if err != nil {
		return err
	}
	return decode(link, reply.Body, v)
}

func decode(link string, body []byte, v any) error {
	body = bytes.TrimPrefix(body, []byte("\ufeff"))
	var mistyped *json.UnmarshalTypeError
	err := json.Unmarshal(body, v)
	if err != nil && !errors.As(err, &mistyped) || !bytes.HasPrefix(bytes.TrimSpace(body), []byte("{")) {
		return fmt.Errorf("the answer to %s is not a JSON object: %q", link, fault.Excerpt(string(body), 60))
	}
	return nil
}

// do sends one request, once.
func (c *Conn) do(ctx context.Context, method, link string, body []byte, ifMatch string) (_ Reply, err error) {
	path, err := c.localPath(link)
	if err != nil {
		return Reply{}, err
	}
	ctx, span := progress.Start(ctx, progress.Info{
		Kind: progress.Call, Name: "redfish", Host: c.config.Address, Method: method, Path: path, Timeout: c.config.Timeout,
	})
	defer func() { span.End(err) }()

	var connected atomic.Bool
	timed, cancel := context.WithTimeout(ctx, c.config.Timeout)
	defer cancel()
	trace := &httptrace.ClientTrace{GotConn: func(httptrace.GotConnInfo) { connected.Store(true) }}
	reply, err := c.send(httptrace.WithClientTrace(timed, trace), method, path, body, ifMatch)
	span.SetHTTPStatus(reply.Status)
	switch {
	case err == nil && slices.Contains(successes, reply.Status):
		return reply, nil
	case err == nil:
		return reply, c.refusal(method, path, reply, common.ConstructError(reply.Status, reply.Body))
	case ctx.Err() != nil:
		err = ctx.Err()
	case timed.Err() != nil:
		err = fault.Mark(fault.Errorf(fault.Unreachable, "no answer from %s within %v", c.config.Address, c.config.Timeout), fault.ErrTimeout)
	default:
		err = explainNetwork(c.config.Address, err)
	}
	switch {
	case !connected.Load():
		return Reply{}, fault.Mark(err, fault.ErrNotSent, ErrNoService)
	case method != http.MethodGet:
		return Reply{}, fault.Mark(err, fault.ErrOutcomeUnknown)
	}
	return Reply{}, err
}

// send returns the whole answer, whatever its status. It goes straight to the
// transport, which follows no redirect.
func (c *Conn) send(ctx context.Context, method, path string, body []byte, ifMatch string) (Reply, error) {
	host := strings.Replace(strings.TrimSuffix(c.config.Address, ":443"), "%", "%25", 1)
	request, err := http.NewRequestWithContext(ctx, method, "https://"+host+path, bytes.NewReader(body))
	if err != nil {
		return Reply{}, err
	}
	request.Header.Set("User-Agent", "clusterctl")
	request.Header.Set("Accept", "application/json")
	request.Header.Set("OData-Version", "4.0")
	if ifMatch != "" {
		request.Header.Set("If-Match", ifMatch)
	}
	if body != nil {
		request.Header.Set("Content-Type", "application/json")
	}
	if password := c.config.Password.Reveal(); c.config.Username != "" && password != "" {
		request.SetBasicAuth(c.config.Username, password)
	}
	response, err := c.transport.RoundTrip(request)
	if err != nil {
		return Reply{}, err
	}
	defer response.Body.Close()
	reply := Reply{Status: response.StatusCode, Header: response.Header}
	if reply.Body, err = io.ReadAll(io.LimitReader(response.Body, maxBody+1)); len(reply.Body) > maxBody {
		err = fmt.Errorf("the answer was cut off at %d MiB", maxBody>>20)
	}
	return reply, err
}

// localPath turns a link into a path on this BMC, where alone the password may go.
func (c *Conn) localPath(link string) (string, error) {
	u, err := url.Parse(link)
	if err != nil || !strings.HasPrefix(u.Path, "/") {
		return "", fmt.Errorf("the link %q is not a path", fault.Excerpt(link, 200))
	}
	if u.Host != "" || u.Scheme != "" {
		host, port, _ := net.SplitHostPort(c.config.Address)
		samePort := u.Port() == port || u.Port() == "" && port == "443"
		if u.Scheme != "https" || !strings.EqualFold(u.Hostname(), host) || !samePort {
			return "", fmt.Errorf("the link %q leads to another host, and is not followed", fault.Excerpt(link, 200))
		}
	}
	u.RawQuery = strings.ReplaceAll(u.RawQuery, " ", "%20")
	return u.RequestURI(), nil
}
